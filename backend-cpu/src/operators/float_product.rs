//! Products of floats.
//!
//! A product is held as a *significand* near 1 and an integer *exponent*, whose value is
//! significand · 2^exponent. Each factor, and the result of each multiplication, is split into those two by
//! multiplying it by a power of two. That is exact, so nothing overflows or underflows on the way, and it leaves
//! a zero, an infinity or a NaN as it is, so those follow IEEE 754 with no test for them.

use fearless_simd::prelude::*;

use super::formats::{Bits, Floats, Format, Real};
use super::{Class, Operator, or_else};
use crate::simd::{Mask, Vector, lanes};

#[derive(Clone, Copy)]
pub(super) struct Product {
    /// From 2^-51 to 2^16 in magnitude, unless it is zero, infinite or NaN.
    significand: f64,
    exponent: i64,
}

impl Product {
    /// The nearest `f64`.
    #[inline(always)]
    fn value(self) -> f64 {
        // Past this exponent, any significand gives zero or an infinity. Only the second step can round.
        let exponent = self.exponent.clamp(-1200, 1200);
        self.significand * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
    }
}

/// `exponent` is that of a normal `f64`.
#[inline(always)]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits((exponent + i64::from(f64::BIAS)).cast_unsigned() << f64::FRACTION_BITS)
}

/// A [`Product`] in each lane. A partial is too short for its exponents to pass 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Products<R: Real, S: Simd> {
    significands: Floats<R, S>,
    /// In two's complement.
    exponents: Bits<R, S>,
}

impl<R: Real, S: Simd> Products<R, S> {
    /// The significand of a normal number is from 1 to 2, or to 4 if it has the highest exponent, whose inverse
    /// is not normal. That of a subnormal is less, but normal.
    #[inline(always)]
    fn split(simd: S, values: Floats<R, S>) -> Self {
        // The exponent field alone, as a float, is 0, a power of two or infinity.
        let powers = Floats::<R, S>::from_bits(values.to_bits() & R::field(2 * R::BIAS + 1));
        let highest = Floats::<R, S>::from_bits(Bits::<R, S>::splat(simd, R::field(2 * R::BIAS - 1)));
        let fields = powers.min(highest).to_bits();
        let inverses = Floats::<R, S>::from_bits(Bits::<R, S>::splat(simd, R::field(2 * R::BIAS)) - fields);
        Self { significands: values * inverses, exponents: (fields >> R::FRACTION_BITS) - R::bits(R::BIAS) }
    }

    #[inline(always)]
    fn times(self, simd: S, other: Self) -> Self {
        let product = Self::split(simd, self.significands * other.significands);
        Self { exponents: self.exponents + other.exponents + product.exponents, ..product }
    }
}

#[derive(Clone, Copy)]
pub(super) struct FloatProduct<F: Format<N>, const N: usize>(pub(super) F);

impl<F: Format<N>, const N: usize> Operator for FloatProduct<F, N> {
    type Word = F::Word;
    type Partial<S: Simd> = [Products<F::Real, S>; N];
    type Accumulator = Product;
    type Result = <F::Real as Real>::Word;

    const CLASS: Class = Class::Rare;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<F::Word, S>,
        _: Vector<F::Word, S>,
        included: Option<Mask<F::Word, S>>,
    ) -> Self::Partial<S> {
        let factors = self.0.decode(simd, or_else(simd, raw, included, F::ONE));
        let mut partial = [Products::split(simd, factors[0]); N];
        for n in 1..N {
            partial[n] = Products::split(simd, factors[n]);
        }
        partial
    }

    #[inline(always)]
    fn combine<S: Simd>(self, simd: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for n in 0..N {
            a[n] = a[n].times(simd, b[n]);
        }
        a
    }

    #[inline(always)]
    fn widen<S: Simd>(self, partial: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> Product {
        let each = lanes::<F::Word, S>() / N;
        let Products { significands, exponents } = &partial[lane / each];
        Product {
            significand: significands[lane % each].into(),
            exponent: F::Real::signed(exponents[lane % each]),
        }
    }

    #[inline(always)]
    fn widen_all<S: Simd>(
        self,
        simd: S,
        partial: Self::Partial<S>,
        _: impl Fn(usize, usize) -> usize,
    ) -> Product {
        // One more multiplication brings every significand between 1 and 2, also that of a lone subnormal.
        let one = Products::split(simd, Floats::<F::Real, S>::splat(simd, 1_u8.into()));
        let all = partial[0].times(simd, if N == 1 { one } else { partial[N - 1] });
        Product {
            significand: all.significands.reduce_product().into(),
            exponent: F::Real::signed(all.exponents.reduce_sum()),
        }
    }

    #[inline(always)]
    fn merge(self, a: Product, b: Product) -> Product {
        let (product, bias) = (a.significand * b.significand, i64::from(f64::BIAS));
        let exponent = ((product.abs().to_bits() >> f64::FRACTION_BITS).cast_signed() - bias).min(bias - 1);
        Product {
            significand: product * power_of_two(-exponent),
            exponent: a.exponent.saturating_add(b.exponent).saturating_add(exponent),
        }
    }

    #[inline(always)]
    fn finish(self, product: Product, _: u64) -> [Self::Result; 2] {
        [F::Real::encode(product.value()); 2]
    }
}
