//! The loops that copy the slabs of a chunk, one for each [`Method`].
//!
//! A slab is copied in short *turns*, each of which asks for its share of the cache lines of a later slab. Masked loads
//! depend on that, since they are slow to set off the processor's own prefetcher. An even pace matters too:
//! on a Zen 5, squares take up to twice as long where a hundred lines are asked for at once.

use fearless_simd::prelude::*;

use super::{Gather, Method, Rows, Slab};
use crate::simd::isa::dispatch;
use crate::simd::prefetch::prefetch;
use crate::simd::{Word, keep_rolled, lanes, load, splat, store, with_word};
use crate::tuning::PREFETCHED_LINES;

/// The arguments of [`Gather::copy`].
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub(super) gather: &'a Gather<'a>,
    pub(super) slab: &'a Slab<'a>,
    pub(super) rows: Rows<'a>,
    pub(super) ahead: Rows<'a>,
    pub(super) to: *mut u8,
}

/// The cache lines of a later slab, as offsets from `start`, and how far the turns have come through them.
#[derive(Clone, Copy)]
struct Lines<'a> {
    start: *const u8,
    offsets: &'a [isize],
    /// The prefetches of a turn.
    share: usize,
    /// The next line, and the distance from one prefetch to the next. A line counts [`Lines::PARTS`].
    position: usize,
    pace: usize,
}

impl<'a> Lines<'a> {
    const PARTS: usize = 1 << 20;

    /// Spreads the lines evenly over some `turns`. Where they are fewer than the prefetches, some are asked for twice.
    #[inline(always)]
    fn spread(offsets: &'a [isize], turns: usize) -> Self {
        const { assert!(PREFETCHED_LINES <= u32::MAX as usize / 2 / Self::PARTS) };
        let share = offsets.len().div_ceil(turns);
        let pace = (offsets.len() * Self::PARTS).div_ceil((turns * share).max(1));
        Self { start: std::ptr::null(), offsets, share, position: 0, pace }
    }

    /// Asks for the lines of one turn.
    #[inline(always)]
    fn prefetch(&mut self) {
        for _ in 0..self.share {
            keep_rolled();
            if let Some(&offset) = self.offsets.get(self.position / Self::PARTS) {
                prefetch(self.start.wrapping_offset(offset));
            }
            self.position += self.pace;
        }
    }
}

impl<'a> Chunk<'a> {
    /// # Safety
    ///
    /// As for [`Gather::copy`], and `to` has room for the rows and one more. The kernels below ask the same, and that
    /// `S` and `W` are the gather's instruction set and word.
    #[inline(always)]
    pub(super) unsafe fn copy(self) {
        let (isa, size, chunk) = (self.gather.isa, self.gather.size, &self);
        // SAFETY: the caller's contract.
        unsafe {
            match self.slab.method {
                Method::Runs => with_word!(size, W => dispatch!(isa, by_runs::<_, W>(chunk))),
                Method::Windows => dispatch!(isa, by_windows(chunk)),
                Method::Squares => with_word!(size, W => dispatch!(isa, by_squares::<_, W>(chunk))),
                Method::Elements => with_word!(size, W => dispatch!(isa, by_elements::<_, W>(chunk))),
            }
        }
    }

    /// The rows of each slab, where their copy starts, and the lines to ask for during its `turns`.
    #[inline(always)]
    fn slabs(self, turns: usize) -> impl Iterator<Item = (Rows<'a>, *mut u8, Lines<'a>)> {
        let (Self { rows, ahead, to, .. }, pitch) = (self, self.gather.pitch);
        let (height, lines) = (self.slab.rows, Lines::spread(&self.slab.lines, turns));
        rows.offsets.chunks_exact(height).enumerate().map(
            #[inline(always)]
            move |(number, offsets)| {
                let lines = match ahead.offsets.get(number * height) {
                    Some(&later) => Lines { start: ahead.start.wrapping_offset(later), ..lines },
                    None => Lines { share: 0, ..lines },
                };
                (Rows { offsets, ..rows }, to.wrapping_add(number * height * pitch), lines)
            },
        )
    }
}

/// Where each of some `rows` starts, and where its copy does.
#[inline(always)]
fn each_row<W>(rows: Rows<'_>, to: *mut u8, pitch: usize) -> impl Iterator<Item = (*const u8, *mut W)> {
    let starts =
        move |(row, &offset)| (rows.start.wrapping_offset(offset), to.wrapping_add(row * pitch).cast());
    rows.offsets.iter().enumerate().map(starts)
}

/// A turn is a run of one row.
#[inline(always)]
unsafe fn by_runs<S: Simd, W: Word>(simd: S, chunk: &Chunk<'_>) {
    let (runs, pitch) = (chunk.gather.places.runs(), chunk.gather.pitch);
    let slots = runs.starts.len() * runs.len;
    for (rows, to, mut lines) in chunk.slabs(runs.starts.len() * chunk.slab.rows) {
        // The padding is written first, in whole vectors that the last runs then overlap.
        for (_, to) in each_row::<W>(rows, to, pitch) {
            for start in
                (slots / lanes::<W, S>() * lanes::<W, S>()..pitch / size_of::<W>()).step_by(lanes::<W, S>())
            {
                keep_rolled();
                // SAFETY: a row of the copy is whole vectors.
                unsafe { store::<W, S>(splat(simd, W::ZERO), to.add(start)) };
            }
        }
        for (run, &start) in runs.starts.iter().enumerate() {
            for (from, to) in each_row::<W>(rows, to, pitch) {
                lines.prefetch();
                // SAFETY: the caller's contract, and `set_slots` saw to the length of a run.
                unsafe {
                    copy_run(
                        simd,
                        from.wrapping_offset(start).cast(),
                        runs.stride,
                        to.add(run * runs.len),
                        runs.len,
                    );
                }
            }
        }
    }
}

/// A turn is a window of one row.
#[inline(always)]
unsafe fn by_windows<S: Simd>(simd: S, chunk: &Chunk<'_>) {
    let (windows, pitch) = (&chunk.gather.windows, chunk.gather.pitch);
    for (rows, to, mut lines) in chunk.slabs(windows.len() * chunk.slab.rows) {
        for (from, to) in each_row(rows, to, pitch) {
            // SAFETY: the caller's contract.
            unsafe {
                windows.copy(
                    simd,
                    from,
                    to,
                    #[inline(always)]
                    || lines.prefetch(),
                )
            };
        }
    }
}

/// A turn is one square, across a vector of slots.
#[inline(always)]
unsafe fn by_squares<S: Simd, W: Word>(simd: S, chunk: &Chunk<'_>) {
    let (Chunk { gather, slab, .. }, lanes) = (*chunk, lanes::<W, S>());
    let (places, pitch, reach) = (gather.places.runs().starts, gather.pitch, gather.reach());
    let vectors = pitch / size_of::<W>() / lanes;
    for (rows, to, mut lines) in chunk.slabs(vectors * slab.squares.len()) {
        let first = rows.start.wrapping_offset(rows.offsets[0]);
        if !slab.squares.may_read(first, reach, gather.dense_end) {
            // SAFETY: these rows are a slab of the chunk.
            unsafe { dispatch!(gather.isa, by_elements::<_, W>(&Chunk { rows, to, ..*chunk })) };
            continue;
        }
        for slot in (0..vectors).map(|vector| vector * lanes) {
            // SAFETY: the caller's contract, and just checked.
            unsafe {
                slab.squares.copy::<S, W>(
                    simd,
                    first,
                    &places[slot..],
                    to.cast::<W>().add(slot),
                    pitch,
                    #[inline(always)]
                    || lines.prefetch(),
                )
            };
        }
    }
}

/// A turn is a vector of one row.
#[inline(always)]
unsafe fn by_elements<S: Simd, W: Word>(_: S, chunk: &Chunk<'_>) {
    let (pitch, lanes) = (chunk.gather.pitch, lanes::<W, S>());
    let vectors = chunk.gather.places.runs().starts[..pitch / size_of::<W>()].chunks_exact(lanes);
    for (rows, to, mut lines) in chunk.slabs(vectors.len() * chunk.slab.rows) {
        for (vector, places) in vectors.clone().enumerate() {
            for (from, to) in each_row::<W>(rows, to, pitch) {
                lines.prefetch();
                for (lane, &place) in places.iter().enumerate() {
                    // SAFETY: the caller's contract. A volatile read keeps the compiler from a vector gather, which is slower.
                    unsafe {
                        to.add(vector * lanes + lane)
                            .write(from.wrapping_offset(place).cast::<W>().read_volatile())
                    };
                }
            }
        }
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
