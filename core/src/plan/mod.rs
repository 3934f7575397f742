//! Plans: a problem that is checked, simplified and prepared once, then run many times.

mod arg;
mod bind;
mod elementwise;
mod greedy;
mod reduce;
mod select;
mod workspace;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

pub use arg::ArgPlan;
pub use elementwise::{ElementwisePlan, Rhs};
pub use greedy::GreedyPlan;
pub use reduce::ReducePlan;
pub use workspace::Workspace;

pub(crate) use bind::OutputForm;
pub(crate) use select::{Selection, Winners};

use crate::backend::Prepared;
use crate::{Backend, Layout, Result};

/// How far a plan's results can be reproduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Determinism {
    /// The same bits on every backend, device, thread count and memory layout.
    Exact,
    /// The same bits from run to run, at any address and thread count, for this shape, these strides and
    /// this device. Float sums, products and means are.
    PerDevice,
}

/// What every plan can tell. [`ArgPlan`], [`GreedyPlan`], [`ReducePlan`] and [`ElementwisePlan`]
/// dereference to it.
///
/// A plan is built once from a layout, types and options. A run then takes any input with that shape and
/// those strides, at any offset, and any output of the right shape. It checks every argument before it
/// launches anything, and doesn't allocate, compile or wait.
pub struct Plan<B: Backend> {
    device: B,
    /// `None` if the result is empty.
    prepared: Option<Prepared<B::Kernel>>,
    /// The layout of a fresh output.
    output: Layout,
    determinism: Determinism,
    /// Ties a workspace to its plan; 0 where the workspace has no bytes.
    id: u64,
}

impl<B: Backend> Plan<B> {
    #[inline]
    fn new(
        device: &B,
        output: &[usize],
        determinism: Determinism,
        prepare: impl FnOnce() -> Result<Prepared<B::Kernel>>,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let output = Layout::contiguous(output)?;
        let prepared = if output.is_empty() { None } else { Some(prepare()?) };
        let needs_workspace = prepared.as_ref().is_some_and(|prepared| prepared.workspace > 0);
        let id = if needs_workspace { NEXT_ID.fetch_add(1, Ordering::Relaxed) } else { 0 };
        Ok(Self { device: device.clone(), prepared, output, determinism, id })
    }

    /// The device that the plan runs on.
    pub fn device(&self) -> &B {
        &self.device
    }

    /// The shape that the output must have.
    pub fn output_shape(&self) -> &[usize] {
        self.output.shape()
    }

    /// The size of the plan's [`Workspace`], in bytes.
    pub fn workspace_size(&self) -> usize {
        self.prepared.as_ref().map_or(0, |prepared| prepared.workspace)
    }

    /// The name of the kernel that the backend chose, or `"none"` if the result is empty. Names are for
    /// people and tests, and may change in any release.
    pub fn kernel(&self) -> &'static str {
        self.prepared.as_ref().map_or("none", |prepared| prepared.name)
    }

    /// How far the results can be reproduced.
    pub fn determinism(&self) -> Determinism {
        self.determinism
    }
}

impl<B: Backend> fmt::Debug for Plan<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("device", &self.device)
            .field("kernel", &self.kernel())
            .field("output_shape", &self.output_shape())
            .field("workspace_size", &self.workspace_size())
            .finish()
    }
}
