//! What a reduction is, apart from how its input is walked.
//!
//! A new reduction is a [`Lanes`](crate::simd::fold::Lanes), which says what happens to vectors, and an
//! [`Operator`], which merges and writes the results. Every traversal then serves it.

pub(crate) mod bounds;
mod float_format;
pub(crate) mod float_product;
pub(crate) mod float_total;
pub(crate) mod int_total;
pub(crate) mod pick;

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::operand::{Sink, pieces};
use crate::scratch::filled;
use crate::simd::fold::{Results, Spare, row_leaf};
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;
use crate::tuning::{BLOCKS, STREAMS};

pub(crate) trait Operator: Sync {
    /// The result of some positions of one slice.
    type State: Copy + Send + Sync + 'static;

    /// Whether the result depends on how the positions are grouped.
    const ROUNDS: bool = false;

    fn isa(&self) -> Isa;

    /// The state of no positions.
    fn identity(&self) -> Self::State;

    /// The state of the positions of both, in either order.
    fn merge(&self, a: Self::State, b: Self::State) -> Self::State;

    /// Merges in the state of a column that is one of many, and so seldom has a winner.
    #[inline]
    fn absorb(&self, state: &mut Self::State, column: Self::State) {
        *state = self.merge(*state, column);
    }

    /// The state that the same elements have when each position `p` is at `first + p · step` instead.
    #[inline]
    fn moved(state: Self::State, first: usize, step: usize) -> Self::State {
        let _ = (first, step);
        state
    }

    /// The state of each row, which is no wider than a [`row_leaf`].
    fn rows(&self, matrix: Matrix<'_>, states: &mut [Self::State]);

    /// The state of each column, within the limits of [`fold::columns`](crate::simd::fold::columns).
    fn columns(&self, matrix: Matrix<'_>, results: Results<'_, Self::State>, spare: &mut Spare);

    /// The output, if [`Results::Words`], zero-extended or cut to its width, are all that there is to write.
    fn words(&self) -> Option<Sink<'_>> {
        None
    }

    /// The state of each of [`STREAMS`] rows, which have from one to [`BLOCKS`] leaves.
    fn streams(&self, matrix: Matrix<'_>) -> [Self::State; STREAMS] {
        let [mut states, mut leaves] = [[self.identity(); STREAMS]; 2];
        for leaf in pieces(0..matrix.width(), row_leaf(self.isa())) {
            self.rows(matrix.within(leaf), &mut leaves);
            states.iter_mut().zip(leaves).for_each(|(state, leaf)| *state = self.merge(*state, leaf));
        }
        states
    }

    /// The part of `positions` that counts in `slice`.
    #[inline]
    fn admitted(&self, slice: usize, positions: Range<usize>) -> Range<usize> {
        let _ = slice;
        positions
    }

    /// Adds to `state` a `run` of any length, which holds the elements at `positions` of `slice`.
    fn extend(&self, state: Self::State, slice: usize, positions: Range<usize>, run: &[u8]) -> Self::State {
        let _ = (slice, positions);
        let mut room = [MaybeUninit::uninit(); BLOCKS];
        let (leaf, mut rest, mut state) = (row_leaf(self.isa()), run, state);
        while !rest.is_empty() {
            let width = leaf.min(rest.len());
            let states = filled(&mut room, (rest.len() / width).min(BLOCKS), self.identity());
            self.rows(Matrix::over(rest, states.len(), width, width), states);
            state = states.iter().fold(state, |state, &leaf| self.merge(state, leaf));
            rest = &rest[states.len() * width..];
        }
        state
    }

    /// Writes the results of the slices from `first` on.
    ///
    /// # Safety
    ///
    /// Those are slices of the problem, and no other thread is writing theirs.
    unsafe fn finish(&self, first: usize, states: &[Self::State]);
}
