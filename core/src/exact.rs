//! The sum of some floats with no rounding, as integers that shards can add up, and its one rounding.

use crate::{DType, Error, Float, Result};

/// The bits of a digit.
const DIGIT_BITS: u32 = 24;

/// The counts that follow the digits.
const COUNTS: usize = 5;

/// The digits of a sum of `f64`, and of narrower floats.
const LONG: usize = 89;
const SHORT: usize = 13;

/// The exact sum of some floats, as the `i64` *words* that [`sum_shard`](crate::TensorView::sum_shard) gives.
///
/// Adding the words of several shards one by one, as an all-reduce by sum does, gives those of all their elements. Rounding
/// that gives the bits of the unsharded sum or mean.
///
/// ```
/// # use argreduce::{ExactSum, View};
/// let low = View::from_slice(&[1e30_f32, 1.0], &[2])?.sum_shard(0)?.to_vec()?;
/// let high = View::from_slice(&[-1e30_f32, 2.0], &[2])?.sum_shard(0)?.to_vec()?;
/// let words: Vec<i64> = low.iter().zip(&high).map(|(a, b)| a + b).collect();
/// let total = ExactSum::from_words(&words)?;
/// assert_eq!((total.sum::<f32>(), total.mean::<f32>()), (3.0, 0.75));
/// # Ok::<(), argreduce::Error>(())
/// ```
///
/// The format is stable. This is its version 1:
///
/// | Words | `f16`, `bf16`, `f32` | `f64` |
/// |---|---|---|
/// | Digits, the lowest first. The finite terms add up to Σ `digit[i]` · 2<sup>24 i</sup> units. | 13 | 89 |
/// | The unit | 2<sup>-149</sup> | 2<sup>-1074</sup> |
/// | The counts of all terms, and of those that are NaN, +∞, -∞ and -0 | 5 | 5 |
///
/// In one shard's words, the last digit is signed and each other is from 0 to 2<sup>24</sup> - 1. So they hold up to
/// 2<sup>39</sup> shards, with fewer than 2<sup>63</sup> terms in all.
#[derive(Clone, Copy, Debug)]
pub struct ExactSum<'a> {
    digits: &'a [i64],
    counts: [u64; COUNTS],
}

impl<'a> ExactSum<'a> {
    /// How many words a sum of floats of type `dtype` has.
    pub const fn word_count(dtype: DType) -> usize {
        COUNTS + if matches!(dtype, DType::F64) { LONG } else { SHORT }
    }

    /// The words of one slice: those of a shard, or their sum over shards.
    ///
    /// # Errors
    ///
    /// There are not as many as a sum has, or their counts contradict each other.
    pub fn from_words(words: &'a [i64]) -> Result<Self> {
        let Some((digits, counts)) =
            words.split_last_chunk::<COUNTS>().filter(|(digits, _)| matches!(digits.len(), SHORT | LONG))
        else {
            return Err(Error::InvalidArgument(format!(
                "an exact sum has {} words, or {} for f64, not {}",
                SHORT + COUNTS,
                LONG + COUNTS,
                words.len()
            )));
        };
        let special: i128 = counts[1..].iter().copied().map(i128::from).sum();
        if counts.iter().any(|&count| count < 0) || special > counts[0].into() {
            return Err(Error::InvalidArgument(format!(
                "the last words of an exact sum count its terms and the special ones among them, which {counts:?} can't"
            )));
        }
        Ok(Self { digits, counts: counts.map(i64::cast_unsigned) })
    }

    /// The sum, rounded once.
    pub fn sum<O: Float>(&self) -> O {
        O::from_raw(self.quotient(1, O::DTYPE))
    }

    /// The mean, rounded once; NaN if there are no terms.
    pub fn mean<O: Float>(&self) -> O {
        O::from_raw(self.quotient(self.counts[0], O::DTYPE))
    }

    /// The bits of the sum over `divisor`, as a float of type `dtype`.
    fn quotient(&self, divisor: u64, dtype: DType) -> u64 {
        let [terms, nans, positive_infinities, negative_infinities, negative_zeros] = self.counts;
        let (infinity, sign) = (dtype.infinity().expect("it is a float"), 1 << (8 * dtype.size() - 1));
        match (positive_infinities > 0, negative_infinities > 0) {
            (true, true) => return infinity | infinity >> 1,
            _ if nans > 0 || divisor == 0 => return infinity | infinity >> 1,
            (true, _) => return infinity,
            (_, true) => return infinity | sign,
            _ => {}
        }
        let Some((negative, head)) = self.head() else {
            return if terms > 0 && negative_zeros == terms { sign } else { 0 };
        };
        let (quotient, rest) = (head.bits / u128::from(divisor), head.bits % u128::from(divisor));
        let magnitude = Head { bits: quotient, inexact: head.inexact || rest > 0, ..head }.nearest(dtype);
        magnitude | if negative { sign } else { 0 }
    }

    /// Unless the finite terms add up to 0: whether their sum is negative, and its magnitude with bit 127 set.
    fn head(&self) -> Option<(bool, Head)> {
        let first = self.digits.iter().position(|&digit| digit != 0)?;
        let digits = &self.digits[first..=self.digits.iter().rposition(|&digit| digit != 0)?];
        // Three more digits take what is carried out of the last.
        let mut memory = [0_u32; LONG + 3];
        let carried = &mut memory[..digits.len() + 3];
        let mut carry_through = |factor: i128| {
            let words = digits.iter().chain(&[0; 3]);
            carried.iter_mut().zip(words).fold(0, |carry, (digit, &word)| {
                let total = carry + factor * i128::from(word);
                *digit = total as u32 % (1 << DIGIT_BITS);
                total >> DIGIT_BITS
            })
        };
        let negative = carry_through(1) < 0;
        if negative {
            carry_through(-1);
        }

        let top = carried.iter().rposition(|&digit| digit != 0)?;
        let shift = 127 - carried[top].ilog2() as i32;
        let unit = if self.digits.len() == LONG { -1074 } else { -149 };
        let mut head = Head {
            bits: 0,
            exponent: unit + (first + top) as i32 * DIGIT_BITS as i32 - shift,
            inexact: false,
        };
        for (below, &digit) in carried[..=top].iter().rev().enumerate() {
            let place = shift - below as i32 * DIGIT_BITS as i32;
            let dropped = (-place).clamp(0, DIGIT_BITS as i32);
            head.bits |= u128::from(digit >> dropped) << place.max(0);
            head.inexact |= digit % (1 << dropped) != 0;
        }
        Some((negative, head))
    }
}

/// The leading 64 bits or more of a positive number, which is `bits` · 2^`exponent`, or a fraction of the last bit more.
#[derive(Clone, Copy)]
struct Head {
    bits: u128,
    exponent: i32,
    inexact: bool,
}

impl Head {
    /// The bits of the nearest float of type `dtype`, with ties to even.
    fn nearest(self, dtype: DType) -> u64 {
        let infinity = dtype.infinity().expect("it is a float");
        let fraction_bits = infinity.trailing_zeros() as i32;
        let highest_field = (infinity >> fraction_bits) as i32;
        // A subnormal number has the spacing of those whose exponent field is 1.
        let field = (self.exponent + self.bits.ilog2() as i32 + highest_field / 2).max(1);
        if field >= highest_field {
            return infinity;
        }
        let dropped = (field - highest_field / 2 - fraction_bits - self.exponent) as u32;
        let halves = self.bits.unbounded_shr(dropped - 1);
        let beyond_half = self.inexact || halves.unbounded_shl(dropped - 1) != self.bits;
        let significand =
            (halves >> 1) as u64 + u64::from(halves & 1 == 1 && (beyond_half || halves & 2 != 0));
        // The leading 1 adds to the field, and so does a carry.
        ((field as u64 - 1) << fraction_bits) + significand
    }
}
