//! The two loops that fold vectors, for every operator: along rows, and down columns.
//!
//! Both fold a *leaf*: few enough steps that a step's number fits in a byte, and that a float sum keeps its
//! error bound. The traversals cut their work into leaves and merge the results.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::isa::{Isa, base, dispatch};
use super::matrix::Matrix;
use super::prefetch::{Ahead, prefetch, row_lead};
use super::{LINE, Mask, Vector, Word, lanes, load, splat, store};
use crate::scratch::cast;
use crate::tuning::{BAND, GATHERED, STREAMS};

/// The most rows that [`columns`] takes.
pub(crate) const COLUMN_LEAF: usize = 256;

/// The most vectors in a row that [`rows`] takes. An operator that doesn't round may have twice as many.
pub(crate) const LEAF_VECTORS: usize = 64;

/// The bytes of [`LEAF_VECTORS`].
#[inline]
pub(crate) fn row_leaf(isa: Isa) -> usize {
    isa.bytes() * LEAF_VECTORS
}

/// An associative operation on each lane of a vector.
pub(crate) trait Lanes: Copy {
    type Word: Word;

    /// The result so far of every lane.
    type Acc<S: Simd>: Copy;

    /// The result so far of one slice.
    type State: Copy;

    /// An element that changes no result, or `None` if seeing an element twice changes none.
    #[inline(always)]
    fn neutral(self) -> Option<Self::Word> {
        None
    }

    /// The result of one element in each lane. `step` counts the vectors before these.
    fn lift<S: Simd>(self, simd: S, raw: Vector<Self::Word, S>, step: Vector<Self::Word, S>) -> Self::Acc<S>;

    fn join<S: Simd>(self, simd: S, earlier: Self::Acc<S>, later: Self::Acc<S>) -> Self::Acc<S>;

    /// The result of one lane. Its positions are steps.
    fn lane<S: Simd>(self, acc: &Self::Acc<S>, lane: usize) -> Self::State;

    /// The result of all lanes over a row of `len` elements, whose last vector ends where the row does.
    fn total<S: Simd>(self, simd: S, acc: Self::Acc<S>, len: usize) -> Self::State;

    /// What the output holds for each lane, if the operator has a [`Results::Words`] form.
    #[inline(always)]
    fn words<S: Simd>(self, simd: S, acc: Self::Acc<S>) -> Option<Vector<Self::Word, S>> {
        let _ = (simd, acc);
        None
    }
}

/// Where [`columns`] leaves the result of each column.
pub(crate) enum Results<'a, State> {
    States(&'a mut [State]),
    /// The [`Lanes::words`] of slices that are complete. Short slices would spend most of their time on states.
    Words(&'a mut [MaybeUninit<u8>]),
}

/// Where [`columns`] keeps its accumulators: [`spare_bytes`] that start at a cache line.
pub(crate) type Spare = [MaybeUninit<u8>];

/// The most vectors in a [`Lanes::Acc`].
const ACC_VECTORS: usize = 4;

/// The bytes of the [`Spare`] for a matrix of `width` bytes.
#[inline]
pub(crate) fn spare_bytes(width: usize) -> usize {
    ACC_VECTORS * width.next_multiple_of(LINE)
}

/// Folds each row of `matrix`, which is not empty, into its state.
#[inline]
pub(crate) fn rows<L: Lanes>(isa: Isa, op: L, matrix: Matrix<'_>, states: &mut [L::State]) {
    assert!(states.len() == matrix.rows() && matrix.width() >= size_of::<L::Word>());
    let Some(isa) = isa.within(matrix.width()) else {
        let (size, len) = (size_of::<L::Word>() as isize, matrix.width() / size_of::<L::Word>());
        // SAFETY: these are the elements of each row.
        return unsafe {
            one_by_one(op, matrix.row(0), (size, len), matrix.stride(), Results::States(states))
        };
    };
    dispatch!(isa, rows_kernel(op, matrix, states));
}

/// [`rows`] for one row, which fills a vector of `isa`. It spares a short row the setup for several.
#[inline]
pub(crate) fn row<L: Lanes>(isa: Isa, op: L, row: &[L::Word]) -> L::State {
    assert!(size_of_val(row) >= isa.bytes());
    dispatch!(isa, row_kernel(op, row))
}

#[inline(always)]
fn row_kernel<S: Simd, L: Lanes>(simd: S, op: L, row: &[L::Word]) -> L::State {
    // SAFETY: `row` saw to the length.
    let [acc] = unsafe { along(simd, op, [row.as_ptr()], row.len(), 0) };
    op.total(simd, acc, row.len())
}

#[inline(always)]
fn rows_kernel<S: Simd, L: Lanes>(simd: S, op: L, matrix: Matrix<'_>, states: &mut [L::State]) {
    let len = matrix.width() / size_of::<L::Word>();
    let apart = states.len() / STREAMS;
    let ahead = row_lead(matrix, apart);
    for row in 0..apart {
        let starts: [_; STREAMS] = std::array::from_fn(|stream| matrix.row(row + stream * apart));
        // SAFETY: these are rows of the matrix, and `rows` saw to their length.
        let accs = unsafe { along(simd, op, starts, len, ahead) };
        for stream in 0..STREAMS {
            states[row + stream * apart] = op.total(simd, accs[stream], len);
        }
    }
    for (row, state) in states.iter_mut().enumerate().skip(STREAMS * apart) {
        // SAFETY: as above.
        let [acc] = unsafe { along(simd, op, [matrix.row(row)], len, ahead) };
        *state = op.total(simd, acc, len);
    }
}

/// Folds `N` rows side by side, and asks for what lies `ahead` bytes further on.
///
/// # Safety
///
/// Each row has `len` words that can be read, and they fill at least a vector.
// Unoptimised and inlined, a kernel would pass the 50,000 locals that a WebAssembly function may have.
#[cfg_attr(not(all(target_family = "wasm", debug_assertions)), inline(always))]
unsafe fn along<S: Simd, L: Lanes, const N: usize>(
    simd: S,
    op: L,
    rows: [*const L::Word; N],
    len: usize,
    ahead: isize,
) -> [L::Acc<S>; N] {
    let lanes = lanes::<L::Word, S>();
    let mut step = splat(simd, L::Word::ZERO);
    // SAFETY: each load starts from 0 to `len - lanes` words into a row.
    unsafe {
        let mut accs = [op.lift(simd, load(simd, rows[0]), step); N];
        for row in 1..N {
            accs[row] = op.lift(simd, load(simd, rows[row]), step);
        }
        rows.iter().for_each(|row| prefetch(row.wrapping_byte_offset(ahead)));
        // Only an operator that must not see an element twice needs its last vector apart.
        let end = if op.neutral().is_some() { len - len % lanes } else { len };
        let mut at = lanes;
        while at < end {
            step += L::Word::wrap(1);
            for row in 0..N {
                let from = rows[row].add(at.min(len - lanes));
                prefetch(from.wrapping_byte_offset(ahead));
                accs[row] = op.join(simd, accs[row], op.lift(simd, load(simd, from), step));
            }
            at += lanes;
        }
        if let Some(neutral) = op.neutral().filter(|_| end < len) {
            let unseen = <Mask<L::Word, S>>::from_bitmask(simd, !0 << (lanes - (len - end)));
            for row in 0..N {
                let raw = unseen.select(load(simd, rows[row].add(len - lanes)), splat(simd, neutral));
                accs[row] = op.join(simd, accs[row], op.lift(simd, raw, step));
            }
        }
        accs
    }
}

/// Folds each column of `matrix` into its result. It has from 1 to [`COLUMN_LEAF`] rows, and is no wider than a
/// tile.
#[inline]
pub(crate) fn columns<L: Lanes>(
    isa: Isa,
    op: L,
    matrix: Matrix<'_>,
    results: Results<'_, L::State>,
    spare: &mut Spare,
) {
    let size = size_of::<L::Word>();
    assert!(results.len(size) * size == matrix.width() && (1..=COLUMN_LEAF).contains(&matrix.rows()));
    let Some(isa) = isa.within(matrix.width()) else {
        // SAFETY: these are the elements of each column.
        return unsafe {
            one_by_one(op, matrix.row(0), (matrix.stride(), matrix.rows()), size as isize, results)
        };
    };
    dispatch!(isa, columns_kernel(op, matrix, results, spare));
}

/// Goes down a band of rows for each vector in turn, so that memory sees one stream a row of the band.
#[inline(always)]
fn columns_kernel<S: Simd, L: Lanes>(
    simd: S,
    op: L,
    matrix: Matrix<'_>,
    results: Results<'_, L::State>,
    spare: &mut Spare,
) {
    let (lanes, len) = (lanes::<L::Word, S>(), matrix.width() / size_of::<L::Word>());
    // The last vector ends where the rows do, so some columns are folded twice, to the same result.
    let last = len - lanes;
    const { assert!(size_of::<L::Acc<S>>() <= ACC_VECTORS * size_of::<Vector<L::Word, S>>()) };
    let accs = cast::<L::Acc<S>>(spare, len.div_ceil(lanes));
    // A small matrix is one band, since memory has no streams to tell apart in it.
    let small = matrix.rows() <= LEAF_VECTORS
        && matrix.stride().unsigned_abs().saturating_mul(matrix.rows()) <= GATHERED;
    let mut top = 0;
    while top < matrix.rows() {
        let left = matrix.rows() - top;
        let height = if small || left < BAND + BAND / 2 { left } else { BAND };
        // SAFETY: the bands come in order. With its height as a constant, a full one is unrolled.
        unsafe {
            match height {
                BAND => band(simd, op, matrix, (top, BAND), accs),
                _ => band(simd, op, matrix, (top, height), accs),
            }
        }
        top += height;
    }

    // SAFETY: there was a first band.
    let accs = accs.iter().map(|acc| unsafe { acc.assume_init_ref() }).enumerate();
    match results {
        Results::States(states) => {
            for (number, acc) in accs {
                for (lane, state) in states[last.min(number * lanes)..][..lanes].iter_mut().enumerate() {
                    *state = op.lane::<S>(acc, lane);
                }
            }
        }
        Results::Words(room) => {
            for (number, &acc) in accs {
                let words = op.words(simd, acc).expect("the operator asked for words");
                // SAFETY: the room is as wide as the matrix.
                unsafe {
                    store::<_, S>(words, room.as_mut_ptr().cast::<L::Word>().add(last.min(number * lanes)))
                };
            }
        }
    }
}

/// Adds `height` rows from row `top` on to the accumulator of each vector of a row.
///
/// # Safety
///
/// Those are rows of the matrix. Unless `top` is 0, the accumulators are initialised.
// Not inlined for the same reason as `along`.
#[cfg_attr(not(all(target_family = "wasm", debug_assertions)), inline(always))]
unsafe fn band<S: Simd, L: Lanes>(
    simd: S,
    op: L,
    matrix: Matrix<'_>,
    (top, height): (usize, usize),
    accs: &mut [MaybeUninit<L::Acc<S>>],
) {
    let bytes = size_of::<Vector<L::Word, S>>();
    let ahead = Ahead::new(matrix, (top, height), bytes);
    for (number, above) in accs.iter_mut().enumerate() {
        let byte = (number * bytes).min(matrix.width() - bytes);
        let (mut step, mut early) = (splat(simd, L::Word::wrap(top as i64)), ahead.at(byte));
        // SAFETY: the caller's contract, and each load lies in a row of the band.
        unsafe {
            let mut from = matrix.row::<L::Word>(top).byte_add(byte);
            prefetch(early);
            let mut acc = op.lift(simd, load(simd, from), step);
            for _ in 1..height {
                step += L::Word::wrap(1);
                from = from.byte_offset(matrix.stride());
                early = ahead.below(early);
                prefetch(early);
                acc = op.join(simd, acc, op.lift(simd, load(simd, from), step));
            }
            above.write(if top == 0 { acc } else { op.join(simd, above.assume_init(), acc) });
        }
    }
}

impl<State> Results<'_, State> {
    #[inline]
    fn len(&self, size: usize) -> usize {
        match self {
            Self::States(states) => states.len(),
            Self::Words(room) => room.len() / size,
        }
    }
}

/// Folds slices that fill no vector, in one lane: each has `len` elements that are `along` bytes apart, and
/// starts `across` bytes after the one before.
///
/// # Safety
///
/// Those elements can be read, and `len` is not 0.
#[inline(never)]
unsafe fn one_by_one<L: Lanes>(
    op: L,
    start: *const u8,
    (along, len): (isize, usize),
    across: isize,
    mut results: Results<'_, L::State>,
) {
    let simd = base();
    for slice in 0..results.len(size_of::<L::Word>()) {
        let lift = |step: usize| {
            // SAFETY: the caller's contract.
            let raw =
                unsafe { *start.offset(slice as isize * across + step as isize * along).cast::<L::Word>() };
            op.lift(simd, splat(simd, raw), splat(simd, L::Word::wrap(step as i64)))
        };
        let join = |earlier, later| op.join(simd, earlier, later);
        let band = |top: usize| (top + 1..len.min(top + BAND)).map(lift).fold(lift(top), join);
        let acc = (BAND..len).step_by(BAND).map(band).fold(band(0), join);
        match &mut results {
            Results::States(states) => states[slice] = op.lane(&acc, 0),
            Results::Words(room) => {
                let words = op.words(simd, acc).expect("the operator asked for words");
                // SAFETY: the room has a word for each slice.
                unsafe { room.as_mut_ptr().cast::<L::Word>().add(slice).write(words[0]) };
            }
        }
    }
}
