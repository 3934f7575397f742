//! What a backend is asked to compute.

use super::Geometry;
use crate::{DType, NanPolicy, Order};

/// An option of an [`ArgProblem`] that changes its answer. A backend opts into each through
/// [`Backend::supports`](super::Backend::supports).
///
/// With any of the first three, a place that no element is left for gets an index with all bits set, and
/// the [worst value](crate::Direction::worst).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// Indices from [`Operands::lengths`](super::Operands::lengths) up are excluded.
    Lengths,
    /// Positions whose byte in [`Operands::mask`](super::Operands::mask) is 0 are excluded.
    BoolMask,
    /// Indices whose bit in [`Operands::mask`](super::Operands::mask) is 0 are excluded.
    BitMask,
    /// Argmax and argmin only: [`Operands::status`](super::Operands::status) is copied to position 1 of each
    /// slice of the output, which is `u32`.
    Status,
    /// Argmax and argmin only: the output is the `i64` that [`Order::pack`] makes of the winner's
    /// [`Order::key`] and its index plus [`ArgProblem::shard_offset`], or `i64::MIN` if there is no winner.
    /// The slices may be empty.
    Packed,
}

/// An argmax, argmin or top-k. Its slices are not empty, unless it is [`Capability::Packed`].
#[derive(Clone, Debug)]
pub struct ArgProblem {
    pub(crate) geometry: Geometry,
    pub(crate) dtype: DType,
    pub(crate) output: DType,
    pub(crate) order: Order,
    pub(crate) k: usize,
    pub(crate) needs: u8,
    pub(crate) shard_offset: u32,
}

impl ArgProblem {
    /// The loops.
    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The type of the input and of the values.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The type of the indices, which is wide enough for all of them.
    #[inline]
    pub fn output_dtype(&self) -> DType {
        self.output
    }

    /// Which element wins.
    #[inline]
    pub fn order(&self) -> Order {
        self.order
    }

    /// How many winners each slice has: 1 for argmax and argmin, and from 1 to its length for top-k.
    #[inline]
    pub fn k(&self) -> usize {
        self.k
    }

    /// Whether the problem has this option.
    #[inline]
    pub fn needs(&self, capability: Capability) -> bool {
        self.needs >> capability as u8 & 1 == 1
    }

    /// Whether lengths or a mask may exclude elements.
    #[inline]
    pub fn is_masked(&self) -> bool {
        self.needs(Capability::Lengths) || self.needs(Capability::BoolMask) || self.needs(Capability::BitMask)
    }

    /// With [`Capability::Packed`]: the global index of index 0.
    #[inline]
    pub fn shard_offset(&self) -> u32 {
        self.shard_offset
    }
}

/// A reduction to a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReduceOp {
    /// The sum; 0 if empty. Integers wrap in the width of the output.
    Sum,
    /// The product; 1 if empty. Integers wrap in the width of the output.
    Prod,
    /// The mean of floats; NaN if empty.
    Mean,
    /// IEEE 754-2019 `minimum`: -0 is below +0, and a NaN result is the canonical one.
    Min,
    /// IEEE 754-2019 `maximum`: +0 is above -0, and a NaN result is the canonical one.
    Max,
    /// [`Min`](Self::Min) and [`Max`](Self::Max) from one pass, side by side along an extra last axis of
    /// length 2. A backend writes them to positions 0 and 1.
    MinMax,
    /// Whether any element differs from 0; false if empty. A NaN does, under either policy.
    Any,
    /// Whether every element differs from 0; true if empty. A NaN does, under either policy.
    All,
}

/// A reduction to a value. Its slices may be empty, except for a minimum or maximum.
#[derive(Clone, Debug)]
pub struct ReduceProblem {
    pub(crate) geometry: Geometry,
    pub(crate) op: ReduceOp,
    pub(crate) dtype: DType,
    pub(crate) output: DType,
    pub(crate) nan: NanPolicy,
}

impl ReduceProblem {
    /// The loops.
    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The reduction.
    #[inline]
    pub fn op(&self) -> ReduceOp {
        self.op
    }

    /// The type of the input.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The type of the result: `bool` for any and all, otherwise the input's or, for a sum, product or
    /// mean, its [`wide`](DType::wide) type. A sum or product of `bool` is always wide.
    #[inline]
    pub fn output_dtype(&self) -> DType {
        self.output
    }

    /// What NaNs do.
    #[inline]
    pub fn nan(&self) -> NanPolicy {
        self.nan
    }
}

/// An operation on two integers. None traps.
///
/// Negation is [`Mul`](Self::Mul), and inversion [`BitXor`](Self::BitXor), by the scalar `!0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    /// Wrapping addition.
    Add,
    /// Wrapping subtraction.
    Sub,
    /// Wrapping multiplication.
    Mul,
    /// Division rounded toward -∞. By zero it gives 0, and `MIN / -1` gives `MIN`.
    FloorDivide,
    /// The remainder of [`FloorDivide`](Self::FloorDivide), with the divisor's sign. By zero it gives 0.
    Remainder,
    /// Bitwise and.
    BitAnd,
    /// Bitwise or.
    BitOr,
    /// Bitwise exclusive or.
    BitXor,
    /// Left shift. A count that is negative or at least the width gives 0.
    Shl,
    /// Right shift, arithmetic on signed types. A count that is negative or at least the width gives 0,
    /// or -1 for a negative value.
    Shr,
}

/// An elementwise operation on integers.
#[derive(Clone, Debug)]
pub struct ElementwiseProblem {
    pub(crate) op: BinaryOp,
    pub(crate) dtype: DType,
    pub(crate) slices: usize,
}

impl ElementwiseProblem {
    /// The operation.
    #[inline]
    pub fn op(&self) -> BinaryOp {
        self.op
    }

    /// The type of both sides and of the result.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The number of elements, each a slice, numbered in the result's row-major order.
    #[inline]
    pub fn slices(&self) -> usize {
        self.slices
    }
}
