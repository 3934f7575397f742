//! Words of one width as narrower ones.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::scratch::{Uninit, cast};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::{Word, with_word};

/// Fills `memory` with the low `size` bytes of each of the `words`.
pub(crate) fn resize<W: Word>(isa: Isa, words: &[W], size: usize, memory: &mut Uninit) {
    with_word!(size, To => {
        let memory = cast::<To>(memory, words.len());
        dispatch!(isa, kernel(words, memory));
    });
}

/// A plain loop, which the compiler vectorises for the instruction set.
#[inline(always)]
fn kernel<W: Word, To: Word>(_: impl Simd, words: &[W], memory: &mut [MaybeUninit<To>]) {
    assert!(size_of::<To>() <= size_of::<W>());
    for (to, &word) in memory.iter_mut().zip(words) {
        to.write(To::wrap(word.into()));
    }
}
