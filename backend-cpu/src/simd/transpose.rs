//! Transposing a *square*: 16 bytes from each of as many places as 16 bytes have elements.
//!
//! Zipping the upper half of a square with its lower rotates the bits of each element's place by one, so log2(side) zips
//! swap row and column. A wider vector has a square in each 16 bytes, because a zip across them would cost twice as much.

use fearless_simd::prelude::*;

use super::x86::{load_blocks, zip_blocks};
use super::{Vector, Word, lanes, load, splat};

/// The bytes of one side of a square.
pub(crate) const SQUARE: usize = 16;

/// Reads 16 bytes at `start + places[lane]` for each lane. Vector `n` of the result has element `n` of each of them.
///
/// # Safety
///
/// There is a place for each lane, whose 16 bytes can be read. With AVX-512, only those with their bit set in `bytes` are.
#[inline(always)]
pub(crate) unsafe fn transpose<W: Word, S: Simd>(
    simd: S,
    start: *const u8,
    places: &[isize],
    bytes: u16,
) -> [Vector<W, S>; SQUARE] {
    let (side, places) = (SQUARE / size_of::<W>(), &places[..lanes::<W, S>()]);
    let mut square = [splat(simd, W::ZERO); SQUARE];
    for (number, row) in square[..side].iter_mut().enumerate() {
        let from = |block: usize| start.wrapping_offset(places[block * side + number]);
        // SAFETY: the caller's contract.
        *row = match unsafe { load_blocks::<W, S>(simd, from, bytes) } {
            Some(blocks) => blocks,
            // SAFETY: the caller's contract, and a vector with no blocks has 16 bytes.
            None => unsafe { load(simd, from(0).cast::<W>()) },
        };
    }
    for _ in 0..side.ilog2() {
        let before = square;
        for pair in 0..side / 2 {
            let (upper, lower) = (before[pair], before[pair + side / 2]);
            (square[2 * pair], square[2 * pair + 1]) =
                zip_blocks::<W, S>(upper, lower).unwrap_or(upper.interleave(lower));
        }
    }
    square
}
