//! A few instructions of AVX2 and AVX-512 that the portable vectors lack.
//!
//! Each function gives `None` for an instruction set that doesn't have it, and the compiler leaves out the other case.
//! On x86-64, the size of a vector tells which set it is of, and its existence that the processor has that set.

#[cfg(target_arch = "x86_64")]
use std::{arch::x86_64::*, mem::transmute_copy};

use fearless_simd::prelude::*;

use super::{Vector, Word};

/// Evaluates the body that is for the size of a `$vector`, in bytes, and otherwise gives `None`.
macro_rules! by_size {
    ($vector:ty, ($($used:ident),*), $($size:literal => $body:expr,)*) => {{
        $(#[cfg(target_arch = "x86_64")]
        if size_of::<$vector>() == $size {
            return $body;
        })*
        let _ = ($($used),*);
        None
    }};
}

/// A vector of 16 bytes from each of `from(0)`, `from(1)` and so on. With AVX-512, only the `bytes` that have their bit
/// set are read.
///
/// # Safety
///
/// Those bytes can be read.
#[inline(always)]
pub(super) unsafe fn load_blocks<W: Word, S: Simd>(
    _: S,
    from: impl Fn(usize) -> *const u8,
    bytes: u16,
) -> Option<Vector<W, S>> {
    by_size!(Vector<W, S>, (from, bytes),
        // SAFETY: the caller's contract.
        32 => Some(unsafe { transmute_copy(&_mm256_loadu2_m128i(from(1).cast(), from(0).cast())) }),
        // SAFETY: the caller's contract.
        64 => unsafe {
            if bytes == !0 {
                // With no mask, a load and its insertion are one instruction, which needs no shuffle.
                let vector = _mm512_castsi128_si512(_mm_loadu_si128(from(0).cast()));
                let vector = _mm512_inserti32x4::<1>(vector, _mm_loadu_si128(from(1).cast()));
                let vector = _mm512_inserti32x4::<2>(vector, _mm_loadu_si128(from(2).cast()));
                return Some(transmute_copy(&_mm512_inserti32x4::<3>(vector, _mm_loadu_si128(from(3).cast()))));
            }
            let vector = _mm512_castsi128_si512(_mm_maskz_loadu_epi8(bytes, from(0).cast()));
            let vector = _mm512_inserti32x4::<1>(vector, _mm_maskz_loadu_epi8(bytes, from(1).cast()));
            let vector = _mm512_inserti32x4::<2>(vector, _mm_maskz_loadu_epi8(bytes, from(2).cast()));
            Some(transmute_copy(&_mm512_inserti32x4::<3>(vector, _mm_maskz_loadu_epi8(bytes, from(3).cast()))))
        },
    )
}

/// Interleaves each block of 16 bytes of `a` with that of `b`.
#[inline(always)]
pub(super) fn zip_blocks<W: Word, S: Simd>(
    a: Vector<W, S>,
    b: Vector<W, S>,
) -> Option<(Vector<W, S>, Vector<W, S>)> {
    #[cfg(target_arch = "x86_64")]
    macro_rules! zip {
        ($($bits:pat => $low:ident, $high:ident;)*) => {
            // SAFETY: a vector is one register of the instruction set.
            unsafe {
                let (a, b) = (transmute_copy(&a), transmute_copy(&b));
                let (low, high) = match W::BITS {
                    $($bits => ($low(a, b), $high(a, b)),)*
                };
                Some((transmute_copy(&low), transmute_copy(&high)))
            }
        };
    }
    by_size!(Vector<W, S>, (a, b),
        32 => zip! {
            8 => _mm256_unpacklo_epi8, _mm256_unpackhi_epi8;
            16 => _mm256_unpacklo_epi16, _mm256_unpackhi_epi16;
            32 => _mm256_unpacklo_epi32, _mm256_unpackhi_epi32;
            _ => _mm256_unpacklo_epi64, _mm256_unpackhi_epi64;
        },
        64 => zip! {
            8 => _mm512_unpacklo_epi8, _mm512_unpackhi_epi8;
            16 => _mm512_unpacklo_epi16, _mm512_unpackhi_epi16;
            32 => _mm512_unpacklo_epi32, _mm512_unpackhi_epi32;
            _ => _mm512_unpacklo_epi64, _mm512_unpackhi_epi64;
        },
    )
}

/// Reads the bytes at `from` that have their bit set in `read`. Each byte `n` of `vector` that has its bit set in
/// `written` then becomes byte `sources[n]` of those.
///
/// # Safety
///
/// Those bytes can be read.
#[inline(always)]
pub(crate) unsafe fn load_permuted<S: Simd>(
    vector: S::i8s,
    from: *const u8,
    [read, written]: [u64; 2],
    sources: S::i8s,
) -> Option<S::i8s> {
    by_size!(S::i8s, (vector, from, read, written, sources),
        // SAFETY: the caller's contract.
        64 => unsafe {
            let (vector, sources) = (transmute_copy(&vector), transmute_copy(&sources));
            let bytes = _mm512_maskz_loadu_epi8(read, from.cast());
            Some(transmute_copy(&_mm512_mask_permutexvar_epi8(vector, written, sources, bytes)))
        },
    )
}

/// The values of some `f16`, in order.
#[inline(always)]
pub(crate) fn from_halves<S: Simd>(raw: S::i16s) -> Option<[S::f32s; 2]> {
    by_size!(S::i16s, (raw),
        // SAFETY: a vector is one register, and our AVX2 includes F16C.
        32 => unsafe {
            let [low, high]: [__m128i; 2] = transmute_copy(&raw);
            Some(transmute_copy(&[_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)]))
        },
        // SAFETY: a vector is one register.
        64 => unsafe {
            let [low, high]: [__m256i; 2] = transmute_copy(&raw);
            Some(transmute_copy(&[_mm512_cvtph_ps(low), _mm512_cvtph_ps(high)]))
        },
    )
}

/// `magnitude` times the sign of `sign`, which is -1, 0 or 1. Words have 2 or 4 bytes.
#[inline(always)]
pub(super) fn with_sign<W: Word, S: Simd>(
    magnitude: Vector<W, S>,
    sign: Vector<W, S>,
) -> Option<Vector<W, S>> {
    by_size!(Vector<W, S>, (magnitude, sign),
        // SAFETY: a vector is one register.
        32 => unsafe {
            let (magnitude, sign) = (transmute_copy(&magnitude), transmute_copy(&sign));
            match W::BITS {
                16 => Some(transmute_copy(&_mm256_sign_epi16(magnitude, sign))),
                32 => Some(transmute_copy(&_mm256_sign_epi32(magnitude, sign))),
                _ => None,
            }
        },
    )
}
