//! The four types of float: how their vectors are read for arithmetic, and how results are written.

use argreduce_core::{bf16, f16};
use fearless_simd::prelude::*;

use crate::simd::x86::from_halves;
use crate::simd::{Vector, Word, splat};

/// A type that floats are accumulated in.
pub(crate) trait Real: SimdFloatElement + Into<f64> {
    type Word: Word;

    const FRACTION_BITS: u32;
    /// The exponent field of 1.
    const BIAS: u32;

    const LARGEST: Self;

    /// `value`, rounded to this type.
    fn of(value: f64) -> Self;

    /// Its bits.
    fn raw(self) -> Self::Word;

    /// The lanes as `f64`, in order. If they are already, that is the first vector.
    fn doubles<S: Simd>(values: Floats<Self, S>) -> [S::f64s; 2];

    /// [`of`](Self::of) in each lane.
    #[inline(always)]
    fn all<S: Simd>(simd: S, value: f64) -> Floats<Self, S> {
        Floats::<Self, S>::splat(simd, Self::of(value))
    }

    /// The bits of `value`, rounded to this type.
    fn encode(value: f64) -> Self::Word;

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
    ($($real:ty: $word:ty, |$values:ident| $doubles:expr;)*) => {$(
        impl Real for $real {
            type Word = $word;

            const FRACTION_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const BIAS: u32 = Self::MAX_EXP as u32 - 1;
            const LARGEST: Self = Self::MAX;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn raw(self) -> $word {
                self.to_bits().cast_signed()
            }

            #[inline(always)]
            fn doubles<S: Simd>($values: Floats<Self, S>) -> [S::f64s; 2] {
                $doubles
            }

            #[inline(always)]
            fn encode(value: f64) -> $word {
                (value as Self).to_bits().cast_signed()
            }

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

reals! {
    f32: i32, |values| values.widen().into();
    f64: i64, |values| [values; 2];
}

/// A type of float, a vector of which makes `N` vectors of the type that it is accumulated in.
pub(super) trait Format<const N: usize>: Copy + Sync {
    type Word: Word;
    type Real: Real;

    /// The bits of 1, and of +∞.
    const ONE: Self::Word;
    const INFINITY: Self::Word;

    /// The values of the lanes, in order.
    fn decode<S: Simd>(self, simd: S, raw: Vector<Self::Word, S>) -> [Floats<Self::Real, S>; N];
}

pub(crate) type Floats<R, S> = <R as SimdFloatElement>::Native<S>;
pub(super) type Bits<R, S> = <Floats<R, S> as SimdFloat<S>>::Bits;

macro_rules! formats {
    ($($name:ident: $word:ty => [$real:ty; $n:literal], $float:ty, |$simd:pat_param, $raw:ident| $decode:expr;)*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $name;

        impl Format<$n> for $name {
            type Word = $word;
            type Real = $real;

            const ONE: $word = Self::INFINITY >> 1 & Self::INFINITY;
            const INFINITY: $word = <$float>::INFINITY.to_bits().cast_signed();

            #[inline(always)]
            fn decode<S: Simd>(self, $simd: S, $raw: Vector<$word, S>) -> [Floats<$real, S>; $n] {
                $decode
            }
        }
    )*};
}

formats! {
    Double: i64 => [f64; 1], f64, |_, raw| [raw.bitcast()];
    Single: i32 => [f32; 1], f32, |_, raw| [raw.bitcast()];
    Brain: i16 => [f32; 2], bf16, |_, raw| {
        let (low, high) = raw.widen();
        [(low << 16).bitcast(), (high << 16).bitcast()]
    };
    Half: i16 => [f32; 2], f16, |simd, raw| {
        let (low, high) = raw.widen();
        from_halves::<S>(raw).unwrap_or([from_half(simd, low), from_half(simd, high)])
    };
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
