//! Where in a block some bits are.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::{Mask, Word, lanes, load, with_word};

/// The vectors of a turn.
const UNROLL: usize = 4;

/// The place of the first, or the `last`, element of `run` that has the low `size` bytes of `bits`. It is `None`
/// also if the run is too short for this kernel.
#[inline]
pub(crate) fn find(isa: Isa, size: usize, run: &[u8], bits: i64, last: bool) -> Option<usize> {
    with_word!(size, W => dispatch!(isa, kernel(bytemuck::cast_slice(run), W::wrap(bits), last)))
}

/// No branch depends on the data, so that the searches of several rows overlap.
#[inline(always)]
fn kernel<S: Simd, W: Word>(simd: S, run: &[W], wanted: W, last: bool) -> Option<usize> {
    let lanes = lanes::<W, S>();
    let (end, mut found) = (run.len().checked_sub(UNROLL * lanes)?, 0);
    for turn in 0..run.len().div_ceil(UNROLL * lanes) {
        // The last turn overlaps the one before. What is found later replaces what was found earlier.
        let passed = end.min(turn * UNROLL * lanes);
        let start = if last { passed } else { end - passed };
        // SAFETY: `start` is at most `end`.
        let [a, b, c, d] = unsafe { equal(simd, run, start, wanted) };
        found = select_unpredictable((a | b | c | d).any_true(), start, found);
    }

    let (mut lowest, mut highest) = (usize::MAX, 0);
    // SAFETY: so is `found`.
    for (vector, equal) in unsafe { equal(simd, run, found, wanted) }.into_iter().enumerate() {
        let (bits, first) = (equal.to_bitmask(), found + vector * lanes);
        lowest =
            lowest.min(select_unpredictable(bits == 0, usize::MAX, first + bits.trailing_zeros() as usize));
        highest = select_unpredictable(bits == 0, highest, first + (bits | 1).ilog2() as usize);
    }
    (lowest != usize::MAX).then_some(if last { highest } else { lowest })
}

/// # Safety
///
/// `run` has [`UNROLL`] vectors from `start` on.
#[inline(always)]
unsafe fn equal<S: Simd, W: Word>(simd: S, run: &[W], start: usize, wanted: W) -> [Mask<W, S>; UNROLL] {
    let mut equal = [<Mask<W, S>>::splat(simd, false); UNROLL];
    for (vector, equal) in equal.iter_mut().enumerate() {
        // SAFETY: the caller's contract.
        *equal = unsafe { load(simd, run.as_ptr().add(start + vector * lanes::<W, S>())) }.simd_eq(wanted);
    }
    equal
}
