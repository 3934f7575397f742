//! The plan for a reduction to a value.

use std::marker::PhantomData;
use std::ops::Deref;

use super::bind::{Argument, OutputForm};
use super::{Determinism, Plan, Workspace};
use crate::backend::{Geometry, Operands, ReduceProblem, Role};
use crate::{
    Backend, DType, Element, Error, Layout, Reduce, ReduceOp, ReduceOptions, Result, Tensor, TensorView,
    TensorViewMut,
};

/// A [`Plan`] that reduces elements of type `T` to values of type `O`.
#[derive(Debug)]
pub struct ReducePlan<T, O, B: Backend> {
    plan: Plan<B>,
    problem: ReduceProblem,
    input: Layout,
    form: OutputForm,
    types: PhantomData<fn(T) -> O>,
}

impl<T: Element, O: Element, B: Reduce<T>> ReducePlan<T, O, B> {
    /// Plans `op`. The output type `O` is `bool` for any and all, and otherwise `T`; a sum, product or
    /// mean is widened by making it [`T::Wide`](Element::Wide).
    pub fn new(device: &B, input: &Layout, op: ReduceOp, options: &ReduceOptions) -> Result<Self> {
        let (dtype, output) = (T::DTYPE, O::DTYPE);
        let op = check_types(op, dtype, output)?;
        let axes = options.axes.resolve(input.rank())?;
        let geometry = Geometry::new(input, axes, false);
        if geometry.is_empty() && matches!(op, ReduceOp::Min | ReduceOp::Max | ReduceOp::MinMax) {
            return Err(Error::EmptyReduction);
        }
        let rounds = dtype.is_float() && matches!(op, ReduceOp::Sum | ReduceOp::Prod | ReduceOp::Mean);
        let determinism = if rounds { Determinism::PerDevice } else { Determinism::Exact };
        let (form, shape) = OutputForm::reduced(input.shape(), axes, options.keepdim, op == ReduceOp::MinMax);
        let problem = ReduceProblem { geometry, op, dtype, output, nan: options.nan };
        let plan = Plan::new(device, &shape, determinism, || device.prepare_reduce(&problem))?;
        Ok(Self { plan, problem, input: input.clone(), form, types: PhantomData })
    }

    /// Queues one run.
    pub fn run(
        &self,
        input: &TensorView<'_, T, B>,
        output: &mut TensorViewMut<'_, O, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.check(input, output, workspace)?;
        // SAFETY: just checked, and the output is borrowed uniquely.
        unsafe { self.launch(input, &output.inner, workspace) }
    }

    /// Checks the arguments of a run, and runs nothing.
    pub fn check(
        &self,
        input: &TensorView<'_, T, B>,
        output: &TensorViewMut<'_, O, B>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        let (input, output) = (Argument::of("input", input), Argument::of("output", &output.inner));
        input.check_matches(&self.input)?;
        output.check_shape(self.plan.output_shape())?;
        self.plan.check_memory(&[Some(input)], [Some(output), None], workspace)
    }

    pub(crate) fn run_once(
        input: &TensorView<'_, T, B>,
        op: ReduceOp,
        options: &ReduceOptions,
    ) -> Result<Tensor<O, B>> {
        let this = Self::new(&input.device, &input.layout, op, options)?;
        let output = Tensor::uninit(this.plan.output.clone(), &input.device)?;
        // SAFETY: the plan was built from this input, and the output is new, with the planned shape.
        unsafe { this.launch(input, &output, &mut this.plan.workspace()?) }?;
        Ok(output)
    }

    /// # Safety
    ///
    /// The arguments would pass [`check`](Self::check), and the caller has sole use of `output`.
    unsafe fn launch(
        &self,
        input: &TensorView<'_, T, B>,
        output: &TensorView<'_, O, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        let Some(prepared) = &self.plan.prepared else { return Ok(()) };
        let geometry = &self.problem.geometry;
        let output = Argument::of("output", output).output(geometry, self.input.shape(), self.form);
        let mut operands = Operands::new(Argument::of("input", input).input(geometry), output.operand());
        operands.set(Role::Workspace, workspace.operand());
        // SAFETY: the kernel was prepared for this problem, and the operands walk views that fit it.
        unsafe { self.plan.device.launch_reduce(&self.problem, &prepared.kernel, &operands) }
    }
}

/// Refuses types that `op` doesn't have, and gives the operation that a backend is asked for.
fn check_types(op: ReduceOp, input: DType, output: DType) -> Result<ReduceOp> {
    let refuse = |cause: String| Err(Error::InvalidArgument(cause));
    let allowed = match (op, input, output) {
        (ReduceOp::Sum, DType::Bool, DType::Bool) => return refuse("a sum of bool must be widened".into()),
        (ReduceOp::Prod, DType::Bool, DType::Bool) => return Ok(ReduceOp::All),
        (ReduceOp::Mean, ..) if !input.is_float() => {
            return refuse(format!("mean needs floats, not {input}"));
        }
        (ReduceOp::Sum | ReduceOp::Prod | ReduceOp::Mean, ..) => output == input || output == input.wide(),
        (ReduceOp::Min | ReduceOp::Max | ReduceOp::MinMax, ..) => output == input,
        (ReduceOp::Any | ReduceOp::All, ..) => output == DType::Bool,
    };
    if allowed { Ok(op) } else { refuse(format!("{op:?} of {input} can't give {output}")) }
}

impl<T, O, B: Backend> Deref for ReducePlan<T, O, B> {
    type Target = Plan<B>;

    fn deref(&self) -> &Plan<B> {
        &self.plan
    }
}
