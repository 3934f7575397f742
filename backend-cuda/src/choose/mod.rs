//! Choosing a traversal and a launch shape: a pure function of the problem and the device's properties.
//!
//! Contiguous rows and columns each have two traversals of their own, and top-k has three. Other reductions go by tiles.

mod columns;
mod digits;
mod radix;
mod rows;
mod sample;
#[cfg(test)]
mod tests;
mod tiles;
mod topk;

pub(crate) use digits::Digits;
pub(crate) use radix::{Radix, Selection, Sort, Survivors};
pub(crate) use sample::Cells;
pub(crate) use tiles::{Tiles, traversal as tiled_traversal};

use argreduce_core::backend::{Geometry, Operation, Problem};

use crate::params::flag;
use crate::tuning;

/// The bytes that a thread loads at once.
const VECTOR: usize = 16;

/// The vectors that a thread has in flight.
const BATCH: usize = 4;

/// The threads of a block of the scan, of a gather and of a dense elementwise operation; the kernels assume it.
const BLOCK: usize = 256;

/// The most threads in a block of the kernels for rows and top-k.
const LARGEST_BLOCK: usize = 1024;

/// The parts of a row have a multiple of this many elements, so they start at whole cache lines of it.
const PART_GRANULE: usize = 128;

/// Kernels count the elements of a part in 32 bits.
const LONGEST_PART: usize = 1 << 30;

/// The constants of `kernels/memory/ticket.cuh`.
const COUNTER_BYTES: usize = 32;
const FEWEST_COUNTERS: usize = 128;

/// What a shape depends on besides the problem.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub(crate) multiprocessors: usize,
    /// The threads that fill a multiprocessor.
    pub(crate) occupancy: usize,
    /// Whether the kernels that are built for `sm_90` can be used.
    pub(crate) sm90: bool,
    /// Whether the operator is `LongArg`, which has only the traversals that a very long axis needs.
    pub(crate) long: bool,
    /// The bytes of the operator's accumulator.
    pub(crate) accumulator: usize,
    pub(crate) force: Force,
}

impl Target {
    /// The target for `problem`. Only beside a key of 32 bits can an index be short of room.
    pub(crate) fn of(self, problem: &Problem) -> Self {
        let indexes = matches!(problem.operation(), Operation::Arg | Operation::TopK { .. })
            && problem.dtype().size() == 4;
        Self { long: indexes && (self.long || problem.geometry().index_end() >= u32::MAX as usize), ..self }
    }

    /// The threads that fill the device.
    fn threads(self) -> usize {
        self.multiprocessors * self.occupancy
    }
}

/// For tests: a choice that is made wherever it can be, whatever the tuning says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Force {
    Nothing,
    /// Small input gets the shapes of input that fills the device.
    Full,
    /// Rows, not the scan, and the filter, not insertion.
    Vectors,
    /// As `Vectors`, with as many parts as there is work for.
    Split,
    /// The traversals that take anything: tiles, radix selection, and the digits of exact sums.
    General,
    /// Tiles of a few elements, in many parts, so that nearly all are at an edge. Radix selection gets many parts
    /// too, and the sort short runs.
    SmallTiles,
}

impl Force {
    pub(crate) const ALL: &[(&str, Self)] = &[
        ("full", Self::Full),
        ("vectors", Self::Vectors),
        ("split", Self::Split),
        ("general", Self::General),
        ("small tiles", Self::SmallTiles),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Traversal {
    Rows,
    MaskedRows,
    Scan,
    Columns,
    Planes,
    Tiles,
    MaskedTiles,
    Segments,
    Digits,
    TopKInsert,
    TopKFilter,
    TopKRadix,
    TopKSort,
    TopKMerge,
    Sample,
    Gather,
    Elementwise,
    ElementwiseTiles,
}

impl Traversal {
    pub(crate) fn module(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::MaskedRows => "masked_rows",
            Self::Scan => "scan",
            Self::Columns => "columns",
            Self::Planes => "planes",
            Self::Tiles => "tiles",
            Self::MaskedTiles => "masked_tiles",
            Self::Segments => "segments",
            Self::Digits => "digits",
            Self::Sample => "sample",
            Self::Gather => "gather",
            Self::TopKRadix => "topk_radix",
            Self::TopKMerge => "topk_merge",
            Self::TopKFilter => "topk_filter",
            Self::TopKInsert => "topk_insert",
            Self::TopKSort => "topk_sort",
            Self::Elementwise => "elementwise",
            Self::ElementwiseTiles => "elementwise_tiles",
        }
    }

    /// For people.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::MaskedRows => "masked-rows",
            Self::MaskedTiles => "masked-tiles",
            Self::TopKFilter => "topk-filter",
            Self::TopKInsert => "topk-insert",
            Self::TopKMerge => "topk-merge",
            _ => self.module(),
        }
    }
}

/// A launch of `groups` by `parts` blocks, where a group is some whole slices. `kernels/params.cuh` says what the other fields mean.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) traversal: Traversal,
    pub(crate) slices: usize,
    pub(crate) len: usize,
    pub(crate) block: usize,
    pub(crate) groups: usize,
    pub(crate) parts: usize,
    pub(crate) part_len: usize,
    pub(crate) team: usize,
    pub(crate) flags: u32,
    pub(crate) width: usize,
    pub(crate) block_rows: usize,
    pub(crate) block_columns: usize,
    /// Those of a row that is sampled.
    pub(crate) cells: Cells,
    /// The results that a part passes on.
    places: usize,
}

impl Shape {
    /// Blocks that each take `per_block` whole slices.
    fn new(traversal: Traversal, slices: usize, len: usize, per_block: usize) -> Self {
        Self {
            traversal,
            slices,
            len,
            block: BLOCK,
            groups: slices.div_ceil(per_block),
            parts: 1,
            part_len: len,
            team: 1,
            flags: 0,
            width: per_block,
            block_rows: 1,
            block_columns: 1,
            cells: Cells::default(),
            places: 1,
        }
    }

    /// Splits each slice into about `parts` parts, whose length is a multiple of `granule`.
    fn split(self, parts: usize, granule: usize) -> Self {
        let part_len = self.len.div_ceil(parts.max(1)).clamp(1, LONGEST_PART).next_multiple_of(granule);
        Self { parts: self.len.div_ceil(part_len).max(1), part_len, ..self }
    }

    pub(crate) fn name(&self) -> &'static str {
        let (split, flat) = (self.parts > 1, self.flags & flag::FLAT != 0);
        match self.traversal {
            Traversal::Rows if split => "rows/split",
            Traversal::Rows if self.team > 32 => "rows/block",
            Traversal::Rows => "rows/warp",
            Traversal::Columns if split => "columns/split",
            Traversal::MaskedRows if split => "masked-rows/split",
            Traversal::Sample if split => "sample/split",
            Traversal::TopKFilter if split => "topk-filter/split",
            Traversal::TopKInsert if flat => "topk-insert/staged",
            traversal => traversal.name(),
        }
    }

    /// Dynamic shared memory, for an operator whose accumulator has `accumulator` bytes.
    pub(crate) fn shared_bytes(&self, accumulator: usize, element_size: usize) -> usize {
        let staged = || self.width * self.len * element_size + VECTOR;
        match self.traversal {
            Traversal::TopKFilter => self.block * (2 * accumulator + size_of::<u16>()),
            Traversal::Sample => 4 * self.block + 6 * self.cells.count,
            // kernels/memory/stage.cuh starts up to a vector early, and the scan reads up to a word past the end.
            Traversal::Scan => staged() + 8,
            Traversal::TopKInsert if self.flags & flag::FLAT != 0 => {
                staged() + staged() / 128 * element_size.max(4)
            }
            _ => 0,
        }
    }

    /// A mailbox, and then the maxima of the cells of rows that are sampled.
    pub(crate) fn workspace_bytes(&self, accumulator: usize) -> usize {
        if self.parts == 1 {
            0
        } else {
            self.mailbox_bytes(accumulator).saturating_add(4 * self.cells.count * self.slices)
        }
    }

    pub(crate) fn mailbox_bytes(&self, accumulator: usize) -> usize {
        // A mailbox's cells are half flags, and its slots may come in groups of 32.
        let slots = self.slices.saturating_mul(self.parts * self.places).div_ceil(32);
        let cells = slots.saturating_mul(32 * 2 * accumulator);
        cells.saturating_add(self.groups.max(FEWEST_COUNTERS).saturating_mul(COUNTER_BYTES))
    }
}

/// The shape of a problem that has a traversal of its own. Any other goes by [`Tiles`] or, if it is a top-k, by [`Radix`].
pub(crate) fn shape(problem: &Problem, target: Target) -> Option<Shape> {
    let (geometry, size) = (problem.geometry(), problem.dtype().size());
    match problem.operation() {
        Operation::Sample => Some(sample::shape(geometry, target)),
        Operation::Arg | Operation::Reduce(_) | Operation::Custom => {
            rows::shape(problem, target).or_else(|| columns::shape(problem, target))
        }
        Operation::TopK { k } => topk::shape(geometry, size, k, problem.is_masked(), target),
        Operation::MergeTopK | Operation::Take { .. } | Operation::LogSoftmaxAt { .. } => {
            let traversal = if problem.operation() == Operation::MergeTopK {
                Traversal::TopKMerge
            } else {
                Traversal::Gather
            };
            Some(Shape::new(traversal, geometry.slices().saturating_mul(problem.k()), geometry.len(), BLOCK))
        }
        Operation::Elementwise(_) => {
            Some(Shape::new(Traversal::Elementwise, geometry.slices(), 1, 2 * BLOCK * VECTOR / size))
        }
    }
}

/// The threads that each of `slices` slices should get, when it has `steps` loads to share among them.
fn threads_for(slices: usize, steps: usize, target: Target) -> usize {
    let for_device = if target.force == Force::Full { 1 } else { target.threads() / slices };
    let least_steps = if target.force == Force::Split { 1 } else { tuning::FEWEST_STEPS };
    for_device.min(steps.div_ceil(least_steps)).max(1)
}

/// Whether neighbouring slices lie nearer each other than a slice's own elements do.
fn lie_abreast(geometry: &Geometry) -> bool {
    let (across, along) = (geometry.across().inner(), geometry.along().inner());
    across.len() > 1 && across.stride().unsigned_abs() < along.stride().unsigned_abs()
}

/// Whether the slices are rows that follow each other with no gaps.
fn is_dense(geometry: &Geometry) -> bool {
    let packed = geometry.slices() == 1 || geometry.across().linear() == Some(geometry.len() as isize);
    packed && geometry.along().linear() == Some(1) && geometry.in_order()
}

/// The greatest power of two that is at most `n`, or 1.
fn floor_power_of_two(n: usize) -> usize {
    1 << n.max(1).ilog2()
}
