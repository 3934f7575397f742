//! The loops that fold down columns, for every operator: those of [tiles](crate::traversals::tiles).
//!
//! Each column is a *slot*, with a lane of a partial to itself. [`fold`] adds rows to the partials. After a *leaf* of up to
//! [`LEAF_ROWS`] rows, [`widen`] adds the partials to accumulators, or [`finish`] turns them into results at once.
//!
//! The last vector of a row ends where the row does, so some slots are folded twice, to the same result.

use std::mem::MaybeUninit;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::band::Band;
use super::unrolls;
use crate::memory::output::Results;
use crate::memory::scratch::{Scratch, Uninit, cast};
use crate::operators::{Counted, Operator, PARTIAL_BYTES};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::scan::GROUP;
use crate::simd::{LINE, Vector, Word, keep_rolled, lanes, splat, zero_extend};
use crate::tuning::BAND;

/// The most rows of a leaf: few enough that an ordinal and a count fit in a byte. Folded in bands of at least
/// [`BAND`], they keep a float sum within its error bound.
pub(crate) const LEAF_ROWS: usize = 252;

/// The partials of a leaf.
pub(crate) struct Partials<'a> {
    pub(super) partials: &'a mut Uninit,
    /// If some block of the leaf has been `masked`: the elements that such blocks gave each lane.
    pub(super) counts: &'a mut Uninit,
    /// The slots of a row, and how many it has with its padding, which fill a vector.
    pub(crate) slots: usize,
    pub(crate) padded: usize,
    /// The rows of the leaf's other blocks, in which every element counts.
    pub(crate) whole_rows: usize,
    pub(crate) masked: bool,
}

impl<'a> Partials<'a> {
    /// For up to `slots` slots, which make whole groups, of elements of `size` bytes.
    pub(crate) fn new(scratch: &mut Scratch<'a>, slots: usize, size: usize) -> Self {
        let (partials, counts) = (scratch.take(slots * PARTIAL_BYTES), scratch.take(slots * size));
        Self { partials, counts, slots: 0, padded: 0, whole_rows: 0, masked: false }
    }

    /// The partial and the counts of the `number`-th vector, and the slot of its first lane.
    ///
    /// # Safety
    ///
    /// The leaf has been folded by `O` on `S`, and has such a vector.
    #[inline(always)]
    unsafe fn get<S: Simd, O: Operator>(
        &self,
        simd: S,
        number: usize,
    ) -> (&O::Partial<S>, Vector<O::Word, S>, usize) {
        let lanes = lanes::<O::Word, S>();
        // SAFETY: the caller's contract.
        unsafe {
            let mut counts = splat(simd, O::Word::wrap(self.whole_rows as i64));
            if self.masked {
                counts += *self.counts.as_ptr().cast::<Vector<O::Word, S>>().add(number);
            }
            (
                &*self.partials.as_ptr().cast::<O::Partial<S>>().add(number),
                counts,
                (number * lanes).min(self.padded - lanes),
            )
        }
    }
}

/// Some rows of a leaf, and some vectors of each.
pub(crate) struct Block<'a> {
    /// Row `n` starts `rows[n]` bytes from `start`.
    pub(crate) start: *const u8,
    pub(crate) rows: &'a [isize],
    pub(crate) ordinals: &'a [u8],
    /// An element's index is the sum of this, its row's index and its slot's. No slot has one where each is a slice.
    pub(crate) first_index: isize,
    pub(crate) row_indices: &'a [isize],
    pub(crate) slot_indices: &'a [isize],
    pub(crate) vectors: Range<usize>,
    /// Whether these are the leaf's first rows, and whether no block above them was masked.
    pub(crate) first: bool,
    pub(crate) first_masked: bool,
    /// The rows that the operator folds at once: at most [`GATHERED_BAND`](crate::tuning::GATHERED_BAND).
    pub(crate) band: usize,
    /// If the block is *masked*: a bit for each slot, in whole groups for each row, and one more group at the end. Otherwise it is empty.
    pub(crate) included: &'a [u64],
    pub(crate) ahead: Ahead<'a>,
}

/// What to prefetch at each load: for row `n` and the `v`-th vector of the block, `start + rows[n] + v · pace`.
#[derive(Clone, Copy)]
pub(crate) struct Ahead<'a> {
    pub(crate) start: *const u8,
    pub(crate) rows: &'a [isize],
    pub(crate) pace: isize,
}

/// Adds a block to the partials. If the block is masked, it excludes elements whose magnitude is above `limit` too.
///
/// # Safety
///
/// Each row has `partials.padded` elements that can be read. Unless the block is the first, its vectors have been
/// folded for the rows before it, by this operator, and some of those were masked unless it is the `first_masked`.
#[inline]
pub(crate) unsafe fn fold<O: Operator>(
    isa: Isa,
    op: O,
    limit: O::Word,
    block: &Block<'_>,
    partials: &mut Partials<'_>,
) {
    assert!(block.ordinals.len() == block.rows.len() && block.ahead.rows.len() >= block.rows.len());
    assert!(
        block.included.is_empty()
            || block.included.len() > block.rows.len() * partials.padded.div_ceil(GROUP)
    );
    // SAFETY: the caller's contract.
    unsafe { dispatch!(isa, <O> fold_kernel(op, limit, block, partials)) }
}

#[inline(always)]
unsafe fn fold_kernel<S: Simd, O: Operator>(
    simd: S,
    op: O,
    limit: O::Word,
    block: &Block<'_>,
    partials: &mut Partials<'_>,
) {
    const {
        assert!(
            size_of::<O::Partial<S>>() <= PARTIAL_BYTES * lanes::<O::Word, S>()
                && align_of::<O::Partial<S>>() <= LINE
        )
    };
    let counts = &mut cast(partials.counts, block.vectors.end)[block.vectors.clone()];
    let (padded, masked) = (partials.padded, !block.included.is_empty());
    let partials = &mut cast(partials.partials, block.vectors.end)[block.vectors.clone()];
    let mut top = 0;
    while top < block.rows.len() {
        let height = block.band.min(block.rows.len() - top);
        let band = Band { simd, block, top, height, padded, limit };
        // SAFETY: the caller's contract, and the bands come in order.
        unsafe {
            if masked {
                band.fold::<O, true>(op, partials, counts);
            } else if const { unrolls::<S, O>() } && height == BAND {
                // With its height as a constant, it is unrolled.
                Band { height: BAND, ..band }.fold::<O, false>(op, partials, counts);
            } else {
                band.fold::<O, false>(op, partials, counts);
            }
        }
        top += height;
    }
}

/// What each slot of a leaf stands for.
pub(crate) struct Slots<'a> {
    /// The accumulator of each slot.
    pub(crate) slices: &'a [u16],
    /// An element's index is the sum of `first_index`, its slot's index and its ordinal's.
    pub(crate) first_index: usize,
    pub(crate) slot_indices: &'a [isize],
    pub(crate) ordinal_indices: &'a [isize],
}

/// Adds the partial of each slot to the accumulator of its slice.
///
/// # Safety
///
/// The leaf has been folded by this operator.
#[inline]
pub(crate) unsafe fn widen<O: Operator>(
    isa: Isa,
    op: O,
    partials: &Partials<'_>,
    slots: &Slots<'_>,
    accumulators: &mut [Counted<O::Accumulator>],
) {
    // SAFETY: the caller's contract.
    unsafe { dispatch!(isa, <O> widen_kernel(op, partials, slots, accumulators)) }
}

#[inline(always)]
unsafe fn widen_kernel<S: Simd, O: Operator>(
    simd: S,
    op: O,
    partials: &Partials<'_>,
    slots: &Slots<'_>,
    accumulators: &mut [Counted<O::Accumulator>],
) {
    let lanes = lanes::<O::Word, S>();
    for number in 0..partials.slots.div_ceil(lanes) {
        // SAFETY: the caller's contract.
        let (partial, counts, start) = unsafe { partials.get::<S, O>(simd, number) };
        for slot in number * lanes..partials.slots.min(start + lanes) {
            keep_rolled();
            let index_of = |ordinal: usize| {
                slots.first_index.wrapping_add_signed(
                    slots.slot_indices[slot].wrapping_add(slots.ordinal_indices[ordinal - 1]),
                )
            };
            let own = Counted {
                accumulator: op.widen::<S>(partial, slot - start, index_of),
                count: zero_extend(counts[slot - start]),
            };
            accumulators[usize::from(slots.slices[slot])].merge(op, own);
        }
    }
}

/// Fills `results` with that of each slot, where a slot is a whole slice and its indices rise by one from `first_index`.
/// Short slices would spend most of their time on accumulators.
///
/// # Safety
///
/// The leaf has been folded by this operator.
#[inline]
pub(crate) unsafe fn finish<O: Operator>(
    isa: Isa,
    op: O,
    partials: &Partials<'_>,
    first_index: usize,
    results: &mut Results<'_>,
) {
    (results.len, results.size) = (partials.slots, size_of::<O::Result>());
    let (pairs, [first, second]) = (results.pairs, results.words::<O::Result>(partials.padded));
    // SAFETY: the caller's contract.
    unsafe {
        dispatch!(isa, <O> finish_kernel::<_, _, 0>(op, partials, first_index, first));
        if const { O::PAIRS } && pairs {
            dispatch!(isa, <O> finish_kernel::<_, _, 1>(op, partials, first_index, second));
        }
    }
}

#[inline(always)]
unsafe fn finish_kernel<S: Simd, O: Operator, const RESULT: usize>(
    simd: S,
    op: O,
    partials: &Partials<'_>,
    first_index: usize,
    results: &mut [MaybeUninit<O::Result>],
) {
    let lanes = lanes::<O::Word, S>();
    for number in 0..partials.slots.div_ceil(lanes) {
        // SAFETY: the caller's contract.
        let (partial, counts, start) = unsafe { partials.get::<S, O>(simd, number) };
        // The compiler turns this loop into instructions on vectors, if it can see that it doesn't write to the partial.
        let mut own = [MaybeUninit::uninit(); GROUP];
        for (lane, result) in own[..lanes].iter_mut().enumerate() {
            let accumulator =
                op.widen::<S>(partial, lane, |ordinal| first_index.wrapping_add(ordinal).wrapping_sub(1));
            result.write(op.finish(accumulator, (zero_extend(counts[lane]) as u8).into())[RESULT]);
        }
        results[start..][..lanes].copy_from_slice(&own[..lanes]);
    }
}
