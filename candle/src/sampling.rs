//! The settings of a draw.

use argreduce::{Backend, Dyn, TensorView};
use candle_core::Tensor;

/// How [`sample_along`](crate::TensorExt::sample_along) turns rows of logits into tokens, by the rules of
/// [`argreduce::Sampling`].
///
/// Each setting is a scalar, or a tensor on the logits' device with a value for each row. The filters apply in the
/// order min-p, top-k, top-p.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Sampling<'a> {
    seed: Setting<'a, u64>,
    step: Setting<'a, u64>,
    temperature: Setting<'a, f32>,
    min_p: Setting<'a, f32>,
    top_k: Setting<'a, usize>,
    top_p: Setting<'a, f32>,
}

impl<'a> Sampling<'a> {
    /// Step 0 of this seed, at temperature 1 and with no filter.
    ///
    /// With a tensor of seeds, a row's token doesn't depend on its place in the batch. A scalar has each row's number
    /// mixed in, so that equal rows draw independently.
    pub fn new(seed: impl Into<Setting<'a, u64>>) -> Self {
        Self {
            seed: seed.into(),
            step: 0.into(),
            temperature: 1.0.into(),
            min_p: 0.0.into(),
            top_k: 0.into(),
            top_p: 1.0.into(),
        }
    }

    /// Sets which draw of its seed this is, such as the token's position. Nothing counts draws for you: the same seed
    /// and step give the same noise.
    pub fn step(self, step: impl Into<Setting<'a, u64>>) -> Self {
        Self { step: step.into(), ..self }
    }

    /// Sets what the logits are divided by. 0 gives the argmax.
    pub fn temperature(self, temperature: impl Into<Setting<'a, f32>>) -> Self {
        Self { temperature: temperature.into(), ..self }
    }

    /// Keeps the tokens that have at least this share of the largest probability. 0 is off.
    pub fn min_p(self, share: impl Into<Setting<'a, f32>>) -> Self {
        Self { min_p: share.into(), ..self }
    }

    /// Keeps the `k` best tokens, with ties to the lowest index. 0 is off.
    pub fn top_k(self, k: impl Into<Setting<'a, usize>>) -> Self {
        Self { top_k: k.into(), ..self }
    }

    /// Keeps the fewest best tokens, and at least one, that have this share of the probability that is left. 1 is off.
    pub fn top_p(self, share: impl Into<Setting<'a, f32>>) -> Self {
        Self { top_p: share.into(), ..self }
    }

    /// The settings that are tensors, with their names in messages.
    pub(crate) fn tensors(&self) -> impl Iterator<Item = (&'static str, &'a Tensor)> + use<'a> {
        let settings = [
            ("seed", self.seed.tensor()),
            ("step", self.step.tensor()),
            ("temperature", self.temperature.tensor()),
            ("min-p", self.min_p.tensor()),
            ("top-k", self.top_k.tensor()),
            ("top-p", self.top_p.tensor()),
        ];
        settings.into_iter().filter_map(|(name, tensor)| Some((name, tensor?)))
    }

    /// The same settings for argreduce. `view_of` knows each of the [`tensors`](Self::tensors).
    pub(crate) fn viewed<'v, B: Backend>(
        &self,
        view_of: impl Fn(&Tensor) -> &'v TensorView<'v, Dyn, B> + Copy,
    ) -> argreduce::Sampling<'v, B> {
        argreduce::Sampling::new(self.seed.viewed(view_of))
            .step(self.step.viewed(view_of))
            .temperature(self.temperature.viewed(view_of))
            .min_p(self.min_p.viewed(view_of))
            .top_k(self.top_k.viewed(view_of))
            .top_p(self.top_p.viewed(view_of))
    }
}

/// One setting of a [`Sampling`]. A scalar of type `S` and a `&Tensor` convert into it.
#[derive(Clone, Copy, Debug)]
pub enum Setting<'a, S> {
    /// The same for every row.
    Scalar(S),
    /// A value for each row: `f32` where `S` is that, and otherwise `u32`, `i32` or `i64`.
    Tensor(&'a Tensor),
}

impl<'a, S: Copy> Setting<'a, S> {
    fn tensor(self) -> Option<&'a Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    fn viewed<'v, B: Backend>(
        self,
        view_of: impl Fn(&Tensor) -> &'v TensorView<'v, Dyn, B>,
    ) -> argreduce::Setting<'v, S, B>
    where
        S: Into<argreduce::Setting<'v, S, B>>,
    {
        match self {
            Self::Scalar(scalar) => scalar.into(),
            Self::Tensor(tensor) => view_of(tensor).into(),
        }
    }
}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl From<$scalar> for Setting<'_, $scalar> {
            fn from(scalar: $scalar) -> Self {
                Self::Scalar(scalar)
            }
        }
    )*};
}

scalars!(u64, usize, f32);

impl<'a, S> From<&'a Tensor> for Setting<'a, S> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}
