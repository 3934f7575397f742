//! The least and the greatest key: min, max, both, any and all.

use argreduce_core::backend::Problem;
use argreduce_core::{DType, Direction, ReduceOp};
use fearless_simd::prelude::*;

use super::Operator;
use crate::operand::Sink;
use crate::simd::extremes::Extremes;
use crate::simd::fold::{self, Lanes, Results, Spare};
use crate::simd::isa::Isa;
use crate::simd::key::{Key, Keying, with_key};
use crate::simd::matrix::Matrix;
use crate::simd::{Vector, Word, splat};

pub(crate) struct Bounds<'a> {
    isa: Isa,
    op: ReduceOp,
    dtype: DType,
    keying: Keying,
    output: Sink<'a>,
}

impl<'a> Bounds<'a> {
    pub(crate) fn new(isa: Isa, op: ReduceOp, problem: &Problem, output: Sink<'a>) -> Self {
        let dtype = problem.dtype();
        let keying = match op {
            ReduceOp::Any | ReduceOp::All => Keying::nonzero(dtype),
            _ => Keying::new(dtype, Direction::Max, problem.nan()),
        };
        Self { isa, op, dtype, keying, output }
    }

    fn lanes<W: Word, const FLOAT: bool>(&self, key: Key<W, FLOAT>) -> BoundsLanes<W, FLOAT> {
        let nan = W::wrap(self.dtype.canonical_nan().unwrap_or(0) as i64);
        BoundsLanes { key, greatest: self.op == ReduceOp::Max, nan }
    }

    /// Writes the element whose key is bound `side` of each state.
    ///
    /// # Safety
    ///
    /// As for [`Operator::finish`].
    unsafe fn put(&self, first: usize, slot: usize, states: &[[i64; 2]], side: usize) {
        let Keying { flip, limit: infinity, .. } = self.keying;
        let magnitude = !self.keying.lowest();
        // SAFETY: the caller's contract.
        unsafe {
            match self.dtype.canonical_nan() {
                Some(nan) => self.output.put(first, slot, states, |_, bounds| {
                    let bits = bounds[side & 1] ^ (bounds[side & 1] >> 63 & magnitude);
                    if bits & magnitude > infinity { nan } else { bits as u64 }
                }),
                None => self.output.put(first, slot, states, |_, bounds| (bounds[side & 1] ^ flip) as u64),
            }
        }
    }
}

/// Evaluates `$body` with `$lanes` as the [`Lanes`] that `$bounds` calls for.
macro_rules! with_lanes {
    ($bounds:ident, $lanes:ident => $body:expr) => {
        with_lanes!(@ $bounds, $lanes, $body; 2 => i16, 4 => i32, 8 => i64)
    };
    (@ $bounds:ident, $lanes:ident, $body:expr; $($size:pat => $word:ty),*) => {
        match $bounds.keying {
            $(keying @ Keying { float: true, size: $size, .. } if keying.nan != keying.lowest() => {
                let $lanes = Propagating($bounds.lanes(keying.typed::<$word, true>()));
                $body
            })*
            keying => with_key!(keying, key => {
                let $lanes = $bounds.lanes(key);
                $body
            }),
        }
    };
}

const LEAST: usize = 0;
const GREATEST: usize = 1;

impl Operator for Bounds<'_> {
    type State = [i64; 2];

    fn identity(&self) -> [i64; 2] {
        [i64::MAX, i64::MIN]
    }

    #[inline]
    fn merge(&self, a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
        [a[LEAST].min(b[LEAST]), a[GREATEST].max(b[GREATEST])]
    }

    fn isa(&self) -> Isa {
        self.isa
    }

    fn rows(&self, matrix: Matrix<'_>, states: &mut [[i64; 2]]) {
        with_lanes!(self, lanes => fold::rows(self.isa, lanes, matrix, states));
    }

    fn columns(&self, matrix: Matrix<'_>, results: Results<'_, [i64; 2]>, spare: &mut Spare) {
        with_lanes!(self, lanes => fold::columns(self.isa, lanes, matrix, results, spare));
    }

    fn words(&self) -> Option<Sink<'_>> {
        matches!(self.op, ReduceOp::Min | ReduceOp::Max).then_some(self.output)
    }

    unsafe fn finish(&self, first: usize, states: &[[i64; 2]]) {
        // SAFETY: the caller's contract. Only `MinMax` has a second slot.
        unsafe {
            match self.op {
                ReduceOp::Min => self.put(first, 0, states, LEAST),
                ReduceOp::Max => self.put(first, 0, states, GREATEST),
                ReduceOp::MinMax => {
                    [LEAST, GREATEST].into_iter().for_each(|side| self.put(first, side, states, side))
                }
                _ => {
                    let (side, zero) = (usize::from(self.op == ReduceOp::Any), self.keying.lowest());
                    self.output.put(first, 0, states, |_, bounds| u64::from(bounds[side] > zero));
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct BoundsLanes<W, const FLOAT: bool> {
    key: Key<W, FLOAT>,
    /// Which bound the words are.
    greatest: bool,
    /// The bits of a result that is NaN.
    nan: W,
}

impl<W: Word, const FLOAT: bool> Lanes for BoundsLanes<W, FLOAT> {
    type Word = W;
    type Acc<S: Simd> = [Vector<W, S>; 2];
    type State = [i64; 2];

    #[inline(always)]
    fn lift<S: Simd>(self, simd: S, raw: Vector<W, S>, _: Vector<W, S>) -> Self::Acc<S> {
        let key = self.key;
        if !FLOAT {
            return [key.of(simd, raw); 2];
        }
        // Unlike the keys of argmax, these put -0 below +0.
        let ordered = (raw & W::MAX) ^ Key::<W, FLOAT>::negative(simd, raw);
        let nan = key.is_nan::<S>(raw);
        [nan.select(splat(simd, !key.nan), ordered), nan.select(splat(simd, key.nan), ordered)]
    }

    #[inline(always)]
    fn join<S: Simd>(self, _: S, a: Self::Acc<S>, b: Self::Acc<S>) -> Self::Acc<S> {
        [a[LEAST].min(b[LEAST]), a[GREATEST].max(b[GREATEST])]
    }

    #[inline(always)]
    fn lane<S: Simd>(self, acc: &Self::Acc<S>, lane: usize) -> [i64; 2] {
        [acc[LEAST][lane].into(), acc[GREATEST][lane].into()]
    }

    #[inline(always)]
    fn words<S: Simd>(self, simd: S, acc: Self::Acc<S>) -> Option<Vector<W, S>> {
        let bound = if self.greatest { acc[GREATEST] } else { acc[LEAST] };
        if !FLOAT {
            return Some(bound ^ self.key.flip);
        }
        let bits = (bound & W::MAX) ^ Key::<W, FLOAT>::negative(simd, bound);
        Some(self.key.is_nan::<S>(bits).select(splat(simd, self.nan), bits))
    }

    #[inline(always)]
    fn total<S: Simd>(self, _: S, acc: Self::Acc<S>, _: usize) -> [i64; 2] {
        [acc[LEAST].reduce_min().into(), acc[GREATEST].reduce_max().into()]
    }
}

/// Where a NaN wins, only the [`Extremes`] of floats need keys.
#[derive(Clone, Copy)]
struct Propagating<W>(BoundsLanes<W, true>);

impl<W: Word> Propagating<W> {
    #[inline(always)]
    fn bounds<S: Simd>(self, extremes: &Extremes<W, S>) -> [Vector<W, S>; 2] {
        let ([least, greatest], lanes) = (extremes.ends(), self.0);
        let simd = least.token();
        lanes.join(simd, lanes.lift(simd, least, least), lanes.lift(simd, greatest, greatest))
    }
}

impl<W: Word> Lanes for Propagating<W> {
    type Word = W;
    type Acc<S: Simd> = Extremes<W, S>;
    type State = [i64; 2];

    #[inline(always)]
    fn lift<S: Simd>(self, _: S, raw: Vector<W, S>, _: Vector<W, S>) -> Self::Acc<S> {
        Extremes::of(raw)
    }

    #[inline(always)]
    fn join<S: Simd>(self, _: S, a: Self::Acc<S>, b: Self::Acc<S>) -> Self::Acc<S> {
        a.join(b)
    }

    #[inline(always)]
    fn lane<S: Simd>(self, acc: &Self::Acc<S>, lane: usize) -> [i64; 2] {
        self.0.lane::<S>(&self.bounds(acc), lane)
    }

    #[inline(always)]
    fn words<S: Simd>(self, simd: S, acc: Self::Acc<S>) -> Option<Vector<W, S>> {
        self.0.words(simd, self.bounds(&acc))
    }

    #[inline(always)]
    fn total<S: Simd>(self, simd: S, acc: Self::Acc<S>, len: usize) -> [i64; 2] {
        self.0.total(simd, self.bounds(&acc), len)
    }
}
