//! The mean, the variance and the standard deviation of integers and `bool`, from exact sums of x and x².
//!
//! A signed element is first raised by half its range, which leaves the variance as it is. With n elements whose sums are S
//! and Q, the variance is (n Q - S²) / (n (n - correction)), and that numerator is exact too.

use std::marker::PhantomData;

use argreduce_core::backend::Problem;
use argreduce_core::{DType, ReduceOp};
use fearless_simd::prelude::*;

use super::integer::Extension;
use super::{Class, Operator, or_else};
use crate::simd::{Mask, Vector, Word, lane_of, lanes, splat, zero_extend};

/// A vector of `W` makes `N` vectors of `L`, and a partial has `K` such *limbs*. Where a sum needs several, each adds up
/// pieces of 32 bits, so that none overflows:
///
/// | Bits | Limbs of S | Limbs of Q |
/// |---|---|---|
/// | 8, 16 | 1 | 1 |
/// | 32 | 1 | 2 |
/// | 64 | 2 | 4 |
#[derive(Clone, Copy)]
pub(super) struct IntegerMoments<W, L, const N: usize, const K: usize> {
    extension: Extension<W>,
    /// What each element is raised by.
    bias: W,
    op: ReduceOp,
    correction: f64,
    /// Whether the results are `f32`, and not `f64`.
    single: bool,
    limbs: PhantomData<L>,
}

#[derive(Clone, Copy)]
pub(super) struct Sums {
    sum: u128,
    /// The sum of the squares is `squares[0] + squares[1] · 2^64`.
    squares: [u128; 2],
}

impl<W: Word, L: Word, const N: usize, const K: usize> IntegerMoments<W, L, N, K> {
    pub(super) fn new(op: ReduceOp, problem: &Problem) -> Self {
        Self {
            extension: Extension::new(problem.dtype()),
            bias: if problem.dtype().is_signed_integer() { W::MIN } else { W::ZERO },
            op,
            correction: problem.correction(),
            single: problem.output_dtype() == DType::F32,
            limbs: PhantomData,
        }
    }

    #[inline(always)]
    fn sums(limbs: [L; K]) -> Sums {
        let limb = |number: usize| if number < K { u128::from(zero_extend(limbs[number])) } else { 0 };
        let pair = |first: usize| limb(first) + (limb(first + 1) << 32);
        if W::BITS == 64 {
            Sums { sum: pair(0), squares: [pair(2), pair(4)] }
        } else {
            Sums { sum: limb(0), squares: [pair(1), 0] }
        }
    }
}

/// n Q - S², which has up to 256 bits.
#[inline(always)]
fn numerator(Sums { sum, squares }: Sums, count: u64) -> f64 {
    let halves = |wide: u128| [wide & u128::from(u64::MAX), wide >> 64];
    let (n, [s0, s1], [q0, q1], [q2, q3]) =
        (u128::from(count), halves(sum), halves(squares[0]), halves(squares[1]));
    if squares[1] == 0 && squares[0] >> 96 == 0 && count >> 31 == 0 {
        return to_float((n * squares[0] - sum * sum).cast_signed());
    }
    // Each product is added to, or taken from, two digits of 64 bits.
    let mut digits = [0_i128; 4];
    for (product, digit, factor) in [
        (n * q0, 0, 1),
        (n * q1, 1, 1),
        (n * q2, 1, 1),
        (n * q3, 2, 1),
        (s0 * s0, 0, -1),
        (s0 * s1, 1, -2),
        (s1 * s1, 2, -1),
    ] {
        let [low, high] = halves(product);
        digits[digit] += factor * low.cast_signed();
        digits[digit + 1] += factor * high.cast_signed();
    }
    let (mut carry, mut value, mut weight) = (0, 0.0, 1.0);
    for digit in digits {
        value += (carry + digit) as u64 as f64 * weight;
        (carry, weight) = ((carry + digit) >> 64, weight * (1_u128 << 64) as f64);
    }
    value
}

/// The nearest `f64`, but for a rounding or two. The built-in conversion is a slow call.
#[inline(always)]
fn to_float(wide: i128) -> f64 {
    let magnitude = wide.unsigned_abs();
    let value = (magnitude >> 64) as u64 as f64 * (1_u128 << 64) as f64 + magnitude as u64 as f64;
    value.copysign(f64::from_bits((wide >> 64) as u64))
}

impl<W: Word, L: Word, const N: usize, const K: usize> Operator for IntegerMoments<W, L, N, K> {
    type Word = W;
    type Partial<S: Simd> = [[Vector<L, S>; N]; K];
    type Accumulator = Sums;
    type Result = i64;

    const CLASS: Class = Class::Rare;
    const PAIRS: bool = true;

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<W, S>,
        _: Vector<W, S>,
        included: Option<Mask<W, S>>,
    ) -> Self::Partial<S> {
        let raw = or_else(simd, self.extension.clamp(simd, raw) ^ self.bias, included, W::ZERO);
        let (mut limbs, piece) = ([[splat(simd, L::ZERO); N]; K], L::wrap(0xffff_ffff));
        for n in 0..N {
            let mut x = splat(simd, L::ZERO);
            for lane in 0..lanes::<L, S>() {
                x[lane] = L::wrap(zero_extend(raw[n * lanes::<L, S>() + lane]).cast_signed());
            }
            let mut all = [x; 6];
            if const { W::BITS <= 16 } {
                all[1] = x * x;
            } else if const { W::BITS == 32 } {
                (all[1], all[2]) = ((x * x) & piece, ((x * x) >> 32) & piece);
            } else {
                let (low, high) = (x & piece, (x >> 32) & piece);
                let (lows, mixed, highs) = (low * low, low * high, high * high);
                all = [
                    low,
                    high,
                    lows & piece,
                    ((lows >> 32) & piece) + ((mixed & piece) << 1),
                    (((mixed >> 32) & piece) << 1) + (highs & piece),
                    (highs >> 32) & piece,
                ];
            }
            for (limb, value) in limbs.iter_mut().zip(all) {
                limb[n] = value;
            }
        }
        limbs
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for limb in 0..K {
            for n in 0..N {
                a[limb][n] += b[limb][n];
            }
        }
        a
    }

    #[inline(always)]
    fn widen<S: Simd>(self, partial: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> Sums {
        let mut limbs = [L::ZERO; K];
        for (limb, vectors) in limbs.iter_mut().zip(partial) {
            *limb = lane_of::<S, _>(vectors, lane);
        }
        Self::sums(limbs)
    }

    #[inline(always)]
    fn widen_all<S: Simd>(self, _: S, partial: Self::Partial<S>, _: impl Fn(usize, usize) -> usize) -> Sums {
        let mut limbs = [L::ZERO; K];
        for (limb, vectors) in limbs.iter_mut().zip(partial) {
            let mut all = vectors[0];
            for &vector in &vectors[1..] {
                all += vector;
            }
            *limb = all.reduce_sum();
        }
        Self::sums(limbs)
    }

    #[inline(always)]
    fn merge(self, a: Sums, b: Sums) -> Sums {
        // Each half of the squares gains under 2^67 an element, so neither can overflow in the time that anyone has.
        Sums { sum: a.sum + b.sum, squares: [a.squares[0] + b.squares[0], a.squares[1] + b.squares[1]] }
    }

    #[inline(always)]
    fn finish(self, sums: Sums, count: u64) -> [i64; 2] {
        let (bias, is_short) = (zero_extend(self.bias), count < 256);
        let (n, total) = match is_short && W::BITS <= 16 {
            true => (f64::from(count as i32), f64::from(sums.sum as i32 - (count * bias) as i32)),
            false => (
                count as f64,
                to_float(sums.sum.wrapping_sub(u128::from(count) * u128::from(bias)).cast_signed()),
            ),
        };
        let numerator = match is_short && W::BITS <= 16 {
            true => n * (sums.squares[0] as i64 as f64) - f64::from(sums.sum as i32).powi(2),
            false if self.op == ReduceOp::Mean => 0.0,
            false => numerator(sums, count),
        };
        let variance = if n > self.correction { numerator / (n * (n - self.correction)) } else { f64::NAN };
        let first = match self.op {
            ReduceOp::Var => variance,
            ReduceOp::Std => variance.sqrt(),
            _ => total / n,
        };
        let encode = |value: f64| {
            if self.single { (value as f32).to_bits().into() } else { value.to_bits().cast_signed() }
        };
        [encode(first), encode(variance)]
    }
}
