//! Asking for memory before it is needed. Nothing here reads it, so any address will do.

use super::LINE;
use super::fold::COLUMN_LEAF;
use super::matrix::Matrix;
use crate::tuning::{BAND, ONE_STREAM_UP_TO, lead};

/// Asks for the cache line of any address, valid or not, to be brought in.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// [`prefetch`] for each line of some `bytes` from `start` on.
#[inline(always)]
pub(crate) fn prefetch_all<T>(start: *const T, bytes: usize) {
    for line in 0..bytes.div_ceil(LINE) {
        prefetch(start.wrapping_byte_add(line * LINE));
    }
}

/// How far it is from a place in a row of `matrix` to what the same stream reads about a [`lead`] later, where a
/// stream has `rows` rows.
#[inline(always)]
pub(super) fn row_lead(matrix: Matrix<'_>, rows: usize) -> isize {
    if rows <= 1 || matrix.is_dense() {
        return lead() as isize;
    }
    matrix.stride().wrapping_mul((lead() >> matrix.width().ilog2()).max(1) as isize)
}

/// What to prefetch at each load of a band, which is read a vector of each row at a time.
#[derive(Clone, Copy)]
pub(super) struct Ahead {
    /// For the first load.
    origin: *const u8,
    /// The bytes from there on that every two bytes along the top row stand for.
    across: usize,
    /// The bytes from one row to the next.
    down: isize,
    /// From this byte of a row on, it lies `jump` further, in a later band.
    turn: usize,
    jump: isize,
}

impl Ahead {
    /// For `height` rows from row `top` on, in vectors of `vector` bytes.
    #[inline(always)]
    pub(super) fn new(matrix: Matrix<'_>, (top, height): (usize, usize), vector: usize) -> Self {
        let (start, width) = (matrix.row::<u8>(top), matrix.width());
        let in_order = |origin, halves: usize| Self {
            origin,
            across: halves * height,
            down: (halves * vector / 2) as isize,
            turn: usize::MAX,
            jump: 0,
        };
        if let Some(upcoming) = matrix.upcoming {
            return in_order(upcoming.wrapping_add(top * width / 2), 1);
        }
        if matrix.is_dense() && width <= ONE_STREAM_UP_TO {
            return in_order(start.wrapping_add(height * width + lead()), 2);
        }

        // Each row of the band is a stream.
        let (rows, down, lead) = (matrix.rows(), matrix.stride(), lead());
        let (turn, bands) = (width.saturating_sub(lead), ((BAND * lead) >> (height * width).ilog2()).max(1));
        // After the last band comes the top of the next tile, unless the matrix seems to go on.
        let next = match top + height < rows || rows == COLUMN_LEAF || matrix.is_dense() {
            true => down.wrapping_mul((height * bands) as isize),
            false => (width as isize).wrapping_sub(top as isize * down),
        };
        let jump = next.wrapping_sub((turn + lead) as isize);
        Self { origin: start.wrapping_add(lead), across: 2, down, turn, jump }
    }

    /// For the load from `byte` of the top row.
    #[inline(always)]
    pub(super) fn at(self, byte: usize) -> *const u8 {
        let jump = if byte < self.turn { 0 } else { self.jump };
        self.origin.wrapping_add(byte * self.across / 2).wrapping_offset(jump)
    }

    /// For the load below the one that asked for `above`.
    #[inline(always)]
    pub(super) fn below(self, above: *const u8) -> *const u8 {
        above.wrapping_offset(self.down)
    }
}
