//! Top-k: filter out the elements that reach a threshold, and sort only those.
//!
//! A slice is read in the order of the tie rule, and whatever reaches the threshold joins a shortlist. When that
//! is full it is cut to its best k, and the threshold rises above the worst of them. Rising data would all reach
//! the threshold, so at the start, and whenever too much gets through, [`rank::bound`] lifts it first.
//!
//! A short slice needs none of that: counting the elements that beat each one gives its place.

mod selection;

use std::cmp::Reverse;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::ops::Range;

use argreduce_core::Result;
use argreduce_core::backend::Problem;

use crate::memory::mask::MASKED_PIECE;
use crate::memory::operand::{element, pieces};
use crate::memory::output::Outputs;
use crate::memory::scratch::{Aligned, Scratch, Uninit, bytes_for, filled};
use crate::operators::arg::NOWHERE;
use crate::simd::rank;
use crate::simd::scan::{self, GROUP};
use crate::threads::{Jobs, Sharing, collect, spread};
use crate::tuning::{FILTERED, TOPK_GATHERED, TOPK_PIECE};
use selection::Selection;

/// An unsigned key above a rank of the position, so that the greater entry wins. 0 is no element.
type Entry = u128;

/// The entries of a shortlist.
fn capacity(k: usize, len: usize) -> usize {
    k.saturating_mul(2).saturating_add(16).min(len + 1)
}

/// The scratch memory of a thread: its [`Buffers`] and a shortlist.
pub(crate) fn scratch_bytes(problem: &Problem) -> usize {
    let (gathered, included, piles) = Buffers::lengths(problem);
    let buffers = bytes_for::<u8>(gathered) + bytes_for::<u64>(included) + bytes_for::<u8>(piles);
    buffers.saturating_add(bytes_for::<Entry>(capacity(problem.k(), problem.geometry().len())))
}

/// What a thread reads a piece of a slice with.
struct Buffers<'a> {
    /// The elements, if they have gaps.
    gathered: &'a mut Uninit,
    /// A bit for each element, if there is a mask.
    included: &'a mut [MaybeUninit<u64>],
    /// For [`rank::bound`].
    piles: &'a mut Uninit,
}

impl<'a> Buffers<'a> {
    /// The length of each, in the order of the fields.
    fn lengths(problem: &Problem) -> (usize, usize, usize) {
        let (len, size) = (problem.geometry().len(), problem.dtype().size());
        let in_place = problem.geometry().along().linear() == Some(1);
        let gathered = if in_place { 0 } else { TOPK_GATHERED.min(len.saturating_mul(size)) };
        let included = if problem.is_masked() { len.min(MASKED_PIECE).div_ceil(GROUP) } else { 0 };
        (gathered, included, rank::piles(problem.k()) * size)
    }

    fn take(problem: &Problem, scratch: &mut Scratch<'a>) -> Self {
        let (gathered, included, piles) = Self::lengths(problem);
        Self {
            gathered: scratch.take(gathered),
            included: scratch.take(included),
            piles: scratch.take(piles),
        }
    }
}

/// `scratch` has the [`scratch_bytes`] of the problem.
///
/// # Safety
///
/// The outputs are those of a launch.
#[inline(never)]
pub(crate) unsafe fn run(outputs: Outputs<'_>, sharing: Sharing, scratch: Scratch<'_>) -> Result<()> {
    // SAFETY: the caller's contract.
    let selection = &unsafe { Selection::new(outputs.isa, outputs.problem, outputs.operands) };
    let (slices, len, k) = (selection.input.slices, selection.input.len, selection.problem.k());
    let (threads, capacity) = (sharing.threads(), capacity(k, len));
    let whole_slices = |slices: Jobs<'_>, mut scratch: Scratch<'_>| {
        let buffers = &mut Buffers::take(selection.problem, &mut scratch);
        let mut shortlist = Shortlist::new(selection, filled(scratch.take(capacity), capacity, 0));
        for slice in slices.flatten() {
            // SAFETY: each slice comes once.
            unsafe {
                if len <= GROUP {
                    shortlist.rank(slice);
                    shortlist.write(slice);
                } else {
                    shortlist.gather(slice, 0..len, buffers);
                    shortlist.finish(slice);
                }
            }
        }
    };
    if threads == 1 {
        whole_slices(&mut std::iter::once(0..slices), scratch);
        return Ok(());
    }

    let least = if sharing == Sharing::Forced {
        k
    } else {
        (TOPK_PIECE / selection.input.size).max(k.saturating_mul(8))
    };
    let parts = threads.div_ceil(slices).min(len / least);
    if parts <= 1 {
        spread(threads, slices, scratch, &whole_slices);
        return Ok(());
    }

    let part = len.div_ceil(parts).next_multiple_of(GROUP);
    let mut entries =
        collect(threads, (slices * parts, capacity), 0, scratch, |job, entries, mut scratch| {
            let buffers = &mut Buffers::take(selection.problem, &mut scratch);
            let (mut shortlist, start) = (Shortlist::new(selection, entries), job % parts * part);
            shortlist.gather(job / parts, start..len.min(start + part), buffers);
            let kept = shortlist.len;
            entries[kept..].fill(0);
        })?;
    for (slice, entries) in entries.chunks_mut(parts * capacity).enumerate() {
        let len = entries.len();
        // SAFETY: each slice comes once.
        unsafe { Shortlist { len, ..Shortlist::new(selection, entries) }.finish(slice) };
    }
    Ok(())
}

struct Shortlist<'a> {
    selection: &'a Selection<'a>,
    k: usize,
    entries: &'a mut [Entry],
    len: usize,
    /// The least key that can still be among the best, or `None` if none can.
    threshold: Option<i64>,
}

impl<'a> Shortlist<'a> {
    fn new(selection: &'a Selection<'a>, entries: &'a mut [Entry]) -> Self {
        Self { selection, k: selection.problem.k(), entries, len: 0, threshold: None }
    }

    /// Starts afresh, and lists at least the best k of `positions`.
    fn gather(&mut self, slice: usize, positions: Range<usize>, buffers: &mut Buffers<'_>) {
        let (selection, input) = (self.selection, &self.selection.input);
        (self.len, self.threshold) = (0, Some(selection.keying.lowest()));
        let bytes = if input.along.linear() == Some(1) { TOPK_PIECE } else { TOPK_GATHERED };
        let all = pieces(
            selection.exclusions.admitted(slice, positions),
            (bytes >> input.size.trailing_zeros()).min(MASKED_PIECE),
        );
        for piece in in_turn(all, selection.later_wins) {
            let included = selection.operands.mask().map(|_| {
                let words = filled(buffers.included, piece.len().div_ceil(GROUP), 0);
                selection.exclusions.included(slice, piece.clone(), words);
                &*words
            });
            self.filter(piece.clone(), input.along(slice, piece, buffers.gathered), included, buffers.piles);
        }
    }

    /// Lists the `included` elements of `run`, which are at `positions`, that reach the threshold.
    fn filter(&mut self, positions: Range<usize>, run: &[u8], included: Option<&[u64]>, piles: &mut Uninit) {
        let Selection { isa, ref keying, later_wins, problem, .. } = *self.selection;
        let (k, size, order, dtype) = (self.k, keying.size, problem.order(), problem.dtype());
        let mut lifted = |threshold: i64| threshold.max(rank::bound(isa, keying, run, included, k, piles));
        let mut may_lift = positions.len() > 2 * k;
        if self.len == 0 && std::mem::take(&mut may_lift) {
            self.threshold = self.threshold.map(&mut lifted);
        }

        let mut memory = [MaybeUninit::uninit(); FILTERED / GROUP];
        for block in in_turn(pieces(0..positions.len(), FILTERED >> size.trailing_zeros()), later_wins) {
            let (run, included) =
                (&run[block.start * size..block.end * size], included.map(|all| &all[block.start / GROUP..]));
            let found = filled(&mut memory, block.len().div_ceil(GROUP), 0);
            let Some(mut threshold) = self.threshold else { return };
            scan::filter(isa, keying, run, included, threshold, found);
            if may_lift
                && found.iter().map(|word| word.count_ones() as usize).sum::<usize>() > block.len() / 8
            {
                (threshold, may_lift) = (lifted(threshold), false);
                self.threshold = Some(threshold);
                scan::filter(isa, keying, run, included, threshold, found);
            }

            for group in in_turn(0..found.len(), later_wins) {
                let mut bits = found[group];
                while let Some(bit) = take_bit(&mut bits, later_wins) {
                    let number = group * GROUP + bit;
                    let key = order.key(dtype, element(run, size, number));
                    self.entries[self.len] = self.entry(key, positions.start + block.start + number);
                    self.len += 1;
                    if self.len == self.entries.len() {
                        self.cut();
                        let Some(threshold) = self.threshold else { return };
                        scan::filter(isa, keying, run, included, threshold, found);
                        bits &= found[group];
                    }
                }
            }
        }
    }

    /// Keeps the best k. What is read from now on loses a tie with them.
    #[inline(never)]
    fn cut(&mut self) {
        let worst =
            *self.entries[..self.len].select_nth_unstable_by_key(self.k - 1, |&entry| Reverse(entry)).1;
        let lowest = self.selection.keying.lowest();
        let key = ((worst >> 64) as i64).wrapping_add(lowest);
        (self.len, self.threshold) =
            (self.k, if key == !lowest { None } else { self.threshold.max(Some(key + 1)) });
    }

    #[inline]
    fn entry(&self, key: u64, position: usize) -> Entry {
        let rank = if self.selection.later_wins { position + 1 } else { !position };
        Entry::from(key) << 64 | rank as Entry
    }

    /// # Safety
    ///
    /// No other thread is writing the results of `slice`.
    unsafe fn finish(&mut self, slice: usize) {
        if self.len > 2 * self.k {
            self.cut();
        }
        self.entries[..self.len].sort_unstable_by_key(|&entry| Reverse(entry));
        // SAFETY: the caller's contract.
        unsafe { self.write(slice) }
    }

    /// Lists the best k of a slice of at most a [`GROUP`], in order. Their entries have no keys.
    fn rank(&mut self, slice: usize) {
        let (selection, input) = (self.selection, &self.selection.input);
        let (positions, mut memory) =
            (selection.exclusions.admitted(slice, 0..input.len), Aligned::<{ 8 * GROUP }>::UNINIT);
        self.len = 0;
        if positions.is_empty() {
            return;
        }
        let mut included = [if selection.operands.mask().is_some() { 0 } else { !0 }];
        if included == [0] {
            selection.exclusions.included(slice, positions.clone(), &mut included);
        }
        let (run, mut beaten) = (input.along(slice, positions.clone(), &mut memory.0), [0; GROUP]);
        let mut bits = rank::ranks(selection.isa, &selection.keying, run, &included, self.k, &mut beaten);
        self.len = self.k.min(bits.count_ones() as usize);
        // Equal elements have the same rank, and take the places from there on in turn.
        let mut tied = [0_u8; GROUP];
        while let Some(bit) = take_bit(&mut bits, selection.later_wins) {
            let rank = usize::from(beaten[bit]);
            let place = self.k.min(rank + usize::from(tied[rank]));
            self.entries[place] = self.entry(0, positions.start + bit);
            tied[rank] += 1;
        }
    }

    /// Writes the first k entries, which are in order.
    ///
    /// # Safety
    ///
    /// As for [`finish`](Self::finish).
    unsafe fn write(&mut self, slice: usize) {
        let (selection, best) = (self.selection, &mut self.entries[..self.k]);
        best[self.len.min(self.k)..].fill(0);
        let later_wins = selection.later_wins;
        // No element, whose rank is 0, is `NOWHERE` either way.
        let position =
            |&entry: &Entry| if later_wins { (entry as usize).wrapping_sub(1) } else { !(entry as usize) };
        debug_assert_eq!(position(&0), NOWHERE);
        // SAFETY: the caller's contract, and each slice has k slots.
        unsafe {
            selection.indices().put_slots(slice, best, |entry| selection.index(position(entry)));
            if let Some(values) = selection.values() {
                values.put_slots(slice, best, |entry| selection.value(slice, position(entry)));
            }
        }
    }
}

/// Clears the lowest or the highest set bit, and gives its number.
#[inline]
fn take_bit(bits: &mut u64, highest: bool) -> Option<usize> {
    let bit = if highest { bits.checked_ilog2()? } else { NonZero::new(*bits)?.trailing_zeros() };
    *bits ^= 1 << bit;
    Some(bit as usize)
}

fn in_turn<I: DoubleEndedIterator>(mut items: I, backwards: bool) -> impl Iterator<Item = I::Item> {
    std::iter::from_fn(move || if backwards { items.next_back() } else { items.next() })
}
