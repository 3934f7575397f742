//! Plain sums and means of floats, and the 1-norm.
//!
//! A partial is summed in `f32` (`f64` for `f64`), where no element passes through more than 70 additions. An
//! accumulator is a pair of `f64`, which adds nothing to speak of, so the error doesn't grow with the length.

use argreduce_core::ReduceOp;
use fearless_simd::prelude::*;

use super::compensated::Compensated;
use super::formats::{Floats, Format, Real};
use super::{Operator, or_else};
use crate::simd::{Mask, Vector, Word, lane_of};

#[derive(Clone, Copy)]
pub(super) struct FloatSum<F: Format<N>, const N: usize> {
    format: F,
    /// The bits of an element that count: for a norm, all but the sign.
    bits: F::Word,
    mean: bool,
}

impl<F: Format<N>, const N: usize> FloatSum<F, N> {
    pub(super) fn new(format: F, op: ReduceOp) -> Self {
        let bits = if matches!(op, ReduceOp::Norm(_)) { F::Word::MAX } else { !F::Word::ZERO };
        Self { format, bits, mean: op == ReduceOp::Mean }
    }
}

impl<F: Format<N>, const N: usize> Operator for FloatSum<F, N> {
    type Word = F::Word;
    type Partial<S: Simd> = [Floats<F::Real, S>; N];
    type Accumulator = Compensated;
    type Result = <F::Real as Real>::Word;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<F::Word, S>,
        _: Vector<F::Word, S>,
        included: Option<Mask<F::Word, S>>,
    ) -> Self::Partial<S> {
        self.format.decode(simd, or_else(simd, raw & self.bits, included, F::Word::ZERO))
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            a[n] += b[n];
        }
        a
    }

    #[inline(always)]
    fn widen<S: Simd>(self, sums: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> Compensated {
        Compensated::of(lane_of::<S, _>(sums, lane))
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        _: S,
        sums: Self::Partial<S>,
        _: impl Fn(usize, usize) -> usize,
    ) -> Compensated {
        let all = if N == 1 { sums[0] } else { sums[0] + sums[N - 1] };
        Compensated::of(all.reduce_sum())
    }

    #[inline(always)]
    fn merge(self, a: Compensated, b: Compensated) -> Compensated {
        a + b
    }

    #[inline(always)]
    fn finish(self, sum: Compensated, count: u64) -> [Self::Result; 2] {
        let sum = sum.total();
        [if self.mean { F::Real::encode(sum / count as f64) } else { F::Real::encode(sum) }; 2]
    }
}
