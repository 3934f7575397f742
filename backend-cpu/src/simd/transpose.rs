//! Turning short records into columns, for any length of record.
//!
//! A *square* is 16 bytes of each of as many records as 16 bytes have elements. Zipping its upper half with
//! its lower rotates the bits of each element's place by one, so log2(side) zips swap row and column. AVX2
//! has a square in each half of its registers, because a zip across the halves would cost twice as much.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::avx2::{load_halves, zip_halves};
use super::isa::{Isa, base, outlined};
use super::prefetch::prefetch_all;
use super::{Word, lanes, load, splat, store, with_word};
use crate::tuning::TRANSPOSED;

/// The bytes of one side of a square.
pub(crate) const SQUARE: usize = 16;

/// The records that [`transpose`] takes at once.
#[inline]
pub(crate) fn deck(isa: Isa, size: usize) -> usize {
    isa.bytes().min(2 * SQUARE) >> size.trailing_zeros()
}

/// The bytes that [`transpose`] reads for `count` records of `record` bytes.
#[inline]
pub(crate) fn reach(count: usize, record: usize) -> usize {
    (count - 1) * record + record.max(SQUARE)
}

/// Transposes `count` records of `len` elements, which make whole [decks](deck). Row `c` of the result is
/// element `c` of each record. It prefetches from [`TRANSPOSED`] bytes on, half as many bytes as it reads.
pub(crate) fn transpose<'a>(
    isa: Isa,
    size: usize,
    records: &[u8],
    (count, len): (usize, usize),
    room: &'a mut [MaybeUninit<u8>],
) -> &'a [u8] {
    let record = len * size;
    assert!(count & (deck(isa, size) - 1) == 0 && records.len() >= reach(count, record));
    let room = &mut room[..count * record.max(SQUARE)];
    assert!(room.as_ptr().addr().is_multiple_of(size));
    // SAFETY: just checked. The kernel writes every row of the result.
    unsafe {
        with_word!(size, W => match record {
            ..=4 if size_of::<W>() < 4 => dispatch::<W, 4>(isa, records, (count, len), room),
            ..=8 if size_of::<W>() < 8 => dispatch::<W, 8>(isa, records, (count, len), room),
            _ => dispatch::<W, SQUARE>(isa, records, (count, len), room),
        });
        std::slice::from_raw_parts(room.as_ptr().cast(), count * record)
    }
}

/// # Safety
///
/// The checks of [`transpose`] hold.
#[inline]
unsafe fn dispatch<W: Word, const KEPT: usize>(
    isa: Isa,
    records: &[u8],
    shape: (usize, usize),
    room: &mut [MaybeUninit<u8>],
) {
    // SAFETY: the caller's contract, and the vectors hold a deck.
    unsafe {
        match isa.within(2 * SQUARE) {
            #[cfg(target_arch = "x86_64")]
            Some(Isa::Avx2(simd)) => simd.vectorize(
                #[inline(always)]
                move || kernel::<_, W, KEPT>(simd, records, shape, room),
            ),
            _ => outlined(
                #[inline(always)]
                move || kernel::<_, W, KEPT>(base(), records, shape, room),
            ),
        }
    }
}

/// Only the first `KEPT` bytes of each record of a square are stored, so the others' zips are never made.
#[inline(always)]
unsafe fn kernel<S: Simd, W: Word, const KEPT: usize>(
    simd: S,
    records: &[u8],
    (count, len): (usize, usize),
    room: &mut [MaybeUninit<u8>],
) {
    let (side, deck) = (SQUARE / size_of::<W>(), lanes::<W, S>());
    let (from, to) = (records.as_ptr().cast::<W>(), room.as_mut_ptr().cast::<W>());
    let mut ahead = records.as_ptr().wrapping_add(TRANSPOSED);
    let pace = len * deck * size_of::<W>() / 2 / len.div_ceil(side);
    for column in 0..len.div_ceil(side) {
        // The last square ends where the records do, unless they are shorter than one.
        let column = (column * side).min(len.saturating_sub(side));
        for first in 0..count / deck {
            prefetch_all(ahead, deck * SQUARE / 2);
            ahead = ahead.wrapping_add(pace);

            let (first, mut square) = (first * deck, [splat(simd, W::ZERO); SQUARE]);
            for (record, row) in square[..side].iter_mut().enumerate() {
                let from = from.wrapping_add((first + record) * len + column);
                // SAFETY: a side of each record of the deck lies within the `reach`.
                *row = unsafe {
                    load_halves(simd, from, from.wrapping_add(side * len)).unwrap_or_else(
                        #[inline(always)]
                        || load(simd, from),
                    )
                };
            }
            for _ in 0..side.ilog2() {
                let before = square;
                for pair in 0..side / 2 {
                    let (upper, lower) = (before[pair], before[pair + side / 2]);
                    (square[2 * pair], square[2 * pair + 1]) =
                        zip_halves::<W, S>(upper, lower).unwrap_or(upper.interleave(lower));
                }
            }
            for (number, &row) in square[..KEPT / size_of::<W>()].iter().enumerate() {
                // SAFETY: the room has a row for each element of a record, and of a side.
                unsafe { store::<W, S>(row, to.add((column + number) * count + first)) };
            }
        }
    }
}
