//! Choosing a traversal, and how threads share its work.

use argreduce_core::backend::{Class, Geometry};

use crate::operator::Operation;
use crate::params::option;
use crate::shader::{Operator, Shader, Traversal};
use crate::strategy::{MAX_COUNT, PARTIAL};
use crate::tuning::{self, BURST, DEEP_BURST, MAX_ORDINALS, MAX_STEPS, THREADS, Tuning};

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
        _ if can_scan && can_rows && bytes <= tuning::SHORT_ROW_BYTES => Traversal::ShortRows { rows: 1 },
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

pub(crate) fn teams(operation: &Operation, geometry: &Geometry, tuning: &Tuning) -> Teams {
    let traversal = traversal(operation, geometry, tuning);
    let mut shader = operation.shader(traversal);
    let (mut items, mut abreast) = (geometry.slices() as u64, abreast(geometry));
    // The positions that one load covers.
    let mut unit = 1;
    let mut waves = tuning::COLUMN_WAVES;
    match traversal {
        Traversal::Rows { .. } => (unit, waves) = (shader.lanes(), tuning::ROW_WAVES),
        Traversal::ShortRows { .. } => {
            if items >= tuning.large {
                let rows = tuning::short_rows_of_a_thread(geometry.len() as u64, shader.width);
                shader.traversal = Traversal::ShortRows { rows };
            }
            return Teams { shader, lanes: 1, gap: 1, chunk: tuning::SHORT_ROW_BYTES };
        }
        Traversal::Columns { count } => {
            if count <= 8 && (geometry.across().inner().len() as u64) < shader.lanes() {
                waves = tuning::NARROW_COLUMN_WAVES;
            }
            (items, abreast) = (items.div_ceil(count), abreast.div_ceil(count));
        }
        _ => {}
    }
    let loads = geometry.len() as u64 / unit;
    let abreast = abreast.min(THREADS).next_power_of_two();

    // A team reads whole stretches of memory. The longer they are, the more its merge is worth.
    let least = tuning::lanes_for_bytes(loads * unit * shader.width).min(32 / abreast);
    let threads = if unit > 1 { tuning.row_threads } else { THREADS / abreast.min(tuning::MIN_ABREAST) };
    let most = floor_power_of_two(loads / tuning.min_steps).min(threads).min(tuning.max_lanes);
    let for_many = waves.many.div_ceil(items).next_power_of_two();
    let fills_many = for_many <= most.min(waves.max_lanes) && loads / for_many >= tuning::STEADY_STEPS;
    let wanted = if fills_many { for_many } else { floor_power_of_two(waves.one / items) };
    let mut lanes = floor_power_of_two(wanted.max(least)).min(most);
    if unit > 1 && items * lanes >= waves.many {
        lanes = lanes.max(floor_power_of_two(loads / tuning::LATE_STEPS).min(most).min(waves.max_lanes));
    }

    let mut parts = 1;
    if tuning.splits && items.saturating_mul(lanes) <= waves.one / 2 && loads > 4 * tuning.min_steps * lanes {
        lanes = lanes.min(THREADS);
        parts = waves.one / (items * lanes);
    }
    shader.threads = lanes.max(THREADS);
    let steps =
        (geometry.len() as u64).div_ceil(parts * lanes * unit).max(1).next_multiple_of(tuning.min_steps);
    let threads = items * lanes * parts;
    if threads >= tuning.large {
        let deep = loads > BURST * lanes * parts && !waves.crowded.contains(&threads);
        fit(&mut shader, operation, lanes, deep);
    }
    Teams {
        shader,
        lanes,
        gap: abreast.min(shader.threads / lanes),
        chunk: steps.min(MAX_STEPS) * lanes * unit,
    }
}

/// Specialises the shader of a large problem, whose teams have `lanes` threads and may have room for `deep` bursts.
fn fit(shader: &mut Shader, operation: &Operation, lanes: u64, deep: bool) {
    if deep && matches!(shader.traversal, Traversal::Rows { .. } | Traversal::Columns { .. }) {
        shader.burst = DEEP_BURST;
    }
    if matches!(shader.traversal, Traversal::Columns { .. }) && lanes == 1 && shader.width > 1 {
        shader.threads = tuning::LONE_COLUMN_THREADS;
    }
    if let Operator::Float { may_skip, .. } = &mut shader.operator {
        *may_skip = operation.params.has(option::SKIP_NAN);
    }
}

pub(crate) fn topk_teams(operation: &Operation, geometry: &Geometry, k: u64, tuning: &Tuning) -> Teams {
    let (slices, len) = (geometry.slices() as u64, geometry.len() as u64);
    let shader = |traversal| operation.shader(traversal);
    // Each sweep of a slice finds as many winners as a thread keeps.
    let sweeps = k.div_ceil(tuning::MAX_KEPT);
    if k <= tuning.max_insert_k && len * sweeps <= tuning.max_insert_len.min(MAX_ORDINALS) {
        let [least, most] = tuning::INSERT_SHARES.map(|share| len.div_ceil(share).next_power_of_two());
        let lanes = floor_power_of_two(tuning::ROW_WAVES.one / slices).clamp(least, most).min(THREADS);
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

pub(crate) fn merge_teams(first: Shader, slices: u64, parts: u64) -> Teams {
    let shader = |traversal| Shader { traversal, threads: THREADS, burst: BURST, ..first };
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

pub(crate) fn name(teams: Teams, splits: bool) -> &'static str {
    let [whole, split] = match teams.shader.traversal {
        Traversal::Scan if teams.lanes == 1 => ["serial scan", "serial scan, split"],
        Traversal::Scan => ["team scan", "team scan, split"],
        Traversal::Rows { .. } => ["rows", "rows, split"],
        Traversal::ShortRows { .. } => ["short rows", "short rows, split"],
        Traversal::Columns { .. } => ["columns", "columns, split"],
        Traversal::Insert { .. } => ["top-k insert", "top-k insert, split"],
        Traversal::Sort { .. } => ["top-k sort", "top-k sort, split"],
        Traversal::MergeSort => ["top-k merge sort"; 2],
        Traversal::General { .. } | Traversal::Elementwise => ["general", "general, split"],
    };
    if splits { split } else { whole }
}
