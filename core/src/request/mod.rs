//! An operation with its options, as a value.

mod problem;

use std::sync::Arc;

pub(crate) use problem::require;

use crate::axes::{Axes, AxisSet};
use crate::backend::{Custom, Operation};
use crate::{
    ArgOptions, Axis, BinaryOp, DType, Direction, Element, NanPolicy, Order, ReduceOp, ReduceOptions,
    Reduction, Result, TieBreak,
};

/// What a [`Plan`](crate::Plan) is to compute: an operation, its axes and options, and the type of its output.
///
/// It is for code that learns these at run time. Where they are known, a method or a typed plan makes one itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Request {
    pub(crate) operation: Operation,
    pub(crate) keepdim: bool,
    axes: Axes,
    order: Order,
    output: Option<DType>,
    form: Form,
    /// The bits of an `f64`.
    correction: u64,
    unsorted: bool,
    fast: bool,
    custom: Option<Arc<Custom>>,
    /// If a draw has log-probabilities: how many of the best tokens come with them.
    logprobs: Option<usize>,
}

/// What the output holds, besides an operation's usual results or in their place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Plain,
    WithStatus,
    Packed {
        offset: u64,
    },
    TopKShard {
        offset: u64,
    },
    SumShard,
    SplitLogSumExp,
    /// A `log_softmax_at` whose normalizer is that of a draw.
    Follower,
}

impl Request {
    /// An argmax or an argmin.
    #[inline]
    pub fn arg(direction: Direction, over: impl Into<ArgOptions>) -> Self {
        let options = over.into();
        let order = options.order(direction);
        let ArgOptions { axes, keepdim, unsorted, .. } = options;
        Self { order, unsorted, ..Self::unordered(Operation::Arg, axes, keepdim, order.nan) }
    }

    /// The `k` best elements along one axis, best first unless they are not to be [sorted](ArgOptions::sorted).
    pub fn topk(k: usize, direction: Direction, over: impl Into<ArgOptions>) -> Self {
        Self { operation: Operation::TopK { k }, ..Self::arg(direction, over) }
    }

    /// The top-k of a shard whose first element has the global index `offset`; see [`TopK`](crate::TopK).
    pub fn topk_shard(offset: u64, k: usize, direction: Direction, over: impl Into<ArgOptions>) -> Self {
        Self { form: Form::TopKShard { offset }, ..Self::topk(k, direction, over) }
    }

    /// The [merge](crate::TopK::merge) of two top-ks. Its input is the values of one. A run also takes their
    /// [`indices`](crate::Arguments::indices), and the [`other`](crate::Arguments::other) top-k.
    pub fn merge_topk(direction: Direction, over: impl Into<ArgOptions>) -> Self {
        Self { operation: Operation::MergeTopK, ..Self::arg(direction, over) }
    }

    /// The elements at `count` [`indices`](crate::Arguments::indices) along one axis; see
    /// [`take_along_axis`](crate::TensorView::take_along_axis).
    pub fn take_along_axis(count: usize, axis: impl Axis) -> Self {
        Self::unordered(Operation::Take { count }, Axes::one(axis), false, NanPolicy::default())
    }

    /// The log-probabilities at `count` [`indices`](crate::Arguments::indices) along one axis; see
    /// [`log_softmax_at`](crate::TensorView::log_softmax_at).
    pub fn log_softmax_at(count: usize, over: impl Into<ReduceOptions>) -> Self {
        Self { operation: Operation::LogSoftmaxAt { count }, ..Self::reduce(ReduceOp::LogSumExp, over) }
    }

    /// The sum of a shard of floats, as the words of an [`ExactSum`](crate::ExactSum).
    pub fn sum_shard(over: impl Into<ReduceOptions>) -> Self {
        Self { form: Form::SumShard, fast: false, ..Self::reduce(ReduceOp::Sum, over) }
    }

    /// The decode step of a [`GreedyPlan`](crate::GreedyPlan).
    pub fn greedy_step(over: impl Into<ArgOptions>) -> Self {
        Self { form: Form::WithStatus, ..Self::arg(Direction::Max, over) }
    }

    /// The [packed](crate::ArgPlan::packed) winners of a shard whose first element has the global index `offset`.
    pub fn packed(offset: u64, direction: Direction, over: impl Into<ArgOptions>) -> Self {
        Self { form: Form::Packed { offset }, ..Self::arg(direction, over) }
    }

    /// A reduction to a value.
    #[inline]
    pub fn reduce(op: ReduceOp, over: impl Into<ReduceOptions>) -> Self {
        let ReduceOptions { axes, keepdim, nan, correction, fast } = over.into();
        Self { correction, fast, ..Self::unordered(Operation::Reduce(op), axes, keepdim, nan) }
    }

    /// A [`Reduction`] of your own.
    pub fn custom<T: Element, O: Element>(
        reduction: &Reduction<T, O>,
        over: impl Into<ReduceOptions>,
    ) -> Self {
        let ReduceOptions { axes, keepdim, nan, .. } = over.into();
        Self {
            custom: Some(Arc::clone(&reduction.custom)),
            ..Self::unordered(Operation::Custom, axes, keepdim, nan)
        }
    }

    /// A token from each row of logits; see [`sample`](crate::TensorView::sample). A run takes its
    /// [`sampling`](crate::Arguments::sampling).
    pub fn sample(over: impl Into<ReduceOptions>) -> Self {
        let ReduceOptions { axes, keepdim, nan, .. } = over.into();
        Self::unordered(Operation::Sample, axes, keepdim, nan)
    }

    /// The decode step of a [`SamplePlan`](crate::SamplePlan).
    pub fn sample_step(over: impl Into<ReduceOptions>) -> Self {
        Self { form: Form::WithStatus, ..Self::sample(over) }
    }

    /// Has a draw write its tokens' [`logprobs`](crate::Arguments::logprobs) too and, unless that is 0, the
    /// [`top`](crate::Arguments::top) best tokens of each row with theirs. Any other operation refuses this.
    pub fn logprobs(self, top: usize) -> Self {
        Self { logprobs: Some(top), ..self }
    }

    /// An elementwise operation on integers. Its plan is built from the contiguous layout of the [result](crate::broadcast_shapes), and a run
    /// takes any two sides that broadcast to that.
    pub fn elementwise(op: BinaryOp) -> Self {
        Self::unordered(Operation::Elementwise(op), Axes::None, false, NanPolicy::default())
    }

    #[inline]
    fn unordered(operation: Operation, axes: Axes, keepdim: bool, nan: NanPolicy) -> Self {
        let order = Order { direction: Direction::Max, nan, tie: TieBreak::default() };
        Self {
            operation,
            axes,
            keepdim,
            order,
            output: None,
            form: Form::Plain,
            correction: 0,
            unsorted: false,
            fast: false,
            custom: None,
            logprobs: None,
        }
    }

    /// Asks for an output of this type. A plan refuses one that the operation can't give.
    ///
    /// | Operation | By default | On request |
    /// |---|---|---|
    /// | argmax, argmin, top-k, sampling | `i64` | `i32`, `u32`, `u16`, `u8` |
    /// | sum, prod | The [wide](crate::Element::Wide) type | The input's, for `f16` and `bf16`; `f64` for the sum of `f32` |
    /// | mean of floats | The input's | `f32`, for `f16` and `bf16`; `f64` for `f32` |
    /// | var, std, mean_var, norms, logsumexp and log_softmax_at of floats | The wide type | The input's |
    /// | mean, var, std and mean_var of integers and `bool` | `f64` | `f32` |
    /// | min, max, take_along_axis, the wrapping and the elementwise operations | The input's | |
    /// | any, all | `bool` | |
    /// | a decode step | `u32` | |
    /// | a reduction of your own | Its own | |
    /// | count_nonzero, a merge of top-ks, and every shard | `i64` | |
    #[inline]
    pub fn output(self, dtype: DType) -> Self {
        Self { output: Some(dtype), ..self }
    }

    /// The logsumexp that has to run first, if this gives log-probabilities.
    #[inline]
    pub(crate) fn normalizer(&self) -> Option<Self> {
        let is_gather =
            matches!(self.operation, Operation::LogSoftmaxAt { .. }) && self.form != Form::Follower;
        (is_gather || self.logprobs.is_some()).then(|| {
            self.related(Operation::Reduce(ReduceOp::LogSumExp), Form::SplitLogSumExp, self.order.nan)
        })
    }

    /// What has to run after a draw whose tokens have the type `index`, for its log-probabilities.
    pub(crate) fn followers(&self, index: DType) -> Vec<Self> {
        let Some(top) = self.logprobs else { return Vec::new() };
        let gather = |count, nan| self.related(Operation::LogSoftmaxAt { count }, Form::Follower, nan);
        // A NaN is drawn only from a broken row, whose log-probability is NaN under either policy.
        let mut followers = vec![gather(1, NanPolicy::Propagate)];
        if top > 0 {
            let best = self.related(Operation::TopK { k: top }, Form::Plain, self.order.nan);
            followers.extend([best.output(index), gather(top, self.order.nan)]);
        }
        followers
    }

    /// Another operation along the same axes.
    fn related(&self, operation: Operation, form: Form, nan: NanPolicy) -> Self {
        Self { form, ..Self::unordered(operation, self.axes.clone(), false, nan) }
    }

    /// The axes that are reduced in an input of this rank.
    #[inline]
    pub(crate) fn axes(&self, rank: usize) -> Result<AxisSet> {
        self.axes.resolve(rank)
    }
}
