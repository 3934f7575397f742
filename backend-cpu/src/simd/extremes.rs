//! The greatest and the least of many floats, in three instructions a vector.
//!
//! A float's key costs up to seven, too many to keep up with a cache. But the bits of the greatest float and of
//! the least are each the signed maximum, the signed minimum or the unsigned maximum of all the bits.

use fearless_simd::prelude::*;

use super::{Vector, Word};

/// Those three, for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Extremes<W: Word, S: Simd> {
    /// The positive float that is farthest from zero, if there is one.
    pub(crate) positive: Vector<W, S>,
    /// The negative float that is farthest from zero, if there is one.
    pub(crate) negative: Vector<W, S>,
    /// The float that is nearest to zero, if all have one sign.
    pub(crate) nearest: Vector<W, S>,
}

impl<W: Word, S: Simd> Extremes<W, S> {
    #[inline(always)]
    pub(crate) fn of(raw: Vector<W, S>) -> Self {
        Self { positive: raw, negative: raw, nearest: raw }
    }

    #[inline(always)]
    pub(crate) fn join(self, other: Self) -> Self {
        Self {
            positive: self.positive.max(other.positive),
            negative: self.negative.cast_unsigned().max(other.negative.cast_unsigned()).cast_signed(),
            nearest: self.nearest.min(other.nearest),
        }
    }

    /// The bits of the least float and of the greatest, with -0 below +0. If there is a NaN, one of them is.
    #[inline(always)]
    pub(crate) fn ends(&self) -> [Vector<W, S>; 2] {
        let Self { positive, negative, nearest } = *self;
        [
            negative.simd_lt(W::ZERO).select(negative, nearest),
            positive.simd_lt(W::ZERO).select(nearest, positive),
        ]
    }
}
