//! Sums and means of floats.
//!
//! A partial is summed in `f32` (`f64` for `f64`), where no element passes through more than 70 additions. An
//! accumulator is a pair of `f64`, which adds nothing to speak of, so the error doesn't grow with the length.

use argreduce_core::ReduceOp;
use fearless_simd::prelude::*;

use super::formats::{Floats, Format, Real};
use super::{Operator, or_else};
use crate::simd::{Mask, Vector, Word, lane_of};

#[derive(Clone, Copy)]
pub(super) struct FloatSum<F, const N: usize> {
    format: F,
    mean: bool,
}

impl<F: Format<N>, const N: usize> FloatSum<F, N> {
    pub(super) fn new(format: F, op: ReduceOp) -> Self {
        Self { format, mean: op == ReduceOp::Mean }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sum {
    value: f64,
    /// What rounding has taken from `value`.
    error: f64,
}

impl<F: Format<N>, const N: usize> Operator for FloatSum<F, N> {
    type Word = F::Word;
    type Partial<S: Simd> = [Floats<F::Real, S>; N];
    type Accumulator = Sum;
    type Result = <F::Real as Real>::Word;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<F::Word, S>,
        _: Vector<F::Word, S>,
        included: Option<Mask<F::Word, S>>,
    ) -> Self::Partial<S> {
        self.format.decode(simd, or_else(simd, raw, included, F::Word::ZERO))
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            a[n] += b[n];
        }
        a
    }

    #[inline(always)]
    fn widen<S: Simd>(self, sums: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> Sum {
        Sum { value: lane_of::<S, _>(sums, lane).into(), error: 0.0 }
    }

    #[inline(always)]
    fn widen_all<S: Simd>(self, _: S, sums: Self::Partial<S>, _: impl Fn(usize, usize) -> usize) -> Sum {
        let all = if N == 1 { sums[0] } else { sums[0] + sums[N - 1] };
        Sum { value: all.reduce_sum().into(), error: 0.0 }
    }

    #[inline(always)]
    fn merge(self, a: Sum, b: Sum) -> Sum {
        // Knuth's two-sum, which gives the rounding error exactly.
        let value = a.value + b.value;
        let from_b = value - a.value;
        let lost = (a.value - (value - from_b)) + (b.value - from_b);
        Sum { value, error: a.error + b.error + lost }
    }

    #[inline(always)]
    fn finish(self, Sum { value, error }: Sum, count: u64) -> [Self::Result; 2] {
        // Beside an infinity, the error is NaN. An error of +0 turns a sum of -0 into +0.
        let sum = if error.is_finite() { value + error } else { value };
        [if self.mean { F::Real::encode(sum / count as f64) } else { F::Real::encode(sum) }; 2]
    }
}
