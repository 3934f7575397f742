//! The planner that all backends share: from a layout and axes to the fewest loops.

use std::cmp::Reverse;

use arrayvec::ArrayVec;
use smallvec::SmallVec;

use super::{Dim, Dims, Walk};
use crate::axes::AxisSet;
use crate::{Layout, MAX_RANK, TieBreak};

/// How the input of a reduction lies in memory, which decides the traversal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Each slice is one contiguous run, not empty, and [in order](Geometry::in_order).
    Rows,
    /// Neighbouring slices are neighbours in memory: the innermost dimension of
    /// [`across`](Geometry::across) has stride 1. Slices are not empty, and [in order](Geometry::in_order).
    Columns,
    /// Anything else.
    General,
}

/// The loops of a reduction: [`slices`](Self::slices) slices of [`len`](Self::len) positions each.
///
/// Slices and positions are numbered to follow the input's memory, not its axes: axes of length 1 are
/// dropped, the rest sorted by stride, reversed if they run backwards, and merged. Every other operand is
/// walked in that same numbering, so a backend never sees an axis. The geometry doesn't depend on where the
/// input starts.
#[derive(Clone, Debug)]
pub struct Geometry {
    across: SmallVec<[Dim; 2]>,
    along: SmallVec<[Dim; 2]>,
    /// Empty if positions are indices.
    indices: SmallVec<[Dim; 2]>,
    first_index: usize,
    slices: usize,
    len: usize,
    index_end: usize,
    row_major: bool,
    /// From the input's offset to position 0 of slice 0.
    pub(crate) shift: isize,
    pub(crate) kept: Loops,
    pub(crate) reduced: Loops,
}

/// What a result depends on, besides the values in its slice.
#[derive(Clone, Copy)]
pub(crate) struct Needs {
    /// The elements' indices.
    pub(crate) indices: bool,
    /// That each position is its index, even where the axis runs backwards.
    pub(crate) in_order: bool,
    /// That each slice has its row-major number.
    pub(crate) row_numbers: bool,
    /// Unless it depends on how often a value comes: which of the repeats along a broadcast axis stands for them all.
    pub(crate) one_repeat: Option<TieBreak>,
}

impl Geometry {
    pub(crate) fn new(
        layout: &Layout,
        axes: AxisSet,
        Needs { indices: indexed, in_order, row_numbers, one_repeat }: Needs,
    ) -> Self {
        let (shape, strides) = (layout.shape(), layout.strides());
        let (mut kept, mut reduced) = (Loops::default(), Loops::default());
        let (mut slices, mut len, mut index_end, mut first_index) = (1, 1, 1, 0);
        let index_stride = |axis: usize| -> isize {
            (axis + 1..shape.len()).filter(|&a| axes.contains(a)).map(|a| shape[a] as isize).product()
        };
        for (axis, &axis_len) in shape.iter().enumerate() {
            let (loops, count) =
                if axes.contains(axis) { (&mut reduced, &mut len) } else { (&mut kept, &mut slices) };
            if axes.contains(axis) {
                index_end *= axis_len;
                if let Some(repeat) = one_repeat.filter(|_| strides[axis] == 0 && axis_len > 1) {
                    first_index += if repeat == TieBreak::Last {
                        (axis_len as isize - 1) * index_stride(axis)
                    } else {
                        0
                    };
                    continue;
                }
            }
            *count *= axis_len;
            if axis_len != 1 {
                loops.0.push(Loop { axis: axis as u8, reversed: false });
            }
        }

        let row_major = row_numbers || !kept.follow_memory(strides);
        // Where lanes will run across slices, the order along them is free, and index order makes ties cheap.
        let reordered = !in_order
            && (!indexed || reduced.finest(strides) < kept.finest(strides))
            && reduced.follow_memory(strides);

        let (mut across, mut along, mut indices) = (SmallVec::new(), SmallVec::new(), SmallVec::new());
        let shift = kept.walk(shape, |axis| strides[axis], &mut across)
            + reduced.walk(shape, |axis| strides[axis], &mut along);
        if len == 0 {
            along = SmallVec::from_elem(Dim::new(0, 0), 1);
        }
        if indexed && (reordered || len != index_end) {
            first_index += reduced.walk(shape, index_stride, &mut indices);
            if indices.is_empty() {
                indices.push(Dim::new(1, 1));
            }
        }
        let first_index = first_index as usize;
        Self { across, along, indices, first_index, slices, len, index_end, row_major, shift, kept, reduced }
    }

    /// The number of slices, each of which gives a result.
    #[inline]
    pub fn slices(&self) -> usize {
        self.slices
    }

    /// The number of positions in each slice.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// One more than the highest index. It is above [`len`](Self::len) only where a broadcast axis has been left out,
    /// because its repeats can't change the result.
    #[inline]
    pub fn index_end(&self) -> usize {
        self.index_end
    }

    /// Whether the slices are numbered in the result's row-major order.
    #[inline]
    pub fn is_row_major(&self) -> bool {
        self.row_major
    }

    /// Whether the slices have no positions.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The input's walk from slice to slice. No stride is negative, except in sampling.
    #[inline]
    pub fn across(&self) -> Walk<'_> {
        self.across.walk()
    }

    /// The input's walk from position to position.
    #[inline]
    pub fn along(&self) -> Walk<'_> {
        self.along.walk()
    }

    /// Whether each position is its own index. This fails only where indices matter, and the reduced axes run
    /// backwards, are permuted in memory or are broadcast. It always holds for an operation that is given indices.
    #[inline]
    pub fn in_order(&self) -> bool {
        self.indices.is_empty()
    }

    /// Unless [in order](Self::in_order): the index of position 0, and the walk that gives the others'.
    #[inline]
    pub fn indices(&self) -> Option<(usize, Walk<'_>)> {
        (!self.in_order()).then(|| (self.first_index, self.indices.walk()))
    }

    /// The index that `position` has for the caller. Ties, lengths, segments and bit masks go by it.
    #[inline]
    pub fn index(&self, position: usize) -> usize {
        self.indices().map_or(position, |(first, walk)| first.wrapping_add_signed(walk.at(position)))
    }

    /// The position that has an `index`: the inverse of [`index`](Self::index).
    #[inline]
    pub fn position(&self, index: usize) -> usize {
        let digit = |dim: &Dim| {
            let steps = index / dim.stride().unsigned_abs() % dim.len();
            if dim.stride() < 0 { dim.len() - 1 - steps } else { steps }
        };
        if self.in_order() {
            index
        } else {
            self.indices.iter().fold(0, |position, dim| position * dim.len() + digit(dim))
        }
    }

    /// Which traversal suits the input.
    #[inline]
    pub fn class(&self) -> Class {
        let across = self.across().inner();
        if self.is_empty() || !self.in_order() {
            Class::General
        } else if self.along().linear() == Some(1) {
            Class::Rows
        } else if across.stride() == 1 && across.len() > 1 {
            Class::Columns
        } else {
            Class::General
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Loop {
    axis: u8,
    reversed: bool,
}

/// The input's axes in the order in which they are walked, outermost first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Loops(ArrayVec<Loop, MAX_RANK>);

/// How far apart an axis's elements are. A broadcast axis counts as the farthest, so it goes outermost.
#[inline]
fn distance(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}

impl Loops {
    #[inline]
    fn finest(&self, strides: &[isize]) -> usize {
        self.0.iter().map(|each| distance(strides[usize::from(each.axis)])).min().unwrap_or(usize::MAX)
    }

    /// Sorts and reverses the loops so that they run forwards through memory, and says if any changed.
    #[inline]
    fn follow_memory(&mut self, strides: &[isize]) -> bool {
        let rank = |each: &Loop| (Reverse(distance(strides[usize::from(each.axis)])), each.axis);
        let mut changed = !self.0.is_sorted_by_key(rank);
        if changed {
            self.0.sort_unstable_by_key(rank);
        }
        for each in &mut self.0 {
            each.reversed = strides[usize::from(each.axis)] < 0;
            changed |= each.reversed;
        }
        changed
    }

    /// Fills `dims` with the walk of an operand that has `stride(axis)` along each axis of `shape`, and
    /// returns the offset at which that walk starts.
    #[inline]
    pub(crate) fn walk(
        &self,
        shape: &[usize],
        stride: impl Fn(usize) -> isize,
        dims: &mut impl Dims,
    ) -> isize {
        let mut start = 0;
        for each in &self.0 {
            let (len, mut stride) = (shape[usize::from(each.axis)], stride(each.axis.into()));
            if each.reversed {
                start += stride * (len as isize - 1);
                stride = -stride;
            }
            dims.nest(len, stride);
        }
        start
    }
}
