//! Finding the winner of a contiguous run. This is how the argmax of a long row runs.
//!
//! A short run is one leaf of the [operator](crate::operators::arg), whose lanes keep a rank beside each key. A long one
//! would spend most of its time on those ranks, so it is cut into blocks, of which only a bound on the keys is found. Then
//! the block with the highest bound is read again, from the cache. Only if a mask or an ignored NaN keeps that block below
//! its bound are any others, the likeliest first, so most of a mask is never read.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::rows::LongRows;
use crate::memory::mask::Exclusions;
use crate::memory::operand::pieces;
use crate::memory::scratch::filled;
use crate::operators::Counted;
use crate::operators::arg::{Arg, Best, NOWHERE};
use crate::operators::loops::rows::{self, LEAF_VECTORS, row_leaf};
use crate::simd::find::find;
use crate::simd::isa::Isa;
use crate::simd::key::{Keying, with_key};
use crate::simd::matrix::Matrix;
use crate::simd::peaks::{Blocks, peaks};
use crate::simd::prefetch::prefetch_all;
use crate::simd::scan::{self, GROUP};
use crate::tuning::{BLOCKS, LIKELIEST, ROW_BLOCK, RUN_BLOCK, STREAMS, lead};

/// Sets a bit of some words, which are zero, for each of some positions that a mask includes.
type Included<'a> = &'a dyn Fn(Range<usize>, &mut [u64]);

/// The groups of the longest block that is read again, which is two leaves of vectors of 64 bytes.
const BLOCK_GROUPS: usize = 2 * LEAF_VECTORS * 64 / GROUP;

/// Contiguous elements of a slice.
#[derive(Clone, Copy)]
struct IndexedRun<'a> {
    bytes: &'a [u8],
    /// The index of the first.
    first: usize,
    mask: Option<Included<'a>>,
}

impl IndexedRun<'_> {
    #[inline]
    fn part(self, elements: Range<usize>, size: usize) -> Self {
        let bytes = &self.bytes[elements.start * size..elements.end * size];
        Self { bytes, first: self.first + elements.start, ..self }
    }
}

/// The order of a slice's elements.
#[derive(Clone, Copy)]
pub(crate) struct Search {
    pub(crate) isa: Isa,
    pub(crate) keying: Keying,
    pub(crate) last_wins: bool,
}

/// The search of a launch's rows, under its mask if it has one.
pub(crate) struct MaskedSearch<'a>(pub(crate) Search, pub(crate) Exclusions<'a>);

/// Argmax needs to know only whether any element counted.
#[inline]
fn counted(best: Best) -> Counted<Best> {
    Counted { accumulator: best, count: (best.index != NOWHERE).into() }
}

impl LongRows<Best> for MaskedSearch<'_> {
    fn streams(&self, matrix: Matrix<'_>) -> [Counted<Best>; STREAMS] {
        self.0.streams(matrix).map(counted)
    }

    fn run(&self, slice: usize, first: usize, bytes: &[u8]) -> Counted<Best> {
        let included = |positions, words: &mut [u64]| self.1.included(slice, positions, words);
        let mask = self.1.has_mask().then_some(&included as Included<'_>);
        counted(self.0.run(Best::NONE, IndexedRun { bytes, first, mask }))
    }
}

impl Search {
    #[inline]
    fn better(&self, a: Best, b: Best) -> Best {
        a.better(b, self.last_wins)
    }

    /// The index of the winner of a whole slice that is contiguous and not empty, with no mask.
    pub(crate) fn whole(&self, bytes: &[u8]) -> usize {
        if !(self.isa.bytes()..=row_leaf(self.isa)).contains(&bytes.len()) {
            return self.any_whole(bytes);
        }
        with_key!(self.keying, key => rows::fold_one(self.isa, Arg::new(key, self.last_wins), bytemuck::cast_slice(bytes)).index)
    }

    /// Apart from [`whole`](Self::whole), which then needs no frame.
    #[inline(never)]
    fn any_whole(&self, bytes: &[u8]) -> usize {
        self.run(Best::NONE, IndexedRun { bytes, first: 0, mask: None }).index
    }

    /// The winner of each of some rows of up to [`BLOCKS`] leaves.
    fn streams(&self, matrix: Matrix<'_>) -> [Best; STREAMS] {
        let blocks = Blocks::new(self.isa, self.keying.size, self.count(matrix.width()), ROW_BLOCK);
        let mut memory = [MaybeUninit::uninit(); STREAMS * BLOCKS];
        let peaks = peaks(self.isa, &self.keying, matrix, blocks, &mut memory);
        std::array::from_fn(|row| {
            let run = IndexedRun { bytes: matrix.row_bytes(row), first: 0, mask: None };
            // Memory would otherwise stand idle while a block is read again.
            prefetch_all(run.bytes.as_ptr_range().end.wrapping_add(lead()), lead());
            self.resolve(Best::NONE, run, &mut peaks[row * blocks.count..][..blocks.count], |block| {
                blocks.get(block)
            })
        })
    }

    /// The better of `best`, which lies outside of `run`, and the winner of `run`.
    #[inline]
    fn run(&self, best: Best, run: IndexedRun<'_>) -> Best {
        match run.bytes.len() <= row_leaf(self.isa) {
            true => self.better(best, self.read(run, best.key)),
            false => self.long_run(best, run),
        }
    }

    fn long_run(&self, best: Best, run: IndexedRun<'_>) -> Best {
        let (size, len) = (self.keying.size, self.count(run.bytes.len()));
        let most = self.count(STREAMS * BLOCKS * row_leaf(self.isa));
        if len > most {
            return pieces(0..len, most).fold(best, |best, piece| self.run(best, run.part(piece, size)));
        }
        // The streams start at whole groups, so they overlap by what is left over.
        let apart = len / STREAMS / GROUP * GROUP;
        let width = len - (STREAMS - 1) * apart;
        let factor = if run.mask.is_some() { ROW_BLOCK } else { RUN_BLOCK };
        let streams = Matrix::over(run.bytes, STREAMS, apart * size, width * size);
        let (blocks, mut memory) =
            (Blocks::new(self.isa, size, width, factor), [MaybeUninit::uninit(); STREAMS * BLOCKS]);
        self.resolve(best, run, peaks(self.isa, &self.keying, streams, blocks, &mut memory), |number| {
            let (start, block) = (number / blocks.count * apart, blocks.get(number % blocks.count));
            start + block.start..start + block.end
        })
    }

    /// [`run`](Self::run), given a bound on the keys of each `block`. It lowers those of the blocks that it reads.
    #[inline]
    fn resolve(
        &self,
        mut best: Best,
        run: IndexedRun<'_>,
        bounds: &mut [i64],
        block: impl Fn(usize) -> Range<usize>,
    ) -> Best {
        let count = bounds.len();
        let in_turn = |turn| if self.last_wins { count - 1 - turn } else { turn };
        for _ in 0..LIKELIEST.min(count) {
            let (mut top, mut highest) = (0, i64::MIN);
            for number in (0..count).rev().map(in_turn) {
                top = std::hint::select_unpredictable(bounds[number] >= highest, number, top);
                highest = highest.max(bounds[number]);
            }
            if highest < best.key {
                return best;
            }
            // Where most blocks have a NaN that is ignored, their bounds say nothing.
            if highest == !self.keying.nan
                && self.keying.float
                && run.mask.is_none()
                && 2 * bounds.iter().filter(|&&bound| bound == highest).count() > count
            {
                return self.better(best, self.read_by_leaves(run, best.key));
            }
            let likeliest = run.part(block(top), self.keying.size);
            if run.mask.is_none()
                && let Some(bits) = self.keying.bits(highest)
                && let Some(place) = find(self.isa, self.keying.size, likeliest.bytes, bits, self.last_wins)
            {
                return self.better(best, Best { key: highest, index: likeliest.first + place });
            }
            let found = self.read_by_leaves(likeliest, best.key);
            best = self.better(best, found);
            if found.key == highest && found.index != NOWHERE {
                return best;
            }
            bounds[top] = i64::MIN;
        }

        for number in (0..count).map(in_turn) {
            if bounds[number] < best.key {
                continue;
            }
            let block = block(number);
            let index = run.first + if self.last_wins { block.end - 1 } else { block.start };
            let hope = Best { key: bounds[number], index };
            if self.better(best, hope).index == index {
                best = self.better(best, self.read_by_leaves(run.part(block, self.keying.size), best.key));
            }
        }
        best
    }

    /// [`read`](Self::read) for a block of any length.
    #[inline(never)]
    fn read_by_leaves(&self, block: IndexedRun<'_>, least: i64) -> Best {
        let leaves = pieces(0..self.count(block.bytes.len()), self.count(2 * row_leaf(self.isa)));
        leaves.fold(Best::NONE, |best, leaves| {
            self.better(best, self.read(block.part(leaves, self.keying.size), least.max(best.key)))
        })
    }

    /// The winner of a block of up to two leaves. If its key is below `least`, this may be no element instead.
    #[inline]
    fn read(&self, block: IndexedRun<'_>, least: i64) -> Best {
        if let Some(mask) = block.mask {
            return self.read_masked(block, mask, least);
        }
        let (matrix, mut winner) =
            (Matrix::over(block.bytes, 1, 0, block.bytes.len()), [counted(Best::NONE)]);
        with_key!(self.keying, key => rows::fold(self.isa, Arg::new(key, self.last_wins), matrix, &[], &mut winner));
        Best { index: block.first + winner[0].accumulator.index, ..winner[0].accumulator }
    }

    #[inline]
    fn count(&self, bytes: usize) -> usize {
        bytes >> self.keying.size.trailing_zeros()
    }

    /// [`read`](Self::read) under a mask: the greatest key that it includes, and then the places that have that key.
    #[inline(never)]
    fn read_masked(&self, block: IndexedRun<'_>, mask: Included<'_>, least: i64) -> Best {
        let len = self.count(block.bytes.len());
        let [included, found] = &mut [[MaybeUninit::uninit(); BLOCK_GROUPS]; 2];
        let included = filled(included, len.div_ceil(GROUP), 0);
        mask(block.first..block.first + len, included);
        let key = scan::peak(self.isa, &self.keying, block.bytes, Some(included));
        if key < least {
            return Best::NONE;
        }
        let found = filled(found, len.div_ceil(GROUP), 0);
        scan::filter(self.isa, &self.keying, block.bytes, Some(included), key, found);
        let mut groups = found.iter().enumerate().filter(|&(_, &bits)| bits != 0);
        let place = match self.last_wins {
            true => groups.next_back().map(|(group, bits)| group * GROUP + bits.ilog2() as usize),
            false => groups.next().map(|(group, bits)| group * GROUP + bits.trailing_zeros() as usize),
        };
        place.map_or(Best::NONE, |place| Best { key, index: block.first + place })
    }
}
