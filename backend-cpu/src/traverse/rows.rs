//! The traversals for slices whose own elements lie closest together.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::choose::Records;
use super::{Pass, Traversal};
use crate::operand::{pieces, runs};
use crate::operator::Operator;
use crate::scratch::{Bytes, filled};
use crate::simd::fold::Matrix;
use crate::simd::transpose::transpose;
use crate::tuning::{SCRATCH, TILE_SLICES, TRANSPOSED};

impl<O: Operator> Pass<'_, O> {
    /// The state of some positions of one slice.
    #[inline]
    pub(super) fn slice(&self, slice: usize, positions: Range<usize>) -> O::State {
        let positions = self.op.admitted(slice, positions);
        if self.traversal != Traversal::LongRows {
            return self.gathered_slice(slice, positions);
        }
        runs(self.input.along, positions).fold(self.op.identity(), |state, run| {
            self.op.extend(state, slice, run.steps.clone(), self.input.along(slice, run.steps, &mut []))
        })
    }

    #[inline(never)]
    fn gathered_slice(&self, slice: usize, positions: Range<usize>) -> O::State {
        let mut room = Bytes::new();
        pieces(positions, SCRATCH / self.input.size).fold(self.op.identity(), |state, piece| {
            self.op.extend(state, slice, piece.clone(), self.input.along(slice, piece, &mut room.0))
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
            self.op.rows(matrix, &mut states[run.steps.start - slices.start..][..run.steps.len()]);
        }
    }

    #[inline(never)]
    pub(super) fn short_rows(&self, slices: Range<usize>, states: &mut [O::State]) {
        let (input, size) = (self.input, self.input.size);
        let records =
            Records::of(input.across, input.along, input.len).expect("the traversal was chosen for these");
        let (width, deck) = (records.slices, 2 * self.op.isa().bytes() / size);
        let record_len = input.len * width;
        let batch = (TRANSPOSED / (deck * record_len * size)).max(1) * deck;
        let (mut padding, mut room) = (Bytes::new(), [Bytes::new(), Bytes::new()]);
        let mut one_each = [MaybeUninit::uninit(); TILE_SLICES];
        let one_each =
            filled(&mut one_each, if width > 1 { batch.min(states.len()) } else { 0 }, self.op.identity());

        let (mut next, contiguous) = (slices.start / width, records.count);
        while next < slices.end / width {
            let count = batch.min(slices.end / width - next).min(contiguous - next % contiguous);
            let start = input.address(input.across.at(next * width));
            // SAFETY: these records are contiguous, and have no gaps.
            let mut dense = unsafe { std::slice::from_raw_parts(start, count * record_len * size) };
            let decked = count.next_multiple_of(deck);
            if decked > count {
                let padded = filled(&mut padding.0, decked * record_len * size, 0);
                padded[..dense.len()].copy_from_slice(dense);
                dense = padded;
            }
            let columns = transpose(self.op.isa(), size, dense, record_len, &mut room);
            let column = |n| {
                Matrix::over(&columns[n * decked * size..], input.len, width * decked * size, count * size)
            };
            let states = &mut states[next * width - slices.start..][..count * width];
            if width == 1 {
                self.op.columns(column(0), states);
            } else {
                for n in 0..width {
                    self.op.columns(column(n), &mut one_each[..count]);
                    states[n..]
                        .iter_mut()
                        .step_by(width)
                        .zip(&*one_each)
                        .for_each(|(state, &own)| *state = own);
                }
            }
            next += count;
        }
    }
}
