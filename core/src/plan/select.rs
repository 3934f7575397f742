//! What the plans that pick elements have in common: argmax, argmin, top-k, greedy decoding and shards.

use std::fmt;

use super::bind::{Argument, OutputForm};
use super::{Determinism, Plan, Workspace};
use crate::axes::AxisSet;
use crate::backend::{ArgProblem, Bound, Capability, Dim, Geometry, Operand, Operands, Prepared, Role};
use crate::layout::PerAxis;
use crate::masked::Mask;
use crate::shard::check_packable;
use crate::{
    ArgOptions, ArgReduce, Backend, DType, Direction, Element, Error, Layout, Masked, MaskedLayout, Result,
    Tensor, TopK,
};

type Prepare<B> = fn(&B, &ArgProblem) -> Result<Prepared<<B as Backend>::Kernel>>;
type Launch<B> =
    unsafe fn(&B, &ArgProblem, &<B as Backend>::Kernel, &Operands<'_, <B as Backend>::Handle>) -> Result<()>;

/// What each slice gives.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Winners {
    One,
    OneWithStatus,
    OnePacked { offset: u64 },
    Top(usize),
}

/// The arguments that a run writes, and the status word that it copies.
pub(crate) struct Outputs<'a, B: Backend> {
    pub(super) indices: Argument<'a, B>,
    pub(super) values: Option<Argument<'a, B>>,
    pub(super) status: Option<Argument<'a, B>>,
}

pub(crate) struct Selection<B: Backend> {
    pub(super) plan: Plan<B>,
    problem: ArgProblem,
    launch: Launch<B>,
    input: Layout,
    axes: AxisSet,
    form: OutputForm,
}

impl<B: Backend> Selection<B> {
    /// A selection by [`ArgReduce`], of one winner in any of its forms.
    #[inline]
    pub(crate) fn best<T: Element>(
        device: &B,
        input: MaskedLayout<'_>,
        (direction, options): (Direction, &ArgOptions),
        winners: Winners,
        output: DType,
    ) -> Result<Self>
    where
        B: ArgReduce<T>,
    {
        let family = (B::prepare_arg as Prepare<B>, B::launch_arg as Launch<B>);
        Self::new::<T>(device, input, (direction, options), winners, output, family)
    }

    /// A selection by [`TopK`].
    pub(crate) fn top<T: Element>(
        device: &B,
        input: MaskedLayout<'_>,
        (direction, options): (Direction, &ArgOptions),
        k: usize,
        output: DType,
    ) -> Result<Self>
    where
        B: TopK<T>,
    {
        let family = (B::prepare_topk as Prepare<B>, B::launch_topk as Launch<B>);
        Self::new::<T>(device, input, (direction, options), Winners::Top(k), output, family)
    }

    #[inline]
    fn new<T: Element>(
        device: &B,
        input: MaskedLayout<'_>,
        (direction, options): (Direction, &ArgOptions),
        winners: Winners,
        output: DType,
        (prepare, launch): (Prepare<B>, Launch<B>),
    ) -> Result<Self> {
        let axes = options.axes.resolve(input.data.rank())?;
        let geometry = Geometry::new(input.data, axes, true);
        let len = geometry.len();
        let order = options.order(direction);
        let mut problem =
            ArgProblem { geometry, dtype: T::DTYPE, output, order, k: 1, needs: 0, shard_offset: 0 };
        let mut require = |capability: Capability| {
            problem.needs |= 1 << capability as u8;
            if device.supports(capability) {
                return Ok(());
            }
            Err(Error::Unsupported(format!("{} lacks the {capability:?} capability", device.describe())))
        };

        if input.lengths {
            axes.single("a length for each row")?;
            require(Capability::Lengths)?;
        }
        if let Some(mask) = input.mask {
            if mask == Capability::BitMask {
                axes.single("a bit mask")?;
            }
            require(mask)?;
        }
        if winners == Winners::OneWithStatus {
            require(Capability::Status)?;
        }
        if let Winners::OnePacked { offset } = winners {
            axes.single("a packed shard")?;
            check_packable::<T>(offset.saturating_add(len as u64))?;
            require(Capability::Packed)?;
            problem.shard_offset = offset as u32;
        } else {
            check_indexable(len, output, problem.is_masked())?;
        }

        let (form, shape) = if let Winners::Top(k) = winners {
            let axis = axes.single("top-k")?;
            if k > len {
                return Err(Error::InvalidArgument(format!(
                    "k is {k}, but axis {axis} has only {len} elements"
                )));
            }
            problem.k = k;
            let mut shape = PerAxis::from_slice(input.data.shape());
            shape[axis] = k;
            (OutputForm { removed: AxisSet::EMPTY, slots: Some(axis) }, shape)
        } else {
            OutputForm::reduced(input.data.shape(), axes, options.keepdim, winners == Winners::OneWithStatus)
        };
        let plan = Plan::new(device, &shape, Determinism::Exact, || prepare(device, &problem))?;
        Ok(Self { plan, problem, launch, input: input.data.clone(), axes, form })
    }

    /// The shape of the values: that of the indices, less the axis that pairs each with a status word.
    fn values_shape(&self) -> &[usize] {
        let shape = self.plan.output_shape();
        &shape[..shape.len() - usize::from(self.problem.needs(Capability::Status))]
    }

    pub(super) fn check<T: Element>(
        &self,
        input: Masked<'_, T, B>,
        outputs: &Outputs<'_, B>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        let data = Argument::of("input", input.data);
        data.check_matches(&self.input)?;
        outputs.indices.check_shape(self.plan.output_shape())?;
        if let Some(values) = outputs.values {
            values.check_shape(self.values_shape())?;
        }
        if let Some(status) = outputs.status.filter(|status| status.layout.len() != 1) {
            status.check_shape(&[])?;
        }
        let [lengths, mask] = self.check_exclusions(input)?;
        self.plan.check_memory(
            &[Some(data), lengths, mask, outputs.status],
            [Some(outputs.indices), outputs.values],
            workspace,
        )
    }

    /// Checks that `input` has the lengths and mask that were planned, in shapes that fit.
    fn check_exclusions<'a, T: Element>(
        &self,
        input: Masked<'a, T, B>,
    ) -> Result<[Option<Argument<'a, B>>; 2]> {
        let given = input.layout();
        for capability in [Capability::Lengths, Capability::BoolMask, Capability::BitMask] {
            let has = given.mask == Some(capability) || (given.lengths && capability == Capability::Lengths);
            if has != self.problem.needs(capability) {
                let (plan, run) = if has { ("without", "has") } else { ("with", "lacks") };
                return Err(Error::InvalidArgument(format!(
                    "the plan was built {plan} {capability:?}, which this input {run}"
                )));
            }
        }
        let mut shape: arrayvec::ArrayVec<_, { crate::MAX_RANK }> =
            self.input.shape().iter().copied().collect();
        match input.mask {
            Some(Mask::Bools(mask)) => mask.layout.check_broadcasts_to(&shape)?,
            Some(Mask::Bits(words)) => {
                let axis = self.axes.single("a bit mask")?;
                let own_axis = (axis + words.rank()).checked_sub(shape.len());
                let (needed, found) =
                    (shape[axis].div_ceil(32), own_axis.map_or(1, |own| words.shape()[own]));
                shape[axis] = needed.max(found);
                if found < needed || words.layout.check_broadcasts_to(&shape).is_err() {
                    return Err(Error::shape_mismatch("bit mask", &shape, words.shape()));
                }
            }
            None => {}
        }
        if let Some(lengths) = input.lengths {
            shape.remove(self.axes.single("a length for each row")?);
            lengths.layout.check_broadcasts_to(&shape)?;
        }
        let mask = input.mask.map(Mask::argument);
        Ok([input.lengths.map(|lengths| Argument::of("lengths", lengths)), mask])
    }

    fn bind_mask<'a>(&self, mask: Mask<'a, B>) -> Bound<'a, B::Handle> {
        let (geometry, shape) = (&self.problem.geometry, self.input.shape());
        let argument = mask.argument();
        let stride = |axis| argument.layout.broadcast_stride(axis, shape.len());
        let mut bound = argument.broadcast(geometry, shape);
        if let Mask::Bools(_) = mask {
            bound.base =
                bound.base.wrapping_add_signed(geometry.reduced.walk(shape, stride, &mut bound.along));
        } else if let Ok(axis) = self.axes.single("a bit mask") {
            bound.along.push(Dim::new(geometry.len().div_ceil(32), stride(axis)));
        }
        bound
    }

    /// # Safety
    ///
    /// The arguments would pass [`check`](Self::check), and the caller has sole use of the outputs.
    #[inline]
    pub(super) unsafe fn launch<T: Element>(
        &self,
        input: Masked<'_, T, B>,
        outputs: &Outputs<'_, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        let Some(prepared) = &self.plan.prepared else { return Ok(()) };
        let (geometry, shape) = (&self.problem.geometry, self.input.shape());
        let indices = outputs.indices.output(geometry, shape, self.form);
        let mut operands =
            Operands::new(Argument::of("input", input.data).input(geometry), indices.operand());

        let (values, lengths, mask);
        if let Some(argument) = outputs.values {
            let slots = self.form.slots.filter(|_| outputs.status.is_none());
            values = argument.output(geometry, shape, OutputForm { slots, ..self.form });
            operands.set(Role::Values, Some(values.operand()));
        }
        if let Some(view) = input.lengths {
            let stride = |axis| view.layout.broadcast_stride(self.axes.renumber(axis), shape.len() - 1);
            lengths = Argument::of("lengths", view).across(geometry, shape, stride);
            operands.set(Role::Lengths, Some(lengths.operand()));
        }
        if let Some(view) = input.mask {
            mask = self.bind_mask(view);
            operands.set(Role::Mask, Some(mask.operand()));
        }
        operands.set(
            Role::Status,
            outputs.status.map(|status| Operand::fixed(status.handle, status.layout.offset())),
        );
        operands.set(Role::Workspace, workspace.operand());
        // SAFETY: the kernel was prepared for this problem. Each operand walks the elements of a view of
        // the right shape on this device, and the workspace is this plan's, borrowed uniquely.
        unsafe { (self.launch)(&self.plan.device, &self.problem, &prepared.kernel, &operands) }
    }

    /// Runs once into a fresh output of the planned type `I`, on the input that this was built from.
    #[inline]
    pub(crate) fn run_fresh<T: Element, I: Element>(
        &self,
        input: Masked<'_, T, B>,
        values: Option<&Tensor<T, B>>,
    ) -> Result<Tensor<I, B>> {
        assert_eq!(I::DTYPE, self.problem.output);
        if self.problem.is_masked() {
            for argument in self.check_exclusions(input)?.into_iter().flatten() {
                argument.check_device(&self.plan.device)?;
            }
        }
        let indices = Tensor::uninit(self.plan.output.clone(), &self.plan.device)?;
        let values = values.map(|values| Argument::of("values", values));
        let outputs = Outputs { indices: Argument::of("indices", &indices), values, status: None };
        // SAFETY: the plan was built from this input, and the outputs are new, with the planned shape.
        unsafe { self.launch(input, &outputs, &mut self.plan.workspace()?) }?;
        Ok(indices)
    }

    /// [`run_fresh`](Self::run_fresh), for the values too.
    pub(crate) fn run_fresh_with_values<T: Element, I: Element>(
        &self,
        input: Masked<'_, T, B>,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        let values = Tensor::uninit(self.plan.output.clone(), &self.plan.device)?;
        let indices = self.run_fresh(input, Some(&values))?;
        Ok((values, indices))
    }
}

impl<'a, B: Backend> Mask<'a, B> {
    fn argument(self) -> Argument<'a, B> {
        match self {
            Self::Bools(mask) => Argument::of("mask", mask),
            Self::Bits(words) => Argument::of("bit mask", words),
        }
    }
}

/// Refuses an empty slice, and an index type with too few values. A masked unsigned one spares its maximum.
#[inline]
fn check_indexable(len: usize, index: DType, masked: bool) -> Result<()> {
    let Some(last) = (len as u64).checked_sub(1) else { return Err(Error::EmptyReduction) };
    let highest =
        if index.is_signed_integer() { index.ones() >> 1 } else { index.ones() - u64::from(masked) };
    if last > highest { Err(Error::IndexTooNarrow { index, len: len as u64 }) } else { Ok(()) }
}

impl<B: Backend> fmt::Debug for Selection<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plan.fmt(f)
    }
}
