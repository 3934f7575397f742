//! How many elements differ from 0.

use argreduce_core::DType;
use fearless_simd::prelude::*;

use super::{Class, Operator, or_else};
use crate::simd::{Mask, Vector, Word, splat, zero_extend};

#[derive(Clone, Copy)]
pub(super) struct CountNonzero<W> {
    /// The bits that tell an element from 0: all but the sign of a float.
    bits: W,
}

impl<W: Word> CountNonzero<W> {
    pub(super) fn new(dtype: DType) -> Self {
        Self { bits: if dtype.is_float() { W::MAX } else { !W::ZERO } }
    }
}

impl<W: Word> Operator for CountNonzero<W> {
    type Word = W;
    /// The counts, which fit an unsigned byte.
    type Partial<S: Simd> = Vector<W, S>;
    type Accumulator = i64;
    type Result = i64;

    const CLASS: Class = Class::Plain;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        _: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Vector<W, S> {
        let is_zero = (or_else(simd, raw, included, W::ZERO) & self.bits).simd_eq(W::ZERO);
        is_zero.select(splat(simd, W::ZERO), splat(simd, W::wrap(1)))
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, a: Vector<W, S>, b: Vector<W, S>) -> Vector<W, S> {
        a + b
    }

    #[inline(always)]
    fn widen<S: Simd>(self, counts: &Vector<W, S>, lane: usize, _: impl Fn(usize) -> usize) -> i64 {
        zero_extend(counts[lane]).cast_signed()
    }

    #[inline(always)]
    fn merge(self, a: i64, b: i64) -> i64 {
        a + b
    }

    #[inline(always)]
    fn finish(self, count: i64, _: u64) -> [i64; 2] {
        [count; 2]
    }
}
