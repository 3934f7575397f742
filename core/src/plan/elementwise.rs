//! The plan for an elementwise operation on integers.

use std::marker::PhantomData;
use std::ops::Deref;

use super::bind::Argument;
use super::{Determinism, Plan, Workspace};
use crate::axes::AxisSet;
use crate::backend::{ElementwiseProblem, Geometry, Operands, Role};
use crate::layout::broadcast_shapes;
use crate::{Backend, BinaryOp, Elementwise, Integer, Layout, Result, Tensor, TensorView, TensorViewMut};

/// The right side of an elementwise operation. A scalar, a `&Tensor` and a `&TensorView` convert into it.
#[derive(Debug)]
pub struct Rhs<'a, T, B: Backend> {
    view: Option<&'a TensorView<'a, T, B>>,
    scalar: u64,
}

impl<T: Integer, B: Backend> From<T> for Rhs<'_, T, B> {
    fn from(scalar: T) -> Self {
        Self { view: None, scalar: scalar.to_raw() }
    }
}

impl<'a, T: Integer, B: Backend> From<&'a TensorView<'_, T, B>> for Rhs<'a, T, B> {
    fn from(view: &'a TensorView<'_, T, B>) -> Self {
        Self { view: Some(view), scalar: 0 }
    }
}

impl<'a, T: Integer, B: Backend> From<&'a Tensor<T, B>> for Rhs<'a, T, B> {
    fn from(tensor: &'a Tensor<T, B>) -> Self {
        Self::from(&**tensor)
    }
}

/// A [`Plan`] for an elementwise operation on integers of type `T`.
///
/// It is built from the result's shape alone: a run takes any two sides that broadcast to it.
#[derive(Debug)]
pub struct ElementwisePlan<T, B: Backend> {
    plan: Plan<B>,
    problem: ElementwiseProblem,
    geometry: Geometry,
    element: PhantomData<fn(T) -> T>,
}

impl<T: Integer, B: Elementwise<T>> ElementwisePlan<T, B> {
    /// Plans `op` for a result of `shape`.
    pub fn new(device: &B, shape: &[usize], op: BinaryOp) -> Result<Self> {
        let geometry = Geometry::new(&Layout::contiguous(shape)?, AxisSet::EMPTY, false);
        let problem = ElementwiseProblem { op, dtype: T::DTYPE, slices: geometry.slices() };
        let plan = Plan::new(device, shape, Determinism::Exact, || device.prepare_elementwise(&problem))?;
        Ok(Self { plan, problem, geometry, element: PhantomData })
    }

    /// Queues one run.
    pub fn run<'a>(
        &self,
        lhs: &TensorView<'_, T, B>,
        rhs: impl Into<Rhs<'a, T, B>>,
        output: &mut TensorViewMut<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        // SAFETY: the output is borrowed uniquely.
        unsafe { self.check_and_launch(lhs, &rhs.into(), &output.inner, workspace) }
    }

    /// Checks the arguments of a run, and runs nothing.
    pub fn check<'a>(
        &self,
        lhs: &TensorView<'_, T, B>,
        rhs: impl Into<Rhs<'a, T, B>>,
        output: &TensorViewMut<'_, T, B>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.check_views(lhs, &rhs.into(), &output.inner, workspace)
    }

    pub(crate) fn run_once(
        lhs: &TensorView<'_, T, B>,
        op: BinaryOp,
        rhs: &Rhs<'_, T, B>,
    ) -> Result<Tensor<T, B>> {
        let shape = broadcast_shapes(lhs.shape(), rhs.view.map_or(&[], TensorView::shape))?;
        let this = Self::new(&lhs.device, &shape, op)?;
        let output = Tensor::uninit(this.plan.output.clone(), &lhs.device)?;
        // SAFETY: the output is new.
        unsafe { this.check_and_launch(lhs, rhs, &output, &mut this.plan.workspace()?) }?;
        Ok(output)
    }

    fn check_views(
        &self,
        lhs: &TensorView<'_, T, B>,
        rhs: &Rhs<'_, T, B>,
        output: &TensorView<'_, T, B>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        let (lhs, output) = (Argument::of("left side", lhs), Argument::of("output", output));
        let rhs = rhs.view.map(|view| Argument::of("right side", view));
        let sides = [Some(lhs), rhs];
        for side in sides.iter().flatten() {
            side.layout.check_broadcasts_to(self.plan.output_shape())?;
        }
        output.check_shape(self.plan.output_shape())?;
        self.plan.check_memory(&sides, [Some(output), None], workspace)
    }

    /// # Safety
    ///
    /// The caller has sole use of `output`.
    unsafe fn check_and_launch(
        &self,
        lhs: &TensorView<'_, T, B>,
        rhs: &Rhs<'_, T, B>,
        output: &TensorView<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.check_views(lhs, rhs, output, workspace)?;
        let Some(prepared) = &self.plan.prepared else { return Ok(()) };
        let shape = self.plan.output_shape();
        let left = Argument::of("left side", lhs).broadcast(&self.geometry, shape);
        let right = rhs.view.map(|view| Argument::of("right side", view).broadcast(&self.geometry, shape));
        let output = Argument::of("output", output).broadcast(&self.geometry, shape);
        let mut operands = Operands::new(left.operand(), output.operand());
        operands.set(Role::Rhs, right.as_ref().map(|right| right.operand()));
        operands.set(Role::Workspace, workspace.operand());
        operands.scalar = rhs.scalar;
        // SAFETY: the kernel was prepared for this problem, and the operands walk views that fit it.
        unsafe { self.plan.device.launch_elementwise(&self.problem, &prepared.kernel, &operands) }
    }
}

impl<T, B: Backend> Deref for ElementwisePlan<T, B> {
    type Target = Plan<B>;

    fn deref(&self) -> &Plan<B> {
        &self.plan
    }
}
