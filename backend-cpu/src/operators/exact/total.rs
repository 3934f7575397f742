//! A sum that is known to within a bound, and its one rounding.
//!
//! Rounding twice gives what rounding once would, if the first is *to odd*: of the two neighbours of an inexact value, it
//! takes the one whose last bit is set, which is never a tie of the second (Boldo and Melquiond). The same holds across a
//! division by n, where n times a tie is an even `f64`: a quotient that isn't a tie is then too far from it to round to it.

use crate::memory::output::UNPROVEN;
use crate::operators::compensated::two_sum;

/// A share of a number that is more than a few roundings of it can lose.
const MARGIN: f64 = 1.0 / (1_u64 << 50) as f64;

/// The true sum is within `bound` of `high + low`. Or else `high` is not finite, and is the sum if `bound` is finite.
#[derive(Clone, Copy)]
pub(in crate::operators) struct Total {
    pub(super) high: f64,
    pub(super) low: f64,
    pub(super) bound: f64,
}

impl Total {
    #[inline(always)]
    pub(super) fn plus(self, other: Self) -> Self {
        let (high, carried) = two_sum(self.high, other.high);
        let (lows, first) = two_sum(self.low, other.low);
        let (low, second) = two_sum(lows, carried);
        // If the sum overflows, what is lost is NaN, and so nothing is proven.
        let lost =
            if self.high.is_finite() && other.high.is_finite() { first.abs() + second.abs() } else { 0.0 };
        Self { high, low, bound: self.bound + other.bound + lost }
    }

    /// The nearest `f64` to `high + low`, and the rest.
    #[inline(always)]
    fn normalized(self) -> (f64, f64) {
        if self.low == 0.0 { (self.high, 0.0) } else { two_sum(self.high, self.low) }
    }

    /// More than the bound over `divisor`. It has a factor to spare for the roundings of the bound itself.
    #[inline(always)]
    fn doubt(self, divisor: Option<u64>) -> f64 {
        // Twice the inverse of the greatest power of two in n.
        let share = |n: u64| f64::from_bits(f64::INFINITY.to_bits() - power((n as f64).max(2.0)).to_bits());
        self.bound * divisor.map_or(2.0, |n| 2.0 * share(n))
    }

    /// `rounded`, if it `is_proven`. A `special` sum is one that is not finite, or a mean of nothing.
    #[inline(always)]
    fn result(self, divisor: Option<u64>, is_proven: bool, rounded: i64, [special, nan]: [i64; 2]) -> i64 {
        let is_special = !self.high.is_finite() || divisor == Some(0);
        let special = if self.high.is_infinite() { special } else { nan };
        let (bits, is_proven) =
            if is_special { (special, self.bound < f64::INFINITY) } else { (rounded, is_proven) };
        if is_proven { bits } else { UNPROVEN }
    }

    /// The bits of the sum over `divisor` as an `f32`. With the bits of a `narrow` type's fraction and its bias, that
    /// has been rounded to that type.
    #[inline(always)]
    pub(super) fn to_single(self, divisor: Option<u64>, narrow: Option<(u32, i64)>) -> i64 {
        let sum = to_odd(self.normalized());
        let value = divisor.map_or(sum, |n| sum / n as f64);
        let is_exact = self.bound == 0.0 && divisor.is_none_or(|n| n < 1 << 27);
        let doubt = if is_exact { 0.0 } else { self.doubt(divisor) + value.abs() * MARGIN };
        let round = |value: f64| {
            let Some((fraction_bits, bias)) = narrow else { return (value as f32).to_bits() };
            // The spacing of `shift` is that of the narrow type at this value.
            let least_normal = f64::from_bits(((1024 - bias) as u64) << 52);
            let shift = power(value).max(least_normal) * (1_u64 << (52 - fraction_bits)) as f64;
            (((value.abs() + shift) - shift).copysign(value) as f32).to_bits()
        };
        // Subtracting 0 keeps the sign of a zero, where adding it would not.
        let (below, above) = (round(value - doubt), round(-(-value - doubt)));
        self.result(divisor, below == above, below.into(), [(self.high as f32).to_bits().into(), 0x7fc0_0000])
    }

    /// The bits of the sum over `divisor` as an `f64`.
    #[inline(always)]
    pub(super) fn to_double(self, divisor: Option<u64>) -> i64 {
        let ((mut value, mut rest), mut is_normal) = (self.normalized(), true);
        if let Some(n) = divisor.map(|n| n as f64) {
            // The remainder of a rounded quotient is exact, unless it underflows.
            let quotient = value / n;
            is_normal = value == 0.0 && self.bound == 0.0 || quotient.abs() > 1e-250;
            (value, rest) = (quotient, to_odd(two_sum(quotient.mul_add(-n, value), rest)) / n);
        }
        let doubt = if self.bound == 0.0 { 0.0 } else { self.doubt(divisor) + rest.abs() * MARGIN };
        let (below, above) = (value + (rest - doubt), value + (rest + doubt));
        let rounded = if rest == 0.0 { value } else { below };
        let specials = [self.high.to_bits().cast_signed(), 0x7ff8 << 48];
        self.result(divisor, is_normal && below == above, rounded.to_bits().cast_signed(), specials)
    }
}

/// The greatest power of two in the magnitude of a normal number.
#[inline(always)]
fn power(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

/// `nearest + rest`, rounded to odd.
#[inline(always)]
fn to_odd((nearest, rest): (f64, f64)) -> f64 {
    let toward_zero = nearest.to_bits().wrapping_sub((nearest.to_bits() ^ rest.to_bits()) >> 63);
    if rest == 0.0 { nearest } else { f64::from_bits(toward_zero | 1) }
}
