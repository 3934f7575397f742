//! Operators: what becomes of an element, apart from how the input is walked.
//!
//! A new reduction implements [`Operator`] and gets a line in [`with_operator`]. Every traversal then serves it, under
//! masks, lengths and segments too. `docs/architecture.md` describes the contract, which all backends share.

pub(crate) mod arg;
pub(crate) mod binary;
mod compensated;
mod compiled;
mod count_nonzero;
pub(crate) mod custom;
pub(crate) mod exact;
pub(crate) mod exp_log;
mod extremes;
mod float_product;
mod float_sum;
pub(crate) mod formats;
mod integer;
mod integer_moments;
mod logsumexp;
pub(crate) mod loops;
mod mean_var;
mod norm;
mod steps;
mod units;

use argreduce_core::backend::{Capability, Norm, Operation, Problem};
use argreduce_core::{DType, NanPolicy, ReduceOp};
use fearless_simd::prelude::*;

pub(crate) use compiled::{Compiled, Counted, Kernels};
use exact::{InDoubles, InPairs, Retried};
use extremes::{FloatExtremes, IntegerExtremes};
use float_product::FloatProduct;
use float_sum::FloatSum;
use formats::{Brain, Double, Half, Single};
use integer::{IntegerProduct, WideSum, WrappingSum};
use integer_moments::IntegerMoments;
use logsumexp::LogSumExp;
use mean_var::MeanVar;
pub(crate) use steps::{Step, Steps};

use crate::simd::isa::Isa;
use crate::simd::{Mask, Vector, Word, splat, with_word};

/// How much code an operator is worth. Each of its loops is compiled for each type and instruction set.
#[derive(Clone, Copy)]
pub(crate) enum Class {
    /// It takes a few instructions a vector, so its loops are unrolled, and read several rows at once.
    Light,
    /// It is as cheap, but not used enough to be unrolled.
    Plain,
    /// Unrolling would gain it little, and merging its lanes is slow, so only long slices go by rows.
    Heavy,
    /// It is seldom used, so it is not unrolled, and is computed in AVX2 where there is AVX-512. Its input is still
    /// gathered in AVX-512.
    Rare,
}

impl Class {
    /// The bytes of the widest vector that it is compiled for.
    pub(crate) const fn widest(self) -> usize {
        if matches!(self, Self::Rare) { 32 } else { 64 }
    }
}

/// A reduction of one type of element. Its functions are inlined into the [`loops`].
pub(crate) trait Operator: Copy + Sync {
    /// The bits of an element.
    type Word: Word;

    /// The result so far in each lane of a vector. It takes up to 254 elements a lane, so it can be narrow and cheap.
    type Partial<S: Simd>: Copy;

    /// The result so far of a slice of any length.
    type Accumulator: Copy + Send + Sync + 'static;

    /// The bits of a result. An output that is narrower gets the low bits of an integer, or the rounded float.
    type Result: Word;

    const CLASS: Class = Class::Light;

    /// Whether the second result of [`finish`](Self::finish) is ever wanted.
    const PAIRS: bool = false;

    /// The partial of no elements.
    #[inline(always)]
    fn identity<S: Simd>(self, simd: S) -> Self::Partial<S> {
        let zero = splat(simd, Self::Word::ZERO);
        self.lift(simd, zero, zero, Some(<Mask<Self::Word, S>>::splat(simd, false)))
    }

    /// The partial of one element in each lane, or of none in the lanes that are not `included`.
    /// The `ordinals` of a lane's elements count from 1, in the order of their indices.
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<Self::Word, S>,
        ordinals: Vector<Self::Word, S>,
        included: Option<Mask<Self::Word, S>>,
    ) -> Self::Partial<S>;

    /// The partial of the elements of both.
    fn combine<S: Simd>(self, simd: S, a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S>;

    /// The partial of some steps, and of the elements `before` them. An operator replaces this where it is quicker to read
    /// the steps more than once.
    #[inline(always)]
    fn fold<S: Simd, T: Steps<Self::Word, S>>(
        self,
        simd: S,
        before: Option<&Self::Partial<S>>,
        steps: &mut T,
    ) -> Self::Partial<S> {
        let first = steps.first();
        let mut partial = self.lift(simd, first.raw, first.ordinals, first.included);
        steps.rest(
            #[inline(always)]
            |step| {
                partial = self.combine(simd, partial, self.lift(simd, step.raw, step.ordinals, step.included))
            },
        );
        after(self, simd, before, partial)
    }

    /// The accumulator of one lane. `index_of` gives the index of the element that has an ordinal.
    fn widen<S: Simd>(
        self,
        partial: &Self::Partial<S>,
        lane: usize,
        index_of: impl Fn(usize) -> usize,
    ) -> Self::Accumulator;

    /// The accumulator of all lanes, of which the first is not empty. `index_of` takes an ordinal and a lane.
    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        _: S,
        partial: Self::Partial<S>,
        index_of: impl Fn(usize, usize) -> usize,
    ) -> Self::Accumulator {
        let mut all = self.widen::<S>(&partial, 0, |ordinal| index_of(ordinal, 0));
        for lane in 1..<Vector<Self::Word, S>>::LEN {
            all = self.merge(all, self.widen::<S>(&partial, lane, |ordinal| index_of(ordinal, lane)));
        }
        all
    }

    /// The accumulator of the elements of both.
    fn merge(self, a: Self::Accumulator, b: Self::Accumulator) -> Self::Accumulator;

    /// The one or two results of a slice in which `count` elements counted. With no branches, it is vectorised.
    fn finish(self, accumulator: Self::Accumulator, count: u64) -> [Self::Result; 2];
}

/// The most bytes that an [`Operator::Partial`] has for each lane.
pub(crate) const PARTIAL_BYTES: usize = 48;

/// As large as any [`Operator::Accumulator`].
pub(crate) type LargestAccumulator = [u128; 3];

/// What a launch does with its operator, whose accumulators are of a type that only [`with_operator`] knows.
pub(crate) trait Launch {
    type Outcome;

    fn with<A: Copy + Send + Sync + 'static>(self, kernels: &dyn Kernels<A>) -> Self::Outcome;
}

/// Gives `launch` the operator of a reduction to a value.
pub(crate) fn with_operator<L: Launch>(isa: Isa, op: ReduceOp, problem: &Problem, launch: L) -> L::Outcome {
    use ReduceOp as Op;
    let (dtype, size) = (problem.dtype(), problem.dtype().size());
    macro_rules! using {
        ($operator:expr) => {
            launch.with(&Compiled::new(isa, $operator, problem))
        };
    }
    macro_rules! by_format {
        ($format:ident => $body:expr) => {
            by_format!(@ $format, $body; DType::F16 => Half, DType::Bf16 => Brain, DType::F32 => Single, _ => Double)
        };
        (@ $format:ident, $body:expr; $($dtype:pat => $value:ident),*) => {
            match dtype {
                $($dtype => {
                    let $format = $value;
                    $body
                })*
            }
        };
    }
    match (op, dtype.is_float()) {
        (Op::Min | Op::Max | Op::MinMax, true) | (Op::Norm(Norm::Inf), _) => match (size, problem.nan()) {
            (2, NanPolicy::Ignore) => using!(FloatExtremes::<i16, true>::new(op, dtype)),
            (4, NanPolicy::Ignore) => using!(FloatExtremes::<i32, true>::new(op, dtype)),
            (_, NanPolicy::Ignore) => using!(FloatExtremes::<i64, true>::new(op, dtype)),
            (2, _) => using!(FloatExtremes::<i16, false>::new(op, dtype)),
            (4, _) => using!(FloatExtremes::<i32, false>::new(op, dtype)),
            (_, _) => using!(FloatExtremes::<i64, false>::new(op, dtype)),
        },
        (Op::Min | Op::Max | Op::MinMax | Op::Any | Op::All, _) => {
            with_word!(size, W => using!(IntegerExtremes::<W>::new(op, dtype)))
        }
        (Op::Sum | Op::Mean, true) if problem.needs(Capability::ExactSum) => {
            let paired = InPairs::<_, 2>::new(Single, op, problem);
            match dtype {
                DType::F16 => using!(InDoubles::<_, 2, 4>::new(Half, op, problem)),
                DType::Bf16 => using!(InDoubles::<_, 2, 4>::new(Brain, op, problem)),
                DType::F32 if problem.output_dtype() == DType::F64 => using!(paired),
                DType::F32 => {
                    let usual = Compiled::new(isa, InDoubles::<_, 1, 2>::new(Single, op, problem), problem);
                    launch.with(&Retried([&usual, &Compiled::new(isa, paired, problem)]))
                }
                _ => using!(InPairs::<_, 1>::new(Double, op, problem)),
            }
        }
        (Op::Sum | Op::Mean, true) | (Op::Norm(Norm::One), _) => {
            by_format!(format => using!(FloatSum::new(format, op)))
        }
        (Op::Prod, true) => by_format!(format => using!(FloatProduct(format))),
        (Op::Norm(Norm::Two), _) => by_format!(format => using!(norm::Norm(format))),
        (Op::LogSumExp, _) => {
            by_format!(format => using!(LogSumExp { format, apart: problem.needs(Capability::SplitLogSumExp) }))
        }
        (Op::Var | Op::Std | Op::MeanVar, true) => {
            by_format!(format => using!(MeanVar::new(format, op, problem.correction())))
        }
        (Op::Mean | Op::Var | Op::Std | Op::MeanVar, false) => match size {
            1 => using!(IntegerMoments::<i8, i32, 4, 2>::new(op, problem)),
            2 => using!(IntegerMoments::<i16, i64, 4, 2>::new(op, problem)),
            4 => using!(IntegerMoments::<i32, i64, 2, 3>::new(op, problem)),
            _ => using!(IntegerMoments::<i64, i64, 1, 6>::new(op, problem)),
        },
        (Op::Sum, false) if size == 1 => using!(WideSum::<i8>::new(dtype)),
        (Op::Sum, false) if size == 2 => using!(WideSum::<i16>::new(dtype)),
        (Op::Sum, false) if size == 4 => using!(WideSum::<i32>::new(dtype)),
        (Op::Sum | Op::WrappingSum, _) => with_word!(size, W => using!(WrappingSum::<W>::new())),
        (Op::Prod | Op::WrappingProd, _) => match size {
            1 => using!(IntegerProduct::<i8, 8>::new(dtype)),
            2 => using!(IntegerProduct::<i16, 4>::new(dtype)),
            4 => using!(IntegerProduct::<i32, 2>::new(dtype)),
            _ => using!(IntegerProduct::<i64, 1>::new(dtype)),
        },
        (Op::CountNonzero, _) => with_word!(size, W => using!(count_nonzero::CountNonzero::<W>::new(dtype))),
    }
}

/// The class of a problem's operator.
#[inline]
pub(crate) fn class(isa: Isa, problem: &Problem) -> Class {
    struct Ask;
    impl Launch for Ask {
        type Outcome = Class;

        fn with<A: Copy + Send + Sync + 'static>(self, kernels: &dyn Kernels<A>) -> Class {
            kernels.class()
        }
    }
    match problem.operation() {
        Operation::Reduce(op) => with_operator(isa, op, problem, Ask),
        Operation::Custom => Class::Heavy,
        _ => Class::Light,
    }
}

/// Whether the traversal leaves NaNs out, as a mask would. Operators that order their elements see to NaNs themselves.
#[inline]
pub(crate) fn excludes_nans(problem: &Problem) -> bool {
    let adds = problem.rounds() || problem.needs(Capability::ExactSum);
    problem.nan() == NanPolicy::Ignore && problem.dtype().is_float() && adds
}

/// `partial`, combined with the one `before` it if there is one.
#[inline(always)]
fn after<S: Simd, O: Operator>(
    op: O,
    simd: S,
    before: Option<&O::Partial<S>>,
    partial: O::Partial<S>,
) -> O::Partial<S> {
    match before {
        Some(&before) => op.combine(simd, before, partial),
        None => partial,
    }
}

/// `raw` in the lanes that are `included`, and `neutral` in the others.
#[inline(always)]
fn or_else<W: Word, S: Simd>(
    simd: S,
    raw: Vector<W, S>,
    included: Option<Mask<W, S>>,
    neutral: W,
) -> Vector<W, S> {
    match included {
        Some(included) => included.select(raw, splat(simd, neutral)),
        None => raw,
    }
}
