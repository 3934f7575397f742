//! What excludes elements: lengths, the offsets of segments, and masks as they are read along one slice.

use std::ops::Range;

use argreduce_core::DType;
use argreduce_core::backend::{Capability, Operand, Operands, Problem, Walk};
use fearless_simd::Simd;

use super::buffer::Handle;
use super::operand::{Sink, Source, pieces, runs};
use super::scratch::{Aligned, Table};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::key::Keying;
use crate::simd::scan::{self, GROUP};
use crate::simd::{Word, zero_extend};
use crate::tuning::GATHERED_MASK;

/// The most positions that [`Exclusions::included`] takes.
pub(crate) const MASKED_PIECE: usize = 1 << 16;

/// The exclusions of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Exclusions<'a> {
    isa: Isa,
    problem: &'a Problem,
    operands: &'a Operands<'a, Handle>,
}

impl<'a> Exclusions<'a> {
    /// # Safety
    ///
    /// The operands are those of a launch of `problem`.
    #[inline]
    pub(crate) unsafe fn new(isa: Isa, problem: &'a Problem, operands: &'a Operands<'a, Handle>) -> Self {
        Self { isa, problem, operands }
    }

    #[inline]
    pub(crate) fn has_mask(&self) -> bool {
        self.operands.mask().is_some()
    }

    /// The length of `slice`, or all of it if there are no lengths.
    #[inline]
    pub(crate) fn length(&self, slice: usize) -> usize {
        let (geometry, size) = (self.problem.geometry(), self.operands.length_dtype().size());
        let Some(lengths) = self.operands.lengths() else { return geometry.len() };
        // SAFETY: there is a length for each slice.
        self.clamped(unsafe { Source::new(lengths, size, geometry.slices(), 1) }.get(slice, 0))
    }

    /// The index at which a segment starts, or the last ends. Without segments, a slice is one.
    #[inline]
    pub(crate) fn offset(&self, segment: usize) -> usize {
        let (Some(offsets), Some(segments)) = (self.operands.segments(), self.problem.segments()) else {
            return segment * self.problem.geometry().len();
        };
        // SAFETY: there is one more offset than there are segments.
        self.clamped(
            unsafe { Source::new(offsets, self.operands.length_dtype().size(), 1, segments + 1) }
                .get(0, segment),
        )
    }

    /// Appends the [`offset`](Self::offset) of each of some `segments`.
    pub(crate) fn offsets(&self, segments: Range<usize>, table: &mut Table<'_, usize>) {
        let (offsets, count) =
            self.operands.segments().zip(self.problem.segments()).expect("there are segments");
        assert!(segments.end <= count + 1);
        // SAFETY: there is one more offset than there are segments.
        unsafe { self.append(offsets, offsets.along(), segments, table) }
    }

    /// Appends the [`length`](Self::length) of each of some `slices`.
    pub(crate) fn lengths(&self, slices: Range<usize>, table: &mut Table<'_, usize>) {
        assert!(slices.end <= self.problem.geometry().slices());
        match self.operands.lengths() {
            // SAFETY: there is a length for each slice.
            Some(lengths) => unsafe { self.append(lengths, lengths.across(), slices, table) },
            None => table.fill_to(table.len() + slices.len(), self.problem.geometry().len()),
        }
    }

    /// # Safety
    ///
    /// These `steps` of `walk` are elements of `operand`, which has the lengths or the offsets.
    unsafe fn append(
        &self,
        operand: Operand<'_, Handle>,
        walk: Walk<'_>,
        steps: Range<usize>,
        table: &mut Table<'_, usize>,
    ) {
        let (dtype, end) = (self.operands.length_dtype(), self.problem.geometry().len());
        let (start, signed) = (Sink::new(operand, dtype.size()).address(0), dtype.is_signed_integer());
        // SAFETY: the caller's contract.
        unsafe {
            match dtype.size() {
                4 => dispatch!(self.isa, append(start.cast::<i32>(), walk, steps, (signed, end), table)),
                _ => dispatch!(self.isa, append(start.cast::<i64>(), walk, steps, (signed, end), table)),
            }
        }
    }

    /// A length or an offset, from 0 to the length of a slice.
    #[inline]
    fn clamped(&self, bits: u64) -> usize {
        let dtype = self.operands.length_dtype();
        let negative = dtype.is_signed_integer() && bits >> (8 * dtype.size() - 1) == 1;
        if negative { 0 } else { bits.min(self.problem.geometry().len() as u64) as usize }
    }

    /// The part of `positions` that the length of `slice` leaves.
    #[inline]
    pub(crate) fn admitted(&self, slice: usize, positions: Range<usize>) -> Range<usize> {
        let (geometry, length) = (self.problem.geometry(), self.length(slice));
        // With lengths there is one reduced axis, so indices that are out of order run backwards.
        let kept = if geometry.in_order() { 0..length } else { geometry.len() - length..geometry.len() };
        positions.start.max(kept.start)..positions.end.min(kept.end)
    }

    /// Whether one element counts.
    pub(crate) fn includes(&self, slice: usize, position: usize) -> bool {
        let (geometry, index) = (self.problem.geometry(), self.problem.geometry().index(position));
        // SAFETY: a mask has a byte for each element, or a bit.
        let unmasked = self.operands.mask().is_none_or(|mask| unsafe {
            match self.problem.needs(Capability::BoolMask) {
                true => Source::new(mask, 1, geometry.slices(), geometry.len()).get(slice, position) != 0,
                false => {
                    Source::new(mask, 4, geometry.slices(), geometry.len().div_ceil(32))
                        .get(slice, index / 32)
                        >> (index % 32)
                        & 1
                        == 1
                }
            }
        });
        unmasked && index < self.length(slice)
    }

    /// Sets a bit of `words`, which are zero, for each of `positions` that the mask includes.
    pub(crate) fn included(&self, slice: usize, positions: Range<usize>, words: &mut [u64]) {
        let (Some(mask), geometry) = (self.operands.mask(), self.problem.geometry()) else { return };
        let (mut memory, first) = (Aligned::<GATHERED_MASK>::UNINIT, positions.start);
        // A mask that is read in place needs no memory, so it is one piece.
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
                scan::filter(
                    self.isa,
                    &truth,
                    mask.along(slice, piece, &mut memory.0),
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
                    mask.along(slice, first / 32 + halves.start..first / 32 + halves.end, &mut memory.0);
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
}

/// Appends some lengths or offsets, each clamped from 0 to `end`. The compiler vectorises this for the instruction set.
///
/// # Safety
///
/// These `steps` of `walk`, from `start` on, can be read.
#[inline(always)]
unsafe fn append<W: Word>(
    _: impl Simd,
    start: *const W,
    walk: Walk<'_>,
    steps: Range<usize>,
    (signed, end): (bool, usize),
    table: &mut Table<'_, usize>,
) {
    let least = if signed { W::ZERO } else { W::MIN };
    for run in runs(walk, steps) {
        let get = |offset: isize| {
            // SAFETY: the caller's contract.
            let value = unsafe { *start.wrapping_offset(run.offset + offset) };
            zero_extend(value.max(least)).min(end as u64) as usize
        };
        match walk.inner().stride() {
            0 => table.fill_to(table.len() + run.steps.len(), get(0)),
            1 => table.extend(run.steps.len(), |step| get(step as isize)),
            stride => table.extend(run.steps.len(), |step| get(step as isize * stride)),
        }
    }
}
