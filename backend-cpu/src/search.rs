//! Finding the winner of a contiguous run.
//!
//! A short run is one leaf, whose lanes keep a step beside each key. A long one would spend most of its time
//! on those steps, so it is cut into blocks, of which only a bound on the keys is found. Then the block with the
//! highest bound is read again, from the cache. Only if a mask or an ignored NaN keeps that block below its bound
//! are any others, the likeliest first, so most of a mask is never read.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::backend::Walk;
use fearless_simd::prelude::*;

use crate::operand::{pieces, runs};
use crate::scratch::filled;
use crate::selection::NOWHERE;
use crate::simd::find::find;
use crate::simd::fold::{self, LEAF_VECTORS, Lanes, Results, Spare, row_leaf};
use crate::simd::isa::Isa;
use crate::simd::key::{Key, Keying, with_key};
use crate::simd::matrix::Matrix;
use crate::simd::peaks::{Blocks, peaks};
use crate::simd::prefetch::prefetch_all;
use crate::simd::scan::{self, GROUP};
use crate::simd::{Vector, Word, lanes, splat, zero_extend};
use crate::tuning::{BLOCKS, LIKELIEST, ROW_BLOCK, RUN_BLOCK, STREAMS, lead};

/// Sets a bit of some words, which are zero, for each of some positions that a mask includes.
pub(crate) type Included<'a> = &'a dyn Fn(Range<usize>, &mut [u64]);

/// The groups of the longest block that is looked at, which is two leaves of vectors of 64 bytes.
const BLOCK_GROUPS: usize = 2 * LEAF_VECTORS * 64 / GROUP;

/// Contiguous elements of a slice.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) bytes: &'a [u8],
    /// The position of the first.
    pub(crate) first: usize,
    pub(crate) mask: Option<Included<'a>>,
}

impl Run<'_> {
    #[inline]
    fn part(self, elements: Range<usize>, size: usize) -> Self {
        let bytes = &self.bytes[elements.start * size..elements.end * size];
        Self { bytes, first: self.first + elements.start, ..self }
    }
}

/// The winner so far.
#[derive(Clone, Copy)]
pub(crate) struct Best {
    pub(crate) key: i64,
    pub(crate) position: usize,
}

impl Best {
    pub(crate) const NONE: Self = Self { key: i64::MIN, position: NOWHERE };
}

/// The order of a slice's elements.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub(crate) isa: Isa,
    pub(crate) keying: Keying,
    /// Whether the later position wins a tie, within a turn of the innermost loop of `scattered`.
    pub(crate) later_wins: bool,
    /// The walk of the indices, if they neither only rise nor only fall.
    pub(crate) scattered: Option<Walk<'a>>,
}

impl Search<'_> {
    #[inline]
    pub(crate) fn better(&self, a: Best, b: Best) -> Best {
        let take_b = match self.scattered {
            Some(walk) if a.key == b.key && a.position != NOWHERE && b.position != NOWHERE => {
                (walk.at(b.position) > walk.at(a.position))
                    == (self.later_wins == (walk.inner().stride() > 0))
            }
            _ => self.beats(b, a),
        };
        Best {
            key: a.key.max(b.key),
            position: std::hint::select_unpredictable(take_b, b.position, a.position),
        }
    }

    /// Whether `a` is strictly the better, unless the indices are scattered.
    #[inline]
    pub(crate) fn beats(&self, a: Best, b: Best) -> bool {
        // Either way `NOWHERE` comes out last.
        let rank = |position: usize| if self.later_wins { position.wrapping_add(1) } else { !position };
        let merit = |best: Best| i128::from(best.key) << 64 | rank(best.position) as i128;
        merit(a) > merit(b)
    }

    /// The winner of each row, unless the indices are scattered.
    pub(crate) fn rows(&self, matrix: Matrix<'_>, winners: &mut [Best]) {
        with_key!(self.keying, key => match self.later_wins {
            false => fold::rows(self.isa, Steps::<_, _, false>(key), matrix, winners),
            true => fold::rows(self.isa, Steps::<_, _, true>(key), matrix, winners),
        });
    }

    /// The position of the winner of a whole slice that is contiguous and not empty, with no mask.
    pub(crate) fn whole(&self, bytes: &[u8]) -> usize {
        if !(self.isa.bytes()..=row_leaf(self.isa)).contains(&bytes.len()) {
            return self.any_whole(bytes);
        }
        with_key!(self.keying, key => match self.later_wins {
            false => fold::row(self.isa, Steps::<_, _, false>(key), bytemuck::cast_slice(bytes)).position,
            true => fold::row(self.isa, Steps::<_, _, true>(key), bytemuck::cast_slice(bytes)).position,
        })
    }

    /// Apart from [`whole`](Self::whole), which then needs no frame.
    #[inline(never)]
    fn any_whole(&self, bytes: &[u8]) -> usize {
        self.run(Best::NONE, Run { bytes, first: 0, mask: None }).position
    }

    /// The winner of each column, unless the indices are scattered.
    pub(crate) fn columns(&self, matrix: Matrix<'_>, winners: Results<'_, Best>, spare: &mut Spare) {
        with_key!(self.keying, key => match self.later_wins {
            false => fold::columns(self.isa, Steps::<_, _, false>(key), matrix, winners, spare),
            true => fold::columns(self.isa, Steps::<_, _, true>(key), matrix, winners, spare),
        });
    }

    /// The winner of each of some rows of up to [`BLOCKS`] leaves, unless the indices are scattered.
    pub(crate) fn streams(&self, matrix: Matrix<'_>) -> [Best; STREAMS] {
        let blocks = Blocks::new(self.isa, self.keying.size, self.count(matrix.width()), ROW_BLOCK);
        let mut room = [MaybeUninit::uninit(); STREAMS * BLOCKS];
        let peaks = peaks(self.isa, &self.keying, matrix, blocks, &mut room);
        std::array::from_fn(|row| {
            let run = Run { bytes: matrix.row_bytes(row), first: 0, mask: None };
            // Memory would otherwise stand idle while a block is read again.
            prefetch_all(run.bytes.as_ptr_range().end.wrapping_add(lead()), lead());
            self.settle(Best::NONE, run, &mut peaks[row * blocks.count..][..blocks.count], |block| {
                blocks.get(block)
            })
        })
    }

    /// The better of `best`, which lies outside of `run`, and the winner of `run`.
    #[inline]
    pub(crate) fn run(&self, best: Best, run: Run<'_>) -> Best {
        match run.bytes.len() <= row_leaf(self.isa) {
            true => self.better(best, self.look(run, best.key)),
            false => self.long_run(best, run),
        }
    }

    fn long_run(&self, best: Best, run: Run<'_>) -> Best {
        let (size, len) = (self.keying.size, self.count(run.bytes.len()));
        let most = self.count(STREAMS * BLOCKS * row_leaf(self.isa));
        if len > most {
            return pieces(0..len, most).fold(best, |best, piece| self.run(best, run.part(piece, size)));
        }
        // The streams start at whole groups, so they overlap by what is left over.
        let apart = len / STREAMS / GROUP * GROUP;
        let width = len - (STREAMS - 1) * apart;
        let factor = if self.sifts(run) { ROW_BLOCK } else { RUN_BLOCK };
        let streams = Matrix::over(run.bytes, STREAMS, apart * size, width * size);
        let (blocks, mut room) =
            (Blocks::new(self.isa, size, width, factor), [MaybeUninit::uninit(); STREAMS * BLOCKS]);
        self.settle(best, run, peaks(self.isa, &self.keying, streams, blocks, &mut room), |number| {
            let (start, block) = (number / blocks.count * apart, blocks.get(number % blocks.count));
            start + block.start..start + block.end
        })
    }

    /// [`run`](Self::run), given a bound on the keys of each `block`. It lowers those of the blocks that it reads.
    #[inline]
    fn settle(
        &self,
        mut best: Best,
        run: Run<'_>,
        bounds: &mut [i64],
        block: impl Fn(usize) -> Range<usize>,
    ) -> Best {
        let count = bounds.len();
        let in_turn = |turn| if self.later_wins { count - 1 - turn } else { turn };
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
                && !self.sifts(run)
                && 2 * bounds.iter().filter(|&&bound| bound == highest).count() > count
            {
                return self.better(best, self.look_by_leaves(run, best.key));
            }
            let likeliest = run.part(block(top), self.keying.size);
            if !self.sifts(run)
                && let Some(bits) = self.keying.bits(highest)
                && let Some(place) = find(self.isa, self.keying.size, likeliest.bytes, bits, self.later_wins)
            {
                return self.better(best, Best { key: highest, position: likeliest.first + place });
            }
            let found = self.look_by_leaves(likeliest, best.key);
            best = self.better(best, found);
            if found.key == highest && found.position != NOWHERE && self.scattered.is_none() {
                return best;
            }
            bounds[top] = i64::MIN;
        }

        for number in (0..count).map(in_turn) {
            if bounds[number] < best.key {
                continue;
            }
            let block = block(number);
            let position = run.first + if self.later_wins { block.end - 1 } else { block.start };
            let hope = Best { key: bounds[number], position };
            if self.scattered.is_some() || self.better(best, hope).position == position {
                best = self.better(best, self.look_by_leaves(run.part(block, self.keying.size), best.key));
            }
        }
        best
    }

    /// [`look`](Self::look) at a block of any length.
    #[inline(never)]
    fn look_by_leaves(&self, block: Run<'_>, least: i64) -> Best {
        let leaves = pieces(0..self.count(block.bytes.len()), self.count(2 * row_leaf(self.isa)));
        leaves.fold(Best::NONE, |best, leaves| {
            self.better(best, self.look(block.part(leaves, self.keying.size), least.max(best.key)))
        })
    }

    /// The winner of a block of up to two leaves. If its key is below `least`, this may be no element instead.
    #[inline]
    fn look(&self, block: Run<'_>, least: i64) -> Best {
        if self.sifts(block) {
            return self.sift(block, least);
        }
        let mut winner = [Best::NONE];
        self.rows(Matrix::over(block.bytes, 1, 0, block.bytes.len()), &mut winner);
        Best { position: block.first + winner[0].position, ..winner[0] }
    }

    /// Whether there is a mask, or the indices are scattered.
    #[inline]
    fn sifts(&self, run: Run<'_>) -> bool {
        run.mask.is_some() || self.scattered.is_some()
    }

    #[inline]
    fn count(&self, bytes: usize) -> usize {
        bytes >> self.keying.size.trailing_zeros()
    }

    /// [`look`](Self::look), for a mask or scattered indices.
    #[inline(never)]
    fn sift(&self, block: Run<'_>, least: i64) -> Best {
        let (start, len, mut best) = (block.first, self.count(block.bytes.len()), Best::NONE);
        let [included, found] = &mut [[MaybeUninit::uninit(); BLOCK_GROUPS]; 2];
        let included = block.mask.map(|mask| {
            let words = filled(included, len.div_ceil(GROUP), 0);
            mask(start..start + len, words);
            &*words
        });
        let key = scan::peak(self.isa, &self.keying, block.bytes, included);
        if key < least {
            return best;
        }
        let found = filled(found, len.div_ceil(GROUP), 0);
        scan::sieve(self.isa, &self.keying, block.bytes, included, key, found);
        let mut from = 0;
        while let Some(next) = first_set(found, from) {
            let turn = self.scattered.and_then(|walk| runs(walk, start + next..start + len).next());
            from = turn.map_or(len, |turn| turn.steps.end - start);
            let position = start + if self.later_wins { last_set(found, from) } else { next };
            best = self.better(best, Best { key, position });
        }
        best
    }
}

/// The lowest set bit from bit `from` on.
fn first_set(words: &[u64], from: usize) -> Option<usize> {
    let (mut number, mut word) = (from / GROUP, words.get(from / GROUP)? & !0 << (from % GROUP));
    while word == 0 {
        number += 1;
        word = *words.get(number)?;
    }
    Some(number * GROUP + word.trailing_zeros() as usize)
}

/// The highest set bit before bit `end`, where there is one.
fn last_set(words: &[u64], end: usize) -> usize {
    let mut number = (end - 1) / GROUP;
    let mut word = words[number] & !0 >> (end.wrapping_neg() % GROUP);
    while word == 0 {
        number -= 1;
        word = words[number];
    }
    number * GROUP + word.ilog2() as usize
}

/// Each lane's greatest key, and the step at which it came.
#[derive(Clone, Copy)]
struct Steps<W, const FLOAT: bool, const LATER_WINS: bool>(Key<W, FLOAT>);

impl<W: Word, const FLOAT: bool, const LATER_WINS: bool> Lanes for Steps<W, FLOAT, LATER_WINS> {
    type Word = W;
    type Acc<S: Simd> = (Vector<W, S>, Vector<W, S>);
    type State = Best;

    #[inline(always)]
    fn lift<S: Simd>(self, simd: S, raw: Vector<W, S>, step: Vector<W, S>) -> Self::Acc<S> {
        (self.0.of(simd, raw), step)
    }

    #[inline(always)]
    fn join<S: Simd>(self, _: S, earlier: Self::Acc<S>, later: Self::Acc<S>) -> Self::Acc<S> {
        let (holder, rival) = if LATER_WINS { (later, earlier) } else { (earlier, later) };
        (holder.0.max(rival.0), rival.0.simd_gt(holder.0).select(rival.1, holder.1))
    }

    #[inline(always)]
    fn lane<S: Simd>(self, (keys, steps): &Self::Acc<S>, lane: usize) -> Best {
        Best { key: keys[lane].into(), position: zero_extend(steps[lane]) as usize }
    }

    #[inline(always)]
    fn words<S: Simd>(self, _: S, (_, steps): Self::Acc<S>) -> Option<Vector<W, S>> {
        Some(steps)
    }

    #[inline(always)]
    fn total<S: Simd>(self, simd: S, (keys, steps): Self::Acc<S>, len: usize) -> Best {
        let (key, lanes) = (keys.reduce_max(), lanes::<W, S>());
        let steps = keys.simd_eq(key).select(steps, splat(simd, !W::ZERO));
        let step = match LATER_WINS {
            true => steps.reduce_max(),
            false => (steps ^ W::MIN).reduce_min() ^ W::MIN,
        };
        let tied = steps.simd_eq(step).to_bitmask();
        let lane = if LATER_WINS { 63 - tied.leading_zeros() } else { tied.trailing_zeros() };
        Best { key: key.into(), position: (step.into() as usize * lanes).min(len - lanes) + lane as usize }
    }
}
