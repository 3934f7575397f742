//! The buffers that a traversal folds a tile in, and how long each must be for a geometry.

use std::mem::MaybeUninit;

use super::choose::{Records, Shape, Traversal};
use super::rows::transposed_records;
use super::schedule::{most_slices, widest_columns};
use crate::operand::Room;
use crate::scratch::{Scratch, bytes_for};
use crate::simd::fold::{COLUMN_LEAF, Spare, spare_bytes};
use crate::simd::transpose::SQUARE;
use crate::threads::Sharing;
use crate::tuning::GATHERED;

/// What one thread folds its tiles in. A buffer that the traversal doesn't use is empty.
pub(super) struct Buffers<'a, State> {
    /// A state for each column of a leaf.
    pub(super) leaf: &'a mut [MaybeUninit<State>],
    pub(super) spare: &'a mut Spare,
    /// Elements that were gathered, or records that are transposed and the result of that.
    pub(super) copies: Room<'a>,
}

/// The lengths of the [`Buffers`]. They are no more than a small problem needs, so that its buffers fit on the stack.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Capacities {
    leaf: usize,
    spare: usize,
    pub(super) copies: usize,
}

impl Capacities {
    #[inline]
    pub(crate) fn new(traversal: Traversal, shape: &Shape<'_>) -> Self {
        let Shape { geometry, isa, size, .. } = *shape;
        let (slices, len) = (geometry.slices(), geometry.len());
        let folding =
            |columns: usize, copies| Self { leaf: columns, spare: spare_bytes(columns * size), copies };
        let gathered = |slices: usize| GATHERED.min(slices.saturating_mul(len).saturating_mul(size));
        match traversal {
            Traversal::LongRows | Traversal::Rows => Self::default(),
            Traversal::General => Self { copies: gathered(1), ..Self::default() },
            Traversal::StridedColumns => {
                let tile = most_slices(traversal, slices, len, size);
                folding(tile, gathered(tile))
            }
            Traversal::Columns => {
                // Rows are joined to fill a vector, or for as long as leaves stay full.
                let tile = most_slices(traversal, slices, len, size);
                let joined = (tile + isa.bytes() / size).max(tile.saturating_mul(len / COLUMN_LEAF));
                folding(joined.min(widest_columns(size)), 0)
            }
            Traversal::ShortRows => {
                let records = Records::of(geometry.across(), geometry.along(), len)
                    .expect("the traversal was chosen for these");
                let record = records.slices * len * size;
                let batch = transposed_records(isa, size, record);
                let count = batch.min(records.count.next_multiple_of(isa.bytes() / size));
                let all = folding(count, 2 * bytes_for::<u8>(count * record.max(SQUARE)));
                Self { leaf: if records.slices > 1 { count } else { 0 }, ..all }
            }
        }
    }

    /// All the scratch memory of a thread: the buffers, the states of a tile, and those of a later part of it.
    #[inline]
    pub(crate) fn bytes<State>(self, traversal: Traversal, shape: &Shape<'_>, sharing: Sharing) -> usize {
        let tile = most_slices(traversal, shape.geometry.slices(), shape.geometry.len(), shape.size);
        let states = bytes_for::<State>(tile) * if sharing == Sharing::Never { 1 } else { 2 };
        states + bytes_for::<State>(self.leaf) + bytes_for::<u8>(self.spare) + bytes_for::<u8>(self.copies)
    }

    #[inline]
    pub(super) fn take<'a, State>(self, scratch: &mut Scratch<'a>) -> Buffers<'a, State> {
        Buffers {
            leaf: scratch.take(self.leaf),
            spare: scratch.take(self.spare),
            copies: scratch.take(self.copies),
        }
    }
}
