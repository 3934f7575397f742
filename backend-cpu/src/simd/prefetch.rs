//! Asking for memory before it is needed. Nothing here reads it, so any address will do.

use super::LINE;
use super::matrix::Matrix;
use crate::tuning::lead;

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
