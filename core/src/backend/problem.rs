//! What a backend is asked to compute.

use std::sync::Arc;

use super::{Backend, Custom, Geometry, Operation};
use crate::{DType, Error, ExactSum, NanPolicy, Order};

/// An option of a [`Problem`] that changes its answer. A backend opts into each through
/// [`Backend::supports`](super::Backend::supports).
///
/// Where lengths, a mask or a segment leave no element, an index has all bits set, and a winner, a minimum or a maximum
/// is the [worst value](crate::Direction::worst). Any other result is that of an empty slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Capability {
    /// Indices from [`Operands::lengths`](super::Operands::lengths) up are excluded.
    Lengths,
    /// Positions whose byte in [`Operands::mask`](super::Operands::mask) is 0 are excluded.
    BoolMask,
    /// Indices whose bit in [`Operands::mask`](super::Operands::mask) is 0 are excluded.
    BitMask,
    /// Each slice is cut at the indices in [`Operands::segments`](super::Operands::segments), and each segment has a
    /// result. Position `s` of the outputs is that of segment `s`, or, where each has `n` [results](Problem::results), they start at `n · s`. An offset is
    /// clamped to the slice. Offsets that descend may give any values, but every result must still be written.
    Segments,
    /// Lengths and masks serve reductions to a value too, and not only operations that give indices.
    MaskedReduce,
    /// Lengths and offsets may be `i32`, `i64` or `u64` as well as `u32`. A negative one counts as 0.
    LengthTypes,
    /// Argmax, argmin and sampling only: [`Operands::status`](super::Operands::status) is copied to position 1 of each
    /// slice of the output, which is `u32`.
    Status,
    /// Argmax and argmin only: the output is the `i64` that [`Order::pack`] makes of the winner's
    /// [`Order::key`] and its index plus [`Problem::shard_offset`], or `i64::MIN` if there is no winner. The
    /// slices may be empty.
    Packed,
    /// Top-k only: the same elements are written in the order of their indices, and then the places that have none.
    Unsorted,
    /// Top-k only: [`Problem::shard_offset`] is added to the index of each element, as `i64`. Slices may be shorter than
    /// `k`, or empty.
    TopKShard,
    /// Logsumexp only: it has two results, whose sum is the usual one. The first is a *reference*, an element near the
    /// greatest, or -∞ if there is none. The second is log Σ exp(x - reference), and is not NaN or -∞ unless an element
    /// is NaN.
    SplitLogSumExp,
    /// A sum or mean of floats is the true value, rounded once. Every one has this unless it is
    /// [fast](crate::ReduceOptions::fast).
    ExactSum,
    /// An exact sum is not rounded: its results are the words of an [`ExactSum`].
    SumShard,
}

impl Capability {
    /// Those that an input can have.
    pub(crate) const EXCLUSIONS: [Self; 4] = [Self::Lengths, Self::BoolMask, Self::BitMask, Self::Segments];
    /// Those that a problem can need. The type of the lengths comes with each run.
    pub(crate) const PLANNED: [Self; 12] = {
        use Capability::*;
        [
            Lengths,
            BoolMask,
            BitMask,
            Segments,
            MaskedReduce,
            Status,
            Packed,
            Unsorted,
            TopKShard,
            SplitLogSumExp,
            ExactSum,
            SumShard,
        ]
    };
}

/// A set of capabilities, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Capabilities(u16);

impl Capabilities {
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    pub(crate) fn with(self, capability: Capability) -> Self {
        Self(self.0 | 1 << capability as u8)
    }

    #[inline]
    pub(crate) fn contains(self, capability: Capability) -> bool {
        self.0 >> capability as u8 & 1 == 1
    }
}

/// One operation on one layout, checked and simplified: its geometry, its types and its options.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) operation: Operation,
    pub(crate) geometry: Geometry,
    pub(crate) dtype: DType,
    pub(crate) output: DType,
    pub(crate) order: Order,
    pub(crate) needs: Capabilities,
    pub(crate) shard_offset: u64,
    pub(crate) segments: Option<usize>,
    pub(crate) correction: f64,
    pub(crate) custom: Option<Arc<Custom>>,
}

impl Problem {
    /// What becomes of each slice.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The loops.
    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The type of the input, and of the winners' values.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The type of the output. If that holds indices, the type is wide enough for all of them.
    #[inline]
    pub fn output_dtype(&self) -> DType {
        self.output
    }

    /// What NaNs do.
    #[inline]
    pub fn nan(&self) -> NanPolicy {
        self.order.nan
    }

    /// In an argmax, argmin or top-k: which element wins.
    #[inline]
    pub fn order(&self) -> Order {
        self.order
    }

    /// The `k` of a top-k or of a merge, the indices that a gather takes for each slice, and otherwise 1.
    #[inline]
    pub fn k(&self) -> usize {
        match self.operation {
            Operation::TopK { k } | Operation::Take { count: k } | Operation::LogSoftmaxAt { count: k } => k,
            Operation::MergeTopK => self.geometry.len(),
            _ => 1,
        }
    }

    /// Whether the result may depend on how the elements are grouped. It must then not depend on their addresses, or on
    /// the number of threads.
    #[inline]
    pub fn rounds(&self) -> bool {
        match &self.custom {
            Some(custom) => !custom.is_exact,
            None => self.operation.rounds(self.dtype) && !self.needs(Capability::ExactSum),
        }
    }

    /// In [`Operation::Custom`]: the reduction.
    #[inline]
    pub fn custom(&self) -> Option<&Custom> {
        self.custom.as_deref()
    }

    /// Whether the problem has this option.
    #[inline]
    pub fn needs(&self, capability: Capability) -> bool {
        self.needs.contains(capability)
    }

    /// Whether lengths or a mask may exclude elements.
    #[inline]
    pub fn is_masked(&self) -> bool {
        self.needs(Capability::Lengths) || self.needs(Capability::BoolMask) || self.needs(Capability::BitMask)
    }

    /// With [`Capability::Segments`]: how many there are.
    #[inline]
    pub fn segments(&self) -> Option<usize> {
        self.segments
    }

    /// The results of each slice, or of each of its segments: [`k`](Self::k), a pair, or the words of an exact sum.
    #[inline]
    pub fn results(&self) -> usize {
        self.last_axis().unwrap_or(self.k())
    }

    /// The length of the output's extra last axis, if it has one.
    #[inline]
    pub(crate) fn last_axis(&self) -> Option<usize> {
        if self.needs(Capability::SumShard) {
            return Some(ExactSum::word_count(self.dtype));
        }
        (self.operation.gives_pairs()
            || self.needs(Capability::Status)
            || self.needs(Capability::SplitLogSumExp))
        .then_some(2)
    }

    /// What a variance takes from its count.
    #[inline]
    pub fn correction(&self) -> f64 {
        self.correction
    }

    /// With [`Capability::Packed`] or [`Capability::TopKShard`]: the global index of index 0.
    #[inline]
    pub fn shard_offset(&self) -> u64 {
        self.shard_offset
    }

    /// The [`Error::Unsupported`] with which `device` refuses an operation that it doesn't have.
    pub fn unsupported_by(&self, device: &impl Backend) -> Error {
        Error::Unsupported(format!("{} of {} on {}", self.operation, self.dtype, device.describe()))
    }
}
