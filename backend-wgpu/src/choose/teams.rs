//! Choosing a traversal, and how threads share its work.

use argreduce_core::backend::{Budget, Class, Geometry, Sizes};

use crate::nest::Nest;
use crate::operation::Operation;
use crate::operators::Family;
use crate::params::{MAX_COUNT, TILE_STEPS, option};
use crate::shader::Shader;
use crate::tiling::Tiling;
use crate::traversal::Traversal;
use crate::tuning::{self, BURST, DEEP_BURST, MAX_STEPS, THREADS, Tuning};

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
        Self { shader, lanes, gap, chunk, slots: shader.threads }
    }

    /// The tiles of some loops. An element of the output has `output` bytes.
    pub(crate) fn tiling(&self, across: &Nest, along: Option<&Nest>, second: u64, output: u64) -> Tiling {
        let (slices, steps) = match self.shader.traversal {
            Traversal::Tiles { slices, .. } => (slices, TILE_STEPS / slices),
            _ => (1, 1),
        };
        let sizes = Sizes {
            input: self.shader.element.width as usize,
            second: second as usize,
            output: output as usize,
        };
        let budget = Budget {
            slots: self.slots as usize,
            steps: steps as usize,
            elements: (self.slots * steps) as usize,
            shares: self.slots as usize,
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
    let (class, lanes, bytes) = (geometry.class(), 16 / operation.width(), len * operation.width());
    let rows = Traversal::Rows { masked: params.has(option::BIT_MASK) };
    let can_scan = geometry.in_order()
        && geometry.along().linear().is_some()
        && !params.has(option::LENGTHS | option::MASKS);
    // Along rows, only argmax can leave elements out, since it needs no count.
    let masked = params.has(option::LENGTHS | option::MASKS);
    let can_rows = class == Class::Rows
        && !params.has(option::BOOL_MASK)
        && (!masked || operation.operator.family == Family::Arg);
    let can_columns = can_scan && class == Class::Columns;
    let columns =
        Traversal::Columns { count: (geometry.across().inner().len() as u64).min(lanes).next_power_of_two() };
    let tiles = Traversal::Tiles { masked, slices: 1 };
    let contiguous =
        if class == Class::Rows { bytes } else { geometry.across().inner().len() as u64 * operation.width() };
    let is_one_matrix = geometry.is_row_major() && geometry.across().linear().is_some();
    let are_tall_matrices = can_columns
        && geometry.is_row_major()
        && len >= tuning::TALL_MATRIX
        && geometry.along().linear() == Some(geometry.across().inner().len() as isize);
    match tuning.forced {
        // One shader, which can leave elements out, serves every problem.
        _ if operation.operator.family == Family::Digits => Traversal::Tiles { masked: true, slices: 1 },
        Some(Traversal::Rows { .. }) if can_rows => rows,
        Some(Traversal::Scan) if can_scan => Traversal::Scan,
        Some(Traversal::Tiles { .. }) => tiles,
        _ if can_scan && (geometry.slices() as u64).saturating_mul(len) <= THREADS => Traversal::Scan,
        _ if contiguous < tuning::TILES_BELOW && !is_one_matrix && !are_tall_matrices => tiles,
        _ if can_scan && can_rows && bytes <= tuning::SHORT_ROW_BYTES => Traversal::ShortRows { rows: 1 },
        _ if can_rows => rows,
        _ if can_columns && len > 1 && (geometry.is_row_major() || bytes >= tuning::TILES_BELOW) => columns,
        _ => tiles,
    }
}

/// How many slices in a row lie closer to each other than a slice's own elements do.
pub(super) fn abreast(geometry: &Geometry) -> u64 {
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
                let rows = tuning::short_rows_of_a_thread(geometry.len() as u64, shader.element.width);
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
    let least = tuning::lanes_for_bytes(loads * unit * shader.element.width).min(32 / abreast);
    let threads = if unit > 1 {
        floor_power_of_two(tuning.row_threads * 16 / shader.total_bytes()).max(THREADS)
    } else {
        THREADS / abreast.min(tuning::MIN_ABREAST)
    };
    let most = floor_power_of_two(loads / tuning.min_steps).min(threads).min(tuning.max_lanes);
    let for_many = waves.many.div_ceil(items).next_power_of_two();
    let fills_many = for_many <= most.min(waves.max_lanes) && loads / for_many >= tuning::STEADY_STEPS;
    let wanted = if fills_many { for_many } else { floor_power_of_two(waves.one / items) };
    let mut lanes = floor_power_of_two(wanted.max(least)).min(most);
    // A larger accumulator takes too long to merge for that.
    if unit > 1 && items * lanes >= waves.many && shader.accumulator_bytes() == 16 {
        lanes = lanes.max(floor_power_of_two(loads / tuning::LATE_STEPS).min(most).min(waves.max_lanes));
    }

    let mut parts = 1;
    if tuning.max_parts > 1
        && items.saturating_mul(lanes) <= waves.one / 2
        && loads > 4 * tuning.min_steps * lanes
    {
        lanes = lanes.min(THREADS);
        parts = (waves.one / (items * lanes)).min(tuning.max_parts);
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
    let (len, is_usual) = (along.steps(), operation.operator.family != Family::Digits);
    let elements = across.steps().saturating_mul(len);
    let is_fitted = is_usual && elements >= tuning.large * TILE_STEPS;
    let slices =
        if is_fitted { floor_power_of_two(TILE_STEPS / len.max(1)).min(tuning::MAX_TILE_SLICES) } else { 1 };
    let mut teams = Teams::new(operation.shader(Traversal::Tiles { masked, slices }), 1, 1, 1);
    teams.slots = teams.slots.min(tuning.tile_slots(elements));
    if is_fitted {
        fit(&mut teams.shader, operation, 1, false);
    }
    let tiling = teams.tiling(across, Some(along), 0, operation.params.output_size.into());
    let (kept, reduced, most) = (tiling.tiles(false), tiling.tiles(true), tuning::MAX_PART_TILES);
    let groups = if teams.shader.accumulator_bytes() == 16 || teams.shader.threads < THREADS / 2 {
        tuning::TILE_GROUPS
    } else {
        tuning::LARGE_TILE_GROUPS
    };
    let for_device = (groups / kept).min(reduced / tuning.min_steps).min(tuning.max_parts);
    teams.chunk = len.div_ceil(for_device.max(reduced.div_ceil(most))).max(1);
    if operation.params.has(option::LENGTHS | option::MASKS) {
        teams.chunk = teams.chunk.min(most * tuning::MASKED_TILE_LEN);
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
    let shader = operation.shader(Traversal::Segments);
    let (abreast, len) =
        (abreast(geometry).min(32).next_power_of_two(), geometry.len() as u64 / segments.max(1));
    let for_device = tuning::ROW_WAVES.one / (geometry.slices() as u64).saturating_mul(segments).max(1);
    let wanted = floor_power_of_two(for_device).max(32 / abreast);
    let lanes = wanted
        .min(len.div_ceil(tuning::SEGMENT_STEPS).next_power_of_two())
        .min(shader.threads / abreast)
        .min(tuning.max_lanes);
    Teams::new(shader, lanes, abreast, lanes * tuning.block_steps)
}

/// Specialises the shader of a large problem, whose teams have `lanes` threads and may have room for `deep` bursts.
fn fit(shader: &mut Shader, operation: &Operation, lanes: u64, deep: bool) {
    if deep && matches!(shader.traversal, Traversal::Rows { .. } | Traversal::Columns { .. }) {
        shader.burst = DEEP_BURST;
    }
    if matches!(shader.traversal, Traversal::Columns { .. }) && lanes == 1 && shader.element.width > 1 {
        shader.threads = tuning::LONE_COLUMN_THREADS;
    }
    shader.may_skip = !shader.operator.fits_nan_policy || operation.params.has(option::SKIP_NAN);
}

/// The dispatch that merges the totals of the `parts` that `first` has spilled.
pub(crate) fn merge_teams(operation: &Operation, first: Shader, slices: u64, parts: u64) -> Teams {
    let shader = operation.shader(Traversal::Merge { counted: first.counts() });
    let steps = if slices.saturating_mul(parts) <= tuning::MERGE_THREADS { 1 } else { 8 };
    let lanes = (parts - 1).div_ceil(steps).next_power_of_two().min(shader.threads);
    Teams::new(shader, lanes, shader.threads / lanes, MAX_COUNT)
}

pub(super) fn floor_power_of_two(number: u64) -> u64 {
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
        Traversal::Filter { .. } => ["top-k filter", "top-k filter, split"],
        Traversal::Select | Traversal::SortRuns => ["top-k radix", "top-k radix, split"],
        Traversal::MergeRuns => ["top-k merge"; 2],
        Traversal::Segments => ["segments"; 2],
        Traversal::Collect | Traversal::Sample => ["sample", "sample, split"],
        Traversal::Gather => ["gather"; 2],
        Traversal::Elementwise => ["elementwise"; 2],
        Traversal::Tiles { .. } | Traversal::Merge { .. } => ["tiles", "tiles, split"],
    };
    if splits { split } else { whole }
}
