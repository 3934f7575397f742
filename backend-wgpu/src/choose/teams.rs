//! Choosing a traversal, and how threads share its work.

use argreduce_core::backend::{Budget, Class, Geometry, Sizes};

use crate::nest::Nest;
use crate::operators::Operation;
use crate::params::{MAX_COUNT, TILE_STEPS, option};
use crate::shader::{Operator, Shader, Traversal};
use crate::tiling::Tiling;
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
    /// For tiles, which have no teams: the most slots of one.
    pub(crate) slots: u64,
}

impl Teams {
    pub(crate) fn new(shader: Shader, lanes: u64, gap: u64, chunk: u64) -> Self {
        Self { shader, lanes, gap, chunk, slots: THREADS }
    }

    /// The tiles of some loops. An element of the output has `output` bytes.
    pub(crate) fn tiling(&self, across: &Nest, along: Option<&Nest>, second: u64, output: u64) -> Tiling {
        let (slices, steps) = match self.shader.traversal {
            Traversal::Tiles { slices, .. } => (slices, TILE_STEPS / slices),
            _ => (1, 1),
        };
        let sizes =
            Sizes { input: self.shader.width as usize, second: second as usize, output: output as usize };
        let budget = Budget {
            slots: self.slots as usize,
            steps: steps as usize,
            elements: (self.slots * steps) as usize,
        };
        Tiling::new(across, along, sizes, budget, slices)
    }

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
    // Along rows, only argmax can leave elements out, since it needs no count.
    let masked = params.has(option::LENGTHS | option::BOOL_MASK | option::BIT_MASK);
    let can_rows = class == Class::Rows
        && !params.has(option::BOOL_MASK)
        && (!masked || operation.operator == Operator::Arg);
    let can_columns = can_scan && class == Class::Columns;
    let columns =
        Traversal::Columns { count: (geometry.across().inner().len() as u64).min(lanes).next_power_of_two() };
    let tiles = Traversal::Tiles { masked, slices: 1 };
    let contiguous =
        if class == Class::Rows { bytes } else { geometry.across().inner().len() as u64 * operation.width };
    let is_one_matrix = geometry.is_row_major() && geometry.across().linear().is_some();
    match tuning.forced {
        Some(Traversal::Rows { .. }) if can_rows => rows,
        Some(Traversal::Scan) if can_scan => Traversal::Scan,
        Some(Traversal::Tiles { .. }) => tiles,
        _ if can_scan && (geometry.slices() as u64).saturating_mul(len) <= THREADS => Traversal::Scan,
        _ if contiguous < tuning::TILES_BELOW && !is_one_matrix => tiles,
        _ if can_scan && can_rows && bytes <= tuning::SHORT_ROW_BYTES => Traversal::ShortRows { rows: 1 },
        _ if can_rows => rows,
        _ if can_columns && len > 1 && (geometry.is_row_major() || bytes >= tuning::TILES_BELOW) => columns,
        _ => tiles,
    }
}

/// How many slices in a row lie closer to each other than a slice's own elements do.
fn abreast(geometry: &Geometry) -> u64 {
    let (across, along) = (geometry.across().inner(), geometry.along().inner());
    if across.stride().unsigned_abs() < along.stride().unsigned_abs() { across.len() as u64 } else { 1 }
}

/// `nests` are the input's loops across slices and along them.
pub(crate) fn teams(operation: &Operation, geometry: &Geometry, nests: [&Nest; 2], tuning: &Tuning) -> Teams {
    let traversal = traversal(operation, geometry, tuning);
    let mut shader = operation.shader(traversal);
    let (mut items, mut abreast) = (geometry.slices() as u64, abreast(geometry));
    // The positions that one load covers.
    let mut unit = 1;
    let mut waves = tuning::COLUMN_WAVES;
    match traversal {
        Traversal::Tiles { masked, .. } => return tile_teams(operation, nests, masked, tuning),
        Traversal::Rows { .. } => (unit, waves) = (shader.lanes(), tuning::ROW_WAVES),
        Traversal::ShortRows { .. } => {
            if items >= tuning.large {
                let rows = tuning::short_rows_of_a_thread(geometry.len() as u64, shader.width);
                shader.traversal = Traversal::ShortRows { rows };
            }
            return Teams::new(shader, 1, 1, tuning::SHORT_ROW_BYTES);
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
    let threads = if unit > 1 {
        (tuning.row_threads * 16 / shader.total_bytes()).max(THREADS)
    } else {
        THREADS / abreast.min(tuning::MIN_ABREAST)
    };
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
    Teams::new(shader, lanes, abreast.min(shader.threads / lanes), steps.min(MAX_STEPS) * lanes * unit)
}

/// The shader of tiles, and the parts that give the device enough workgroups.
fn tile_teams(operation: &Operation, [across, along]: [&Nest; 2], masked: bool, tuning: &Tuning) -> Teams {
    let (len, is_large) =
        (along.steps(), across.steps().saturating_mul(along.steps()) >= tuning.large * TILE_STEPS);
    let slices =
        if is_large { floor_power_of_two(TILE_STEPS / len.max(1)).min(tuning::MAX_TILE_SLICES) } else { 1 };
    let mut teams = Teams {
        slots: tuning.tile_slots(across.steps().saturating_mul(len)),
        ..Teams::new(operation.shader(Traversal::Tiles { masked, slices }), 1, 1, 1)
    };
    if is_large {
        fit(&mut teams.shader, operation, 1, false);
    }
    let tiling = teams.tiling(across, Some(along), 0, operation.params.output_size.into());
    let (kept, reduced) = (tiling.tiles(false), tiling.tiles(true));
    let for_device =
        if tuning.splits { (tuning::TILE_GROUPS / kept).min(reduced / tuning.min_steps) } else { 1 };
    teams.chunk = len.div_ceil(for_device.max(reduced.div_ceil(tuning::MAX_PART_TILES))).max(1);
    if masked {
        teams.chunk = teams.chunk.min(tuning::MAX_MASKED_PART);
    }
    teams
}

/// A team for each segment of each slice. Its chunk is a block of the pyramid.
pub(crate) fn segment_teams(
    operation: &Operation,
    geometry: &Geometry,
    segments: u64,
    tuning: &Tuning,
) -> Teams {
    let (abreast, len) =
        (abreast(geometry).min(32).next_power_of_two(), geometry.len() as u64 / segments.max(1));
    let for_device = tuning::ROW_WAVES.one / (geometry.slices() as u64).saturating_mul(segments).max(1);
    let wanted = floor_power_of_two(for_device).max(32 / abreast);
    let lanes = wanted
        .min(len.div_ceil(tuning::SEGMENT_STEPS).next_power_of_two())
        .min(THREADS / abreast)
        .min(tuning.max_lanes);
    Teams::new(operation.shader(Traversal::Segments), lanes, abreast, lanes * tuning.block_steps)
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
        return Teams::new(shader(Traversal::Insert { kept: k.div_ceil(sweeps) }), lanes, gap, MAX_ORDINALS);
    }
    let rounds = k.div_ceil(tuning.round);
    let better_sorted = len <= THREADS || rounds > 8 || (rounds > 2 && len <= 1 << 16);
    if better_sorted && 2 * len * shader(Traversal::MergeSort).total_bytes() <= tuning.binding {
        let lanes = len.div_ceil(SEGMENT).next_power_of_two().min(THREADS);
        return Teams::new(shader(Traversal::MergeSort), lanes, 1, lanes * SEGMENT);
    }
    let chunk =
        len.div_ceil(tuning.sort_groups.div_ceil(slices)).max(8 * k).next_multiple_of(tuning.min_sort_chunk);
    Teams::new(shader(Traversal::Sort { merging: false }), THREADS, 1, chunk.min(MAX_ORDINALS))
}

pub(crate) fn merge_teams(first: Shader, slices: u64, parts: u64) -> Teams {
    let shader = |traversal| Shader { traversal, threads: THREADS, burst: BURST, ..first };
    if first.traversal.is_topk() {
        return Teams::new(shader(Traversal::Sort { merging: true }), THREADS, 1, MAX_ORDINALS);
    }
    let steps = if slices.saturating_mul(parts) <= tuning::MERGE_THREADS { 1 } else { 8 };
    let lanes = (parts - 1).div_ceil(steps).next_power_of_two().min(THREADS);
    Teams::new(shader(Traversal::Merge { counted: first.counts() }), lanes, THREADS / lanes, MAX_COUNT)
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
        Traversal::Segments => ["segments"; 2],
        Traversal::Tiles { .. } | Traversal::Merge { .. } | Traversal::Elementwise => {
            ["tiles", "tiles, split"]
        }
    };
    if splits { split } else { whole }
}
