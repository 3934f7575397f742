//! A second try at the few leaves of a row whose sum is not exact, in more precision, while they are in the cache.
//!
//! One leaf of normal `f32` in 300 has an element so small that its sum can't be proven exact. That seldom matters, but
//! where a long row nearly cancels, as centred data does, it would send the whole row to the second pass.

use super::total::Total;
use crate::memory::output::Results;
use crate::operators::loops::columns::{Block, Partials, Slots};
use crate::operators::{Class, Counted, Kernels};
use crate::simd::matrix::Matrix;

/// The usual kernels, and those of more precision.
pub(in crate::operators) struct Retried<'a>(pub(in crate::operators) [&'a dyn Kernels<Total>; 2]);

impl Kernels<Total> for Retried<'_> {
    fn fold_rows(&self, matrix: Matrix<'_>, offsets: &[usize], accumulators: &mut [Counted<Total>]) {
        self.0[0].fold_rows(matrix, offsets, accumulators);
        let is_inexact = |each: &Counted<Total>| each.accumulator.bound != 0.0;
        // Where many are inexact, the exponents are far apart, and more precision is unlikely to help.
        let inexact = accumulators.iter().filter(|each| is_inexact(each)).count();
        if offsets.is_empty() && (1..=accumulators.len().div_ceil(8)).contains(&inexact) {
            for (row, each) in accumulators.iter_mut().enumerate().filter(|(_, each)| is_inexact(each)) {
                self.0[1].fold_rows(matrix.every(row, 0, 1), &[], std::slice::from_mut(each));
            }
        }
    }

    fn class(&self) -> Class {
        self.0[0].class()
    }

    fn empty(&self) -> Counted<Total> {
        self.0[0].empty()
    }

    fn merge_each(&self, accumulators: &mut [Counted<Total>], others: &[Counted<Total>]) {
        self.0[0].merge_each(accumulators, others);
    }

    fn merge_all(&self, accumulator: &mut Counted<Total>, others: &[Counted<Total>]) {
        self.0[0].merge_all(accumulator, others);
    }

    fn finish(&self, accumulators: &[Counted<Total>], results: &mut Results<'_>) {
        self.0[0].finish(accumulators, results);
    }

    unsafe fn fold_columns(&self, block: &Block<'_>, partials: &mut Partials<'_>) {
        // SAFETY: the caller's contract.
        unsafe { self.0[0].fold_columns(block, partials) }
    }

    unsafe fn widen_columns(
        &self,
        partials: &Partials<'_>,
        slots: &Slots<'_>,
        accumulators: &mut [Counted<Total>],
    ) {
        // SAFETY: the caller's contract.
        unsafe { self.0[0].widen_columns(partials, slots, accumulators) }
    }

    unsafe fn finish_columns(&self, partials: &Partials<'_>, first_index: usize, results: &mut Results<'_>) {
        // SAFETY: the caller's contract.
        unsafe { self.0[0].finish_columns(partials, first_index, results) }
    }
}
