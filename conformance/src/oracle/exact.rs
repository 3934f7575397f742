//! Exact sums and means of floats, in big-integer arithmetic.
//!
//! Every finite float is a whole number of its type's least subnormal, the *unit*. So a sum is an integer, which is kept in the
//! base of the shard format. A mean is a long division, and a result is rounded once, from the leading digits.

use argreduce_core::DType;

use crate::array::{canonical_nan, from_float, width};

const DIGIT_BITS: u32 = 24;

/// The digits after the point of a quotient. They give 53 bits and more of one unit divided by 2^40.
const FRACTION_DIGITS: usize = 4;

/// The exact sum of some terms.
pub(super) struct Total {
    /// From the lowest up. Each is below 2^24, and only the last can be negative.
    digits: Vec<i64>,
    /// The exponent of the unit.
    unit: i32,
    /// How many terms there are, and how many of them are NaN, +inf, -inf and -0.
    counts: [usize; 5],
}

/// The number of digits and the exponent of the unit, for terms of a type.
fn format(dtype: DType) -> (usize, i32) {
    if dtype == DType::F64 { (89, -1074) } else { (13, -149) }
}

/// The number of words in a shard's total.
pub(crate) fn shard_words(dtype: DType) -> usize {
    format(dtype).0 + 5
}

impl Total {
    pub(super) fn new(terms: &[f64], dtype: DType) -> Self {
        let (len, unit) = format(dtype);
        let (mut sums, mut counts) = (vec![0_i128; len], [terms.len(), 0, 0, 0, 0]);
        for &term in terms {
            let (bits, negative) = (term.abs().to_bits(), term.is_sign_negative());
            match term {
                _ if term.is_nan() => counts[1] += 1,
                _ if term.is_infinite() => counts[2 + usize::from(negative)] += 1,
                0.0 => counts[4] += usize::from(negative),
                _ => {
                    let biased = (bits >> 52).max(1);
                    let significand = bits - ((biased - 1) << 52);
                    let zeros = significand.trailing_zeros();
                    let shift = (biased as i32 - 1075 + zeros as i32 - unit) as u32;
                    let units = i128::from(significand >> zeros) << (shift % DIGIT_BITS);
                    sums[(shift / DIGIT_BITS) as usize] += if negative { -units } else { units };
                }
            }
        }
        Self { digits: carried(sums), unit, counts }
    }

    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        self.digits.iter().map(|digit| digit.cast_unsigned()).chain(self.counts.map(|count| count as u64))
    }

    pub(super) fn sum(&self, output: DType) -> u64 {
        self.divided(1, output)
    }

    pub(super) fn mean(&self, output: DType) -> u64 {
        self.divided(self.counts[0] as u64, output)
    }

    /// The bits of the float nearest to the total over `divisor`.
    fn divided(&self, divisor: u64, output: DType) -> u64 {
        let [terms, nans, above, below, negative_zeros] = self.counts;
        if divisor == 0 || nans > 0 || (above > 0 && below > 0) {
            return canonical_nan(output);
        }
        if above + below > 0 {
            return from_float(output, if above > 0 { f64::INFINITY } else { f64::NEG_INFINITY });
        }
        if self.digits.iter().all(|&digit| digit == 0) {
            return from_float(output, if terms > 0 && negative_zeros == terms { -0.0 } else { 0.0 });
        }
        let sign = if self.digits[self.digits.len() - 1] < 0 { -1 } else { 1 };
        let magnitude = carried(self.digits.iter().map(|&digit| (sign * digit).into()).collect());

        // The quotient's leading bits, the exponent of the last of them, and whether anything follows.
        let (mut leading, mut inexact, mut remainder) = (0_u128, false, 0);
        let mut exponent = self.unit + (DIGIT_BITS as usize * magnitude.len()) as i32;
        for digit in magnitude.into_iter().rev().chain([0; FRACTION_DIGITS]) {
            if leading >> 64 == 0 {
                let dividend = remainder << DIGIT_BITS | digit.cast_unsigned();
                leading = leading << DIGIT_BITS | u128::from(dividend / divisor);
                (remainder, exponent) = (dividend % divisor, exponent - DIGIT_BITS as i32);
            } else {
                inexact |= digit != 0;
            }
        }
        u64::from(sign < 0) << (width(output) - 1)
            | nearest(leading, exponent, inexact || remainder != 0, output)
    }
}

/// The same number, with every digit but the last from 0 to 2^24 - 1.
fn carried(mut sums: Vec<i128>) -> Vec<i64> {
    for at in 1..sums.len() {
        sums[at] += sums[at - 1] >> DIGIT_BITS;
        sums[at - 1] &= (1 << DIGIT_BITS) - 1;
    }
    sums.into_iter().map(|sum| sum as i64).collect()
}

/// The bits of the float nearest to `leading` · 2^`exponent`, or to a little `more`, with ties to even. `leading` has more
/// bits than the float.
fn nearest(leading: u128, exponent: i32, more: bool, output: DType) -> u64 {
    let infinity = output.infinity().expect("the output is a float");
    let fraction_bits = infinity.trailing_zeros();
    let least_exponent = 1 - (infinity >> (fraction_bits + 1)) as i32 - fraction_bits as i32;
    let last_place = (exponent + leading.ilog2() as i32 - fraction_bits as i32).max(least_exponent);
    let dropped = (last_place - exponent).min(127);
    let (kept, rest, half) = (leading >> dropped, leading % (1 << dropped), 1 << (dropped - 1));
    let up = rest > half || (rest == half && (more || kept % 2 == 1));
    // A normal number's leading bit adds one to the exponent's field, and so does a carry out of the fraction.
    let bits = (((last_place - least_exponent) as u128) << fraction_bits) + kept + u128::from(up);
    bits.min(infinity.into()) as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::to_float;
    use crate::generate::noise;

    /// IEEE 754 rounds one addition and one division correctly, so the processor can vouch for those.
    #[test]
    fn it_agrees_with_the_processor_on_one_operation() {
        for dtype in [DType::F32, DType::F64] {
            let bits = noise(dtype, &[20_000]).elements();
            for (number, pair) in bits.chunks(2).enumerate() {
                // Some pairs have nearly the same exponent, and some are subnormal.
                let differing = pair[1] >> (number % 12);
                let [a, b] =
                    [pair[0], pair[0] ^ differing].map(|bits| to_float(dtype, bits >> (number % 5 * 3)));
                let b = if number % 2 == 0 { b } else { -b };
                assert_eq!(Total::new(&[a, b], dtype).sum(dtype), from_float(dtype, a + b), "{a:e} + {b:e}");
                assert_eq!(
                    Total::new(&[a, 0.0, 0.0], dtype).mean(dtype),
                    from_float(dtype, a / 3.0),
                    "{a:e}"
                );
            }
        }
    }

    #[test]
    fn a_sum_in_f64_that_is_then_narrowed_is_refused() {
        let terms = [1.0, 2_f64.powi(-24), 2_f64.powi(-100)];
        assert_eq!(Total::new(&terms, DType::F32).sum(DType::F32), 0x3f80_0001);
        assert_eq!(from_float(DType::F32, terms.iter().sum()), 0x3f80_0000);
    }
}
