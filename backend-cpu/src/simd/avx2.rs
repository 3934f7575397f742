//! A few instructions of AVX2 that the portable vectors lack.
//!
//! Each function gives `None` for any other instruction set, which the compiler then leaves out.

#[cfg(target_arch = "x86_64")]
use std::{arch::x86_64::*, mem::transmute_copy};

use fearless_simd::prelude::*;

use super::{Vector, Word};

/// Evaluates `$body` if the vectors are AVX2's registers: no other instruction set of x86-64 has their size.
macro_rules! only_avx2 {
    ($($used:ident),* => $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        if size_of::<Vector<W, S>>() == size_of::<__m256i>() {
            return $body;
        }
        let _ = ($($used),*);
        None
    }};
}

/// The two halves of a vector, from two places.
///
/// # Safety
///
/// Half a vector can be read from each.
#[inline(always)]
pub(super) unsafe fn load_halves<W: Word, S: Simd>(
    _: S,
    low: *const W,
    high: *const W,
) -> Option<Vector<W, S>> {
    // SAFETY: the caller's contract, and the token shows that there is AVX2.
    only_avx2!(low, high => Some(unsafe { transmute_copy(&_mm256_loadu2_m128i(high.cast(), low.cast())) }))
}

/// Interleaves each half of `a` with that of `b`.
#[inline(always)]
pub(super) fn zip_halves<W: Word, S: Simd>(
    a: Vector<W, S>,
    b: Vector<W, S>,
) -> Option<(Vector<W, S>, Vector<W, S>)> {
    // SAFETY: a vector is one register, and shows that there is AVX2.
    only_avx2!(a, b => unsafe {
        let (a, b) = (transmute_copy(&a), transmute_copy(&b));
        let (low, high) = match W::BITS {
            8 => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
            16 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
            32 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
            _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
        };
        Some((transmute_copy(&low), transmute_copy(&high)))
    })
}

/// `magnitude` times the sign of `sign`, which is -1, 0 or 1. Words have 2 or 4 bytes.
#[inline(always)]
pub(super) fn with_sign<W: Word, S: Simd>(
    magnitude: Vector<W, S>,
    sign: Vector<W, S>,
) -> Option<Vector<W, S>> {
    // SAFETY: a vector is one register, and shows that there is AVX2.
    only_avx2!(magnitude, sign => unsafe {
        let (magnitude, sign) = (transmute_copy(&magnitude), transmute_copy(&sign));
        match W::BITS {
            16 => Some(transmute_copy(&_mm256_sign_epi16(magnitude, sign))),
            32 => Some(transmute_copy(&_mm256_sign_epi32(magnitude, sign))),
            _ => None,
        }
    })
}
