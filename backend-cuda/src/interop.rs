//! The caller's own streams and memory, with no copy.

use std::ffi::c_void;
use std::sync::Arc;

use argreduce_core::{Element, Error, Layout, Result, TensorView, TensorViewMut, bf16, f16};
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, SyncOnDrop, sys,
};

use crate::Cuda;
use crate::driver::{DriverResult, Raw};
use crate::memory::{Handle, Source};
use crate::visit::Visit;

mod sealed {
    pub trait Memory {}
    pub trait Holds<T> {}
}

/// cudarc's `CudaSlice`, `CudaView` and `CudaViewMut`. Anyone may implement its `DevicePtr`, so that trait alone
/// can't be trusted with an address.
pub trait CudaMemory: sealed::Memory {}

impl<S> sealed::Memory for CudaSlice<S> {}
impl<S> sealed::Memory for CudaView<'_, S> {}
impl<S> sealed::Memory for CudaViewMut<'_, S> {}
impl<M: sealed::Memory> CudaMemory for M {}

/// A type in which the caller may store elements of type `T`: `T` itself, or `u16` for `f16` and `bf16`.
pub trait Holds<T>: sealed::Holds<T> {}

impl<T: Element> sealed::Holds<T> for T {}
impl sealed::Holds<f16> for u16 {}
impl sealed::Holds<bf16> for u16 {}
impl<T, S: sealed::Holds<T>> Holds<T> for S {}

impl Cuda {
    /// Queues all work on a `CUstream` or `cudaStream_t` of another binding.
    ///
    /// # Safety
    ///
    /// `stream` is null or a stream of the primary context of the GPU `ordinal`. It outlives the device and
    /// everything made from it.
    pub unsafe fn from_raw_stream(ordinal: usize, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the stream, which is never destroyed here.
        Self::open(ordinal, |context| Ok(unsafe { context.wrap_borrowed_stream(stream.cast()) }))
    }

    /// Views the caller's `memory`, which may be longer than `layout` needs.
    ///
    /// Memory of another stream is accepted only while cudarc tracks it by events. That stream then waits for
    /// each run on the view.
    pub fn view<'a, T: Element, S: Holds<T>>(
        &self,
        memory: &'a (impl CudaMemory + DevicePtr<S>),
        layout: Layout,
    ) -> Result<TensorView<'a, T, Self>> {
        let _visit = self.visit_memory_of(memory.stream())?;
        let handle = self.borrow::<T>(memory.stream(), memory.device_ptr(self.stream()))?;
        // SAFETY: the memory is borrowed for `'a`, and cudarc frees or writes it only after our work.
        unsafe { TensorView::from_handle(self.clone(), handle, memory.len(), layout) }
    }

    /// [`view`](Self::view), for writing.
    pub fn view_mut<'a, T: Element, S: Holds<T>>(
        &self,
        memory: &'a mut (impl CudaMemory + DevicePtrMut<S>),
        layout: Layout,
    ) -> Result<TensorViewMut<'a, T, Self>> {
        let _visit = self.visit_memory_of(memory.stream())?;
        let (owner, len) = (Arc::clone(memory.stream()), memory.len());
        let handle = self.borrow::<T>(&owner, memory.device_ptr_mut(self.stream()))?;
        // SAFETY: the memory is borrowed uniquely for `'a`, and cudarc frees or uses it only after our work.
        unsafe { TensorViewMut::from_handle(self.clone(), handle, len, layout) }
    }

    /// Views `len` elements at a device address.
    ///
    /// # Safety
    ///
    /// They are memory of this GPU. From now until the work queued on the view is done, they stay allocated,
    /// and whatever writes them is ordered with this device's stream.
    pub unsafe fn view_raw<'a, T: Element>(
        &self,
        address: u64,
        len: usize,
        layout: Layout,
    ) -> Result<TensorView<'a, T, Self>> {
        // SAFETY: the caller's contract.
        unsafe {
            TensorView::from_handle(self.clone(), handle::<T>(address, Source::Untracked)?, len, layout)
        }
    }

    /// [`view_raw`](Self::view_raw), for writing.
    ///
    /// # Safety
    ///
    /// As for [`view_raw`](Self::view_raw). Whatever reads the elements is ordered with the stream too.
    pub unsafe fn view_raw_mut<'a, T: Element>(
        &self,
        address: u64,
        len: usize,
        layout: Layout,
    ) -> Result<TensorViewMut<'a, T, Self>> {
        // SAFETY: the caller's contract.
        unsafe {
            TensorViewMut::from_handle(self.clone(), handle::<T>(address, Source::Untracked)?, len, layout)
        }
    }

    /// The device address of the element of `view` whose coordinates are all 0, for the caller's own kernels.
    pub fn address_of<T: Element>(view: &TensorView<'_, T, Self>) -> u64 {
        view.handle().address + (view.layout().offset() * size_of::<T>()) as u64
    }

    /// cudarc skips its waits while it holds an error that it has put off, so such an error is returned here.
    fn visit_memory_of(&self, owner: &CudaStream) -> Result<Visit> {
        if owner.context() != self.stream().context() {
            return Err(Error::WrongDevice("the memory belongs to another CUDA device or context".into()));
        }
        self.stream().context().check_err().or_failed("do earlier work of cudarc's")?;
        self.queue.visit()
    }

    /// cudarc has made our stream wait for earlier work on the memory, and `guard` would record the end of ours
    /// when dropped. A view can't be relied on to drop it, so its event is recorded after each launch instead.
    fn borrow<T: Element>(
        &self,
        owner: &Arc<CudaStream>,
        (address, mut guard): (sys::CUdeviceptr, SyncOnDrop<'_>),
    ) -> Result<Handle> {
        let source = match &mut guard {
            SyncOnDrop::Record(pending) => pending.take().map(|(event, _)| Raw(event.cu_event())),
            SyncOnDrop::Sync(_) => None,
        };
        let source =
            source.map_or(Source::Untracked, |event| Source::Tracked(Arc::clone(owner).into(), event));
        let handle = handle::<T>(address, source)?;
        if owner != self.stream() && handle.tracking_event().is_none() {
            return Err(Error::WrongDevice(
                "the memory belongs to another stream, and no events track it".into(),
            ));
        }
        self.stream().context().check_err().or_failed("wait for earlier work on the memory").map(|()| handle)
    }
}

fn handle<T: Element>(address: u64, source: Source) -> Result<Handle> {
    if !address.is_multiple_of(size_of::<T>() as u64) {
        return Err(Error::InvalidArgument(format!(
            "the address {address:#x} is not aligned for {}",
            T::DTYPE
        )));
    }
    Ok(Handle { address, source })
}
