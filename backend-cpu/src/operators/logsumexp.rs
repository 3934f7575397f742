//! log Σ exp(x) of floats, from one pass over memory.
//!
//! Some elements are held as a *reference*, which is one of them, and the sum of exp(x - reference). In a partial the
//! reference is the greatest, and the steps are read twice from the cache: for it, and for the sum. A merge keeps the
//! reference of the heavier side if that is near the other, so that on rising data the sum is not scaled again and again.

use fearless_simd::prelude::*;

use super::compensated::Compensated;
use super::exp_log::{exp, ln};
use super::formats::{Floats, Format, Real};
use super::{Class, Operator, Step, Steps, after};
use crate::simd::{Mask, Vector, Word, lane_of};

#[derive(Clone, Copy)]
pub(super) struct LogSumExp<F, const N: usize> {
    pub(super) format: F,
    /// Whether the results are the reference and the logarithm, and not their sum.
    pub(super) apart: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Exponentials<T, Q = T> {
    reference: T,
    sum: Q,
}

/// A reference that can be subtracted from itself. An infinite one is the result anyway.
#[inline(always)]
fn finite<S: Simd, R: Real>(reference: Floats<R, S>) -> Floats<R, S> {
    reference.max(-R::LARGEST).min(R::LARGEST)
}

impl<F: Format<N>, const N: usize> Operator for LogSumExp<F, N> {
    type Word = F::Word;
    type Partial<S: Simd> = Exponentials<[Floats<F::Real, S>; N]>;
    type Accumulator = Exponentials<f64, Compensated>;
    type Result = <F::Real as Real>::Word;

    const CLASS: Class = Class::Heavy;
    const PAIRS: bool = true;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<F::Word, S>,
        ordinals: Vector<F::Word, S>,
        included: Option<Mask<F::Word, S>>,
    ) -> Self::Partial<S> {
        self.fold(simd, None, &mut Step { raw, ordinals, included })
    }

    #[inline(always)]
    fn fold<S: Simd, T: Steps<F::Word, S>>(
        self,
        simd: S,
        before: Option<&Self::Partial<S>>,
        steps: &mut T,
    ) -> Self::Partial<S> {
        let (none, mut reference) = (F::INFINITY | F::Word::MIN, [F::Real::all(simd, f64::NEG_INFINITY); N]);
        steps.preview(
            #[inline(always)]
            |step| {
                let values = self.format.decode(simd, step.or(simd, none));
                for n in 0..N {
                    reference[n] = reference[n].max(values[n]);
                }
            },
        );
        let mut sum = [F::Real::all(simd, 0.0); N];
        steps.each(
            #[inline(always)]
            |step| {
                let values = self.format.decode(simd, step.or(simd, none));
                for n in 0..N {
                    sum[n] += exp::<S, F::Real>(simd, values[n] - finite::<S, F::Real>(reference[n]));
                }
            },
        );
        after(self, simd, before, Exponentials { reference, sum })
    }

    #[inline(always)]
    fn combine<S: Simd>(self, simd: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            let apart = finite::<S, F::Real>(a.reference[n]) - finite::<S, F::Real>(b.reference[n]);
            let (rises, scale) =
                (a.reference[n].simd_lt(b.reference[n]), exp::<S, F::Real>(simd, -apart.abs()));
            a.sum[n] = rises.select(a.sum[n], b.sum[n]).mul_add(scale, rises.select(b.sum[n], a.sum[n]));
            a.reference[n] = rises.select(b.reference[n], a.reference[n]);
        }
        a
    }

    #[inline(always)]
    fn widen<S: Simd>(
        self,
        partial: &Self::Partial<S>,
        lane: usize,
        _: impl Fn(usize) -> usize,
    ) -> Self::Accumulator {
        Exponentials {
            reference: lane_of::<S, _>(&partial.reference, lane).into(),
            sum: Compensated::of(lane_of::<S, _>(&partial.sum, lane)),
        }
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        simd: S,
        partial: Self::Partial<S>,
        _: impl Fn(usize, usize) -> usize,
    ) -> Self::Accumulator {
        let reference = partial.reference[0].max(partial.reference[N - 1]).reduce_max();
        let (all, mut sum) =
            (finite::<S, F::Real>(Floats::<F::Real, S>::splat(simd, reference)), F::Real::all(simd, 0.0));
        for n in 0..N {
            sum = partial.sum[n].mul_add(exp::<S, F::Real>(simd, partial.reference[n] - all), sum);
        }
        Exponentials { reference: reference.into(), sum: Compensated::of(sum.reduce_sum()) }
    }

    #[inline(always)]
    fn merge(self, a: Self::Accumulator, b: Self::Accumulator) -> Self::Accumulator {
        let (high, low) = if a.reference >= b.reference { (a, b) } else { (b, a) };
        let scale =
            if low.reference == high.reference { 1.0 } else { (low.reference - high.reference).exp() };
        match scale > 0.25 && low.sum.total() * scale > high.sum.total() {
            true => Exponentials { sum: low.sum + high.sum * scale.recip(), ..low },
            false => Exponentials { sum: high.sum + low.sum * scale, ..high },
        }
    }

    #[inline(always)]
    fn finish(self, Exponentials { reference, sum }: Self::Accumulator, _: u64) -> [Self::Result; 2] {
        // Only where all elements are -∞, or there are none, is the sum below 1.
        let sum = sum.total();
        let log = if sum.is_nan() { f64::NAN } else { ln::<F::Real>(sum.max(1.0)) };
        let first = if self.apart || sum == 1.0 { reference } else { reference + log };
        [F::Real::encode(first), F::Real::encode(log)]
    }
}
