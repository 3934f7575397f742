//! Checking a request against an input and a device, and making a problem of it.

use super::{Form, Request};
use crate::axes::AxisSet;
use crate::backend::{Capabilities, Capability, Geometry, Needs, Operation, Problem};
use crate::sampling::MAX_TOKENS;
use crate::shard::check_packable;
use crate::{Backend, DType, Error, MaskedLayout, NanPolicy, ReduceOp, Result};

impl Request {
    /// Checks that this can be computed of `input` on `device`, and simplifies it.
    #[inline]
    pub(crate) fn problem(
        &self,
        device: &impl Backend,
        dtype: DType,
        input: MaskedLayout<'_>,
        axes: AxisSet,
    ) -> Result<Problem> {
        self.check_operation(dtype, input)?;
        let correction = f64::from_bits(self.correction);
        if !(0.0..f64::INFINITY).contains(&correction) {
            return Err(Error::InvalidArgument(format!(
                "the correction is {correction}, not a number from 0 up"
            )));
        }
        let given = input.exclusions.capabilities()?;
        let by_index = [Capability::Lengths, Capability::BitMask, Capability::Segments];
        let is_draw = self.operation == Operation::Sample;
        let needs = Needs {
            indices: self.operation.gives_indices()
                || self.custom.is_some()
                || by_index.into_iter().any(|kind| given.contains(kind)),
            in_order: self.operation.takes_indices() || is_draw,
            row_numbers: is_draw,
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
            custom: self.custom.clone(),
        };
        self.add_form(&mut problem, axes)?;
        self.check_length(&problem, axes)?;
        let len = problem.geometry.len();
        if let Some(top) = self.logprobs.filter(|&top| top > len) {
            return Err(Error::InvalidArgument(format!(
                "a row of {len} logits doesn't have the best {top} tokens"
            )));
        }
        if problem.needs != Capabilities::NONE {
            self.check_options(&mut problem, device, axes)?;
        }
        Ok(problem)
    }

    /// Refuses what only one operation has a rule about.
    #[inline]
    fn check_operation(&self, dtype: DType, input: MaskedLayout<'_>) -> Result<()> {
        match (self.operation, &self.custom) {
            (operation, _) if self.logprobs.is_some() && operation != Operation::Sample => Err(
                Error::InvalidArgument(format!("only sampling gives log-probabilities too, not {operation}")),
            ),
            (Operation::Elementwise(_), _) if !input.data.is_contiguous() => Err(Error::InvalidLayout(
                "an elementwise plan is built from the contiguous layout of its result".into(),
            )),
            (_, Some(custom)) if self.order.nan == NanPolicy::Ignore => Err(Error::InvalidArgument(format!(
                "{custom} takes no NaN policy; to leave a NaN out, lift it to the identity"
            ))),
            (_, Some(custom)) => custom.check(dtype),
            _ => Ok(()),
        }
    }

    #[inline]
    fn output_dtype(&self, input: DType) -> Result<DType> {
        let (what, only) = match self.form {
            Form::Plain | Form::SplitLogSumExp | Form::Follower => match &self.custom {
                Some(custom) => ("this reduction", custom.output),
                None => return self.operation.output_dtype(input, self.output),
            },
            Form::WithStatus => ("a decode step", self.operation.output_dtype(input, Some(DType::U32))?),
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
            Form::Plain | Form::Follower => return Ok(()),
            Form::WithStatus => (Capability::Status, 0),
            Form::SumShard => (Capability::SumShard, 0),
            Form::SplitLogSumExp => (Capability::SplitLogSumExp, 0),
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
        if self.operation == Operation::Sample {
            let axis = axes.single(self.operation)?;
            if len > MAX_TOKENS {
                return Err(Error::InvalidArgument(format!(
                    "axis {axis} has {len} logits, but sampling takes at most {MAX_TOKENS}"
                )));
            }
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
            (Operation::TopK { .. } | Operation::LogSoftmaxAt { .. } | Operation::Sample, _, Some(_)) => {
                return refuse(&format!("{} takes no segments", self.operation));
            }
            (_, Form::WithStatus, Some(_)) => return refuse("a greedy step takes no segments"),
            (_, Form::Packed { .. }, Some(_)) => return refuse("a packed shard takes no segments"),
            (Operation::Reduce(_) | Operation::Custom | Operation::LogSoftmaxAt { .. }, ..)
                if problem.is_masked() =>
            {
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
