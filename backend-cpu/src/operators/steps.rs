//! The vectors that a traversal hands to an operator for one partial.

use fearless_simd::prelude::*;

use super::or_else;
use crate::simd::{Mask, Vector, Word};

/// One element for each lane, as [`Operator::lift`](super::Operator::lift) takes them.
#[derive(Clone, Copy)]
pub(crate) struct Step<W: Word, S: Simd> {
    pub(crate) raw: Vector<W, S>,
    pub(crate) ordinals: Vector<W, S>,
    pub(crate) included: Option<Mask<W, S>>,
}

impl<W: Word, S: Simd> Step<W, S> {
    /// The elements, with `neutral` in the lanes that are not included.
    #[inline(always)]
    pub(crate) fn or(self, simd: S, neutral: W) -> Vector<W, S> {
        or_else(simd, self.raw, self.included, neutral)
    }
}

/// One or more steps, which are few enough to stay in the cache. Each is *taken* once, which also asks for the memory
/// that is read next. The closures must be `#[inline(always)]`.
pub(crate) trait Steps<W: Word, S: Simd> {
    /// The most steps that there may be.
    const MOST: usize;

    /// Takes the first.
    fn first(&mut self) -> Step<W, S>;

    /// Takes the others.
    fn rest(&mut self, visit: impl FnMut(Step<W, S>));

    /// Reads them all without taking them.
    fn preview(&self, visit: impl FnMut(Step<W, S>));

    /// Takes them all.
    #[inline(always)]
    fn each(&mut self, mut visit: impl FnMut(Step<W, S>)) {
        visit(self.first());
        self.rest(visit);
    }
}

impl<W: Word, S: Simd> Steps<W, S> for Step<W, S> {
    const MOST: usize = 1;

    #[inline(always)]
    fn first(&mut self) -> Self {
        *self
    }

    #[inline(always)]
    fn rest(&mut self, _: impl FnMut(Self)) {}

    #[inline(always)]
    fn preview(&self, mut visit: impl FnMut(Self)) {
        visit(*self);
    }
}
