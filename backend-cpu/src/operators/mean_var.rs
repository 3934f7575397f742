//! The mean and the variance of floats, from one pass.
//!
//! Groups of elements are merged by the formula of Chan, Golub and LeVeque. Each has a count, a mean, and the sum of the
//! squared differences from that mean. The mean is held as an offset from one of the group's elements. Differences of
//! means are then as accurate as the spread, so a mean far from zero costs no digits.

use fearless_simd::prelude::*;

use super::formats::{Floats, Format, Real};
use super::{Class, Operator, or_else};
use crate::simd::{Mask, Vector, Word, lane_of, splat};

#[derive(Clone, Copy)]
pub(super) struct MeanVar<F, const N: usize> {
    format: F,
    correction: f64,
}

impl<F: Format<N>, const N: usize> MeanVar<F, N> {
    pub(super) fn new(format: F, correction: f64) -> Self {
        Self { format, correction }
    }
}

/// A group of elements, or one in each lane. Its mean is `origin + offset`. An empty one is all zeros.
#[derive(Clone, Copy)]
pub(super) struct Moments<T> {
    count: T,
    origin: T,
    offset: T,
    squares: T,
}

impl<F: Format<N>, const N: usize> Operator for MeanVar<F, N> {
    type Word = F::Word;
    type Partial<S: Simd> = Moments<[Floats<F::Real, S>; N]>;
    type Accumulator = Moments<f64>;
    type Result = <F::Real as Real>::Word;

    const CLASS: Class = Class::Heavy;
    const PAIRS: bool = true;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<F::Word, S>,
        _: Vector<F::Word, S>,
        included: Option<Mask<F::Word, S>>,
    ) -> Self::Partial<S> {
        let all = |value: u8| [Floats::<F::Real, S>::splat(simd, value.into()); N];
        let count = match included {
            Some(_) => self.format.decode(simd, or_else(simd, splat(simd, F::ONE), included, F::Word::ZERO)),
            None => all(1),
        };
        let origin = self.format.decode(simd, or_else(simd, raw, included, F::Word::ZERO));
        Moments { count, origin, offset: all(0), squares: all(0) }
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            let (count, zero, one) = (a.count[n] + b.count[n], F::Real::from(0_u8), F::Real::from(1_u8));
            a.origin[n] = a.count[n].simd_eq(zero).select(b.origin[n], a.origin[n]);
            let apart = (b.origin[n] - a.origin[n]) + (b.offset[n] - a.offset[n]);
            let shift = apart * (b.count[n] / count.max(one));
            a.squares[n] += b.squares[n] + shift * a.count[n] * apart;
            (a.count[n], a.offset[n]) = (count, a.offset[n] + shift);
        }
        a
    }

    #[inline(always)]
    fn widen<S: Simd>(
        self,
        partial: &Self::Partial<S>,
        lane: usize,
        _: impl Fn(usize) -> usize,
    ) -> Moments<f64> {
        Moments {
            count: lane_of::<S, _>(&partial.count, lane).into(),
            origin: lane_of::<S, _>(&partial.origin, lane).into(),
            offset: lane_of::<S, _>(&partial.offset, lane).into(),
            squares: lane_of::<S, _>(&partial.squares, lane).into(),
        }
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        simd: S,
        partial: Self::Partial<S>,
        _: impl Fn(usize, usize) -> usize,
    ) -> Moments<f64> {
        let (origin, zero) = (partial.origin[0][0], Floats::<F::Real, S>::splat(simd, 0_u8.into()));
        let (mut offsets, mut counts, mut weighted, mut squares) = (partial.offset, zero, zero, zero);
        for (n, offsets) in offsets.iter_mut().enumerate() {
            *offsets += partial.origin[n] - origin;
            (counts, weighted) = (counts + partial.count[n], weighted + partial.count[n] * *offsets);
        }
        let count = counts.reduce_sum();
        let offset = weighted.reduce_sum() / count;
        for (n, &offsets) in offsets.iter().enumerate() {
            squares += partial.squares[n] + partial.count[n] * (offsets - offset) * (offsets - offset);
        }
        Moments {
            count: count.into(),
            origin: origin.into(),
            offset: offset.into(),
            squares: squares.reduce_sum().into(),
        }
    }

    #[inline(always)]
    fn merge(self, a: Moments<f64>, b: Moments<f64>) -> Moments<f64> {
        let (count, apart) = (a.count + b.count, (b.origin - a.origin) + (b.offset - a.offset));
        let shift = apart * (b.count / count);
        // The origin moves to the mean, so that the offset stays small however many merges follow.
        let (offset, squares) = (a.offset + shift, a.squares + b.squares + shift * a.count * apart);
        let origin = a.origin + offset;
        Moments { count, origin, offset: offset - (origin - a.origin), squares }
    }

    #[inline(always)]
    fn finish(self, Moments { count, origin, offset, squares }: Moments<f64>, _: u64) -> [Self::Result; 2] {
        let (mean, divisor) = (origin + offset, count - self.correction);
        let defined = count > 0.0 && mean.is_finite();
        // Squares that have overflowed may have become NaN.
        let variance = if squares.is_nan() { f64::INFINITY } else { squares / divisor };
        [if defined { mean } else { f64::NAN }, if defined && divisor > 0.0 { variance } else { f64::NAN }]
            .map(F::Real::encode)
    }
}
