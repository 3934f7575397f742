//! Sums and products of integers and `bool`. Both wrap in 64 bits, and the output keeps as many as it has.

use std::marker::PhantomData;

use argreduce_core::DType;
use fearless_simd::prelude::*;

use super::{Class, Operator, or_else};
use crate::simd::{Mask, Vector, Word, lane_of, lanes, splat};

/// How the words of an integer type become wider ones.
#[derive(Clone, Copy)]
pub(super) struct Extension<W> {
    /// The greatest value of a byte: 1 for `bool`, where any other counts as 1.
    limit: W,
    signed: bool,
}

impl<W: Word> Extension<W> {
    pub(super) fn new(dtype: DType) -> Self {
        Self { limit: W::wrap(if dtype == DType::Bool { 1 } else { !0 }), signed: dtype.is_signed_integer() }
    }

    #[inline(always)]
    pub(super) fn clamp<S: Simd>(self, simd: S, raw: Vector<W, S>) -> Vector<W, S> {
        if W::BITS == 8 {
            raw.cast_unsigned().min(splat(simd, self.limit).cast_unsigned()).cast_signed()
        } else {
            raw
        }
    }

    /// The bits to keep of a value of `bits` bits that has been sign-extended.
    #[inline(always)]
    fn kept(self, bits: usize) -> i64 {
        if self.signed { !0 } else { (u64::MAX >> (64 - bits)).cast_signed() }
    }
}

/// A sum that wraps in the width of its elements.
#[derive(Clone, Copy)]
pub(super) struct WrappingSum<W>(PhantomData<W>);

impl<W> WrappingSum<W> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<W: Word> Operator for WrappingSum<W> {
    type Word = W;
    type Partial<S: Simd> = Vector<W, S>;
    type Accumulator = i64;
    type Result = W;

    const CLASS: Class = if W::BITS <= 16 { Class::Rare } else { Class::Light };

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        _: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Vector<W, S> {
        or_else(simd, raw, included, W::ZERO)
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, a: Vector<W, S>, b: Vector<W, S>) -> Vector<W, S> {
        a + b
    }

    #[inline(always)]
    fn widen<S: Simd>(self, sums: &Vector<W, S>, lane: usize, _: impl Fn(usize) -> usize) -> i64 {
        sums[lane].into()
    }

    #[inline(always)]
    fn widen_all<S: Simd>(self, _: S, sums: Vector<W, S>, _: impl Fn(usize, usize) -> usize) -> i64 {
        sums.reduce_sum().into()
    }

    #[inline(always)]
    fn merge(self, a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn finish(self, sum: i64, _: u64) -> [W; 2] {
        [W::wrap(sum); 2]
    }
}

/// A word that has one of twice its width.
pub(super) trait Narrow: Word {
    type Wide: Word;

    /// The lanes in order, sign-extended.
    fn extend<S: Simd>(words: Vector<Self, S>) -> [Vector<Self::Wide, S>; 2];
}

macro_rules! narrow {
    ($($word:ty => $wide:ty),*) => {$(
        impl Narrow for $word {
            type Wide = $wide;

            #[inline(always)]
            fn extend<S: Simd>(words: Vector<Self, S>) -> [Vector<$wide, S>; 2] {
                words.widen().into()
            }
        }
    )*};
}

narrow!(i8 => i16, i16 => i32, i32 => i64);

/// A 64-bit sum of narrower elements. Words of twice their width hold any partial.
#[derive(Clone, Copy)]
pub(super) struct WideSum<W>(Extension<W>);

impl<W: Word> WideSum<W> {
    pub(super) fn new(dtype: DType) -> Self {
        Self(Extension::new(dtype))
    }
}

impl<W: Narrow> Operator for WideSum<W> {
    type Word = W;
    type Partial<S: Simd> = [Vector<W::Wide, S>; 2];
    type Accumulator = i64;
    type Result = i64;

    const CLASS: Class = if W::BITS == 16 { Class::Rare } else { Class::Light };

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        _: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Self::Partial<S> {
        let [low, high] = W::extend::<S>(self.0.clamp(simd, or_else(simd, raw, included, W::ZERO)));
        let kept = W::Wide::wrap(self.0.kept(W::BITS));
        [low & kept, high & kept]
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline(always)]
    fn widen<S: Simd>(self, sums: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> i64 {
        lane_of::<S, _>(sums, lane).into() & self.0.kept(2 * W::BITS)
    }

    #[inline(always)]
    fn merge(self, a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn finish(self, sum: i64, _: u64) -> [i64; 2] {
        [sum; 2]
    }
}

/// A 64-bit product. A vector of its elements makes `N` vectors of `i64`.
#[derive(Clone, Copy)]
pub(super) struct IntegerProduct<W, const N: usize>(Extension<W>);

impl<W: Word, const N: usize> IntegerProduct<W, N> {
    pub(super) fn new(dtype: DType) -> Self {
        Self(Extension::new(dtype))
    }
}

impl<W: Word, const N: usize> Operator for IntegerProduct<W, N> {
    type Word = W;
    type Partial<S: Simd> = [Vector<i64, S>; N];
    type Accumulator = i64;
    type Result = i64;

    const CLASS: Class = Class::Rare;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        _: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Self::Partial<S> {
        let raw = self.0.clamp(simd, or_else(simd, raw, included, W::wrap(1)));
        let mut factors = [splat(simd, 0_i64); N];
        for (n, factors) in factors.iter_mut().enumerate() {
            for lane in 0..lanes::<i64, S>() {
                factors[lane] = raw[n * lanes::<i64, S>() + lane].into();
            }
            *factors &= self.0.kept(W::BITS);
        }
        factors
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            a[n] *= b[n];
        }
        a
    }

    #[inline(always)]
    fn widen<S: Simd>(self, products: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> i64 {
        lane_of::<S, _>(products, lane)
    }

    #[inline(always)]
    fn merge(self, a: i64, b: i64) -> i64 {
        a.wrapping_mul(b)
    }

    #[inline(always)]
    fn finish(self, product: i64, _: u64) -> [i64; 2] {
        [product; 2]
    }
}
