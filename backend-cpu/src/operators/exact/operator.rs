//! A sum of floats in `f64`, or in pairs of `f64`, that knows when it is exact.
//!
//! Each element is a multiple of the spacing of the least, and no sum of n of them is above n times the greatest. If those two
//! are near enough, every such sum fits the precision at hand, and no addition rounds. So a partial keeps the least and the
//! greatest magnitude, and they give a [`Total`] its bound.

use argreduce_core::ReduceOp;
use argreduce_core::backend::Problem;
use fearless_simd::prelude::*;

use super::total::Total;
use crate::operators::compensated::two_sum;
use crate::operators::formats::{Format, Real};
use crate::operators::loops::rows::LEAF_VECTORS;
use crate::operators::{Class, Operator, or_else};
use crate::simd::{Mask, Vector, Word, lane_of, lanes, zero_extend};
use crate::tuning::{BAND, GATHERED_BAND, TileLimits};

/// No element passes through more than 2^this additions in a partial, and no lane has more than 2^this elements.
const DEPTH_BITS: i64 = 7;
const LANE_BITS: u32 = 8;

// In a tile, an element passes through the additions of its band, and one for each band of the leaf.
const _: () = assert!(GATHERED_BAND + TileLimits::USUAL.leaf.div_ceil(BAND) <= 1 << DEPTH_BITS);

/// Sums in `f64`, for results of up to 32 bits.
pub(in crate::operators) type InDoubles<F, const N: usize, const M: usize> = ProvenSum<F, i32, N, M, 0>;

/// Sums in pairs of `f64`, for results in `f64`.
pub(in crate::operators) type InPairs<F, const M: usize> = ProvenSum<F, i64, 1, M, M>;

/// A vector of its elements decodes to `N` vectors, which make `M` vectors of `f64`. `L` more hold what rounding takes from
/// those. `R` has the bits of a result.
#[derive(Clone, Copy)]
pub(in crate::operators) struct ProvenSum<F, R, const N: usize, const M: usize, const L: usize> {
    format: F,
    mean: bool,
    /// Whether a result is rounded to the 16-bit type of the elements.
    narrow: bool,
    result: std::marker::PhantomData<R>,
}

#[derive(Clone, Copy)]
pub(in crate::operators) struct Sums<W: Word, S: Simd, const M: usize, const L: usize> {
    high: [S::f64s; M],
    /// What rounding has taken from `high`.
    low: [S::f64s; L],
    /// The bits of the greatest magnitude. And those of the least that is not 0, less 1, as an unsigned integer.
    greatest: Vector<W, S>,
    least: Vector<W, S>,
}

impl<F: Format<N>, R, const N: usize, const M: usize, const L: usize> ProvenSum<F, R, N, M, L> {
    pub(in crate::operators) fn new(format: F, op: ReduceOp, problem: &Problem) -> Self {
        Self {
            format,
            mean: op == ReduceOp::Mean,
            narrow: problem.output_dtype().size() == 2,
            result: Default::default(),
        }
    }

    /// The bits of an element's fraction, and the exponent field of 1.
    #[inline(always)]
    fn format() -> (u32, i64) {
        let fraction_bits = F::INFINITY.into().trailing_zeros();
        (fraction_bits, F::ONE.into() >> fraction_bits)
    }

    /// The total of up to 2^`count_bits` elements.
    #[inline(always)]
    fn total([high, low]: [f64; 2], [least, greatest]: [F::Word; 2], count_bits: u32) -> Total {
        let (fraction_bits, bias) = Self::format();
        let [bottom, top] =
            [(zero_extend(least) >> fraction_bits) as i64, (zero_extend(greatest) >> fraction_bits) as i64];
        // The numbers that are added with rounding, which are in `low` if there is one, stay below 2^(reach - bias).
        let reach = top + 1 + i64::from(count_bits) + if L > 0 { DEPTH_BITS - 53 } else { 0 };
        let is_exact = reach - (bottom - i64::from(fraction_bits)) <= 53;
        let field = (reach - bias + DEPTH_BITS + 1 - 53 + 1023).max(1);
        let mut bound = if is_exact { 0.0 } else { f64::from_bits((field as u64) << 52) };
        if const { F::Word::BITS == 64 } && !high.is_finite() {
            // Only such elements can overflow. A NaN among them settles the sum, and so does an infinity that has lasted.
            let is_settled = greatest > F::INFINITY || greatest == F::INFINITY && !high.is_nan();
            bound = if is_settled { 0.0 } else { f64::INFINITY };
        }
        Total { high, low, bound }
    }
}

impl<F: Format<N>, R: Word, const N: usize, const M: usize, const L: usize> Operator
    for ProvenSum<F, R, N, M, L>
{
    type Word = F::Word;
    type Partial<S: Simd> = Sums<F::Word, S, M, L>;
    type Accumulator = Total;
    type Result = R;

    const CLASS: Class = if M == 2 && L == 0 { Class::Light } else { Class::Heavy };

    #[inline(always)]
    fn lift<S: Simd>(
        self,
        simd: S,
        raw: Vector<F::Word, S>,
        _: Vector<F::Word, S>,
        included: Option<Mask<F::Word, S>>,
    ) -> Self::Partial<S> {
        // Adding -0 changes nothing, not even the sign of a zero.
        let (raw, nothing) = (or_else(simd, raw, included, F::Word::MIN), f64::all(simd, -0.0));
        let (values, mut high) = (self.format.decode(simd, raw), [nothing; M]);
        for (m, high) in high.iter_mut().enumerate() {
            *high = F::Real::doubles::<S>(values[m * N / M])[m % (M / N)];
        }
        let greatest = raw & F::Word::MAX;
        Sums { high, low: [nothing; L], greatest, least: greatest - F::Word::wrap(1) }
    }

    #[inline(always)]
    fn combine<S: Simd>(self, _: S, mut a: Self::Partial<S>, b: Self::Partial<S>) -> Self::Partial<S> {
        for m in 0..M {
            let (sum, lost) = two_sum(a.high[m], b.high[m]);
            a.high[m] = sum;
            if m < L {
                a.low[m] += b.low[m] + lost;
            }
        }
        let least = a.least.cast_unsigned().min(b.least.cast_unsigned()).cast_signed();
        Sums { greatest: a.greatest.max(b.greatest), least, ..a }
    }

    #[inline(always)]
    fn widen<S: Simd>(self, sums: &Self::Partial<S>, lane: usize, _: impl Fn(usize) -> usize) -> Total {
        let low = if L > 0 { lane_of::<S, _>(&sums.low, lane) } else { 0.0 };
        Self::total(
            [lane_of::<S, _>(&sums.high, lane), low],
            [sums.least[lane], sums.greatest[lane]],
            LANE_BITS,
        )
    }

    #[inline(always)]
    fn widen_all<S: Simd>(self, _: S, sums: Self::Partial<S>, _: impl Fn(usize, usize) -> usize) -> Total {
        let (mut high, mut low) = (sums.high[0], if L > 0 { sums.low[0] } else { sums.high[0] });
        for m in 1..M {
            let (sum, lost) = two_sum(high, sums.high[m]);
            (high, low) = (sum, if m < L { low + (sums.low[m] + lost) } else { low });
        }
        let pair = if const { L > 0 } {
            // Each turn adds neighbouring lanes, until the first has them all.
            for _ in 0..S::f64s::LEN.ilog2() {
                let ((even, odd), (even_low, odd_low)) = (high.deinterleave(high), low.deinterleave(low));
                let (sum, lost) = two_sum(even, odd);
                (high, low) = (sum, even_low + odd_low + lost);
            }
            [high[0], low[0]]
        } else {
            [high.reduce_sum(), 0.0]
        };
        let least = (sums.least ^ F::Word::MIN).reduce_min() ^ F::Word::MIN;
        Self::total(pair, [least, sums.greatest.reduce_max()], (LEAF_VECTORS * lanes::<F::Word, S>()).ilog2())
    }

    #[inline(always)]
    fn merge(self, a: Total, b: Total) -> Total {
        a.plus(b)
    }

    #[inline(always)]
    fn finish(self, total: Total, count: u64) -> [R; 2] {
        let (divisor, (fraction_bits, bias)) = (self.mean.then_some(count), Self::format());
        let total = Total { high: if count == 0 { 0.0 } else { total.high }, ..total };
        let bits = match R::BITS {
            64 => total.to_double(divisor),
            _ => total
                .to_single(divisor, (F::Word::BITS == 16 && self.narrow).then_some((fraction_bits, bias))),
        };
        [R::wrap(bits); 2]
    }
}
