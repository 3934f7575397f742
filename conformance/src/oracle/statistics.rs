//! The results that a variance, a 2-norm or the mean of integers may have.
//!
//! Each is within some multiple of `u`, the unit roundoff, of a reference in [`Double`]. Floats are first divided by the
//! power of two of the largest, so the reference neither overflows nor underflows, and the device is excused neither.

use argreduce_core::DType;

use super::double::{Double, scale, split};
use super::{Accept, roundoff};

/// What `mean`, `var`, `std` and `mean_var` may give.
pub(super) struct Moments {
    pub(super) mean: Accept,
    pub(super) var: Accept,
    pub(super) std: Accept,
}

const NO_MOMENTS: Moments = Moments { mean: Accept::Nan, var: Accept::Nan, std: Accept::Nan };

/// The mean is within 128 u times the largest magnitude, the variance within 1024 u of itself, and its root within 512 u.
pub(super) fn of_floats(values: &[f64], correction: f64, output: DType) -> Moments {
    if values.is_empty() || values.iter().any(|value| !value.is_finite()) {
        return NO_MOMENTS;
    }
    let (largest, exponent) = largest(values);
    let scaled = values.iter().map(|&value| Double::of(scale(value, -exponent)));
    let (mean, variance) = mean_and_variance(scaled, correction);
    Moments {
        mean: within(mean, 128.0 * largest, exponent, output),
        var: variance.map_or(Accept::Nan, |variance| relative(variance, 1024.0, 2 * exponent, output)),
        std: variance.map_or(Accept::Nan, |variance| relative(variance.sqrt(), 512.0, exponent, output)),
    }
}

/// The mean is within 8 u of itself, and the others within 16 u.
pub(super) fn of_integers(values: &[i128], correction: f64, output: DType) -> Moments {
    if values.is_empty() {
        return NO_MOMENTS;
    }
    let mean = Double::of_integer(values.iter().sum()) / Double::of(values.len() as f64);
    let (_, variance) = mean_and_variance(values.iter().map(|&value| Double::of_integer(value)), correction);
    Moments {
        mean: relative(mean, 8.0, 0, output),
        var: variance.map_or(Accept::Nan, |variance| relative(variance, 16.0, 0, output)),
        std: variance.map_or(Accept::Nan, |variance| relative(variance.sqrt(), 16.0, 0, output)),
    }
}

/// It is within 128 u of itself.
pub(super) fn two_norm(values: &[f64], output: DType) -> Accept {
    if values.iter().any(|value| value.is_nan()) {
        return Accept::Nan;
    }
    if values.iter().any(|value| value.is_infinite()) {
        return Accept::exactly(f64::INFINITY);
    }
    let (_, exponent) = largest(values);
    let scaled = values.iter().map(|&value| Double::of(scale(value, -exponent)));
    relative(Double::sum(scaled.map(|value| value * value)).sqrt(), 128.0, exponent, output)
}

/// The significand and the exponent of the largest magnitude.
fn largest(values: &[f64]) -> (f64, i64) {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if largest == 0.0 { (0.0, 0) } else { split(largest) }
}

/// In two passes over the differences from the first element, which are exact, so equal elements give exactly 0.
fn mean_and_variance(
    values: impl ExactSizeIterator<Item = Double> + Clone,
    correction: f64,
) -> (Double, Option<Double>) {
    let (count, first) =
        (Double::of(values.len() as f64), values.clone().next().expect("there is an element"));
    let differences = values.map(|value| value - first);
    let offset = Double::sum(differences.clone()) / count;
    let squares = Double::sum(differences.map(|difference| difference - offset).map(|each| each * each));
    let divisor = count - Double::of(correction);
    (first + offset, (divisor.high > 0.0).then(|| squares / divisor))
}

fn relative(value: Double, roundoffs: f64, exponent: i64, output: DType) -> Accept {
    within(value, roundoffs * value.high.abs(), exponent, output)
}

/// `value`, give or take so many `roundoffs`, times 2^`exponent`.
fn within(value: Double, roundoffs: f64, exponent: i64, output: DType) -> Accept {
    let (low, high) = value.ends(roundoffs * roundoff(output));
    Accept::Between(scale(low, exponent), scale(high, exponent)).or_flushed(output).rounded(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moments(values: &[f32]) -> Moments {
        of_floats(&values.iter().map(|&value| value.into()).collect::<Vec<_>>(), 0.0, DType::F32)
    }

    #[test]
    fn the_sum_of_squares_less_the_squared_sum_is_refused() {
        let values = [4.0, 7.0, 13.0, 16.0].map(|value: f32| value + 1e5);
        let Moments { mean, var, .. } = moments(&values);
        assert!(mean.accepts(100_010.0) && var.accepts(22.5));
        let textbook = values.iter().map(|value| value * value).sum::<f32>() / 4.0 - 100_010_f32.powi(2);
        assert!(!var.accepts(textbook.into()));

        let values = [4.0, 7.0, 13.0, 16.0].map(|value: f64| value + 1e9);
        let var = of_floats(&values, 0.0, DType::F64).var;
        let textbook = values.iter().map(|value| value * value).sum::<f64>() / 4.0 - (1e9 + 10_f64).powi(2);
        assert!(var.accepts(22.5) && !var.accepts(textbook));
    }

    #[test]
    fn an_unscaled_norm_is_refused() {
        for [a, b, right] in [[3e25_f32, 4e25, 5e25], [3e-25, 4e-25, 5e-25]] {
            let accept = two_norm(&[a.into(), b.into()], DType::F32);
            assert!(accept.accepts(right.into()) && !accept.accepts((a * a + b * b).sqrt().into()));
        }
        assert!(two_norm(&[3e300, -4e300], DType::F64).accepts(5e300));
    }

    #[test]
    fn the_root_of_a_variance_that_has_overflowed_is_refused() {
        let Moments { var, std, .. } = moments(&[1e20, 3e20]);
        assert_eq!(var, Accept::exactly(f64::INFINITY));
        assert!(std.accepts(1e20) && !std.accepts(f64::INFINITY));
    }

    #[test]
    fn equal_elements_give_exactly_zero() {
        assert_eq!(moments(&[0.1; 7]).std, Accept::exactly(0.0));
        assert_eq!(of_integers(&[i64::MAX.into(); 3], 1.0, DType::F64).var, Accept::exactly(0.0));
    }

    #[test]
    fn integers_are_not_rounded_first() {
        let Moments { mean, var, .. } = of_integers(&[1 << 62, (1 << 62) + 1], 0.0, DType::F64);
        assert!(mean.accepts(2_f64.powi(62)) && var.accepts(0.25) && !var.accepts(0.0));
        let mean = of_integers(&[100, 101], 0.0, DType::F32).mean;
        assert!(mean.accepts(100.5) && !mean.accepts(100.0));
    }
}
