//! The traversals that give each slice a lane.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::buffers::Buffers;
use super::schedule::widest_columns;
use super::{Pass, Traversal};
use crate::operand::{Room, Sink, pieces, runs};
use crate::operator::Operator;
use crate::scratch::filled;
use crate::simd::fold::{COLUMN_LEAF, Results, Spare};
use crate::simd::matrix::Matrix;
use crate::tuning::{GATHERED, SELDOM_AFTER};

impl<O: Operator> Pass<'_, O> {
    /// Whether each slice is one column of one leaf, and neighbours are neighbouring columns.
    pub(super) fn is_one_leaf(&self) -> bool {
        let input = self.input;
        match self.traversal {
            Traversal::ShortRows => self.records().slices == 1,
            Traversal::Columns => {
                let fills = input.across.inner().len() * input.size >= self.op.isa().bytes();
                fills && input.along.linear().is_some() && input.len <= COLUMN_LEAF
            }
            _ => false,
        }
    }

    /// Folds `slices` and writes them to the operator's `output` by way of `words`, with no states between.
    ///
    /// # Safety
    ///
    /// Each [is one leaf](Self::is_one_leaf), and no other thread is writing their results.
    #[inline(never)]
    pub(super) unsafe fn finish_leaves(
        &self,
        slices: Range<usize>,
        output: &Sink<'_>,
        words: Room<'_>,
        buffers: &mut Buffers<'_, O::State>,
    ) {
        let (input, Buffers { spare, copies, .. }) = (self.input, buffers);
        let mut finish = |first: usize, matrix: Matrix<'_>| {
            let words = &mut words[..matrix.width()];
            self.op.columns(matrix, Results::Words(words), spare);
            // SAFETY: the caller's contract, and the words were just written.
            unsafe { output.put_words(self.op.isa(), first, words, input.size) };
        };
        if self.traversal == Traversal::ShortRows {
            return self.transposed(slices, copies, &mut finish);
        }
        let down = input.bytes(input.along.inner().stride());
        for run in runs(input.across, slices) {
            // SAFETY: each row is one position of neighbouring slices.
            let matrix = unsafe {
                Matrix::new(input.address(run.offset), input.len, down, run.steps.len() * input.size)
            };
            finish(run.steps.start, matrix);
        }
    }

    /// Few columns would leave lanes idle. So where rows follow each other with no gaps, several are taken as
    /// one wide row, and the lanes of each slice are merged afterwards.
    #[inline(never)]
    pub(super) fn columns(
        &self,
        slices: Range<usize>,
        positions: Range<usize>,
        states: &mut [O::State],
        buffers: &mut Buffers<'_, O::State>,
    ) {
        let (input, size) = (self.input, self.input.size);
        let (down, Buffers { leaf, spare, .. }) = (input.along.inner().stride(), buffers);
        for across in runs(input.across, slices.clone()) {
            let width = across.steps.len();
            let states = &mut states[across.steps.start - slices.start..][..width];
            for along in runs(input.along, positions.clone()) {
                let mut next = along.steps.start;
                while next < along.steps.end {
                    let left = along.steps.end - next;
                    let joined = if down == width as isize { self.rows_per_wide_row(width, left) } else { 1 };
                    let rows = (left / joined).min(COLUMN_LEAF);
                    let start = input
                        .address(across.offset + along.offset + (next - along.steps.start) as isize * down);
                    // SAFETY: each row is `joined` positions of `width` neighbouring slices. If there are
                    // several positions, each starts where the one before ends.
                    let matrix = unsafe {
                        Matrix::new(start, rows, input.bytes(joined as isize * down), joined * width * size)
                    };
                    self.add_leaf(matrix, (next, joined), next == positions.start, states, (leaf, spare));
                    next += rows * joined;
                }
            }
        }
    }

    /// Enough to fill a vector, and more for as long as leaves stay full, since each costs a merge a lane.
    fn rows_per_wide_row(&self, width: usize, rows: usize) -> usize {
        let widest = (widest_columns(self.input.size) / width).min(rows);
        (rows / COLUMN_LEAF).max((self.op.isa().bytes() / self.input.size).div_ceil(width)).min(widest)
    }

    #[inline(never)]
    pub(super) fn strided_columns(
        &self,
        slices: Range<usize>,
        positions: Range<usize>,
        states: &mut [O::State],
        Buffers { leaf, spare, copies }: &mut Buffers<'_, O::State>,
    ) {
        let row = slices.len() * self.input.size;
        for piece in pieces(positions.clone(), (GATHERED / row).min(COLUMN_LEAF)) {
            let rows = self.input.columns(slices.clone(), piece.clone(), copies);
            let matrix = Matrix::over(rows, piece.len(), row, row);
            self.add_leaf(matrix, (piece.start, 1), piece.start == positions.start, states, (leaf, spare));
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
        (leaf, spare): (&mut [MaybeUninit<O::State>], &mut Spare),
    ) {
        let op = self.op;
        if fresh && (first, joined) == (0, 1) {
            return op.columns(matrix, Results::States(states), spare);
        }
        if fresh {
            states.fill(op.identity());
        }
        let own = filled(leaf, joined * states.len(), op.identity());
        op.columns(matrix, Results::States(own), spare);
        for (row, lanes) in own.chunks_exact(states.len()).enumerate() {
            for (state, &lane) in states.iter_mut().zip(lanes) {
                let lane = O::moved(lane, first + row, joined);
                match first / COLUMN_LEAF + row < SELDOM_AFTER {
                    true => *state = op.merge(*state, lane),
                    false => op.absorb(state, lane),
                }
            }
        }
    }
}
