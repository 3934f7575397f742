//! Words of one width as words of another.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::prefetch::prefetch_all;
use super::{Word, with_word, zero_extend};
use crate::tuning::OUTPUT_LEAD;

/// Fills `room` with words of `size` bytes: the `words`, zero-extended or cut to fit.
pub(crate) fn resize<W: Word>(isa: Isa, words: &[W], size: usize, room: &mut [MaybeUninit<u8>]) {
    assert!(room.len() == words.len() * size && room.as_ptr().addr().is_multiple_of(size));
    let start = room.as_mut_ptr();
    with_word!(size, To => {
        // SAFETY: just checked, and `MaybeUninit` asks nothing of its bytes.
        let room = unsafe { std::slice::from_raw_parts_mut(start.cast::<MaybeUninit<To>>(), words.len()) };
        dispatch!(isa, kernel(words, room));
    });
}

/// A plain loop, which the compiler vectorises for the instruction set.
#[inline(always)]
fn kernel<W: Word, To: Word>(_: impl Simd, words: &[W], room: &mut [MaybeUninit<To>]) {
    // The next call most likely writes as much again.
    prefetch_all(room.as_ptr_range().end, size_of_val(room).min(OUTPUT_LEAD));
    for (to, &word) in room.iter_mut().zip(words) {
        to.write(To::wrap(zero_extend(word) as i64));
    }
}
