//! A cheap lower bound on the k-th greatest key of a long run.
//!
//! The elements are dealt in turn into at least 2k piles. The k-th greatest of the piles' maxima
//! is reached by k elements, and by few more unless the data has just the period of the deal: about 1.4k of
//! random ones, and k of sorted ones.

use fearless_simd::prelude::*;

use crate::memory::scratch::{Uninit, cast, filled};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::key::{Key, Keying, with_key};
use crate::simd::prefetch::Lead;
use crate::simd::scan::{GROUP, Groups, included_keys};
use crate::simd::{LINE, Word, lanes, nth, splat, store};
use crate::topk::radix::{Count, SLACK, beaten, threshold};
use crate::tuning::COUNTED_PAIRS;

const MOST_PILES: usize = 8192;

/// The piles for the best `k`, in whole groups.
fn piles(k: usize) -> usize {
    (2 * k).next_power_of_two().max(GROUP)
}

/// The elements that the memory of [`bound`] must hold.
#[inline]
pub(crate) fn words(k: usize) -> usize {
    if k > MOST_PILES / 2 { 0 } else { 2 * (piles(k) + SLACK) }
}

/// A key that at least `k` of the `included` elements of `run` reach, or else the lowest key.
pub(crate) fn bound(
    isa: Isa,
    keying: &Keying,
    run: &[u8],
    included: Option<&[u64]>,
    k: usize,
    memory: &mut Uninit,
) -> i64 {
    if k > MOST_PILES / 2 {
        return keying.lowest();
    }
    with_key!(keying, key => dispatch!(isa, bound_kernel(isa, key, run, included, k, memory)))
}

#[inline(always)]
fn bound_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    isa: Isa,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: Option<&[u64]>,
    k: usize,
    memory: &mut Uninit,
) -> i64 {
    let (groups, lanes) = (Groups::<W>::new(run, included), lanes::<W, S>());
    let (round, piles) = (piles(k) - 1, (2 * k).next_power_of_two().max(lanes));
    let is_few = piles * piles <= COUNTED_PAIRS * lanes && piles <= 128;
    let len = if is_few { round + 1 } else { words(k) };
    let (maxima, ahead) = (filled(cast(memory, len), len, W::MIN), Lead::long());
    for number in 0..groups.len() {
        let (group, maxima) = (groups.get(number), &mut maxima[(number * GROUP) & round..][..GROUP]);
        group.0.chunks(LINE / size_of::<W>()).for_each(|line| ahead.prefetch(line.as_ptr()));
        for vector in 0..GROUP / lanes {
            let greater = nth(simd, maxima, vector).max(included_keys(simd, key, group, vector));
            // SAFETY: the vector was just read from there.
            unsafe { store::<W, S>(greater, maxima.as_mut_ptr().add(vector * lanes)) };
        }
    }
    if !is_few {
        let (maxima, spare) = maxima.split_at_mut(len / 2);
        return threshold(isa, maxima, round + 1, Count, k as u64, spare).key.into();
    }
    for vector in piles / lanes..GROUP / lanes {
        let into = vector & (piles / lanes - 1);
        let greater = nth(simd, maxima, into).max(nth(simd, maxima, vector));
        // SAFETY: a vector was just read from there.
        unsafe { store::<W, S>(greater, maxima.as_mut_ptr().add(into * lanes)) };
    }

    // The k-th greatest is the least of those that fewer than k beat. The counts fit in a signed byte.
    let maxima = &maxima[..piles];
    let mut least = splat(simd, W::MAX);
    for vector in 0..piles / lanes {
        let own = nth(simd, maxima, vector);
        let [beaten] = beaten::<S, W, 1>(simd, [own], maxima);
        least = beaten.simd_lt(W::wrap(k as i64)).select(least.min(own), least);
    }
    least.reduce_min().into()
}
