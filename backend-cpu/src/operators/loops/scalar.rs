//! The loops that run a user's scalar [`Reducer`], along rows and down columns.
//!
//! Both add a row of elements to as many states, one in each *lane*. The states are kept as planes of 32-bit words, with the
//! same word of all lanes side by side. Whatever a state's fields are, the compiler can then turn the loop over lanes into
//! instructions on vectors.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::backend::Custom;
use argreduce_core::{Element, Reducer};
use fearless_simd::Simd;

use super::columns::{Block, Partials};
use crate::memory::scratch::cast;
use crate::operators::PARTIAL_BYTES;
use crate::simd::isa::{Isa, dispatch};
use crate::simd::prefetch::prefetch_all;
use crate::simd::scan::GROUP;
use crate::simd::{with_word, zero_extend};
use crate::tuning::{SCALAR_LANES, SCALAR_STEPS, lead};

const WORDS: usize = Custom::STATE_BYTES / 4;

/// The states of a group of lanes.
#[repr(transparent)]
struct Planes([[MaybeUninit<u32>; GROUP]; WORDS]);

const _: () = assert!(size_of::<Planes>() == GROUP * PARTIAL_BYTES);

impl Planes {
    #[inline(always)]
    fn set<S>(&mut self, lane: usize, state: S) {
        assert!(size_of::<S>() <= 4 * WORDS);
        let mut words = [MaybeUninit::<u32>::uninit(); WORDS];
        // SAFETY: just checked that it fits.
        unsafe { words.as_mut_ptr().cast::<S>().write_unaligned(state) };
        for (plane, word) in self.0.iter_mut().zip(words).take(size_of::<S>().div_ceil(4)) {
            plane[lane] = word;
        }
    }

    /// # Safety
    ///
    /// The lane has been [`set`](Self::set) to an `S`.
    #[inline(always)]
    unsafe fn get<S>(&self, lane: usize) -> S {
        let mut words = [MaybeUninit::<u32>::uninit(); WORDS];
        for (word, plane) in words.iter_mut().zip(&self.0).take(size_of::<S>().div_ceil(4)) {
            *word = plane[lane];
        }
        // SAFETY: the caller's contract.
        unsafe { words.as_ptr().cast::<S>().read_unaligned() }
    }

    /// Adds the element of each of some `lanes` of `row` that `includes` keeps.
    ///
    /// # Safety
    ///
    /// Those lanes have been set to a state of the reducer, and `row` has an element for each.
    #[inline(always)]
    unsafe fn add<R: Reducer>(
        &mut self,
        reducer: &R,
        lanes: Range<usize>,
        row: *const u8,
        index_of: impl Fn(usize) -> u64,
        includes: impl Fn(usize) -> bool,
    ) {
        for lane in lanes.start..lanes.end.min(GROUP) {
            // SAFETY: the caller's contract.
            let (state, element) = unsafe { (self.get(lane), element_at(row, lane)) };
            self.set(
                lane,
                if includes(lane) {
                    reducer.merge(state, reducer.lift(element, index_of(lane)))
                } else {
                    state
                },
            );
        }
    }
}

/// # Safety
///
/// `row` has an element at `position`.
#[inline(always)]
unsafe fn element_at<T: Element>(row: *const u8, position: usize) -> T {
    // SAFETY: the caller's contract. It is read as bits, since the byte of a `bool` may be any.
    T::from_raw(with_word!(size_of::<T>(), W => zero_extend(unsafe { *row.cast::<W>().add(position) })))
}

/// The state of a `run` of elements, whose indices count from `first`.
#[inline]
pub(crate) fn fold_run<R: Reducer>(isa: Isa, reducer: &R, first: u64, run: &[u8]) -> R::State {
    dispatch!(isa, run_kernel(reducer, first, run))
}

#[inline(always)]
fn run_kernel<R: Reducer>(_: impl Simd, reducer: &R, first: u64, run: &[u8]) -> R::State {
    let (size, len) = (size_of::<R::Element>(), run.len() / size_of::<R::Element>());
    // Each lane must be merged in the end, so a short run gets fewer.
    let lanes = (len / SCALAR_LANES / 8 * SCALAR_LANES).clamp(SCALAR_LANES, GROUP);
    let (mut planes, mut state) = (Planes([[MaybeUninit::uninit(); GROUP]; WORDS]), reducer.identity());
    let mut done = 0;
    while len - done >= 2 * lanes {
        (0..lanes).for_each(|lane| planes.set(lane, reducer.identity()));
        for _ in 0..((len - done) / lanes).min(SCALAR_STEPS) {
            let row = run[done * size..].as_ptr();
            prefetch_all(row.wrapping_add(lead()), lanes * size);
            // SAFETY: the lanes were just set, and so many elements are left.
            unsafe { planes.add(reducer, 0..lanes, row, |lane| first + (done + lane) as u64, |_| true) };
            done += lanes;
        }
        // SAFETY: as above.
        let total = (0..lanes)
            .fold(reducer.identity(), |total, lane| reducer.merge(total, unsafe { planes.get(lane) }));
        state = reducer.merge(state, total);
    }
    for position in done..len {
        // SAFETY: that is in the run.
        state = reducer.merge(
            state,
            reducer.lift(unsafe { element_at(run.as_ptr(), position) }, first + position as u64),
        );
    }
    state
}

/// Adds a block to the partials, which are [`Planes`] for each group of slots.
///
/// # Safety
///
/// As for [`columns::fold`](super::columns::fold).
#[inline]
pub(crate) unsafe fn fold_columns<R: Reducer>(
    isa: Isa,
    reducer: &R,
    block: &Block<'_>,
    partials: &mut Partials<'_>,
) {
    // SAFETY: the caller's contract.
    unsafe { dispatch!(isa, columns_kernel(reducer, isa.bytes() / size_of::<R::Element>(), block, partials)) }
}

#[inline(always)]
unsafe fn columns_kernel<R: Reducer>(
    _: impl Simd,
    reducer: &R,
    per_vector: usize,
    block: &Block<'_>,
    partials: &mut Partials<'_>,
) {
    let slots = block.vectors.start * per_vector..partials.slots.min(block.vectors.end * per_vector);
    let (groups, pitch) = (slots.end.div_ceil(GROUP), partials.padded.div_ceil(GROUP));
    let (all_planes, all_counts) =
        (cast::<Planes>(partials.partials, groups), cast::<[u8; GROUP]>(partials.counts, groups));
    for top in (0..block.rows.len()).step_by(block.band) {
        for group in slots.start / GROUP..groups {
            let (start, is_first) = (group * GROUP, block.first && top == 0);
            let lanes = slots.start.max(start) - start..slots.end.min(start + GROUP) - start;
            // SAFETY: planes ask nothing of their bytes.
            let planes = unsafe { all_planes[group].assume_init_mut() };
            if is_first {
                lanes.clone().for_each(|lane| planes.set(lane, reducer.identity()));
            }
            if is_first && lanes.start == 0 {
                all_counts[group].write([0; GROUP]);
            }
            // SAFETY: the first rows have written them.
            let counts = unsafe { all_counts[group].assume_init_mut() };
            let mut offsets = [0; GROUP];
            if let Some(listed) = block.slot_indices.get(start..start + lanes.end) {
                offsets.iter_mut().zip(listed).for_each(|(offset, &index)| *offset = index as u64);
            }
            let (passed, vectors) =
                ((start + lanes.start - slots.start) / per_vector, lanes.len().div_ceil(per_vector));
            for row in top..block.rows.len().min(top + block.band) {
                let ahead = block.ahead.start.wrapping_offset(block.ahead.rows[row]);
                for vector in passed..passed + vectors {
                    prefetch_all(ahead.wrapping_offset(vector as isize * block.ahead.pace), 1);
                }
                let from = block
                    .start
                    .wrapping_offset(block.rows[row])
                    .wrapping_add(start * size_of::<R::Element>());
                let first = block.first_index.wrapping_add(block.row_indices[row]) as u64;
                let index_of = |lane: usize| first.wrapping_add(offsets[lane]);
                // SAFETY: the caller's contract, and the first rows have set the lanes.
                unsafe {
                    if !block.included.is_empty() {
                        let bits = block.included[row * pitch + group];
                        planes.add(reducer, lanes.clone(), from, index_of, |lane| bits >> lane & 1 == 1);
                        (lanes.start..lanes.end.min(GROUP))
                            .for_each(|lane| counts[lane] += (bits >> lane) as u8 & 1);
                    } else {
                        planes.add(reducer, lanes.clone(), from, index_of, |_| true);
                    }
                }
            }
        }
    }
}

/// The state of a slot, and its count of elements.
///
/// # Safety
///
/// The leaf has been folded by [`fold_columns`] for `R`, and has that slot.
#[inline(always)]
pub(crate) unsafe fn state_of<R: Reducer>(partials: &Partials<'_>, slot: usize) -> (R::State, u64) {
    // SAFETY: the caller's contract.
    unsafe {
        let count = u64::from(partials.counts[slot].assume_init()) + partials.whole_rows as u64;
        ((*partials.partials.as_ptr().cast::<Planes>().add(slot / GROUP)).get(slot % GROUP), count)
    }
}
