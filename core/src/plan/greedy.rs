//! The plan for a decode step with one read-back.

use std::marker::PhantomData;
use std::ops::Deref;

use super::bind::Argument;
use super::select::Outputs;
use super::{Plan, Selection, Winners, Workspace};
use crate::{
    ArgOptions, ArgReduce, Backend, DType, Direction, Element, Masked, MaskedLayout, Result, TensorView,
    TensorViewMut,
};

/// A [`Plan`] for greedy decoding: an argmax that also reports the caller's status word.
///
/// An engine's earlier kernels leave an error flag on the device. For each row this writes the pair
/// `[token, status]`, along an extra last axis of length 2, so one read-back brings both.
#[derive(Debug)]
pub struct GreedyPlan<T, B: Backend> {
    selection: Selection<B>,
    element: PhantomData<fn(T)>,
}

impl<T: Element, B: ArgReduce<T>> GreedyPlan<T, B> {
    /// Plans the step for logits with this layout.
    pub fn new<'a>(device: &B, logits: impl Into<MaskedLayout<'a>>, options: &ArgOptions) -> Result<Self> {
        let order = (Direction::Max, options);
        let selection =
            Selection::best::<T>(device, logits.into(), order, Winners::OneWithStatus, DType::U32)?;
        Ok(Self { selection, element: PhantomData })
    }

    /// Queues one step. `status` has one element.
    pub fn run<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        status: &TensorView<'_, u32, B>,
        pairs: &mut TensorViewMut<'_, u32, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.launch(logits.into(), outputs::<T, B>(status, pairs, None), workspace)
    }

    /// Queues one step that also writes each row's winning logit, by which a NaN row can be spotted.
    pub fn run_with_values<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        status: &TensorView<'_, u32, B>,
        pairs: &mut TensorViewMut<'_, u32, B>,
        values: &mut TensorViewMut<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.launch(logits.into(), outputs(status, pairs, Some(values)), workspace)
    }

    /// Checks the arguments of a step, and runs nothing.
    pub fn check<'a>(
        &self,
        logits: impl Into<Masked<'a, T, B>>,
        status: &TensorView<'_, u32, B>,
        pairs: &TensorViewMut<'_, u32, B>,
        values: Option<&TensorViewMut<'_, T, B>>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.selection.check(logits.into(), &outputs(status, pairs, values), workspace)
    }

    fn launch(
        &self,
        logits: Masked<'_, T, B>,
        outputs: Outputs<'_, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.selection.check(logits, &outputs, workspace)?;
        // SAFETY: just checked, and both callers borrow the outputs uniquely.
        unsafe { self.selection.launch(logits, &outputs, workspace) }
    }
}

fn outputs<'a, T: Element, B: Backend>(
    status: &'a TensorView<'_, u32, B>,
    pairs: &'a TensorViewMut<'_, u32, B>,
    values: Option<&'a TensorViewMut<'_, T, B>>,
) -> Outputs<'a, B> {
    Outputs { status: Some(Argument::of("status word", status)), ..super::arg::outputs(pairs, values) }
}

impl<T, B: Backend> Deref for GreedyPlan<T, B> {
    type Target = Plan<B>;

    fn deref(&self) -> &Plan<B> {
        &self.selection.plan
    }
}
