//! Tensors with some elements excluded.

use argreduce::{Backend, DType, Dyn, LengthType, TensorView};
use candle_core::Tensor;

use crate::error::{Error, Result};

/// A tensor with some elements excluded, or cut into segments. Start from [`masked`](crate::TensorExt::masked).
///
/// It has the operations of a tensor, by the rules of [`argreduce::Masked`]: it takes one mask, and either lengths or
/// segments. Where no element is left, an index is `u32::MAX`.
///
/// ```
/// # use argreduce_candle::TensorExt;
/// # use candle_core::{Device, Tensor};
/// let x = Tensor::new(&[[1.0_f32, 3.0, 8.0], [2.0, 4.0, 6.0]], &Device::Cpu)?;
/// let lengths = Tensor::new(&[2_u32, 3], &Device::Cpu)?;
/// assert_eq!(x.masked().lengths(&lengths).mean_along(1)?.to_vec1::<f32>()?, [2.0, 4.0]);
/// # Ok::<(), candle_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Masked<'a> {
    pub(crate) data: &'a Tensor,
    pub(crate) exclusions: Vec<(Exclusion, &'a Tensor)>,
}

impl<'a> Masked<'a> {
    /// Keeps the elements where `mask`, broadcast to the tensor's shape, is not 0. It has `u8`, as candle's
    /// comparisons give.
    pub fn bools(self, mask: &'a Tensor) -> Self {
        self.with(Exclusion::Bools, mask)
    }

    /// Keeps element `i` of the reduced axis if bit `i % 32` of word `i / 32` is set. The words are `u32` or `i32`.
    pub fn bits(self, words: &'a Tensor) -> Self {
        self.with(Exclusion::Bits, words)
    }

    /// Keeps the first `lengths[row]` elements of each row. The lengths are `u32`, `i32` or `i64`, and broadcast to
    /// the tensor's shape without the reduced axis.
    pub fn lengths(self, lengths: &'a Tensor) -> Self {
        self.with(Exclusion::Lengths, lengths)
    }

    /// Cuts the reduced axis at `m + 1` ascending `offsets`, and gives each of the `m` segments a result. The offsets
    /// are `u32`, `i32` or `i64`.
    pub fn segments(self, offsets: &'a Tensor) -> Self {
        self.with(Exclusion::Segments, offsets)
    }

    fn with(mut self, kind: Exclusion, tensor: &'a Tensor) -> Self {
        self.exclusions.push((kind, tensor));
        self
    }
}

/// How a tensor excludes elements of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exclusion {
    Bools,
    Bits,
    Lengths,
    Segments,
}

impl Exclusion {
    /// What messages call the tensor.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Bools => "mask",
            Self::Bits => "bit mask",
            Self::Lengths => "lengths",
            Self::Segments => "offsets",
        }
    }

    /// The type of the same size that a tensor of `stored` elements is read as.
    pub(crate) fn dtype(self, stored: candle_core::DType) -> Result<DType> {
        use candle_core::DType::{I32, I64, U8, U32};
        let needed = match (self, stored) {
            (Self::Bools, U8) => return Ok(DType::Bool),
            (Self::Bools, _) => "u8",
            (Self::Bits, U32 | I32) => return Ok(DType::U32),
            (Self::Bits, _) => "u32 or i32",
            (_, U32 | I32 | I64) => return crate::dtype::from_candle(stored),
            _ => "u32, i32 or i64",
        };
        let (name, stored) = (self.name(), stored.as_str());
        Err(Error::new(format_args!("the type of the {name} is {stored}, but {needed} is needed")))
    }

    /// Applies lengths or segments.
    fn cut<'a, L: LengthType, B: Backend>(
        self,
        input: Input<'a, B>,
        at: &'a TensorView<'_, L, B>,
    ) -> Input<'a, B> {
        if self == Self::Segments { input.segments(at) } else { input.lengths(at) }
    }
}

type Input<'a, B> = argreduce::Masked<'a, Dyn, B>;

/// An exclusion's view with a static element type, which argreduce asks for.
pub(crate) enum TypedExclusion<'a, B: Backend> {
    Bools(TensorView<'a, bool, B>),
    Bits(TensorView<'a, u32, B>),
    U32(Exclusion, TensorView<'a, u32, B>),
    I32(Exclusion, TensorView<'a, i32, B>),
    I64(Exclusion, TensorView<'a, i64, B>),
}

impl<'a, B: Backend> TypedExclusion<'a, B> {
    /// `view` has the type that [`Exclusion::dtype`] gave.
    pub(crate) fn new(kind: Exclusion, view: TensorView<'a, Dyn, B>) -> Result<Self> {
        Ok(match (kind, view.dtype()) {
            (Exclusion::Bools, _) => Self::Bools(view.into_typed()?),
            (Exclusion::Bits, _) => Self::Bits(view.into_typed()?),
            (_, DType::U32) => Self::U32(kind, view.into_typed()?),
            (_, DType::I32) => Self::I32(kind, view.into_typed()?),
            _ => Self::I64(kind, view.into_typed()?),
        })
    }

    pub(crate) fn apply<'b>(&'b self, input: Input<'b, B>) -> Input<'b, B> {
        match self {
            Self::Bools(mask) => input.bools(mask),
            Self::Bits(words) => input.bits(words),
            Self::U32(kind, view) => kind.cut(input, view),
            Self::I32(kind, view) => kind.cut(input, view),
            Self::I64(kind, view) => kind.cut(input, view),
        }
    }
}
