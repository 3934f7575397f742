//! Views of the host's memory.

use std::ptr::NonNull;

use super::{TensorView, TensorViewMut, count_in, filling};
use crate::backend::HostBackend;
use crate::{Element, Error, Layout, Result};

impl<'a, T: Element, B: HostBackend> TensorView<'a, T, B> {
    /// Views `data` as a row-major tensor, with no copy.
    #[inline]
    pub fn from_slice(data: &'a [T], shape: &[usize]) -> Result<Self> {
        Self::from_strided(data, filling(shape, data.len())?)
    }

    /// Views `data`, which may be longer than needed, through any layout.
    #[inline]
    pub fn from_strided(data: &'a [T], layout: Layout) -> Result<Self> {
        // SAFETY: the slice is borrowed for `'a`.
        unsafe { Self::from_raw_parts(NonNull::from(data).cast(), data.len(), layout) }
    }

    /// Views elements in native byte order, such as a mapped file's, through any layout. They must be
    /// aligned. A `bool` is true if its byte is not zero.
    pub fn from_bytes(bytes: &'a [u8], layout: Layout) -> Result<Self> {
        let start = if bytes.is_empty() { NonNull::dangling() } else { NonNull::from(bytes).cast::<T>() };
        if !start.is_aligned() {
            return Err(Error::InvalidArgument(format!("the bytes are not aligned for {}", T::DTYPE)));
        }
        // SAFETY: the bytes are aligned and borrowed for `'a`, and a view takes any bits as an element.
        unsafe { Self::from_raw_parts(start, count_in::<T>(bytes)?, layout) }
    }

    /// Views some of the `len` elements from `start` on. The gaps that `layout` leaves are never touched.
    ///
    /// # Safety
    ///
    /// `start` is aligned. For `'a`, each element of `layout` is initialised, part of the allocation of
    /// `start`, and not written.
    #[inline]
    pub unsafe fn from_raw_parts(start: NonNull<T>, len: usize, layout: Layout) -> Result<Self> {
        // SAFETY: the caller's contract covers `'a`, and a host's work ends with the call that starts it.
        unsafe { Self::from_handle(B::host(), B::host_handle(start.cast()), len, layout) }
    }
}

impl<'a, T: Element, B: HostBackend> TensorViewMut<'a, T, B> {
    /// Views `data` for writing as a row-major tensor.
    pub fn from_slice(data: &'a mut [T], shape: &[usize]) -> Result<Self> {
        let layout = filling(shape, data.len())?;
        Self::from_strided(data, layout)
    }

    /// Views `data` for writing, through any layout that doesn't overlap itself.
    pub fn from_strided(data: &'a mut [T], layout: Layout) -> Result<Self> {
        let len = data.len();
        // SAFETY: the slice is borrowed uniquely for `'a`.
        unsafe { Self::from_handle(B::host(), B::host_handle(NonNull::from(data).cast()), len, layout) }
    }
}
