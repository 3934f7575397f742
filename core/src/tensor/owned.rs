//! The tensor that owns its storage.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::{Dyn, RawView, TensorView, TensorViewMut, count_in, filling};
use crate::element::as_bytes;
use crate::{Backend, DType, Element, Error, Layout, Result};

/// Elements of type `T`, owned on the device `B`.
///
/// Clones, and the results of [`permute`](Self::permute), [`slice`](Self::slice) and the like, share the
/// storage with no copy. A tensor dereferences to a [`TensorView`], which tells its shape and reads it back.
pub struct Tensor<T: 'static, B: Backend> {
    pub(super) view: TensorView<'static, T, B>,
    /// The elements in the storage, all initialised.
    pub(super) capacity: usize,
}

impl<T: Element, B: Backend> Tensor<T, B> {
    /// Copies `data`, in row-major order, to `device`.
    pub fn from_slice(data: &[T], shape: &[usize], device: &B) -> Result<Self> {
        Self::from_bytes(as_bytes(data), shape, device)
    }

    /// Copies elements in native byte order, at any alignment, to `device`. A `bool` is true if its byte is
    /// not zero.
    pub fn from_bytes(bytes: &[u8], shape: &[usize], device: &B) -> Result<Self> {
        Tensor::from_bytes_as(T::DTYPE, bytes, shape, device).map(Tensor::retyped)
    }

    /// A tensor of zeros.
    pub fn zeros(shape: &[usize], device: &B) -> Result<Self> {
        Tensor::zeros_as(T::DTYPE, shape, device).map(Tensor::retyped)
    }

    /// One element, with `rank` axes.
    #[inline(always)]
    pub(crate) fn single(element: T, rank: usize, device: &B) -> Result<Self> {
        let raw = RawView::own(T::DTYPE, device.alloc_uninit(size_of::<T>())?, Layout::single(rank), device);
        // SAFETY: the storage is new, and has room for one element.
        unsafe { device.write(&raw.handle, 0, as_bytes(&[element])) }?;
        Ok(Self { view: TensorView::wrap(raw), capacity: 1 })
    }
}

impl<B: Backend> Tensor<Dyn, B> {
    /// [`from_bytes`](Self::from_bytes), for elements of type `dtype`.
    pub fn from_bytes_as(dtype: DType, bytes: &[u8], shape: &[usize], device: &B) -> Result<Self> {
        let raw = RawView::uninit(dtype, filling(shape, count_in(dtype, bytes.len())?)?, device)?;
        if !bytes.is_empty() {
            // SAFETY: the storage is new, and as long as `bytes`.
            unsafe { device.write(&raw.handle, 0, bytes) }?;
        }
        Ok(Self::wrap(raw))
    }

    /// [`zeros`](Self::zeros), for elements of type `dtype`.
    pub fn zeros_as(dtype: DType, shape: &[usize], device: &B) -> Result<Self> {
        RawView::zeros(dtype, Layout::contiguous(shape)?, device).map(Self::wrap)
    }
}

impl<T, B: Backend> Tensor<T, B> {
    /// `raw` owns its storage and fills it. Its elements have the type `T`, unless that is [`Dyn`].
    #[inline]
    pub(crate) fn wrap(raw: RawView<B>) -> Self {
        Self { capacity: raw.layout.len(), view: TensorView::wrap(raw) }
    }

    /// The whole storage through any other layout.
    pub fn as_strided(&self, layout: Layout) -> Result<Self> {
        layout.check_fits(self.capacity)?;
        Ok(self.relaid(layout))
    }

    /// Borrows the elements for writing. No other tensor may share the storage.
    pub fn view_mut(&mut self) -> Result<TensorViewMut<'_, T, B>> {
        self.as_strided_mut(self.layout().clone())
    }

    /// Borrows the whole storage for writing, through any other layout that doesn't overlap itself.
    pub fn as_strided_mut(&mut self, layout: Layout) -> Result<TensorViewMut<'_, T, B>> {
        let RawView { device, handle, dtype, owner, .. } = &self.view.raw;
        // Not `Arc::get_mut`: a `&mut` to the buffer would invalidate a handle that points inside it.
        if owner.as_ref().is_none_or(|owner| Arc::strong_count(owner) != 1) {
            return Err(Error::SharedStorage);
        }
        fence(Ordering::Acquire);
        // `self` is the storage's only owner, and stays borrowed for as long as the view lives.
        TensorViewMut::new(RawView::borrowed(*dtype, device.clone(), handle.clone(), self.capacity, layout)?)
    }

    pub(super) fn relaid(&self, layout: Layout) -> Self {
        Self { view: self.view.relaid(layout), capacity: self.capacity }
    }

    /// The same tensor under another static type, which is that of its elements or [`Dyn`].
    #[inline]
    pub(super) fn retyped<U>(self) -> Tensor<U, B> {
        Tensor { view: TensorView::wrap(self.view.raw), capacity: self.capacity }
    }
}

impl<T, B: Backend> Clone for Tensor<T, B> {
    fn clone(&self) -> Self {
        self.relaid(self.layout().clone())
    }
}

impl<T, B: Backend> Deref for Tensor<T, B> {
    type Target = TensorView<'static, T, B>;

    fn deref(&self) -> &Self::Target {
        &self.view
    }
}

impl<T, B: Backend> fmt::Debug for Tensor<T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tensor").field(&self.view).finish()
    }
}
