//! Words of one width as those of another.

use std::mem::MaybeUninit;

use argreduce_core::f16;
use fearless_simd::prelude::*;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use super::scratch::{Uninit, cast};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::x86::from_halves;
use crate::simd::{Word, lanes, nth, with_word};

/// Fills `memory` with the low `size` bytes of each of the `words`.
pub(crate) fn resize<W: Word>(isa: Isa, words: &[W], size: usize, memory: &mut Uninit) {
    with_word!(size, To => {
        let memory = cast::<To>(memory, words.len());
        dispatch!(isa, kernel(words, memory));
    });
}

/// A plain loop, which the compiler vectorises for the instruction set.
#[inline(always)]
fn kernel<W: Word, To: Word>(_: impl Simd, words: &[W], memory: &mut [MaybeUninit<To>]) {
    assert!(size_of::<To>() <= size_of::<W>());
    for (to, &word) in memory.iter_mut().zip(words) {
        to.write(To::wrap(word.into()));
    }
}

/// Sets `floats` to the values of as many `f16`, which are given as `bits`.
pub(crate) fn widen_halves(isa: Isa, bits: &[i16], floats: &mut [f32]) {
    let all = &mut *floats;
    let done = dispatch!(isa, halves_kernel(bits, all));
    bytemuck::cast_slice::<i16, u16>(&bits[done..])
        .reinterpret_cast::<f16>()
        .convert_to_f32_slice(&mut floats[done..]);
}

/// Widens the whole vectors, if there is an instruction for that, and says how many floats it has set. The crate `half`
/// makes a call for every eight.
#[inline(always)]
fn halves_kernel<S: Simd>(simd: S, bits: &[i16], floats: &mut [f32]) -> usize {
    let lanes = lanes::<i16, S>();
    for (number, floats) in floats.chunks_exact_mut(lanes).enumerate() {
        let Some([low, high]) = from_halves::<S>(nth::<i16, S>(simd, bits, number)) else { return 0 };
        floats[..lanes / 2].copy_from_slice(low.as_slice());
        floats[lanes / 2..].copy_from_slice(high.as_slice());
    }
    floats.len() / lanes * lanes
}
