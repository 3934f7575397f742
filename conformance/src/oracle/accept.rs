//! The values that an inexact result may have.

use argreduce_core::DType;

use crate::array::{from_float, to_float};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accept {
    Nan,
    Between(f64, f64),
    /// As [`Between`](Self::Between), but -0 is below +0.
    Signed(f64, f64),
    /// Some order of a plain sum overflows on the way, or the result is unspecified.
    Anything,
}

/// The `u` of the bounds: the unit roundoff of the type that a result is worked out in.
pub(super) fn roundoff(output: DType) -> f64 {
    if output == DType::F64 { f64::EPSILON / 2.0 } else { f64::from(f32::EPSILON) / 2.0 }
}

/// The least normal number of that type.
pub(super) fn least_normal(output: DType) -> f64 {
    if output == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
}

impl Accept {
    pub(crate) fn accepts(self, value: f64) -> bool {
        match self {
            Self::Nan => value.is_nan(),
            Self::Between(low, high) => (low..=high).contains(&value),
            Self::Signed(low, high) => low.total_cmp(&value).is_le() && value.total_cmp(&high).is_le(),
            Self::Anything => true,
        }
    }

    pub(super) fn exactly(value: f64) -> Self {
        if value.is_nan() { Self::Nan } else { Self::Between(value, value) }
    }

    /// Lets a result that may be subnormal be 0 too.
    pub(super) fn or_flushed(self, output: DType) -> Self {
        let flushed = |end: f64| if end.abs() < least_normal(output) { 0.0 } else { end };
        self.map(|low, high| (low.min(flushed(low)), high.max(flushed(high))))
    }

    /// What these values become in the type of the output.
    pub(super) fn rounded(self, output: DType) -> Self {
        let round = |value| to_float(output, from_float(output, value));
        self.map(|low, high| (round(low), round(high)))
    }

    pub(super) fn map(mut self, ends: impl Fn(f64, f64) -> (f64, f64)) -> Self {
        if let Self::Between(low, high) | Self::Signed(low, high) = &mut self {
            (*low, *high) = ends(*low, *high);
        }
        self
    }
}
