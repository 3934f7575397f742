//! The settings of a draw.

use std::marker::PhantomData;

use crate::backend::SampleSetting;
use crate::tensor::RawView;
use crate::{Backend, DType, Error, Result, Tensor, TensorView};

/// The most logits in a row that is sampled.
pub(crate) const MAX_TOKENS: usize = 1 << 24;

/// How [`sample`](TensorView::sample) turns rows of logits into tokens.
///
/// Each setting is a scalar, or a tensor with a value for each row, which is read on the device at each run. Such a tensor
/// broadcasts to the shape of the logits without their axis. The filters apply in the order min-p, top-k, top-p.
///
/// ```
/// # use argreduce::{Sampling, View};
/// let logits = View::from_slice(&[0.0_f32, 9.0, 1.0, 5.0, 4.0, 3.0], &[2, 3])?;
/// let temperatures = View::from_slice(&[0.8_f32, 0.0], &[2])?; // the second row is greedy
/// let sampling = Sampling::new(7).step(12).temperature(&temperatures).top_p(0.9);
/// assert_eq!(logits.sample(&sampling, -1)?.to_vec()?, [1, 0]);
/// # Ok::<(), argreduce::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sampling<'a, B: Backend> {
    /// In the order of [`SampleSetting::ALL`].
    pub(crate) scalars: [u64; 6],
    pub(crate) tensors: [Option<&'a RawView<B>>; 6],
}

impl<'a, B: Backend> Sampling<'a, B> {
    /// Step 0 of this seed, at temperature 1 and with no filter.
    ///
    /// With a tensor of seeds, a row's token doesn't depend on its place in the batch. A scalar has each row's number mixed
    /// in, so that equal rows draw independently.
    pub fn new(seed: impl Into<Setting<'a, u64, B>>) -> Self {
        let zeros = Self { scalars: [0; 6], tensors: [None; 6] };
        zeros.set(SampleSetting::Seed, seed.into()).temperature(1.0).top_p(1.0)
    }

    /// Sets which draw of its seed this is, such as the token's position. Each step has noise of its own.
    pub fn step(self, step: impl Into<Setting<'a, u64, B>>) -> Self {
        self.set(SampleSetting::Step, step.into())
    }

    /// Sets what the logits are divided by. 0 gives the argmax.
    pub fn temperature(self, temperature: impl Into<Setting<'a, f32, B>>) -> Self {
        self.set(SampleSetting::Temperature, temperature.into())
    }

    /// Keeps the tokens that have at least this share of the largest probability. 0 is off.
    pub fn min_p(self, share: impl Into<Setting<'a, f32, B>>) -> Self {
        self.set(SampleSetting::MinP, share.into())
    }

    /// Keeps the `k` best tokens, with ties to the lowest index. 0 is off.
    pub fn top_k(self, k: impl Into<Setting<'a, usize, B>>) -> Self {
        self.set(SampleSetting::TopK, k.into())
    }

    /// Keeps the fewest best tokens, and at least one, that have this share of the probability that is left. 1 is off.
    pub fn top_p(self, share: impl Into<Setting<'a, f32, B>>) -> Self {
        self.set(SampleSetting::TopP, share.into())
    }

    fn set<S>(mut self, which: SampleSetting, setting: Setting<'a, S, B>) -> Self {
        (self.scalars[which as usize], self.tensors[which as usize]) = (setting.bits, setting.tensor);
        self
    }

    /// Refuses a scalar that is out of range, and a tensor whose type is wrong or that doesn't broadcast to `rows`.
    pub(crate) fn check(&self, rows: &[usize]) -> Result<()> {
        use SampleSetting::{MinP, Temperature, TopP};
        for which in SampleSetting::ALL {
            let (name, is_real) = (which.name(), matches!(which, Temperature | MinP | TopP));
            let value = f32::from_bits(self.scalars[which as usize] as u32);
            let cause = match self.tensors[which as usize] {
                Some(view) if is_real && view.dtype != DType::F32 => {
                    return Err(Error::TypeMismatch { what: name, expected: DType::F32, found: view.dtype });
                }
                Some(view) if !is_real && (!view.dtype.is_integer() || view.dtype.size() < 4) => {
                    format!("the type of the {name} is {}, but i32, u32, i64 or u64 is needed", view.dtype)
                }
                Some(view) if view.layout.check_broadcasts_to(rows).is_err() => {
                    return Err(Error::shape_mismatch(name, rows, view.layout.shape()));
                }
                None if which == Temperature && !(0.0..f32::INFINITY).contains(&value) => {
                    format!("the temperature is {value}, not a finite number from 0 up")
                }
                None if matches!(which, MinP | TopP) && !(0.0..=1.0).contains(&value) => {
                    format!("{name} is {value}, not a number from 0 to 1")
                }
                _ => continue,
            };
            return Err(Error::InvalidArgument(cause));
        }
        Ok(())
    }
}

/// One setting of a [`Sampling`]. A scalar of type `S`, a `&Tensor` and a `&TensorView` convert into it.
///
/// A tensor has `f32` where `S` is that, and otherwise `i32`, `u32`, `i64` or `u64`.
#[derive(Debug)]
pub struct Setting<'a, S, B: Backend> {
    bits: u64,
    tensor: Option<&'a RawView<B>>,
    scalar: PhantomData<S>,
}

macro_rules! scalars {
    ($($scalar:ty: $bits:expr),*) => {$(
        impl<B: Backend> From<$scalar> for Setting<'_, $scalar, B> {
            fn from(scalar: $scalar) -> Self {
                Self { bits: $bits(scalar) as u64, tensor: None, scalar: PhantomData }
            }
        }
    )*};
}

scalars!(u64: u64::from, usize: usize::from, f32: f32::to_bits);

impl<'a, S, T, B: Backend> From<&'a TensorView<'_, T, B>> for Setting<'a, S, B> {
    fn from(view: &'a TensorView<'_, T, B>) -> Self {
        Self { bits: 0, tensor: Some(&view.raw), scalar: PhantomData }
    }
}

impl<'a, S, T, B: Backend> From<&'a Tensor<T, B>> for Setting<'a, S, B> {
    fn from(tensor: &'a Tensor<T, B>) -> Self {
        Self::from(&**tensor)
    }
}
