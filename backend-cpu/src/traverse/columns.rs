//! The traversals that give each slice a lane.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Pass;
use super::schedule::widest_columns;
use crate::operand::{pieces, runs};
use crate::operator::Operator;
use crate::scratch::{Bytes, filled};
use crate::simd::fold::{COLUMN_LEAF, Matrix};
use crate::tuning::{SCRATCH, TILE_SLICES};

/// Room for the states of one leaf.
type Leaf<T> = [MaybeUninit<T>; TILE_SLICES];

impl<O: Operator> Pass<'_, O> {
    /// Few columns would leave lanes idle. So where rows follow each other with no gaps, several are taken as
    /// one wide row, and the lanes of each slice are merged afterwards.
    #[inline(never)]
    pub(super) fn columns(&self, slices: Range<usize>, positions: Range<usize>, states: &mut [O::State]) {
        let (input, size) = (self.input, self.input.size);
        let (down, mut leaf) = (input.along.inner().stride(), [MaybeUninit::uninit(); TILE_SLICES]);
        for across in runs(input.across, slices.clone()) {
            let width = across.steps.len();
            let states = &mut states[across.steps.start - slices.start..][..width];
            for along in runs(input.along, positions.clone()) {
                let most =
                    if down == width as isize { self.rows_per_wide_row(width, along.steps.len()) } else { 1 };
                let mut next = along.steps.start;
                while next < along.steps.end {
                    let joined = most.min(along.steps.end - next);
                    let rows = ((along.steps.end - next) / joined).min(COLUMN_LEAF);
                    let start = input
                        .address(across.offset + along.offset + (next - along.steps.start) as isize * down);
                    // SAFETY: each row is `joined` positions of `width` neighbouring slices. If there are
                    // several positions, each starts where the one before ends.
                    let matrix = unsafe {
                        Matrix::new(start, rows, input.bytes(joined as isize * down), joined * width * size)
                    };
                    self.add_leaf(matrix, (next, joined), next == positions.start, states, &mut leaf);
                    next += rows * joined;
                }
            }
        }
    }

    /// Enough to fill a vector, and more for as long as leaves stay full, since each costs a merge a lane.
    fn rows_per_wide_row(&self, width: usize, rows: usize) -> usize {
        let widest = widest_columns(self.op.isa(), self.input.size) / width;
        (rows / COLUMN_LEAF).max((self.op.isa().bytes() / self.input.size).div_ceil(width)).min(widest)
    }

    #[inline(never)]
    pub(super) fn strided_columns(
        &self,
        slices: Range<usize>,
        positions: Range<usize>,
        states: &mut [O::State],
    ) {
        let (mut room, mut leaf) = (Bytes::new(), [MaybeUninit::uninit(); TILE_SLICES]);
        let row = slices.len() * self.input.size;
        for piece in pieces(positions.clone(), (SCRATCH / row).min(COLUMN_LEAF)) {
            let rows = self.input.columns(slices.clone(), piece.clone(), &mut room.0);
            let matrix = Matrix::over(rows, piece.len(), row, row);
            self.add_leaf(matrix, (piece.start, 1), piece.start == positions.start, states, &mut leaf);
        }
    }

    /// Adds to `states`, or if they are `fresh` replaces them with, a matrix that starts at position `first`
    /// and has `joined` positions in each row.
    fn add_leaf(
        &self,
        matrix: Matrix<'_>,
        (first, joined): (usize, usize),
        fresh: bool,
        states: &mut [O::State],
        leaf: &mut Leaf<O::State>,
    ) {
        let op = self.op;
        if fresh && (first, joined) == (0, 1) {
            return op.columns(matrix, states);
        }
        if fresh {
            states.fill(op.identity());
        }
        let leaf = filled(leaf, joined * states.len(), op.identity());
        op.columns(matrix, leaf);
        for (row, lanes) in leaf.chunks_exact(states.len()).enumerate() {
            for (state, &lane) in states.iter_mut().zip(lanes) {
                *state = op.merge(*state, O::moved(lane, first + row, joined));
            }
        }
    }
}
