//! Gathering rows that lie near each other, by [transposing](crate::simd::transpose) 16 bytes of each slot.
//!
//! Not all of those bytes need be elements of the slab. AVX-512 then masks the others. Other instruction sets can read them
//! only where the view has no gaps, since there they are its elements too.

use fearless_simd::prelude::*;

use crate::memory::places::sort_by_key;
use crate::memory::scratch::{Scratch, Table};
use crate::simd::isa::Isa;
use crate::simd::transpose::{SQUARE, transpose};
use crate::simd::{Word, store};

#[derive(Clone, Copy)]
struct Square {
    /// From the slab's first row.
    offset: isize,
    /// A bit for each byte that is an element of the slab.
    bytes: u16,
    /// The row of each element. What is not one goes to the row after the slab.
    rows: [u8; SQUARE],
}

/// The squares that cover the rows of a slab.
pub(super) struct Squares<'s> {
    squares: Table<'s, Square>,
    /// The rows, by offset.
    sorted: Table<'s, u8>,
    /// If some bytes that are read are not the slab's: the offset at which the last square ends.
    overreach: Option<isize>,
}

impl<'s> Squares<'s> {
    /// For up to `rows` rows, which are under 256.
    pub(super) fn new(scratch: &mut Scratch<'s>, rows: usize) -> Self {
        Self { squares: scratch.table(rows), sorted: scratch.table(rows), overreach: None }
    }

    /// Plans a slab with rows at `offsets`. If squares can serve, it gives about how many cycles a vector of each row takes.
    pub(super) fn plan(&mut self, isa: Isa, size: usize, offsets: &[isize], dense: bool) -> Option<usize> {
        let (side, none) = (SQUARE / size, offsets.len() as u8);
        self.squares.clear();
        self.sorted.clear();
        (0..none).for_each(|row| self.sorted.push(row));
        sort_by_key(&mut self.sorted, |&row| offsets[usize::from(row)]);

        // The square of the rows from the `first` in order on, and the first that it leaves.
        let square_from = |first: usize| {
            let offset = |number: usize| offsets[usize::from(self.sorted[number])] - offsets[0];
            let (mut square, mut next) =
                (Square { offset: offset(first), bytes: 0, rows: [none; SQUARE] }, first);
            while next < offsets.len()
                && let byte = offset(next).abs_diff(square.offset)
                && byte < SQUARE
                && square.bytes >> byte == 0
            {
                square.bytes |= !(!0 << size) << byte;
                (square.rows[byte / size], next) = (self.sorted[next], next + 1);
            }
            (square, next)
        };
        let mut first = 0;
        while first < offsets.len() {
            let (square, next) = square_from(first);
            // The last square of a contiguous run moves back, to be full.
            let full = next.checked_sub(side).filter(|_| square.bytes != !0).map(square_from);
            self.squares.push(full.map(|(full, _)| full).filter(|full| full.bytes == !0).unwrap_or(square));
            first = next;
        }

        let exact = isa.bytes() == 64 || self.squares.iter().all(|square| square.bytes == !0);
        self.overreach = self.squares.last().filter(|_| !exact).map(|last| last.offset + SQUARE as isize);
        let cycles = side * (isa.bytes() / SQUARE + side.ilog2() as usize + 1);
        (exact || dense).then_some(self.squares.len() * cycles)
    }

    pub(super) fn len(&self) -> usize {
        self.squares.len()
    }

    /// Whether the slab whose first row is at `first` can be read, if its slots go up to `reach` bytes on.
    #[inline(always)]
    pub(super) fn may_read(&self, first: *const u8, reach: isize, dense_end: Option<usize>) -> bool {
        self.overreach.is_none_or(|end| Some(first.addr().wrapping_add_signed(reach + end)) <= dense_end)
    }

    /// Copies one vector of each row. Its slots are at the first of `places`, and rows of the copy are `pitch` bytes apart.
    /// It calls `meanwhile` for each square.
    ///
    /// # Safety
    ///
    /// The slab [may be read](Self::may_read), and a vector can be written in each row from `to` on, and in one more.
    #[inline(always)]
    pub(super) unsafe fn copy<S: Simd, W: Word>(
        &self,
        simd: S,
        first: *const u8,
        places: &[isize],
        to: *mut W,
        pitch: usize,
        mut meanwhile: impl FnMut(),
    ) {
        for square in self.squares.iter() {
            meanwhile();
            // SAFETY: the caller's contract.
            unsafe {
                let start = first.wrapping_offset(square.offset);
                let vectors = match square.bytes == !0 || size_of::<S::i8s>() < 64 {
                    true => transpose::<W, S>(simd, start, places, !0),
                    false => transpose::<W, S>(simd, start, places, square.bytes),
                };
                for (&vector, &row) in vectors[..SQUARE / size_of::<W>()].iter().zip(&square.rows) {
                    store::<W, S>(vector, to.byte_add(usize::from(row) * pitch));
                }
            }
        }
    }
}
