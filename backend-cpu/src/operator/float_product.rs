//! Products of floats.
//!
//! A product is held as a *significand* near 1 and an integer *exponent*, whose value is
//! significand · 2^exponent. Each factor, and the result of each multiplication, is split into those two by
//! multiplying it by a power of two. That is exact, so nothing overflows or underflows on the way, and it leaves
//! a zero, an infinity or a NaN as it is, so those follow IEEE 754 with no test for them.

use argreduce_core::backend::Problem;
use argreduce_core::{DType, NanPolicy};
use fearless_simd::prelude::*;

use super::Operator;
use super::float_format::{Brain, Double, Floats, Format, Half, Real, Single, put_floats};
use crate::operand::Sink;
use crate::simd::fold::{self, Lanes, Results, Spare};
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;
use crate::simd::{Vector, Word, splat};

#[derive(Clone, Copy)]
pub(crate) struct Product {
    /// From 2^-51 to 2^16 in magnitude, unless it is zero, infinite or NaN.
    significand: f64,
    exponent: i64,
}

impl Product {
    /// The nearest `f64`.
    #[inline]
    fn value(self) -> f64 {
        // Past this exponent, any significand gives zero or an infinity. Only the second step can round.
        let exponent = self.exponent.clamp(-1200, 1200);
        self.significand * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
    }
}

/// `exponent` is that of a normal `f64`.
#[inline]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits((exponent + i64::from(f64::BIAS)).cast_unsigned() << f64::FRACTION_BITS)
}

pub(crate) struct FloatProduct<'a> {
    isa: Isa,
    problem: &'a Problem,
    output: Sink<'a>,
}

impl<'a> FloatProduct<'a> {
    pub(crate) fn new(isa: Isa, problem: &'a Problem, output: Sink<'a>) -> Self {
        Self { isa, problem, output }
    }

    fn lanes<F: Format<N>, const N: usize>(&self, format: F) -> ProductLanes<F, N> {
        let ignored = self.problem.dtype().infinity().filter(|_| self.problem.nan() == NanPolicy::Ignore);
        ProductLanes {
            format,
            limit: ignored.map_or(F::Word::MAX, |infinity| F::Word::wrap(infinity as i64)),
        }
    }
}

impl Operator for FloatProduct<'_> {
    type State = Product;

    const ROUNDS: bool = true;

    fn identity(&self) -> Product {
        Product { significand: 1.0, exponent: 0 }
    }

    #[inline]
    fn merge(&self, a: Product, b: Product) -> Product {
        let (product, bias) = (a.significand * b.significand, i64::from(f64::BIAS));
        let exponent = ((product.abs().to_bits() >> f64::FRACTION_BITS).cast_signed() - bias).min(bias - 1);
        Product {
            significand: product * power_of_two(-exponent),
            exponent: a.exponent.saturating_add(b.exponent).saturating_add(exponent),
        }
    }

    fn isa(&self) -> Isa {
        self.isa
    }

    fn rows(&self, matrix: Matrix<'_>, states: &mut [Product]) {
        match self.problem.dtype() {
            DType::F16 => fold::rows(self.isa, self.lanes(Half), matrix, states),
            DType::Bf16 => fold::rows(self.isa, self.lanes(Brain), matrix, states),
            DType::F32 => fold::rows(self.isa, self.lanes(Single), matrix, states),
            _ => fold::rows(self.isa, self.lanes(Double), matrix, states),
        }
    }

    fn columns(&self, matrix: Matrix<'_>, results: Results<'_, Product>, spare: &mut Spare) {
        match self.problem.dtype() {
            DType::F16 => fold::columns(self.isa, self.lanes(Half), matrix, results, spare),
            DType::Bf16 => fold::columns(self.isa, self.lanes(Brain), matrix, results, spare),
            DType::F32 => fold::columns(self.isa, self.lanes(Single), matrix, results, spare),
            _ => fold::columns(self.isa, self.lanes(Double), matrix, results, spare),
        }
    }

    unsafe fn finish(&self, first: usize, states: &[Product]) {
        // SAFETY: the caller's contract.
        unsafe { put_floats(&self.output, self.problem.output_dtype(), first, states, Product::value) }
    }
}

type Bits<R, S> = <Floats<R, S> as SimdFloat<S>>::Bits;

/// A [`Product`] in each lane. A leaf is too short for its exponents to pass 32 bits.
#[derive(Clone, Copy)]
struct Products<R: Real, S: Simd> {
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
struct ProductLanes<F: Format<N>, const N: usize> {
    format: F,
    /// Elements of a greater magnitude are left out.
    limit: F::Word,
}

impl<F: Format<N>, const N: usize> Lanes for ProductLanes<F, N> {
    type Word = F::Word;
    type Acc<S: Simd> = [Products<F::Float, S>; N];
    type State = Product;

    #[inline(always)]
    fn neutral(self) -> Option<F::Word> {
        Some(F::ONE)
    }

    #[inline(always)]
    fn lift<S: Simd>(self, simd: S, raw: Vector<F::Word, S>, _: Vector<F::Word, S>) -> Self::Acc<S> {
        let kept = (raw & F::Word::MAX).simd_gt(self.limit).select(splat(simd, F::ONE), raw);
        let factors = self.format.decode(simd, kept);
        let mut acc = [Products::split(simd, factors[0]); N];
        for n in 1..N {
            acc[n] = Products::split(simd, factors[n]);
        }
        acc
    }

    #[inline(always)]
    fn join<S: Simd>(self, simd: S, mut acc: Self::Acc<S>, later: Self::Acc<S>) -> Self::Acc<S> {
        for n in 0..N {
            acc[n] = acc[n].times(simd, later[n]);
        }
        acc
    }

    #[inline(always)]
    fn lane<S: Simd>(self, acc: &Self::Acc<S>, lane: usize) -> Product {
        let Products { significands, exponents } = &acc[lane % N];
        Product {
            significand: significands[lane / N].into(),
            exponent: F::Float::signed(exponents[lane / N]),
        }
    }

    #[inline(always)]
    fn total<S: Simd>(self, simd: S, acc: Self::Acc<S>, _: usize) -> Product {
        // One more multiplication brings every significand between 1 and 2, also that of a lone subnormal.
        let one = Products::split(simd, Floats::<F::Float, S>::splat(simd, 1_u8.into()));
        let all = acc[0].times(simd, if N == 1 { one } else { acc[N - 1] });
        Product {
            significand: all.significands.reduce_product().into(),
            exponent: F::Float::signed(all.exponents.reduce_sum()),
        }
    }
}
