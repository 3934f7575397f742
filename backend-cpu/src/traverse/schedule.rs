//! Cutting the slices into tiles, and the positions into parts.

use std::ops::Range;

use super::choose::{Records, Traversal};
use crate::operand::Source;
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;
use crate::threads::Sharing;
use crate::tuning::{
    GATHERED, JOBS, JOBS_PER_THREAD, NARROWEST_TILE, PART_BYTES, PART_POSITIONS, STREAMS, TILE_BYTES,
    TILE_SLICES, TILE_WIDTH,
};

pub(super) struct Schedule {
    /// No tile crosses a multiple of this many slices.
    period: usize,
    periods: usize,
    tile: usize,
    tiles_per_period: usize,
    len: usize,
    part: usize,
}

/// The most columns that are folded at once.
pub(super) fn widest_columns(size: usize) -> usize {
    (TILE_WIDTH / size).min(TILE_SLICES)
}

/// The most slices that a tile can have, on any number of threads, where there are `slices` of `len` elements.
#[inline]
pub(super) fn most_slices(traversal: Traversal, slices: usize, len: usize, size: usize) -> usize {
    slices.min(match traversal {
        Traversal::LongRows | Traversal::General | Traversal::Rows => {
            (TILE_BYTES / len.saturating_mul(size).max(1)).clamp(STREAMS, TILE_SLICES)
        }
        Traversal::ShortRows => TILE_SLICES,
        Traversal::Columns => widest_columns(size),
        Traversal::StridedColumns => (GATHERED / size / 16).min(widest_columns(size)),
    })
}

impl Schedule {
    /// `threads` is `None` if their number must not show in the cuts.
    pub(super) fn new(
        traversal: Traversal,
        isa: Isa,
        input: &Source<'_>,
        sharing: Sharing,
        threads: Option<usize>,
    ) -> Self {
        let Source { slices, len, size, across, along, .. } = *input;
        let slice_bytes = len.saturating_mul(size).max(1);
        let jobs = match (sharing, threads) {
            (Sharing::Among(most), None) => JOBS.min(most.into()),
            (_, Some(threads @ 2..)) => threads * JOBS_PER_THREAD,
            _ => 1,
        };
        let tile_bytes = TILE_BYTES.min(slices.saturating_mul(slice_bytes) / jobs);
        // Tiles are cut at multiples of `unit` slices from the start of a period.
        let (most, period, unit) = match traversal {
            Traversal::LongRows | Traversal::General => {
                ((tile_bytes / slice_bytes).clamp(1, TILE_SLICES), slices, 1)
            }
            Traversal::Rows => ((tile_bytes / slice_bytes).clamp(STREAMS, TILE_SLICES), slices, STREAMS),
            Traversal::ShortRows => {
                let records = Records::of(across, along, len).expect("the traversal was chosen for these");
                let deck = records.slices * 2 * isa.bytes() / size;
                (
                    TILE_SLICES,
                    records.count * records.slices,
                    if deck <= TILE_SLICES { deck } else { records.slices },
                )
            }
            Traversal::Columns => {
                let width = across.inner().len();
                // A narrower tile is slower, but needs no merging as a part does.
                let share = (slices / threads.unwrap_or(1)).max(NARROWEST_TILE / size);
                (widest_columns(size).min(share).min((tile_bytes / slice_bytes).max(width)), width, GROUP)
            }
            Traversal::StridedColumns => (most_slices(traversal, slices, len, size), slices, 1),
        };
        let most = if sharing == Sharing::Forced { most.min(slices / 3).max(unit) } else { most };
        let (period, tile) = match period <= most {
            true => (slices, most / period * period),
            false => {
                let even = period.div_ceil(period.div_ceil(most / unit * unit));
                (period, even.next_multiple_of(unit))
            }
        };
        let mut schedule = Self {
            period,
            periods: slices / period,
            tile,
            tiles_per_period: period.div_ceil(tile),
            len,
            part: len,
        };

        if !matches!(traversal, Traversal::Rows | Traversal::ShortRows) {
            schedule.part = match sharing {
                Sharing::Among(_) => {
                    let least = (PART_BYTES / (schedule.widest() * size)).max(PART_POSITIONS);
                    let parts = (jobs / schedule.tiles()).min(len / least).max(1);
                    len.div_ceil(parts).next_multiple_of(GROUP)
                }
                Sharing::Forced => len.div_ceil(3),
                _ => len,
            };
        }
        schedule
    }

    pub(super) fn tiles(&self) -> usize {
        self.periods * self.tiles_per_period
    }

    /// The most slices in a tile.
    pub(super) fn widest(&self) -> usize {
        self.tile.min(self.period)
    }

    pub(super) fn tile(&self, number: usize) -> Range<usize> {
        let period = number / self.tiles_per_period * self.period;
        let start = number % self.tiles_per_period * self.tile;
        period + start..period + self.period.min(start + self.tile)
    }

    pub(super) fn parts(&self) -> usize {
        if self.part >= self.len { 1 } else { self.len.div_ceil(self.part) }
    }

    pub(super) fn part(&self, number: usize) -> Range<usize> {
        number * self.part..self.len.min((number + 1) * self.part)
    }
}
