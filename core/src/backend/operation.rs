//! Every operation, and the rules that are its own: its output types, and what it makes of an empty slice.

use std::fmt;

use crate::{DType, Error, Result};

/// What a [`Problem`](super::Problem) makes of each slice.
///
/// Later releases add operations. A backend that ends its `match` with an arm that refuses the rest goes on
/// compiling and never answers one wrongly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Argmax or argmin, by the problem's [`order`](super::Problem::order). The winner's index goes to position
    /// 0 of [`Operands::output`](super::Operands::output) and, if there is such an operand, its bits to
    /// [`Operands::values`](super::Operands::values). Slices are not empty, unless the result is packed.
    Arg,
    /// What [`Arg`](Self::Arg) writes, for each of the best elements, the best at position 0.
    TopK {
        /// How many: from 1 to the length of a slice or, in a [shard](super::Capability::TopKShard), any number.
        k: usize,
    },
    /// Merges two top-ks of each slice, which are each best first and as long as a slice: the input with
    /// [`Operands::indices`](super::Operands::indices), and [`Operands::rhs`](super::Operands::rhs) with
    /// [`Operands::rhs_indices`](super::Operands::rhs_indices). It writes what [`TopK`](Self::TopK) does. Ties go by
    /// those indices, and a negative one is no element. Lists that are out of order may give any results, but every
    /// place must still be written.
    MergeTopK,
    /// Each position of the output gets the element that [`Operands::indices`](super::Operands::indices) names there. An
    /// index that is out of range gives the canonical NaN, false, or an integer with all bits set. Slices may be empty.
    Take {
        /// The indices of each slice.
        count: usize,
    },
    /// As [`Take`](Self::Take), but each element `x` becomes `(x - reference) - log`, or 0 if that is positive. Those two
    /// are positions 0 and 1 of [`Operands::rhs`](super::Operands::rhs), which a launch with
    /// [`Capability::SplitLogSumExp`](super::Capability::SplitLogSumExp) has just written. An element that is excluded, or an ignored NaN,
    /// gives -∞.
    LogSoftmaxAt {
        /// The indices of each slice.
        count: usize,
    },
    /// A reduction to a value, which goes to position 0 of the output. Slices may be empty, except for a minimum
    /// or maximum without segments.
    Reduce(ReduceOp),
    /// A reduction of the user's own, which is [`Problem::custom`](super::Problem::custom). Its result goes to position 0 of the
    /// output. Slices may be empty, and NaNs are never ignored.
    Custom,
    /// Draws an element of each slice by its [settings](super::Operands::setting), and writes what [`Arg`](Self::Arg) does. The
    /// manual's page on sampling defines the draw. Slices are not empty, and are numbered in row-major order.
    Sample,
    /// Each slice is one element, in the result's row-major order. The output gets the input combined with
    /// [`Operands::rhs`](super::Operands::rhs) or, if there is no such operand, with
    /// [`Operands::scalar`](super::Operands::scalar). The geometry is that of a contiguous result: the input's
    /// strides come with each launch.
    Elementwise(BinaryOp),
}

/// A reduction to a value. [`Request::output`](crate::Request::output) lists the types of the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReduceOp {
    /// The sum; 0 if empty. That of integers has 64 bits, and is taken modulo 2<sup>64</sup>. That of floats is the true
    /// value rounded once, unless it is [fast](crate::ReduceOptions::fast).
    Sum,
    /// The product; 1 if empty. That of integers has 64 bits, and is taken modulo 2<sup>64</sup>.
    Prod,
    /// The sum of integers in their own type, which wraps.
    WrappingSum,
    /// The product of integers in their own type, which wraps.
    WrappingProd,
    /// The mean; NaN if empty. That of floats is the true value rounded once, unless it is
    /// [fast](crate::ReduceOptions::fast).
    Mean,
    /// The variance. It divides by the count less the [correction](crate::ReduceOptions::correction), and is NaN unless
    /// that is positive and every element is finite. Equal elements give exactly 0.
    Var,
    /// The square root of the [variance](Self::Var), with no overflow or underflow on the way.
    Std,
    /// The mean and the [variance](Self::Var) from one pass, as a pair like that of [`MinMax`](Self::MinMax). This
    /// mean is not exact, and an infinite element makes it NaN.
    MeanVar,
    /// A norm of floats; 0 if empty.
    Norm(Norm),
    /// log Σ exp(x) of floats, with no overflow or underflow on the way; -∞ if empty.
    LogSumExp,
    /// How many elements differ from 0. A NaN does, under either policy.
    CountNonzero,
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

impl ReduceOp {
    /// Every reduction.
    pub const ALL: &[Self] = &[
        Self::Sum,
        Self::Prod,
        Self::WrappingSum,
        Self::WrappingProd,
        Self::Mean,
        Self::Var,
        Self::Std,
        Self::MeanVar,
        Self::Norm(Norm::One),
        Self::Norm(Norm::Two),
        Self::Norm(Norm::Inf),
        Self::LogSumExp,
        Self::CountNonzero,
        Self::Min,
        Self::Max,
        Self::MinMax,
        Self::Any,
        Self::All,
    ];
}

/// Which norm of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Norm {
    /// The sum of the magnitudes.
    One,
    /// The square root of the sum of the squares, with no overflow or underflow on the way.
    Two,
    /// The greatest magnitude. A NaN result is the canonical one.
    Inf,
}

/// An operation on two integers. None traps.
///
/// Negation is [`Mul`](Self::Mul), and inversion [`BitXor`](Self::BitXor), by the scalar `!0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

impl Operation {
    /// The type of the output for an input of type `input`: `asked` if the operation can give it, or else its
    /// default. Nothing else decides output types.
    pub(crate) fn output_dtype(self, input: DType, asked: Option<DType>) -> Result<DType> {
        use DType::{Bool, F32, F64, I32, I64, U8, U16, U32};
        use ReduceOp::*;
        let refuse = |cause: fmt::Arguments<'_>| Err(Error::InvalidArgument(format!("{self} {cause}")));

        // The default comes first.
        let allowed: &[DType] = match self {
            Self::Sample if !input.is_float() || input == F64 => {
                return refuse(format_args!("needs logits of f16, bf16 or f32, not {input}"));
            }
            Self::Arg | Self::TopK { .. } | Self::Sample => &[I64, I32, U32, U16, U8],
            Self::Custom => DType::ALL,
            Self::MergeTopK | Self::Reduce(CountNonzero) => &[I64],
            Self::Reduce(Sum | Mean) if input == F32 => &[F32, F64],
            Self::Reduce(Mean) if input.is_float() => &[input, input.wide()],
            Self::Reduce(Sum | Prod | Var | Std | MeanVar | Norm(_) | LogSumExp)
            | Self::LogSoftmaxAt { .. }
                if input.is_float() =>
            {
                &[input.wide(), input]
            }
            Self::Reduce(Sum | Prod) => &[input.wide()],
            Self::Reduce(Mean | Var | Std | MeanVar) => &[F64, F32],
            Self::Reduce(Norm(_) | LogSumExp) | Self::LogSoftmaxAt { .. } => {
                return refuse(format_args!("needs floats, not {input}"));
            }
            Self::Reduce(WrappingSum | WrappingProd) | Self::Elementwise(_) if input.is_integer() => &[input],
            Self::Reduce(WrappingSum | WrappingProd) | Self::Elementwise(_) => {
                return refuse(format_args!("needs integers, not {input}"));
            }
            Self::Reduce(Min | Max | MinMax) | Self::Take { .. } => &[input],
            Self::Reduce(Any | All) => &[Bool],
        };
        match (asked.unwrap_or(allowed[0]), self) {
            (output, _) if allowed.contains(&output) => Ok(output),
            (output, Self::Reduce(op @ (Sum | Prod))) if output == input && input.is_integer() => {
                refuse(format_args!(
                    "of {input} gives {}; for a result that wraps in {input}, use `wrapping_{self}` or \
                     `ReduceOp::Wrapping{op:?}`",
                    allowed[0]
                ))
            }
            (output, _) => {
                refuse(format_args!("of {input} can't give {output}; its default is {}", allowed[0]))
            }
        }
    }

    /// Whether the result names elements, and so depends on their indices.
    #[inline]
    pub(crate) fn gives_indices(self) -> bool {
        matches!(self, Self::Arg | Self::TopK { .. } | Self::MergeTopK | Self::Sample)
    }

    /// Whether it is given indices.
    #[inline]
    pub(crate) fn takes_indices(self) -> bool {
        matches!(self, Self::MergeTopK | Self::Take { .. } | Self::LogSoftmaxAt { .. })
    }

    /// Whether a slice has two results.
    #[inline]
    pub(crate) fn gives_pairs(self) -> bool {
        matches!(self, Self::Reduce(ReduceOp::MinMax | ReduceOp::MeanVar))
    }

    /// Whether one of several equal elements gives the same result as all of them do.
    #[inline]
    pub(crate) fn ignores_repeats(self) -> bool {
        use ReduceOp::{All, Any, Max, Min, MinMax};
        matches!(self, Self::Arg | Self::Reduce(Min | Max | MinMax | Any | All | ReduceOp::Norm(Norm::Inf)))
    }

    /// Whether an empty slice has no result.
    #[inline]
    pub(crate) fn needs_an_element(self) -> bool {
        matches!(
            self,
            Self::Arg
                | Self::TopK { .. }
                | Self::Sample
                | Self::Reduce(ReduceOp::Min | ReduceOp::Max | ReduceOp::MinMax)
        )
    }

    /// Whether its arithmetic rounds more than once, where sums are not exact.
    #[inline]
    pub(crate) fn rounds(self, input: DType) -> bool {
        use ReduceOp::{LogSumExp, Mean, MeanVar, Prod, Std, Sum, Var};
        match self {
            Self::Reduce(Sum | Prod) => input.is_float(),
            Self::Reduce(Mean | Var | Std | MeanVar | LogSumExp) | Self::LogSoftmaxAt { .. } => true,
            Self::Reduce(ReduceOp::Norm(norm)) => norm != Norm::Inf,
            _ => false,
        }
    }
}

/// The operation's name in messages.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Arg => "argmax or argmin",
            Self::TopK { .. } => "top-k",
            Self::MergeTopK => "a merge of top-ks",
            Self::Take { .. } => "take_along_axis",
            Self::LogSoftmaxAt { .. } => "log_softmax_at",
            Self::Reduce(ReduceOp::Sum) => "sum",
            Self::Reduce(ReduceOp::Prod) => "prod",
            Self::Reduce(ReduceOp::WrappingSum) => "a wrapping sum",
            Self::Reduce(ReduceOp::WrappingProd) => "a wrapping product",
            Self::Reduce(ReduceOp::Mean) => "mean",
            Self::Reduce(ReduceOp::Var) => "var",
            Self::Reduce(ReduceOp::Std) => "std",
            Self::Reduce(ReduceOp::MeanVar) => "mean_var",
            Self::Reduce(ReduceOp::Norm(_)) => "a norm",
            Self::Reduce(ReduceOp::LogSumExp) => "logsumexp",
            Self::Reduce(ReduceOp::CountNonzero) => "count_nonzero",
            Self::Reduce(ReduceOp::Min) => "min",
            Self::Reduce(ReduceOp::Max) => "max",
            Self::Reduce(ReduceOp::MinMax) => "min_max",
            Self::Reduce(ReduceOp::Any) => "any",
            Self::Reduce(ReduceOp::All) => "all",
            Self::Custom => "a reduction of your own",
            Self::Sample => "sampling",
            Self::Elementwise(_) => "an elementwise operation",
        })
    }
}
