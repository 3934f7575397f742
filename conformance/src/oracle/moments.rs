//! The results that a mean and a variance from one pass may have.
//!
//! With `u` as the unit roundoff of the output, the mean is within `128 · u` times the largest magnitude, and the
//! variance within `1024 · u` of itself, however far the mean is from zero. That holds where squares don't overflow. Those
//! that underflow may each cost the least normal number.

use argreduce_core::DType;

use super::Accept;

/// The mean and the variance.
pub(super) fn mean_var(values: &[f64], correction: f64, output: DType) -> [Accept; 2] {
    if values.is_empty() || values.iter().any(|value| !value.is_finite()) {
        return [Accept::Nan; 2];
    }
    let (roundoff, least, greatest) = match output {
        DType::F64 => (f64::EPSILON / 2.0, f64::MIN_POSITIVE, f64::MAX),
        _ => (f64::from(f32::EPSILON) / 2.0, f32::MIN_POSITIVE.into(), f32::MAX.into()),
    };
    let count = values.len() as f64;
    // Differences from an element are exact wherever they cancel much.
    let shifted = || values.iter().map(|value| value - values[0]);
    let range = shifted().fold(0.0, |range: f64, difference| range.max(difference.abs()));
    if range > (greatest / 4096.0 / count).sqrt() {
        return [Accept::Anything; 2];
    }
    let offset = sum(shifted()) / count;
    let squares = sum(shifted().map(|difference| (difference - offset).powi(2)));

    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let mean = Accept::around(values[0] + offset, 128.0 * roundoff * largest + 64.0 * least);
    let variance = match count - correction {
        ..=0.0 => Accept::Nan,
        _ if range == 0.0 => Accept::Between(0.0, 0.0),
        divisor => {
            let error = 1024.0 * roundoff * squares + 64.0 * count * least;
            Accept::Between((squares - error).max(0.0) / divisor, (squares + error) / divisor)
        }
    };
    [mean, variance]
}

/// A sum that carries the exact error of each addition along.
fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    let (total, lost) = terms.fold((0.0, 0.0), |(total, lost): (f64, f64), term| {
        let next = total + term;
        (next, lost + ((total - (next - (next - total))) + (term - (next - total))))
    });
    total + lost
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sum_of_squares_less_the_squared_sum_is_refused() {
        let values = [4.0, 7.0, 13.0, 16.0].map(|value: f32| value + 1e5);
        let [mean, variance] = mean_var(&values.map(f64::from), 0.0, DType::F32);
        assert!(mean.accepts(100_010.0) && variance.accepts(22.5));
        let textbook = values.iter().map(|value| value * value).sum::<f32>() / 4.0 - 100_010_f32.powi(2);
        assert!(!variance.accepts(textbook.into()));
    }
}
