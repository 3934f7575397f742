//! An operator as the traversals see it: a few calls, each of which does kilobytes of work.
//!
//! Only these are compiled for each operator and instruction set. The traversals call them through `dyn`.

use argreduce_core::backend::Problem;

use super::loops::columns::{self, Block, Partials, Slots};
use super::loops::rows;
use super::{Class, Operator, excludes_nans};
use crate::memory::output::Results;
use crate::simd::isa::{Isa, base};
use crate::simd::matrix::Matrix;
use crate::simd::{Word, keep_rolled};

/// An accumulator, and the number of elements in it.
#[derive(Clone, Copy)]
pub(crate) struct Counted<A> {
    pub(crate) accumulator: A,
    pub(crate) count: u64,
}

impl<A: Copy> Counted<A> {
    /// Adds the elements of `other`. The operator never sees an empty accumulator here.
    #[inline(always)]
    pub(crate) fn merge(&mut self, op: impl Operator<Accumulator = A>, other: Self) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            let accumulator = op.merge(self.accumulator, other.accumulator);
            *self = Self { accumulator, count: self.count + other.count };
        }
    }
}

/// The calls of an operator whose accumulators are `A`.
pub(crate) trait Kernels<A>: Sync {
    fn class(&self) -> Class;

    /// The accumulator of no elements.
    fn empty(&self) -> Counted<A>;

    /// Adds each of `others` to the accumulator in its place.
    fn merge_each(&self, accumulators: &mut [Counted<A>], others: &[Counted<A>]);

    /// Adds all of `others` to one accumulator, in order.
    fn merge_all(&self, accumulator: &mut Counted<A>, others: &[Counted<A>]);

    /// Fills `results` with those of the accumulators.
    fn finish(&self, accumulators: &[Counted<A>], results: &mut Results<'_>);

    /// See [`rows::fold`].
    fn fold_rows(&self, matrix: Matrix<'_>, offsets: &[usize], accumulators: &mut [Counted<A>]);

    /// # Safety
    ///
    /// See [`columns::fold`].
    unsafe fn fold_columns(&self, block: &Block<'_>, partials: &mut Partials<'_>);

    /// # Safety
    ///
    /// See [`columns::widen`].
    unsafe fn widen_columns(
        &self,
        partials: &Partials<'_>,
        slots: &Slots<'_>,
        accumulators: &mut [Counted<A>],
    );

    /// # Safety
    ///
    /// See [`columns::finish`].
    unsafe fn finish_columns(&self, partials: &Partials<'_>, first_index: usize, results: &mut Results<'_>);
}

/// An operator on an instruction set.
pub(crate) struct Compiled<O: Operator> {
    isa: Isa,
    op: O,
    /// Elements of a greater magnitude are excluded.
    limit: O::Word,
}

impl<O: Operator> Compiled<O> {
    #[inline]
    pub(crate) fn new(isa: Isa, op: O, problem: &Problem) -> Self {
        const { assert!(size_of::<Counted<O::Accumulator>>() <= size_of::<Counted<super::LargestAccumulator>>()) };
        let infinity = problem.dtype().infinity().filter(|_| excludes_nans(problem));

        Self { isa, op, limit: infinity.map_or(O::Word::MAX, |bits| O::Word::wrap(bits as i64)) }
    }
}

impl<O: Operator> Kernels<O::Accumulator> for Compiled<O> {
    fn class(&self) -> Class {
        O::CLASS
    }

    fn empty(&self) -> Counted<O::Accumulator> {
        Counted { accumulator: self.op.widen(&self.op.identity(base()), 0, |_| 0), count: 0 }
    }

    fn merge_each(&self, accumulators: &mut [Counted<O::Accumulator>], others: &[Counted<O::Accumulator>]) {
        for (accumulator, &other) in accumulators.iter_mut().zip(others) {
            keep_rolled();
            accumulator.merge(self.op, other);
        }
    }

    fn merge_all(&self, accumulator: &mut Counted<O::Accumulator>, others: &[Counted<O::Accumulator>]) {
        for &other in others {
            keep_rolled();
            accumulator.merge(self.op, other);
        }
    }

    fn finish(&self, accumulators: &[Counted<O::Accumulator>], results: &mut Results<'_>) {
        (results.len, results.size) = (accumulators.len(), size_of::<O::Result>());
        let [first, second] = results.words::<O::Result>(accumulators.len());
        for (number, each) in accumulators.iter().enumerate() {
            let pair = self.op.finish(each.accumulator, each.count);
            first[number].write(pair[0]);
            if O::PAIRS {
                second[number].write(pair[1]);
            }
        }
    }

    fn fold_rows(&self, matrix: Matrix<'_>, offsets: &[usize], accumulators: &mut [Counted<O::Accumulator>]) {
        rows::fold(self.isa, self.op, matrix, offsets, accumulators);
    }

    unsafe fn fold_columns(&self, block: &Block<'_>, partials: &mut Partials<'_>) {
        // SAFETY: the caller's contract.
        unsafe { columns::fold(self.isa, self.op, self.limit, block, partials) }
    }

    unsafe fn widen_columns(
        &self,
        partials: &Partials<'_>,
        slots: &Slots<'_>,
        accumulators: &mut [Counted<O::Accumulator>],
    ) {
        // SAFETY: the caller's contract.
        unsafe { columns::widen(self.isa, self.op, partials, slots, accumulators) }
    }

    unsafe fn finish_columns(&self, partials: &Partials<'_>, first_index: usize, results: &mut Results<'_>) {
        // SAFETY: the caller's contract.
        unsafe { columns::finish(self.isa, self.op, partials, first_index, results) }
    }
}
