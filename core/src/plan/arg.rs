//! Plans for argmax, argmin and top-k.

use std::marker::PhantomData;
use std::ops::Deref;

use super::bind::Argument;
use super::select::Outputs;
use super::{Plan, Selection, Winners, Workspace};
use crate::{
    ArgOptions, ArgReduce, Backend, DType, Direction, Element, IndexType, Masked, MaskedLayout, Result,
    TensorViewMut, TopK,
};

/// A [`Plan`] that picks elements of type `T` and writes their indices as `I`.
///
/// Its constructors take a `&`[`Layout`](crate::Layout) or a [`MaskedLayout`], and its runs a `&Tensor`, a
/// `&TensorView` or the matching [`Masked`] input.
#[derive(Debug)]
pub struct ArgPlan<T, I, B: Backend> {
    selection: Selection<B>,
    types: PhantomData<fn(T) -> I>,
}

impl<T: Element, I: IndexType, B: ArgReduce<T>> ArgPlan<T, I, B> {
    /// Plans an argmax.
    pub fn argmax<'a>(device: &B, input: impl Into<MaskedLayout<'a>>, options: &ArgOptions) -> Result<Self> {
        Self::new(device, input, Direction::Max, options)
    }

    /// Plans an argmin.
    pub fn argmin<'a>(device: &B, input: impl Into<MaskedLayout<'a>>, options: &ArgOptions) -> Result<Self> {
        Self::new(device, input, Direction::Min, options)
    }

    /// Plans an argmax or an argmin.
    pub fn new<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        direction: Direction,
        options: &ArgOptions,
    ) -> Result<Self> {
        Selection::best::<T>(device, input.into(), (direction, options), Winners::One, I::DTYPE)
            .map(Self::typed)
    }
}

impl<T: Element, I: IndexType, B: TopK<T>> ArgPlan<T, I, B> {
    /// Plans the `k` best elements along one axis, best first. That axis stays, with length `k`.
    pub fn topk<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        k: usize,
        direction: Direction,
        options: &ArgOptions,
    ) -> Result<Self> {
        Selection::top::<T>(device, input.into(), (direction, options), k, I::DTYPE).map(Self::typed)
    }
}

impl<T: Element, B: ArgReduce<T>> ArgPlan<T, i64, B> {
    /// Plans the argmax or argmin of one shard of an axis, whose first element has the global index `offset`.
    ///
    /// Each result is an `i64`. The maximum of all shards' results, as an all-reduce finds it, is
    /// that of the whole axis, and [`Order::unpack`](crate::Order::unpack) gives its index. Elements have at
    /// most 32 bits, and the global length is below 2<sup>32</sup>. A shard may be empty. Exactly one axis
    /// is reduced.
    ///
    /// The format is stable. This is its version 2, which is -2<sup>63</sup> plus a number with these bits:
    ///
    /// | Bits | Content |
    /// |---|---|
    /// | 63 to 32 | the winner's [`Order::key`](crate::Order::key), zero-extended |
    /// | 31 to 0 | 2<sup>32</sup> - 1 - index for `TieBreak::First`, index + 1 for `TieBreak::Last` |
    ///
    /// `i64::MIN` means that there is no element.
    pub fn packed<'a>(
        device: &B,
        input: impl Into<MaskedLayout<'a>>,
        offset: u64,
        direction: Direction,
        options: &ArgOptions,
    ) -> Result<Self> {
        let winners = Winners::OnePacked { offset };
        Selection::best::<T>(device, input.into(), (direction, options), winners, DType::I64).map(Self::typed)
    }
}

impl<T: Element, I: Element, B: Backend> ArgPlan<T, I, B> {
    fn typed(selection: Selection<B>) -> Self {
        Self { selection, types: PhantomData }
    }

    /// Queues one run, which writes the winners' indices.
    pub fn run<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        indices: &mut TensorViewMut<'_, I, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.launch(input.into(), outputs::<T, I, B>(indices, None), workspace)
    }

    /// Queues one run, which writes the winners' indices and their own bits.
    pub fn run_with_values<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        indices: &mut TensorViewMut<'_, I, B>,
        values: &mut TensorViewMut<'_, T, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.launch(input.into(), outputs(indices, Some(values)), workspace)
    }

    /// Checks the arguments of a run, and runs nothing.
    pub fn check<'a>(
        &self,
        input: impl Into<Masked<'a, T, B>>,
        indices: &TensorViewMut<'_, I, B>,
        values: Option<&TensorViewMut<'_, T, B>>,
        workspace: &Workspace<B>,
    ) -> Result<()> {
        self.selection.check(input.into(), &outputs(indices, values), workspace)
    }

    fn launch(
        &self,
        input: Masked<'_, T, B>,
        outputs: Outputs<'_, B>,
        workspace: &mut Workspace<B>,
    ) -> Result<()> {
        self.selection.check(input, &outputs, workspace)?;
        // SAFETY: just checked, and both callers borrow the outputs uniquely.
        unsafe { self.selection.launch(input, &outputs, workspace) }
    }
}

pub(super) fn outputs<'a, T: Element, I: Element, B: Backend>(
    indices: &'a TensorViewMut<'_, I, B>,
    values: Option<&'a TensorViewMut<'_, T, B>>,
) -> Outputs<'a, B> {
    let values = values.map(|values| Argument::of("values", &values.inner));
    Outputs { indices: Argument::of("output", &indices.inner), values, status: None }
}

impl<T, I, B: Backend> Deref for ArgPlan<T, I, B> {
    type Target = Plan<B>;

    fn deref(&self) -> &Plan<B> {
        &self.selection.plan
    }
}
