//! Which traversal suits a geometry.

use argreduce_core::backend::{Geometry, Walk};

use crate::simd::fold::{COLUMN_LEAF, row_leaf};
use crate::simd::isa::Isa;
use crate::tuning::{BLOCKS, GATHER_ACROSS_UP_TO, GATHERED, RUN_BYTES, SHORT_BYTES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Traversal {
    /// Slice by slice, each made of contiguous runs that are read in place.
    LongRows,
    /// Several slices at once, each one contiguous.
    Rows,
    /// Small dense records are transposed, and then folded as columns.
    ShortRows,
    /// Neighbouring slices are neighbours in memory, and each gets a lane.
    Columns,
    /// Elements are gathered across slices, and then folded as columns.
    StridedColumns,
    /// Slice by slice, gathered a piece at a time.
    General,
}

/// What the choice rests on.
pub(crate) struct Shape<'a> {
    pub(crate) geometry: &'a Geometry,
    pub(crate) isa: Isa,
    /// The bytes of an element.
    pub(crate) size: usize,
    /// Whether the operator can only take one slice at a time.
    pub(crate) one_by_one: bool,
}

impl Traversal {
    /// In order of preference.
    pub(crate) const ALL: [Self; 6] =
        [Self::ShortRows, Self::Rows, Self::Columns, Self::StridedColumns, Self::LongRows, Self::General];

    /// The fastest traversal, or `forced` if that one is possible.
    #[inline]
    pub(crate) fn choose(shape: &Shape<'_>, forced: Option<Self>) -> Self {
        if let Some(forced) = forced.filter(|forced| forced.is_possible(shape)) {
            return forced;
        }
        let suits = |traversal: &Self| traversal.is_possible(shape) && traversal.is_fast(shape);
        let candidates = if shape.geometry.slices() == 1 { &[Self::LongRows][..] } else { &Self::ALL };
        candidates.iter().copied().find(suits).unwrap_or(Self::General)
    }

    #[inline]
    fn is_possible(self, shape: &Shape<'_>) -> bool {
        let (across, along, len) = (shape.geometry.across(), shape.geometry.along(), shape.geometry.len());
        let together = !shape.one_by_one && len > 0 && shape.geometry.slices() > 1;
        match self {
            Self::LongRows => along.inner().stride() == 1,
            Self::Rows => {
                together && along.linear() == Some(1) && len <= BLOCKS * row_leaf(shape.isa) / shape.size
            }
            Self::ShortRows => {
                let fits = |records: Records| len * records.slices <= GATHERED / (2 * shape.isa.bytes());
                together && len <= COLUMN_LEAF && Records::of(across, along, len).is_some_and(fits)
            }
            Self::Columns => together && across.inner().stride() == 1,
            Self::StridedColumns => together,
            Self::General => true,
        }
    }

    #[inline]
    fn is_fast(self, shape: &Shape<'_>) -> bool {
        let (across, along, len) = (shape.geometry.across(), shape.geometry.along(), shape.geometry.len());
        let lanes = shape.isa.bytes() >> shape.size.trailing_zeros();
        let fills = |len: usize, bytes: usize| len.saturating_mul(shape.size) >= bytes;
        match self {
            Self::LongRows => along.linear().is_some() || fills(along.inner().len(), RUN_BYTES),
            Self::Rows => fills(len, 16),
            Self::ShortRows => Records::of(across, along, len).is_some_and(|records| {
                let contiguous = if records.slices == 1 { len } else { records.slices };
                !fills(contiguous, SHORT_BYTES) && records.count >= 2 * lanes
            }),
            Self::Columns => {
                let (width, down) = (across.inner().len(), along.inner());
                width >= lanes || down.stride() == width as isize && width * down.len() >= 2 * lanes
            }
            Self::StridedColumns => {
                let nearer = across.inner().stride() < along.inner().stride().abs();
                shape.geometry.slices() >= lanes
                    && (len <= GATHER_ACROSS_UP_TO || nearer && across.inner().len() >= lanes)
            }
            Self::General => true,
        }
    }
}

/// An input whose slices lie in *records*: each is `len` rows of one element of each of its slices, and
/// records follow each other with no gaps. A plain row is a record of one slice.
#[derive(Clone, Copy)]
pub(super) struct Records {
    /// The slices of one record.
    pub(super) slices: usize,
    /// The records that are contiguous.
    pub(super) count: usize,
}

impl Records {
    #[inline]
    pub(super) fn of(across: Walk<'_>, along: Walk<'_>, len: usize) -> Option<Self> {
        let (slices, outer) = match (across.dims(), along.linear()?) {
            ([.., outer], 1) => (1, outer),
            ([.., outer, inner], down) if inner.stride() == 1 && down == inner.len() as isize => {
                (inner.len(), outer)
            }
            _ => return None,
        };
        (outer.stride() == (len * slices) as isize).then_some(Self { slices, count: outer.len() })
    }
}
