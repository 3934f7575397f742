//! An operation with its options, as a value.

use crate::axes::{Axes, AxisSet};
use crate::backend::{Capabilities, Capability, Geometry, Needs, Operation, Problem};
use crate::shard::check_packable;
use crate::{
    ArgOptions, Axis, Backend, BinaryOp, DType, Direction, Error, MaskedLayout, NanPolicy, Order, ReduceOp,
    ReduceOptions, Result, TieBreak,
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
}

/// What the output holds, besides an operation's usual results or in their place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Plain,
    WithStatus,
    Packed { offset: u64 },
    TopKShard { offset: u64 },
    SumShard,
    Apart,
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
    pub fn greedy(over: impl Into<ArgOptions>) -> Self {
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
        }
    }

    /// Asks for an output of this type. A plan refuses one that the operation can't give.
    ///
    /// | Operation | By default | On request |
    /// |---|---|---|
    /// | argmax, argmin, top-k | `i64` | `i32`, `u32`, `u16`, `u8` |
    /// | sum, prod | The [wide](crate::Element::Wide) type | The input's, for `f16` and `bf16`; `f64` for the sum of `f32` |
    /// | mean of floats | The input's | `f32`, for `f16` and `bf16`; `f64` for `f32` |
    /// | var, std, mean_var, norms, logsumexp and log_softmax_at of floats | The wide type | The input's |
    /// | mean, var, std and mean_var of integers and `bool` | `f64` | `f32` |
    /// | min, max, take_along_axis, the wrapping and the elementwise operations | The input's | |
    /// | any, all | `bool` | |
    /// | a greedy step | `u32` | |
    /// | count_nonzero, a merge of top-ks, and every shard | `i64` | |
    #[inline]
    pub fn output(self, dtype: DType) -> Self {
        Self { output: Some(dtype), ..self }
    }

    /// What has to run first, if this is a `log_softmax_at`.
    #[inline]
    pub(crate) fn normalizer(&self) -> Option<Self> {
        let operation = Operation::Reduce(ReduceOp::LogSumExp);
        matches!(self.operation, Operation::LogSoftmaxAt { .. }).then(|| Self {
            operation,
            form: Form::Apart,
            keepdim: false,
            output: None,
            ..self.clone()
        })
    }

    /// The axes that are reduced in an input of this rank.
    #[inline]
    pub(crate) fn axes(&self, rank: usize) -> Result<AxisSet> {
        self.axes.resolve(rank)
    }

    /// Checks that this can be computed of `input` on `device`, and simplifies it.
    #[inline]
    pub(crate) fn problem(
        &self,
        device: &impl Backend,
        dtype: DType,
        input: MaskedLayout<'_>,
        axes: AxisSet,
    ) -> Result<Problem> {
        if matches!(self.operation, Operation::Elementwise(_)) && !input.data.is_contiguous() {
            return Err(Error::InvalidLayout(
                "an elementwise plan is built from the contiguous layout of its result".into(),
            ));
        }
        let correction = f64::from_bits(self.correction);
        if !(0.0..f64::INFINITY).contains(&correction) {
            return Err(Error::InvalidArgument(format!(
                "the correction is {correction}, not a number from 0 up"
            )));
        }
        let given = input.exclusions.capabilities()?;
        let by_index = [Capability::Lengths, Capability::BitMask, Capability::Segments];
        let needs = Needs {
            indices: self.operation.gives_indices() || by_index.into_iter().any(|kind| given.contains(kind)),
            in_order: self.operation.takes_indices(),
            one_repeat: (self.operation.ignores_repeats() && given == Capabilities::NONE)
                .then_some(self.order.tie),
        };
        let mut problem = Problem {
            operation: self.operation,
            geometry: Geometry::new(input.data, axes, needs),
            dtype,
            output: self.output_dtype(dtype)?,
            order: self.order,
            needs: given,
            shard_offset: 0,
            segments: input.exclusions.segments,
            correction,
        };
        self.add_form(&mut problem, axes)?;
        self.check_length(&problem, axes)?;
        if problem.needs != Capabilities::NONE {
            self.check_options(&mut problem, device, axes)?;
        }
        Ok(problem)
    }

    #[inline]
    fn output_dtype(&self, input: DType) -> Result<DType> {
        let (what, only) = match self.form {
            Form::Plain | Form::Apart => return self.operation.output_dtype(input, self.output),
            Form::WithStatus => ("a greedy step", DType::U32),
            Form::SumShard if !input.is_float() => {
                return Err(Error::InvalidArgument(format!(
                    "sum_shard needs floats, not {input}; sums of integers add up as they are"
                )));
            }
            Form::Packed { .. } | Form::TopKShard { .. } | Form::SumShard => ("a shard", DType::I64),
        };
        match self.output {
            Some(other) if other != only => {
                Err(Error::InvalidArgument(format!("{what} gives {only}, not {other}")))
            }
            _ => Ok(only),
        }
    }

    /// Notes in `problem` the options that change what its output holds.
    #[inline]
    fn add_form(&self, problem: &mut Problem, axes: AxisSet) -> Result<()> {
        let is_sum = matches!(self.operation, Operation::Reduce(ReduceOp::Sum | ReduceOp::Mean));
        // No plain sum of `f32` has the digits of an `f64`.
        if is_sum
            && problem.dtype.is_float()
            && (!self.fast || problem.output.size() > problem.dtype.wide().size())
        {
            problem.needs = problem.needs.with(Capability::ExactSum);
        }
        if self.unsorted && self.operation != Operation::Arg {
            if self.form != Form::Plain || self.operation == Operation::MergeTopK {
                return Err(Error::InvalidArgument(
                    "the top-k of a shard is always sorted, since a merge needs that".into(),
                ));
            }
            problem.needs = problem.needs.with(Capability::Unsorted);
        }
        let end = |offset: u64| offset.saturating_add(problem.geometry.index_end() as u64);
        let (capability, offset) = match self.form {
            Form::Plain => return Ok(()),
            Form::WithStatus => (Capability::Status, 0),
            Form::SumShard => (Capability::SumShard, 0),
            Form::Apart => (Capability::Apart, 0),
            Form::Packed { offset } => {
                axes.single("a packed shard")?;
                check_packable(problem.dtype, end(offset))?;
                (Capability::Packed, offset)
            }
            Form::TopKShard { offset } => {
                check_indexable(end(offset), DType::I64, true)?;
                (Capability::TopKShard, offset)
            }
        };
        (problem.needs, problem.shard_offset) = (problem.needs.with(capability), offset);
        Ok(())
    }

    /// Refuses slices that are too short or too long for the output, or that have more axes than the operation takes.
    #[inline]
    fn check_length(&self, problem: &Problem, axes: AxisSet) -> Result<()> {
        let (len, is_topk) = (problem.geometry.index_end(), matches!(self.operation, Operation::TopK { .. }));
        let is_shard = problem.needs(Capability::Packed) || problem.needs(Capability::TopKShard);
        if len == 0 && self.operation.needs_an_element() && problem.segments.is_none() && !is_shard {
            return Err(Error::EmptyReduction);
        }
        if self.operation.gives_indices() {
            check_indexable(len as u64, problem.output, problem.is_masked() || problem.segments.is_some())?;
        }
        if is_topk || self.operation.takes_indices() {
            let (axis, k) = (axes.single(self.operation)?, problem.k());
            if is_topk && k > len && !is_shard {
                return Err(Error::InvalidArgument(format!(
                    "k is {k}, but axis {axis} has only {len} elements"
                )));
            }
        }
        Ok(())
    }

    /// Refuses an option that doesn't suit the operation or its axes, or that the backend has not opted into.
    fn check_options(&self, problem: &mut Problem, device: &impl Backend, axes: AxisSet) -> Result<()> {
        let refuse = |cause: &str| Err(Error::InvalidArgument(cause.into()));
        match (self.operation, self.form, problem.segments) {
            (Operation::Elementwise(_), ..) => {
                return refuse("an elementwise operation takes no mask, lengths or segments");
            }
            (Operation::MergeTopK | Operation::Take { .. }, ..) => {
                return refuse(&format!("{} takes no mask, lengths or segments", self.operation));
            }
            (Operation::TopK { .. } | Operation::LogSoftmaxAt { .. }, _, Some(_)) => {
                return refuse(&format!("{} takes no segments", self.operation));
            }
            (_, Form::WithStatus, Some(_)) => return refuse("a greedy step takes no segments"),
            (_, Form::Packed { .. }, Some(_)) => return refuse("a packed shard takes no segments"),
            (Operation::Reduce(_) | Operation::LogSoftmaxAt { .. }, ..) if problem.is_masked() => {
                problem.needs = problem.needs.with(Capability::MaskedReduce);
            }
            _ => {}
        }
        for (capability, what) in [
            (Capability::Lengths, "a length for each row"),
            (Capability::BitMask, "a bit mask"),
            (Capability::Segments, "a cut into segments"),
        ] {
            if problem.needs(capability) {
                axes.single(what)?;
            }
        }
        Capability::PLANNED
            .into_iter()
            .filter(|&each| problem.needs(each))
            .try_for_each(|each| require(device, each))
    }
}

/// Refuses a capability that the backend has not opted into.
pub(crate) fn require(device: &impl Backend, capability: Capability) -> Result<()> {
    if device.supports(capability) {
        return Ok(());
    }
    let remedy =
        if capability == Capability::ExactSum { "; `ReduceOptions::fast` asks for a plain sum" } else { "" };
    Err(Error::Unsupported(format!("{} lacks the {capability:?} capability{remedy}", device.describe())))
}

/// Refuses an index type with too few values for `len` elements. A masked unsigned one spares its maximum.
#[inline]
fn check_indexable(len: u64, index: DType, masked: bool) -> Result<()> {
    let highest =
        if index.is_signed_integer() { index.ones() >> 1 } else { index.ones() - u64::from(masked) };
    if len > highest + 1 { Err(Error::IndexTooNarrow { index, len }) } else { Ok(()) }
}
