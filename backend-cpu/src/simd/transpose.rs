//! Turning short records into columns, for any length of record.
//!
//! A *square* is 16 bytes of each of as many records as 16 bytes have elements. Zipping its upper half with
//! its lower rotates the bits of each element's place by one, so log2(side) zips swap row and column. Wider
//! vectors would be no faster: their zips cross the halves of a register, at twice the cost.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::isa::base;
use super::{Word, lanes, load, prefetch, splat, store, with_word};
use crate::scratch::Bytes;
use crate::tuning::TRANSPOSED;

/// The bytes of one side of a square.
pub(crate) const SQUARE: usize = 16;

/// The bytes that [`transpose`] reads for `count` records of `record` bytes.
#[inline]
pub(crate) fn reach(count: usize, record: usize) -> usize {
    (count - 1) * record + record.max(SQUARE)
}

/// Transposes `count` records of `len` elements, which make whole squares. Row `c` of the result is element
/// `c` of each record.
pub(crate) fn transpose<'a>(
    size: usize,
    records: &[u8],
    (count, len): (usize, usize),
    room: &'a mut Bytes,
) -> &'a [u8] {
    let record = len * size;
    assert!((count * size).is_multiple_of(SQUARE) && records.len() >= reach(count, record));
    let room = &mut room.0[..count * record.max(SQUARE)];
    // SAFETY: just checked. The kernel writes every row of the result.
    unsafe {
        with_word!(size, W => match record {
            ..=4 if size_of::<W>() < 4 => kernel::<_, W, 4>(base(), records, (count, len), room),
            ..=8 if size_of::<W>() < 4 => kernel::<_, W, 8>(base(), records, (count, len), room),
            _ => kernel::<_, W, SQUARE>(base(), records, (count, len), room),
        });
        std::slice::from_raw_parts(room.as_ptr().cast(), count * record)
    }
}

/// Only the first `KEPT` bytes of each record of a square are stored, so the others' zips are never made.
///
/// # Safety
///
/// The checks of [`transpose`] hold.
#[inline(never)]
unsafe fn kernel<S: Simd, W: Word, const KEPT: usize>(
    simd: S,
    records: &[u8],
    (count, len): (usize, usize),
    room: &mut [MaybeUninit<u8>],
) {
    let side = lanes::<W, S>();
    let (from, to) = (records.as_ptr().cast::<W>(), room.as_mut_ptr().cast::<W>());
    // The last square ends where the records do, unless they are shorter than one.
    let last = len.saturating_sub(side);
    let mut ahead = records.as_ptr().wrapping_add(TRANSPOSED);
    let pace = len * SQUARE / len.div_ceil(side);
    for first in (0..count).step_by(side) {
        for column in (0..len).step_by(side) {
            for line in 0..(side * SQUARE).div_ceil(64) {
                prefetch(ahead.wrapping_add(line * 64));
            }
            ahead = ahead.wrapping_add(pace);

            let column = column.min(last);
            let mut square = [splat(simd, W::ZERO); SQUARE];
            for (record, row) in square[..side].iter_mut().enumerate() {
                // SAFETY: it lies within the `reach`.
                *row = unsafe { load(simd, from.add((first + record) * len + column)) };
            }
            for _ in 0..side.ilog2() {
                let before = square;
                for pair in 0..side / 2 {
                    (square[2 * pair], square[2 * pair + 1]) =
                        before[pair].interleave(before[pair + side / 2]);
                }
            }
            for (number, &row) in square[..KEPT / size_of::<W>()].iter().enumerate() {
                // SAFETY: the room has a row for each element of a record, and of a side.
                unsafe { store::<W, S>(row, to.add((column + number) * count + first)) };
            }
        }
    }
}
