//! Vectors, and the kernels that need no operator. A kernel is written once over a vector type, and compiled for every
//! instruction set.
//!
//! A kernel sees elements as [`Word`]s, signed integers of their width, and does a few kilobytes of work a
//! call. That makes it cheap to pick the instruction set and the width at each call, and keeps all other
//! code out of the product of the two.
//!
//! Whatever a kernel does with vectors must be inlined into it, or it is compiled without the instruction
//! set. So such helpers are `#[inline(always)]`, and loops stand where closures otherwise would.

pub(crate) mod extremes;
pub(crate) mod find;
pub(crate) mod isa;
pub(crate) mod key;
pub(crate) mod matrix;
pub(crate) mod peaks;
pub(crate) mod prefetch;
pub(crate) mod scan;
pub(crate) mod select;
mod tracker;
pub(crate) mod transpose;
pub(crate) mod x86;

use fearless_simd::prelude::*;

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;

/// The bits of an element, as the signed integer of its width.
pub(crate) trait Word:
    SimdIntElement<Signed = Self, Mask = Self> + Into<i64> + bytemuck::Pod + Send + Sync
{
    const MIN: Self;
    const MAX: Self;
    const ZERO: Self;

    /// The low bits of `wide`.
    fn wrap(wide: i64) -> Self;
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;
            const ZERO: Self = 0;

            #[inline(always)]
            fn wrap(wide: i64) -> Self {
                wide as Self
            }
        }
    )*};
}

words!(i8, i16, i32, i64);

/// Evaluates `$body` with `$word` as the [`Word`] of `$size` bytes.
macro_rules! with_word {
    ($size:expr, $word:ident => $body:expr) => {
        with_word!(@ $size, $word, $body; 1 => i8, 2 => i16, 4 => i32, _ => i64)
    };
    (@ $size:expr, $word:ident, $body:expr; $($bytes:pat => $type:ty),*) => {
        match $size {
            $($bytes => {
                type $word = $type;
                $body
            })*
        }
    };
}

pub(crate) use with_word;

/// The widest vector of `W` that `S` has.
pub(crate) type Vector<W, S> = <W as SimdIntElement>::Native<S>;

/// The result of comparing two [`Vector`]s.
pub(crate) type Mask<W, S> = <Vector<W, S> as SimdBase<S>>::Mask;

#[inline(always)]
pub(crate) const fn lanes<W: Word, S: Simd>() -> usize {
    <Vector<W, S>>::LEN
}

#[inline(always)]
pub(crate) fn splat<W: Word, S: Simd>(simd: S, word: W) -> Vector<W, S> {
    <Vector<W, S>>::splat(simd, word)
}

/// # Safety
///
/// A vector's worth of words from `from` on can be read.
#[inline(always)]
pub(crate) unsafe fn load<W: Word, S: Simd>(simd: S, from: *const W) -> Vector<W, S> {
    // SAFETY: the caller's contract, and an array of words is aligned as a word is.
    <Vector<W, S>>::simd_from(simd, unsafe { *from.cast::<<Vector<W, S> as SimdBase<S>>::Array>() })
}

/// # Safety
///
/// A vector's worth of words from `to` on can be written.
#[inline(always)]
pub(crate) unsafe fn store<W: Word, S: Simd>(vector: Vector<W, S>, to: *mut W) {
    // SAFETY: the caller's contract, and an array of words is aligned as a word is.
    unsafe { *to.cast() = vector.to_array() }
}

/// Vector `number` of `words`.
#[inline(always)]
pub(crate) fn nth<W: Word, S: Simd>(simd: S, words: &[W], number: usize) -> Vector<W, S> {
    assert!((number + 1) * lanes::<W, S>() <= words.len());
    // SAFETY: just checked.
    unsafe { load(simd, words.as_ptr().add(number * lanes::<W, S>())) }
}

/// One lane of some vectors, counted through all of them.
#[inline(always)]
pub(crate) fn lane_of<S: Simd, V: SimdBase<S>>(vectors: &[V], lane: usize) -> V::Element {
    assert!(size_of::<V>() == V::LEN * size_of::<V::Element>() && lane < vectors.len() * V::LEN);
    // SAFETY: just checked that a vector is nothing but its lanes. Unlike a quotient and a remainder, this is vectorised.
    unsafe { *vectors.as_ptr().cast::<V::Element>().add(lane) }
}

/// The value of `word` as an unsigned integer.
#[inline(always)]
pub(crate) fn zero_extend<W: Word>(word: W) -> u64 {
    word.into() as u64 & u64::MAX >> (64 - W::BITS)
}

/// Keeps the compiler from unrolling the loop around it, unless that has a constant length. It is for loops that
/// are compiled many times over, and are too short or too slow to gain from that. x86-64 has the most kernels to compile.
#[inline(always)]
pub(crate) fn keep_rolled() {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: it has no instruction.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}
