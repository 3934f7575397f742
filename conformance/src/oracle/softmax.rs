//! The results that a logsumexp and a log-probability may have: within `160 u + 4 u |result|` of the true one.

use argreduce_core::DType;

use super::double::Double;
use super::{Accept, roundoff};

/// The two parts of the logsumexp of a slice.
pub(super) struct Softmax {
    /// NaN if any element is.
    max: f64,
    /// log Σ exp(x - max), if the maximum is finite.
    log_sum: Double,
    count: usize,
    output: DType,
}

impl Softmax {
    pub(super) fn new(values: &[f64], output: DType) -> Self {
        let greater = |max: f64, &value: &f64| if value > max || value.is_nan() { value } else { max };
        let max = values.iter().fold(f64::NEG_INFINITY, greater);
        // The others add less than e^-200 each. `f64` is enough to judge the narrower types.
        let terms = values.iter().filter(|&value| value - max > -200.0).map(|&value| match output {
            DType::F64 => (Double::of(value) - Double::of(max)).exp(),
            _ => Double::of((value - max).exp()),
        });
        let log_sum = if max.is_finite() { Double::sum(terms).ln() } else { Double::of(0.0) };
        Self { max, log_sum, count: values.len(), output }
    }

    pub(super) fn logsumexp(&self) -> Accept {
        if self.max.is_finite() && self.count > 1 {
            let (low, high) = self.ends(Double::of(self.max) + self.log_sum);
            Accept::Between(low, high).rounded(self.output)
        } else {
            Accept::exactly(self.max).or_flushed(self.output)
        }
    }

    /// That of one of the slice's elements. It is never positive.
    pub(super) fn log_probability(&self, value: f64) -> Accept {
        if !(value - self.max).is_finite() {
            return Accept::exactly(value - self.max);
        }
        let (low, high) = self.ends(Double::of(value) - Double::of(self.max) - self.log_sum);
        Accept::Between(low, high.min(0.0)).rounded(self.output)
    }

    fn ends(&self, result: Double) -> (f64, f64) {
        let roundoff = roundoff(self.output);
        result.ends(160.0 * roundoff + 4.0 * roundoff * result.high.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    #[test]
    fn exponentials_with_no_maximum_taken_off_are_refused() {
        for logit in [100_f32, -110.0] {
            let accept = Softmax::new(&[logit.into(); 2], DType::F32).logsumexp();
            assert!(accept.accepts((logit + 2_f32.ln()).into()));
            assert!(!accept.accepts((2.0 * logit.exp()).ln().into()));
        }
    }

    #[test]
    fn subtracting_the_logsumexp_is_refused() {
        let logit = 2_f32.powi(27);
        let accept = Softmax::new(&[logit.into(); 3], DType::F32).log_probability(logit.into());
        assert!(accept.accepts(-1.098_612_3) && !accept.accepts((logit - (logit + 3_f32.ln())).into()));
    }

    #[test]
    fn infinities_are_pinned() {
        let of = |values: &[f64]| Softmax::new(values, DType::F64);
        assert!(of(&[-INF, -INF, 1.0, 2.0]).logsumexp().accepts(2.313_261_687_518_223));
        assert_eq!(of(&[]).logsumexp(), Accept::exactly(-INF));
        assert_eq!(of(&[INF, INF, 1.0]).logsumexp(), Accept::exactly(INF));
        assert_eq!(of(&[f64::NAN, INF]).logsumexp(), Accept::Nan);
        assert_eq!(of(&[-INF; 2]).log_probability(-INF), Accept::Nan);
        assert_eq!(of(&[INF, 1.0]).log_probability(1.0), Accept::exactly(-INF));
    }
}
