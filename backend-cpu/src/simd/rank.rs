//! A cheap lower bound on the k-th greatest key of a run.
//!
//! The elements are dealt in turn into at least 2k piles. The k-th greatest of the piles' maxima is reached
//! by k elements, and by few more unless the data has just the period of the deal: about 1.4k of random
//! ones, and k of sorted ones.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::key::{Key, Keying, with_key};
use super::scan::{GROUP, Groups, included_keys};
use super::{Word, lanes, nth, splat, store};
use crate::scratch::filled;

const MOST_PILES: usize = 2048;

/// Up to this many piles are ranked by comparing all pairs, which counts in a signed byte.
const FEW_PILES: usize = 128;

/// A key that at least `k` of the `included` elements of `run` reach, or else the lowest key.
pub(crate) fn bound(isa: Isa, keying: &Keying, run: &[u8], included: Option<&[u64]>, k: usize) -> i64 {
    if k > MOST_PILES / 2 {
        return keying.lowest();
    }
    with_key!(keying, key => dispatch!(isa, bound_kernel(key, run, included, k)))
}

#[inline(always)]
fn bound_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: Option<&[u64]>,
    k: usize,
) -> i64 {
    let (groups, lanes) = (Groups::<W>::new(run, included), lanes::<W, S>());
    let piles = (2 * k).next_power_of_two().max(lanes);
    let mut maxima = [MaybeUninit::uninit(); MOST_PILES];
    let maxima = filled(&mut maxima, piles.max(GROUP), W::MIN);
    let round = maxima.len() - 1;
    for number in 0..groups.len() {
        let (group, maxima) = (groups.get(number), &mut maxima[(number * GROUP) & round..][..GROUP]);
        for vector in 0..GROUP / lanes {
            let greater = nth(simd, maxima, vector).max(included_keys(simd, key, group, vector));
            // SAFETY: the vector was just read from there.
            unsafe { store::<W, S>(greater, maxima.as_mut_ptr().add(vector * lanes)) };
        }
    }
    if piles > FEW_PILES {
        return kth_greatest(maxima, k).into();
    }
    for vector in piles / lanes..GROUP / lanes {
        let into = vector & (piles / lanes - 1);
        let greater = nth(simd, maxima, into).max(nth(simd, maxima, vector));
        // SAFETY: a vector was just read from there.
        unsafe { store::<W, S>(greater, maxima.as_mut_ptr().add(into * lanes)) };
    }

    // The k-th greatest is the least of those that fewer than k beat.
    let maxima = &maxima[..piles];
    let mut least = splat(simd, W::MAX);
    for vector in 0..piles / lanes {
        let own = nth(simd, maxima, vector);
        let mut beaten = splat(simd, W::ZERO);
        for &other in maxima {
            beaten -= own.simd_lt(other).select(splat(simd, !W::ZERO), splat(simd, W::ZERO));
        }
        least = beaten.simd_lt(W::wrap(k as i64)).select(least.min(own), least);
    }
    least.reduce_min().into()
}

#[inline(never)]
fn kth_greatest<W: Word>(keys: &mut [W], k: usize) -> W {
    *keys.select_nth_unstable(keys.len() - k).1
}
