//! The loops of top-k's insertion, where each lane has a list of the best keys so far and their tags.
//!
//! An element goes down the list. From the first place whose key it beats, it swaps with each, and so moves them down by
//! one. It doesn't beat an equal key, so the list is stable.

use fearless_simd::prelude::*;

use super::isa::{Isa, dispatch};
use super::key::{Key, Keying};
use super::scan::GROUP;
use super::{Mask, Vector, Word, lanes, load, nth, splat, store};
use crate::memory::panel::Gathered;

/// The lists of some `slots`: place `p` of each is in row `p`. At first, keys and tags are all the least word.
pub(crate) struct Lists<'a, W> {
    pub(crate) keys: &'a mut [W],
    pub(crate) tags: &'a mut [W],
    /// The words of a row, which make whole vectors.
    pub(crate) pitch: usize,
    pub(crate) slots: usize,
    /// The rows of elements that have been inserted.
    pub(crate) seen: usize,
}

/// Rows with an element for each slot.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) gathered: Gathered<'a>,
    pub(crate) count: usize,
    /// The tag of row `n` is `first_tag - n · step`.
    pub(crate) first_tag: i64,
    pub(crate) step: i64,
    /// Whether the last row goes in first.
    pub(crate) backwards: bool,
    /// Unless all count: a bit for each slot, in whole groups for each row.
    pub(crate) included: &'a [u64],
}

/// Inserts each row, in turn.
pub(crate) fn insert<W: Word>(isa: Isa, keying: &Keying, rows: Rows<'_>, lists: &mut Lists<'_, W>) {
    let all = &mut *lists;
    if const { W::BITS > 8 } && keying.float {
        let key = keying.typed::<W, true>();
        dispatch!(isa, insert_kernel(key, rows, all));
    } else {
        let key = keying.typed::<W, false>();
        dispatch!(isa, insert_kernel(key, rows, all));
    }
    lists.seen += rows.count;
}

#[inline(always)]
fn insert_kernel<S: Simd, W: Word, const FLOAT: bool>(
    simd: S,
    key: Key<W, FLOAT>,
    rows: Rows<'_>,
    lists: &mut Lists<'_, W>,
) {
    let (lanes, seen, groups) = (lanes::<W, S>(), lists.seen, lists.slots.div_ceil(GROUP));
    let (words, pitch) =
        (bytemuck::cast_slice::<u8, W>(rows.gathered.bytes), rows.gathered.pitch / size_of::<W>() / lanes);
    let places = lists.keys.len() / lists.pitch;
    for vector in 0..lists.slots.div_ceil(lanes) {
        let list = List::new(simd, lists, vector);
        for turn in 0..rows.count {
            let row = if rows.backwards { rows.count - 1 - turn } else { turn };
            let new = key.of(simd, nth(simd, words, row * pitch + vector));
            let mut carried =
                [new, splat(simd, W::wrap(rows.first_tag.wrapping_sub(row as i64 * rows.step)))];
            let filled = places.min(seen + turn);
            // SAFETY: every place here is below `places`.
            unsafe {
                let [worst, worst_tag] = list.get(places - 1);
                if rows.included.is_empty() {
                    if filled == places && !new.simd_gt(worst).any_true() {
                        continue;
                    }
                    for place in 0..filled {
                        let old = list.get(place);
                        carried = list.swap(place, new.simd_gt(old[0]), old, carried);
                    }
                    if filled < places {
                        list.set(filled, carried);
                    }
                    continue;
                }
                // Here lanes fill at their own pace, and even the least key beats an empty place.
                let bits = rows.included[row * groups + vector * lanes / GROUP] >> (vector * lanes % GROUP);
                let included = <Mask<W, S>>::from_bitmask(simd, bits);
                if (included & (new.simd_gt(worst) | worst_tag.simd_eq(W::MIN))).any_true() {
                    for place in 0..places.min(filled + 1) {
                        let old = list.get(place);
                        carried = list.swap(
                            place,
                            included & (new.simd_gt(old[0]) | old[1].simd_eq(W::MIN)),
                            old,
                            carried,
                        );
                    }
                }
            }
        }
    }
}

/// Sorts each list by its tags, the greatest first.
pub(crate) fn sort_by_tag<W: Word>(isa: Isa, lists: &mut Lists<'_, W>) {
    dispatch!(isa, sort_kernel(lists));
}

#[inline(always)]
fn sort_kernel<S: Simd, W: Word>(simd: S, lists: &mut Lists<'_, W>) {
    let places = lists.keys.len() / lists.pitch;
    for vector in 0..lists.slots.div_ceil(lanes::<W, S>()) {
        let list = List::new(simd, lists, vector);
        for last in 1..places {
            // SAFETY: every place here is below `places`.
            unsafe {
                let mut carried = list.get(last);
                for place in 0..last {
                    let old = list.get(place);
                    carried = list.swap(place, carried[1].simd_gt(old[1]), old, carried);
                }
                list.set(last, carried);
            }
        }
    }
}

/// A key and a tag for each lane.
type Entry<W, S> = [Vector<W, S>; 2];

/// The lists of one vector of slots. Its unsafe functions ask that the lists have the `place`.
struct List<S, W> {
    simd: S,
    starts: [*mut W; 2],
    pitch: usize,
}

impl<S: Simd, W: Word> List<S, W> {
    #[inline(always)]
    fn new(simd: S, lists: &mut Lists<'_, W>, vector: usize) -> Self {
        let slot = vector * lanes::<W, S>();
        assert!(slot + lanes::<W, S>() <= lists.pitch && lists.keys.len() == lists.tags.len());
        Self {
            simd,
            starts: [lists.keys[slot..].as_mut_ptr(), lists.tags[slot..].as_mut_ptr()],
            pitch: lists.pitch,
        }
    }

    #[inline(always)]
    unsafe fn get(&self, place: usize) -> Entry<W, S> {
        let [keys, tags] = self.starts;
        // SAFETY: the caller's contract.
        unsafe {
            [load(self.simd, keys.add(place * self.pitch)), load(self.simd, tags.add(place * self.pitch))]
        }
    }

    #[inline(always)]
    unsafe fn set(&self, place: usize, [keys, tags]: Entry<W, S>) {
        // SAFETY: the caller's contract.
        unsafe {
            store::<W, S>(keys, self.starts[0].add(place * self.pitch));
            store::<W, S>(tags, self.starts[1].add(place * self.pitch));
        }
    }

    /// Puts `carried` in a place in some `lanes`, and gives what is carried on. `old` is what the place has.
    #[inline(always)]
    unsafe fn swap(
        &self,
        place: usize,
        lanes: Mask<W, S>,
        old: Entry<W, S>,
        carried: Entry<W, S>,
    ) -> Entry<W, S> {
        // SAFETY: the caller's contract.
        unsafe { self.set(place, [lanes.select(carried[0], old[0]), lanes.select(carried[1], old[1])]) };
        [lanes.select(old[0], carried[0]), lanes.select(old[1], carried[1])]
    }
}
