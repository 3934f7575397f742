//! The fast exact sum, on data that it can prove. One hostile slice, as most of the suite's cases have, sends a whole run to the
//! other operator.

use argreduce_core::{ExactSum, Float, ReduceOp, Tensor, bf16, f16};
use argreduce_wgpu::Wgpu;

use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] = tests![proven_results_are_those_of_the_integer_sum];

/// Enough elements for the fast sum to go first.
const ELEMENTS: usize = 42_000;

fn proven_results_are_those_of_the_integer_sum() -> Outcome {
    let gpu = Wgpu::new()?;
    // Rows of a few elements often land on a tie, and most lengths are no power of two.
    for len in [2, 3, 6, 1000] {
        agree::<f16, f16>(&gpu, len, f16::from_f64)?;
        agree::<bf16, bf16>(&gpu, len, bf16::from_f64)?;
        agree::<bf16, f32>(&gpu, len, bf16::from_f64)?;
        agree::<f32, f32>(&gpu, len, |number| number as f32)?;
        agree::<f64, f64>(&gpu, len, |number| number)?;
    }
    Ok(())
}

/// Compares sums and means with the host's rounding of a shard's words, for rows whose elements span 24 exponents.
fn agree<T: Float, O: Float + Into<f64>>(gpu: &Wgpu, len: usize, narrow: fn(f64) -> T) -> Outcome {
    let mut state = len as u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state
    };
    let mut number = || random() as i64 as f64 * 0.5_f64.powi(56 + ((random() >> 32) % 24) as i32);
    let elements: Vec<T> = (0..ELEMENTS).map(|_| narrow(number())).collect();
    let rows = Tensor::from_slice(&elements, &[ELEMENTS / len, len], gpu)?;

    let words = rows.sum_shard(1)?.to_vec()?;
    let sums = rows.reduce::<O>(ReduceOp::Sum, 1)?.to_vec()?;
    let means = rows.reduce::<O>(ReduceOp::Mean, 1)?.to_vec()?;
    let bits = |results: [O; 2]| results.map(|result| result.into().to_bits());
    for (row, words) in words.chunks(ExactSum::word_count(T::DTYPE)).enumerate() {
        let exact = ExactSum::from_words(words)?;
        let (found, wanted) = (bits([sums[row], means[row]]), bits([exact.sum(), exact.mean()]));
        assert_eq!(found, wanted, "row {row} of {len} {} as {}", T::DTYPE, O::DTYPE);
    }
    Ok(())
}
