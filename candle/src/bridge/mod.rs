//! Bridges, each of which lets a backend of argreduce's work on the memory of one kind of candle's devices.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;

use argreduce::{Backend, DType, Dyn, Layout, TensorView, TensorViewMut};
use candle_core::{Storage, Tensor};

pub(crate) use cpu::CpuBridge;
#[cfg(feature = "cuda")]
pub(crate) use cuda::CudaBridge;

use crate::error::{Error, Result};
use crate::locks::Locks;

/// What differs between candle's devices.
///
/// # Safety
///
/// The [`Memory`] of a storage is all of its elements, on the backend's device. What the backend is given within
/// [`in_order`](Self::in_order) runs after candle's earlier work, and before its later work, freeing included.
pub(crate) unsafe trait Bridge: Sized {
    type Backend: Backend;
    /// What tells candle, when it is dropped, that the work on some memory has been queued.
    type Guard<'a>
    where
        Self: 'a;

    fn backend(&self) -> &Self::Backend;

    /// Storage for `len` elements, whose size in bytes fits an `isize`. The caller writes them all.
    fn allocate(&self, dtype: candle_core::DType, len: usize) -> Result<Storage>;

    fn memory<'a>(&'a self, storage: &'a Storage) -> Result<Memory<'a, Self>>;

    fn memory_mut<'a>(&'a self, storage: &'a mut Storage) -> Result<Memory<'a, Self>>;

    /// Calls `work`, and orders what that gives the backend with candle's work.
    fn in_order(&self, work: impl FnOnce() -> Result<()>) -> Result<()>;
}

/// The elements of a storage of candle's, as a backend names them.
pub(crate) struct Memory<'a, B: Bridge + 'a> {
    handle: <B::Backend as Backend>::Handle,
    bytes: usize,
    guard: B::Guard<'a>,
}

/// A view of candle's memory, with its guard.
pub(crate) struct Lent<V, G> {
    pub(crate) view: V,
    _guard: G,
}

pub(crate) type Input<'a, B> = Lent<TensorView<'a, Dyn, <B as Bridge>::Backend>, <B as Bridge>::Guard<'a>>;
pub(crate) type Output<'a, B> =
    Lent<TensorViewMut<'a, Dyn, <B as Bridge>::Backend>, <B as Bridge>::Guard<'a>>;

/// Views `tensor` for reading. `dtype` is its own type, or another of that size.
///
/// # Safety
///
/// The backend is given the view only within [`Bridge::in_order`].
pub(crate) unsafe fn input<'a, B: Bridge>(
    bridge: &'a B,
    locks: &'a Locks<'_>,
    tensor: &Tensor,
    dtype: DType,
) -> Result<Input<'a, B>> {
    let strides: Vec<_> = tensor.stride().iter().map(|stride| stride.cast_signed()).collect();
    let layout = Layout::new(tensor.dims(), &strides, tensor.layout().start_offset())?;
    let Memory { handle, bytes, guard } = bridge.memory(locks.storage(tensor))?;
    // SAFETY: the memory is aligned for a type of this size. The lock keeps the host from writing it, and
    // `in_order` the device.
    let view = unsafe {
        TensorView::from_handle_as(dtype, bridge.backend().clone(), handle, bytes / dtype.size(), layout)
    }?;
    Ok(Lent { view, _guard: guard })
}

/// Views `storage` for writing. `dtype` is its own type, or another of that size.
///
/// # Safety
///
/// As for [`input`].
pub(crate) unsafe fn output<'a, B: Bridge>(
    bridge: &'a B,
    storage: &'a mut Storage,
    dtype: DType,
    layout: Layout,
) -> Result<Output<'a, B>> {
    let Memory { handle, bytes, guard } = bridge.memory_mut(storage)?;
    // SAFETY: the memory is aligned for a type of this size, and borrowed uniquely. `in_order` keeps the device's
    // other work off it.
    let view = unsafe {
        TensorViewMut::from_handle_as(dtype, bridge.backend().clone(), handle, bytes / dtype.size(), layout)
    }?;
    Ok(Lent { view, _guard: guard })
}

/// The error for a storage that a bridge can't take.
fn refused(storage: &Storage) -> Error {
    Error::new(format_args!("a storage of {:?} on {:?} is unsupported", storage.dtype(), storage.device()))
}
