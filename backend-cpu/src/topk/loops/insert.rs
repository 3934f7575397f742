//! The loops of top-k's insertion, where each lane has a list of the best keys so far and their tags.
//!
//! An element goes down the list. From the first place whose key it beats, it swaps with each, and so moves them down by
//! one. It doesn't beat an equal key, so the list is stable.

use fearless_simd::prelude::*;

use crate::memory::panel::Gathered;
use crate::simd::isa::{Isa, dispatch};
use crate::simd::key::{Key, Keying};
use crate::simd::scan::GROUP;
use crate::simd::{Mask, Vector, Word, lanes, load, nth, splat, store};
use crate::tuning::INSERTED_VECTORS;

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
pub(crate) struct TaggedRows<'a> {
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
pub(crate) fn insert<W: Word>(isa: Isa, keying: &Keying, rows: TaggedRows<'_>, lists: &mut Lists<'_, W>) {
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
    rows: TaggedRows<'_>,
    lists: &mut Lists<'_, W>,
) {
    let (lanes, seen, groups) = (lanes::<W, S>(), lists.seen, lists.slots.div_ceil(GROUP));
    let (words, pitch) =
        (bytemuck::cast_slice::<u8, W>(rows.gathered.bytes), rows.gathered.pitch / size_of::<W>() / lanes);
    let places = lists.keys.len() / lists.pitch;
    // Until so many rows, some lane nearly always takes its element, and asking would cost more than it saves.
    let (asks_from, vectors) = (lanes.saturating_mul(places + 6), lists.slots.div_ceil(lanes));
    // A few vectors take turns, so that none waits for its own stores.
    for first in (0..vectors).step_by(INSERTED_VECTORS) {
        for turn in 0..rows.count {
            let row = if rows.backwards { rows.count - 1 - turn } else { turn };
            let tag = splat(simd, W::wrap(rows.first_tag.wrapping_sub(row as i64 * rows.step)));
            let (filled, asks) = (places.min(seen + turn), seen + turn >= asks_from);
            for vector in first..vectors.min(first + INSERTED_VECTORS) {
                let (list, new) = (
                    VectorOfLists::new(simd, lists, vector),
                    key.of(simd, nth(simd, words, row * pitch + vector)),
                );
                let included = rows.included.get(row * groups + vector * lanes / GROUP);
                // SAFETY: the lists have `places` places.
                unsafe {
                    match included {
                        None if asks && !new.simd_gt(list.get(places - 1)[0]).any_true() => {}
                        None => list.insert([new, tag], filled, places),
                        Some(bits) => {
                            let included = <Mask<W, S>>::from_bitmask(simd, bits >> (vector * lanes % GROUP));
                            list.insert_some([new, tag], included, places.min(filled + 1), asks);
                        }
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
        let list = VectorOfLists::new(simd, lists, vector);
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

/// The lists of one vector of slots. Its unsafe functions ask that the lists have the places that they name.
struct VectorOfLists<S, W> {
    simd: S,
    starts: [*mut W; 2],
    pitch: usize,
}

impl<S: Simd, W: Word> VectorOfLists<S, W> {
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

    /// Inserts in every lane, where each has `filled` of its `places`.
    #[inline(always)]
    unsafe fn insert(&self, new: Entry<W, S>, filled: usize, places: usize) {
        let mut carried = new;
        // SAFETY: the caller's contract.
        unsafe {
            for place in 0..filled {
                let old = self.get(place);
                carried = self.swap(place, new[0].simd_gt(old[0]), old, carried);
            }
            if filled < places {
                self.set(filled, carried);
            }
        }
    }

    /// Inserts in the `included` lanes, among the first `places`. Lanes fill at their own pace, and even the least key beats an
    /// empty place. If it `asks`, it first looks whether any lane would change.
    #[inline(always)]
    unsafe fn insert_some(&self, new: Entry<W, S>, included: Mask<W, S>, places: usize, asks: bool) {
        let mut carried = new;
        // SAFETY: the caller's contract.
        unsafe {
            let [worst, worst_tag] = self.get(places - 1);
            if asks && !(included & (new[0].simd_gt(worst) | worst_tag.simd_eq(W::MIN))).any_true() {
                return;
            }
            for place in 0..places {
                let old = self.get(place);
                carried = self.swap(
                    place,
                    included & (new[0].simd_gt(old[0]) | old[1].simd_eq(W::MIN)),
                    old,
                    carried,
                );
            }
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
