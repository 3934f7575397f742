//! What top-k selects from, and how its winners are written.
//!
//! A *tag* is an index with all bits but the sign inverted. So tags fall as indices rise, and the least is no element.

use std::ops::Range;

use argreduce_core::backend::{Capability, Operand, Operands, Problem};
use argreduce_core::{DType, TieBreak};

use crate::memory::buffer::Handle;
use crate::memory::mask::Exclusions;
use crate::memory::operand::{Sink, Source, runs};
use crate::memory::output::Outputs;
use crate::simd::isa::Isa;
use crate::simd::key::Keying;
use crate::simd::{Word, with_word, zero_extend};

pub(super) struct Selection<'a> {
    pub(super) isa: Isa,
    pub(super) problem: &'a Problem,
    pub(super) operands: &'a Operands<'a, Handle>,
    pub(super) input: Source<'a>,
    pub(super) exclusions: Exclusions<'a>,
    pub(super) keying: Keying,
    /// The [places](super::places) of a slice.
    pub(super) k: usize,
    /// What the index gains from one position to the next: 1 or -1.
    pub(super) step: i64,
    /// Whether the later position wins a tie.
    pub(super) later_wins: bool,
    pub(super) sorted: bool,
}

/// The winners of some slices: that for `place` of the `n`-th slice is at `n · apart[0] + place · apart[1]`.
pub(super) struct Winners<'a, K> {
    pub(super) keys: &'a [K],
    pub(super) tags: &'a [K],
    pub(super) apart: [usize; 2],
}

impl<'a> Selection<'a> {
    /// # Safety
    ///
    /// The outputs are those of a launch.
    #[inline]
    pub(super) unsafe fn new(Outputs { isa, problem, operands, .. }: Outputs<'a>) -> Self {
        let (geometry, order, dtype) = (problem.geometry(), problem.order(), problem.dtype());
        let falling = geometry.indices().is_some_and(|(_, walk)| walk.inner().stride() < 0);
        Self {
            isa,
            problem,
            operands,
            // SAFETY: the caller's contract.
            input: unsafe { Source::new(operands.input(), dtype.size(), geometry.slices(), geometry.len()) },
            // SAFETY: the caller's contract.
            exclusions: unsafe { Exclusions::new(isa, problem, operands) },
            keying: Keying::new(dtype, order.direction(), order.nan()),
            k: super::places(problem),
            step: if falling { -1 } else { 1 },
            later_wins: (order.tie() == TieBreak::Last) != falling,
            sorted: !problem.needs(Capability::Unsorted),
        }
    }

    #[inline]
    pub(super) fn tag<K: Word>(&self, position: usize) -> K {
        K::wrap(self.problem.geometry().index(position) as i64) ^ K::MAX
    }

    /// Writes the results of `slices`.
    ///
    /// # Safety
    ///
    /// There are winners for each of their [`k`](Self::k) places, and no other thread is writing those results.
    #[inline(never)]
    pub(super) unsafe fn write<K: Word>(
        &self,
        slices: Range<usize>,
        Winners { keys, tags, apart }: Winners<'_, K>,
    ) {
        let (problem, keying, first) = (self.problem, self.keying, slices.start);
        let end = (slices.len() - 1) * apart[0] + self.k.saturating_sub(1) * apart[1];
        assert!(self.k == 0 || end < keys.len().min(tags.len()));
        // SAFETY: just checked.
        let get = |words: &[K], number: usize, place: usize| unsafe {
            *words.get_unchecked(number * apart[0] + place * apart[1])
        };
        let (offset, worst) =
            (problem.shard_offset() as i64, problem.order().direction().worst(problem.dtype()) as i64);
        let index = |number, place| match get(tags, number, place) {
            tag if tag == K::MIN => -1,
            tag => (zero_extend(tag ^ K::MAX) as i64).wrapping_add(offset),
        };
        let value =
            |number, place| match (keying.bits(get(keys, number, place).into()), get(tags, number, place)) {
                (_, tag) if tag == K::MIN => worst,
                (Some(bits), _) => bits,
                (None, tag) => self.read(first + number, zero_extend(tag ^ K::MAX) as usize),
            };
        // SAFETY: the caller's contract.
        unsafe {
            with_word!(problem.output_dtype().size(), W => self.put::<W>(self.operands.output(), slices.clone(), index, -1));
            if let Some(values) = self.operands.values() {
                with_word!(self.input.size, W => if const { size_of::<W>() <= size_of::<K>() } {
                    self.put::<W>(values, slices, value, worst);
                });
            }
        }
    }

    /// The bits of an element whose key doesn't tell them.
    #[inline(never)]
    fn read(&self, slice: usize, index: usize) -> i64 {
        let raw = self.input.get(slice, self.problem.geometry().position(index));
        (if self.problem.dtype() == DType::Bool { raw.min(1) } else { raw }).cast_signed()
    }

    /// Writes `bits(n, place)` to each place of the `n`-th of `slices`, and `none` to those that a short shard leaves.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write), and `output` is one of the launch's, with elements of type `W`.
    #[inline(always)]
    unsafe fn put<W: Word>(
        &self,
        output: Operand<'_, Handle>,
        slices: Range<usize>,
        bits: impl Fn(usize, usize) -> i64,
        none: i64,
    ) {
        let (sink, k) = (Sink::new(output, size_of::<W>()), self.k);
        let [across, along] = [output.across(), output.along()].map(|walk| walk.inner().stride());
        for run in runs(output.across(), slices.clone()) {
            let (start, first, len) =
                (sink.address(run.offset).cast::<W>(), run.steps.start - slices.start, run.steps.len());
            // SAFETY: the caller's contract.
            let put = |number: usize, place: usize, bits: i64| unsafe {
                *start.offset(number as isize * across + place as isize * along) = W::wrap(bits);
            };
            // The inner loop follows the output's memory, unless it would be very short.
            if len == 1 || along.unsigned_abs() < across.unsigned_abs() && k >= 8 {
                for number in 0..len {
                    (0..k).for_each(|place| put(number, place, bits(first + number, place)));
                }
            } else {
                for place in 0..k {
                    (0..len).for_each(|number| put(number, place, bits(first + number, place)));
                }
            }
            for place in k..self.problem.k() {
                (0..len).for_each(|number| put(number, place, none));
            }
        }
    }
}
