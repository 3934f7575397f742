//! Shapes for top-k with a small k: insertion for short slices, and the filter for long ones.

use argreduce_core::backend::Geometry;

use super::{
    Force, LARGEST_BLOCK, PART_GRANULE, Shape, Target, Traversal, VECTOR, floor_power_of_two, is_dense,
    lie_abreast,
};
use crate::params::flag;
use crate::tuning;

/// `INSERT_THREADS` and `INSERT_PLACES` of `kernels/topk/insert.cuh`.
const INSERT_THREADS: usize = 128;
const INSERT_PLACES: usize = 8;

/// `None` where [radix selection](super::Radix) is faster.
pub(super) fn shape(
    geometry: &Geometry,
    size: usize,
    k: usize,
    masked: bool,
    target: Target,
) -> Option<Shape> {
    let (may_insert, filters) = match target.force {
        _ if target.long => return None,
        Force::General | Force::SmallTiles => return None,
        // The filter needs a thread for each place.
        Force::Vectors | Force::Split => (false, k <= LARGEST_BLOCK),
        Force::Nothing | Force::Full => (
            k <= INSERT_PLACES,
            k <= tuning::FILTER_K && geometry.len() >= (k * tuning::FILTER_RATIO).max(tuning::SORTED_WHOLE),
        ),
    };
    let inserting = may_insert.then(|| insert(geometry, size, k, masked, target)).flatten();
    inserting.or_else(|| filters.then(|| filter(geometry, size, k, target)))
}

fn insert(geometry: &Geometry, size: usize, k: usize, masked: bool, target: Target) -> Option<Shape> {
    let (slices, len) = (geometry.slices(), geometry.len());
    let short = len <= tuning::INSERT_ROW_BYTES / size;
    // Threads that take neighbouring columns read together, so they may take long ones if there are enough.
    let many_columns = geometry.across().inner().stride() == 1
        && len <= tuning::INSERT_COLUMN_LEN
        && (slices >= target.threads() / 8 || target.force == Force::Full);
    let flags = if short && !masked && is_dense(geometry) { flag::FLAT } else { 0 };
    let shape = Shape::new(Traversal::TopKInsert, slices, len, INSERT_THREADS);
    // The threads that write one slice's places.
    let team = if lie_abreast(geometry) { 1 } else { k.next_power_of_two() };
    (short || many_columns).then_some(Shape { block: INSERT_THREADS, team, flags, ..shape })
}

fn filter(geometry: &Geometry, size: usize, k: usize, target: Target) -> Shape {
    let (slices, len) = (geometry.slices(), geometry.len());
    let vectors = len / (VECTOR / size);
    let for_device = (target.threads() / slices).min(vectors / 4);
    let wanted = if target.force == Force::Nothing { for_device.max((vectors / 32).min(512)) } else { 0 };
    let block = floor_power_of_two(wanted).max((2 * k).next_power_of_two()).clamp(32, LARGEST_BLOCK);
    // The last part pools k entries from each, so the best number of parts grows as the root of the length.
    let parts = match target.force {
        Force::Split => (vectors / block).min(target.threads() / block / slices),
        _ => (len / k / tuning::POOLING_COST)
            .isqrt()
            .min(target.threads() / block / slices)
            .min(vectors / block),
    };
    Shape { block, team: block, places: k, ..Shape::new(Traversal::TopKFilter, slices, len, 1) }
        .split(parts, PART_GRANULE)
}
