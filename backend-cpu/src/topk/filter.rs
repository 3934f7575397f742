//! Top-k by a filter: only the elements that reach a threshold become [candidates](super::candidates).
//!
//! When a list is full it is cut to its best k, and the threshold rises to the worst of them. At the end it is sorted. The
//! list is in the order of the positions until then, so an unsorted result needs only one more cut.
//!
//! A contiguous slice is read in place, and any other by [panels](crate::memory::panel), together with the slices that lie
//! beside it. Where slices are too few for the threads, each takes a part, and the parts' candidates are filtered again.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::Result;
use argreduce_core::backend::Problem;

use super::candidates::{Candidates, Progress, capacity};
use super::loops::append::TaggedRun;
use super::loops::bound;
use super::radix::List;
use super::selection::{Selection, Winners};
use crate::memory::mask::MASKED_PIECE;
use crate::memory::operand::pieces;
use crate::memory::panel::{Batches, Panel, RowIs, lie_side_by_side};
use crate::memory::scratch::{Scratch, Table, Uninit, filled};
use crate::simd::Word;
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;
use crate::threads::{Sharing, collect, spread};
use crate::tuning::{GATHERED_BYTES, PANEL_WIDTH, TILE_SLICES, TOPK_PIECE};

/// The buffers of one thread.
pub(super) struct Buffers<'s, K> {
    batches: Batches,
    /// The positions that are read at a time, and where they are copied to unless they are contiguous.
    height: usize,
    panel: Option<Panel<'s>>,
    /// If there is a mask: a bit for each of those positions.
    included: &'s mut [MaybeUninit<u64>],
    piles: &'s mut Uninit,
    /// The lists of a batch, `capacity` words apart.
    capacity: usize,
    keys: &'s mut [K],
    tags: &'s mut [K],
    progress: Table<'s, Progress>,
    spare: List<'s, K>,
}

fn batches(problem: &Problem) -> Batches {
    let geometry = problem.geometry();
    let together = lie_side_by_side(geometry) && geometry.along().linear() != Some(1);
    Batches::new(geometry, if together { PANEL_WIDTH / problem.dtype().size() } else { 1 })
}

impl<'s, K: Word> Buffers<'s, K> {
    pub(super) fn new(scratch: &mut Scratch<'s>, isa: Isa, problem: &Problem) -> Self {
        let (geometry, size, k, batches) =
            (problem.geometry(), problem.dtype().size(), super::places(problem), batches(problem));
        let in_place = geometry.along().linear() == Some(1) || geometry.is_empty();
        let most = if in_place {
            TOPK_PIECE / size
        } else {
            (GATHERED_BYTES / (batches.width * size)).min(TILE_SLICES)
        };
        let height = (most.min(MASKED_PIECE) / GROUP * GROUP).min(geometry.len()).max(1);
        let capacity = capacity(k, geometry.len());
        let [keys, tags, spare_keys, spare_tags] = [batches.width, batches.width, 1, 1].map(|lists| {
            let memory = scratch.take(capacity.saturating_mul(lists));
            filled(memory, memory.len(), K::MIN)
        });
        Self {
            batches,
            height,
            panel: (!in_place).then(|| Panel::new(scratch, isa, size, (batches.width, height), RowIs::Slice)),
            included: scratch.take(if problem.is_masked() { height.div_ceil(GROUP) } else { 0 }),
            piles: scratch.take(bound::words(k) * size),
            capacity,
            keys,
            tags,
            progress: scratch.table(batches.width),
            spare: List { keys: spare_keys, tags: spare_tags, len: 0 },
        }
    }

    /// Calls `work` with the candidates of the `number`-th slice of a batch.
    #[inline]
    fn with(
        &mut self,
        selection: &Selection<'_>,
        number: usize,
        work: impl FnOnce(&mut Candidates<'_, '_, K>, &mut Uninit),
    ) {
        let (Progress { len, threshold }, own) =
            (self.progress[number], number * self.capacity..(number + 1) * self.capacity);
        let list = List { keys: &mut self.keys[own.clone()], tags: &mut self.tags[own], len };
        let mut candidates = Candidates { selection, list, threshold, spare: &mut self.spare };
        work(&mut candidates, self.piles);
        self.progress[number] = candidates.progress();
    }

    fn clear(&mut self, selection: &Selection<'_>, slices: usize) {
        self.progress.clear();
        self.progress.fill_to(slices, Progress { len: 0, threshold: Some(selection.keying.lowest()) });
    }

    /// Starts afresh, and lists at least the best k of `positions` for each slice of a batch.
    fn filter(&mut self, selection: &Selection<'_>, batch: usize, positions: Range<usize>) {
        let (input, exclusions, slices) = (&selection.input, &selection.exclusions, self.batches.get(batch));
        self.clear(selection, slices.len());
        let admitted = slices.clone().map(|slice| exclusions.admitted(slice, positions.clone()));
        let all = admitted.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let (mut panel, included) = (self.panel.take(), std::mem::take(&mut self.included));
        for piece in pieces(all.clone(), self.height) {
            let gathered = panel.as_mut().map(|panel| {
                let next = self.batches.get((batch + 1).min(self.batches.count() - 1)).start;
                let ahead =
                    if piece.end < all.end { (slices.start, piece.end) } else { (next, positions.start) };
                // SAFETY: that is a batch, and top-k has one axis.
                unsafe { panel.read(input, slices.clone(), piece.clone(), ahead) }
            });
            for (number, slice) in slices.clone().enumerate() {
                let own = exclusions.admitted(slice, piece.clone());
                if own.is_empty() {
                    continue;
                }
                let bytes = match gathered {
                    Some(rows) => {
                        &rows.bytes[number * rows.pitch + (own.start - piece.start) * input.size..]
                            [..own.len() * input.size]
                    }
                    None => input.along(slice, own.clone(), &mut []),
                };
                let included = exclusions.has_mask().then(|| {
                    let words = filled(included, own.len().div_ceil(GROUP), 0);
                    exclusions.included(slice, own.clone(), words);
                    &*words
                });
                let run = TaggedRun {
                    bytes,
                    included,
                    first_tag: selection.tag::<K>(own.start).into(),
                    step: selection.step,
                };
                self.with(selection, number, |candidates, piles| candidates.filter(run, piles));
            }
        }
        (self.panel, self.included) = (panel, included);
    }

    /// # Safety
    ///
    /// No other thread is writing the results of this batch.
    unsafe fn finish(&mut self, selection: &Selection<'_>, batch: usize) {
        (0..self.progress.len())
            .for_each(|number| self.with(selection, number, |candidates, _| candidates.finish()));
        let winners = Winners { keys: self.keys, tags: self.tags, apart: [self.capacity, 1] };
        // SAFETY: the caller's contract.
        unsafe { selection.write(self.batches.get(batch), winners) };
    }
}

/// # Safety
///
/// The caller has sole use of the outputs, and `scratch` has the [`Buffers`].
#[inline(never)]
pub(super) unsafe fn run<K: Word>(
    selection: &Selection<'_>,
    sharing: Sharing,
    scratch: Scratch<'_>,
) -> Result<()> {
    let (batches, len, threads) = (batches(selection.problem), selection.input.len, sharing.threads());
    let parts = match sharing {
        _ if threads == 1 => 1,
        Sharing::Forced => len.min(3),
        _ => {
            let least =
                (TOPK_PIECE / selection.input.size / batches.width).max(selection.k.saturating_mul(8));
            threads.div_ceil(batches.count()).min(len / least)
        }
    };
    if parts > 1 {
        // SAFETY: the caller's contract.
        return unsafe { run_parts::<K>(selection, threads, parts, scratch) };
    }
    spread(threads, batches.count(), scratch, &|jobs, mut scratch| {
        let mut buffers = Buffers::<K>::new(&mut scratch, selection.isa, selection.problem);
        for batch in jobs.flatten() {
            buffers.filter(selection, batch, 0..len);
            // SAFETY: the caller's contract, and each batch comes once.
            unsafe { buffers.finish(selection, batch) };
        }
    });
    Ok(())
}

/// [`run`], with each slice cut into some `parts`.
#[inline(never)]
unsafe fn run_parts<K: Word>(
    selection: &Selection<'_>,
    threads: usize,
    parts: usize,
    mut scratch: Scratch<'_>,
) -> Result<()> {
    let (batches, len, k) = (batches(selection.problem), selection.input.len, selection.k);
    let (part, each) = (len.div_ceil(parts), 2 * k * batches.width);
    // A job leaves k keys and k tags for each slice.
    let kept = collect(
        threads,
        (batches.count() * parts, each),
        K::MIN,
        scratch.lend(),
        |job, kept, mut scratch| {
            let (mut buffers, start) = (
                Buffers::<K>::new(&mut scratch, selection.isa, selection.problem),
                len.min(job % parts * part),
            );
            buffers.filter(selection, job / parts, start..start + part.min(len - start));
            for (number, kept) in kept.chunks_mut(2 * k).take(buffers.progress.len()).enumerate() {
                buffers.with(selection, number, |candidates, _| {
                    candidates.cut();
                    let List { keys, tags, len } = &candidates.list;
                    kept[..*len].copy_from_slice(&keys[..*len]);
                    kept[k..][..*len].copy_from_slice(&tags[..*len]);
                });
            }
        },
    )?;
    let threads = threads.min(size_of_val(&kept[..]) / (TOPK_PIECE / 4));
    spread(threads, batches.count(), scratch, &|jobs, mut scratch| {
        let mut buffers = Buffers::<K>::new(&mut scratch, selection.isa, selection.problem);
        for batch in jobs.flatten() {
            buffers.clear(selection, batches.get(batch).len());
            for number in 0..buffers.progress.len() {
                for kept in kept.chunks(each).skip(batch * parts).take(parts) {
                    let (keys, tags) = kept[number * 2 * k..][..2 * k].split_at(k);
                    let len = tags.partition_point(|&tag| tag != K::MIN);
                    buffers.with(selection, number, |candidates, _| {
                        candidates.extend(&keys[..len], &tags[..len])
                    });
                }
            }
            // SAFETY: the caller's contract, and each batch comes once.
            unsafe { buffers.finish(selection, batch) };
        }
    });
    Ok(())
}
