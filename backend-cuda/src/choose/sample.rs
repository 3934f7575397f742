//! The launch of a draw: a block for each part of each row. `kernels/sampling/` explains pieces and cells.

use argreduce_core::backend::Geometry;

use super::{Force, Shape, Target, Traversal, floor_power_of_two};
use crate::tuning;

/// The constants of `kernels/sampling/pieces.cuh`.
const PIECE: usize = 128;
const PIECE_TEAM: usize = 8;

/// The most cells of a row, whose maxima and numbers fit in shared memory.
const MOST_CELLS: usize = 4096;

/// The cells of a row.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cells {
    pub(crate) count: usize,
    /// The base-2 logarithm of the pieces in each.
    pub(crate) shift: u32,
}

pub(super) fn shape(geometry: &Geometry, target: Target) -> Shape {
    // An unaligned row starts up to 7 elements into its first piece.
    let (rows, pieces) = (geometry.slices(), (geometry.len() + 7).div_ceil(PIECE));
    let (block, parts, most_cells) = match target.force {
        // For tests: more parts than a block has threads, and then cells of many pieces.
        Force::Split if rows <= 1000 => (64, pieces.min(70), 140),
        Force::SmallTiles if rows <= 1000 => (64, pieces.min(3), 5),
        Force::Full => (32, 1, MOST_CELLS),
        _ => {
            let block = floor_power_of_two(pieces * PIECE_TEAM).clamp(32, tuning::SAMPLE_BLOCK);
            let for_device = target.threads() / block / rows;
            (block, for_device.min(pieces / tuning::SHORTEST_SAMPLED_PART).max(1), MOST_CELLS)
        }
    };
    let shift = pieces.div_ceil(most_cells).next_power_of_two().ilog2();
    let part_len = pieces.div_ceil(parts).next_multiple_of(1 << shift);
    Shape {
        block,
        parts: pieces.div_ceil(part_len),
        part_len,
        cells: Cells { count: pieces.div_ceil(1 << shift), shift },
        ..Shape::new(Traversal::Sample, rows, geometry.len(), 1)
    }
}
