//! Shapes for contiguous rows: the serial scan for short ones, and teams of threads for the rest.

use argreduce_core::backend::{Capability, Class, Geometry, Operation, Problem};

use super::{
    BATCH, BLOCK, Force, LARGEST_BLOCK, PART_GRANULE, Shape, Target, Traversal, VECTOR, floor_power_of_two,
    is_dense, threads_for,
};
use crate::tuning;

/// The bytes that a block of the scan loads at once.
const STAGE_BATCH: usize = BLOCK * BATCH * VECTOR;

/// `None` where tiles are as fast.
pub(super) fn shape(problem: &Problem, target: Target) -> Option<Shape> {
    let (geometry, size, masked) = (problem.geometry(), problem.dtype().size(), problem.is_masked());
    let possible = geometry.class() == Class::Rows
        && problem.segments().is_none()
        && (!masked || (problem.operation() == Operation::Arg && !target.long));
    match target.force {
        _ if !possible => return None,
        Force::General | Force::SmallTiles => return None,
        Force::Vectors | Force::Split => return Some(rows(geometry, size, masked, target)),
        Force::Nothing | Force::Full => {}
    }
    // These traversals find each row's place in every operand by itself, which only a long row pays for.
    let row_bytes = geometry.len().saturating_mul(size);
    let is_matrix = is_dense(geometry) && geometry.is_row_major() && !problem.needs(Capability::BoolMask);
    let is_plain = is_matrix && !masked;
    if !is_plain && row_bytes < if is_matrix { tuning::MASKED_ROW_BYTES } else { tuning::LONG_ROW_BYTES } {
        return None;
    }
    if let Some(scan) = scan(geometry, size).filter(|_| is_plain && !target.long) {
        return Some(scan);
    }
    // A sum that rounds can't peel off an unaligned start, so it would load such rows element by element.
    let rounds = problem.rounds() && problem.dtype().is_float();
    let aligned = is_dense(geometry) && (geometry.slices() == 1 || row_bytes.is_multiple_of(VECTOR));
    (aligned || !rounds).then(|| rows(geometry, size, masked, target))
}

fn scan(geometry: &Geometry, size: usize) -> Option<Shape> {
    let row_bytes = geometry.len().checked_mul(size)?;
    let limit = match row_bytes % VECTOR {
        0 => tuning::SCAN_WHOLE_ROW_BYTES,
        _ => tuning::SCAN_ROW_BYTES[size.ilog2() as usize],
    };
    if row_bytes >= limit {
        return None;
    }
    // Whole rounds of the block's threads, in one batch of loads, or in two if they are fuller.
    let rows_in = |bytes: usize| (bytes / row_bytes / BLOCK).min(tuning::SCAN_ROUNDS) * BLOCK;
    let (one, two) = (rows_in(STAGE_BATCH), rows_in(2 * STAGE_BATCH));
    Some(Shape::new(
        Traversal::Scan,
        geometry.slices(),
        geometry.len(),
        if two > 2 * one { two } else { one },
    ))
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
    let weight = if target.accumulator > tuning::LIGHT_ACCUMULATOR { tuning::HEAVY_STEPS } else { 1 };
    let steps = tuning::ROW_STEPS * weight;
    let for_length = (vectors / steps).min((vectors / tuning::LONG_ROW_STEPS).max(tuning::PART_BLOCK));
    let parts = (tuning::WAVES / weight * resident / slices).min(vectors / (tuning::PART_BLOCK * steps));
    if parts < 2 {
        let threads = threads.max(for_length).max((vectors * 2 / 7).min(32 / weight));
        return (floor_power_of_two(threads).min(tuning::ROW_BLOCK), 1, 1);
    }
    let team = if parts > BATCH * tuning::PART_BLOCK { tuning::ROW_BLOCK } else { tuning::PART_BLOCK };
    (team, parts, team * BATCH)
}
