//! The loop that folds along contiguous rows, for every operator.
//!
//! A row is read a vector at a time into one partial, whose lanes are then merged. Of the first vector, only as many lanes
//! count as leave whole vectors after them.

use fearless_simd::prelude::*;

use super::unrolls;
use crate::operators::{Counted, Operator, Step, Steps};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::matrix::Matrix;
use crate::simd::prefetch::{Lead, row_lead};
use crate::simd::{LINE, Mask, Word, lanes, load, splat};
use crate::tuning::STREAMS;

/// The most vectors in a row: a *leaf*, few enough that a float sum keeps its error bound. An operator that doesn't round
/// may have twice as many.
pub(crate) const LEAF_VECTORS: usize = 64;

/// The bytes of [`LEAF_VECTORS`].
#[inline]
pub(crate) fn row_leaf(isa: Isa) -> usize {
    isa.bytes() * LEAF_VECTORS
}

/// Sets an accumulator to each row of `matrix`, which has from one element to a leaf. Indices count from a row's start.
///
/// If there are `offsets`, the matrix is one row of any length, and the accumulators are those of the segments between
/// them. A segment that is empty, or longer than a leaf, is passed over.
#[inline(never)]
pub(crate) fn fold<O: Operator>(
    isa: Isa,
    op: O,
    matrix: Matrix<'_>,
    offsets: &[usize],
    accumulators: &mut [Counted<O::Accumulator>],
) {
    assert!(accumulators.len() == offsets.len().checked_sub(1).unwrap_or(matrix.rows()));
    assert!(matrix.width() >= size_of::<O::Word>());
    let isa = isa.within(matrix.width()).unwrap_or(Isa::Base);
    dispatch!(isa, <O> fold_kernel(op, matrix, offsets, accumulators));
}

/// [`fold`] for one row, which fills a vector of `isa`. It spares a short row the setup for several.
#[inline]
pub(crate) fn fold_one<O: Operator>(isa: Isa, op: O, row: &[O::Word]) -> O::Accumulator {
    assert!(size_of_val(row) >= isa.bytes());
    dispatch!(isa, fold_one_kernel(op, row))
}

#[inline(always)]
fn fold_one_kernel<S: Simd, O: Operator>(simd: S, op: O, row: &[O::Word]) -> O::Accumulator {
    // SAFETY: `fold_one` saw to the length.
    let mut row = unsafe { Row::new(simd, row.as_ptr(), row.len(), Lead::plain(0)) };
    let partial = op.fold(simd, None, &mut row);
    row.widened(op, partial, 0).accumulator
}

#[inline(always)]
fn fold_kernel<S: Simd, O: Operator>(
    simd: S,
    op: O,
    matrix: Matrix<'_>,
    offsets: &[usize],
    accumulators: &mut [Counted<O::Accumulator>],
) {
    let (width, lanes) = (matrix.width() / size_of::<O::Word>(), lanes::<O::Word, S>());
    let (mut done, mut ahead) = (0, Lead::plain(row_lead(matrix, matrix.rows() / STREAMS)));
    if const { unrolls::<S, O>() } && offsets.is_empty() && width >= lanes {
        // SAFETY: the rows fill a vector.
        done = unsafe { side_by_side(simd, op, matrix, accumulators) };
    } else if !offsets.is_empty() || matrix.is_dense() {
        ahead = Lead::long();
    } else if matrix.rows() == STREAMS && width == LEAF_VECTORS * lanes {
        // These are a leaf each of long rows, whose next leaves come next.
        ahead = Lead::next_page();
    }
    let mut padded = [0_i64; LINE / 8];
    for (number, accumulator) in accumulators.iter_mut().enumerate().skip(done) {
        let (row, span) = match offsets.get(number..number + 2) {
            Some(ends) => (0, ends[0]..ends[1]),
            None => (number, 0..width),
        };
        if span.is_empty() || !offsets.is_empty() && span.len() > LEAF_VECTORS * lanes {
            continue;
        }
        let mut rest: &[O::Word] = &bytemuck::cast_slice(matrix.row_bytes(row))[span.start..];
        assert!(span.len() <= rest.len());
        if rest.len() < lanes {
            bytemuck::cast_slice_mut(&mut padded)[..rest.len()].copy_from_slice(rest);
            rest = bytemuck::cast_slice(&padded);
        }
        // SAFETY: `rest` has the span, and fills a vector.
        let mut row = unsafe { Row::new(simd, rest.as_ptr(), span.len(), ahead) };
        let partial = op.fold(simd, None, &mut row);
        *accumulator = row.widened(op, partial, span.start);
    }
}

/// Folds [`STREAMS`] rows at a time, as far as there are so many, and gives the number that it has done.
///
/// # Safety
///
/// The rows fill a vector.
// Unoptimised and inlined, a kernel would pass the 50,000 locals that a WebAssembly function may have.
#[cfg_attr(not(all(target_family = "wasm", debug_assertions)), inline(always))]
unsafe fn side_by_side<S: Simd, O: Operator>(
    simd: S,
    op: O,
    matrix: Matrix<'_>,
    accumulators: &mut [Counted<O::Accumulator>],
) -> usize {
    let (len, apart) = (matrix.width() / size_of::<O::Word>(), matrix.rows() / STREAMS);
    let ahead = Lead::plain(row_lead(matrix, apart));
    for first in 0..apart {
        // SAFETY: these are rows of the matrix, and the caller's contract.
        let mut rows = [unsafe { Row::new(simd, matrix.row(first), len, ahead) }; STREAMS];
        let mut partials = [op.identity(simd); STREAMS];
        for stream in 0..STREAMS {
            rows[stream].start = matrix.row(first + stream * apart);
            let Step { raw, ordinals, included } = rows[stream].first();
            partials[stream] = op.lift(simd, raw, ordinals, included);
        }
        for number in 1..rows[0].vectors {
            for stream in 0..STREAMS {
                let Step { raw, ordinals, .. } = rows[stream].whole(number, true);
                partials[stream] = op.combine(simd, partials[stream], op.lift(simd, raw, ordinals, None));
            }
        }
        for stream in 0..STREAMS {
            accumulators[first + stream * apart] = rows[0].widened(op, partials[stream], 0);
        }
    }
    STREAMS * apart
}

/// The vectors of a row, as the steps of a partial.
#[derive(Clone, Copy)]
struct Row<S, W> {
    simd: S,
    start: *const W,
    vectors: usize,
    /// The lanes of the first vector that count.
    head: usize,
    ahead: Lead,
}

impl<S: Simd, W: Word> Row<S, W> {
    /// # Safety
    ///
    /// `len` is not 0. So many words can be read, and so can a vector.
    #[inline(always)]
    unsafe fn new(simd: S, start: *const W, len: usize, ahead: Lead) -> Self {
        let lanes = lanes::<W, S>();
        Self { simd, start, vectors: len.div_ceil(lanes), head: (len - 1) % lanes + 1, ahead }
    }

    /// Where a vector starts.
    #[inline(always)]
    fn place(&self, number: usize) -> usize {
        (number * lanes::<W, S>() + self.head).saturating_sub(lanes::<W, S>())
    }

    #[inline(always)]
    fn read(&self, number: usize, place: usize, prefetches: bool) -> Step<W, S> {
        let from = self.start.wrapping_add(place);
        if prefetches {
            self.ahead.prefetch(from);
        }
        // SAFETY: the contract of `new`, and callers ask only for the row's vectors.
        let raw = unsafe { load(self.simd, from) };
        Step { raw, ordinals: splat(self.simd, W::wrap(number as i64 + 1)), included: None }
    }

    #[inline(always)]
    fn head(&self, prefetches: bool) -> Step<W, S> {
        let included = <Mask<W, S>>::from_bitmask(self.simd, !0 >> (64 - self.head));
        Step { included: Some(included), ..self.read(0, 0, prefetches) }
    }

    /// One of the vectors after the first.
    #[inline(always)]
    fn whole(&self, number: usize, prefetches: bool) -> Step<W, S> {
        self.read(number, self.head + (number - 1) * lanes::<W, S>(), prefetches)
    }

    /// The accumulator of the row, whose indices start at `first`.
    #[inline(always)]
    fn widened<O: Operator<Word = W>>(
        &self,
        op: O,
        partial: O::Partial<S>,
        first: usize,
    ) -> Counted<O::Accumulator> {
        let index_of = |ordinal: usize, lane| first + self.place(ordinal - 1) + lane;
        let count = (self.head + (self.vectors - 1) * lanes::<W, S>()) as u64;
        Counted { accumulator: op.widen_all(self.simd, partial, index_of), count }
    }
}

impl<S: Simd, W: Word> Steps<W, S> for Row<S, W> {
    const MOST: usize = 2 * LEAF_VECTORS;

    #[inline(always)]
    fn first(&mut self) -> Step<W, S> {
        self.head(true)
    }

    #[inline(always)]
    fn rest(&mut self, mut visit: impl FnMut(Step<W, S>)) {
        for number in 1..self.vectors {
            visit(self.whole(number, true));
        }
    }

    #[inline(always)]
    fn preview(&self, mut visit: impl FnMut(Step<W, S>)) {
        visit(self.head(false));
        for number in 1..self.vectors {
            visit(self.whole(number, false));
        }
    }
}
