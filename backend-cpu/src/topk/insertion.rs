//! Top-k by insertion: each slice has a lane, and the best k so far are k vectors, best first.
//!
//! A batch of slices is read a [panel](crate::memory::panel) at a time, in the order of the tie rule, and each row of it is
//! [inserted](crate::topk::loops::insert) with no branch on any one element. That takes up to k steps an element, but a step
//! serves all lanes, and a slice costs nothing to start or end.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::backend::{Capability, Problem};

use super::loops::insert::{self, Lists, TaggedRows};
use super::selection::{Selection, Winners};
use crate::memory::operand::{Sink, pieces, runs};
use crate::memory::panel::{Batches, PANEL_ROWS, Panel, RowIs, lie_side_by_side};
use crate::memory::scratch::{Scratch, Table, filled};
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;
use crate::simd::{LINE, Word};
use crate::threads::{Sharing, spread};
use crate::tuning::{CHUNK_BYTES, INSERTED_WIDTH};

/// The buffers of one thread.
pub(super) struct Buffers<'s, W> {
    batches: Batches,
    /// The positions of a panel.
    height: usize,
    panel: Panel<'s>,
    /// The words from one place of the lists to the next.
    pitch: usize,
    lists: [&'s mut [MaybeUninit<W>]; 2],
    /// Under lengths or a mask: a bit for each element of a panel, and each slice's length and offset in the mask.
    included: Table<'s, u64>,
    lengths: Table<'s, usize>,
    mask_offsets: Table<'s, isize>,
}

impl<'s, W: Word> Buffers<'s, W> {
    pub(super) fn new(scratch: &mut Scratch<'s>, isa: Isa, sharing: Sharing, problem: &Problem) -> Self {
        let (geometry, size, batches) = (problem.geometry(), size_of::<W>(), batches(sharing, problem));
        let slots = batches.width.next_multiple_of(LINE / size);
        let most = (2 * CHUNK_BYTES / (slots * size)).clamp(1, PANEL_ROWS);
        let height = geometry.len().div_ceil(geometry.len().div_ceil(most));
        // With an odd number of cache lines to a place, the places don't compete for the same sets of the cache.
        let (pitch, masked) = (slots | (LINE / size), usize::from(problem.is_masked()));
        Self {
            batches,
            height,
            panel: Panel::new(scratch, isa, size, (batches.width, height), RowIs::Position),
            pitch,
            lists: std::array::from_fn(|_| scratch.take(pitch * super::places(problem))),
            included: scratch.table(masked * height * slots.div_ceil(GROUP)),
            lengths: scratch.table(masked * slots),
            mask_offsets: scratch.table(masked * slots),
        }
    }
}

fn batches(sharing: Sharing, problem: &Problem) -> Batches {
    let (geometry, size) = (problem.geometry(), problem.dtype().size());
    let bytes =
        (CHUNK_BYTES / geometry.len()).max(if lie_side_by_side(geometry) { INSERTED_WIDTH } else { 0 });
    let bytes = bytes.min(geometry.slices().saturating_mul(size).div_ceil(sharing.fewest_jobs()));
    Batches::new(
        geometry,
        if sharing == Sharing::Forced { 5 } else { bytes.max(1).next_multiple_of(LINE) / size },
    )
}

/// # Safety
///
/// The caller has sole use of the outputs, the elements are `W`, and `scratch` has the [`Buffers`].
#[inline(never)]
pub(super) unsafe fn run<W: Word>(selection: &Selection<'_>, sharing: Sharing, scratch: Scratch<'_>) {
    spread(sharing.threads(), batches(sharing, selection.problem).count(), scratch, &|jobs, mut scratch| {
        let mut buffers = Buffers::<W>::new(&mut scratch, selection.isa, sharing, selection.problem);
        // SAFETY: the caller's contract, and each batch comes once.
        jobs.flatten().for_each(|number| unsafe { batch(selection, number, &mut buffers) });
    });
}

/// # Safety
///
/// No other thread is writing the results of this batch.
unsafe fn batch<W: Word>(selection: &Selection<'_>, number: usize, buffers: &mut Buffers<'_, W>) {
    let Buffers { batches, height, panel, pitch, lists, included, lengths, mask_offsets } = buffers;
    let (input, backwards, slices) = (&selection.input, selection.later_wins, batches.get(number));
    let [keys, tags] = lists.each_mut().map(|memory| filled(memory, *pitch * selection.k, W::MIN));
    let mut lists = Lists { keys, tags, pitch: *pitch, slots: slices.len(), seen: 0 };
    if selection.problem.is_masked() {
        locate(selection, slices.clone(), lengths, mask_offsets);
    }

    let mut all = pieces(0..input.len, *height);
    let mut take = || if backwards { all.next_back() } else { all.next() };
    let (mut next, after) = (take(), batches.get((number + 1).min(batches.count() - 1)).start);
    while let Some(positions) = std::mem::replace(&mut next, take()) {
        let ahead = next
            .as_ref()
            .map_or((after, if backwards { input.len } else { 0 }), |next| (slices.start, next.start));
        // SAFETY: that is a batch, and top-k has one axis.
        let gathered = unsafe { panel.read(input, slices.clone(), positions.clone(), ahead) };
        if selection.problem.is_masked() {
            // SAFETY: those are positions, and the tables are those of the batch.
            unsafe { include(selection, positions.clone(), lengths, mask_offsets, included) };
        }
        let (first_tag, step) = (selection.tag::<W>(positions.start).into(), selection.step);
        let rows = TaggedRows { gathered, count: positions.len(), first_tag, step, backwards, included };
        insert::insert(selection.isa, &selection.keying, rows, &mut lists);
    }
    if !selection.sorted {
        insert::sort_by_tag(selection.isa, &mut lists);
    }
    // SAFETY: the caller's contract.
    unsafe { selection.write(slices, Winners { keys: lists.keys, tags: lists.tags, apart: [1, *pitch] }) };
}

/// Lists the length of each of `slices`, and where it starts in the mask.
fn locate(
    selection: &Selection<'_>,
    slices: Range<usize>,
    lengths: &mut Table<'_, usize>,
    offsets: &mut Table<'_, isize>,
) {
    lengths.clear();
    offsets.clear();
    selection.exclusions.lengths(slices.clone(), lengths);
    let across = selection.operands.mask().map_or(selection.input.across, |mask| mask.across());
    for run in runs(across, slices) {
        offsets.extend(run.steps.len(), |step| run.offset + step as isize * across.inner().stride());
    }
}

/// Sets `bits` to a bit for each slice, in whole groups, for each of `positions`.
///
/// # Safety
///
/// The tables are those that [`locate`] gives, and the slices have these positions.
unsafe fn include(
    selection: &Selection<'_>,
    positions: Range<usize>,
    lengths: &[usize],
    offsets: &[isize],
    bits: &mut Table<'_, u64>,
) {
    fn pack<T: Copy>(items: &[T], test: impl Fn(T) -> bool) -> u64 {
        items.iter().rev().fold(0, |word, &item| 2 * word + u64::from(test(item)))
    }
    let problem = selection.problem;
    bits.clear();
    for position in positions {
        let index = problem.geometry().index(position);
        for (lengths, offsets) in lengths.chunks(GROUP).zip(offsets.chunks(GROUP)) {
            let admitted =
                if problem.needs(Capability::Lengths) { pack(lengths, |length| index < length) } else { !0 };
            let unmasked = match selection.operands.mask() {
                None => !0,
                Some(mask) if problem.needs(Capability::BoolMask) => {
                    let start = Sink::new(mask, 1).address(0).wrapping_offset(mask.along().at(position));
                    // SAFETY: the caller's contract, and there is a byte for each element.
                    pack(offsets, |offset| unsafe { *start.wrapping_offset(offset) != 0 })
                }
                Some(mask) => {
                    let start = Sink::new(mask, 4)
                        .address(0)
                        .cast::<u32>()
                        .wrapping_offset(mask.along().at(index / 32));
                    // SAFETY: the caller's contract, and there is a bit for each element.
                    pack(offsets, |offset| unsafe { *start.wrapping_offset(offset) >> (index % 32) & 1 == 1 })
                }
            };
            bits.push(admitted & unmasked);
        }
    }
}
