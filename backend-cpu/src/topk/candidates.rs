//! The elements of one slice that may still be among its best k, in the order of their positions.

use super::loops::append::{TaggedRun, append};
use super::loops::bound;
use super::radix::{self, Count, List, SLACK};
use super::selection::Selection;
use crate::memory::scratch::Uninit;
use crate::simd::Word;
use crate::simd::scan::GROUP;
use crate::tuning::{BOUNDED_FROM, SPARE_CANDIDATES};

/// The words of each of a list's two arrays, for the best `k` of `len` elements.
pub(super) fn capacity(k: usize, len: usize) -> usize {
    k.saturating_mul(2).saturating_add(SPARE_CANDIDATES).min(len).saturating_add(GROUP + SLACK)
}

/// What is kept of a list between runs, besides its entries.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    pub(super) len: usize,
    /// The least key that can still be among the best, or `None` if none can.
    pub(super) threshold: Option<i64>,
}

pub(super) struct Candidates<'a, 's, K> {
    pub(super) selection: &'a Selection<'a>,
    pub(super) list: List<'a, K>,
    pub(super) threshold: Option<i64>,
    pub(super) spare: &'a mut List<'s, K>,
}

impl<K: Word> Candidates<'_, '_, K> {
    pub(super) fn progress(&self) -> Progress {
        Progress { len: self.list.len, threshold: self.threshold }
    }

    /// Adds the elements of `run`, which come after all so far. `piles` is for [`bound::bound`].
    pub(super) fn filter(&mut self, mut run: TaggedRun<'_>, piles: &mut Uninit) {
        let Selection { isa, ref keying, k, .. } = *self.selection;
        // Rising data would all reach the threshold. So at the start, and when the list fills, the run's own bound lifts it.
        let (mut may_lift, mut lifts) = (true, self.list.len == 0);
        while let Some(threshold) = self.threshold.as_mut().filter(|_| !run.bytes.is_empty()) {
            if lifts && std::mem::take(&mut may_lift) && run.bytes.len() / BOUNDED_FROM >= k * keying.size {
                *threshold = bound::bound(isa, keying, run.bytes, run.included, k, piles).max(*threshold);
            }
            run = run.after(append(isa, keying, run, *threshold, &mut self.list), keying.size);
            if !run.bytes.is_empty() {
                self.cut();
                lifts = true;
            }
        }
    }

    /// Adds up to k entries, which come after all so far.
    pub(super) fn extend(&mut self, keys: &[K], tags: &[K]) {
        if self.list.len + keys.len() + SLACK > self.list.keys.len() {
            self.cut();
        }
        let places = self.list.len..self.list.len + keys.len();
        self.list.keys[places.clone()].copy_from_slice(keys);
        self.list.tags[places.clone()].copy_from_slice(tags);
        self.list.len = places.end;
    }

    /// Keeps the best k, and raises the threshold to the worst of them.
    pub(super) fn cut(&mut self) {
        let Selection { isa, ref keying, k, later_wins, .. } = *self.selection;
        if self.list.len <= k {
            return;
        }
        let worst = radix::threshold(isa, self.list.keys, self.list.len, Count, k as u64, self.spare.keys);
        let (key, wanted) = (worst.key.into(), k - worst.above as usize);
        radix::keep(
            isa,
            &mut self.list,
            worst.key,
            if later_wins { worst.ties - wanted..worst.ties } else { 0..wanted },
        );
        self.threshold = match later_wins {
            true => self.threshold.max(Some(key)),
            false if key == !keying.lowest() => None,
            false => self.threshold.max(Some(key + 1)),
        };
    }

    /// Puts the results in the first k places.
    pub(super) fn finish(&mut self) {
        let Selection { isa, k, later_wins, sorted, step, .. } = *self.selection;
        if !sorted {
            self.cut();
        }
        let list = &mut self.list;
        if if sorted { later_wins } else { step < 0 } {
            list.keys[..list.len].reverse();
            list.tags[..list.len].reverse();
        }
        if sorted {
            radix::sort(isa, list, k, self.spare);
        }
        list.tags[list.len..k].fill(K::MIN);
    }
}
