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

mod squares;
mod windows;

use std::ops::Range;

use fearless_simd::prelude::*;

use super::places::{Dims, Places, repeat, sort_by_key};
use super::scratch::{Scratch, Table, Uninit};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::prefetch::prefetch;
use crate::simd::{LINE, Word, lanes, load, splat, store, with_word};
use crate::tuning::{PREFETCHED_LINES, SHORTEST_RUN};
use squares::Squares;
use windows::Windows;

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

    /// Leaves the end of a slab, `eighths` of it, for others to prefetch, and says which bytes those are.
    pub(crate) fn share_prefetches(&mut self, eighths: usize) -> Option<Range<isize>> {
        let span = self.span.take()?;
        let kept = self.lines.len() * (8 - eighths) / 8;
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
            with_word!(self.size, W => dispatch!(self.isa, kernel::<_, W>(self, slab, rows, ahead, to)));
            std::slice::from_raw_parts(to, count * self.pitch)
        }
    }
}

/// # Safety
///
/// As for [`Gather::copy`].
#[inline(always)]
unsafe fn kernel<S: Simd, W: Word>(
    simd: S,
    gather: &Gather<'_>,
    slab: &Slab<'_>,
    rows: Rows<'_>,
    ahead: Rows<'_>,
    to: *mut u8,
) {
    let (runs, pitch, lanes) = (gather.places.runs(), gather.pitch, lanes::<W, S>());
    // The slab is copied in turns, each of which asks for its share of the lines.
    let turns = if slab.method == Method::Runs { runs.starts.len() } else { pitch / size_of::<W>() / lanes };
    let share = slab.lines.len().div_ceil(turns);
    for (number, offsets) in rows.offsets.chunks_exact(slab.rows).enumerate() {
        let later = ahead.offsets.get(number * slab.rows).map(|&offset| ahead.start.wrapping_offset(offset));
        let mut lines = slab.lines.iter().take(if later.is_some() { usize::MAX } else { 0 });
        let (first, to) =
            (rows.start.wrapping_offset(offsets[0]), to.wrapping_add(number * slab.rows * pitch));
        let method = match slab.method {
            Method::Squares if !slab.squares.may_read(first, gather.reach(), gather.dense_end) => {
                Method::Elements
            }
            method => method,
        };
        for turn in 0..turns {
            for &line in lines.by_ref().take(share) {
                prefetch(later.unwrap_or(first).wrapping_offset(line));
            }
            let each_row = offsets.iter().enumerate().map(|(row, &offset)| {
                (rows.start.wrapping_offset(offset), to.wrapping_add(row * pitch).cast::<W>())
            });
            // SAFETY: the caller's contract. A turn is a run or a vector of each row.
            unsafe {
                match method {
                    Method::Runs => {
                        for (from, to) in each_row {
                            copy_run::<S, W>(
                                simd,
                                from.wrapping_offset(runs.starts[turn]).cast(),
                                runs.stride,
                                to.add(turn * runs.len),
                                runs.len,
                            );
                            if turn + 1 == turns && turns * runs.len * size_of::<W>() < pitch {
                                to.add(turns * runs.len)
                                    .write_bytes(0, pitch / size_of::<W>() - turns * runs.len);
                            }
                        }
                    }
                    Method::Windows => {
                        for (from, to) in each_row {
                            gather.windows.copy(simd, turn, from, to.add(turn * lanes).cast());
                        }
                    }
                    Method::Squares => {
                        let places = &runs.starts[turn * lanes..];
                        slab.squares.copy::<S, W>(
                            simd,
                            first,
                            places,
                            to.cast::<W>().add(turn * lanes),
                            pitch,
                        );
                    }
                    Method::Elements => {
                        let places = &runs.starts[turn * lanes..][..lanes];
                        for (from, to) in each_row {
                            for (lane, &place) in places.iter().enumerate() {
                                // A volatile read keeps the compiler from a vector gather, which is slower.
                                to.add(turn * lanes + lane)
                                    .write(from.wrapping_offset(place).cast::<W>().read_volatile());
                            }
                        }
                    }
                }
            }
        }
    }
}

impl Gather<'_> {
    /// The highest offset of a slot.
    #[inline]
    fn reach(&self) -> isize {
        self.dims
            .each
            .iter()
            .fold(self.dims.origin, |reach, &(len, stride)| reach + (stride * (len as isize - 1)).max(0))
    }
}

/// Copies `len` contiguous words or, if `stride` is 0, one word `len` times.
///
/// # Safety
///
/// Those words can be read, and written, and they fill at least half a vector.
#[inline(always)]
unsafe fn copy_run<S: Simd, W: Word>(simd: S, from: *const W, stride: isize, to: *mut W, len: usize) {
    let lanes = lanes::<W, S>();
    // SAFETY: the caller's contract.
    unsafe {
        // The last piece ends where the run does. A call of `memcpy` would take longer than a short run.
        if len >= lanes {
            for start in (0..len).step_by(lanes).map(|start| start.min(len - lanes)) {
                let vector = if stride == 0 { splat(simd, *from) } else { load(simd, from.add(start)) };
                store::<W, S>(vector, to.add(start));
            }
        } else if stride == 0 {
            std::slice::from_raw_parts_mut(to.cast(), len).fill(std::mem::MaybeUninit::new(*from));
        } else {
            let half = lanes / 2;
            to.copy_from_nonoverlapping(from, half);
            to.add(len - half).copy_from_nonoverlapping(from.add(len - half), half);
        }
    }
}
