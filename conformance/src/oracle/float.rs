//! The results that a plain (`fast`) float sum or mean may have, in whatever order it is worked out.
//!
//! A sum of `n` elements is within `(64 + 2·log2 n) · u · Σ|x|` of the true one, where `u` is the unit
//! roundoff of the accumulator, before it is rounded to the output's type. That holds where nothing
//! overflows on the way. A device may flush subnormals, which costs at most the least normal number a step.

use argreduce_core::{DType, ReduceOp};

use super::product::product;
use super::{Accept, least_normal, roundoff};

/// The type that elements are accumulated in.
struct Accumulator {
    roundoff: f64,
    least: f64,
    /// Half the range, which leaves room for rounding.
    greatest: f64,
}

pub(super) fn accumulate(op: ReduceOp, values: &[f64], output: DType) -> Accept {
    if values.iter().any(|value| value.is_nan()) || (op == ReduceOp::Mean && values.is_empty()) {
        return Accept::Nan;
    }
    let greatest = if output == DType::F64 { f64::MAX } else { f32::MAX.into() };
    let accumulator =
        Accumulator { roundoff: roundoff(output), least: least_normal(output), greatest: greatest / 2.0 };
    let accept = match op {
        ReduceOp::Sum => accumulator.sum(values),
        ReduceOp::Prod => product(values, accumulator.roundoff),
        _ => accumulator.mean(values),
    };
    accept.rounded(output)
}

impl Accumulator {
    fn sum(&self, values: &[f64]) -> Accept {
        // `lost` collects the exact error of each addition, so the reference has twice the digits of `f64`.
        let (mut sum, mut lost, mut magnitude, mut infinities, mut whole) = (0.0, 0.0, 0.0, 0.0, true);
        for &value in values {
            if value.is_infinite() {
                infinities += value;
                continue;
            }
            let next = sum + value;
            let added = next - sum;
            lost += (sum - (next - added)) + (value - added);
            (sum, magnitude) = (next, magnitude + value.abs());
            whole &= value == (value as i64) as f64;
        }
        let n = values.len() as f64;
        if infinities.is_nan() {
            Accept::Nan
        } else if magnitude > self.greatest {
            Accept::Anything
        } else if infinities != 0.0 {
            Accept::exactly(infinities)
        } else if whole && magnitude * self.roundoff < 1.0 {
            // Every partial sum is an integer that the accumulator holds exactly.
            Accept::exactly(sum)
        } else {
            let error = (64.0 + 2.0 * n.log2()) * self.roundoff * magnitude + 2.0 * n * self.least;
            Accept::Between(sum + lost - error, sum + lost + error)
        }
    }

    /// A shader's division may be off by 2.5 units in the last place, and the count is rounded too.
    fn mean(&self, values: &[f64]) -> Accept {
        let divide = |sum: f64, outwards: f64| {
            let mean = sum / values.len() as f64;
            if mean.is_finite() {
                mean + outwards * (8.0 * self.roundoff * mean.abs() + self.least)
            } else {
                mean
            }
        };
        self.sum(values).map(|low, high| (divide(low, -1.0), divide(high, 1.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_takes_a_pairwise_sum_and_refuses_a_serial_one() {
        let accept = accumulate(ReduceOp::Sum, &vec![f64::from(0.1_f32); 1 << 16], DType::F32);
        assert!(accept.accepts(f64::from(0.1_f32 * 65536.0)));
        assert!(!accept.accepts(f64::from(vec![0.1_f32; 1 << 16].iter().sum::<f32>())));
    }

    #[test]
    fn special_values_are_pinned() {
        let (inf, of) = (f64::INFINITY, |op, values: &[f64]| accumulate(op, values, DType::F16));
        assert_eq!(of(ReduceOp::Sum, &[]), Accept::Between(0.0, 0.0));
        assert_eq!(of(ReduceOp::Sum, &[inf, 1.0, -inf]), Accept::Nan);
        assert_eq!(of(ReduceOp::Sum, &[60000.0, 60000.0]), Accept::Between(inf, inf));
        assert_eq!(of(ReduceOp::Prod, &[]), Accept::Signed(1.0, 1.0));
        assert_eq!(of(ReduceOp::Prod, &[0.0, inf]), Accept::Nan);
        assert_eq!(of(ReduceOp::Prod, &[-2.0, inf]), Accept::Signed(-inf, -inf));
        assert_eq!(of(ReduceOp::Mean, &[]), Accept::Nan);
        assert_eq!(of(ReduceOp::Mean, &[1.0, 2.0]), Accept::Between(1.5, 1.5));
    }
}
