//! The right answers of the reductions that give floats. The data is finite, and has no -0.

use argreduce_core::{DType, Element, ExactSum, Norm, ReduceOp, bf16, f16};
use rayon::prelude::*;

use crate::data::decode;

/// The bits of a sum or a mean that is rounded once. The terms are added in the digits of an [`ExactSum`] of `f64`.
pub(crate) fn exact(op: ReduceOp, output: DType, terms: impl ParallelIterator<Item = f64>) -> u64 {
    const WORDS: usize = ExactSum::word_count(DType::F64);
    const COUNT: usize = WORDS - 5;
    let add = |mut sums: Vec<i128>, term: f64| {
        let bits = term.abs().to_bits();
        let exponent = (bits >> 52).max(1) - 1;
        let units = i128::from(bits - (exponent << 52)) << (exponent % 24);
        sums[exponent as usize / 24] += if term < 0.0 { -units } else { units };
        sums[COUNT] += 1;
        sums
    };
    let merge = |a: Vec<i128>, b: Vec<i128>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    let mut sums = terms.fold(|| vec![0; WORDS], add).reduce(|| vec![0; WORDS], merge);
    for digit in 1..COUNT {
        sums[digit] += sums[digit - 1] >> 24;
        sums[digit - 1] &= (1 << 24) - 1;
    }
    let words: Vec<_> = sums.into_iter().map(|sum| sum as i64).collect();
    let total = ExactSum::from_words(&words).expect("they are the words of a sum");
    macro_rules! rounded {
        ($type:ty) => {
            if op == ReduceOp::Sum { total.sum::<$type>() } else { total.mean() }.to_raw()
        };
    }
    match output {
        DType::F16 => rounded!(f16),
        DType::Bf16 => rounded!(bf16),
        DType::F32 => rounded!(f32),
        _ => rounded!(f64),
    }
}

/// Holds inexact results to the bounds of `f32`, and to the rounding of a `narrow` 16-bit float on top.
pub(crate) fn are_near<I: ParallelIterator<Item = f64>>(
    op: ReduceOp,
    output: DType,
    narrow: bool,
    values: impl Fn() -> I,
    found: &[u64],
) -> bool {
    let unit = 1.0 / f64::from(1 << 24);
    let sums = values().map(|x| [1.0, x, x.abs()]);
    let [count, sum, magnitude] = sums.reduce(|| [0.0; 3], |a, b| std::array::from_fn(|n| a[n] + b[n]));
    let (mean, sum_bound) = (sum / count, (64.0 + 2.0 * count.max(1.0).log2()) * unit * magnitude);
    let relative = |value: f64, units: f64| (value, units * unit * value);
    let variance = || relative(values().map(|x| (x - mean).powi(2)).sum::<f64>() / count, 1024.0);
    // Each result, and its bound.
    let expected = match op {
        ReduceOp::Sum => vec![(sum, sum_bound)],
        ReduceOp::Mean => vec![(mean, sum_bound / count)],
        ReduceOp::MeanVar => vec![(mean, 4.0 * sum_bound / count), variance()],
        ReduceOp::Var => vec![variance()],
        ReduceOp::Std => vec![relative(variance().0.sqrt(), 512.0)],
        ReduceOp::Norm(Norm::One) => vec![(magnitude, sum_bound)],
        ReduceOp::Norm(Norm::Two) => vec![relative(values().map(|x| x * x).sum::<f64>().sqrt(), 128.0)],
        ReduceOp::Norm(Norm::Inf) => vec![(values().map(f64::abs).reduce(|| 0.0, f64::max), 0.0)],
        // Normal data is far from overflowing.
        ReduceOp::LogSumExp => {
            let log = values().map(f64::exp).sum::<f64>().ln();
            vec![(log, (160.0 + 4.0 * log.abs()) * unit)]
        }
        _ => return false,
    };
    found.iter().zip(expected).all(|(&bits, (expected, bound))| {
        // Below the least normal number, that of `f16` has a fixed step.
        let last_rounding = if narrow { expected.abs() / 128.0 + unit } else { 0.0 };
        match decode(output, bits) {
            value if expected.is_finite() => (value - expected).abs() <= bound + last_rounding,
            value => value == expected || (value.is_nan() && expected.is_nan()),
        }
    })
}
