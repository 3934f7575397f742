//! Radix selection and sorting of keys, one binary digit at a time.
//!
//! A digit says in which half of their range some keys lie, from the least of them to the greatest. A pass moves the keys
//! of a half together with a vector's compress instruction, keeps their order, and finds their range. So there are no more
//! passes than a key has bits, whatever the data, and equal keys end them at once. No histogram has a bin to overflow.
//!
//! Every list here has [`SLACK`] more words than it uses, so that its last vector is read and written whole.

mod select;
mod sort;

use fearless_simd::prelude::*;

use crate::simd::scan::GROUP;
use crate::simd::{Mask, Vector, Word, lanes, load, splat, store};
pub(crate) use select::{Count, keep, threshold};
pub(crate) use sort::sort;

pub(crate) const SLACK: usize = GROUP;

/// `len` keys, each with a tag.
pub(crate) struct List<'a, K> {
    pub(crate) keys: &'a mut [K],
    pub(crate) tags: &'a mut [K],
    pub(crate) len: usize,
}

impl<K> List<'_, K> {
    #[inline(always)]
    fn has_room_for(&self, len: usize) -> bool {
        len + SLACK <= self.keys.len().min(self.tags.len())
    }
}

/// The least key of the upper half of a range that has more than one.
#[inline(always)]
fn middle<K: Word>([least, greatest]: [K; 2]) -> K {
    K::wrap(least.into().wrapping_add_unsigned(greatest.into().abs_diff(least.into()) / 2 + 1))
}

/// The vector of `len` words that starts at word `first`, and a bit for each lane that is one of them.
///
/// # Safety
///
/// `first` is below `len`, and the words have [`SLACK`].
#[inline(always)]
unsafe fn read<S: Simd, K: Word>(simd: S, words: *const K, first: usize, len: usize) -> (Vector<K, S>, u64) {
    // SAFETY: the caller's contract.
    (unsafe { load(simd, words.add(first)) }, !0 >> (64 - lanes::<K, S>().min(len - first)))
}

/// Writes the `lanes` of `words` that have their bit set to `to`, and any words to the rest of a vector.
///
/// # Safety
///
/// A vector can be written there.
#[inline(always)]
pub(crate) unsafe fn compress<S: Simd, K: Word>(simd: S, words: Vector<K, S>, lanes: u64, to: *mut K) {
    let lanes = <Mask<K, S>>::from_bitmask(simd, lanes);
    // On AMD's processors, AVX-512's other form waits for whatever its register held before.
    let words = if size_of::<Vector<K, S>>() == 64 {
        words.compress_merge(lanes, words)
    } else {
        words.compress(lanes)
    };
    // SAFETY: the caller's contract.
    unsafe { store::<K, S>(words, to) }
}

/// The least and the greatest key so far, in each lane.
struct Ends<S: Simd, K: Word>([Vector<K, S>; 2]);

impl<S: Simd, K: Word> Ends<S, K> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self([splat(simd, K::MAX), splat(simd, K::MIN)])
    }

    /// Those of `len` keys.
    ///
    /// # Safety
    ///
    /// They have [`SLACK`].
    #[inline(always)]
    unsafe fn of(simd: S, keys: *const K, len: usize) -> [K; 2] {
        let mut ends = Self::new(simd);
        for vector in 0..len.div_ceil(lanes::<K, S>()) {
            // SAFETY: the caller's contract.
            let (keys, lanes) = unsafe { read(simd, keys, vector * lanes::<K, S>(), len) };
            ends.add(simd, keys, [lanes; 2]);
        }
        ends.get()
    }

    /// Adds some lanes of `keys` to the least, and some to the greatest.
    #[inline(always)]
    fn add(&mut self, simd: S, keys: Vector<K, S>, lanes: [u64; 2]) {
        let [least, greatest] = self.0;
        self.0 = [
            <Mask<K, S>>::from_bitmask(simd, lanes[0]).select(least.min(keys), least),
            <Mask<K, S>>::from_bitmask(simd, lanes[1]).select(greatest.max(keys), greatest),
        ];
    }

    #[inline(always)]
    fn get(&self) -> [K; 2] {
        [self.0[0].reduce_min(), self.0[1].reduce_max()]
    }
}

/// For each of `own`, how many of the `others` are greater.
#[inline(always)]
pub(crate) fn beaten<S: Simd, W: Word, const N: usize>(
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
