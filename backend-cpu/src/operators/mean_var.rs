//! The mean, the variance and the standard deviation of floats, from one pass over memory.
//!
//! A group of elements has a count, a mean, and the sum of the squared differences from that mean, all in a
//! [unit](super::units) that follows its greatest magnitude. Steps that join a group are read twice from the cache:
//! for the unit, and for their differences d from the group's mean. If it then has n elements, its mean moves by Σd / n, and its
//! squares grow by Σd² - (Σd)² / n. An empty group has no mean. If the steps are few, one of their elements stands
//! in for it, and otherwise they are read once more for their own. Groups are merged by the formula of Chan, Golub and LeVeque.
//!
//! The mean is held as an offset from one of the group's elements. Differences of means are then as accurate as the
//! spread, so a mean far from zero costs no digits.

use argreduce_core::ReduceOp;
use fearless_simd::prelude::*;

use super::compensated::Compensated;
use super::formats::{Floats, Format, Real};
use super::units::{common, inverse, ratio, units};
use super::{Class, Operator, Step, Steps, or_else};
use crate::simd::{Mask, Vector, Word, lane_of, splat};

#[derive(Clone, Copy)]
pub(super) struct MeanVar<F, const N: usize> {
    format: F,
    op: ReduceOp,
    correction: f64,
}

impl<F: Format<N>, const N: usize> MeanVar<F, N> {
    pub(super) fn new(format: F, op: ReduceOp, correction: f64) -> Self {
        Self { format, op, correction }
    }

    /// Adds the differences of a step from the mean of `group`. `scale` turns its elements into the group's unit.
    #[inline(always)]
    fn add<S: Simd>(
        self,
        simd: S,
        differences: &mut Differences<[Floats<F::Real, S>; N]>,
        step: Step<F::Word, S>,
        group: &Lanes<F::Real, S, N>,
        scale: [Floats<F::Real, S>; N],
    ) {
        let weights = match step.included {
            Some(_) => {
                self.format.decode(simd, or_else(simd, splat(simd, F::ONE), step.included, F::Word::ZERO))
            }
            None => [F::Real::all(simd, 1.0); N],
        };
        let values = self.format.decode(simd, step.or(simd, F::Word::ZERO));
        for n in 0..N {
            let apart = (values[n].mul_sub(scale[n], group.origin[n]) - group.offset[n]) * weights[n];
            differences.count[n] += weights[n];
            differences.sum[n] += apart;
            differences.squares[n] = apart.mul_add(apart, differences.squares[n]);
        }
    }
}

/// The most steps for which an element may stand in for the mean. If it is an outlier, (Σd)² / n cancels all but one part in so
/// many of Σd², which costs four bits.
const FEW_STEPS: usize = 16;

/// The differences of some elements from one value: how many there are, their sum, and that of their squares.
struct Differences<T> {
    count: T,
    sum: T,
    squares: T,
}

/// A group of elements, or one in each lane. Its mean is `origin + offset`. An empty one has zeros for those.
#[derive(Clone, Copy)]
pub(super) struct Moments<T, Q = T> {
    count: T,
    unit: T,
    origin: T,
    offset: T,
    squares: Q,
}

type Lanes<R, S, const N: usize> = Moments<[Floats<R, S>; N]>;

/// Changes the `n`-th vector of lanes to a greater `unit`.
#[inline(always)]
fn rescale<S: Simd, R: Real, const N: usize>(
    simd: S,
    lanes: &mut Lanes<R, S, N>,
    n: usize,
    unit: Floats<R, S>,
) {
    let ratio = ratio::<S, R>(simd, lanes.unit[n], unit);
    (lanes.unit[n], lanes.squares[n]) = (unit, lanes.squares[n] * (ratio * ratio));
    (lanes.origin[n], lanes.offset[n]) = (lanes.origin[n] * ratio, lanes.offset[n] * ratio);
}

impl<F: Format<N>, const N: usize> Operator for MeanVar<F, N> {
    type Word = F::Word;
    type Partial<S: Simd> = Lanes<F::Real, S, N>;
    type Accumulator = Moments<f64, Compensated>;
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
        let [mut greatest, mut last] = [splat(simd, F::Word::ZERO); 2];
        steps.preview(
            #[inline(always)]
            |step| {
                last = if let Some(included) = step.included {
                    included.select(step.raw, last)
                } else {
                    step.raw
                };
                greatest = greatest.max(last & F::Word::MAX);
            },
        );
        let (unit, origin, zeros) = (
            units(simd, self.format, greatest),
            self.format.decode(simd, last),
            [F::Real::all(simd, 0.0); N],
        );
        let mut all = match before {
            Some(&before) => before,
            None => Moments { count: zeros, unit, origin: zeros, offset: zeros, squares: zeros },
        };
        let mut scale = zeros;
        for n in 0..N {
            let unit = unit[n].max(all.unit[n]);
            rescale::<S, F::Real, N>(simd, &mut all, n, unit);
            scale[n] = inverse::<S, F::Real>(simd, unit);
            all.origin[n] =
                all.count[n].simd_eq(F::Real::of(0.0)).select(origin[n] * scale[n], all.origin[n]);
        }
        if const { T::MOST > FEW_STEPS } && before.is_none() {
            let mut own = Differences { count: zeros, sum: zeros, squares: zeros };
            steps.preview(
                #[inline(always)]
                |step| self.add(simd, &mut own, step, &all, scale),
            );
            for n in 0..N {
                all.offset[n] = own.sum[n] / own.count[n].max(F::Real::of(1.0));
            }
        }
        let mut own = Differences { count: zeros, sum: zeros, squares: zeros };
        steps.each(
            #[inline(always)]
            |step| self.add(simd, &mut own, step, &all, scale),
        );
        for n in 0..N {
            all.count[n] += own.count[n];
            let shift = own.sum[n] / all.count[n].max(F::Real::of(1.0));
            all.squares[n] += (own.squares[n] - own.sum[n] * shift).max(F::Real::of(0.0));
            all.offset[n] += shift;
        }
        all
    }

    #[inline(always)]
    fn combine<S: Simd>(self, simd: S, mut a: Self::Partial<S>, mut b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            let (count, unit) = (a.count[n] + b.count[n], a.unit[n].max(b.unit[n]));
            rescale::<S, F::Real, N>(simd, &mut a, n, unit);
            rescale::<S, F::Real, N>(simd, &mut b, n, unit);
            a.origin[n] = a.count[n].simd_eq(F::Real::of(0.0)).select(b.origin[n], a.origin[n]);
            let apart = (b.origin[n] - a.origin[n]) + (b.offset[n] - a.offset[n]);
            let shift = apart * (b.count[n] / count.max(F::Real::of(1.0)));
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
    ) -> Self::Accumulator {
        Moments {
            count: lane_of::<S, _>(&partial.count, lane).into(),
            unit: lane_of::<S, _>(&partial.unit, lane).into(),
            origin: lane_of::<S, _>(&partial.origin, lane).into(),
            offset: lane_of::<S, _>(&partial.offset, lane).into(),
            squares: Compensated::of(lane_of::<S, _>(&partial.squares, lane)),
        }
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        simd: S,
        mut partial: Self::Partial<S>,
        _: impl Fn(usize, usize) -> usize,
    ) -> Self::Accumulator {
        let unit = common::<S, F::Real, N>(simd, partial.unit);
        let [mut counts, mut weighted, mut squares] = [F::Real::all(simd, 0.0); 3];
        for n in 0..N {
            rescale::<S, F::Real, N>(simd, &mut partial, n, unit);
            partial.offset[n] += partial.origin[n] - partial.origin[0][0];
            (counts, weighted) = (counts + partial.count[n], weighted + partial.count[n] * partial.offset[n]);
        }
        let count = counts.reduce_sum();
        let offset = weighted.reduce_sum() / count;
        for n in 0..N {
            let apart = partial.offset[n] - offset;
            squares += partial.squares[n] + partial.count[n] * apart * apart;
        }
        Moments {
            count: count.into(),
            unit: unit[0].into(),
            origin: partial.origin[0][0].into(),
            offset: offset.into(),
            squares: Compensated::of(squares.reduce_sum()),
        }
    }

    #[inline(always)]
    fn merge(self, a: Self::Accumulator, b: Self::Accumulator) -> Self::Accumulator {
        let (a, b) = if a.unit >= b.unit { (a, b) } else { (b, a) };
        let (count, ratio) = (a.count + b.count, b.unit / a.unit);
        let apart = (b.origin * ratio - a.origin) + (b.offset * ratio - a.offset);
        let shift = apart * (b.count / count);
        let squares = a.squares + b.squares * (ratio * ratio) + Compensated::of(shift * a.count * apart);
        // The origin moves to the mean, so that the offset stays small however many merges follow.
        let (origin, offset) = super::compensated::two_sum(a.origin, a.offset + shift);
        Moments { count, unit: a.unit, origin, offset, squares }
    }

    #[inline(always)]
    fn finish(
        self,
        Moments { count, unit, origin, offset, squares }: Self::Accumulator,
        _: u64,
    ) -> [Self::Result; 2] {
        let (mean, divisor) = (origin + offset, count - self.correction);
        let defined = count > 0.0 && mean.is_finite();
        let variance = if defined && divisor > 0.0 { squares.total() / divisor } else { f64::NAN };
        let first = match self.op {
            ReduceOp::Var => variance * unit,
            ReduceOp::Std => variance.sqrt(),
            _ if defined => mean,
            _ => f64::NAN,
        };
        [F::Real::encode(first * unit), F::Real::encode(variance * unit * unit)]
    }
}
