//! The view that results are written through.

use std::marker::PhantomData;

use super::TensorView;
use crate::element::as_bytes;
use crate::{Backend, Element, Error, Layout, Result};

/// Elements of type `T` on the device `B`, borrowed for writing. No two of them are the same memory.
#[derive(Debug)]
pub struct TensorViewMut<'a, T, B: Backend> {
    // Never handed out: a clone of it would outlive the borrow of `self`.
    pub(crate) inner: TensorView<'a, T, B>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Element, B: Backend> TensorViewMut<'a, T, B> {
    /// The caller has sole use of the elements of `inner` for `'a`.
    #[inline]
    pub(super) fn new(inner: TensorView<'a, T, B>) -> Result<Self> {
        inner.layout.check_writable()?;
        Ok(Self { inner, borrow: PhantomData })
    }

    /// Views `len` elements of a device's memory for writing. Backends build their safe constructors on this.
    ///
    /// # Safety
    ///
    /// As for [`TensorView::from_handle`]. Also, nothing else reads the elements out of order with the
    /// work queued on this view.
    pub unsafe fn from_handle(device: B, handle: B::Handle, len: usize, layout: Layout) -> Result<Self> {
        // SAFETY: the caller's contract includes this one.
        Self::new(unsafe { TensorView::from_handle(device, handle, len, layout) }?)
    }

    /// Where the elements lie.
    pub fn layout(&self) -> &Layout {
        &self.inner.layout
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.inner.shape()
    }

    /// Borrows the same elements for reading.
    pub fn view(&self) -> TensorView<'_, T, B> {
        self.inner.view()
    }

    /// Borrows the same elements for writing, for a shorter time.
    pub fn view_mut(&mut self) -> TensorViewMut<'_, T, B> {
        TensorViewMut { inner: self.inner.view(), borrow: PhantomData }
    }

    /// Overwrites the elements, which must be contiguous, with `data` from the host.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        let TensorView { device, handle, layout, .. } = &self.inner;
        super::filling(layout.shape(), data.len())?;
        if !layout.is_contiguous() {
            return Err(Error::InvalidLayout(format!(
                "only contiguous elements can be copied to, not shape {:?} with strides {:?}",
                layout.shape(),
                layout.strides()
            )));
        }
        if data.is_empty() {
            return Ok(());
        }
        // SAFETY: the range is exactly this view's elements, which it has sole use of.
        unsafe { device.write(handle, layout.offset() * size_of::<T>(), as_bytes(data)) }
    }
}
