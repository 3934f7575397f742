//! The traversals for slices whose own elements lie closest together.

use std::ops::Range;

use super::buffers::Buffers;
use super::choose::Records;
use super::{Pass, Traversal};
use crate::operand::{Room, pieces, runs};
use crate::operator::Operator;
use crate::scratch::filled;
use crate::simd::fold::{Results, row_leaf};
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;
use crate::simd::transpose::{SQUARE, deck, reach, transpose};
use crate::tuning::{GATHERED, STREAMS, TRANSPOSED};

/// How many records of `record` bytes are transposed at a time. They make whole vectors of columns.
#[inline]
pub(super) fn transposed_records(isa: Isa, size: usize, record: usize) -> usize {
    let lanes = isa.bytes() / size;
    (TRANSPOSED / (lanes * record.max(SQUARE))).max(1) * lanes
}

impl<O: Operator> Pass<'_, O> {
    /// The state of some positions of one slice. If it has gaps, it is gathered in `room`.
    #[inline]
    pub(super) fn slice(&self, slice: usize, positions: Range<usize>, room: Room<'_>) -> O::State {
        let positions = self.op.admitted(slice, positions);
        if self.traversal != Traversal::LongRows {
            return self.gathered_slice(slice, positions, room);
        }
        runs(self.input.along, positions).fold(self.op.identity(), |state, run| {
            self.op.extend(state, slice, run.steps.clone(), self.input.along(slice, run.steps, &mut []))
        })
    }

    #[inline(never)]
    fn gathered_slice(&self, slice: usize, positions: Range<usize>, room: Room<'_>) -> O::State {
        pieces(positions, GATHERED / self.input.size).fold(self.op.identity(), |state, piece| {
            self.op.extend(state, slice, piece.clone(), self.input.along(slice, piece, room))
        })
    }

    pub(super) fn rows(&self, slices: Range<usize>, states: &mut [O::State]) {
        let input = self.input;
        let stride = input.bytes(input.across.inner().stride());
        for run in runs(input.across, slices.clone()) {
            // SAFETY: the slices of a run are evenly spaced, and each is contiguous.
            let matrix = unsafe {
                Matrix::new(input.address(run.offset), run.steps.len(), stride, input.len * input.size)
            };
            let states = &mut states[run.steps.start - slices.start..][..run.steps.len()];
            if matrix.width() <= row_leaf(self.op.isa()) {
                self.op.rows(matrix, states);
                continue;
            }
            let apart = states.len() / STREAMS;
            for row in 0..apart {
                for (stream, state) in
                    self.op.streams(matrix.every(row, apart, STREAMS)).into_iter().enumerate()
                {
                    states[row + stream * apart] = state;
                }
            }
            for (row, state) in states.iter_mut().enumerate().skip(STREAMS * apart) {
                let slice = run.steps.start + row;
                *state = self.op.extend(self.op.identity(), slice, 0..input.len, matrix.row_bytes(row));
            }
        }
    }

    #[inline(never)]
    pub(super) fn short_rows(
        &self,
        slices: Range<usize>,
        states: &mut [O::State],
        buffers: &mut Buffers<'_, O::State>,
    ) {
        let (width, Buffers { leaf, spare, copies }) = (self.records().slices, buffers);
        let one_each = filled(leaf, leaf.len(), self.op.identity());
        self.transposed(slices.clone(), copies, &mut |first, matrix| {
            let (states, count) = (&mut states[first - slices.start..], matrix.width() / self.input.size);
            if width == 1 {
                return self.op.columns(matrix, Results::States(&mut states[..count]), spare);
            }
            self.op.columns(matrix, Results::States(&mut one_each[..count]), spare);
            states.iter_mut().step_by(width).zip(&one_each[..count]).for_each(|(state, &own)| *state = own);
        });
    }

    pub(super) fn records(&self) -> Records {
        Records::of(self.input.across, self.input.along, self.input.len)
            .expect("the traversal was chosen for these")
    }

    /// Calls `fold(slice, matrix)`, where the columns are `slice` and its place in each of the next records.
    #[inline(never)]
    pub(super) fn transposed(
        &self,
        slices: Range<usize>,
        room: Room<'_>,
        fold: &mut dyn FnMut(usize, Matrix<'_>),
    ) {
        let (input, size, Records { slices: width, count: contiguous }) =
            (self.input, self.input.size, self.records());
        let len = input.len * width;
        let (record, deck) = (len * size, deck(self.op.isa(), size));
        let batch = transposed_records(self.op.isa(), size, record);
        let (padding, room) = room.split_at_mut(room.len() / 2);

        let (mut next, end) = (slices.start / width, slices.end / width);
        while next < end {
            let left = contiguous - next % contiguous;
            // SAFETY: these records are contiguous, and have no gaps.
            let dense = unsafe {
                std::slice::from_raw_parts(input.address(input.across.at(next * width)), left * record)
            };
            let taken = left.min(end - next);
            for records in pieces(0..taken, batch) {
                let (mut dense, count) =
                    (&dense[records.start * record..], (records.len() + deck - 1) & !(deck - 1));
                // Memory is kept busy throughout: the folds ask for the half that the transposing leaves.
                let upcoming = dense.as_ptr().wrapping_add(TRANSPOSED + count * record / 2);
                if dense.len() < reach(count, record) {
                    let padded = filled(padding, reach(count, record), 0);
                    padded[..dense.len()].copy_from_slice(dense);
                    dense = padded;
                }
                let (columns, row) =
                    (transpose(self.op.isa(), size, dense, (count, len), room), count * size);
                for n in 0..width {
                    let matrix =
                        Matrix::over(&columns[n * row..], input.len, width * row, records.len() * size);
                    let upcoming = upcoming.wrapping_add(n * input.len * row / 2);
                    fold((next + records.start) * width + n, matrix.asking_for(upcoming));
                }
            }
            next += taken;
        }
    }
}
