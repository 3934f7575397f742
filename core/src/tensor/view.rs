//! The read-only view.

use std::fmt;
use std::marker::PhantomData;

use super::{RawView, Tensor};
use crate::{Backend, DType, Element, Layout, Result};

/// Elements of type `T` on the device `B`, borrowed for `'a`.
///
/// A [`Tensor`] dereferences to a view, so it has all of these methods too.
pub struct TensorView<'a, T, B: Backend> {
    pub(crate) raw: RawView<B>,
    borrow: PhantomData<&'a [T]>,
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
        RawView::borrowed(T::DTYPE, device, handle, len, layout).map(Self::wrap)
    }
}

impl<T, B: Backend> TensorView<'_, T, B> {
    /// The elements of `raw` have the type `T`, unless that is [`Dyn`](crate::Dyn), and last for the lifetime.
    #[inline]
    pub(super) fn wrap(raw: RawView<B>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &B {
        &self.raw.device
    }

    /// The backend's name for the memory, which [`layout`](Self::layout) counts from.
    pub fn handle(&self) -> &B::Handle {
        &self.raw.handle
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

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.layout().rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout().is_empty()
    }

    /// Borrows the same elements.
    pub fn view(&self) -> TensorView<'_, T, B> {
        TensorView::wrap(self.raw.borrow())
    }

    /// The same memory through `layout`, which reaches no element that this view may not.
    pub(super) fn relaid(&self, layout: Layout) -> Self {
        Self::wrap(self.raw.relaid(layout))
    }
}

impl<T, B: Backend> Clone for TensorView<'_, T, B> {
    fn clone(&self) -> Self {
        self.relaid(self.layout().clone())
    }
}

impl<T, B: Backend> fmt::Debug for TensorView<'_, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}

/// A [`Tensor`] or a [`TensorView`], or a reference to one, for an argument that takes either.
pub trait AsView<T, B: Backend> {
    /// The elements.
    fn as_view(&self) -> &TensorView<'_, T, B>;
}

impl<T, B: Backend> AsView<T, B> for TensorView<'_, T, B> {
    fn as_view(&self) -> &TensorView<'_, T, B> {
        self
    }
}

impl<T, B: Backend> AsView<T, B> for Tensor<T, B> {
    fn as_view(&self) -> &TensorView<'_, T, B> {
        self
    }
}

impl<T, B: Backend, V: AsView<T, B>> AsView<T, B> for &V {
    fn as_view(&self) -> &TensorView<'_, T, B> {
        V::as_view(self)
    }
}
