//! The 2-norm of floats: a sum of squares, counted in a [unit](super::units) that follows the greatest magnitude.

use fearless_simd::prelude::*;

use super::compensated::Compensated;
use super::formats::{Floats, Format, Real};
use super::units::{common, inverse, ratio, units};
use super::{Class, Operator, Step, Steps, after};
use crate::simd::{Mask, Vector, Word, lane_of, splat};

#[derive(Clone, Copy)]
pub(super) struct Norm<F, const N: usize>(pub(super) F);

/// The sum of the squares of some elements, each of which is counted in `unit`.
#[derive(Clone, Copy)]
pub(super) struct Squares<U, T = U> {
    unit: U,
    sum: T,
}

impl<F: Format<N>, const N: usize> Operator for Norm<F, N> {
    type Word = F::Word;
    type Partial<S: Simd> = Squares<[Floats<F::Real, S>; N]>;
    type Accumulator = Squares<f64, Compensated>;
    type Result = <F::Real as Real>::Word;

    const CLASS: Class = Class::Heavy;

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
        let mut greatest = splat(simd, F::Word::ZERO);
        steps.preview(
            #[inline(always)]
            |step| greatest = greatest.max(step.or(simd, F::Word::ZERO) & F::Word::MAX),
        );
        let (unit, mut sum) = (units(simd, self.0, greatest), [F::Real::all(simd, 0.0); N]);
        steps.each(
            #[inline(always)]
            |step| {
                let values = self.0.decode(simd, step.or(simd, F::Word::ZERO));
                for n in 0..N {
                    let value = values[n] * inverse::<S, F::Real>(simd, unit[n]);
                    sum[n] = value.mul_add(value, sum[n]);
                }
            },
        );
        after(self, simd, before, Squares { unit, sum })
    }

    #[inline(always)]
    fn combine<S: Simd>(self, simd: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            let unit = a.unit[n].max(b.unit[n]);
            let (of_a, of_b) =
                (ratio::<S, F::Real>(simd, a.unit[n], unit), ratio::<S, F::Real>(simd, b.unit[n], unit));
            (a.unit[n], a.sum[n]) = (unit, a.sum[n].mul_add(of_a * of_a, b.sum[n] * of_b * of_b));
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
        Squares {
            unit: lane_of::<S, _>(&partial.unit, lane).into(),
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
        let (unit, mut sum) = (common::<S, F::Real, N>(simd, partial.unit), F::Real::all(simd, 0.0));
        for n in 0..N {
            let ratio = ratio::<S, F::Real>(simd, partial.unit[n], unit);
            sum = partial.sum[n].mul_add(ratio * ratio, sum);
        }
        Squares { unit: unit[0].into(), sum: Compensated::of(sum.reduce_sum()) }
    }

    #[inline(always)]
    fn merge(self, a: Self::Accumulator, b: Self::Accumulator) -> Self::Accumulator {
        let (greater, less) = if a.unit >= b.unit { (a, b) } else { (b, a) };
        Squares { sum: greater.sum + less.sum * (less.unit / greater.unit).powi(2), ..greater }
    }

    #[inline(always)]
    fn finish(self, Squares { unit, sum }: Self::Accumulator, _: u64) -> [Self::Result; 2] {
        [F::Real::encode(sum.total().sqrt() * unit); 2]
    }
}
