//! Inputs with some elements excluded, and the description of such an input that a plan is built from.

use std::marker::PhantomData;

use crate::backend::{Capabilities, Capability};
use crate::tensor::RawView;
use crate::{AsView, Backend, Error, Layout, LengthType, Result, Tensor, TensorView};

/// An input with some elements excluded, or cut into segments. Start from [`TensorView::masked`].
///
/// It takes one mask, and either lengths or segments; every operation refuses more. They are read on the device when
/// the kernel runs, so they can change between the replays of a graph.
///
/// An excluded element has no effect, even if it is NaN. Where none is left, an index is
/// [`NONE`](crate::IndexType::NONE), a winner, a minimum or a maximum is the [worst value](crate::Direction::worst), and
/// any other result is that of an empty axis.
///
/// ```
/// # use argreduce::View;
/// let x = View::from_slice(&[1.0, 3.0, 8.0, 2.0, 4.0, 6.0], &[2, 3])?;
/// let lengths = View::from_slice(&[2, 3], &[2])?;
/// assert_eq!(x.masked().lengths(&lengths).mean(1)?.to_vec()?, [2.0, 4.0]);
///
/// let offsets = View::from_slice(&[0, 1, 3], &[3])?;
/// assert_eq!(x.masked().segments(&offsets).sum(1)?.to_vec()?, [1.0, 11.0, 2.0, 10.0]);
/// # Ok::<(), argreduce::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Masked<'a, T, B: Backend> {
    pub(crate) raw: RawInput<'a, B>,
    element: PhantomData<&'a [T]>,
}

/// A [`Masked`] with no element type.
#[derive(Debug)]
pub(crate) struct RawInput<'a, B: Backend> {
    pub(crate) data: &'a RawView<B>,
    /// Or the offsets of segments.
    pub(crate) lengths: Option<&'a RawView<B>>,
    pub(crate) mask: Option<&'a RawView<B>>,
    pub(crate) exclusions: Exclusions,
}

/// The kinds of exclusion that an input was given.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Exclusions {
    given: Capabilities,
    /// A kind that came after another of its own. A builder can't fail, so the operation reports it.
    repeated: Option<Capability>,
    /// How many there are.
    pub(crate) segments: Option<usize>,
}

impl Exclusions {
    fn with(self, kind: Capability) -> Self {
        let rivals = match kind {
            Capability::BoolMask | Capability::BitMask => [Capability::BoolMask, Capability::BitMask],
            _ => [Capability::Lengths, Capability::Segments],
        };
        let repeats = rivals.into_iter().any(|rival| self.given.contains(rival));
        Self { given: self.given.with(kind), repeated: self.repeated.or(repeats.then_some(kind)), ..self }
    }

    #[inline]
    pub(crate) fn capabilities(self) -> Result<Capabilities> {
        let cause = match self.repeated {
            None => return Ok(self.given),
            Some(Capability::BoolMask | Capability::BitMask) => {
                "the input was given two masks; give one that keeps what both keep"
            }
            Some(_) if self.segments.is_some() => {
                "the input was given segments, and also lengths or other segments"
            }
            Some(_) => "the input was given lengths twice; give the lesser of the two",
        };
        Err(Error::InvalidArgument(cause.into()))
    }
}

impl<'a, T, B: Backend> Masked<'a, T, B> {
    /// Keeps only the first `lengths[row]` elements of each row; a length outside the row is clamped.
    ///
    /// This needs one reduced axis. `lengths` broadcasts to the input's shape without that axis.
    pub fn lengths<L: LengthType>(mut self, lengths: &'a impl AsView<L, B>) -> Self {
        self.raw.lengths = Some(&lengths.as_view().raw);
        self.with(Capability::Lengths)
    }

    /// Cuts the one reduced axis at `m + 1` ascending `offsets`, and gives each of the `m` segments a result.
    ///
    /// The axis stays, with length `m`. A segment may be empty, and an offset outside the axis is clamped. An index
    /// counts from the start of the axis. Offsets that descend give unspecified values. Top-k, sampling, gathers,
    /// greedy steps and packed shards take no segments.
    pub fn segments<L: LengthType>(mut self, offsets: &'a impl AsView<L, B>) -> Self {
        let offsets = &offsets.as_view().raw;
        (self.raw.lengths, self.raw.exclusions.segments) =
            (Some(offsets), Some(offsets.layout.len().saturating_sub(1)));
        self.with(Capability::Segments)
    }

    /// Keeps only the elements where `mask`, broadcast to the input's shape, is true.
    pub fn bools(mut self, mask: &'a impl AsView<bool, B>) -> Self {
        self.raw.mask = Some(&mask.as_view().raw);
        self.with(Capability::BoolMask)
    }

    /// Keeps only the elements whose bit is set: element `i` has bit `i % 32` of word `i / 32`.
    ///
    /// This needs one reduced axis. Along it `words` has at least one bit per element; its other axes
    /// broadcast to the input's.
    pub fn bits(mut self, words: &'a impl AsView<u32, B>) -> Self {
        self.raw.mask = Some(&words.as_view().raw);
        self.with(Capability::BitMask)
    }

    /// What a plan for this input is built from.
    pub fn layout(&self) -> MaskedLayout<'a> {
        self.raw.layout()
    }

    fn with(mut self, kind: Capability) -> Self {
        self.raw.exclusions = self.raw.exclusions.with(kind);
        self
    }

    /// What the methods that this shares with views and tensors work on.
    #[inline]
    pub(crate) fn input(&self) -> RawInput<'a, B> {
        self.raw
    }
}

impl<'a, B: Backend> RawInput<'a, B> {
    /// All the elements of `data`.
    #[inline]
    pub(crate) fn whole(data: &'a RawView<B>) -> Self {
        Self { data, lengths: None, mask: None, exclusions: Exclusions::default() }
    }

    #[inline]
    pub(crate) fn layout(&self) -> MaskedLayout<'a> {
        MaskedLayout { data: &self.data.layout, exclusions: self.exclusions, batched: false }
    }
}

impl<T, B: Backend> Copy for Masked<'_, T, B> {}

impl<T, B: Backend> Clone for Masked<'_, T, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend> Copy for RawInput<'_, B> {}

impl<B: Backend> Clone for RawInput<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, B: Backend> TensorView<'_, T, B> {
    /// Starts an input with some elements excluded by a mask or lengths, or cut into segments.
    #[inline]
    pub fn masked(&self) -> Masked<'_, T, B> {
        Masked { raw: self.input(), element: PhantomData }
    }

    /// What the methods that this shares with masked views work on.
    #[inline]
    pub(crate) fn input(&self) -> RawInput<'_, B> {
        RawInput::whole(&self.raw)
    }
}

impl<T, B: Backend> Tensor<T, B> {
    /// What the methods that this shares with views work on.
    #[inline]
    pub(crate) fn input(&self) -> RawInput<'_, B> {
        RawInput::whole(&self.raw)
    }
}

impl<'a, T, B: Backend> From<&'a TensorView<'_, T, B>> for Masked<'a, T, B> {
    fn from(data: &'a TensorView<'_, T, B>) -> Self {
        data.masked()
    }
}

impl<'a, T, B: Backend> From<&'a Tensor<T, B>> for Masked<'a, T, B> {
    fn from(data: &'a Tensor<T, B>) -> Self {
        data.masked()
    }
}

/// The layout of a plan's input, with what will exclude its elements and whether its batch varies. Start from
/// [`Layout::masked`] or [`Layout::batched`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MaskedLayout<'a> {
    pub(crate) data: &'a Layout,
    pub(crate) exclusions: Exclusions,
    pub(crate) batched: bool,
}

impl MaskedLayout<'_> {
    /// Every run will have [`Masked::lengths`].
    pub fn lengths(self) -> Self {
        Self { exclusions: self.exclusions.with(Capability::Lengths), ..self }
    }

    /// Every run will have [`Masked::segments`]: `count` of them, and so one more offset.
    pub fn segments(self, count: usize) -> Self {
        Self {
            exclusions: Exclusions { segments: Some(count), ..self.exclusions.with(Capability::Segments) },
            ..self
        }
    }

    /// Every run will have [`Masked::bools`].
    pub fn bools(self) -> Self {
        Self { exclusions: self.exclusions.with(Capability::BoolMask), ..self }
    }

    /// Every run will have [`Masked::bits`].
    pub fn bits(self) -> Self {
        Self { exclusions: self.exclusions.with(Capability::BitMask), ..self }
    }

    /// A run may have fewer rows; see [`Layout::batched`].
    pub fn batched(self) -> Self {
        Self { batched: true, ..self }
    }
}

impl Layout {
    /// Starts the description of a [`Masked`] input, to build a plan from.
    #[inline]
    pub fn masked(&self) -> MaskedLayout<'_> {
        MaskedLayout { data: self, exclusions: Exclusions::default(), batched: false }
    }

    /// Describes an input whose batch varies: axis 0 may have any length up to this layout's, which is at most 4096.
    ///
    /// The plan prepares every such number of rows, so each run has the kernel that a plan of its own would have.
    /// Axis 0 can't be reduced.
    pub fn batched(&self) -> MaskedLayout<'_> {
        self.masked().batched()
    }
}

impl<'a> From<&'a Layout> for MaskedLayout<'a> {
    #[inline]
    fn from(layout: &'a Layout) -> Self {
        layout.masked()
    }
}
