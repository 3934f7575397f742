//! The arguments of one run.

use std::marker::PhantomData;

use crate::masked::RawInput;
use crate::tensor::RawView;
use crate::{AsView, Backend, DType, Integer, Masked, Sampling, Tensor, TensorView, TensorViewMut};

/// What one run of a [`Plan`](crate::Plan) reads and writes. The views may have static element types or
/// [`Dyn`](crate::Dyn); the run checks them against the plan.
#[derive(Debug)]
#[must_use]
pub struct Arguments<'a, B: Backend> {
    pub(crate) input: RawInput<'a, B>,
    pub(crate) output: &'a RawView<B>,
    pub(crate) values: Option<&'a RawView<B>>,
    pub(crate) status: Option<&'a RawView<B>>,
    pub(crate) rhs: Option<RawRhs<'a, B>>,
    pub(crate) indices: Option<&'a RawView<B>>,
    /// The values and the indices of the second top-k of a merge.
    pub(crate) other: Option<[&'a RawView<B>; 2]>,
    pub(crate) sampling: Option<&'a Sampling<'a, B>>,
    pub(crate) logprobs: Option<&'a RawView<B>>,
    /// The best tokens of a draw, and their log-probabilities.
    pub(crate) top: Option<[&'a RawView<B>; 2]>,
}

impl<'a, B: Backend> Arguments<'a, B> {
    /// An input, which is a `&Tensor`, a `&TensorView` or a [`Masked`] one, and the output.
    pub fn new<T: 'a, O>(
        input: impl Into<Masked<'a, T, B>>,
        output: &'a mut TensorViewMut<'_, O, B>,
    ) -> Self {
        Self::raw(input.into().raw, &output.raw)
    }

    /// Whoever launches these has sole use of the outputs.
    #[inline]
    pub(crate) fn raw(input: RawInput<'a, B>, output: &'a RawView<B>) -> Self {
        Self {
            input,
            output,
            values: None,
            status: None,
            rhs: None,
            indices: None,
            other: None,
            sampling: None,
            logprobs: None,
            top: None,
        }
    }

    /// Has an argmax, argmin, top-k or draw write the winners' own bits too.
    pub fn values<T>(self, values: &'a mut TensorViewMut<'_, T, B>) -> Self {
        Self { values: Some(&values.raw), ..self }
    }

    /// Gives a decode step its status word, which is one element.
    pub fn status(self, status: &'a impl AsView<u32, B>) -> Self {
        Self { status: Some(&status.as_view().raw), ..self }
    }

    /// Gives `take_along_axis` or `log_softmax_at` its indices, or a merge those that belong to its input.
    pub fn indices<I: 'a>(self, indices: &'a impl AsView<I, B>) -> Self {
        Self { indices: Some(&indices.as_view().raw), ..self }
    }

    /// Gives a merge its second top-k.
    pub fn other<T: 'a, I: 'a>(self, values: &'a impl AsView<T, B>, indices: &'a impl AsView<I, B>) -> Self {
        Self { other: Some([&values.as_view().raw, &indices.as_view().raw]), ..self }
    }

    /// Gives a draw its settings.
    pub fn sampling(self, sampling: &'a Sampling<'a, B>) -> Self {
        Self { sampling: Some(sampling), ..self }
    }

    /// Gives a draw that was [planned so](crate::Request::logprobs) an `f32` for the log-probability of each token.
    pub fn logprobs<F>(self, logprobs: &'a mut TensorViewMut<'_, F, B>) -> Self {
        Self { logprobs: Some(&logprobs.raw), ..self }
    }

    /// Gives such a draw room for the best tokens, which have the type of its output and the shape of a top-k, and for their
    /// log-probabilities.
    pub fn top<I, F>(
        self,
        tokens: &'a mut TensorViewMut<'_, I, B>,
        logprobs: &'a mut TensorViewMut<'_, F, B>,
    ) -> Self {
        Self { top: Some([&tokens.raw, &logprobs.raw]), ..self }
    }

    /// Gives an elementwise operation its right side.
    pub fn rhs<T: 'a>(self, rhs: impl Into<Rhs<'a, T, B>>) -> Self {
        Self { rhs: Some(rhs.into().raw), ..self }
    }
}

/// The right side of an elementwise operation. A scalar, a `&Tensor` and a `&TensorView` convert into it.
#[derive(Debug)]
pub struct Rhs<'a, T, B: Backend> {
    pub(crate) raw: RawRhs<'a, B>,
    element: PhantomData<&'a [T]>,
}

/// A [`Rhs`] with no element type.
#[derive(Debug)]
pub(crate) enum RawRhs<'a, B: Backend> {
    View(&'a RawView<B>),
    Scalar { dtype: DType, bits: u64 },
}

impl<'a, B: Backend> RawRhs<'a, B> {
    #[inline]
    pub(crate) fn view(&self) -> Option<&'a RawView<B>> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

impl<T: Integer, B: Backend> From<T> for Rhs<'_, T, B> {
    fn from(scalar: T) -> Self {
        Self { raw: RawRhs::Scalar { dtype: T::DTYPE, bits: scalar.to_raw() }, element: PhantomData }
    }
}

impl<'a, T, B: Backend> From<&'a TensorView<'_, T, B>> for Rhs<'a, T, B> {
    fn from(view: &'a TensorView<'_, T, B>) -> Self {
        Self { raw: RawRhs::View(&view.raw), element: PhantomData }
    }
}

impl<'a, T, B: Backend> From<&'a Tensor<T, B>> for Rhs<'a, T, B> {
    fn from(tensor: &'a Tensor<T, B>) -> Self {
        Self::from(&**tensor)
    }
}
