//! Top-k: sieve out the elements that reach a floor, and sort only those.
//!
//! A slice is read in the order of the tie rule, and whatever reaches the floor joins a shortlist. When that
//! is full it is cut to its best k, and the floor rises above the worst of them. Rising data would all reach
//! the floor, so at the start, and whenever too much gets through, [`rank::bound`] lifts it first.
//!
//! A short slice needs none of that: counting the elements that beat each one gives its place.

use std::cmp::Reverse;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::ops::Range;
use std::sync::OnceLock;

use argreduce_core::Result;

use crate::operand::{element, pieces};
use crate::scratch::{Aligned, Bytes, filled};
use crate::selection::{MASKED_PIECE, NOWHERE, Selection};
use crate::simd::rank;
use crate::simd::scan::{self, GROUP};
use crate::threads::{Sharing, allocate, collect, spread};
use crate::tuning::{SCRATCH, SIEVED, TOPK_PIECE};

/// An unsigned key above a rank of the position, so that the greater entry wins. 0 is no element.
pub(crate) type Entry = u128;

/// The entries of a shortlist.
pub(crate) fn capacity(k: usize, len: usize) -> usize {
    k.saturating_mul(2).saturating_add(16).min(len + 1)
}

/// # Safety
///
/// The caller has sole use of the outputs.
pub(crate) unsafe fn run(selection: &Selection<'_>, sharing: Sharing, workspace: &mut [Entry]) -> Result<()> {
    let (slices, len, k) = (selection.input.slices, selection.input.len, selection.problem.k());
    let (threads, capacity) = (sharing.threads(), workspace.len());
    let whole_slices = |slices: Range<usize>, entries: &mut [Entry]| {
        let mut shortlist = Shortlist::new(selection, entries);
        for slice in slices {
            // SAFETY: each slice comes once.
            unsafe {
                if len <= GROUP {
                    shortlist.rank(slice);
                    shortlist.write(slice);
                } else {
                    shortlist.gather(slice, 0..len);
                    shortlist.finish(slice);
                }
            }
        }
    };
    if threads == 1 {
        whole_slices(0..slices, workspace);
        return Ok(());
    }

    let least = if sharing == Sharing::Forced { k } else { (TOPK_PIECE / selection.input.size).max(8 * k) };
    let parts = threads.div_ceil(slices).min(len / least);
    if parts <= 1 {
        let failure = OnceLock::new();
        spread(threads, slices, &|slices| match allocate(capacity, 0) {
            Ok(mut entries) => whole_slices(slices, &mut entries),
            Err(error) => _ = failure.set(error),
        });
        return failure.into_inner().map_or(Ok(()), Err);
    }

    let part = len.div_ceil(parts).next_multiple_of(GROUP);
    let mut entries = collect(threads, (slices * parts, capacity), 0, |job, entries| {
        let (mut shortlist, start) = (Shortlist::new(selection, entries), job % parts * part);
        shortlist.gather(job / parts, start..len.min(start + part));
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
    floor: Option<i64>,
}

impl<'a> Shortlist<'a> {
    fn new(selection: &'a Selection<'a>, entries: &'a mut [Entry]) -> Self {
        Self { selection, k: selection.problem.k(), entries, len: 0, floor: None }
    }

    /// Starts afresh, and lists at least the best k of `positions`.
    fn gather(&mut self, slice: usize, positions: Range<usize>) {
        let (selection, input) = (self.selection, &self.selection.input);
        (self.len, self.floor) = (0, Some(selection.keying.lowest()));
        let (mut room, mut words) = (Bytes::new(), [MaybeUninit::uninit(); MASKED_PIECE / GROUP]);
        let bytes = if input.along.linear() == Some(1) { TOPK_PIECE } else { SCRATCH };
        let all = pieces(
            selection.admitted(slice, positions),
            (bytes >> input.size.trailing_zeros()).min(MASKED_PIECE),
        );
        for piece in in_turn(all, selection.later_wins) {
            let included = selection.operands.mask().map(|_| {
                let words = filled(&mut words, piece.len().div_ceil(GROUP), 0);
                selection.included(slice, piece.clone(), words);
                &*words
            });
            self.sift(piece.clone(), input.along(slice, piece, &mut room.0), included);
        }
    }

    /// Lists the `included` elements of `run`, which are at `positions`, that reach the floor.
    fn sift(&mut self, positions: Range<usize>, run: &[u8], included: Option<&[u64]>) {
        let Selection { isa, ref keying, later_wins, problem, .. } = *self.selection;
        let (k, size, order, dtype) = (self.k, keying.size, problem.order(), problem.dtype());
        let lifted = |floor: i64| floor.max(rank::bound(isa, keying, run, included, k));
        let mut may_lift = positions.len() > 2 * k;
        if self.len == 0 && std::mem::take(&mut may_lift) {
            self.floor = self.floor.map(lifted);
        }

        let mut room = [MaybeUninit::uninit(); SIEVED / GROUP];
        for block in in_turn(pieces(0..positions.len(), SIEVED >> size.trailing_zeros()), later_wins) {
            let (run, included) =
                (&run[block.start * size..block.end * size], included.map(|all| &all[block.start / GROUP..]));
            let found = filled(&mut room, block.len().div_ceil(GROUP), 0);
            let Some(mut floor) = self.floor else { return };
            scan::sieve(isa, keying, run, included, floor, found);
            if may_lift
                && found.iter().map(|word| word.count_ones() as usize).sum::<usize>() > block.len() / 8
            {
                (floor, may_lift) = (lifted(floor), false);
                self.floor = Some(floor);
                scan::sieve(isa, keying, run, included, floor, found);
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
                        let Some(floor) = self.floor else { return };
                        scan::sieve(isa, keying, run, included, floor, found);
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
        (self.len, self.floor) = (self.k, if key == !lowest { None } else { self.floor.max(Some(key + 1)) });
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
        let (positions, mut room) =
            (selection.admitted(slice, 0..input.len), Aligned::<{ 8 * GROUP }>::new());
        self.len = 0;
        if positions.is_empty() {
            return;
        }
        let mut included = [if selection.operands.mask().is_some() { 0 } else { !0 }];
        if included == [0] {
            selection.included(slice, positions.clone(), &mut included);
        }
        let (run, mut beaten) = (input.along(slice, positions.clone(), &mut room.0), [0; GROUP]);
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
