//! The operations, as methods of candle's tensors.

use argreduce::{ArgOptions, Axis, DType, Direction, Norm, ReduceOp, ReduceOptions, Request};
use candle_core::{D, Result, Tensor};

use crate::call::{Call, Second};
use crate::{Masked, Sampling, dtype};

mod sealed {
    pub trait Sealed {}

    impl Sealed for candle_core::Tensor {}
    impl Sealed for crate::Masked<'_> {}
}

/// For each reduction to one value, its method.
macro_rules! reductions {
    ($($(#[$doc:meta])* fn $name:ident: $op:ident;)*) => {$(
        $(#[$doc])*
        fn $name(&self, over: impl Into<ReduceOptions>) -> Result<Tensor> {
            Call::new(self.masked(), Request::reduce(ReduceOp::$op, over)).run()
        }
    )*};
}

/// argreduce's operations on a [`Tensor`], or on a [`Masked`] one. The elements are never copied.
///
/// Each name ends in `_along`, since candle's own `argmax` or `sum` would hide a method of that name. `over` is an
/// axis such as `-1`, several such as `[0, 2]`, `..` for all, or [`ArgOptions`] or [`ReduceOptions`] with policies.
///
/// The answers are those of [`argreduce::TensorView`]. Indices and tokens are `u32`, as candle's are. candle has no
/// `bool` or `u64`, so those results come as `u8` and `i64`, with the same bits.
///
/// # Errors
///
/// Besides what argreduce refuses, such as an axis out of range:
///
/// - The tensor is on Metal, or on CUDA without the feature `cuda`, or its floats have 8 bits or fewer.
/// - Another tensor of the call is on another device.
/// - candle tracks the tensor's gradient, and a result has floats. These operations have no backward pass.
/// - candle's stream is being captured in a CUDA graph.
pub trait TensorExt: sealed::Sealed {
    /// Starts an input with some elements excluded by a mask or lengths, or cut into segments.
    fn masked(&self) -> Masked<'_>;

    /// The index of the largest element. By default a NaN wins, and the first of equal elements.
    fn argmax_along(&self, over: impl Into<ArgOptions>) -> Result<Tensor> {
        selection(self.masked(), Request::arg(Direction::Max, over)).run()
    }

    /// The index of the smallest element. By default a NaN wins, and the first of equal elements.
    fn argmin_along(&self, over: impl Into<ArgOptions>) -> Result<Tensor> {
        selection(self.masked(), Request::arg(Direction::Min, over)).run()
    }

    /// The `(values, indices)` of the largest elements, from one pass.
    fn max_indexed_along(&self, over: impl Into<ArgOptions>) -> Result<(Tensor, Tensor)> {
        winners(self.masked(), Request::arg(Direction::Max, over))
    }

    /// The `(values, indices)` of the smallest elements, from one pass.
    fn min_indexed_along(&self, over: impl Into<ArgOptions>) -> Result<(Tensor, Tensor)> {
        winners(self.masked(), Request::arg(Direction::Min, over))
    }

    /// The `(values, indices)` of the `k` largest elements along one axis, best first.
    fn topk_along(&self, k: usize, over: impl Into<ArgOptions>) -> Result<(Tensor, Tensor)> {
        winners(self.masked(), Request::topk(k, Direction::Max, over))
    }

    /// The `(values, indices)` of the `k` smallest elements along one axis, smallest first.
    fn topk_smallest_along(&self, k: usize, over: impl Into<ArgOptions>) -> Result<(Tensor, Tensor)> {
        winners(self.masked(), Request::topk(k, Direction::Min, over))
    }

    /// Draws a token from each row of `f16`, `bf16` or `f32` logits. It is a function of the row's values, its
    /// settings, its seed and its step, and is the same on every device.
    fn sample_along(&self, sampling: &Sampling<'_>, over: impl Into<ReduceOptions>) -> Result<Tensor> {
        Call::draw(self.masked(), Request::sample(over), sampling).run()
    }

    /// The `(tokens, log-probabilities)` of a [draw](Self::sample_along). The latter are `f32`, and the model's own:
    /// after masks, and before the temperature and the filters.
    fn sample_with_logprobs_along(
        &self,
        sampling: &Sampling<'_>,
        over: impl Into<ReduceOptions>,
    ) -> Result<(Tensor, Tensor)> {
        Call::draw(self.masked(), Request::sample(over).logprobs(0), sampling).run_with(Second::Logprobs)
    }

    /// The elements at `indices` along `axis`, such as those of a top-k. An index out of range gives NaN, or an
    /// integer with all bits set.
    fn take_along(&self, indices: &Tensor, axis: impl Axis) -> Result<Tensor> {
        Call::gather(self.masked(), indices, axis, |count| Request::take_along_axis(count, axis))?.run()
    }

    /// The log-probabilities at `indices` along `axis`, as at least `f32`. No others are written.
    fn log_softmax_at_along(&self, indices: &Tensor, axis: impl Axis) -> Result<Tensor> {
        Call::gather(self.masked(), indices, axis, |count| Request::log_softmax_at(count, axis))?.run()
    }

    reductions! {
        /// The sum: of integers as `i64`, modulo 2<sup>64</sup>, and of floats as at least `f32`. A sum of floats is
        /// the true value, rounded once.
        fn sum_along: Sum;

        /// The product, in the type of a [sum](Self::sum_along).
        fn prod_along: Prod;

        /// The mean: of floats in their own type, and of integers as `f64`.
        fn mean_along: Mean;

        /// The variance: of floats as at least `f32`, and of integers as `f64`. It divides by the count. candle's `var`
        /// divides by one less, as this does with a [`correction`](ReduceOptions::correction) of 1.
        fn var_along: Var;

        /// The standard deviation: the square root of the [variance](Self::var_along).
        fn std_along: Std;

        /// log Σ exp(x) of floats, from one pass, as at least `f32`.
        fn logsumexp_along: LogSumExp;

        /// How many elements differ from 0, as `i64`.
        fn count_nonzero_along: CountNonzero;

        /// The smallest value.
        fn min_along: Min;

        /// The largest value.
        fn max_along: Max;

        /// 1 if any element differs from 0, and otherwise 0.
        fn any_along: Any;

        /// 1 if every element differs from 0, and otherwise 0.
        fn all_along: All;
    }

    /// A norm of floats, as at least `f32`.
    fn vector_norm_along(&self, norm: Norm, over: impl Into<ReduceOptions>) -> Result<Tensor> {
        Call::new(self.masked(), Request::reduce(ReduceOp::Norm(norm), over)).run()
    }

    /// The smallest and the largest value, from one pass. The two are views of one tensor.
    fn min_max_along(&self, over: impl Into<ReduceOptions>) -> Result<(Tensor, Tensor)> {
        pair(self.masked(), Request::reduce(ReduceOp::MinMax, over))
    }

    /// The mean and the [variance](Self::var_along), from one pass. The two are views of one tensor.
    fn mean_var_along(&self, over: impl Into<ReduceOptions>) -> Result<(Tensor, Tensor)> {
        pair(self.masked(), Request::reduce(ReduceOp::MeanVar, over))
    }

    /// Any reduction, with any type of result that [`Request::output`] lists for it, such as the sum of `bf16` as `bf16`.
    fn reduce_along(
        &self,
        op: ReduceOp,
        dtype: candle_core::DType,
        over: impl Into<ReduceOptions>,
    ) -> Result<Tensor> {
        Call::new(self.masked(), Request::reduce(op, over).output(dtype::from_candle(dtype)?)).run()
    }
}

impl TensorExt for Tensor {
    fn masked(&self) -> Masked<'_> {
        Masked { data: self, exclusions: Vec::new() }
    }
}

impl TensorExt for Masked<'_> {
    fn masked(&self) -> Masked<'_> {
        self.clone()
    }
}

/// A call that gives indices.
fn selection(input: Masked<'_>, request: Request) -> Call<'_> {
    Call::new(input, request.output(DType::U32))
}

/// The values and the indices of a selection.
fn winners(input: Masked<'_>, request: Request) -> Result<(Tensor, Tensor)> {
    let (indices, values) = selection(input, request).run_with(Second::Values)?;
    Ok((values, indices))
}

/// The two results that `request` writes along an extra last axis.
fn pair(input: Masked<'_>, request: Request) -> Result<(Tensor, Tensor)> {
    let pairs = Call::new(input, request).run()?;
    Ok((pairs.get_on_dim(D::Minus1, 0)?, pairs.get_on_dim(D::Minus1, 1)?))
}
