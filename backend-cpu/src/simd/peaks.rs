//! The loop that reads a long run: a bound on the keys of each of its blocks.
//!
//! A float's key costs seven instructions, too many to keep up with a cache. But whichever the direction, the
//! winner's bits are the signed maximum, the signed minimum or the unsigned maximum of all the bits, and so are
//! a NaN's. The loop keeps just those three.

use std::mem::MaybeUninit;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::fold::{LEAF_VECTORS, Matrix};
use super::isa::{Isa, dispatch};
use super::key::{Key, Keying, with_key};
use super::scan::GROUP;
use super::{Vector, Word, lanes, load, splat};
use crate::tuning::{BLOCKS, STREAMS};

/// A row cut into blocks of whole groups. The last block takes what is left over as well.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    len: usize,
    block: usize,
    pub(crate) count: usize,
}

impl Blocks {
    /// Each block costs a horizontal maximum, and one block is read again, so both its length and their number
    /// go with the root of `len`.
    #[inline]
    pub(crate) fn new(isa: Isa, size: usize, len: usize) -> Self {
        let lanes = isa.bytes() >> size.trailing_zeros();
        let vectors = (len >> lanes.trailing_zeros()).max(1);
        let block = (lanes * LEAF_VECTORS.min(2 << (vectors.ilog2() / 2))).max(GROUP);
        Self { len, block, count: (len >> block.trailing_zeros()).max(1) }
    }

    #[inline(always)]
    pub(crate) fn get(&self, number: usize) -> Range<usize> {
        number * self.block..if number + 1 == self.count { self.len } else { (number + 1) * self.block }
    }
}

/// Room for the peaks of [`STREAMS`] rows of up to [`BLOCKS`] leaves.
pub(crate) type Room = [MaybeUninit<i64>; STREAMS * BLOCKS];

/// The greatest key in each block of each of [`STREAMS`] rows, or the highest key if the block has a NaN.
#[inline]
pub(crate) fn peaks<'a>(
    isa: Isa,
    keying: &Keying,
    rows: Matrix<'_>,
    blocks: Blocks,
    room: &'a mut Room,
) -> &'a [i64] {
    assert!(rows.rows() == STREAMS && rows.width() == blocks.len * keying.size);
    assert!(blocks.len.min(blocks.block) * keying.size >= 2 * isa.bytes());
    let peaks = &mut room[..STREAMS * blocks.count];
    let to = &mut *peaks;
    let keying = Keying { nan: !keying.lowest(), ..*keying };
    with_key!(keying, key => dispatch!(isa, kernel(key, rows, blocks, to)));
    // SAFETY: the kernel wrote them all.
    unsafe { std::slice::from_raw_parts(peaks.as_ptr().cast(), peaks.len()) }
}

#[inline(always)]
fn kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    rows: Matrix<'_>,
    blocks: Blocks,
    peaks: &mut [MaybeUninit<i64>],
) {
    let (lanes, bytes) = (lanes::<W, S>(), size_of::<W>() * lanes::<W, S>());
    for number in 0..blocks.count {
        let block = blocks.get(number);
        let mut extremes = [Extremes::<W, S>([splat(simd, W::ZERO); 3]); STREAMS];
        let mut aligned = [std::ptr::null::<W>(); STREAMS];
        // SAFETY: a block has two vectors or more. The first and the last two are loaded where they lie, and the
        // aligned ones start at most a vector in.
        unsafe {
            for stream in 0..STREAMS {
                let (start, end) =
                    (rows.row::<W>(stream).add(block.start), rows.row::<W>(stream).add(block.end));
                extremes[stream] = Extremes::of(simd, key, load(simd, start));
                extremes[stream].widen(simd, key, load(simd, end.sub(lanes)));
                extremes[stream].widen(simd, key, load(simd, end.sub(2 * lanes)));
                aligned[stream] = start.byte_add(bytes - start.addr() % bytes);
            }
            for vector in 0..block.len() / lanes - 1 {
                for stream in 0..STREAMS {
                    extremes[stream].widen(simd, key, load(simd, aligned[stream].add(vector * lanes)));
                }
            }
        }
        for (stream, extremes) in extremes.iter().enumerate() {
            peaks[stream * blocks.count + number].write(extremes.keys(simd, key).reduce_max().into());
        }
    }
}

/// For floats, the signed maximum, signed minimum and unsigned maximum of the bits. For integers, the
/// greatest key comes first and the rest is unused.
#[derive(Clone, Copy)]
struct Extremes<W: Word, S: Simd>([Vector<W, S>; 3]);

impl<W: Word, S: Simd> Extremes<W, S> {
    #[inline(always)]
    fn of<const FLOAT: bool>(simd: S, key: Key<W, FLOAT>, raw: Vector<W, S>) -> Self {
        Self([if FLOAT { raw } else { key.of(simd, raw) }; 3])
    }

    #[inline(always)]
    fn widen<const FLOAT: bool>(&mut self, simd: S, key: Key<W, FLOAT>, raw: Vector<W, S>) {
        self.0[0] = self.0[0].max(Self::of(simd, key, raw).0[0]);
        if FLOAT {
            self.0[1] = self.0[1].min(raw);
            self.0[2] = self.0[2].cast_unsigned().max(raw.cast_unsigned()).cast_signed();
        }
    }

    /// The greatest key of each lane.
    #[inline(always)]
    fn keys<const FLOAT: bool>(&self, simd: S, key: Key<W, FLOAT>) -> Vector<W, S> {
        let [positive, nearest_zero, negative] = self.0;
        if !FLOAT {
            return positive;
        }
        // The farthest from zero on the winning side, or if that side is empty, the nearest on the other.
        let (winning, losing) = if key.flip == W::ZERO { (positive, negative) } else { (negative, positive) };
        let winner = (winning ^ key.flip).simd_lt(W::ZERO).select(nearest_zero, winning);
        key.of(simd, key.is_nan::<S>(losing).select(losing, winner))
    }
}
