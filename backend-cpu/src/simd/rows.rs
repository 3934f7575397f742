//! The loop that folds along contiguous rows, for every operator.
//!
//! A row is read a vector at a time into one partial, whose lanes are then merged. The last vector ends where the row
//! does, and the lanes that it shares with the one before are excluded.

use fearless_simd::prelude::*;

use super::isa::{Isa, base, dispatch};
use super::matrix::Matrix;
use super::prefetch::{prefetch, row_lead};
use super::{Mask, Word, lanes, load, nth, splat};
use crate::operators::{Counted, Operator};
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
#[inline(never)]
pub(crate) fn fold<O: Operator>(
    isa: Isa,
    op: O,
    matrix: Matrix<'_>,
    accumulators: &mut [Counted<O::Accumulator>],
) {
    assert!(accumulators.len() == matrix.rows() && matrix.width() >= size_of::<O::Word>());
    match isa.within(matrix.width()) {
        Some(isa) => dispatch!(isa, fold_kernel(op, matrix, accumulators)),
        None => fold_padded(base(), op, matrix, accumulators),
    }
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
    let [partial] = unsafe { along(simd, op, [row.as_ptr()], row.len(), 0) };
    widened(simd, op, partial, row.len()).accumulator
}

#[inline(always)]
fn fold_kernel<S: Simd, O: Operator>(
    simd: S,
    op: O,
    matrix: Matrix<'_>,
    accumulators: &mut [Counted<O::Accumulator>],
) {
    let len = matrix.width() / size_of::<O::Word>();
    let apart = accumulators.len() / STREAMS;
    let ahead = row_lead(matrix, apart);
    for row in 0..apart {
        let starts: [_; STREAMS] = std::array::from_fn(|stream| matrix.row(row + stream * apart));
        // SAFETY: these are rows of the matrix, and `fold` saw to their length.
        let partials = unsafe { along(simd, op, starts, len, ahead) };
        for stream in 0..STREAMS {
            accumulators[row + stream * apart] = widened(simd, op, partials[stream], len);
        }
    }
    for (row, accumulator) in accumulators.iter_mut().enumerate().skip(STREAMS * apart) {
        // SAFETY: as above.
        let [partial] = unsafe { along(simd, op, [matrix.row(row)], len, ahead) };
        *accumulator = widened(simd, op, partial, len);
    }
}

/// [`fold`] for rows that fill no vector.
fn fold_padded<S: Simd, O: Operator>(
    simd: S,
    op: O,
    matrix: Matrix<'_>,
    accumulators: &mut [Counted<O::Accumulator>],
) {
    for (row, accumulator) in accumulators.iter_mut().enumerate() {
        let (row, mut padded) = (bytemuck::cast_slice(matrix.row_bytes(row)), [O::Word::ZERO; 16]);
        padded[..row.len()].copy_from_slice(row);
        let included = <Mask<O::Word, S>>::from_bitmask(simd, !(!0 << row.len()));
        let partial = op.lift(simd, nth(simd, &padded, 0), splat(simd, O::Word::wrap(1)), Some(included));
        *accumulator = widened(simd, op, partial, row.len());
    }
}

/// The accumulator of a row of `len` elements.
#[inline(always)]
fn widened<S: Simd, O: Operator>(
    simd: S,
    op: O,
    partial: O::Partial<S>,
    len: usize,
) -> Counted<O::Accumulator> {
    let lanes = lanes::<O::Word, S>();
    let index_of = |ordinal: usize, lane| ((ordinal - 1) * lanes).min(len.saturating_sub(lanes)) + lane;
    Counted { accumulator: op.widen_all(simd, partial, index_of), count: len as u64 }
}

/// Folds `N` rows side by side, and asks for what lies `ahead` bytes further on.
///
/// # Safety
///
/// Each row has `len` words that can be read, and they fill at least a vector.
// Unoptimised and inlined, a kernel would pass the 50,000 locals that a WebAssembly function may have.
#[cfg_attr(not(all(target_family = "wasm", debug_assertions)), inline(always))]
unsafe fn along<S: Simd, O: Operator, const N: usize>(
    simd: S,
    op: O,
    rows: [*const O::Word; N],
    len: usize,
    ahead: isize,
) -> [O::Partial<S>; N] {
    let (lanes, one) = (lanes::<O::Word, S>(), O::Word::wrap(1));
    let mut ordinals = splat(simd, one);
    // SAFETY: each load starts from 0 to `len - lanes` words into a row.
    unsafe {
        let mut partials = [op.lift(simd, load(simd, rows[0]), ordinals, None); N];
        for row in 1..N {
            partials[row] = op.lift(simd, load(simd, rows[row]), ordinals, None);
        }
        rows.iter().for_each(|row| prefetch(row.wrapping_byte_offset(ahead)));
        for vector in 1..len / lanes {
            ordinals += one;
            for row in 0..N {
                let from = rows[row].add(vector * lanes);
                prefetch(from.wrapping_byte_offset(ahead));
                partials[row] =
                    op.combine(simd, partials[row], op.lift(simd, load(simd, from), ordinals, None));
            }
        }
        if !len.is_multiple_of(lanes) {
            let unseen = <Mask<O::Word, S>>::from_bitmask(simd, !0 << (lanes - len % lanes));
            for row in 0..N {
                let from = rows[row].add(len - lanes);
                prefetch(from.wrapping_byte_offset(ahead));
                partials[row] = op.combine(
                    simd,
                    partials[row],
                    op.lift(simd, load(simd, from), ordinals + one, Some(unseen)),
                );
            }
        }
        partials
    }
}
