//! Choosing among the three top-k algorithms. The files of `shaders/topk/` explain them.
//!
//! | Algorithm | For |
//! |---|---|
//! | Insert | A small k of short slices |
//! | Filter | A small k of long slices |
//! | Radix | All others |

use argreduce_core::backend::{Capability, Geometry, Problem};
use argreduce_core::{Error, Result};

use super::teams::{Teams, abreast, floor_power_of_two};
use super::{SPARE_TOTALS, Shape, Strategy};
use crate::operation::Operation;
use crate::traversal::Traversal;
use crate::tuning::{self, MAX_ORDINALS, THREADS, Tuning};

/// The bytes of an entry of a list.
const ENTRY: u64 = 16;

/// The places that a thread of `merge_runs.wgsl` fills.
const PLACES: u64 = 4;

/// The longest list, whose merge then has fewer workgroups than one side of a grid.
const MAX_LIST: u64 = 1 << 25;

/// The notes that `select.wgsl` keeps on a slice, besides one for each part.
const NOTES: u64 = 5;

/// The most parts of one dispatch of a radix selection, and the most positions of each. Lavapipe's limit on loops rests on that.
const MAX_SELECT_PARTS: u64 = 1024;
const MAX_SELECT_CHUNK: u64 = 1 << 17;

/// The digits of a key of `width` bytes and the bins of each, as in `threshold.wgsl`.
pub(crate) fn digits_and_bins(width: u64) -> (u64, u64) {
    let bits = if width >= 4 { 11 } else { 8 };
    ((8 * width).div_ceil(bits), 1 << bits)
}

/// The candidates that a thread of `sort_runs.wgsl` holds.
fn items(width: u64) -> u64 {
    if width == 8 { 4 } else { 8 }
}

/// The dispatch that reads the input.
pub(super) fn teams(operation: &Operation, geometry: &Geometry, k: u64, tuning: &Tuning) -> Teams {
    let (slices, len, abreast) = (geometry.slices() as u64, geometry.len() as u64, abreast(geometry));
    let (shader, topk) = (|traversal| operation.shader(traversal), tuning.topk(slices));
    // Each sweep of a slice finds as many winners as a thread keeps. Only insertion reads neighbouring slices side by side.
    let sweeps = k.div_ceil(tuning::MAX_KEPT);
    let most = topk.max_insert_len.saturating_mul(abreast.min(tuning::MIN_ABREAST));
    if k <= topk.max_insert_k && len * sweeps <= most.min(MAX_ORDINALS) {
        let [least, most] = tuning::INSERT_SHARES.map(|share| len.div_ceil(share).next_power_of_two());
        let mut lanes = floor_power_of_two(tuning::ROW_WAVES.one / slices).clamp(least, most).min(THREADS);
        // With two winners a thread on average, hardly any sweeps twice.
        let ample = k.div_ceil(2).next_power_of_two();
        if sweeps > 1 && (lanes > 1 || len >= tuning::INSERT_AMPLE_SHARE * ample) {
            lanes = lanes.max(ample);
        }
        let gap = abreast.min(THREADS / lanes).next_power_of_two();
        return Teams::new(
            shader(Traversal::Insert {
                kept: if lanes >= ample { k.min(tuning::MAX_KEPT) } else { k.div_ceil(sweeps) },
            }),
            lanes,
            gap,
            MAX_ORDINALS,
        );
    }
    if k <= topk.max_filter_k && len > topk.short_sort {
        let chunk = len.div_ceil(topk.filter_groups.div_ceil(slices)).max(8 * k);
        let chunk = chunk.next_multiple_of(topk.min_chunk).min(MAX_ORDINALS);
        return Teams::new(shader(Traversal::Filter { merging: false }), THREADS, 1, chunk);
    }
    let parts = if len <= topk.whole_selection { 1 } else { (topk.select_groups / slices).max(1) };
    // Two parts don't pay for their dispatches.
    let chunk = len.div_ceil(if parts > 2 { parts } else { 1 }).max(1).next_multiple_of(topk.min_chunk);
    Teams::new(shader(Traversal::Select), THREADS, 1, chunk.min(MAX_SELECT_CHUNK))
}

/// Teams that sort runs of `len` candidates, or of as many as a workgroup holds.
fn sorting_teams(operation: &Operation, len: u64, abreast: u64) -> Teams {
    let items = items(operation.width());
    let lanes = len.div_ceil(items).next_power_of_two().min(THREADS);
    let gap = abreast.min(THREADS / lanes).next_power_of_two();
    Teams::new(operation.shader(Traversal::SortRuns), lanes, gap, lanes * items)
}

/// Teams that fill `len` places from sorted runs.
pub(super) fn run_merging_teams(operation: &Operation, len: u64) -> Teams {
    let lanes = len.div_ceil(PLACES).next_power_of_two().min(THREADS);
    Teams::new(operation.shader(Traversal::MergeRuns), lanes, 1, lanes * PLACES)
}

/// The most entries of a workspace. They are one binding, and leave room in the buffer for the counters.
fn most_entries(tuning: &Tuning) -> u64 {
    tuning.binding.min(tuning.buffer / 2) / ENTRY
}

impl Strategy {
    pub(super) fn for_topk(mut self, problem: &Problem, shape: &Shape, tuning: &Tuning) -> Self {
        let (k, unsorted) = (self.results, problem.needs(Capability::Unsorted));
        if self.first.shader.traversal == Traversal::Select {
            return self.for_radix(problem, shape, tuning);
        }
        let most =
            (MAX_ORDINALS / k).min(tuning.topk(shape.slices).filter_groups.div_ceil(shape.slices).max(8));
        let splits = self.count_parts(shape, most.min(self.room(tuning) / k));
        if self.parts > 0 {
            let shader = self.operation.shader(Traversal::Filter { merging: true });
            self.merge = Some(Teams::new(shader, THREADS, 1, MAX_ORDINALS));
        }
        if unsorted {
            (self.sort, self.parts) = (Some(sorting_teams(&self.operation, k, 1)), self.parts.max(1));
        }
        self.list = k;
        let room = self.room(tuning).min(if splits || unsorted { u64::MAX } else { SPARE_TOTALS });
        self.batched(self.parts * k, room)
    }

    fn for_radix(mut self, problem: &Problem, shape: &Shape, tuning: &Tuning) -> Self {
        let (k, len, unsorted) = (self.results, shape.len, problem.needs(Capability::Unsorted));
        let splits = self.count_parts(shape, MAX_SELECT_PARTS);
        let longest = ((most_entries(tuning) - NOTES - self.parts) / 2).min(MAX_LIST);
        self.list = k.div_ceil(tuning.topk(shape.slices).rounds).min(longest);
        let sort = sorting_teams(&self.operation, self.list, 1);
        self.sort = Some(sort);
        self.merge =
            (!unsorted && self.list > sort.chunk).then(|| run_merging_teams(&self.operation, self.list));

        // There is no selection where the slice takes no more sorting than its survivors would, or not much.
        let is_short = len <= tuning.topk(shape.slices).short_sort;
        let most_survive = k >= len || (2 * k > len && len <= THREADS * items(self.operation.width()));
        if self.list == k && (is_short || most_survive && !unsorted) {
            self.sort_input = Some(sorting_teams(&self.operation, len.max(k), abreast(problem.geometry())));
        }

        let lists = if self.merge.is_some() { 2 } else { 1 };
        let slice_totals = lists * self.list + NOTES + self.parts;
        let strategy = match self.sort_input {
            Some(_) if lists == 1 && self.parts == 0 => self,
            Some(_) if lists == 1 && !splits => self.batched(slice_totals, SPARE_TOTALS),
            _ => self.batched(slice_totals, self.room_for_lists(problem, shape, tuning)),
        };
        let (_, bins) = digits_and_bins(strategy.operation.width());
        let histograms = if splits { tuning.workspace / 4 } else { 4 * SPARE_TOTALS } / bins;
        let slices = if strategy.parts > 0 { histograms.clamp(1, strategy.batch) } else { 0 };
        Self { counters: slices * bins, ..strategy }
    }

    /// The merge of two shards, whose lists both go through the workspace.
    pub(super) fn for_shards(self, problem: &Problem, shape: &Shape, tuning: &Tuning) -> Result<Self> {
        let most = (most_entries(tuning) / 2).min(MAX_LIST / 2);
        if shape.len > most {
            return Err(Error::Unsupported(format!(
                "this wgpu device merges top-ks with a k of up to {most}, not {}",
                shape.len
            )));
        }
        Ok(self.batched(2 * shape.len, self.room_for_lists(problem, shape, tuning)))
    }

    /// The entries of a workspace that has a list for each slice: the usual, or twice the size of the results.
    fn room_for_lists(&self, problem: &Problem, shape: &Shape, tuning: &Tuning) -> u64 {
        let bytes =
            shape.slices * self.results * (problem.output_dtype().size() as u64 + self.operation.width());
        self.room(tuning).max(2 * bytes / ENTRY).min(most_entries(tuning))
    }
}
