//! Reading and writing the elements of an operand, and never its gaps.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::backend::{Operand, Walk};

use crate::memory::Handle;
use crate::simd::isa::Isa;
use crate::simd::resize::resize;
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

    /// Some positions of a slice, in place if they are contiguous, and otherwise copied to `room`.
    #[inline]
    pub(crate) fn along<'b>(&'b self, slice: usize, positions: Range<usize>, room: Room<'b>) -> &'b [u8] {
        assert!(slice < self.slices && positions.end <= self.len);
        // SAFETY: those are elements.
        unsafe { self.read(self.across.at(slice), self.along, positions, room) }
    }

    /// One position of some slices, in place if they are contiguous, and otherwise copied to `room`.
    #[inline]
    pub(crate) fn across<'b>(&'b self, slices: Range<usize>, position: usize, room: Room<'b>) -> &'b [u8] {
        assert!(slices.end <= self.slices && position < self.len);
        // SAFETY: those are elements.
        unsafe { self.read(self.along.at(position), self.across, slices, room) }
    }

    /// Copies some positions of some slices to `room`, a position at a time.
    pub(crate) fn columns<'b>(
        &self,
        slices: Range<usize>,
        positions: Range<usize>,
        room: Room<'b>,
    ) -> &'b [u8] {
        assert!(slices.end <= self.slices && positions.end <= self.len);
        let room = &mut room[..positions.len() * slices.len() * self.size];
        for (position, row) in positions.zip(room.chunks_exact_mut(slices.len() * self.size)) {
            // SAFETY: those are elements.
            unsafe { self.gather(self.along.at(position), self.across, slices.clone(), row) };
        }
        // SAFETY: every row was filled.
        unsafe { std::slice::from_raw_parts(room.as_ptr().cast(), room.len()) }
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
        room: Room<'b>,
    ) -> &'b [u8] {
        let bytes = steps.len() * self.size;
        // SAFETY: the bytes are contiguous elements, or else `gather` wrote them.
        unsafe {
            let start = match contiguous(walk, steps.clone()) {
                Some(first) => self.address(offset + first),
                None => self.gather(offset, walk, steps, room),
            };
            std::slice::from_raw_parts(start, bytes)
        }
    }

    /// # Safety
    ///
    /// `steps` of `walk`, from `offset` on, are elements.
    unsafe fn gather(&self, offset: isize, walk: Walk<'_>, steps: Range<usize>, room: Room<'_>) -> *const u8 {
        let (start, stride) = (room[..steps.len() * self.size].as_mut_ptr(), walk.inner().stride());
        with_word!(self.size, W => for run in runs(walk, steps.clone()) {
            let from = self.address(offset + run.offset).cast::<W>();
            // SAFETY: the caller's contract, and the room is long enough.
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

/// Where elements can be copied to, aligned for them.
pub(crate) type Room<'a> = &'a mut [MaybeUninit<u8>];

/// The offset of the first of `steps`, if they are neighbours in memory.
#[inline]
fn contiguous(walk: Walk<'_>, steps: Range<usize>) -> Option<isize> {
    let first = runs(walk, steps.clone()).next()?;
    (first.steps == steps && walk.inner().stride() == 1).then_some(first.offset)
}

/// An operand that is written. Positions of its slices are called slots.
#[derive(Clone, Copy)]
pub(crate) struct Sink<'a> {
    base: *mut u8,
    size: usize,
    across: Walk<'a>,
    slot_stride: isize,
}

// SAFETY: writing is unsafe, and asks for sole use of what is written.
unsafe impl Sync for Sink<'_> {}

impl<'a> Sink<'a> {
    /// An operand whose elements have `size` bytes.
    #[inline]
    pub(crate) fn new(operand: Operand<'a, Handle>, size: usize) -> Self {
        let base = operand.handle().address().wrapping_add(operand.base() * size);
        Self { base, size, across: operand.across(), slot_stride: operand.along().inner().stride() }
    }

    /// Writes the low bits of `bits(n, item)` for the `n`-th item, to one slot of the slices from `first` on.
    ///
    /// # Safety
    ///
    /// Those are elements of the operand, and the caller has sole use of them.
    #[inline]
    pub(crate) unsafe fn put<T>(
        &self,
        first: usize,
        slot: usize,
        items: &[T],
        bits: impl Fn(usize, &T) -> u64,
    ) {
        for run in runs(self.across, first..first + items.len()) {
            let (offset, skipped) = (run.offset + slot as isize * self.slot_stride, run.steps.start - first);
            let items = &items[skipped..][..run.steps.len()];
            // SAFETY: the caller's contract.
            unsafe {
                self.scatter(offset, self.across.inner().stride(), items, |n, item| bits(skipped + n, item))
            };
        }
    }

    /// Writes `words` of `size` bytes, zero-extended or cut to fit, to the slices from `first` on.
    ///
    /// # Safety
    ///
    /// As for [`put`](Self::put). The words are initialised and aligned.
    pub(crate) unsafe fn put_words(&self, isa: Isa, first: usize, words: &[MaybeUninit<u8>], size: usize) {
        // SAFETY: the caller's contract.
        with_word!(size, From => unsafe {
            let words = std::slice::from_raw_parts(words.as_ptr().cast::<From>(), words.len() / size_of::<From>());
            match self.in_place(first..first + words.len()) {
                Some(room) => resize(isa, words, self.size, room),
                None => self.put(first, 0, words, |_, &word| zero_extend(word)),
            }
        });
    }

    /// Writes the low bits of `bits(item)` to the first slots of one slice.
    ///
    /// # Safety
    ///
    /// As for [`put`](Self::put).
    #[inline]
    pub(crate) unsafe fn put_slots<T>(&self, slice: usize, items: &[T], bits: impl Fn(&T) -> u64) {
        // SAFETY: the caller's contract.
        unsafe { self.scatter(self.across.at(slice), self.slot_stride, items, |_, item| bits(item)) }
    }

    /// The memory of slot 0 of `slices`, if it is contiguous.
    ///
    /// # Safety
    ///
    /// As for [`put`](Self::put), for as long as the result lives.
    #[inline]
    pub(crate) unsafe fn in_place<'b>(&self, slices: Range<usize>) -> Option<Room<'b>> {
        let first = contiguous(self.across, slices.clone())? * self.size as isize;
        // SAFETY: the caller's contract.
        Some(unsafe {
            std::slice::from_raw_parts_mut(self.base.offset(first).cast(), slices.len() * self.size)
        })
    }

    #[inline(always)]
    unsafe fn scatter<T>(&self, offset: isize, stride: isize, items: &[T], bits: impl Fn(usize, &T) -> u64) {
        let base = self.base;
        with_word!(self.size, W => for (n, item) in items.iter().enumerate() {
            // SAFETY: the callers' contract.
            unsafe { *base.cast::<W>().offset(offset + n as isize * stride) = W::wrap(bits(n, item) as i64) };
        });
    }
}

/// The bits of element `number` of `run`.
#[inline]
pub(crate) fn element(run: &[u8], size: usize, number: usize) -> u64 {
    with_word!(size, W => zero_extend(bytemuck::pod_read_unaligned::<W>(&run[number * size..][..size_of::<W>()])))
}
