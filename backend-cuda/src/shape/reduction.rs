//! Shapes for argmax, argmin and the reductions to a value.

use argreduce_core::backend::{Class, Geometry};

use super::{
    BATCH, BLOCK, Force, LARGEST_BLOCK, PART_GRANULE, Shape, Target, Traversal, VECTOR, dense_width,
    floor_power_of_two,
};
use crate::params::flag;
use crate::tuning;

/// The bytes that a block of the scan loads at once.
const STAGE_BATCH: usize = BLOCK * BATCH * VECTOR;

pub(crate) fn reduction(geometry: &Geometry, size: usize, masked: bool, target: Target) -> Shape {
    let scan = || {
        let allowed = !masked && matches!(target.force, Force::Nothing | Force::Full);
        scan(geometry, size, dense_width(geometry).filter(|_| allowed)?)
    };
    match geometry.class() {
        _ if target.force == Force::General => general(geometry, target),
        Class::Rows if target.long && !masked => rows(geometry, size, masked, target),
        _ if target.long => general(geometry, target),
        Class::Rows => scan().unwrap_or_else(|| rows(geometry, size, masked, target)),
        Class::Columns if !masked && geometry.along().linear().is_some() => {
            let shape = scan().or_else(|| planes(geometry, size, target));
            shape.or_else(|| columns(geometry, size, target)).unwrap_or_else(|| general(geometry, target))
        }
        _ => general(geometry, target),
    }
}

/// The threads that each of `slices` slices should get, when it has `steps` loads to share among them.
fn threads_for(slices: usize, steps: usize, target: Target) -> usize {
    let for_device = if target.force == Force::Full { 1 } else { target.threads() / slices };
    let least_steps = if target.force == Force::Split { 1 } else { tuning::FEWEST_STEPS };
    for_device.min(steps.div_ceil(least_steps)).max(1)
}

fn scan(geometry: &Geometry, size: usize, width: usize) -> Option<Shape> {
    let (len, row_bytes) = (geometry.len(), geometry.len().checked_mul(size)?);
    // A thread's elements are one run of the operator.
    let team = len.div_ceil(if size == 1 { 128 } else { 32 }).next_power_of_two();
    let suits = match width {
        1 if row_bytes % VECTOR == 0 => row_bytes < tuning::SCAN_WHOLE_ROW_BYTES,
        1 => row_bytes < tuning::SCAN_ROW_BYTES[size.ilog2() as usize],
        _ => width < tuning::COLUMN_BYTES / size,
    };
    if !suits || team > 32 || row_bytes.checked_mul(width)? > STAGE_BATCH {
        return None;
    }
    // Whole rounds of the block's teams, where there is room for one.
    let teams = BLOCK / team;
    let slices_in = |bytes: usize| {
        let rounds = (bytes / row_bytes / teams).min(tuning::SCAN_ROUNDS);
        (if rounds > 0 { rounds * teams } else { bytes / row_bytes } / width).max(1) * width
    };
    // One batch of loads, or two if they are fuller.
    let (one, two) = (slices_in(STAGE_BATCH), slices_in(2 * STAGE_BATCH));
    let per_tile = if two > 2 * one || one < teams { two } else { one };
    let shape = Shape::new(Traversal::Scan, geometry.slices(), len, per_tile);
    Some(Shape { team, width, part_len: len.div_ceil(team), flags: flag::FLAT, ..shape })
}

fn rows(geometry: &Geometry, size: usize, masked: bool, target: Target) -> Shape {
    let (slices, lanes) = (geometry.slices(), VECTOR / size);
    let (team, parts, granule) = share_rows(slices, geometry.len() / lanes, target);
    // A thread's vectors must be whole words of a bit mask apart.
    let team = if masked && geometry.len() / lanes > team { team.max(32 / lanes) } else { team };
    let block = if team > 32 { team } else { tuning::WARP_ROWS_BLOCK };
    let traversal = if masked { Traversal::MaskedRows } else { Traversal::Rows };
    let shape = Shape { block, team, ..Shape::new(traversal, slices, geometry.len(), block / team) };
    let shape = shape.split(parts, (granule * lanes).max(PART_GRANULE));
    // Where collecting takes several rounds, an empty last part starts on it while the others still read.
    Shape { parts: shape.parts + usize::from(shape.parts > BATCH * team), ..shape }
}

/// For rows of `vectors` vectors: the threads of a team, the parts of a row, and the vectors that a part has a
/// multiple of.
fn share_rows(slices: usize, vectors: usize, target: Target) -> (usize, usize, usize) {
    let threads = threads_for(slices, vectors, target);
    let resident = target.threads() / tuning::ROW_BLOCK;
    if target.force == Force::Split && threads >= 64 {
        return (64, threads.min(target.threads()) / 64, 1);
    }
    let one_wave =
        slices <= resident && slices.saturating_mul(vectors) <= target.threads() * tuning::WAVE_STEPS;
    if one_wave && target.force != Force::Full {
        let shares = (target.multiprocessors / slices).min(vectors / tuning::SHORTEST_PART);
        let parts = if vectors > LARGEST_BLOCK * BATCH { shares.max(1) } else { 1 };
        let largest = if slices > target.multiprocessors { tuning::ROW_BLOCK } else { LARGEST_BLOCK };
        return (floor_power_of_two(vectors / parts / tuning::FEWEST_STEPS).min(largest), parts, 1);
    }
    let for_length =
        (vectors / tuning::ROW_STEPS).min((vectors / tuning::LONG_ROW_STEPS).max(tuning::PART_BLOCK));
    let parts = (tuning::WAVES * resident / slices).min(vectors / (tuning::PART_BLOCK * tuning::ROW_STEPS));
    if parts < 2 {
        let threads = threads.max(for_length).max((vectors * 2 / 7).min(32));
        return (floor_power_of_two(threads).min(tuning::ROW_BLOCK), 1, 1);
    }
    let team = if parts > BATCH * tuning::PART_BLOCK { tuning::ROW_BLOCK } else { tuning::PART_BLOCK };
    (team, parts, team * BATCH)
}

fn planes(geometry: &Geometry, size: usize, target: Target) -> Option<Shape> {
    /// `TILE` of `kernels/traversals/planes.cuh`.
    const TILE: usize = 4 * BLOCK;
    let (slices, len, width) = (geometry.slices(), geometry.len(), geometry.across().inner().len());
    let suits = match target.force {
        Force::Nothing => len <= tuning::PLANES && width >= TILE / 2 && slices >= target.threads(),
        force => force == Force::Full && len <= 32,
    };
    let shape = Shape::new(Traversal::Planes, slices, len, 1);
    (suits && size >= 4).then(|| Shape { tiles: slices / width * width.div_ceil(TILE), width, ..shape })
}

/// The parts for each of `tiles` tiles of `steps` steps. One wave of blocks is best if it nearly fills the device,
/// and otherwise a few, so that the last doesn't run nearly empty for long.
fn parts_for(tiles: usize, steps: usize, target: Target) -> usize {
    let (parts, resident) = (threads_for(tiles * BLOCK, steps, target), target.threads() / BLOCK);
    if tiles * parts >= resident * 3 / 4 {
        return parts;
    }
    parts.max((steps / tuning::STEPS_PER_PART).min(tuning::TILE_WAVES * resident / tiles))
}

fn columns(geometry: &Geometry, size: usize, target: Target) -> Option<Shape> {
    let (slices, len, lanes) = (geometry.slices(), geometry.len(), VECTOR / size);
    let width = geometry.across().inner().len();
    let groups = slices / width;
    // The fewest rows that are a whole number of vectors.
    let period = lanes >> width.trailing_zeros().min(lanes.trailing_zeros());
    let flat_rows = BLOCK * lanes / width / period * period;
    let flat = geometry.along().linear() == Some(width as isize)
        && width < tuning::COLUMN_BYTES / size
        && (1..=len).contains(&flat_rows);

    let mut shape = Shape { width, ..Shape::new(Traversal::Columns, slices, len, 1) };
    if flat {
        (shape.tiles, shape.tile_rows, shape.tile_columns, shape.flags) =
            (groups, flat_rows, width, flag::FLAT);
    } else if width >= lanes / 2 || target.force != Force::Nothing {
        let vectors = groups * width.div_ceil(lanes);
        let rows = floor_power_of_two(threads_for(vectors, len, target)).min(tuning::COLUMN_ROWS);
        let rows = rows.max(BLOCK / vectors.next_power_of_two());
        (shape.tiles, shape.tile_rows, shape.tile_columns) =
            (vectors.div_ceil(BLOCK / rows), rows, BLOCK / rows * lanes);
    } else {
        return None;
    }
    Some(shape.split(parts_for(shape.tiles, len / shape.tile_rows, target), shape.tile_rows))
}

fn general(geometry: &Geometry, target: Target) -> Shape {
    let (slices, len) = (geometry.slices(), geometry.len());
    let (across, along) = (geometry.across().inner(), geometry.along().inner());
    // Lanes follow the smaller stride.
    let lanes_along = slices == 1 || across.stride() == 0 || along.stride().abs() < across.stride();
    let for_length = if lanes_along {
        (len / 4).min(32)
    } else {
        (len / 16).min(32 / floor_power_of_two(across.len()).min(32))
    };
    let threads = threads_for(slices, len, target).max(for_length);
    let largest = if lanes_along { BLOCK } else { BLOCK / slices.next_power_of_two().min(32) };
    let team = floor_power_of_two(threads).min(largest.max(for_length.next_power_of_two()));
    let flags = if lanes_along { flag::LANES_ALONG } else { 0 };
    let shape = Shape { team, flags, ..Shape::new(Traversal::General, slices, len, BLOCK / team) };
    shape.split(parts_for(shape.tiles, len / team, target), team)
}
