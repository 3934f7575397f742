//! Reading and writing the elements of an operand, and never its gaps.

use std::ops::Range;

use argreduce_core::backend::{Operand, Walk};

use super::buffer::Handle;
use super::scratch::Uninit;
use crate::simd::{Word, with_word, zero_extend};

/// Steps of a walk that lie in one turn of its innermost loop.
pub(crate) struct Run {
    pub(crate) steps: Range<usize>,
    /// The offset of the first, in elements.
    pub(crate) offset: isize,
}

/// Cuts `steps` where the innermost loop of `walk` starts again.
#[inline]
pub(crate) fn runs(walk: Walk<'_>, steps: Range<usize>) -> impl Iterator<Item = Run> {
    let (turn, mut start) = (walk.inner().len(), steps.start);
    let mut end = if walk.linear().is_some() { steps.end } else { start - start % turn + turn };
    std::iter::from_fn(move || {
        let run =
            (start < steps.end).then(|| Run { steps: start..end.min(steps.end), offset: walk.at(start) });
        (start, end) = (end, end.saturating_add(turn));
        run
    })
}

/// Cuts `steps` into pieces of `len`, the last of which may be shorter.
#[inline]
pub(crate) fn pieces(steps: Range<usize>, len: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let count = if steps.len() <= len { usize::from(!steps.is_empty()) } else { steps.len().div_ceil(len) };
    (0..count).map(move |piece| steps.start + piece * len..steps.end.min(steps.start + (piece + 1) * len))
}

/// An operand that is read: `slices` slices of `len` elements of `size` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    base: *const u8,
    pub(crate) size: usize,
    pub(crate) across: Walk<'a>,
    pub(crate) along: Walk<'a>,
    pub(crate) slices: usize,
    pub(crate) len: usize,
}

// SAFETY: nothing writes the elements while a source lives.
unsafe impl Sync for Source<'_> {}

impl<'a> Source<'a> {
    /// # Safety
    ///
    /// The operand has these counts and this size of element. For `'a`, its elements can be read.
    #[inline]
    pub(crate) unsafe fn new(operand: Operand<'a, Handle>, size: usize, slices: usize, len: usize) -> Self {
        let base = operand.handle().address().wrapping_add(operand.base() * size);
        Self { base, size, across: operand.across(), along: operand.along(), slices, len }
    }

    /// The address that is `offset` elements from position 0 of slice 0.
    #[inline]
    pub(crate) fn address(&self, offset: isize) -> *const u8 {
        self.base.wrapping_offset(self.bytes(offset))
    }

    /// An offset or a stride in bytes. Only a stride that is never stepped along can wrap.
    #[inline]
    pub(crate) fn bytes(&self, elements: isize) -> isize {
        elements.wrapping_mul(self.size as isize)
    }

    /// The bits of one element.
    #[inline]
    pub(crate) fn get(&self, slice: usize, position: usize) -> u64 {
        assert!(slice < self.slices && position < self.len);
        let from = self.address(self.across.at(slice) + self.along.at(position));
        // SAFETY: that is an element.
        with_word!(self.size, W => zero_extend(unsafe { *from.cast::<W>() }))
    }

    /// Some positions of a slice, in place if they are contiguous, and otherwise copied to `memory`.
    #[inline]
    pub(crate) fn along<'b>(
        &'b self,
        slice: usize,
        positions: Range<usize>,
        memory: &'b mut Uninit,
    ) -> &'b [u8] {
        assert!(slice < self.slices && positions.end <= self.len);
        // SAFETY: those are elements.
        unsafe { self.read(self.across.at(slice), self.along, positions, memory) }
    }

    /// # Safety
    ///
    /// `steps` of `walk`, from `offset` on, are elements.
    #[inline]
    unsafe fn read<'b>(
        &'b self,
        offset: isize,
        walk: Walk<'_>,
        steps: Range<usize>,
        memory: &'b mut Uninit,
    ) -> &'b [u8] {
        let bytes = steps.len() * self.size;
        // SAFETY: the bytes are contiguous elements, or else `gather` wrote them.
        unsafe {
            let start = match contiguous(walk, steps.clone()) {
                Some(first) => self.address(offset + first),
                None => self.gather(offset, walk, steps, memory),
            };
            std::slice::from_raw_parts(start, bytes)
        }
    }

    /// # Safety
    ///
    /// `steps` of `walk`, from `offset` on, are elements.
    unsafe fn gather(
        &self,
        offset: isize,
        walk: Walk<'_>,
        steps: Range<usize>,
        memory: &mut Uninit,
    ) -> *const u8 {
        let (start, stride) = (memory[..steps.len() * self.size].as_mut_ptr(), walk.inner().stride());
        with_word!(self.size, W => for run in runs(walk, steps.clone()) {
            let from = self.address(offset + run.offset).cast::<W>();
            // SAFETY: the caller's contract, and the memory is long enough.
            unsafe {
                let to = start.cast::<W>().add(run.steps.start - steps.start);
                match stride {
                    1 if run.steps.len() > 8 => to.copy_from_nonoverlapping(from, run.steps.len()),
                    0 => (0..run.steps.len()).for_each(|step| to.add(step).write_unaligned(*from)),
                    _ => (0..run.steps.len())
                        .for_each(|step| to.add(step).write_unaligned(*from.offset(step as isize * stride))),
                }
            }
        });
        start.cast()
    }
}

/// The offset of the first of `steps`, if they are neighbours in memory.
#[inline]
fn contiguous(walk: Walk<'_>, steps: Range<usize>) -> Option<isize> {
    let first = runs(walk, steps.clone()).next()?;
    (first.steps == steps && walk.inner().stride() == 1).then_some(first.offset)
}

/// An operand that is written.
#[derive(Clone, Copy)]
pub(crate) struct Sink<'a> {
    operand: Operand<'a, Handle>,
    size: usize,
}

impl<'a> Sink<'a> {
    /// An operand whose elements have `size` bytes.
    #[inline]
    pub(crate) fn new(operand: Operand<'a, Handle>, size: usize) -> Self {
        Self { operand, size }
    }

    /// The address that is `offset` elements from position 0 of slice 0.
    #[inline]
    pub(crate) fn address(&self, offset: isize) -> *mut u8 {
        self.operand
            .handle()
            .address()
            .wrapping_add(self.operand.base().wrapping_add_signed(offset) * self.size)
    }

    /// Writes the low bits of `bits` to one position of one slice.
    ///
    /// # Safety
    ///
    /// That is an element of the operand, and the caller has sole use of it.
    #[inline]
    pub(crate) unsafe fn put(&self, slice: usize, position: usize, bits: u64) {
        let to = self.address(self.operand.across().at(slice) + self.operand.along().at(position));
        // SAFETY: the caller's contract.
        with_word!(self.size, W => unsafe { *to.cast::<W>() = W::wrap(bits as i64) });
    }
}
