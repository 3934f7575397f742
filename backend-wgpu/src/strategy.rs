//! Choosing a traversal, the shape of its teams, and a workspace. Nothing here touches a device.

use argreduce_core::backend::{Class, Geometry};
use argreduce_core::{Error, Result};

use crate::nest::{Field, Limit, Nest};
use crate::operator::Operation;
use crate::params::option;
use crate::shader::{Shader, Traversal};
use crate::tuning::{self, MAX_ORDINALS, MAX_STEPS, THREADS, Tuning};

/// The size of a partial result in the workspace.
pub(crate) const PARTIAL: u64 = 16;

/// The most steps in one loop of one dispatch, which leaves 32-bit arithmetic room to round up.
pub(crate) const MAX_COUNT: u64 = 1 << 31;

/// The most entries that a thread of a merge sort merges at a time, as in `topk_merge_sort.wgsl`.
pub(crate) const SEGMENT: u64 = 8;

/// A shader, and how its threads share the work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Teams {
    pub(crate) shader: Shader,
    /// The threads in a team: a power of two, at most a workgroup.
    pub(crate) lanes: u64,
    /// How far apart they are: a power of two. The threads between belong to neighbouring items.
    pub(crate) gap: u64,
    /// The positions in one part of a slice. Each part gets a team.
    pub(crate) chunk: u64,
}

impl Teams {
    /// A slice with no positions still needs a team, to write its result.
    pub(crate) fn parts(&self, len: u64) -> u64 {
        len.div_ceil(self.chunk).max(1)
    }
}

/// How a reduction or a top-k is run.
#[derive(Clone, Debug)]
pub(crate) struct Strategy {
    pub(crate) operation: Operation,
    pub(crate) first: Teams,
    /// The dispatch that merges partials, if any run can have them.
    pub(crate) merge: Option<Teams>,
    /// The results of a top-k for each slice. They are found in rounds of at most `round`.
    pub(crate) k: u64,
    pub(crate) round: u64,
    /// The parts of a slice that the workspace has room for, or 0.
    pub(crate) parts: u64,
    /// The partials in one part.
    pub(crate) list: u64,
    /// The slices that it has room for.
    pub(crate) batch: u64,
    /// The bytes that an operand may span in one dispatch.
    pub(crate) window: u64,
    pub(crate) name: &'static str,
}

impl Strategy {
    /// `k` is that of a top-k.
    pub(crate) fn new(
        mut operation: Operation,
        geometry: &Geometry,
        k: Option<usize>,
        tuning: &Tuning,
    ) -> Result<Self> {
        let (slices, len) = (geometry.slices() as u64, geometry.len() as u64);
        operation.params.total_len = u32::try_from(len).map_err(|_| {
            Error::Unsupported(format!("wgpu reduces fewer than 2^32 elements to one result, not {len}"))
        })?;
        let k = k.map(|k| k as u64);
        let window = tuning.window((slices * len).saturating_mul(operation.width));
        let round = k.map_or(1, |k| k.min(tuning.round));
        let first = match k {
            Some(k) => topk_teams(&operation, geometry, k, tuning),
            None => teams(&operation, geometry, tuning),
        };

        if let (Traversal::MergeSort, Some(k)) = (first.shader.traversal, k) {
            let batch = (tuning.workspace / (2 * len * PARTIAL)).clamp(1, slices);
            let (merge, name) = (Some(first), name(first, false));
            return Ok(Self {
                operation,
                first,
                merge,
                k,
                round: k,
                parts: 2,
                list: len,
                batch,
                window,
                name,
            });
        }

        // The input's windows are known already. A mask's are not, and any number of them fit in two parts.
        let along = Nest::new(geometry.len(), [(Field::Input, geometry.along())].into_iter());
        let across = Nest::new(geometry.slices(), [(Field::Input, geometry.across())].into_iter());
        let limit = first_limit(Field::Input, window / operation.width - 1, &across, &along);
        let needed: u64 = along.cut(MAX_COUNT, &[limit]).iter().map(|piece| first.parts(piece.steps())).sum();
        let splits = needed > 1 || finishes_apart(&operation);
        let may_split = splits || operation.params.has(option::BOOL_MASK | option::BIT_MASK);

        let room = tuning.workspace / PARTIAL;
        let most_parts = match k {
            Some(_) => (MAX_ORDINALS / round).min(tuning.sort_groups.div_ceil(slices).max(8)),
            None => 1 << 15,
        };
        // One more than needed, for what earlier parts have been merged into.
        let parts = if may_split { (needed + 1).min(most_parts).min((room - 2) / round) } else { 0 };
        let merge = may_split.then(|| merge_teams(first.shader, slices, parts));
        let k = k.unwrap_or(1);
        let mut strategy = Self {
            name: name(first, splits),
            window,
            batch: 1,
            operation,
            first,
            merge,
            k,
            round,
            parts,
            list: round,
        };
        let room = if splits || k > round { room } else { room.min(1 << 14) };
        strategy.batch =
            room.checked_div(strategy.workspace() / PARTIAL).map_or(slices, |fit| fit.clamp(1, slices));
        Ok(strategy)
    }

    /// How many ceilings each slice has in the workspace: a round reads one and writes the other.
    pub(crate) fn ceilings(&self) -> u64 {
        if self.k > self.round { 2 } else { 0 }
    }

    /// The size of the workspace, in bytes.
    pub(crate) fn workspace(&self) -> u64 {
        self.batch * (self.ceilings() + self.parts * self.list) * PARTIAL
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

fn traversal(operation: &Operation, geometry: &Geometry, tuning: &Tuning) -> Traversal {
    let (params, len) = (&operation.params, geometry.len() as u64);
    let (class, lanes, bytes) = (geometry.class(), 16 / operation.width, len * operation.width);
    let rows = Traversal::Rows { masked: params.has(option::BIT_MASK) };
    let can_scan = geometry.in_order()
        && geometry.along().linear().is_some()
        && !params.has(option::LENGTHS | option::BOOL_MASK | option::BIT_MASK);
    let can_rows = class == Class::Rows && !params.has(option::BOOL_MASK);
    let can_columns = can_scan && class == Class::Columns;
    let columns =
        Traversal::Columns { count: (geometry.across().inner().len() as u64).min(lanes).next_power_of_two() };
    match tuning.forced {
        Some(Traversal::Rows { .. }) if can_rows => rows,
        Some(Traversal::Scan) if can_scan => Traversal::Scan,
        Some(general @ Traversal::General { .. }) => general,
        _ if can_scan && can_rows && bytes <= tuning::SHORT_ROW_BYTES => Traversal::ShortRows,
        _ if can_rows => rows,
        _ if can_columns && len > 1 => columns,
        _ if can_scan => Traversal::Scan,
        _ => Traversal::General { merging: false },
    }
}

/// How many slices in a row lie closer to each other than a slice's own elements do.
fn abreast(geometry: &Geometry) -> u64 {
    let (across, along) = (geometry.across().inner(), geometry.along().inner());
    if across.stride().unsigned_abs() < along.stride().unsigned_abs() { across.len() as u64 } else { 1 }
}

fn teams(operation: &Operation, geometry: &Geometry, tuning: &Tuning) -> Teams {
    let traversal = traversal(operation, geometry, tuning);
    let mut shader = operation.shader(traversal);
    let (mut items, mut abreast) = (geometry.slices() as u64, abreast(geometry));
    // The positions that one load covers.
    let mut unit = 1;
    match traversal {
        Traversal::Rows { .. } => unit = shader.lanes(),
        Traversal::ShortRows => return Teams { shader, lanes: 1, gap: 1, chunk: tuning::SHORT_ROW_BYTES },
        Traversal::Columns { count } => (items, abreast) = (items.div_ceil(count), abreast.div_ceil(count)),
        _ => {}
    }
    let loads = geometry.len() as u64 / unit;
    let abreast = abreast.min(THREADS).next_power_of_two();
    let waves = if unit > 1 { tuning::ROW_WAVES } else { tuning::COLUMN_WAVES };

    // A team reads whole stretches of memory. The longer they are, the more its merge is worth.
    let least = tuning::lanes_for_bytes(loads * unit * shader.width).min(32 / abreast);
    let threads = if unit > 1 { tuning.row_threads } else { THREADS / abreast.min(tuning::MIN_ABREAST) };
    let most = floor_power_of_two(loads / tuning.min_steps).min(threads).min(tuning.max_lanes);
    let for_many = waves.many.div_ceil(items).next_power_of_two();
    let fills_many = for_many <= most.min(waves.max_lanes) && loads / for_many >= tuning::STEADY_STEPS;
    let wanted = if fills_many { for_many } else { floor_power_of_two(waves.one / items) };
    let mut lanes = floor_power_of_two(wanted.max(least)).min(most);

    let mut parts = 1;
    if tuning.splits && items.saturating_mul(lanes) <= waves.one / 2 && loads > 4 * tuning.min_steps * lanes {
        lanes = lanes.min(THREADS);
        parts = waves.one / (items * lanes);
    }
    shader.threads = lanes.max(THREADS);
    let steps =
        (geometry.len() as u64).div_ceil(parts * lanes * unit).max(1).next_multiple_of(tuning.min_steps);
    Teams {
        shader,
        lanes,
        gap: abreast.min(shader.threads / lanes),
        chunk: steps.min(MAX_STEPS) * lanes * unit,
    }
}

fn topk_teams(operation: &Operation, geometry: &Geometry, k: u64, tuning: &Tuning) -> Teams {
    let (slices, len) = (geometry.slices() as u64, geometry.len() as u64);
    let shader = |traversal| operation.shader(traversal);
    // A thread's registers hold 8 candidates, so each 8 of k cost a sweep.
    let sweeps = k.div_ceil(8);
    if k <= tuning.max_insert_k && len * sweeps <= tuning.max_insert_len.min(MAX_ORDINALS) {
        let lanes = len.div_ceil(tuning::INSERT_SHARE).next_power_of_two().min(THREADS);
        let gap = abreast(geometry).min(THREADS / lanes).next_power_of_two();
        return Teams {
            shader: shader(Traversal::Insert { kept: k.div_ceil(sweeps) }),
            lanes,
            gap,
            chunk: MAX_ORDINALS,
        };
    }
    let rounds = k.div_ceil(tuning.round);
    let better_sorted = len <= THREADS || rounds > 8 || (rounds > 2 && len <= 1 << 16);
    if better_sorted && 2 * len * PARTIAL <= tuning.binding {
        let lanes = len.div_ceil(SEGMENT).next_power_of_two().min(THREADS);
        return Teams { shader: shader(Traversal::MergeSort), lanes, gap: 1, chunk: lanes * SEGMENT };
    }
    let chunk =
        len.div_ceil(tuning.sort_groups.div_ceil(slices)).max(8 * k).next_multiple_of(tuning.min_sort_chunk);
    Teams {
        shader: shader(Traversal::Sort { merging: false }),
        lanes: THREADS,
        gap: 1,
        chunk: chunk.min(MAX_ORDINALS),
    }
}

fn merge_teams(first: Shader, slices: u64, parts: u64) -> Teams {
    let shader = |traversal| Shader { traversal, threads: THREADS, ..first };
    if first.traversal.is_topk() {
        return Teams {
            shader: shader(Traversal::Sort { merging: true }),
            lanes: THREADS,
            gap: 1,
            chunk: MAX_ORDINALS,
        };
    }
    let steps = if slices.saturating_mul(parts) <= tuning::MERGE_THREADS { 1 } else { 8 };
    let lanes = (parts - 1).div_ceil(steps).next_power_of_two().min(THREADS);
    Teams {
        shader: shader(Traversal::General { merging: true }),
        lanes,
        gap: THREADS / lanes,
        chunk: MAX_COUNT,
    }
}

fn floor_power_of_two(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

fn name(teams: Teams, splits: bool) -> &'static str {
    let [whole, split] = match teams.shader.traversal {
        Traversal::Scan if teams.lanes == 1 => ["serial scan", "serial scan, split"],
        Traversal::Scan => ["team scan", "team scan, split"],
        Traversal::Rows { .. } => ["rows", "rows, split"],
        Traversal::ShortRows => ["short rows", "short rows, split"],
        Traversal::Columns { .. } => ["columns", "columns, split"],
        Traversal::Insert { .. } => ["top-k insert", "top-k insert, split"],
        Traversal::Sort { .. } => ["top-k sort", "top-k sort, split"],
        Traversal::MergeSort => ["top-k merge sort"; 2],
        Traversal::General { .. } | Traversal::Elementwise => ["general", "general, split"],
    };
    if splits { split } else { whole }
}
