//! Shapes for top-k.

use argreduce_core::backend::Geometry;

use super::{
    BLOCK, Force, LARGEST_BLOCK, PART_GRANULE, Shape, Target, Traversal, VECTOR, floor_power_of_two, is_dense,
};
use crate::params::flag;
use crate::tuning;

/// `INSERT_THREADS` and `INSERT_PLACES` of `kernels/topk/insert.cuh`.
const INSERT_THREADS: usize = 128;
const INSERT_PLACES: usize = 8;

pub(super) fn topk(geometry: &Geometry, size: usize, k: usize, masked: bool, target: Target) -> Shape {
    // Selection needs a thread for each place.
    if k > LARGEST_BLOCK || target.force == Force::General {
        return sort(geometry, k, target);
    }
    let may_insert =
        k <= INSERT_PLACES && !target.long && matches!(target.force, Force::Nothing | Force::Full);
    may_insert
        .then(|| insert(geometry, size, masked, target))
        .flatten()
        .unwrap_or_else(|| select(geometry, size, k, target))
}

fn insert(geometry: &Geometry, size: usize, masked: bool, target: Target) -> Option<Shape> {
    let (slices, len) = (geometry.slices(), geometry.len());
    let short = len <= tuning::INSERT_ROW_BYTES / size;
    // Threads that take neighbouring columns read together, so they may take long ones if there are enough.
    let many_columns = geometry.across().inner().stride() == 1
        && len <= tuning::INSERT_COLUMN_LEN
        && (slices >= target.threads() / 8 || target.force == Force::Full);
    let flags = if short && !masked && is_dense(geometry) { flag::FLAT } else { 0 };
    let shape = Shape::new(Traversal::TopKInsert, slices, len, INSERT_THREADS);
    (short || many_columns).then_some(Shape { block: INSERT_THREADS, flags, ..shape })
}

fn select(geometry: &Geometry, size: usize, k: usize, target: Target) -> Shape {
    let (slices, len) = (geometry.slices(), geometry.len());
    let vectors = len / (VECTOR / size);
    let for_device = (target.threads() / slices).min(vectors / 4);
    let wanted = if target.force == Force::Nothing { for_device.max((vectors / 32).min(512)) } else { 0 };
    let block = floor_power_of_two(wanted).max((2 * k).next_power_of_two()).clamp(32, LARGEST_BLOCK);
    // The last part pools k entries from each, so the best number of parts grows as the root of the length.
    let parts = match target.force {
        Force::Split => (vectors / block).min(target.threads() / block / slices),
        _ => (len / k / 32).isqrt().min(target.threads() / block / slices).min(vectors / block),
    };
    Shape { block, team: block, places: k, ..Shape::new(Traversal::TopKSelect, slices, len, 1) }
        .split(parts, PART_GRANULE)
}

fn sort(geometry: &Geometry, k: usize, target: Target) -> Shape {
    let (slices, len) = (geometry.slices(), geometry.len());
    let room = if target.force == Force::General { len / 4 } else { tuning::SORT_ENTRIES / slices };
    let width = len.min(room.max(k.saturating_mul(2))).next_power_of_two().max(2);
    let groups = slices.saturating_mul(width / 2).div_ceil(BLOCK);
    Shape { groups, width, part_len: k, ..Shape::new(Traversal::TopKSort, slices, len, 1) }
}
