//! Argmax and argmin.
//!
//! Each lane keeps its greatest [key](crate::simd::key) and the *rank* of the element that had it. The rank is the
//! ordinal, turned round if the first of equal elements wins, so the higher rank always wins a tie. Rank 0 is no element.

use fearless_simd::prelude::*;

use super::{Class, Operator, or_else};
use crate::simd::key::Key;
use crate::simd::{Mask, Vector, Word, splat, zero_extend};

/// The index of a place that no element is left for.
pub(crate) const NOWHERE: usize = usize::MAX;

/// The winner so far.
#[derive(Clone, Copy)]
pub(crate) struct Best {
    pub(crate) key: i64,
    pub(crate) index: usize,
}

impl Best {
    pub(crate) const NONE: Self = Self { key: i64::MIN, index: NOWHERE };

    /// The one with the greater key or, if they are equal, with the index that the tie rule prefers.
    #[inline(always)]
    pub(crate) fn better(self, other: Self, last_wins: bool) -> Self {
        // Either way `NOWHERE` comes out last.
        let rank = |index: usize| if last_wins { index.wrapping_add(1) } else { !index };
        let merit = |best: Self| i128::from(best.key) << 64 | rank(best.index) as i128;
        Self {
            key: self.key.max(other.key),
            index: std::hint::select_unpredictable(merit(other) > merit(self), other.index, self.index),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Arg<W, const FLOAT: bool> {
    key: Key<W, FLOAT>,
    /// The bits in which a rank differs from its ordinal.
    turn: W,
}

impl<W: Word, const FLOAT: bool> Arg<W, FLOAT> {
    #[inline(always)]
    pub(crate) fn new(key: Key<W, FLOAT>, last_wins: bool) -> Self {
        Self { key, turn: W::wrap(if last_wins { 0 } else { 0xff }) }
    }

    #[inline(always)]
    fn ordinal(self, rank: W) -> usize {
        usize::from(zero_extend(rank ^ self.turn) as u8)
    }

    /// The greater rank in each lane. Only in a byte does a rank reach the sign bit.
    #[inline(always)]
    fn higher<S: Simd>(a: Vector<W, S>, b: Vector<W, S>) -> Vector<W, S> {
        if W::BITS == 8 { a.cast_unsigned().max(b.cast_unsigned()).cast_signed() } else { a.max(b) }
    }
}

impl<W: Word, const FLOAT: bool> Operator for Arg<W, FLOAT> {
    type Word = W;
    /// The keys and the ranks.
    type Partial<S: Simd> = [Vector<W, S>; 2];
    type Accumulator = Best;
    type Result = i64;

    const CLASS: Class = if W::BITS == 16 && !FLOAT { Class::Plain } else { Class::Light };
    const PAIRS: bool = true;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        ordinals: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Self::Partial<S> {
        [
            or_else(simd, self.key.of(simd, raw), included, W::MIN),
            or_else(simd, ordinals ^ self.turn, included, W::ZERO),
        ]
    }

    #[inline(always)]
    fn combine<S: Simd>(self, simd: S, a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        let (keys, none) = (a[0].max(b[0]), splat(simd, W::ZERO));
        [
            keys,
            Self::higher::<S>(a[0].simd_eq(keys).select(a[1], none), b[0].simd_eq(keys).select(b[1], none)),
        ]
    }

    #[inline(always)]
    fn widen<S: Simd>(
        self,
        [keys, ranks]: &Self::Partial<S>,
        lane: usize,
        index_of: impl Fn(usize) -> usize,
    ) -> Best {
        let index = if ranks[lane] == W::ZERO { NOWHERE } else { index_of(self.ordinal(ranks[lane])) };
        Best { key: keys[lane].into(), index }
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        simd: S,
        [keys, ranks]: Self::Partial<S>,
        index_of: impl Fn(usize, usize) -> usize,
    ) -> Best {
        let key = keys.reduce_max();
        let ranks = keys.simd_eq(key).select(ranks, splat(simd, W::ZERO));
        let rank = if W::BITS == 8 { (ranks ^ W::MIN).reduce_max() ^ W::MIN } else { ranks.reduce_max() };
        let tied = ranks.simd_eq(rank).to_bitmask();
        let lane = if self.turn == W::ZERO { 63 - tied.leading_zeros() } else { tied.trailing_zeros() };
        Best { key: key.into(), index: index_of(self.ordinal(rank), lane as usize) }
    }

    #[inline(always)]
    fn merge(self, a: Best, b: Best) -> Best {
        a.better(b, self.turn == W::ZERO)
    }

    /// The index, or -1, and the key.
    #[inline(always)]
    fn finish(self, best: Best, _: u64) -> [i64; 2] {
        [if best.index == NOWHERE { -1 } else { best.index as i64 }, best.key]
    }
}
