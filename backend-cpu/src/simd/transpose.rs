//! Turning short records into columns, for any length of record.
//!
//! A *deck* is as many records as two vectors have lanes. Zipping the first half of a deck with the second
//! doubles each element's place, modulo the deck's size less one. After log2(records) such shuffles, element
//! `c` of record `r` has moved from `r · len + c` to `c · records + r`: the deck is transposed.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::{Word, lanes, load, store, with_word};
use crate::scratch::Bytes;

/// Transposes whole decks of records of `len` elements. Row `c` of the result is element `c` of each record.
pub(crate) fn transpose<'a>(
    isa: Isa,
    size: usize,
    records: &[u8],
    len: usize,
    room: &'a mut [Bytes; 2],
) -> &'a [u8] {
    let [result, spare] = room;
    let (result, spare) = (&mut result.0[..records.len()], &mut spare.0[..records.len()]);
    assert!(records.len().is_multiple_of(2 * isa.bytes() * len));
    let to = &mut *result;
    with_word!(size, W => {
        let records = bytemuck::cast_slice::<u8, W>(records);
        dispatch!(isa, kernel(records, len, to, spare));
    });
    // SAFETY: the last shuffle wrote all of it.
    unsafe { std::slice::from_raw_parts(result.as_ptr().cast(), result.len()) }
}

#[inline(always)]
fn kernel<S: Simd, W: Word>(
    simd: S,
    records: &[W],
    len: usize,
    result: &mut [MaybeUninit<u8>],
    spare: &mut [MaybeUninit<u8>],
) {
    let lanes = lanes::<W, S>();
    let (pair, half) = (2 * lanes, len * lanes);
    let decks = records.len() / (2 * half);
    let buffers = [result.as_mut_ptr().cast::<W>(), spare.as_mut_ptr().cast::<W>()];
    let mut from = records.as_ptr();
    for shuffles_left in (0..pair.ilog2() as usize).rev() {
        let to = buffers[shuffles_left % 2];
        // Each pair of vectors of the last shuffle is one column of its deck, and goes to that column's row.
        let (pair_stride, deck_stride) =
            if shuffles_left == 0 { (decks * pair, pair) } else { (pair, 2 * half) };
        for deck in 0..decks {
            for number in 0..len {
                // SAFETY: all three buffers are aligned and hold `decks` decks. `from` is not `to`, and the
                // shuffle before filled it.
                unsafe {
                    let from = from.add(deck * 2 * half + number * lanes);
                    let to = to.add(deck * deck_stride + number * pair_stride);
                    let (low, high) = load(simd, from).interleave(load(simd, from.add(half)));
                    store::<W, S>(low, to);
                    store::<W, S>(high, to.add(lanes));
                }
            }
        }
        from = to;
    }
}
