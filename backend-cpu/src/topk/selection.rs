//! What top-k selects from: which elements take part, what their indices are, and where winners go.

use argreduce_core::backend::{Operands, Problem};
use argreduce_core::{DType, TieBreak};

use crate::memory::buffer::Handle;
use crate::memory::mask::Exclusions;
use crate::memory::operand::{Sink, Source};
use crate::operators::arg::NOWHERE;
use crate::simd::isa::Isa;
use crate::simd::key::Keying;

pub(super) struct Selection<'a> {
    pub(super) isa: Isa,
    pub(super) problem: &'a Problem,
    pub(super) operands: &'a Operands<'a, Handle>,
    pub(super) input: Source<'a>,
    pub(super) exclusions: Exclusions<'a>,
    pub(super) keying: Keying,
    /// Whether the later position wins a tie, where the index only rises or only falls.
    pub(super) later_wins: bool,
}

impl<'a> Selection<'a> {
    /// # Safety
    ///
    /// The operands are those of a launch of `problem`.
    #[inline]
    pub(super) unsafe fn new(isa: Isa, problem: &'a Problem, operands: &'a Operands<'a, Handle>) -> Self {
        let (geometry, order, dtype) = (problem.geometry(), problem.order(), problem.dtype());
        // SAFETY: the caller's contract.
        let input = unsafe { Source::new(operands.input(), dtype.size(), geometry.slices(), geometry.len()) };
        let falling = geometry.indices().is_some_and(|(_, walk)| walk.inner().stride() < 0);
        let (keying, later_wins) =
            (Keying::new(dtype, order.direction(), order.nan()), (order.tie() == TieBreak::Last) != falling);
        // SAFETY: the caller's contract.
        let exclusions = unsafe { Exclusions::new(isa, problem, operands) };
        Self { isa, problem, operands, input, exclusions, keying, later_wins }
    }

    /// The bits of the index of a winner.
    #[inline]
    pub(super) fn index(&self, position: usize) -> u64 {
        if position == NOWHERE { !0 } else { self.problem.geometry().index(position) as u64 }
    }

    /// The bits of the value of a winner.
    #[inline]
    pub(super) fn value(&self, slice: usize, position: usize) -> u64 {
        let raw = if position == NOWHERE { self.worst() } else { self.input.get(slice, position) };
        if self.problem.dtype() == DType::Bool { raw.min(1) } else { raw }
    }

    #[cold]
    fn worst(&self) -> u64 {
        self.problem.order().direction().worst(self.problem.dtype())
    }

    #[inline]
    pub(super) fn indices(&self) -> Sink<'a> {
        Sink::new(self.operands.output(), self.problem.output_dtype().size())
    }

    #[inline]
    pub(super) fn values(&self) -> Option<Sink<'a>> {
        self.operands.values().map(|values| Sink::new(values, self.input.size))
    }
}
