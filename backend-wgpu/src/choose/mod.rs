//! Choosing the dispatches of a run, and a workspace for them. Nothing here touches a device.

pub(crate) mod sample;
pub(crate) mod teams;
pub(crate) mod topk;

use argreduce_core::backend::{self, Problem};
use argreduce_core::{Error, Result};

use crate::memory::check_fits;
use crate::nest::{Field, Limit, Nest};
use crate::operation::Operation;
use crate::operators::Family;
use crate::params::{ALIGNMENT, MAX_COUNT, option};
use crate::shader::Shader;
use crate::traversal::Traversal;
use crate::tuning::{DIGIT_MERGE_FAN, THREADS, Tuning};
use teams::{Teams, merge_teams, name, segment_teams, teams};

/// The totals of one level of a pyramid that make one of the next, as in `segments.wgsl`.
pub(crate) const FAN: u64 = 64;

/// The most parts that the workspace holds for one slice.
const MAX_PARTS: u64 = 1 << 15;

/// The most bytes of totals that one thread of a merge takes, which keeps its loops within lavapipe's limit.
const MAX_MERGED_BYTES: u64 = 1 << 16;

/// The totals that a workspace has where only an unusual mask's windows would make a run need any.
const SPARE_TOTALS: u64 = 1 << 14;

/// How an operation on slices is run. The traversal of [`first`](Self::first) says which schedule it follows.
#[derive(Clone, Debug)]
pub(crate) struct Strategy {
    pub(crate) operation: Operation,
    /// The dispatch that reads the input.
    pub(crate) first: Teams,
    /// The one that merges parts or sorted runs, if any run can have them.
    pub(crate) merge: Option<Teams>,
    /// The one that first merges groups of parts, if there can be many and each takes long.
    pub(crate) group_merge: Option<Teams>,
    /// The one that sorts a top-k's list by key or by index, if any does.
    pub(crate) sort: Option<Teams>,
    /// The one that sorts whole slices, if that saves a radix selection.
    pub(crate) sort_input: Option<Teams>,
    /// The results of each slice, or of each of its segments.
    pub(crate) results: u64,
    /// The totals in one part, or in one round of a radix selection.
    pub(crate) list: u64,
    /// The parts of a slice that the workspace has room for, or 0.
    pub(crate) parts: u64,
    /// With segments, where the parts are a slice's pyramid: the blocks of its lowest level.
    pub(crate) blocks: u64,
    /// The totals that each slice has in the workspace, and the slices that it has room for.
    pub(crate) slice_totals: u64,
    pub(crate) batch: u64,
    /// The workspace's counters.
    pub(crate) counters: u64,
    /// The bytes that an operand may span in one dispatch.
    pub(crate) window: u64,
    /// The most bytes of a binding. The offsets of segments are never cut, so they may span as many.
    pub(crate) binding: u64,
    pub(crate) name: &'static str,
}

/// A problem's sizes, and the loops of its input across slices and along them.
struct Shape {
    slices: u64,
    len: u64,
    across: Nest,
    along: Nest,
}

impl Strategy {
    pub(crate) fn new(mut operation: Operation, problem: &Problem, tuning: &Tuning) -> Result<Self> {
        let geometry = problem.geometry();
        let shape = Shape::new(problem, tuning)?;
        operation.params.total_len = shape.len as u32;
        let plain = |first: Teams| Self {
            operation: operation.clone(),
            first,
            merge: None,
            group_merge: None,
            sort: None,
            sort_input: None,
            results: problem.results() as u64,
            list: 1,
            parts: 0,
            blocks: 0,
            slice_totals: 0,
            batch: shape.slices,
            counters: 0,
            window: tuning.window((shape.slices * shape.len).saturating_mul(operation.width())),
            binding: tuning.binding,
            name: name(first, false),
        };
        Ok(match (problem.operation(), problem.segments()) {
            _ if operation.operator.family == Family::Gather => {
                plain(Teams::new(operation.shader(Traversal::Gather), 1, 1, MAX_COUNT))
            }
            (backend::Operation::MergeTopK, _) => {
                plain(topk::run_merging_teams(&operation, shape.len)).for_shards(problem, &shape, tuning)?
            }
            // The best one is an argmax.
            (backend::Operation::TopK { k: k @ 2.. }, _) => {
                plain(topk::teams(&operation, geometry, k as u64, tuning)).for_topk(problem, &shape, tuning)
            }
            (_, Some(segments)) => plain(segment_teams(&operation, geometry, segments as u64, tuning))
                .for_segments(&shape, tuning),
            _ => plain(teams(&operation, geometry, [&shape.across, &shape.along], tuning))
                .for_parts(&shape, tuning),
        })
    }

    fn for_segments(mut self, shape: &Shape, tuning: &Tuning) -> Self {
        // A slice has two totals to hand on, and its pyramid, which has under twice as many as its lowest level.
        let (room, abreast) =
            (self.room(tuning), shape.slices.min(if self.first.gap > 1 { THREADS } else { 1 }));
        self.blocks = (shape.len / self.first.chunk).min((room / abreast).saturating_sub(2) / 2);
        self.parts = 2 + self.blocks + self.blocks / (FAN - 1);
        self.batched(self.parts, room)
    }

    fn for_parts(mut self, shape: &Shape, tuning: &Tuning) -> Self {
        let merger = self.operation.shader(Traversal::Merge { counted: self.first.shader.counts() });
        let most = (merger.threads * (MAX_MERGED_BYTES / merger.total_bytes())).min(MAX_PARTS);
        let splits = self.count_parts(shape, most.min(self.room(tuning)));
        if self.parts > 0 {
            self.merge = Some(merge_teams(&self.operation, self.first.shader, shape.slices, self.parts));
        }
        let room = self.room(tuning).min(if splits { u64::MAX } else { SPARE_TOTALS });
        // The groups' totals follow the parts.
        let groups = self.parts.div_ceil(DIGIT_MERGE_FAN);
        if groups > 2 && merger.threads < THREADS / 2 && self.parts + groups <= room {
            let teams =
                merge_teams(&self.operation, self.first.shader, shape.slices * groups, DIGIT_MERGE_FAN);
            self.group_merge = Some(Teams { chunk: DIGIT_MERGE_FAN, ..teams });
            return self.batched(self.parts + groups, room);
        }
        self.batched(self.parts, room)
    }

    /// Makes room for up to `most` parts if any run can have them, and says whether every run has.
    fn count_parts(&mut self, shape: &Shape, most: u64) -> bool {
        // The input's windows are known already. A mask's are not, and any number of them fit in two parts.
        let limit =
            first_limit(Field::Input, self.window / self.operation.width() - 1, &shape.across, &shape.along);
        // Each piece has a part or more, and there may be billions, so those past the most are not counted.
        let pieces = shape.along.pieces(MAX_COUNT, &[limit]).take(most as usize).collect::<Vec<_>>();
        let needed: u64 = pieces.iter().map(|piece| self.first.parts(piece.steps())).sum();
        let splits = needed > 1 || finishes_apart(&self.operation);
        if splits || self.operation.params.has(option::MASKS) {
            // One more than needed, for what earlier parts have been merged into.
            self.parts = (needed + 1).min(most);
        }
        self.name = name(self.first, splits);
        splits
    }

    /// The totals that the usual workspace has room for.
    fn room(&self, tuning: &Tuning) -> u64 {
        tuning.workspace / self.first.shader.total_bytes() - 1
    }

    /// Cuts the batch down to the slices that fit in `room` totals, or to one.
    fn batched(&self, slice_totals: u64, room: u64) -> Self {
        let batch = room.checked_div(slice_totals).map_or(self.batch, |fit| fit.clamp(1, self.batch));
        Self { slice_totals, batch, ..self.clone() }
    }

    /// Every shader that a run can need.
    pub(crate) fn shaders(&self) -> impl Iterator<Item = Shader> {
        let first = Some(self.first).filter(|_| self.sort_input.is_none() || self.parts > 0);
        [first, self.merge, self.sort, self.sort_input].into_iter().flatten().map(|teams| teams.shader)
    }

    pub(crate) fn workspace(&self) -> Workspace {
        // It starts at a multiple of 16, which may be inside a larger total's place.
        let (size, totals) = (self.first.shader.total_bytes(), self.batch * self.slice_totals);
        Workspace {
            totals: if totals == 0 { 0 } else { totals * size + size - 16 },
            counters: 4 * self.counters,
        }
    }
}

/// The bytes of the two halves of a workspace. Each has a binding of its own, since only the counters are atomic.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) totals: u64,
    pub(crate) counters: u64,
}

impl Workspace {
    /// One that serves both, in turn.
    pub(crate) fn or(self, other: Self) -> Self {
        Self { totals: self.totals.max(other.totals), counters: self.counters.max(other.counters) }
    }

    /// The counters start where a binding can, and a binding ends with a whole vector.
    pub(crate) fn bytes(self) -> u64 {
        self.totals + if self.counters == 0 { 0 } else { ALIGNMENT + self.counters.next_multiple_of(16) }
    }
}

impl Shape {
    /// It refuses a problem that no run could have buffers for.
    fn new(problem: &Problem, tuning: &Tuning) -> Result<Self> {
        let geometry = problem.geometry();
        let (slices, len) = (geometry.slices() as u64, geometry.len() as u64);
        // Repeats along a broadcast axis are not walked, but they have indices.
        let is_arg = problem.operation() == backend::Operation::Arg;
        let counted = if is_arg { geometry.index_end() as u64 } else { len }.max(problem.k() as u64);
        if counted > u32::MAX.into() {
            return Err(Error::Unsupported(format!(
                "wgpu reduces fewer than 2^32 elements to one result, not {counted}"
            )));
        }
        let along = Nest::new(geometry.len(), [(Field::Input, geometry.along())].into_iter());
        let across = Nest::new(geometry.slices(), [(Field::Input, geometry.across())].into_iter());

        let span = if len == 0 { 0 } else { across.reach(Field::Input) + along.reach(Field::Input) + 1 };
        check_fits(u128::from(span) * problem.dtype().size() as u128, tuning.buffer)?;
        let results =
            u128::from(slices) * problem.segments().unwrap_or(1) as u128 * problem.results() as u128;
        check_fits(results * problem.output_dtype().size() as u128, tuning.buffer)?;
        Ok(Self { slices, len, across, along })
    }
}

/// The lengths and the status word share a binding, so a run that has both always takes two dispatches.
pub(crate) fn finishes_apart(operation: &Operation) -> bool {
    operation.params.has(option::LENGTHS) && operation.params.has(option::STATUS)
}

/// The limit on `inner`, which is cut before `outer`: none if both fit as they are, and else half of the room.
pub(crate) fn first_limit(field: Field, room: u64, outer: &Nest, inner: &Nest) -> Limit {
    let fits = outer.reach(field) + inner.reach(field) <= room;
    Limit { field, room: if fits { room } else { room / 2 } }
}
