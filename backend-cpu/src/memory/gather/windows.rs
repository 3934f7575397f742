//! Gathering slots that lie near each other, with AVX-512.
//!
//! A *window* is 64 bytes of the operand. One masked load reads the elements in it and not its gaps, and one permutation
//! puts them in their lanes. A vector of the copy is filled from as many windows as its slots are spread over.

use fearless_simd::prelude::*;

use crate::memory::scratch::{Scratch, Table};
use crate::simd::isa::Isa;
use crate::simd::x86::load_permuted;
use crate::simd::{load, splat, store};

const WINDOW: usize = 64;

/// About how many cycles it takes to read a window, or to write a vector. One element at a time takes one each.
const CYCLES: usize = 3;

/// Whether windows are the quicker way to gather elements of `size` bytes that are `step` elements apart.
pub(crate) fn fits_windows(isa: Isa, size: usize, step: usize) -> bool {
    Windows::exist(isa) && step < WINDOW && CYCLES * (step + 1) <= WINDOW / size
}

#[derive(Clone, Copy)]
struct Window {
    offset: isize,
    /// Which vector of the copy it fills.
    vector: usize,
    /// A bit for each byte that is read, and one for each byte of the vector that is written.
    masks: [u64; 2],
}

/// The windows of a row.
pub(super) struct Windows<'s> {
    /// It is empty if windows can't serve.
    windows: Table<'s, Window>,
    /// For each byte of the copy: which byte of its window it is.
    sources: Table<'s, i8>,
}

impl<'s> Windows<'s> {
    /// For rows of up to `slots` elements of `size` bytes. With under two elements a window, they would be no gain.
    pub(super) fn new(scratch: &mut Scratch<'s>, size: usize, slots: usize) -> Self {
        Self { windows: scratch.table(slots / 2), sources: scratch.table(slots * size) }
    }

    /// Whether the instruction set has what windows need.
    pub(super) fn exist(isa: Isa) -> bool {
        isa.bytes() == WINDOW
    }

    pub(super) fn clear(&mut self) {
        self.windows.clear();
        self.sources.clear();
    }

    /// Plans a row whose slots are at `places`, and make whole vectors.
    pub(super) fn plan(&mut self, isa: Isa, size: usize, places: &[isize]) {
        if !Self::exist(isa) {
            return;
        }
        let element = !(!0_u64 << size);
        for (number, vector) in places.chunks_exact(WINDOW / size).enumerate() {
            let mut lane = 0;
            while lane < vector.len() {
                if self.windows.len() == self.windows.capacity() {
                    return self.clear();
                }
                // The window takes lanes for as long as they all fit in it.
                let (first, mut low, mut high) = (lane, vector[lane], vector[lane]);
                while let Some(&place) = vector.get(lane)
                    && high.max(place).abs_diff(low.min(place)) + size <= WINDOW
                {
                    (low, high, lane) = (low.min(place), high.max(place), lane + 1);
                }
                let mut masks = [0; 2];
                for (lane, &place) in vector.iter().enumerate().take(lane).skip(first) {
                    masks = [masks[0] | element << (place - low), masks[1] | element << (lane * size)];
                    (0..size as isize).for_each(|byte| self.sources.push((place - low + byte) as i8));
                }
                self.windows.push(Window { offset: low, vector: number, masks });
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.windows.len()
    }

    /// About how many cycles a row takes, if windows can serve.
    pub(super) fn cycles(&self) -> Option<usize> {
        self.windows.last().map(|last| CYCLES * (self.windows.len() + last.vector + 1))
    }

    /// Copies the row that starts at `row`, and calls `meanwhile` for each window.
    ///
    /// # Safety
    ///
    /// The slots of that row can be read, and its copy can be written at `to`.
    #[inline(always)]
    pub(super) unsafe fn copy<S: Simd>(
        &self,
        simd: S,
        row: *const u8,
        to: *mut i8,
        mut meanwhile: impl FnMut(),
    ) {
        let mut vector = splat(simd, 0_i8);
        // A vector is stored after each of its windows, which spares a branch. Together they set every lane, so
        // nothing is cleared between vectors.
        for window in self.windows.iter() {
            meanwhile();
            // SAFETY: the caller's contract. Only slots have their bits set, and each vector has its sources.
            unsafe {
                let sources = load(simd, self.sources.as_ptr().add(window.vector * WINDOW));
                vector =
                    load_permuted::<S>(vector, row.wrapping_offset(window.offset), window.masks, sources)
                        .expect("windows are planned only for AVX-512");
                store::<i8, S>(vector, to.add(window.vector * WINDOW));
            }
        }
    }
}
