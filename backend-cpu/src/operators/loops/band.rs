//! The inner loop of [`columns`](super::columns): down a *band* of a few rows, for each vector in turn, so that memory
//! sees a stream for each row.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;

use super::columns::{Ahead, Block};
use crate::operators::{Operator, Step, Steps};
use crate::simd::prefetch::prefetch;
use crate::simd::scan::GROUP;
use crate::simd::{Mask, Vector, Word, keep_rolled, lanes, load, splat};
use crate::tuning::GATHERED_BAND;

/// `height` rows of a block from row `top` on, which have `padded` slots each.
#[derive(Clone, Copy)]
pub(super) struct Band<'a, S, W> {
    pub(super) simd: S,
    pub(super) block: &'a Block<'a>,
    pub(super) top: usize,
    pub(super) height: usize,
    pub(super) padded: usize,
    /// Under a mask, elements of a greater magnitude are excluded too.
    pub(super) limit: W,
}

impl<S: Simd, W: Word> Band<'_, S, W> {
    /// Adds the rows to the partials of the block's vectors and, if the block is `MASKED`, to their counts.
    ///
    /// # Safety
    ///
    /// As for [`fold`](super::columns::fold). These are rows of the block, and the ones above have been folded.
    // Unoptimised and inlined, a kernel would pass the 50,000 locals that a WebAssembly function may have.
    #[cfg_attr(not(all(target_family = "wasm", debug_assertions)), inline(always))]
    pub(super) unsafe fn fold<O: Operator<Word = W>, const MASKED: bool>(
        self,
        op: O,
        partials: &mut [MaybeUninit<O::Partial<S>>],
        counts: &mut [MaybeUninit<Vector<W, S>>],
    ) {
        let (simd, lanes, first) = (self.simd, lanes::<W, S>(), self.block.first && self.top == 0);
        let has_counts = MASKED && (self.top > 0 || !self.block.first_masked);
        for (number, (above, counted)) in partials.iter_mut().zip(counts).enumerate() {
            let slot = ((self.block.vectors.start + number) * lanes).min(self.padded - lanes);
            // SAFETY: the rows above have left partials, and the masked ones counts.
            unsafe {
                let counts = if has_counts { counted.assume_init() } else { splat(simd, W::ZERO) };
                let mut column = Column::<S, W, MASKED> { band: self, number, slot, counts };
                let partial =
                    op.fold(simd, if first { None } else { Some(above.assume_init_ref()) }, &mut column);
                above.write(partial);
                if MASKED {
                    counted.write(column.counts);
                }
            }
        }
    }
}

/// The `number`-th vector of each row of a band, which starts at `slot`.
struct Column<'a, S: Simd, W: Word, const MASKED: bool> {
    band: Band<'a, S, W>,
    number: usize,
    slot: usize,
    counts: Vector<W, S>,
}

impl<S: Simd, W: Word, const MASKED: bool> Column<'_, S, W, MASKED> {
    #[inline(always)]
    fn read(&self, row: usize) -> Step<W, S> {
        let Band { simd, block, top, padded, limit, .. } = self.band;
        let (row, slot) = (top + row, self.slot);
        keep_rolled();
        // SAFETY: the contract of `Band::fold`, and `columns::fold` saw to the lengths of the tables.
        unsafe {
            let raw =
                load(simd, block.start.wrapping_offset(*block.rows.get_unchecked(row)).cast::<W>().add(slot));
            let ordinals = splat(simd, W::wrap((*block.ordinals.get_unchecked(row)).into()));
            if !MASKED {
                return Step { raw, ordinals, included: None };
            }
            let words = block.included.as_ptr().add(row * padded.div_ceil(GROUP));
            let bits = if const { cfg!(target_endian = "little") && lanes::<W, S>() < GROUP } {
                words.byte_add(slot / 8).read_unaligned() >> (slot % 8)
            } else {
                let [low, high] = *words.add(slot / GROUP).cast::<[u64; 2]>();
                ((u128::from(high) << GROUP | u128::from(low)) >> (slot % GROUP)) as u64
            };
            let included = <Mask<W, S>>::from_bitmask(simd, bits) & (raw & W::MAX).simd_le(limit);
            Step { raw, ordinals, included: Some(included) }
        }
    }

    #[inline(always)]
    fn take(&mut self, row: usize) -> Step<W, S> {
        let (Ahead { start, rows, pace }, step) = (self.band.block.ahead, self.read(row));
        // SAFETY: `columns::fold` saw to the length of the table.
        let offset = unsafe { *rows.get_unchecked(self.band.top + row) };
        prefetch(start.wrapping_offset(self.number as isize * pace).wrapping_offset(offset));
        if let Some(included) = step.included {
            self.counts = included.select(self.counts + W::wrap(1), self.counts);
        }
        step
    }
}

impl<S: Simd, W: Word, const MASKED: bool> Steps<W, S> for Column<'_, S, W, MASKED> {
    const MOST: usize = GATHERED_BAND;

    #[inline(always)]
    fn first(&mut self) -> Step<W, S> {
        self.take(0)
    }

    #[inline(always)]
    fn rest(&mut self, mut visit: impl FnMut(Step<W, S>)) {
        for row in 1..self.band.height {
            visit(self.take(row));
        }
    }

    #[inline(always)]
    fn preview(&self, mut visit: impl FnMut(Step<W, S>)) {
        for row in 0..self.band.height {
            visit(self.read(row));
        }
    }

    #[inline(always)]
    fn each(&mut self, mut visit: impl FnMut(Step<W, S>)) {
        for row in 0..self.band.height {
            visit(self.take(row));
        }
    }
}
