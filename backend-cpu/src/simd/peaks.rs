//! The loop that reads a long run: a bound on the keys of each of its blocks.

use std::mem::MaybeUninit;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::extremes::Extremes;
use super::isa::{Isa, dispatch};
use super::key::{Key, Keying, with_key};
use super::matrix::Matrix;
use super::prefetch::prefetch;
use super::scan::GROUP;
use super::tracker::{BothSigns, OneSign, Tracker};
use super::{LINE, Vector, Word, lanes, load, splat};
use crate::tuning::{BLOCKS, STREAMS, lead};

/// A row cut into blocks of whole groups. The last block takes what is left over as well.
#[derive(Clone, Copy)]
pub(crate) struct Blocks {
    len: usize,
    block: usize,
    pub(crate) count: usize,
}

impl Blocks {
    /// Each block costs a horizontal maximum, and one block is read again, so both its length and their number
    /// go with the root of the row's vectors. A block has `factor`, a power of two, times that many.
    #[inline]
    pub(crate) fn new(isa: Isa, size: usize, len: usize, factor: usize) -> Self {
        let lanes = isa.bytes() >> size.trailing_zeros();
        let vectors = (len >> lanes.trailing_zeros()).max(1);
        let block = ((lanes * factor) << (vectors.ilog2() / 2)).max(GROUP);
        Self { len, block, count: (len >> block.trailing_zeros()).max(1) }
    }

    #[inline(always)]
    pub(crate) fn get(&self, number: usize) -> Range<usize> {
        number * self.block..if number + 1 == self.count { self.len } else { (number + 1) * self.block }
    }
}

/// Memory for the peaks of [`STREAMS`] rows of up to [`BLOCKS`] leaves.
pub(crate) type Peaks = [MaybeUninit<i64>; STREAMS * BLOCKS];

/// A bound on the keys in each block of each of [`STREAMS`] rows. It is the highest key if the block has a NaN.
/// Otherwise it is the block's greatest key, or else 0, if that is below 0 and an earlier bound is above.
#[inline]
pub(crate) fn peaks<'a>(
    isa: Isa,
    keying: &Keying,
    rows: Matrix<'_>,
    blocks: Blocks,
    memory: &'a mut Peaks,
) -> &'a mut [i64] {
    assert!(rows.rows() == STREAMS && rows.width() == blocks.len * keying.size);
    assert!(blocks.len.min(blocks.block) * keying.size >= isa.bytes());
    let peaks = &mut memory[..STREAMS * blocks.count];
    let to = &mut *peaks;
    let keying = Keying { nan: !keying.lowest(), ..*keying };
    with_key!(keying, key => dispatch!(isa, kernel(key, rows, blocks, to)));
    // SAFETY: the kernel wrote them all.
    unsafe { std::slice::from_raw_parts_mut(peaks.as_mut_ptr().cast(), peaks.len()) }
}

#[inline(always)]
fn kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    rows: Matrix<'_>,
    blocks: Blocks,
    peaks: &mut [MaybeUninit<i64>],
) {
    let mut above_zero = [false; STREAMS];
    for number in 0..blocks.count {
        let block = blocks.get(number);
        // SAFETY: `peaks` saw to the length of a block.
        let extremes = unsafe {
            // Once each row has a key above 0, those below can't win.
            match (FLOAT && above_zero == [true; STREAMS], size_of::<Vector<W, S>>(), key.flip == W::ZERO) {
                (false, ..) => read::<S, W, FLOAT, Extremes<W, S>>(simd, key, rows, block),
                (true, ..64, _) => read::<S, W, FLOAT, BothSigns<W, S>>(simd, key, rows, block),
                (true, _, true) => read::<S, W, FLOAT, OneSign<W, S, false>>(simd, key, rows, block),
                (true, _, false) => read::<S, W, FLOAT, OneSign<W, S, true>>(simd, key, rows, block),
            }
        };
        for (stream, extremes) in extremes.iter().enumerate() {
            let [least, greatest] = extremes.ends();
            let keys =
                if FLOAT { key.of(simd, least).max(key.of(simd, greatest)) } else { extremes.positive };
            let peak = keys.reduce_max().into();
            above_zero[stream] |= peak > 0;
            peaks[stream * blocks.count + number].write(peak);
        }
    }
}

/// The extremes of a block of each row, as far as `T` finds them.
///
/// # Safety
///
/// The block lies within the rows, and has a vector or more.
#[inline(always)]
unsafe fn read<S: Simd, W: Word, const FLOAT: bool, T: Tracker<W, S>>(
    simd: S,
    key: Key<W, FLOAT>,
    rows: Matrix<'_>,
    block: Range<usize>,
) -> [Extremes<W, S>; STREAMS] {
    let (lanes, bytes) = (lanes::<W, S>(), size_of::<Vector<W, S>>());
    let (line, lead) = (LINE / bytes, lead());
    let lines = (block.len() / lanes - 1) / line;
    let mut trackers = [T::of(simd, key, splat(simd, W::ZERO)); STREAMS];
    let mut aligned = [std::ptr::null::<W>(); STREAMS];
    // SAFETY: the aligned vectors start at most a vector in, and are one fewer than the block holds. The first
    // vector and the last few are loaded where they lie.
    unsafe {
        for stream in 0..STREAMS {
            let start = rows.row::<W>(stream).add(block.start);
            trackers[stream] = T::of(simd, key, load(simd, start));
            aligned[stream] = start.byte_add(bytes - start.addr() % bytes);
        }
        for number in 0..lines {
            for stream in 0..STREAMS {
                let from = aligned[stream].add(number * line * lanes);
                prefetch(from.wrapping_byte_add(lead));
                for vector in 0..line {
                    trackers[stream] =
                        trackers[stream].and(T::of(simd, key, load(simd, from.add(vector * lanes))));
                }
            }
        }
        for vector in lines * line..block.len().div_ceil(lanes) {
            let at = (block.start + vector * lanes).min(block.end - lanes);
            for (stream, tracker) in trackers.iter_mut().enumerate() {
                *tracker = tracker.and(T::of(simd, key, load(simd, rows.row::<W>(stream).add(at))));
            }
        }
    }
    let mut extremes = [trackers[0].extremes(simd); STREAMS];
    for stream in 1..STREAMS {
        extremes[stream] = trackers[stream].extremes(simd);
    }
    extremes
}
