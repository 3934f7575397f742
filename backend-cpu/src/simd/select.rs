//! From a test on each of some words to a bit for each.

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::scan::GROUP;
use super::{Word, lanes, nth};

/// A word passes if its bits `kept`, as an unsigned integer, are from `least` to `least + span`.
#[derive(Clone, Copy)]
pub(crate) struct Test<W> {
    pub(crate) kept: W,
    pub(crate) least: W,
    pub(crate) span: W,
}

/// Clears the bit of each of the `words` that fails the test. They make whole groups.
pub(crate) fn retain<W: Word>(isa: Isa, words: &[W], test: Test<W>, bits: &mut [u64]) {
    dispatch!(isa, kernel(words, test, bits));
}

#[inline(always)]
fn kernel<S: Simd, W: Word>(simd: S, words: &[W], test: Test<W>, bits: &mut [u64]) {
    for (group, bits) in words.as_chunks::<GROUP>().0.iter().zip(bits) {
        let mut failed = 0;
        for vector in 0..GROUP / lanes::<W, S>() {
            let above = ((nth(simd, group, vector) & test.kept) - test.least) ^ W::MIN;
            failed |= above.simd_gt(test.span ^ W::MIN).to_bitmask() << (vector * lanes::<W, S>());
        }
        *bits &= !failed;
    }
}
