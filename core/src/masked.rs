//! Inputs with some elements excluded.

use crate::backend::Capability;
use crate::{Backend, Element, Layout, Tensor, TensorView};

/// An input of argmax, argmin or top-k with some elements excluded. Start from [`TensorView::masked`].
///
/// Excluded elements never win. A place that no element is left for holds the index
/// [`NONE`](crate::IndexType::NONE) and the [worst value](crate::Direction::worst). Masks and lengths are
/// read on the device when the kernel runs, so they can change between the replays of a graph.
#[derive(Debug)]
#[must_use]
pub struct Masked<'a, T, B: Backend> {
    pub(crate) data: &'a TensorView<'a, T, B>,
    pub(crate) lengths: Option<&'a TensorView<'a, u32, B>>,
    pub(crate) mask: Option<Mask<'a, B>>,
}

#[derive(Debug)]
pub(crate) enum Mask<'a, B: Backend> {
    Bools(&'a TensorView<'a, bool, B>),
    Bits(&'a TensorView<'a, u32, B>),
}

impl<'a, T: Element, B: Backend> Masked<'a, T, B> {
    /// Keeps only the first `lengths[row]` elements of each row; a length past the row's end is clamped.
    ///
    /// This needs one reduced axis. `lengths` broadcasts to the input's shape without that axis.
    pub fn lengths(self, lengths: &'a TensorView<'a, u32, B>) -> Self {
        Self { lengths: Some(lengths), ..self }
    }

    /// Keeps only the elements where `mask`, broadcast to the input's shape, is true. It replaces any
    /// earlier mask.
    pub fn bools(self, mask: &'a TensorView<'a, bool, B>) -> Self {
        Self { mask: Some(Mask::Bools(mask)), ..self }
    }

    /// Keeps only the elements whose bit is set: element `i` has bit `i % 32` of word `i / 32`. It replaces
    /// any earlier mask.
    ///
    /// This needs one reduced axis. Along it `words` has at least one bit per element; its other axes
    /// broadcast to the input's.
    pub fn bits(self, words: &'a TensorView<'a, u32, B>) -> Self {
        Self { mask: Some(Mask::Bits(words)), ..self }
    }

    /// What a plan for this input is built from.
    pub fn layout(&self) -> MaskedLayout<'a> {
        let mask = self.mask.map(|mask| match mask {
            Mask::Bools(_) => Capability::BoolMask,
            Mask::Bits(_) => Capability::BitMask,
        });
        MaskedLayout { data: self.data.layout(), lengths: self.lengths.is_some(), mask }
    }
}

impl<T, B: Backend> Copy for Masked<'_, T, B> {}

impl<T, B: Backend> Clone for Masked<'_, T, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend> Copy for Mask<'_, B> {}

impl<B: Backend> Clone for Mask<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Element, B: Backend> TensorView<'_, T, B> {
    /// Starts an input with some elements excluded, by lengths, a mask or both.
    pub fn masked(&self) -> Masked<'_, T, B> {
        Masked { data: self, lengths: None, mask: None }
    }
}

impl<'a, T: Element, B: Backend> From<&'a TensorView<'_, T, B>> for Masked<'a, T, B> {
    fn from(data: &'a TensorView<'_, T, B>) -> Self {
        data.masked()
    }
}

impl<'a, T: Element, B: Backend> From<&'a Tensor<T, B>> for Masked<'a, T, B> {
    fn from(data: &'a Tensor<T, B>) -> Self {
        data.masked()
    }
}

/// The layout of a plan's input, and what will exclude its elements. Start from [`Layout::masked`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MaskedLayout<'a> {
    pub(crate) data: &'a Layout,
    pub(crate) lengths: bool,
    pub(crate) mask: Option<Capability>,
}

impl MaskedLayout<'_> {
    /// Every run will have [`Masked::lengths`].
    pub fn lengths(self) -> Self {
        Self { lengths: true, ..self }
    }

    /// Every run will have [`Masked::bools`].
    pub fn bools(self) -> Self {
        Self { mask: Some(Capability::BoolMask), ..self }
    }

    /// Every run will have [`Masked::bits`].
    pub fn bits(self) -> Self {
        Self { mask: Some(Capability::BitMask), ..self }
    }
}

impl Layout {
    /// Starts the description of a [`Masked`] input, to build a plan from.
    #[inline]
    pub fn masked(&self) -> MaskedLayout<'_> {
        MaskedLayout { data: self, lengths: false, mask: None }
    }
}

impl<'a> From<&'a Layout> for MaskedLayout<'a> {
    #[inline]
    fn from(layout: &'a Layout) -> Self {
        layout.masked()
    }
}
