//! The launches of a top-k with a large k: radix selection, and then a sort of the elements that survive it.

use argreduce_core::backend::{Capability, Problem};

use super::{
    BATCH, Force, LARGEST_BLOCK, LONGEST_PART, PART_GRANULE, Target, VECTOR, floor_power_of_two, lie_abreast,
};
use crate::tuning;

/// `THREAD_BINS` of `kernels/topk/threshold.cuh`, and `THREAD_ENTRIES` of `sort.cuh`.
const THREAD_BINS: usize = 8;
const THREAD_ENTRIES: usize = 8;

/// `SPLIT_THREADS` of `kernels/topk/radix.cuh`, and the bits of the digit that so many have bins for.
const SPLIT_THREADS: usize = 256;
const SPLIT_DIGIT_BITS: usize = 11;

/// What the places of a workspace are aligned to.
const ALIGNMENT: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Radix {
    /// `None` where whole slices are sorted.
    pub(crate) selection: Option<Selection>,
    /// `None` where the selection is the result.
    pub(crate) survivors: Option<Survivors>,
    /// For an unsorted result: the selection of exactly k of the survivors.
    pub(crate) second: Option<Selection>,
    pub(crate) sort: Option<Sort>,
    pub(crate) workspace: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Selection {
    pub(crate) block: usize,
    pub(crate) parts: usize,
    pub(crate) part_len: usize,
    /// The launches that take a digit each, if there are several parts. Their state starts the workspace.
    pub(crate) digits: usize,
}

/// The lists that a selection leaves in the workspace, with `room` places for each slice.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Survivors {
    pub(crate) room: usize,
    pub(crate) index_size: usize,
    /// Where each starts, in bytes.
    pub(crate) counts: usize,
    pub(crate) indices: usize,
    pub(crate) values: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sort {
    pub(crate) block: usize,
    /// The threads of a run, and the runs of a slice.
    pub(crate) team: usize,
    pub(crate) runs: usize,
    pub(crate) abreast: bool,
    pub(crate) shared_bytes: usize,
    /// Where the two halves that runs are merged between start in the workspace.
    pub(crate) halves: [usize; 2],
}

impl Radix {
    pub(crate) fn new(problem: &Problem, target: Target) -> Self {
        let (geometry, size, k) = (problem.geometry(), problem.dtype().size(), problem.k());
        let (slices, len, sorted) = (geometry.slices(), geometry.len(), !problem.needs(Capability::Unsorted));
        let sort_threads = match target.force {
            Force::SmallTiles => 64,
            _ => floor_power_of_two(tuning::SORT_BYTES / THREAD_ENTRIES / target.accumulator),
        };
        let run = sort_threads * THREAD_ENTRIES;
        let shortest = if target.force == Force::General { 2 } else { tuning::SORTED_WHOLE };
        let selects = len > shortest && (!sorted || k <= len / 4 * 3);
        let selection = selects.then(|| Selection::new(slices, len, size, target));

        // A size past any memory saturates, and is refused when the workspace is allocated.
        let mut workspace = 0_usize;
        let mut reserve = |bytes_of_a_slice: usize| {
            let end = workspace.saturating_add(slices.saturating_mul(bytes_of_a_slice));
            std::mem::replace(&mut workspace, end.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX))
        };
        reserve(selection.map_or(0, |selection| selection.state_bytes()));

        let spare = k.saturating_mul(2).min(2 * run).next_power_of_two().min(run);
        let room = if len / k >= tuning::SPARE_ROOM_RATIO { spare.max(k) } else { k };
        let index_size = if u32::try_from(len).is_ok() { 4 } else { 8 };
        let survivors = (selects && (sorted || room > k)).then(|| {
            let [counts, indices, values] =
                [8, room.saturating_mul(index_size), room.saturating_mul(size)].map(&mut reserve);
            Survivors { room, index_size, counts, indices, values }
        });
        let second = survivors.filter(|_| !sorted).map(|_| Selection::whole(slices, room, size, target));

        let sort = (sorted || !selects).then(|| {
            let entries = if selects { room } else { len.max(1) };
            let (team, runs) = (entries.min(run).div_ceil(THREAD_ENTRIES), entries.div_ceil(run));
            let abreast = !selects && lie_abreast(geometry);
            let teams = (if abreast { sort_threads } else { tuning::SORT_BLOCK.min(sort_threads) } / team)
                .clamp(1, slices);
            let block = (teams * team).next_multiple_of(32);
            // Two runs need only one half, since their merge goes to the output.
            let halves = [1, 2].map(|fewest| {
                reserve(if runs > fewest { entries.saturating_mul(target.accumulator) } else { 0 })
            });
            let entry = if runs > 1 { target.accumulator } else { (2 * size).clamp(4, 12) };
            Sort { block, team, runs, abreast, shared_bytes: block * (THREAD_ENTRIES + 1) * entry, halves }
        });
        Self { selection, survivors, second, sort, workspace }
    }

    pub(crate) fn name(&self) -> &'static str {
        match (
            self.selection.map(|selection| selection.parts > 1),
            self.sort.is_some_and(|sort| sort.runs > 1),
        ) {
            (None, false) => "topk-sort",
            (None, true) => "topk-sort/runs",
            (Some(false), false) => "topk-radix",
            (Some(false), true) => "topk-radix/runs",
            (Some(true), _) => "topk-radix/split",
        }
    }
}

impl Selection {
    fn new(slices: usize, len: usize, size: usize, target: Target) -> Self {
        let shortest = tuning::PART_BATCHES * SPLIT_THREADS * BATCH * VECTOR / size;
        let wanted = match target.force {
            Force::SmallTiles if slices <= 64 => len / 100,
            _ if slices * 3 < target.multiprocessors && len >= tuning::SPLIT_SELECTION => len / shortest,
            _ if slices < 2 * target.multiprocessors && len >= tuning::LONG_SELECTION => len / shortest,
            _ => 1,
        };
        let parts =
            wanted.min((target.threads() / SPLIT_THREADS / slices).max(2)).max(len.div_ceil(LONGEST_PART));
        if parts <= 1 {
            return Self::whole(slices, len, size, target);
        }
        // Parts count from up to a vector before the slice.
        let part_len = (len + VECTOR).div_ceil(parts).next_multiple_of(PART_GRANULE);
        let (parts, digits) = ((len + VECTOR).div_ceil(part_len), (8 * size).div_ceil(SPLIT_DIGIT_BITS));
        Self { block: SPLIT_THREADS, parts, part_len, digits }
    }

    fn whole(slices: usize, len: usize, size: usize, target: Target) -> Self {
        let batches = len.div_ceil(BATCH * VECTOR / size);
        let largest =
            if slices > 2 * target.multiprocessors { tuning::SELECTION_BLOCK } else { LARGEST_BLOCK };
        Self {
            block: batches.next_power_of_two().clamp(32, largest),
            parts: 1,
            part_len: len + VECTOR,
            digits: 0,
        }
    }

    /// A thread has its bins or its marks, and one more word.
    pub(crate) fn shared_bytes(&self) -> usize {
        self.block * (THREAD_BINS + 1) * size_of::<u32>()
    }

    /// Those of `SplitState` with the counts of its parts.
    fn state_bytes(&self) -> usize {
        let (bins, thresholds) = (self.digits * SPLIT_THREADS * THREAD_BINS * 8, (self.digits + 1) * 32);
        if self.parts > 1 { bins + thresholds + self.parts.div_ceil(2) * 32 } else { 0 }
    }
}

impl Sort {
    /// The entries of a run of the first launch, and of a block of a later one.
    pub(crate) fn run(&self) -> usize {
        self.team * THREAD_ENTRIES
    }
}
