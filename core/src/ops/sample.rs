//! Drawing tokens from logits.

use super::once::Further;
use crate::plan::Entry;
use crate::tensor::RawView;
use crate::{Arguments, Backend, DType, Element, Plan, ReduceOptions, Request, Result, Sampling, Tensor};

/// Tokens that were drawn, with log-probabilities. Those are the model's own: after masks, and before the temperature and the filters.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sampled<B: Backend> {
    /// The token of each row.
    pub tokens: Tensor<i64, B>,
    /// Its log-probability, which is NaN if the row is broken or has nothing left.
    pub logprobs: Tensor<f32, B>,
    /// The best tokens of each row, best first, along the axis of the logits.
    pub top_tokens: Tensor<i64, B>,
    /// Their log-probabilities.
    pub top_logprobs: Tensor<f32, B>,
}

methods! {
    /// Draws a token from each row of `f16`, `bf16` or `f32` logits, along one axis; see [`Sampling`](crate::Sampling).
    ///
    /// The token is a function of the row's values, its settings, its seed and its step, and is the same on every device. A
    /// scalar seed has the row's number mixed in. If the row's argmax is NaN or infinite, that is the token. A row with
    /// nothing left gives -1.
    ///
    /// ```
    /// # use argreduce::{Sampling, View};
    /// let logits = View::from_slice(&[3.0_f32, 5.0, 5.0], &[3])?;
    /// assert_eq!(logits.sample(&Sampling::new(7).temperature(0.8).top_k(1), -1)?.item()?, 1);
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A scalar setting is out of range, or the axis is empty or has more than 2<sup>24</sup> elements.
    pub fn sample(&self, sampling: &Sampling<'_, B>, over: impl Into<ReduceOptions>) -> Result<Tensor<i64, B>>
    where
        T: crate::Float,
    {
        let further = Further { sampling: Some(sampling), ..Further::NONE };
        let (tokens, _) = self.input().outputs(Entry::general(), &Request::sample(over), false, further)?;
        Ok(Tensor::wrap(tokens))
    }

    /// [`sample`](Self::sample) with the tokens' log-probabilities, and the `top` best tokens of each row with theirs.
    ///
    /// # Errors
    ///
    /// As for [`sample`](Self::sample), or `top` is above the length of the axis.
    pub fn sample_with_logprobs(
        &self,
        sampling: &Sampling<'_, B>,
        top: usize,
        over: impl Into<ReduceOptions>,
    ) -> Result<Sampled<B>>
    where
        T: crate::Float,
    {
        let input = self.input();
        let plan = Plan::new(&input.data.device, T::DTYPE, input.layout(), &Request::sample(over).logprobs(top))?;
        let [tokens, logprobs] = [DType::I64, DType::F32].map(|dtype| plan.new_output(dtype));
        let [top_tokens, top_logprobs] =
            [DType::I64, DType::F32].map(|dtype| RawView::uninit(dtype, plan.top_layout(top)?, plan.device()));
        let (tokens, logprobs, top_tokens, top_logprobs) = (tokens?, logprobs?, top_tokens?, top_logprobs?);
        let arguments = Arguments {
            logprobs: Some(&logprobs),
            top: (top > 0).then_some([&top_tokens, &top_logprobs]),
            ..Arguments::raw(input, &tokens).sampling(sampling)
        };
        plan.run(arguments, &mut plan.workspace()?)?;
        Ok(Sampled {
            tokens: Tensor::wrap(tokens),
            logprobs: Tensor::wrap(logprobs),
            top_tokens: Tensor::wrap(top_tokens),
            top_logprobs: Tensor::wrap(top_logprobs),
        })
    }
}
