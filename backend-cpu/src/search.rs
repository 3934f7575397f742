//! Finding the winner of a contiguous run.
//!
//! A short run is one leaf, whose lanes keep a step beside each key. A long one would spend most of its time
//! on those steps, so it is cut into blocks, of which only the greatest key is found. Then the one block that
//! holds the winner is read again, from the cache.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::backend::Walk;
use fearless_simd::prelude::*;

use crate::operand::runs;
use crate::scratch::filled;
use crate::selection::NOWHERE;
use crate::simd::fold::{self, Lanes, Matrix};
use crate::simd::isa::Isa;
use crate::simd::key::{Key, Keying, with_key};
use crate::simd::scan::{self, GROUP};
use crate::simd::{Vector, Word, lanes, splat, zero_extend};
use crate::tuning::{BLOCK, BLOCKS, STREAMS};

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
        let tie_to_b = match self.scattered {
            Some(walk) if a.key == b.key && a.position != NOWHERE && b.position != NOWHERE => {
                (walk.at(b.position) > walk.at(a.position))
                    == (self.later_wins == (walk.inner().stride() > 0))
            }
            // Either way `NOWHERE` comes out last.
            _ if self.later_wins => b.position.wrapping_add(1) > a.position.wrapping_add(1),
            _ => b.position < a.position,
        };
        let take_b = (b.key > a.key) | (b.key == a.key) & tie_to_b;
        Best {
            key: a.key.max(b.key),
            position: std::hint::select_unpredictable(take_b, b.position, a.position),
        }
    }

    /// The winner of each row, unless the indices are scattered.
    pub(crate) fn rows(&self, matrix: Matrix<'_>, winners: &mut [Best]) {
        with_key!(self.keying, key => match self.later_wins {
            false => fold::rows(self.isa, Steps::<_, _, false>(key), matrix, winners),
            true => fold::rows(self.isa, Steps::<_, _, true>(key), matrix, winners),
        });
    }

    /// The winner of each column, unless the indices are scattered.
    pub(crate) fn columns(&self, matrix: Matrix<'_>, winners: &mut [Best]) {
        with_key!(self.keying, key => match self.later_wins {
            false => fold::columns(self.isa, Steps::<_, _, false>(key), matrix, winners),
            true => fold::columns(self.isa, Steps::<_, _, true>(key), matrix, winners),
        });
    }

    /// The better of `best` and the `included` elements of `run`, which starts at position `first`.
    #[inline]
    pub(crate) fn run(&self, best: Best, first: usize, run: &[u8], included: Option<&[u64]>) -> Best {
        if included.is_some() || self.scattered.is_some() || run.len() > fold::row_leaf(self.isa, false) {
            return self.long_run(best, first, run, included);
        }
        let mut winner = [Best::NONE];
        self.rows(Matrix::over(run, 1, 0, run.len()), &mut winner);
        self.better(best, Best { position: first + winner[0].position, ..winner[0] })
    }

    fn long_run(&self, mut best: Best, first: usize, run: &[u8], included: Option<&[u64]>) -> Best {
        let size = self.keying.size;
        let (len, mut done) = (run.len() / size, 0);
        let part = |elements: Range<usize>| {
            (
                &run[elements.start * size..elements.end * size],
                included.map(|words| &words[elements.start / GROUP..]),
            )
        };
        let mut room = [MaybeUninit::uninit(); BLOCKS];
        while done < len {
            // As many whole blocks as there are, or else a smaller one for each stream, or else the rest.
            let block = ((len - done) / (STREAMS * GROUP) * GROUP).min(BLOCK / size);
            let (block, blocks) = match block {
                0 => (len - done, 1),
                _ => (block, ((len - done) / block / STREAMS * STREAMS).min(BLOCKS)),
            };
            let elements = move |number: usize| done + number * block..done + (number + 1) * block;
            let peaks = filled(&mut room, blocks, None);
            if blocks > 1 {
                let (run, included) = part(done..done + blocks * block);
                scan::peaks(self.isa, &self.keying, run, included, peaks);
            }
            let mut key = i64::MIN;
            for (number, peak) in peaks.iter_mut().enumerate() {
                key = key.max(*peak.get_or_insert_with(|| {
                    let (run, included) = part(elements(number));
                    scan::peak(self.isa, &self.keying, run, included)
                }));
            }

            // A block with the lowest key may have no included element at all, so this may take several tries.
            for turn in 0..blocks {
                let number = if self.later_wins { blocks - 1 - turn } else { turn };
                let start = first + elements(number).start;
                let hope = Best { key, position: start };
                let may_win = match self.scattered {
                    Some(_) => key >= best.key,
                    None => self.better(best, hope).position == start && best.position != start,
                };
                if may_win && peaks[number] == Some(key) {
                    let (run, included) = part(elements(number));
                    best = self.locate(best, hope, run, included);
                }
            }
            done += blocks * block;
        }
        best
    }

    /// The better of `best` and the elements of a block that have the key of `hope`, and start at its position.
    fn locate(&self, mut best: Best, hope: Best, block: &[u8], included: Option<&[u64]>) -> Best {
        let (start, len) = (hope.position, block.len() / self.keying.size);
        let mut room = [MaybeUninit::uninit(); BLOCK / GROUP];
        let found = filled(&mut room, len.div_ceil(GROUP), 0);
        scan::sieve(self.isa, &self.keying, block, included, hope.key, found);
        let mut from = 0;
        while let Some(next) = first_set(found, from) {
            let turn = self.scattered.and_then(|walk| runs(walk, start + next..start + len).next());
            from = turn.map_or(len, |turn| turn.steps.end - start);
            let position = start + if self.later_wins { last_set(found, from) } else { next };
            best = self.better(best, Best { position, ..hope });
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
