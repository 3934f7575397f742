//! Numbers with twice the digits of `f64`, for references that are far more accurate than any result.
//!
//! A number is the sum of two floats, of which the second holds what the first has rounded off (Dekker's
//! double-double arithmetic). An operation loses about 2^-104 of its operands' size. Factors must be below 2^995.

use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Double {
    pub(super) high: f64,
    pub(super) low: f64,
}

const LN_2: Double = Double { high: std::f64::consts::LN_2, low: 2.319_046_813_846_299_6e-17 };

impl Double {
    pub(super) fn of(high: f64) -> Self {
        Self { high, low: 0.0 }
    }

    /// Exact below 2^106.
    pub(super) fn of_integer(value: i128) -> Self {
        let high = value as f64;
        Self { high, low: (value - high as i128) as f64 }
    }

    pub(super) fn sum(terms: impl Iterator<Item = Self>) -> Self {
        terms.fold(Self::of(0.0), Self::add)
    }

    /// The floats nearest to this number less and plus `error`.
    pub(super) fn ends(self, error: f64) -> (f64, f64) {
        (self.high + (self.low - error), self.high + (self.low + error))
    }

    /// One step of Newton's method doubles the digits of the plain root.
    pub(super) fn sqrt(self) -> Self {
        let root = Self::of(self.high.sqrt());
        if root.high == 0.0 { root } else { root + (self - root * root) / (root + root) }
    }

    /// The same for the logarithm.
    pub(super) fn ln(self) -> Self {
        let log = Self::of(self.high.ln());
        log + (self * (-log).exp() - Self::of(1.0))
    }

    /// For a number from -600 to 600: a power of two, times the 16th power of a Taylor series.
    pub(super) fn exp(self) -> Self {
        let power = (self.high / LN_2.high).round();
        let (small, one) = ((self - LN_2 * Self::of(power)) * Self::of(1.0 / 16.0), Self::of(1.0));
        let series = (1..=12).rfold(one, |tail, term| one + tail * small / Self::of(term.into()));
        (0..4).fold(series, |root, _| root * root) * Self::of(scale(1.0, power as i64))
    }

    #[inline]
    fn exact_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let added = high - a;
        Self { high, low: (a - (high - added)) + (b - added) }
    }

    /// It splits the factors in halves, since a browser has no fused multiply-add.
    #[inline]
    fn exact_product(a: f64, b: f64) -> Self {
        let upper_half = |x: f64| 134_217_729.0 * x - (134_217_729.0 * x - x);
        let (high, a_upper, b_upper) = (a * b, upper_half(a), upper_half(b));
        let (a_lower, b_lower) = (a - a_upper, b - b_upper);
        Self {
            high,
            low: a_upper * b_upper - high + a_upper * b_lower + a_lower * b_upper + a_lower * b_lower,
        }
    }
}

impl Add for Double {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        let sum = Self::exact_sum(self.high, other.high);
        Self::exact_sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl Neg for Double {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl Sub for Double {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Double {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let product = Self::exact_product(self.high, other.high);
        Self::exact_sum(product.high, product.low + (self.high * other.low + self.low * other.high))
    }
}

impl Div for Double {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let quotient = self.high / other.high;
        Self::exact_sum(quotient, (self - other * Self::of(quotient)).high / other.high)
    }
}

/// A positive, finite number as a significand from 1 to 2, and an exponent.
pub(super) fn split(value: f64) -> (f64, i64) {
    if value.is_subnormal() {
        let (significand, exponent) = split(value * power_of_two(64));
        return (significand, exponent - 64);
    }
    let exponent = (value.to_bits() >> 52) as i64 - 1023;
    (value / power_of_two(exponent), exponent)
}

/// `value` · 2^`exponent`, rounded once, where either that or the value is not far from 1.
#[inline]
pub(super) fn scale(value: f64, exponent: i64) -> f64 {
    let first = exponent.clamp(-600, 600);
    value * power_of_two(first) * power_of_two((exponent - first).clamp(-1000, 1000))
}

#[inline]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{E, LN_10, SQRT_2};

    use super::*;

    #[test]
    fn constants_come_out_to_29_digits() {
        for (found, high, low) in [
            (Double::of(1.0).exp(), E, 1.445_646_891_729_250_2e-16),
            (Double::of(10.0).ln(), LN_10, -2.170_756_223_382_249_4e-16),
            (Double::of(2.0).sqrt(), SQRT_2, -9.667_293_313_452_913e-17),
        ] {
            assert!(found.high == high && (found.low - low).abs() < 1e-29, "{found:?}");
        }
    }
}
