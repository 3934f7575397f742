//! Ranks of keys: exact ones in a short run, and a cheap lower bound on the k-th greatest of a long one.
//!
//! For the bound, the elements are dealt in turn into at least 2k piles. The k-th greatest of the piles' maxima
//! is reached by k elements, and by few more unless the data has just the period of the deal: about 1.4k of
//! random ones, and k of sorted ones.

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::key::{Key, Keying, with_key};
use super::scan::{GROUP, Groups, included_keys};
use super::{Vector, Word, lanes, nth, splat, store};
use crate::memory::scratch::{Uninit, cast, filled};

const MOST_PILES: usize = 2048;

/// Up to this many piles are ranked by comparing all pairs, which counts in a signed byte.
const FEW_PILES: usize = 128;

/// The elements that the memory of [`bound`] must hold.
#[inline]
pub(crate) fn piles(k: usize) -> usize {
    if k > MOST_PILES / 2 { 0 } else { (2 * k).next_power_of_two().max(GROUP) }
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
    with_key!(keying, key => dispatch!(isa, bound_kernel(key, run, included, k, memory)))
}

#[inline(always)]
fn bound_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: Option<&[u64]>,
    k: usize,
    memory: &mut Uninit,
) -> i64 {
    let (groups, lanes) = (Groups::<W>::new(run, included), lanes::<W, S>());
    let piles = (2 * k).next_power_of_two().max(lanes);
    let maxima = filled(cast(memory, piles.max(GROUP)), piles.max(GROUP), W::MIN);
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
        let [beaten] = beaten::<S, W, 1>(simd, [own], maxima);
        least = beaten.simd_lt(W::wrap(k as i64)).select(least.min(own), least);
    }
    least.reduce_min().into()
}

/// Sets `ranks` to the number of `included` elements that beat each element of `run`, which has from one to a
/// [`GROUP`]. Gives a bit for each included element whose rank is below `k`.
#[inline]
pub(crate) fn ranks(
    isa: Isa,
    keying: &Keying,
    run: &[u8],
    included: &[u64; 1],
    k: usize,
    ranks: &mut [u8; GROUP],
) -> u64 {
    with_key!(keying, key => dispatch!(isa, ranks_kernel(key, run, included, k, ranks)))
}

#[inline(always)]
fn ranks_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    run: &[u8],
    included: &[u64; 1],
    k: usize,
    ranks: &mut [u8; GROUP],
) -> u64 {
    let (groups, lanes) = (Groups::<W>::new(run, Some(included)), lanes::<W, S>());
    let (group, len) = (groups.get(0), run.len() / size_of::<W>());
    let ([mut keys, mut counts], mut best) = ([[W::ZERO; GROUP]; 2], 0);
    for (vector, keys) in keys.chunks_exact_mut(lanes).enumerate() {
        included_keys(simd, key, group, vector).store_slice(keys);
    }
    // Two vectors at a time share each broadcast. If a group has only one, it is taken twice.
    for pair in 0..len.div_ceil(2 * lanes) {
        let vectors = [2 * pair, (2 * pair + 1).min(GROUP / lanes - 1)];
        let own = [nth(simd, &keys, vectors[0]), nth(simd, &keys, vectors[1])];
        for (vector, count) in vectors.into_iter().zip(beaten(simd, own, &keys[..len])) {
            count.store_slice(&mut counts[vector * lanes..][..lanes]);
            best |= count.simd_lt(W::wrap(k as i64)).to_bitmask() << (vector * lanes);
        }
    }
    for (rank, count) in ranks.iter_mut().zip(counts) {
        *rank = count.into() as u8;
    }
    best & group.1
}

/// For each of `own`, how many of the `others` are greater.
#[inline(always)]
fn beaten<S: Simd, W: Word, const N: usize>(
    simd: S,
    own: [Vector<W, S>; N],
    others: &[W],
) -> [Vector<W, S>; N] {
    let mut counts = [splat(simd, W::ZERO); N];
    for &other in others {
        for (count, own) in counts.iter_mut().zip(own) {
            *count -= own.simd_lt(other).select(splat(simd, !W::ZERO), splat(simd, W::ZERO));
        }
    }
    counts
}

#[inline(never)]
fn kth_greatest<W: Word>(keys: &mut [W], k: usize) -> W {
    *keys.select_nth_unstable(keys.len() - k).1
}
