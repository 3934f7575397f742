//! The view that results are written through.

use std::fmt;
use std::marker::PhantomData;

use super::{RawView, TensorView};
use crate::element::as_bytes;
use crate::{Backend, DType, Element, Layout, Result};

/// Elements of type `T` on the device `B`, borrowed for writing. No two of them are the same memory.
pub struct TensorViewMut<'a, T, B: Backend> {
    pub(crate) raw: RawView<B>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T: Element, B: Backend> TensorViewMut<'_, T, B> {
    /// Views `len` elements of a device's memory for writing. Backends build their safe constructors on this.
    ///
    /// # Safety
    ///
    /// As for [`TensorView::from_handle`]. Also, nothing else reads the elements out of order with the
    /// work queued on this view.
    pub unsafe fn from_handle(device: B, handle: B::Handle, len: usize, layout: Layout) -> Result<Self> {
        Self::new(RawView::borrowed(T::DTYPE, device, handle, len, layout)?)
    }

    /// Overwrites the elements, which must be contiguous, with `data` from the host.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        let RawView { device, handle, layout, .. } = &self.raw;
        super::filling(layout.shape(), data.len())?;
        self.raw.check_contiguous("copied to")?;
        if data.is_empty() {
            return Ok(());
        }
        // SAFETY: the range is exactly this view's elements, which it has sole use of.
        unsafe { device.write(handle, layout.offset() * size_of::<T>(), as_bytes(data)) }
    }
}

impl<T, B: Backend> TensorViewMut<'_, T, B> {
    /// The caller has sole use of the elements of `raw` for the lifetime. This refuses them if two may be one.
    #[inline]
    pub(super) fn new(raw: RawView<B>) -> Result<Self> {
        raw.layout.check_writable()?;
        Ok(Self::wrap(raw))
    }

    /// [`new`](Self::new), for the elements of another writable view.
    #[inline]
    pub(super) fn wrap(raw: RawView<B>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.raw.dtype
    }

    /// Where the elements lie.
    pub fn layout(&self) -> &Layout {
        &self.raw.layout
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout().shape()
    }

    /// Borrows the same elements for reading.
    pub fn view(&self) -> TensorView<'_, T, B> {
        TensorView::wrap(self.raw.borrow())
    }

    /// Borrows the same elements for writing, for a shorter time.
    pub fn view_mut(&mut self) -> TensorViewMut<'_, T, B> {
        TensorViewMut::wrap(self.raw.borrow())
    }

    /// The same memory through `layout`, which reaches only this view's elements, and none of them twice.
    pub(super) fn relaid(mut self, layout: Layout) -> Self {
        self.raw.layout = layout;
        self
    }
}

impl<T, B: Backend> fmt::Debug for TensorViewMut<'_, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
