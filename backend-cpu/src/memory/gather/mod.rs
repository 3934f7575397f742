//! Copying a piece of any view into contiguous rows, which vectors can read.
//!
//! The element for slot `s` of row `r` lies at `place[s] + row[r]`, so two small tables describe any strides. A *slab* is
//! some rows whose elements lie among each other in memory. It is copied in whichever way is estimated to be cheapest:
//!
//! - *Runs*, where many slots in turn are contiguous, or the same element: a plain copy or fill for each.
//! - [*Windows*](windows), where neighbouring slots are near each other: a masked load and a permutation for each 64 bytes.
//! - [*Squares*](squares), where neighbouring rows are near each other: a transposition.
//! - One element at a time.
//!
//! None reads a gap between the view's elements, since another thread may be writing there. Meanwhile the cache lines of
//! a later slab are asked for, in the order of their addresses.

mod loops;
mod squares;
mod windows;

use std::ops::Range;

use super::places::{Dims, Places, repeat, sort_by_key};
use super::scratch::{Scratch, Table, Uninit};
use crate::simd::LINE;
use crate::simd::isa::Isa;
use crate::tuning::{PREFETCHED_LINES, SHORTEST_RUN};
use loops::Chunk;
use squares::Squares;
use windows::Windows;
pub(crate) use windows::fits_windows;

/// The slots of a row, in one operand. Offsets count bytes.
pub(crate) struct Gather<'s> {
    isa: Isa,
    size: usize,
    dims: Dims,
    /// The bytes of a row of the copy. They make whole vectors, and those past the last slot hold any value.
    pitch: usize,
    places: Places<'s>,
    windows: Windows<'s>,
    /// If the view has no gaps: the address at which it ends.
    dense_end: Option<usize>,
}

/// How a slab is copied.
pub(crate) struct Slab<'s> {
    rows: usize,
    method: Method,
    squares: Squares<'s>,
    /// An offset in each of its cache lines, from its first row.
    lines: Table<'s, isize>,
    /// If those lines are one span of memory: the bytes of it, from the same row.
    span: Option<Range<isize>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Runs,
    Windows,
    Squares,
    Elements,
}

/// Rows of an operand: row `n` starts `offsets[n]` bytes from `start`.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) start: *const u8,
    pub(crate) offsets: &'a [isize],
}

impl<'s> Slab<'s> {
    /// For slabs of up to `rows` rows and `elements` elements.
    pub(crate) fn new(scratch: &mut Scratch<'s>, rows: usize, elements: usize) -> Self {
        let lines = scratch.table(PREFETCHED_LINES.min(elements.saturating_mul(2)));
        Self { rows: 1, method: Method::Elements, squares: Squares::new(scratch, rows), lines, span: None }
    }

    /// Leaves so many `lines` at the end of a slab, but at most half, for others to prefetch, and says which bytes those are.
    pub(crate) fn share_prefetches(&mut self, lines: usize) -> Option<Range<isize>> {
        let span = self.span.take()?;
        let kept = self.lines.len().saturating_sub(lines).max(self.lines.len() / 2);
        self.lines.truncate(kept);
        Some(span.start + (kept * LINE) as isize..span.end)
    }
}

impl<'s> Gather<'s> {
    /// For rows of up to `slots` elements of `size` bytes, padding included.
    pub(crate) fn new(scratch: &mut Scratch<'s>, isa: Isa, size: usize, slots: usize) -> Self {
        let (places, windows) = (Places::new(scratch, slots), Windows::new(scratch, size, slots));
        Self { isa, size, dims: Dims::default(), pitch: 0, places, windows, dense_end: None }
    }

    /// Sets the slots of a row, which is padded to a multiple of `unit` slots. Those make whole vectors.
    pub(crate) fn set_slots(&mut self, dims: Dims, unit: usize, dense_end: Option<usize>) {
        let (size, padded) = (self.size, dims.count().next_multiple_of(unit));
        // `copy_run` needs half a vector. Windows are quicker for less than a whole one.
        let long =
            if Windows::exist(self.isa) { self.isa.bytes() } else { SHORTEST_RUN.max(self.isa.bytes() / 2) };
        self.places.set(&dims, |len, stride| (stride == 0 || stride == size as isize) && len * size >= long);
        self.windows.clear();
        if self.places.runs().len == 1 {
            let last = self.places.starts[self.places.starts.len() - 1];
            self.places.starts.fill_to(padded, last);
            self.windows.plan(self.isa, size, &self.places.starts);
        }
        (self.dims, self.pitch, self.dense_end) = (dims, padded * size, dense_end);
    }

    /// The bytes of a row of the copy.
    #[inline]
    pub(crate) fn pitch(&self) -> usize {
        self.pitch
    }

    /// If the slots are contiguous and fill a vector, so that a row needs no copy: the offset of the first.
    #[inline]
    pub(crate) fn in_place(&self) -> Option<isize> {
        let fills = self.dims.count() * self.size >= self.isa.bytes();
        (fills && self.dims.is_linear(self.size as isize)).then_some(self.dims.origin)
    }

    /// The highest offset of a slot.
    #[inline]
    fn reach(&self) -> isize {
        self.dims
            .each
            .iter()
            .fold(self.dims.origin, |reach, &(len, stride)| reach + (stride * (len as isize - 1)).max(0))
    }

    /// Plans the copy of a slab whose rows are at `offsets`, and about where `dims` has them.
    pub(crate) fn plan(&self, offsets: &[isize], dims: &Dims, slab: &mut Slab<'_>) {
        let (rows, vectors) = (offsets.len(), self.pitch / self.isa.bytes());
        (slab.rows, slab.method) = (rows, Method::Runs);
        slab.span = self.list_lines(dims, &mut slab.lines);
        if self.places.runs().len > 1 {
            return;
        }
        let squares = slab.squares.plan(self.isa, self.size, offsets, self.dense_end.is_some());
        let costs = [
            (Some(rows * self.pitch / self.size), Method::Elements),
            (self.windows.cycles().map(|cycles| rows * cycles), Method::Windows),
            (squares.map(|cycles| vectors * cycles), Method::Squares),
        ];
        let cheapest = costs.into_iter().min_by_key(|(cycles, _)| cycles.unwrap_or(usize::MAX));
        slab.method = cheapest.map_or(Method::Elements, |(_, method)| method);
    }

    /// Lists the cache lines of a slab, or none if there are more than would stay in the cache. If they are one span, it gives that.
    fn list_lines(&self, rows: &Dims, lines: &mut Table<'_, isize>) -> Option<Range<isize>> {
        let mut all = self.dims.clone();
        all.each.extend(rows.each.iter().copied().take(all.each.remaining_capacity()));
        let lowest = all
            .each
            .iter()
            .fold(all.origin, |lowest, &(len, stride)| lowest + (stride * (len as isize - 1)).min(0));
        all.each.retain(|dim| dim.1 != 0);
        sort_by_key(&mut all.each, |dim| dim.1.unsigned_abs());

        // Dimensions whose gaps hold no whole line make one span.
        let (mut span, mut outer) = (self.size, &all.each[..]);
        while let [(len, stride), rest @ ..] = outer
            && stride.unsigned_abs() < span + LINE
        {
            (span, outer) = (span + stride.unsigned_abs() * (len - 1), rest);
        }
        let in_span = (span - 1).div_ceil(LINE) + 1;
        lines.clear();
        if outer.iter().fold(in_span, |count, dim| count.saturating_mul(dim.0)) <= lines.capacity() {
            (0..in_span).for_each(|line| lines.push(lowest + (line * LINE).min(span - 1) as isize));
            outer.iter().for_each(|&(len, stride)| repeat(lines, len, stride.abs()));
        }
        (outer.is_empty() && !lines.is_empty()).then_some(lowest..lowest + span as isize)
    }

    /// Copies `rows`, which are whole slabs, and prefetches as many from `ahead`. `memory` has a row to spare.
    ///
    /// # Safety
    ///
    /// Each slot of each row is an element of the view, and the rows of each slab lie as they did when it was planned.
    /// That was by this gather, since its slots were set.
    pub(crate) unsafe fn copy<'m>(
        &self,
        slab: &Slab<'_>,
        rows: Rows<'_>,
        ahead: Rows<'_>,
        memory: &'m mut Uninit,
    ) -> &'m [u8] {
        let count = rows.offsets.len();
        assert!(count.is_multiple_of(slab.rows) && (count + 1) * self.pitch <= memory.len());
        assert!(memory.as_ptr().addr().is_multiple_of(self.size));
        let to = memory.as_mut_ptr().cast::<u8>();
        // SAFETY: the caller's contract, and just checked. Every byte of each row is written.
        unsafe {
            Chunk { gather: self, slab, rows, ahead, to }.copy();
            std::slice::from_raw_parts(to, count * self.pitch)
        }
    }
}
