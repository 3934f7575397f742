//! Picking a traversal and a launch shape: a pure function of the problem and the device's properties.

mod reduction;
#[cfg(test)]
mod tests;
mod topk;

pub(crate) use reduction::reduction;
pub(crate) use topk::topk;

use argreduce_core::backend::Geometry;

use crate::params::flag;

/// The bytes that a thread loads at once.
const VECTOR: usize = 16;

/// The vectors that a thread has in flight.
const BATCH: usize = 4;

/// The threads of a block of every kernel but those for rows and top-k; the kernels assume it.
const BLOCK: usize = 256;

/// The most threads in a block of the kernels for rows and top-k.
const LARGEST_BLOCK: usize = 1024;

/// The parts of a row have a multiple of this many elements, so they start at whole cache lines of it.
const PART_GRANULE: usize = 128;

/// Kernels count the elements of a part in 32 bits.
const LONGEST_PART: usize = 1 << 30;

/// The constants of `kernels/ticket.cuh`.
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
    pub(crate) force: Force,
}

impl Target {
    /// The target for an argmax or a top-k. Only beside a key of 32 bits can an index be short of room.
    pub(crate) fn indexing(self, len: usize, element_size: usize) -> Self {
        Self { long: element_size == 4 && (self.long || len >= u32::MAX as usize), ..self }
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
    /// Rows and columns, not the scan, and selection, not insertion.
    Vectors,
    /// As `Vectors`, with as many parts as there is work for.
    Split,
    /// The traversals that take anything: general strides, and top-k by sorting.
    General,
}

impl Force {
    pub(crate) const ALL: &[(&str, Self)] = &[
        ("full", Self::Full),
        ("vectors", Self::Vectors),
        ("split", Self::Split),
        ("general", Self::General),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Traversal {
    Rows,
    MaskedRows,
    Scan,
    Columns,
    Planes,
    General,
    TopKSelect,
    TopKInsert,
    TopKSort,
    Elementwise,
}

impl Traversal {
    pub(crate) fn module(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::MaskedRows => "masked_rows",
            Self::Scan => "scan",
            Self::Columns => "columns",
            Self::Planes => "planes",
            Self::General => "general",
            Self::TopKSelect => "topk_select",
            Self::TopKInsert => "topk_insert",
            Self::TopKSort => "topk_sort",
            Self::Elementwise => "elementwise",
        }
    }
}

/// A launch of `tiles` by `parts` blocks. `kernels/params.cuh` says what the other fields mean.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) traversal: Traversal,
    pub(crate) slices: usize,
    pub(crate) len: usize,
    pub(crate) block: usize,
    pub(crate) tiles: usize,
    pub(crate) parts: usize,
    pub(crate) part_len: usize,
    pub(crate) team: usize,
    pub(crate) flags: u32,
    pub(crate) width: usize,
    pub(crate) tile_rows: usize,
    pub(crate) tile_columns: usize,
    /// The results that a part passes on.
    places: usize,
}

impl Shape {
    /// Blocks that each take `per_tile` whole slices.
    fn new(traversal: Traversal, slices: usize, len: usize, per_tile: usize) -> Self {
        Self {
            traversal,
            slices,
            len,
            block: BLOCK,
            tiles: slices.div_ceil(per_tile),
            parts: 1,
            part_len: len,
            team: 1,
            flags: 0,
            width: 1,
            tile_rows: 1,
            tile_columns: per_tile,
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
            Traversal::MaskedRows if split => "masked-rows/split",
            Traversal::MaskedRows => "masked-rows",
            Traversal::Scan if self.width > 1 => "scan/groups",
            Traversal::Scan => "scan",
            Traversal::Columns => [["columns", "columns/split"], ["columns/flat", "columns/flat/split"]]
                [usize::from(flat)][usize::from(split)],
            Traversal::Planes => "planes",
            Traversal::General if split => "general/split",
            Traversal::General if self.team > 1 => "general/team",
            Traversal::General => "general/serial",
            Traversal::TopKSelect if split => "topk-select/split",
            Traversal::TopKSelect => "topk-select",
            Traversal::TopKInsert if flat => "topk-insert/staged",
            Traversal::TopKInsert => "topk-insert",
            Traversal::TopKSort => "topk-sort",
            Traversal::Elementwise => "elementwise",
        }
    }

    /// Dynamic shared memory, for an operator whose `Acc` has `accumulator` bytes.
    pub(crate) fn shared_bytes(&self, accumulator: usize, element_size: usize) -> usize {
        let staged = || self.tile_columns * self.len * element_size + VECTOR;
        match self.traversal {
            Traversal::TopKSelect => self.block * (2 * accumulator + size_of::<u16>()),
            // kernels/stage.cuh starts up to a vector early, and the scan reads up to a word past the end.
            Traversal::Scan => staged() + 8,
            Traversal::TopKInsert if self.flags & flag::FLAT != 0 => {
                staged() + staged() / 128 * element_size.max(4)
            }
            _ => 0,
        }
    }

    pub(crate) fn workspace_bytes(&self, accumulator: usize) -> usize {
        match self.traversal {
            Traversal::TopKSort => self.slices.saturating_mul(self.width).saturating_mul(accumulator),
            _ if self.parts > 1 => {
                // A mailbox's cells are half flags.
                let cells = self.slices.saturating_mul(self.parts * self.places * 2 * accumulator);
                cells.saturating_add(self.tiles.max(FEWEST_COUNTERS).saturating_mul(COUNTER_BYTES))
            }
            _ => 0,
        }
    }
}

pub(crate) fn elementwise(len: usize, element_size: usize) -> Shape {
    Shape::new(Traversal::Elementwise, len, 1, 2 * BLOCK * VECTOR / element_size)
}

/// If the input is one run of groups, each `len` rows of some slices side by side: how many lie side by side.
fn dense_width(geometry: &Geometry) -> Option<usize> {
    let (len, stride) = (geometry.len(), usize::try_from(geometry.along().linear()?).ok()?);
    let packed =
        |dim: &argreduce_core::backend::Dim, stride: usize| dim.len() == 1 || dim.stride() as usize == stride;
    let dense = match geometry.across().dims() {
        [groups] if stride == 1 => packed(groups, len),
        [side_by_side] => side_by_side.len() == stride && packed(side_by_side, 1),
        [groups, side_by_side] => {
            side_by_side.len() == stride
                && packed(side_by_side, 1)
                && packed(groups, len.saturating_mul(stride))
        }
        _ => false,
    };
    (dense && len > 0 && geometry.in_order()).then_some(stride)
}

/// The greatest power of two that is at most `n`, or 1.
fn floor_power_of_two(n: usize) -> usize {
    1 << n.max(1).ilog2()
}
