//! Reductions that users define.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::Element;
use crate::backend::{Custom, Version};

/// A reduction as four scalar functions. Its fields are its run-time constants.
///
/// Each element is lifted to a *state*, and the states of a slice are merged in any order and grouping. So
/// [`merge`](Self::merge) must be associative and commutative, up to rounding, and [`identity`](Self::identity) must change
/// nothing. To prefer the first of equal elements, keep the index in the state.
pub trait Reducer: Send + Sync + 'static {
    /// The type of the input.
    type Element: Element;

    /// The result so far: plain data of up to 48 bytes.
    type State: Copy + Send + Sync + 'static;

    /// The type of the result. It is not `f16` or `bf16`.
    type Output: Element;

    /// The state of no elements.
    fn identity(&self) -> Self::State;

    /// The state of one element. Its `index` is the one that an argmax over the same axes would give.
    fn lift(&self, element: Self::Element, index: u64) -> Self::State;

    /// The state of the elements of both.
    fn merge(&self, a: Self::State, b: Self::State) -> Self::State;

    /// The result of a slice or segment, in which `count` elements were not excluded.
    fn finish(&self, state: Self::State, count: u64) -> Self::Output;
}

/// A reduction of your own from elements of type `T` to results of type `O`, with a version for each backend that it is to
/// run on. A clone is cheap.
///
/// Run it with [`reduce_with`](crate::TensorView::reduce_with), or plan it with
/// [`ReducePlan::custom`](crate::ReducePlan::custom). A backend that it has no version for answers
/// [`Error::Unsupported`](crate::Error::Unsupported).
///
/// ```
/// use argreduce::{Reducer, Reduction, View, cpu};
///
/// struct CountAbove(f32);
///
/// impl Reducer for CountAbove {
///     type Element = f32;
///     type State = u64;
///     type Output = u64;
///
///     fn identity(&self) -> u64 { 0 }
///     fn lift(&self, element: f32, _index: u64) -> u64 { (element > self.0).into() }
///     fn merge(&self, a: u64, b: u64) -> u64 { a + b }
///     fn finish(&self, above: u64, _count: u64) -> u64 { above }
/// }
///
/// let above = Reduction::new("count above").with(cpu::version(CountAbove(2.5)));
/// let x = View::from_slice(&[1.0_f32, 3.0, 4.0, 5.0], &[2, 2])?;
/// assert_eq!(x.reduce_with(&above, 1)?.to_vec()?, [1, 2]);
/// # Ok::<(), argreduce::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Reduction<T, O> {
    pub(crate) custom: Arc<Custom>,
    types: PhantomData<fn(T) -> O>,
}

impl<T: Element, O: Element> Reduction<T, O> {
    /// One with no version yet. Errors show its `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { custom: Arc::new(Custom::new::<T, O>(name.into())), types: PhantomData }
    }

    /// Adds the version for one backend, in place of any earlier one.
    pub fn with(mut self, version: Version<T, O>) -> Self {
        Arc::make_mut(&mut self.custom).versions.push(version.code);
        self
    }

    /// Adds a run-time constant for the GPUs' versions, which need no new compile when it changes. Each has 32 or 64 bits,
    /// and they are laid out as the members of a C struct, in up to 32 bytes.
    pub fn constant<C: Element>(mut self, value: C) -> Self {
        Arc::make_mut(&mut self.custom).constants.push((C::DTYPE, value.to_raw()));
        self
    }

    /// Promises that the merge never rounds, so that no order or grouping changes a result. Unaligned rows are then
    /// faster, and plans say [`Determinism::Exact`](crate::Determinism::Exact).
    pub fn assume_exact(mut self) -> Self {
        Arc::make_mut(&mut self.custom).is_exact = true;
        self
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.custom.name
    }

    /// Whether it [assumes](Self::assume_exact) that.
    pub fn is_exact(&self) -> bool {
        self.custom.is_exact
    }
}
