//! A stable radix sort from the highest digit down. It ends at a few vectors of keys, each of which goes to its place by
//! counting those that beat it.

use arrayvec::ArrayVec;
use fearless_simd::prelude::*;

use super::{Ends, List, SLACK, beaten, compress, middle, read};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::{Word, lanes, load, store};
use crate::tuning::COUNTED_VECTORS;

/// Puts the best `k` entries first, in order. Equal keys keep their order, and the other entries are lost.
#[inline(never)]
pub(crate) fn sort<K: Word>(isa: Isa, list: &mut List<'_, K>, k: usize, spare: &mut List<'_, K>) {
    assert!(list.has_room_for(list.len) && spare.has_room_for(list.len));
    let [own, spare] = [[&mut *list.keys, list.tags], [spare.keys, spare.tags]]
        .map(|both| both.map(|words| words.as_mut_ptr()));
    let len = list.len;
    // SAFETY: just checked.
    unsafe { dispatch!(isa, kernel(own, len, k, spare)) };
    list.len = len.min(k);
}

#[inline(always)]
unsafe fn kernel<S: Simd, K: Word>(
    simd: S,
    [keys, tags]: [*mut K; 2],
    len: usize,
    k: usize,
    spare: [*mut K; 2],
) {
    let few = (COUNTED_VECTORS * lanes::<K, S>()).clamp(16, SLACK);
    // The stretches that are yet to be sorted, each with the range of its keys. There is one for each digit.
    let mut left = ArrayVec::<_, { 64 + 1 }>::new();
    // SAFETY: each stretch is a part of the list, and that has slack.
    unsafe {
        left.push((0..len, if len <= few { [K::MIN, K::MAX] } else { Ends::of(simd, keys, len) }));
        while let Some((stretch, [least, greatest])) = left.pop() {
            let own = [keys.add(stretch.start), tags.add(stretch.start)];
            if least >= greatest {
                continue;
            } else if stretch.len() <= few {
                count(simd, own, stretch.len());
                continue;
            }
            let (upper, inner) = split(simd, own, stretch.len(), middle([least, greatest]), spare);
            let cut = stretch.start + upper;
            if cut < k {
                keys.add(cut).copy_from_nonoverlapping(spare[0], stretch.end - cut);
                tags.add(cut).copy_from_nonoverlapping(spare[1], stretch.end - cut);
                left.push((cut..stretch.end, [least, inner[1]]));
            }
            left.push((stretch.start..cut, [inner[0], greatest]));
        }
    }
}

/// Moves the entries that reach `middle` to the front, and the others to `spare`. It gives the number of the first, and the
/// keys that are nearest to the cut: their least, and the others' greatest.
///
/// # Safety
///
/// There are `len` entries, and as much room in `spare`, both with slack.
#[inline(always)]
unsafe fn split<S: Simd, K: Word>(
    simd: S,
    [keys, tags]: [*mut K; 2],
    len: usize,
    middle: K,
    spare: [*mut K; 2],
) -> (usize, [K; 2]) {
    let (width, mut ends, mut upper, mut lower) = (lanes::<K, S>(), Ends::new(simd), 0, 0);
    // SAFETY: the caller's contract. Nothing is written beyond the vector that has just been read.
    unsafe {
        // The last vector may spill into the next stretch.
        let next = [load(simd, keys.add(len)), load(simd, tags.add(len))];
        for vector in 0..len.div_ceil(width) {
            let ((own, lanes), (own_tags, _)) =
                (read(simd, keys, vector * width, len), read(simd, tags, vector * width, len));
            let below = own.simd_lt(middle).to_bitmask();
            let halves = [lanes & !below, lanes & below];
            compress(simd, own, halves[0], keys.add(upper));
            compress(simd, own_tags, halves[0], tags.add(upper));
            compress(simd, own, halves[1], spare[0].add(lower));
            compress(simd, own_tags, halves[1], spare[1].add(lower));
            ends.add(simd, own, halves);
            (upper, lower) =
                (upper + halves[0].count_ones() as usize, lower + halves[1].count_ones() as usize);
        }
        store::<K, S>(next[0], keys.add(len));
        store::<K, S>(next[1], tags.add(len));
    }
    (upper, ends.get())
}

/// Sorts up to [`SLACK`] entries.
///
/// # Safety
///
/// There are `len` entries, with slack.
#[inline(always)]
unsafe fn count<S: Simd, K: Word>(simd: S, [keys, tags]: [*mut K; 2], len: usize) {
    let width = lanes::<K, S>();
    let mut memory = [[std::mem::MaybeUninit::<K>::uninit(); SLACK]; 3];
    let [old_keys, old_tags, ranks] = memory.each_mut().map(|words| words.as_mut_ptr().cast::<K>());
    // SAFETY: the caller's contract. Pairs of vectors fit the slack, and the copies are written before they are read.
    unsafe {
        for pair in 0..len.div_ceil(2 * width) {
            let at = 2 * pair * width;
            let own = [load(simd, keys.add(at)), load(simd, keys.add(at + width))];
            let counts = beaten(simd, own, std::slice::from_raw_parts(keys, len));
            for (vector, at) in [at, at + width].into_iter().enumerate() {
                store::<K, S>(own[vector], old_keys.add(at));
                store::<K, S>(load(simd, tags.add(at)), old_tags.add(at));
                store::<K, S>(counts[vector], ranks.add(at));
            }
        }
        // Equal keys have the same rank, and take the places from there on in turn.
        let mut taken = [0_u8; SLACK];
        for number in 0..len {
            let rank = (*ranks.add(number)).into() as usize % SLACK;
            let place = rank + usize::from(taken[rank]);
            taken[rank] += 1;
            (*keys.add(place), *tags.add(place)) = (*old_keys.add(number), *old_tags.add(number));
        }
    }
}
