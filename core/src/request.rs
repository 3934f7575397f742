//! An operation with its options, as a value.

use crate::axes::{Axes, AxisSet};
use crate::backend::{Capabilities, Capability, Geometry, Needs, Operation, Problem};
use crate::shard::check_packable;
use crate::{
    ArgOptions, Backend, BinaryOp, DType, Direction, Error, MaskedLayout, NanPolicy, Order, ReduceOp,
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
}

/// What the output of an argmax or argmin holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Plain,
    WithStatus,
    Packed { offset: u64 },
}

impl Request {
    /// An argmax or an argmin.
    #[inline]
    pub fn arg(direction: Direction, over: impl Into<ArgOptions>) -> Self {
        let options = over.into();
        let order = options.order(direction);
        let ArgOptions { axes, keepdim, .. } = options;
        Self {
            operation: Operation::Arg,
            axes,
            keepdim,
            order,
            output: None,
            form: Form::Plain,
            correction: 0,
        }
    }

    /// The `k` best elements along one axis, best first.
    pub fn topk(k: usize, direction: Direction, over: impl Into<ArgOptions>) -> Self {
        Self { operation: Operation::TopK { k }, ..Self::arg(direction, over) }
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
        let ReduceOptions { axes, keepdim, nan, correction } = over.into();
        Self { correction, ..Self::unordered(Operation::Reduce(op), axes, keepdim, nan) }
    }

    /// An elementwise operation on integers. Its plan is built from the contiguous layout of the [result](crate::broadcast_shapes), and a run
    /// takes any two sides that broadcast to that.
    pub fn elementwise(op: BinaryOp) -> Self {
        Self::unordered(Operation::Elementwise(op), Axes::None, false, NanPolicy::default())
    }

    #[inline]
    fn unordered(operation: Operation, axes: Axes, keepdim: bool, nan: NanPolicy) -> Self {
        let order = Order { direction: Direction::Max, nan, tie: TieBreak::default() };
        Self { operation, axes, keepdim, order, output: None, form: Form::Plain, correction: 0 }
    }

    /// Asks for an output of this type. A plan refuses one that the operation can't give.
    ///
    /// | Operation | By default | On request |
    /// |---|---|---|
    /// | argmax, argmin, top-k | `i64` | `i32`, `u32`, `u16`, `u8` |
    /// | sum, prod | The [wide](crate::Element::Wide) type | The input's, for `f16` and `bf16` |
    /// | mean | The input's | `f32`, for `f16` and `bf16` |
    /// | mean_var | The [wide](crate::Element::Wide) type | |
    /// | min, max, the wrapping and the elementwise operations | The input's | |
    /// | any, all | `bool` | |
    /// | a greedy step | `u32` | |
    /// | a packed shard | `i64` | |
    #[inline]
    pub fn output(self, dtype: DType) -> Self {
        Self { output: Some(dtype), ..self }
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
        self.check_length(&mut problem, axes)?;
        if problem.needs != Capabilities::NONE {
            self.check_options(&mut problem, device, axes)?;
        }
        Ok(problem)
    }

    #[inline]
    fn output_dtype(&self, input: DType) -> Result<DType> {
        let (what, only) = match self.form {
            Form::Plain => return self.operation.output_dtype(input, self.output),
            Form::WithStatus => ("a greedy step", DType::U32),
            Form::Packed { .. } => ("a packed shard", DType::I64),
        };
        match self.output {
            Some(other) if other != only => {
                Err(Error::InvalidArgument(format!("{what} gives {only}, not {other}")))
            }
            _ => Ok(only),
        }
    }

    /// Refuses slices that are too short or too long for the output, and notes that output's form in `problem`.
    #[inline]
    fn check_length(&self, problem: &mut Problem, axes: AxisSet) -> Result<()> {
        let len = problem.geometry.index_end();
        match self.form {
            Form::Plain => {}
            Form::WithStatus => problem.needs = problem.needs.with(Capability::Status),
            Form::Packed { offset } => {
                axes.single("a packed shard")?;
                check_packable(problem.dtype, offset.saturating_add(len as u64))?;
                (problem.needs, problem.shard_offset) =
                    (problem.needs.with(Capability::Packed), offset as u32);
                return Ok(());
            }
        }
        if len == 0 && self.operation.needs_an_element() && problem.segments.is_none() {
            return Err(Error::EmptyReduction);
        }
        if self.operation.gives_indices() {
            check_indexable(len, problem.output, problem.is_masked() || problem.segments.is_some())?;
        }
        if let Operation::TopK { k } = self.operation {
            let axis = axes.single("top-k")?;
            if k > len {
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
            (Operation::TopK { .. }, _, Some(_)) => return refuse("top-k takes no segments"),
            (_, Form::WithStatus, Some(_)) => return refuse("a greedy step takes no segments"),
            (_, Form::Packed { .. }, Some(_)) => return refuse("a packed shard takes no segments"),
            (Operation::Reduce(_), ..) if problem.is_masked() => {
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
    Err(Error::Unsupported(format!("{} lacks the {capability:?} capability", device.describe())))
}

/// Refuses an index type with too few values for `len` elements. A masked unsigned one spares its maximum.
#[inline]
fn check_indexable(len: usize, index: DType, masked: bool) -> Result<()> {
    let highest =
        if index.is_signed_integer() { index.ones() >> 1 } else { index.ones() - u64::from(masked) };
    if len as u64 > highest + 1 { Err(Error::IndexTooNarrow { index, len: len as u64 }) } else { Ok(()) }
}
