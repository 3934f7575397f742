//! The tensor that owns its storage.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::{TensorView, TensorViewMut, byte_len, count_in, filling};
use crate::element::as_bytes;
use crate::{Backend, Element, Error, Layout, Result};

/// Elements of type `T`, owned on the device `B`.
///
/// Clones, and the results of [`permute`](Self::permute), [`slice`](Self::slice) and the like, share the
/// storage with no copy. Reductions are methods of [`TensorView`], which a tensor dereferences to.
#[derive(Debug)]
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
        let tensor = Self::uninit(filling(shape, count_in::<T>(bytes)?)?, device)?;
        if !bytes.is_empty() {
            // SAFETY: the storage is new, and as long as `bytes`.
            unsafe { device.write(&tensor.handle, 0, bytes) }?;
        }
        Ok(tensor)
    }

    /// A tensor of zeros.
    pub fn zeros(shape: &[usize], device: &B) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        Ok(Self::own(device.alloc(byte_len::<T>(layout.len())?)?, layout, device))
    }

    /// One element, with `rank` axes.
    #[inline(always)]
    pub(crate) fn single(element: T, rank: usize, device: &B) -> Result<Self> {
        let tensor = Self::own(device.alloc_uninit(size_of::<T>())?, Layout::single(rank), device);
        // SAFETY: the storage is new, and has room for one element.
        unsafe { device.write(&tensor.handle, 0, as_bytes(&[element])) }?;
        Ok(tensor)
    }

    /// A tensor with the contiguous `layout`. The caller writes every element before anything else sees it.
    #[inline]
    pub(crate) fn uninit(layout: Layout, device: &B) -> Result<Self> {
        Ok(Self::own(device.alloc_uninit(byte_len::<T>(layout.len())?)?, layout, device))
    }

    #[inline]
    fn own(buffer: B::Buffer, layout: Layout, device: &B) -> Self {
        let (owner, capacity) = (Arc::new(buffer), layout.len());
        let handle = B::handle(&owner);
        let view =
            TensorView { device: device.clone(), handle, layout, owner: Some(owner), borrow: PhantomData };
        Self { view, capacity }
    }

    /// The whole storage through any other layout.
    pub fn as_strided(&self, layout: Layout) -> Result<Self> {
        layout.check_fits(self.capacity)?;
        Ok(self.relaid(layout))
    }

    /// Borrows the elements for writing. No other tensor may share the storage.
    pub fn view_mut(&mut self) -> Result<TensorViewMut<'_, T, B>> {
        self.as_strided_mut(self.layout.clone())
    }

    /// Borrows the whole storage for writing, through any other layout that doesn't overlap itself.
    pub fn as_strided_mut(&mut self, layout: Layout) -> Result<TensorViewMut<'_, T, B>> {
        // Not `Arc::get_mut`: a `&mut` to the buffer would invalidate a handle that points inside it.
        if self.view.owner.as_ref().is_none_or(|owner| Arc::strong_count(owner) != 1) {
            return Err(Error::SharedStorage);
        }
        fence(Ordering::Acquire);
        // SAFETY: the storage has `capacity` initialised elements. `self` is its only owner, and stays
        // borrowed for as long as the view lives.
        unsafe { TensorViewMut::from_handle(self.device.clone(), self.handle.clone(), self.capacity, layout) }
    }
}

impl<T, B: Backend> Tensor<T, B> {
    pub(super) fn relaid(&self, layout: Layout) -> Self {
        Self { view: self.view.relaid(layout), capacity: self.capacity }
    }
}

impl<T, B: Backend> Clone for Tensor<T, B> {
    fn clone(&self) -> Self {
        self.relaid(self.layout.clone())
    }
}

impl<T, B: Backend> Deref for Tensor<T, B> {
    type Target = TensorView<'static, T, B>;

    fn deref(&self) -> &Self::Target {
        &self.view
    }
}
