//! The four types of float: how their vectors are read for arithmetic, and how results are written.

use argreduce_core::{DType, bf16, f16};
use fearless_simd::prelude::*;

use crate::operand::Sink;
use crate::simd::{Vector, Word, splat};

/// A type that floats are accumulated in.
pub(super) trait Real: SimdFloatElement + Into<f64> {
    const FRACTION_BITS: u32;
    /// The exponent field of 1.
    const BIAS: u32;

    /// An integer, in the width of this type.
    fn bits(value: u32) -> Self::Bits;

    /// The value of `bits` in two's complement.
    fn signed(bits: Self::Bits) -> i64;

    /// The bits of the float that has this exponent field, and no sign or fraction.
    #[inline(always)]
    fn field(value: u32) -> Self::Bits {
        Self::bits(value) << Self::FRACTION_BITS as usize
    }
}

macro_rules! reals {
    ($($real:ty),*) => {$(
        impl Real for $real {
            const FRACTION_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const BIAS: u32 = Self::MAX_EXP as u32 - 1;

            #[inline(always)]
            fn bits(value: u32) -> Self::Bits {
                value.into()
            }

            #[inline(always)]
            fn signed(bits: Self::Bits) -> i64 {
                bits.cast_signed().into()
            }
        }
    )*};
}

reals!(f32, f64);

/// Writes the `value` of each state, rounded to `dtype`, as the results of the slices from `first` on.
///
/// # Safety
///
/// Those are slices of the problem, and no other thread is writing theirs.
#[inline(always)]
pub(super) unsafe fn put_floats<T: Copy>(
    output: &Sink<'_>,
    dtype: DType,
    first: usize,
    states: &[T],
    value: impl Fn(T) -> f64,
) {
    // SAFETY: the caller's contract.
    unsafe {
        match dtype {
            DType::F64 => output.put(first, 0, states, |_, &state| value(state).to_bits()),
            DType::F32 => output.put(first, 0, states, |_, &state| (value(state) as f32).to_bits().into()),
            _ => output.put(first, 0, states, |_, &state| narrow(dtype, value(state) as f32).into()),
        }
    }
}

#[inline(never)]
fn narrow(dtype: DType, value: f32) -> u16 {
    if dtype == DType::F16 { f16::from_f32(value).to_bits() } else { bf16::from_f32(value).to_bits() }
}

/// A type of float, a vector of which makes `N` vectors of the type that it is accumulated in. Lane `l` goes to
/// vector `l % N`.
pub(super) trait Format<const N: usize>: Copy {
    type Word: Word;
    type Float: Real;

    /// The bits of 1.
    const ONE: Self::Word;

    fn decode<S: Simd>(self, simd: S, raw: Vector<Self::Word, S>) -> [Floats<Self::Float, S>; N];

    /// The bits of `floats`, if those are of this type.
    fn encode<S: Simd>(floats: Floats<Self::Float, S>) -> Option<Vector<Self::Word, S>>;
}

pub(super) type Floats<F, S> = <F as SimdFloatElement>::Native<S>;

macro_rules! formats {
    ($(
        $name:ident: $word:ty => [$float:ty; $n:literal], $one:expr,
        |$simd:pat_param, $raw:ident| $decode:expr, |$floats:pat_param| $encode:expr;
    )*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $name;

        impl Format<$n> for $name {
            type Word = $word;
            type Float = $float;

            const ONE: $word = $one.to_bits().cast_signed();

            #[inline(always)]
            fn decode<S: Simd>(self, $simd: S, $raw: Vector<$word, S>) -> [Floats<$float, S>; $n] {
                $decode
            }

            #[inline(always)]
            fn encode<S: Simd>($floats: Floats<$float, S>) -> Option<Vector<$word, S>> {
                $encode
            }
        }
    )*};
}

formats! {
    Double: i64 => [f64; 1], 1_f64, |_, raw| [raw.bitcast()], |floats| Some(floats.bitcast());
    Single: i32 => [f32; 1], 1_f32, |_, raw| [raw.bitcast()], |floats| Some(floats.bitcast());
    Brain: i16 => [f32; 2], bf16::ONE, |_, raw| {
        let [even, odd] = high_halves::<S>(raw);
        [even.bitcast(), odd.bitcast()]
    }, |_| None;
    Half: i16 => [f32; 2], f16::ONE, |simd, raw| {
        let [even, odd] = high_halves::<S>(raw);
        [from_half(simd, even >> 16), from_half(simd, odd >> 16)]
    }, |_| None;
}

/// The even lanes and the odd lanes, each as the high half of a word twice as wide.
#[inline(always)]
fn high_halves<S: Simd>(raw: S::i16s) -> [S::i32s; 2] {
    let pairs: S::i32s = raw.bitcast();
    let (low, high) = (pairs << 16, pairs & !0xffff);
    if cfg!(target_endian = "little") { [low, high] } else { [high, low] }
}

/// Converts sign-extended `f16`, with no arithmetic on subnormals, which is slow on some processors.
#[inline(always)]
fn from_half<S: Simd>(simd: S, raw: S::i32s) -> S::f32s {
    const REBIAS: i32 = (127 - 15) << 23;
    let magnitude = raw & 0x7fff;
    let rebias = magnitude.simd_gt(0x7bff).select(splat(simd, 2 * REBIAS), splat(simd, REBIAS));
    let subnormal = magnitude.to_float::<S::f32s>() * f16::MIN_POSITIVE_SUBNORMAL.to_f32_const();
    let bits = magnitude.simd_lt(0x400).select(subnormal.bitcast(), (magnitude << 13) + rebias);
    (bits | (raw & i32::MIN)).bitcast()
}
