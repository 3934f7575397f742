//! Radix selection: the key at which the greatest keys reach some weight. Each pass keeps only the half that it is in.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::{Ends, List, SLACK, compress, middle, read};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::{Vector, Word, lanes};

/// What keys weigh. Equal keys weigh the same.
pub(crate) trait Weight<K: Word>: Copy {
    /// The weight of the lanes that have their bit set.
    fn of<S: Simd>(self, simd: S, keys: Vector<K, S>, lanes: u64) -> u64;
}

/// Each key weighs 1.
#[derive(Clone, Copy)]
pub(crate) struct Count;

impl<K: Word> Weight<K> for Count {
    #[inline(always)]
    fn of<S: Simd>(self, _: S, _: Vector<K, S>, lanes: u64) -> u64 {
        lanes.count_ones().into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Threshold<K> {
    pub(crate) key: K,
    /// The weight of the greater keys.
    pub(crate) above: u64,
    /// How many keys equal it.
    pub(crate) ties: usize,
}

/// The greatest of the first `len` keys such that those which reach it weigh `goal`, or else the least.
#[inline(never)]
pub(crate) fn threshold<K: Word>(
    isa: Isa,
    keys: &[K],
    len: usize,
    weight: impl Weight<K>,
    goal: u64,
    spare: &mut [K],
) -> Threshold<K> {
    assert!(len > 0 && len + SLACK <= keys.len().min(spare.len()));
    // SAFETY: just checked.
    unsafe { dispatch!(isa, threshold_kernel(keys.as_ptr(), len, weight, goal, spare.as_mut_ptr())) }
}

#[inline(always)]
unsafe fn threshold_kernel<S: Simd, K: Word>(
    simd: S,
    mut keys: *const K,
    mut len: usize,
    weight: impl Weight<K>,
    goal: u64,
    spare: *mut K,
) -> Threshold<K> {
    let (width, mut above) = (lanes::<K, S>(), 0);
    // SAFETY: both lists have slack, and a pass never writes beyond the vector that it has just read.
    unsafe {
        let mut range = Ends::of(simd, keys, len);
        while range[0] < range[1] {
            let (middle, mut upper) = (middle(range), 0);
            for vector in 0..len.div_ceil(width) {
                let (keys, lanes) = read(simd, keys, vector * width, len);
                upper += weight.of(simd, keys, lanes & !keys.simd_lt(middle).to_bitmask());
            }
            let goes_up = above + upper >= goal;
            above += if goes_up { 0 } else { upper };
            let (mut ends, mut kept) = (Ends::new(simd), 0);
            for vector in 0..len.div_ceil(width) {
                let (keys, lanes) = read(simd, keys, vector * width, len);
                let half = lanes & (keys.simd_lt(middle).to_bitmask() ^ u64::from(goes_up).wrapping_neg());
                compress(simd, keys, half, spare.add(kept));
                ends.add(simd, keys, [half; 2]);
                kept += half.count_ones() as usize;
            }
            (keys, len, range) = (spare, kept, ends.get());
        }
        Threshold { key: range[0], above, ties: len }
    }
}

/// Keeps the entries above `key` and, of those that equal it, the ones whose numbers are in `ties`. They stay in order.
#[inline(never)]
pub(crate) fn keep<K: Word>(isa: Isa, list: &mut List<'_, K>, key: K, ties: Range<usize>) {
    assert!(list.has_room_for(list.len));
    dispatch!(isa, keep_kernel(list, key, ties));
}

#[inline(always)]
fn keep_kernel<S: Simd, K: Word>(simd: S, list: &mut List<'_, K>, key: K, ties: Range<usize>) {
    let (width, [keys, tags]) = (lanes::<K, S>(), [list.keys.as_mut_ptr(), list.tags.as_mut_ptr()]);
    let (mut kept, mut passed) = (0, 0);
    for vector in 0..list.len.div_ceil(width) {
        // SAFETY: `keep` saw to the slack, and nothing is written beyond the vector that has just been read.
        unsafe {
            let ((own, lanes), (own_tags, _)) =
                (read(simd, keys, vector * width, list.len), read(simd, tags, vector * width, list.len));
            let (mut chosen, mut equal) =
                (own.simd_gt(key).to_bitmask() & lanes, own.simd_eq(key).to_bitmask() & lanes);
            let numbers = passed..passed + equal.count_ones() as usize;
            passed = numbers.end;
            if ties.start <= numbers.start && numbers.end <= ties.end {
                chosen |= equal;
            } else if ties.start < numbers.end && numbers.start < ties.end {
                for number in numbers {
                    chosen |= if ties.contains(&number) { equal & equal.wrapping_neg() } else { 0 };
                    equal &= equal - 1;
                }
            }
            compress(simd, own, chosen, keys.add(kept));
            compress(simd, own_tags, chosen, tags.add(kept));
            kept += chosen.count_ones() as usize;
        }
    }
    list.len = kept;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each key weighs its own value.
    #[derive(Clone, Copy)]
    struct Mass;

    impl Weight<i32> for Mass {
        fn of<S: Simd>(self, _: S, keys: S::i32s, lanes: u64) -> u64 {
            (0..S::i32s::LEN).map(|lane| (lanes >> lane & 1) * keys[lane] as u64).sum()
        }
    }

    #[test]
    fn a_threshold_is_found_by_mass() {
        // Each of 1 to 50, twice.
        let keys: Vec<i32> = (0..100 + SLACK as i32).map(|at| at * 7 % 50 + 1).collect();
        for (goal, key, above) in [(1, 50, 0), (100, 50, 0), (101, 49, 100), (2549, 1, 2548), (9999, 1, 2548)]
        {
            let found = threshold(Isa::detect(), &keys, 100, Mass, goal, &mut keys.clone());
            assert_eq!(found, Threshold { key, above, ties: 2 }, "for {goal}");
        }
    }
}
