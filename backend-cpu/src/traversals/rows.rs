//! The traversal of slices that are contiguous, and long enough to be read along.
//!
//! Memory is read fastest as a few streams. So [`STREAMS`] slices are folded side by side or, if they are very long, as
//! many pieces of one. Argmax has a quicker way to read a long run than its operator's: see [`search`](super::search).

use std::ops::Range;

use argreduce_core::backend::Problem;

use super::{SEGMENTS, Traversal, Work, Worker};
use crate::memory::mask::Exclusions;
use crate::memory::operand::{Source, pieces, runs};
use crate::memory::output::{Origin, Outputs, Target, Writer};
use crate::memory::places::Runs;
use crate::memory::scratch::{Aligned, Scratch, Table, cast, filled};
use crate::operators::custom::{AnyState, CustomKernels};
use crate::operators::loops::rows::row_leaf;
use crate::operators::{Counted, Kernels};
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;
use crate::simd::scan::GROUP;
use crate::tuning::{BLOCKS, LEAF_ACCUMULATORS, STREAMS, TILE_BYTES, TILE_SLICES};

/// How rows of more than a leaf are folded. `first` is the index of a row's first element.
pub(crate) trait LongRows<A>: Sync {
    /// The accumulators of [`STREAMS`] whole slices of up to [`BLOCKS`] leaves, with no mask.
    fn streams(&self, matrix: Matrix<'_>) -> [Counted<A>; STREAMS];

    /// The accumulator of a run of `slice` of any length but 0, under the mask if there is one.
    fn run(&self, slice: usize, first: usize, run: &[u8]) -> Counted<A>;
}

/// Long rows a leaf at a time, for an operator that needs no indices and has no mask.
pub(crate) struct ByLeaves<'a, A>(pub(crate) Isa, pub(crate) &'a dyn Kernels<A>);

impl<A: Copy> LongRows<A> for ByLeaves<'_, A> {
    fn streams(&self, matrix: Matrix<'_>) -> [Counted<A>; STREAMS] {
        let [mut accumulators, mut leaves] = [[self.1.empty(); STREAMS]; 2];
        for leaf in pieces(0..matrix.width(), row_leaf(self.0)) {
            self.1.fold_rows(matrix.within(leaf), &[], &mut leaves);
            self.1.merge_each(&mut accumulators, &leaves);
        }
        accumulators
    }

    fn run(&self, _: usize, _: usize, run: &[u8]) -> Counted<A> {
        let (leaf, mut rest, mut accumulator) = (row_leaf(self.0), run, self.1.empty());
        if run.len() <= leaf {
            self.1.fold_rows(Matrix::over(run, 1, 0, run.len()), &[], std::slice::from_mut(&mut accumulator));
            return accumulator;
        }
        let mut stack = Aligned::<LEAF_ACCUMULATORS>::UNINIT;
        let memory = cast(&mut stack.0, LEAF_ACCUMULATORS / size_of::<Counted<A>>() / STREAMS * STREAMS);
        while !rest.is_empty() {
            let (width, most) = (leaf.min(rest.len()), memory.len());
            let leaves = filled(memory, (rest.len() / width).min(most), accumulator);
            self.1.fold_rows(Matrix::over(rest, leaves.len(), width, width), &[], leaves);
            self.1.merge_all(&mut accumulator, leaves);
            rest = &rest[leaves.len() * width..];
        }
        accumulator
    }
}

/// Long rows at once, for a user's operator.
pub(crate) struct ByRuns<'a>(pub(crate) &'a dyn CustomKernels);

impl LongRows<AnyState> for ByRuns<'_> {
    fn streams(&self, matrix: Matrix<'_>) -> [Counted<AnyState>; STREAMS] {
        std::array::from_fn(|row| self.0.fold_run(0, matrix.row_bytes(row)))
    }

    fn run(&self, _: usize, first: usize, run: &[u8]) -> Counted<AnyState> {
        self.0.fold_run(first, run)
    }
}

/// One launch by rows.
pub(crate) struct RowTraversal<'a, A> {
    pub(crate) kernels: &'a dyn Kernels<A>,
    pub(crate) long: &'a dyn LongRows<A>,
    pub(crate) input: Source<'a>,
    pub(crate) exclusions: Exclusions<'a>,
    pub(crate) outputs: Outputs<'a>,
    /// The slices of a tile.
    pub(crate) tile: usize,
}

/// The slices of a tile, where the work is to make at least `jobs` jobs.
#[inline]
pub(crate) fn tile_slices(isa: Isa, problem: &Problem, jobs: usize) -> usize {
    let (slices, bytes) =
        (problem.geometry().slices(), problem.geometry().len().saturating_mul(problem.dtype().size()));
    if slices == 1 || problem.segments().is_some() {
        return 1;
    }
    let unit = if bytes <= BLOCKS * row_leaf(isa) && !problem.is_masked() { STREAMS } else { 1 };
    let most = (TILE_BYTES / bytes).min(slices / jobs).min(TILE_SLICES);
    (most / unit * unit).max(unit).min(slices)
}

/// The most results that a worker holds.
#[inline]
pub(crate) fn capacity(isa: Isa, problem: &Problem) -> usize {
    problem.segments().map_or_else(|| tile_slices(isa, problem, 1), |segments| segments.clamp(1, SEGMENTS))
}

impl<A: Copy> Traversal<A> for RowTraversal<'_, A> {
    fn work(&self) -> Work {
        let Source { slices, len, size, .. } = self.input;
        Work {
            tiles: slices.div_ceil(self.tile),
            widest: self.tile,
            extent: len,
            unit: GROUP,
            bytes: self.tile * size,
            elements: 1,
        }
    }

    fn with_worker(&self, mut scratch: Scratch<'_>, job: &mut dyn FnMut(&mut dyn Worker<A>)) {
        let mut writer = Writer::new(&mut scratch, capacity(self.outputs.isa, self.outputs.problem));
        writer.results.pairs = self.outputs.need_pairs();
        job(&mut RowWorker { rows: self, writer });
    }
}

impl<A: Copy> RowTraversal<'_, A> {
    #[inline]
    fn slices(&self, tile: usize) -> Range<usize> {
        tile * self.tile..self.input.slices.min((tile + 1) * self.tile)
    }

    /// The accumulator of the elements of `slice` that are in `span`, and not excluded.
    #[inline]
    fn one(&self, slice: usize, span: Range<usize>) -> Counted<A> {
        let span = self.exclusions.admitted(slice, span);
        if span.is_empty() {
            return self.kernels.empty();
        }
        self.long.run(slice, span.start, self.input.along(slice, span, &mut []))
    }

    /// Sets an accumulator to each of some whole slices, which are evenly spaced, and the first of which is at `offset`.
    fn side_by_side(&self, first: usize, offset: isize, accumulators: &mut [Counted<A>]) {
        let (input, count) = (self.input, accumulators.len());
        let stride = input.bytes(input.across.inner().stride());
        // SAFETY: those are slices, and each is contiguous.
        let matrix = unsafe { Matrix::new(input.address(offset), count, stride, input.len * input.size) };
        if matrix.width() <= row_leaf(self.outputs.isa) {
            return self.kernels.fold_rows(matrix, &[], accumulators);
        }
        let apart = count / STREAMS;
        for row in 0..apart {
            for (stream, accumulator) in
                self.long.streams(matrix.every(row, apart, STREAMS)).into_iter().enumerate()
            {
                accumulators[row + stream * apart] = accumulator;
            }
        }
        for (row, accumulator) in accumulators.iter_mut().enumerate().skip(STREAMS * apart) {
            *accumulator = self.long.run(first + row, 0, matrix.row_bytes(row));
        }
    }
}

struct RowWorker<'a, A> {
    rows: &'a RowTraversal<'a, A>,
    writer: Writer<'a>,
}

impl<A: Copy> Worker<A> for RowWorker<'_, A> {
    fn fold(&mut self, tile: usize, span: Range<usize>, accumulators: &mut Table<'_, Counted<A>>) {
        let (rows, slices) = (self.rows, self.rows.slices(tile));
        let is_short = || rows.input.len * rows.input.size <= BLOCKS * row_leaf(rows.outputs.isa);
        accumulators.clear();
        if slices.len() == 1 || span.len() < rows.input.len || rows.outputs.problem.is_masked() || !is_short()
        {
            return slices.for_each(|slice| accumulators.push(rows.one(slice, span.clone())));
        }
        accumulators.fill_to(slices.len(), rows.kernels.empty());
        for run in runs(rows.input.across, slices.clone()) {
            let own = &mut accumulators[run.steps.start - slices.start..][..run.steps.len()];
            rows.side_by_side(run.steps.start, run.offset, own);
        }
    }

    unsafe fn write(&mut self, tile: usize, segment: usize, accumulators: &[Counted<A>]) {
        let (rows, slices) = (self.rows, self.rows.slices(tile));
        let across = rows.outputs.operands.output().across();
        for run in runs(across, slices.clone()) {
            let (len, stride) = (run.steps.len(), across.inner().stride());
            rows.kernels
                .finish(&accumulators[run.steps.start - slices.start..][..len], &mut self.writer.results);
            let origin = Origin {
                slice: run.steps.start,
                slices: Runs::one(len, 1),
                segment,
                segments_in_turn: false,
            };
            let target =
                Target { offset: run.offset, runs: Runs::one(len, stride), order: &[], ahead: len as isize };
            // SAFETY: the caller's contract, and those are the places of these slices.
            unsafe { self.writer.write(&rows.outputs, origin, target) };
        }
    }

    unsafe fn reduce(
        &mut self,
        tile: usize,
        first: usize,
        offsets: &[usize],
        spare: &mut Table<'_, Counted<A>>,
    ) {
        let rows = self.rows;
        if let [start, end] = *offsets {
            self.fold(tile, start..end, spare);
            // SAFETY: the caller's contract.
            return unsafe { self.write(tile, first, spare) };
        }
        // With segments, a tile is one slice.
        spare.clear();
        spare.fill_to(offsets.len() - 1, rows.kernels.empty());
        // Unless there is a mask, one call folds all that are no longer than a leaf.
        let (row, mut folded) = (rows.input.along(tile, 0..rows.input.len, &mut []), 0);
        if !rows.outputs.problem.is_masked() && row.len() >= rows.outputs.isa.bytes() {
            rows.kernels.fold_rows(Matrix::over(row, 1, 0, row.len()), offsets, spare);
            folded = row_leaf(rows.outputs.isa) / rows.input.size;
        }
        for (accumulator, ends) in spare.iter_mut().zip(offsets.windows(2)) {
            if ends[1] - ends[0] > folded {
                *accumulator = rows.one(tile, ends[0]..ends[1]);
            }
        }
        rows.kernels.finish(spare, &mut self.writer.results);
        let (len, stride) = (spare.len(), rows.outputs.offset_of(1, 0));
        let origin =
            Origin { slice: tile, slices: Runs::one(len, 0), segment: first, segments_in_turn: true };
        let offset = rows.outputs.operands.output().across().at(tile);
        // SAFETY: the caller's contract, and those are the places of these segments.
        unsafe {
            self.writer.write(
                &rows.outputs,
                origin,
                Target { offset, runs: Runs::one(len, stride), order: &[], ahead: len as isize },
            )
        };
    }
}
