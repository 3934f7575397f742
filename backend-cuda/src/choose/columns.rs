//! Shapes for slices that lie side by side. Where they fill vectors, these traversals load them straight into registers.

use argreduce_core::backend::{Class, Geometry, Problem};

use super::{BLOCK, Force, Shape, Target, Traversal, VECTOR, floor_power_of_two, threads_for};
use crate::params::flag;
use crate::tuning;

/// `None` where tiles are as fast.
pub(super) fn shape(problem: &Problem, target: Target) -> Option<Shape> {
    let (geometry, size) = (problem.geometry(), problem.dtype().size());
    let possible = geometry.class() == Class::Columns
        && geometry.along().linear().is_some()
        && !problem.is_masked()
        && problem.segments().is_none()
        && !target.long;
    // Only tiles write a transposed output a cache line at a time.
    let scatters =
        !geometry.is_row_major() && geometry.len().saturating_mul(size) < tuning::SHORT_COLUMN_BYTES;
    if !possible || scatters || matches!(target.force, Force::General | Force::SmallTiles) {
        return None;
    }
    planes(geometry, size, target).or_else(|| columns(geometry, size, target))
}

fn planes(geometry: &Geometry, size: usize, target: Target) -> Option<Shape> {
    /// `PER_BLOCK` of `kernels/traversals/planes.cuh`.
    const PER_BLOCK: usize = 4 * BLOCK;
    let (slices, len, width) = (geometry.slices(), geometry.len(), geometry.across().inner().len());
    let suits = match target.force {
        Force::Nothing => len <= tuning::PLANES && width >= PER_BLOCK / 2 && slices >= target.threads(),
        force => force == Force::Full && len <= 32,
    };
    let shape = Shape::new(Traversal::Planes, slices, len, 1);
    (suits && size >= 4).then(|| Shape { groups: slices / width * width.div_ceil(PER_BLOCK), width, ..shape })
}

/// The parts for each of `groups` groups of slices of `steps` steps. One wave of blocks is best if it nearly fills the device,
/// and otherwise a few, so that the last doesn't run nearly empty for long.
fn parts_for(groups: usize, steps: usize, block: usize, target: Target) -> usize {
    let (parts, resident) = (threads_for(groups * block, steps, target), target.threads() / block);
    if groups * parts >= resident * 3 / 4 {
        return parts;
    }
    parts.max((steps / tuning::STEPS_PER_PART).min(tuning::COLUMN_WAVES * resident / groups))
}

/// `column_threads` of `kernels/traversals/column_totals.cuh`. A thread has an accumulator for each lane, and a gap.
fn block_threads(lanes: usize, accumulator: usize) -> usize {
    floor_power_of_two((40 << 10) / ((lanes + 1) * accumulator)).min(BLOCK)
}

fn columns(geometry: &Geometry, size: usize, target: Target) -> Option<Shape> {
    let (slices, len, lanes) = (geometry.slices(), geometry.len(), VECTOR / size);
    let width = geometry.across().inner().len();
    let (groups, block) = (slices / width, block_threads(lanes, target.accumulator));
    // The fewest rows that are a whole number of vectors.
    let period = lanes >> width.trailing_zeros().min(lanes.trailing_zeros());
    let flat_rows = block * lanes / width / period * period;
    let flat = geometry.along().linear() == Some(width as isize)
        && width < tuning::COLUMN_BYTES / size
        && (1..=len).contains(&flat_rows);

    let mut shape = Shape { width, block, ..Shape::new(Traversal::Columns, slices, len, 1) };
    if flat {
        (shape.groups, shape.block_rows, shape.block_columns, shape.flags) =
            (groups, flat_rows, width, flag::FLAT);
    } else if width * size >= tuning::NARROWEST_COLUMNS || target.force != Force::Nothing {
        let vectors = groups * width.div_ceil(lanes);
        let rows = floor_power_of_two(threads_for(vectors, len, target)).min(tuning::COLUMN_ROWS);
        let rows = rows.max(block / vectors.next_power_of_two());
        (shape.groups, shape.block_rows, shape.block_columns) =
            (vectors.div_ceil(block / rows), rows, block / rows * lanes);
    } else {
        return None;
    }
    Some(shape.split(parts_for(shape.groups, len / shape.block_rows, block, target), shape.block_rows))
}
