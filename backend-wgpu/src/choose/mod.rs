//! Choosing the dispatches of a run, and a workspace for them. Nothing here touches a device.

pub(crate) mod teams;

use argreduce_core::backend::Problem;
use argreduce_core::{Error, Result};

use crate::memory::check_fits;
use crate::nest::{Field, Limit, Nest};
use crate::operators::Operation;
use crate::params::{MAX_COUNT, option};
use crate::shader::{Operator, Traversal};
use crate::tuning::{MAX_ORDINALS, THREADS, Tuning};
use teams::{Teams, merge_teams, name, segment_teams, teams, topk_teams};

/// The totals of one level of a pyramid that make one of the next, as in `segments.wgsl`.
pub(crate) const FAN: u64 = 64;

/// The most parts that the workspace holds for one slice.
const MAX_PARTS: u64 = 1 << 15;

/// How a reduction or a top-k is run.
#[derive(Clone, Debug)]
pub(crate) struct Strategy {
    pub(crate) operation: Operation,
    pub(crate) first: Teams,
    /// The dispatch that merges parts, if any run can have them.
    pub(crate) merge: Option<Teams>,
    /// The results of a top-k for each slice. They are found in rounds of at most `round`.
    pub(crate) k: u64,
    pub(crate) round: u64,
    /// The parts of a slice that the workspace has room for, or 0.
    pub(crate) parts: u64,
    /// The totals in one part.
    pub(crate) list: u64,
    /// With segments, where the parts are a slice's pyramid: the blocks of its lowest level.
    pub(crate) blocks: u64,
    /// The slices that it has room for.
    pub(crate) batch: u64,
    /// The bytes that an operand may span in one dispatch.
    pub(crate) window: u64,
    /// The most bytes of a binding. The offsets of segments are never cut, so they may span as many.
    pub(crate) binding: u64,
    pub(crate) name: &'static str,
}

impl Strategy {
    /// `k` is that of a top-k.
    pub(crate) fn new(
        mut operation: Operation,
        problem: &Problem,
        k: Option<usize>,
        tuning: &Tuning,
    ) -> Result<Self> {
        let (geometry, segments) = (problem.geometry(), problem.segments().map(|segments| segments as u64));
        let (slices, len) = (geometry.slices() as u64, geometry.len() as u64);
        // Repeats along a broadcast axis are not walked, but they have indices.
        let counted = if operation.operator == Operator::Arg { geometry.index_end() as u64 } else { len };
        if counted > u32::MAX.into() {
            return Err(Error::Unsupported(format!(
                "wgpu reduces fewer than 2^32 elements to one result, not {counted}"
            )));
        }
        operation.params.total_len = len as u32;
        let k = k.map(|k| k as u64);
        let along = Nest::new(geometry.len(), [(Field::Input, geometry.along())].into_iter());
        let across = Nest::new(geometry.slices(), [(Field::Input, geometry.across())].into_iter());

        // A plan that no run could have buffers for is refused. The workspace always fits in one binding.
        let span = if len == 0 { 0 } else { across.reach(Field::Input) + along.reach(Field::Input) + 1 };
        check_fits(u128::from(span) * u128::from(operation.width), tuning.buffer)?;
        let results = u128::from(slices)
            * u128::from(segments.unwrap_or(1))
            * u128::from(if operation.gives_pairs() { 2 } else { k.unwrap_or(1) });
        check_fits(results * u128::from(operation.params.output_size), tuning.buffer)?;

        let window = tuning.window((slices * len).saturating_mul(operation.width));
        let round = k.map_or(1, |k| k.min(tuning.round));
        let first = match (k, segments) {
            (Some(k), _) => topk_teams(&operation, geometry, k, tuning),
            (_, Some(segments)) => segment_teams(&operation, geometry, segments, tuning),
            _ => teams(&operation, geometry, [&across, &along], tuning),
        };
        let total = first.shader.total_bytes();

        if segments.is_some() {
            // A slice has two totals to hand on, and its pyramid, which has under twice as many as its lowest level.
            let (room, abreast) =
                (tuning.workspace / total - 1, slices.min(if first.gap > 1 { THREADS } else { 1 }));
            let blocks = (len / first.chunk).min((room / abreast).saturating_sub(2) / 2);
            let parts = 2 + blocks + blocks / (FAN - 1);
            let (batch, name) = ((room / parts).clamp(1, slices), name(first, false));
            return Ok(Self {
                operation,
                first,
                merge: None,
                k: 1,
                round: 1,
                parts,
                list: 1,
                blocks,
                batch,
                window,
                binding: tuning.binding,
                name,
            });
        }

        if let (Traversal::MergeSort, Some(k)) = (first.shader.traversal, k) {
            let batch = (tuning.workspace / (2 * len * total)).clamp(1, slices);
            let (merge, name) = (Some(first), name(first, false));
            return Ok(Self {
                operation,
                first,
                merge,
                k,
                round: k,
                parts: 2,
                list: len,
                blocks: 0,
                batch,
                window,
                binding: tuning.binding,
                name,
            });
        }

        // The input's windows are known already. A mask's are not, and any number of them fit in two parts.
        let limit = first_limit(Field::Input, window / operation.width - 1, &across, &along);
        // Each piece has a part or more, and there may be billions, so those past the most are not counted.
        let needed: u64 = along
            .pieces(MAX_COUNT, &[limit])
            .take(MAX_PARTS as usize)
            .map(|piece| first.parts(piece.steps()))
            .sum();
        let splits = needed > 1 || finishes_apart(&operation);
        let may_split = splits || operation.params.has(option::BOOL_MASK | option::BIT_MASK);

        let room = tuning.workspace / total - 1;
        let most_parts = match k {
            Some(_) => (MAX_ORDINALS / round).min(tuning.sort_groups.div_ceil(slices).max(8)),
            None => MAX_PARTS,
        };
        // One more than needed, for what earlier parts have been merged into.
        let parts = if may_split { (needed + 1).min(most_parts).min((room - 2) / round) } else { 0 };
        let merge = may_split.then(|| merge_teams(first.shader, slices, parts));
        let k = k.unwrap_or(1);
        let mut strategy = Self {
            name: name(first, splits),
            window,
            binding: tuning.binding,
            batch: 1,
            operation,
            first,
            merge,
            k,
            round,
            parts,
            list: round,
            blocks: 0,
        };
        let room = if splits || k > round { room } else { room.min(1 << 14) };
        strategy.batch = room.checked_div(strategy.totals()).map_or(slices, |fit| fit.clamp(1, slices));
        Ok(strategy)
    }

    /// How many ceilings each slice has in the workspace: a round reads one and writes the other.
    pub(crate) fn ceilings(&self) -> u64 {
        if self.k > self.round { 2 } else { 0 }
    }

    fn totals(&self) -> u64 {
        self.batch * (self.ceilings() + self.parts * self.list)
    }

    /// The size of the workspace, in bytes. It starts at a multiple of 16, which may be inside a larger total's place.
    pub(crate) fn workspace(&self) -> u64 {
        let size = self.first.shader.total_bytes();
        if self.totals() == 0 { 0 } else { self.totals() * size + size - 16 }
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
