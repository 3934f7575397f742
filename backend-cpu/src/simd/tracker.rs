//! Trackers: the running state with which [`peaks`](super::peaks) reads a block.
//!
//! A bound on a block's keys needs at most its [`Extremes`]. Once an earlier block has had a key above zero, it needs
//! less, and a cheaper tracker does.

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use super::key::Key;
use super::{Vector, Word, splat};

pub(super) trait Tracker<W: Word, S: Simd>: Copy {
    fn of<const FLOAT: bool>(simd: S, key: Key<W, FLOAT>, raw: Vector<W, S>) -> Self;

    fn and(self, other: Self) -> Self;

    fn extremes(self, simd: S) -> Extremes<W, S>;
}

/// The extremes of floats' bits, or of integers' keys. Of those only the signed maximum is used.
impl<W: Word, S: Simd> Tracker<W, S> for Extremes<W, S> {
    #[inline(always)]
    fn of<const FLOAT: bool>(simd: S, key: Key<W, FLOAT>, raw: Vector<W, S>) -> Self {
        Self::of(if FLOAT { raw } else { key.of(simd, raw) })
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self.join(other)
    }

    #[inline(always)]
    fn extremes(self, _: S) -> Self {
        self
    }
}

/// Takes the float that is nearest to zero to be 0, which saves one instruction in three.
#[derive(Clone, Copy)]
pub(super) struct BothSigns<W: Word, S: Simd>(Extremes<W, S>);

impl<W: Word, S: Simd> Tracker<W, S> for BothSigns<W, S> {
    #[inline(always)]
    fn of<const FLOAT: bool>(_: S, _: Key<W, FLOAT>, raw: Vector<W, S>) -> Self {
        Self(Extremes::of(raw))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(self.0.join(other.0))
    }

    #[inline(always)]
    fn extremes(self, simd: S) -> Extremes<W, S> {
        Extremes { nearest: splat(simd, W::ZERO), ..self.0 }
    }
}

/// Like [`BothSigns`], but for floats of one sign. Of the other it notes only whether there is a NaN.
///
/// This is for AVX-512, where Intel has two ports but takes maxima on only one, and where `a | b ^ c` is one
/// instruction. On a Xeon, a row of 151,936 in the cache takes 8.1 µs with it, and 10.0 with [`BothSigns`].
#[derive(Clone, Copy)]
pub(super) struct OneSign<W: Word, S: Simd, const NEGATIVE: bool> {
    both: BothSigns<W, S>,
    nan_signs: Vector<W, S>,
}

impl<W: Word, S: Simd, const NEGATIVE: bool> Tracker<W, S> for OneSign<W, S, NEGATIVE> {
    #[inline(always)]
    fn of<const FLOAT: bool>(simd: S, key: Key<W, FLOAT>, raw: Vector<W, S>) -> Self {
        Self { both: BothSigns::of(simd, key, raw), nan_signs: key.nan_signs(simd, raw) }
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self { both: self.both.and(other.both), nan_signs: self.nan_signs | other.nan_signs }
    }

    #[inline(always)]
    fn extremes(self, simd: S) -> Extremes<W, S> {
        let extremes = self.both.extremes(simd);
        let zero_or = |nan| self.nan_signs.simd_lt(W::ZERO).select(splat(simd, nan), splat(simd, W::ZERO));
        match NEGATIVE {
            true => Extremes { positive: zero_or(W::MAX), ..extremes },
            false => Extremes { negative: zero_or(!W::ZERO), ..extremes },
        }
    }
}
