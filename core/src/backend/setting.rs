//! The settings of a draw, as a backend sees them.

use super::Operand;
use crate::DType;

/// One of the settings of [`Operation::Sample`](super::Operation::Sample).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleSetting {
    /// An integer. A [scalar](SettingValue::Scalar) has the slice's number mixed in.
    Seed,
    /// An integer.
    Step,
    /// An integer.
    TopK,
    /// An `f32`.
    Temperature,
    /// An `f32`.
    MinP,
    /// An `f32`.
    TopP,
}

impl SampleSetting {
    /// Every setting.
    pub const ALL: [Self; 6] =
        [Self::Seed, Self::Step, Self::TopK, Self::Temperature, Self::MinP, Self::TopP];

    /// Its name in messages.
    pub(crate) fn name(self) -> &'static str {
        ["seed", "step", "top-k", "temperature", "min-p", "top-p"][self as usize]
    }
}

/// What a launch has for a [`SampleSetting`].
#[derive(Debug)]
pub enum SettingValue<'a, H> {
    /// The bits of the value of every slice, zero-extended.
    Scalar(u64),
    /// An element for each slice, of this type. A signed integer is extended by its sign, and then read as a `u64`.
    PerSlice(Operand<'a, H>, DType),
}
