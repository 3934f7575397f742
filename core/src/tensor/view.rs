//! The read-only view, on which every operation is defined.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::byte_len;
use crate::{Backend, Element, Layout, Result};

/// Elements of type `T` on the device `B`, borrowed for `'a`.
///
/// A [`Tensor`](crate::Tensor) dereferences to a view, so it has all of these methods too.
//
// Invariant: for `'a`, every element of `layout` is live, aligned, initialised memory of `device`, that
// no safe code on the host can write.
pub struct TensorView<'a, T, B: Backend> {
    pub(crate) device: B,
    pub(crate) handle: B::Handle,
    pub(crate) layout: Layout,
    /// What makes `'static` true for the view inside a tensor.
    pub(super) owner: Option<Arc<B::Buffer>>,
    pub(super) borrow: PhantomData<&'a [T]>,
}

impl<T: Element, B: Backend> TensorView<'_, T, B> {
    /// Views `len` elements of a device's memory. Backends build their safe constructors on this.
    ///
    /// # Safety
    ///
    /// `handle` names memory of `device`, aligned for `T`. For the view's lifetime, and until the work
    /// queued on it is done, those of the first `len` elements that `layout` reaches are live and
    /// initialised, and nothing writes them out of order with that work.
    #[inline]
    pub unsafe fn from_handle(device: B, handle: B::Handle, len: usize, layout: Layout) -> Result<Self> {
        layout.check_fits(len)?;
        byte_len::<T>(len)?;
        Ok(Self { device, handle, layout, owner: None, borrow: PhantomData })
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &B {
        &self.device
    }

    /// The backend's name for the memory, which [`layout`](Self::layout) counts from.
    pub fn handle(&self) -> &B::Handle {
        &self.handle
    }

    /// Where the elements lie.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// Borrows the same elements.
    pub fn view(&self) -> TensorView<'_, T, B> {
        let (device, handle, layout) = (self.device.clone(), self.handle.clone(), self.layout.clone());
        TensorView { device, handle, layout, owner: None, borrow: PhantomData }
    }
}

impl<T, B: Backend> TensorView<'_, T, B> {
    /// The same memory through `layout`, which reaches no element that this view may not.
    pub(super) fn relaid(&self, layout: Layout) -> Self {
        let (device, handle, owner) = (self.device.clone(), self.handle.clone(), self.owner.clone());
        Self { device, handle, layout, owner, borrow: PhantomData }
    }
}

impl<T, B: Backend> Clone for TensorView<'_, T, B> {
    fn clone(&self) -> Self {
        self.relaid(self.layout.clone())
    }
}

impl<T, B: Backend> fmt::Debug for TensorView<'_, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TensorView")
            .field("element", &std::any::type_name::<T>())
            .field("layout", &self.layout)
            .field("device", &self.device)
            .finish()
    }
}
