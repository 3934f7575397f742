//! A sum of any number of `f64` whose error doesn't grow with their number.

use std::ops::{Add, Mul, Sub};

/// The rounded sum of two floats or vectors, and exactly what the rounding took from it: Knuth's two-sum.
#[inline(always)]
pub(super) fn two_sum<T: Copy + Add<Output = T> + Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

#[derive(Clone, Copy)]
pub(super) struct Compensated {
    value: f64,
    /// What rounding has taken from `value`.
    error: f64,
}

impl Compensated {
    #[inline(always)]
    pub(super) fn of(value: impl Into<f64>) -> Self {
        Self { value: value.into(), error: 0.0 }
    }

    #[inline(always)]
    pub(super) fn total(self) -> f64 {
        // Beside an infinity, the error is NaN. An error of +0 turns a sum of -0 into +0.
        if self.error.is_finite() { self.value + self.error } else { self.value }
    }
}

impl Add for Compensated {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let (value, lost) = two_sum(self.value, other.value);
        Self { value, error: self.error + other.error + lost }
    }
}

impl Mul<f64> for Compensated {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        Self { value: self.value * factor, error: self.error * factor }
    }
}
