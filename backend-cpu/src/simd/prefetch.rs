//! Asking for memory before it is needed. Nothing here reads it, so any address will do.

use super::LINE;
use super::matrix::Matrix;
use crate::tuning::{STREAMS, lead};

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
pub(crate) fn row_lead(matrix: Matrix<'_>, rows: usize) -> isize {
    if rows <= 1 || matrix.is_dense() {
        return lead() as isize;
    }
    matrix.stride().wrapping_mul((lead() >> matrix.width().ilog2()).max(1) as isize)
}

/// The prefetches of one long stream of loads.
///
/// Memory is read fastest as a few streams, since a processor's own prefetcher follows each page on its own. So this asks for
/// the [`STREAMS`] pages after those at hand side by side, a line of each in turn.
#[derive(Clone, Copy)]
pub(crate) struct Lead {
    bytes: isize,
    /// The bits by which the number of a line within those pages is rotated.
    rotation: u32,
}

impl Lead {
    const PAGE: usize = 4096;

    /// A plain lead of some `bytes`.
    #[inline(always)]
    pub(crate) fn plain(bytes: isize) -> Self {
        Self { bytes, rotation: 0 }
    }

    /// For streams that are read a page or less at a time, in turn.
    #[inline(always)]
    pub(crate) fn next_page() -> Self {
        Self::plain(Self::PAGE as isize)
    }

    /// For a stream that is likely to go on, and needs at least the next page early.
    #[inline(always)]
    pub(crate) fn long() -> Self {
        const { assert!(STREAMS * Self::PAGE / LINE == 256) };
        // A processor that wants a short lead does better with its own prefetcher.
        match lead() < Self::PAGE / 2 {
            true => Self::next_page(),
            false => Self { bytes: (STREAMS * Self::PAGE + lead()) as isize, rotation: STREAMS.ilog2() },
        }
    }

    /// Asks for the line that goes with a load at `address`.
    #[inline(always)]
    pub(crate) fn prefetch<T>(self, address: *const T) {
        prefetch(address.wrapping_byte_offset(self.bytes).map_addr(|address| {
            let line = ((address / LINE) as u8).rotate_right(self.rotation);
            address & !(0xff * LINE) | (usize::from(line) * LINE)
        }));
    }
}
