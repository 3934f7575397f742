//! The least and the greatest element: min, max, both, any, all and the inf-norm.
//!
//! An accumulator is the least and the greatest of some integers that are ordered as the elements are.

use argreduce_core::{DType, Direction, NanPolicy, ReduceOp};
use fearless_simd::prelude::*;

use super::{Class, Operator, or_else};
use crate::simd::extremes::Extremes;
use crate::simd::key::{Key, Keying};
use crate::simd::{Mask, Vector, Word, splat};

#[inline(always)]
fn merge(a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// The extremes of the [keys](crate::simd::key) of integers. For any and all, of floats too, the lowest key is that of 0.
#[derive(Clone, Copy)]
pub(super) struct IntegerExtremes<W> {
    key: Key<W, false>,
    /// Whether the first result is made of the greatest key.
    greatest: bool,
    /// Whether the result is any or all.
    truth: bool,
    /// The highest key of an element.
    highest: W,
}

impl<W: Word> IntegerExtremes<W> {
    pub(super) fn new(op: ReduceOp, dtype: DType) -> Self {
        let truth = matches!(op, ReduceOp::Any | ReduceOp::All);
        let keying = if truth {
            Keying::nonzero(dtype)
        } else {
            Keying::new(dtype, Direction::Max, NanPolicy::Propagate)
        };
        let highest = if dtype == DType::Bool && !truth { W::MIN + W::wrap(1) } else { W::MAX };
        Self { key: keying.typed(), greatest: matches!(op, ReduceOp::Max | ReduceOp::Any), truth, highest }
    }
}

impl<W: Word> Operator for IntegerExtremes<W> {
    type Word = W;
    type Partial<S: Simd> = [Vector<W, S>; 2];
    type Accumulator = [i64; 2];
    type Result = W;

    const CLASS: Class = if W::BITS == 16 { Class::Rare } else { Class::Light };
    const PAIRS: bool = true;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        _: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Self::Partial<S> {
        let keys = self.key.of(simd, raw);
        [or_else(simd, keys, included, self.highest), or_else(simd, keys, included, W::MIN)]
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        [a[0].min(b[0]), a[1].max(b[1])]
    }

    #[inline(always)]
    fn widen<S: Simd>(self, partial: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> [i64; 2] {
        [partial[0][lane].into(), partial[1][lane].into()]
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        _: S,
        partial: Self::Partial<S>,
        _: impl Fn(usize, usize) -> usize,
    ) -> [i64; 2] {
        [partial[0].reduce_min().into(), partial[1].reduce_max().into()]
    }

    #[inline(always)]
    fn merge(self, a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
        merge(a, b)
    }

    #[inline(always)]
    fn finish(self, [least, greatest]: [i64; 2], _: u64) -> [W; 2] {
        let (least, greatest) = (W::wrap(least), W::wrap(greatest));
        let first = if self.greatest { greatest } else { least };
        [if self.truth { W::from(first > W::MIN) } else { first ^ self.key.flip }, greatest ^ self.key.flip]
    }
}

/// The extremes of floats, with -0 below +0. A NaN lies beyond an infinity, so it is one of them unless it is ignored.
#[derive(Clone, Copy)]
pub(super) struct FloatExtremes<W, const IGNORES_NAN: bool> {
    infinity: W,
    nan: W,
    /// Whether the first result is the greatest element, or the greatest magnitude.
    greatest: bool,
    norm: bool,
}

impl<W: Word, const IGNORES_NAN: bool> FloatExtremes<W, IGNORES_NAN> {
    pub(super) fn new(op: ReduceOp, dtype: DType) -> Self {
        let [infinity, nan] =
            [dtype.infinity(), dtype.canonical_nan()].map(|bits| W::wrap(bits.unwrap_or(0) as i64));
        Self { infinity, nan, greatest: op == ReduceOp::Max, norm: matches!(op, ReduceOp::Norm(_)) }
    }

    /// From a float's bits to an integer that is ordered as floats are, and back.
    #[inline(always)]
    fn ordered(bits: W) -> W {
        bits ^ (bits >> (W::BITS - 1) & W::MAX)
    }

    /// The accumulator of one lane of an [`Extremes`].
    #[inline(always)]
    fn ends(positive: W, negative: W, nearest: W) -> [i64; 2] {
        let least = Self::ordered(if negative < W::ZERO { negative } else { nearest });
        let greatest = Self::ordered(if positive < W::ZERO { nearest } else { positive });
        // Only where there was no element is the greatest word below the least.
        [least.into(), if positive < nearest { W::MIN } else { greatest }.into()]
    }
}

impl<W: Word, const IGNORES_NAN: bool> Operator for FloatExtremes<W, IGNORES_NAN> {
    type Word = W;
    type Partial<S: Simd> = Extremes<W, S>;
    type Accumulator = [i64; 2];
    type Result = W;

    const CLASS: Class = if IGNORES_NAN { Class::Rare } else { Class::Light };

    const PAIRS: bool = true;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        _: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Extremes<W, S> {
        let is_number = (raw & W::MAX).simd_le(splat(simd, self.infinity));
        let included = match (IGNORES_NAN, included) {
            (true, Some(included)) => Some(included & is_number),
            (true, None) => Some(is_number),
            (false, _) => included,
        };
        Extremes {
            positive: or_else(simd, raw, included, W::MIN),
            negative: or_else(simd, raw, included, W::ZERO),
            nearest: or_else(simd, raw, included, W::MAX),
        }
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, a: Extremes<W, S>, b: Extremes<W, S>) -> Extremes<W, S> {
        a.join(b)
    }

    #[inline(always)]
    fn widen<S: Simd>(self, partial: &Extremes<W, S>, lane: usize, _: impl Fn(usize) -> usize) -> [i64; 2] {
        Self::ends(partial.positive[lane], partial.negative[lane], partial.nearest[lane])
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        _: S,
        partial: Extremes<W, S>,
        _: impl Fn(usize, usize) -> usize,
    ) -> [i64; 2] {
        let negative = (partial.negative ^ W::MIN).reduce_max() ^ W::MIN;
        Self::ends(partial.positive.reduce_max(), negative, partial.nearest.reduce_min())
    }

    #[inline(always)]
    fn merge(self, a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
        merge(a, b)
    }

    #[inline(always)]
    fn finish(self, [least, greatest]: [i64; 2], count: u64) -> [W; 2] {
        let (least, greatest) = (Self::ordered(W::wrap(least)), Self::ordered(W::wrap(greatest)));
        // If all elements were NaNs that are ignored, the ends are those of no element, which read as NaNs too.
        let magnitude = (least & W::MAX).max(greatest & W::MAX);
        let nan = magnitude > self.infinity;
        if self.norm {
            return [if !nan {
                magnitude
            } else if IGNORES_NAN || count == 0 {
                W::ZERO
            } else {
                self.nan
            }; 2];
        }
        let or_special = |bits: W, worst: W| {
            if count == 0 {
                worst
            } else if nan {
                self.nan
            } else {
                bits
            }
        };
        let (least, greatest) =
            (or_special(least, self.infinity), or_special(greatest, self.infinity | W::MIN));
        [if self.greatest { greatest } else { least }, greatest]
    }
}
