//! What argmax and top-k share: which elements take part, what their indices are, and where winners go.

use std::ops::Range;

use argreduce_core::backend::{Capability, Operands, Problem};
use argreduce_core::{DType, TieBreak};

use crate::memory::Handle;
use crate::operand::{Sink, Source, pieces};
use crate::scratch::Aligned;
use crate::simd::isa::Isa;
use crate::simd::key::Keying;
use crate::simd::scan::{self, GROUP};
use crate::tuning::GATHERED_MASK;

/// The position of a place that no element is left for.
pub(crate) const NOWHERE: usize = usize::MAX;

/// The most positions that [`Selection::included`] takes.
pub(crate) const MASKED_PIECE: usize = 1 << 16;

pub(crate) struct Selection<'a> {
    pub(crate) isa: Isa,
    pub(crate) problem: &'a Problem,
    pub(crate) operands: &'a Operands<'a, Handle>,
    pub(crate) input: Source<'a>,
    pub(crate) keying: Keying,
    /// Whether the later position wins a tie, where the index only rises or only falls.
    pub(crate) later_wins: bool,
}

impl<'a> Selection<'a> {
    /// # Safety
    ///
    /// The operands are those of a launch of `problem`.
    #[inline]
    pub(crate) unsafe fn new(isa: Isa, problem: &'a Problem, operands: &'a Operands<'a, Handle>) -> Self {
        let (geometry, order, dtype) = (problem.geometry(), problem.order(), problem.dtype());
        // SAFETY: the caller's contract.
        let input = unsafe { Source::new(operands.input(), dtype.size(), geometry.slices(), geometry.len()) };
        let falling = geometry.indices().is_some_and(|(_, walk)| walk.inner().stride() < 0);
        let (keying, later_wins) =
            (Keying::new(dtype, order.direction(), order.nan()), (order.tie() == TieBreak::Last) != falling);
        Self { isa, problem, operands, input, keying, later_wins }
    }

    /// The part of `positions` that the length of `slice` leaves.
    #[inline]
    pub(crate) fn admitted(&self, slice: usize, positions: Range<usize>) -> Range<usize> {
        let Some(lengths) = self.operands.lengths() else { return positions };
        // SAFETY: there is a length for each slice.
        let lengths = unsafe { Source::new(lengths, 4, self.input.slices, 1) };
        let length = (lengths.get(slice, 0) as usize).min(self.input.len);
        // There is one reduced axis, so indices that are out of order run backwards.
        let kept = if self.problem.geometry().in_order() {
            0..length
        } else {
            self.input.len - length..self.input.len
        };
        positions.start.max(kept.start)..positions.end.min(kept.end)
    }

    /// Sets a bit of `words`, which are zero, for each of `positions` that the mask includes.
    pub(crate) fn included(&self, slice: usize, positions: Range<usize>, words: &mut [u64]) {
        let (Some(mask), geometry) = (self.operands.mask(), self.problem.geometry()) else { return };
        let (mut room, first) = (Aligned::<GATHERED_MASK>::UNINIT, positions.start);
        // A mask that is read in place needs no room, so it is one piece.
        let piece = |mask: &Source<'_>| match mask.along.linear() {
            Some(1) => MASKED_PIECE,
            _ => GATHERED_MASK / mask.size,
        };
        if self.problem.needs(Capability::BoolMask) {
            // SAFETY: there is a byte for each element.
            let mask = unsafe { Source::new(mask, 1, geometry.slices(), geometry.len()) };
            let truth = Keying::nonzero(DType::Bool);
            for piece in pieces(positions, piece(&mask)) {
                let words = &mut words[(piece.start - first) / GROUP..];
                scan::sieve(
                    self.isa,
                    &truth,
                    mask.along(slice, piece, &mut room.0),
                    None,
                    truth.lowest() + 1,
                    words,
                );
            }
            return;
        }

        // SAFETY: there is a bit for each element.
        let mask = unsafe { Source::new(mask, 4, geometry.slices(), geometry.len().div_ceil(32)) };
        let mut copied = 0;
        if geometry.in_order() && first.is_multiple_of(32) {
            for halves in pieces(0..positions.len() / GROUP * 2, piece(&mask)) {
                let words = &mut words[halves.start / 2..];
                let halves =
                    mask.along(slice, first / 32 + halves.start..first / 32 + halves.end, &mut room.0);
                for (word, &[low, high]) in words.iter_mut().zip(bytemuck::cast_slice::<u8, [u32; 2]>(halves))
                {
                    *word = u64::from(high) << 32 | u64::from(low);
                }
            }
            copied = positions.len() / GROUP * GROUP;
        }
        for (bit, position) in positions.enumerate().skip(copied) {
            let index = geometry.index(position);
            words[bit / GROUP] |= (mask.get(slice, index / 32) >> (index % 32) & 1) << (bit % GROUP);
        }
    }

    /// The bits of the index of a winner.
    #[inline]
    pub(crate) fn index(&self, position: usize) -> u64 {
        if position == NOWHERE { !0 } else { self.problem.geometry().index(position) as u64 }
    }

    /// The bits of the value of a winner.
    #[inline]
    pub(crate) fn value(&self, slice: usize, position: usize) -> u64 {
        let raw = if position == NOWHERE { self.worst() } else { self.input.get(slice, position) };
        if self.problem.dtype() == DType::Bool { raw.min(1) } else { raw }
    }

    #[cold]
    fn worst(&self) -> u64 {
        self.problem.order().direction().worst(self.problem.dtype())
    }

    #[inline]
    pub(crate) fn indices(&self) -> Sink<'a> {
        Sink::new(self.operands.output(), self.problem.output_dtype().size())
    }

    #[inline]
    pub(crate) fn values(&self) -> Option<Sink<'a>> {
        self.operands.values().map(|values| Sink::new(values, self.input.size))
    }
}
