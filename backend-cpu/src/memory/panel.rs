//! Reading neighbouring slices together, for work that keeps more for each slice than an operator does.
//!
//! A *batch* is some slices in turn that make a box of the input. A *panel* is a batch by some positions, which is
//! [gathered](super::gather) with either of the two along its rows. So a cache line is read once, also where it has an
//! element of each of many slices.

use std::ops::Range;

use argreduce_core::backend::{Geometry, Walk};

use super::gather::{Gather, Rows, Slab};
use super::operand::Source;
use super::places::Dims;
use super::scratch::{Scratch, Table, Uninit};
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;

/// The most rows of a panel.
pub(crate) const PANEL_ROWS: usize = 252;

/// Whether the next slice is nearer in memory than the next position is.
pub(crate) fn lie_side_by_side(geometry: &Geometry) -> bool {
    let apart = |walk: Walk<'_>| walk.inner().stride().unsigned_abs();
    geometry.slices() > 1 && apart(geometry.across()) < apart(geometry.along())
}

/// All slices, cut into batches. A batch has all of the inner loops across slices, and a piece of the next.
#[derive(Clone, Copy)]
pub(crate) struct Batches {
    /// The slices of a whole batch.
    pub(crate) width: usize,
    /// The slices of one turn of the loop that is cut, and the number of its turns.
    turn: usize,
    turns: usize,
}

impl Batches {
    /// Batches of up to `most` slices, which is not 0.
    pub(crate) fn new(geometry: &Geometry, most: usize) -> Self {
        let (mut width, mut turn) = (1, 1);
        for dim in geometry.across().dims().iter().rev() {
            (width, turn) = (turn * dim.len().min(most / turn), turn * dim.len());
            if turn > most {
                break;
            }
        }
        Self { width, turn, turns: geometry.slices() / turn }
    }

    pub(crate) fn count(&self) -> usize {
        self.turns * self.turn.div_ceil(self.width)
    }

    /// The slices of a batch. The narrower ones come last, so that a thread seldom plans a panel again.
    pub(crate) fn get(&self, number: usize) -> Range<usize> {
        let whole = self.turn / self.width;
        if let Some(turn) = number.checked_sub(self.turns * whole) {
            return turn * self.turn + whole * self.width..(turn + 1) * self.turn;
        }
        let start = number / whole * self.turn + number % whole * self.width;
        start..start + self.width
    }
}

/// What a row of a panel is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RowIs {
    Slice,
    Position,
}

pub(crate) struct Panel<'s> {
    isa: Isa,
    row_is: RowIs,
    /// The positions of each panel, and the slices of the one that is planned.
    height: usize,
    planned: usize,
    gather: Gather<'s>,
    slab: Slab<'s>,
    rows: Table<'s, isize>,
    copy: &'s mut Uninit,
}

/// Some positions of a batch, as rows of contiguous elements.
#[derive(Clone, Copy)]
pub(crate) struct Gathered<'a> {
    /// It starts at the first position of the first slice.
    pub(crate) bytes: &'a [u8],
    /// The bytes from row to row. They make whole vectors.
    pub(crate) pitch: usize,
}

impl<'s> Panel<'s> {
    /// For up to `width` slices by `height` positions, of elements of `size` bytes. There are at most [`PANEL_ROWS`] rows.
    pub(crate) fn new(
        scratch: &mut Scratch<'s>,
        isa: Isa,
        size: usize,
        (width, height): (usize, usize),
        row_is: RowIs,
    ) -> Self {
        let (rows, slots) = if row_is == RowIs::Slice { (width, height) } else { (height, width) };
        let slots = slots.next_multiple_of(GROUP / size);
        Self {
            isa,
            row_is,
            height,
            planned: 0,
            gather: Gather::new(scratch, isa, size, slots),
            slab: Slab::new(scratch, rows, rows * slots),
            rows: scratch.table(rows),
            copy: scratch.take((rows + 1) * slots * size),
        }
    }

    /// Gathers up to a panel's height of `positions`, and prefetches the panel at the slice and the position `next`.
    ///
    /// # Safety
    ///
    /// `slices` are one of the input's [`Batches`]. A slice is one loop, and has at least the panel's height.
    pub(crate) unsafe fn read(
        &mut self,
        input: &Source<'_>,
        slices: Range<usize>,
        positions: Range<usize>,
        next: (usize, usize),
    ) -> Gathered<'_> {
        assert!(positions.len() <= self.height && positions.end <= input.len);
        if std::mem::replace(&mut self.planned, slices.len()) != slices.len() {
            self.plan(input);
        }
        // A panel that would pass the end of the slices moves back.
        let moved = |position: usize| position.min(input.len - self.height);
        let at = |(slice, position)| Rows {
            start: input.address(input.across.at(slice) + input.along.at(moved(position))),
            offsets: &self.rows,
        };
        // SAFETY: the caller's contract.
        let bytes =
            unsafe { self.gather.copy(&self.slab, at((slices.start, positions.start)), at(next), self.copy) };
        let pitch = self.gather.pitch();
        let step = if self.row_is == RowIs::Slice { input.size } else { pitch };
        Gathered { bytes: &bytes[(positions.start - moved(positions.start)) * step..], pitch }
    }

    #[inline(never)]
    fn plan(&mut self, input: &Source<'_>) {
        let ([mut slices, mut positions], mut left) = (<[Dims; 2]>::default(), self.planned);
        for dim in input.across.dims().iter().rev() {
            slices.push(dim.len().min(left), input.bytes(dim.stride()));
            left = left.div_ceil(dim.len());
        }
        positions.push(self.height, input.bytes(input.along.inner().stride()));
        let (rows, slots) =
            if self.row_is == RowIs::Slice { (slices, positions) } else { (positions, slices) };
        self.gather.set_slots(slots, self.isa.bytes() / input.size, None);
        rows.list(&mut self.rows);
        self.gather.plan(&self.rows, &rows, &mut self.slab);
    }
}
