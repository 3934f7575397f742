//! Plans: a problem that is checked, simplified and prepared once, then run many times.
//!
//! There is one, [`Plan`], whose types are run-time values. The typed plans wrap it, and a method such as `argmax`
//! builds one and runs it once.

mod arguments;
mod bind;
mod build;
mod check;
mod logprobs;
mod output;
mod typed;
mod workspace;

use std::fmt;

pub use arguments::{Arguments, Rhs};
pub use typed::{ArgPlan, ElementwisePlan, GreedyPlan, ReducePlan, SamplePlan};
pub use workspace::Workspace;

pub(crate) use arguments::RawRhs;
pub(crate) use build::Entry;
pub(crate) use output::OutputForm;

use crate::axes::AxisSet;
use crate::backend::{Prepared, Problem};
use crate::{Backend, DType, Layout, MaskedLayout, Request, Result};

/// How far a plan's results can be reproduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Determinism {
    /// The same bits on every backend, device, thread count and memory layout.
    Exact,
    /// The same bits from run to run, at any address and thread count, for this device and these shapes and
    /// strides, those of the output and a mask too. Results are so if their arithmetic rounds more than once, as
    /// in a product of floats, a variance or a [fast](crate::ReduceOptions::fast) sum.
    PerDevice,
}

/// An operation that is ready to run many times, on element types that are known at run time. [`ArgPlan`],
/// [`GreedyPlan`], [`SamplePlan`], [`ReducePlan`] and [`ElementwisePlan`] give it static types, and dereference to it.
///
/// A plan is built once from a layout, types and options. A run then takes any input with that shape and
/// those strides, at any offset, and any output of the right shape. It checks every argument before it
/// launches anything, and doesn't allocate, compile or wait. To let the number of rows vary, build it from a
/// [batched](Layout::batched) layout.
pub struct Plan<B: Backend> {
    device: B,
    entry: Entry<B>,
    input: Layout,
    axes: AxisSet,
    /// The layout of a fresh output.
    output: Layout,
    form: OutputForm,
    /// For the input as it was planned.
    whole: Batch<B>,
    /// In a batched plan: for 0 rows, 1 row and so on, up to one fewer than were planned.
    smaller: Option<Vec<Batch<B>>>,
    /// In a plan that gives log-probabilities: that of the logsumexp, which runs first.
    normalizer: Option<Box<Self>>,
    /// In such a plan of a draw: those that run after it.
    followers: Vec<Self>,
    workspace_size: usize,
    /// Ties a workspace to its plan; 0 where the workspace has no bytes.
    id: u64,
}

/// What a plan launches for one number of rows.
struct Batch<B: Backend> {
    problem: Problem,
    /// `None` if the result is empty.
    prepared: Option<Prepared<B::Kernel>>,
    /// Where the kernel's part of the workspace starts, in bytes.
    workspace_start: usize,
}

impl<B: Backend> Plan<B> {
    /// Plans `request` for an input of type `dtype` with this [`Layout`] or [`MaskedLayout`].
    ///
    /// Everything that doesn't depend on a run's arguments is refused here: bad axes, types that the operation
    /// doesn't have, and what the device can't do. A GPU may compile a kernel.
    pub fn new<'a>(
        device: &B,
        dtype: DType,
        input: impl Into<MaskedLayout<'a>>,
        request: &Request,
    ) -> Result<Self> {
        Self::build(Entry::general(), device, dtype, input.into(), request)
    }

    /// Queues one run. If an argument is refused, nothing is written.
    pub fn run(&self, arguments: Arguments<'_, B>, workspace: &mut Workspace<B>) -> Result<()> {
        let batch = self.checked(&arguments, workspace)?;
        // SAFETY: just checked, and `arguments` borrows the outputs uniquely.
        unsafe { self.launch(batch, &arguments, workspace) }
    }

    /// Checks the arguments of a run, and runs nothing.
    pub fn check(&self, arguments: &Arguments<'_, B>, workspace: &Workspace<B>) -> Result<()> {
        self.checked(arguments, workspace).map(drop)
    }

    /// The device that the plan runs on.
    pub fn device(&self) -> &B {
        &self.device
    }

    /// The type that the output must have. Winners' values have the input's.
    pub fn output_dtype(&self) -> DType {
        self.whole.problem.output
    }

    /// The shape that the output must have. In a batched plan, axis 0 is as long as the run's input has rows.
    pub fn output_shape(&self) -> &[usize] {
        self.output.shape()
    }

    /// The layout of a new output.
    pub(crate) fn output_layout(&self) -> &Layout {
        &self.output
    }

    /// The size of the plan's [`Workspace`], in bytes. Log-probabilities need a logsumexp for each slice, and
    /// workspaces of their own, which this doesn't count.
    pub fn workspace_size(&self) -> usize {
        self.workspace_size
    }

    /// The name of the kernel that the backend chose, or `"none"` if the result is empty. Names are for
    /// people and tests, and may change in any release.
    pub fn kernel(&self) -> &'static str {
        self.whole.prepared.as_ref().map_or("none", |prepared| prepared.name)
    }

    /// How far the results can be reproduced.
    pub fn determinism(&self) -> Determinism {
        if self.whole.problem.rounds() || !self.followers.is_empty() {
            Determinism::PerDevice
        } else {
            Determinism::Exact
        }
    }
}

impl<B: Backend> fmt::Debug for Plan<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("device", &self.device)
            .field("operation", &self.whole.problem.operation)
            .field("kernel", &self.kernel())
            .field("output_shape", &self.output_shape())
            .field("workspace_size", &self.workspace_size)
            .finish()
    }
}
