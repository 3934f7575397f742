//! Argmax and argmin.

use std::ops::Range;

use argreduce_core::backend::Capability;

use super::Operator;
use crate::operand::{Sink, Source};
use crate::search::{Best, Included, Run, Search};
use crate::selection::{NOWHERE, Selection};
use crate::simd::fold::{Results, Spare};
use crate::simd::isa::Isa;
use crate::simd::matrix::Matrix;
use crate::tuning::STREAMS;

/// Its [`rows`](Operator::rows) and [`columns`](Operator::columns) know nothing of masks, lengths and
/// scattered indices, so a problem with any of them is traversed slice by slice.
pub(crate) struct Pick<'a> {
    selection: &'a Selection<'a>,
    search: Search<'a>,
}

impl<'a> Pick<'a> {
    #[inline]
    pub(crate) fn new(selection: &'a Selection<'a>) -> Self {
        let Selection { isa, keying, later_wins, .. } = *selection;
        let indices = selection.problem.geometry().indices();
        let scattered = indices.map(|(_, walk)| walk).filter(|walk| walk.linear().is_none());
        Self { selection, search: Search { isa, keying, later_wins, scattered } }
    }

    /// Whether the output holds positions as they are.
    #[inline]
    fn writes_positions(&self) -> bool {
        let problem = self.selection.problem;
        problem.geometry().in_order() && !problem.needs(Capability::Packed)
    }

    /// What the output holds for a winner, in any of its forms.
    #[inline(never)]
    fn result(&self, best: Best) -> u64 {
        let (problem, index) = (self.selection.problem, self.selection.index(best.position));
        match best.position {
            _ if !problem.needs(Capability::Packed) => index,
            NOWHERE => i64::MIN.cast_unsigned(),
            _ => {
                let key = best.key - self.search.keying.lowest();
                problem.order().pack(key as u32, index as u32 + problem.shard_offset()).cast_unsigned()
            }
        }
    }
}

impl Operator for Pick<'_> {
    type State = Best;

    #[inline]
    fn identity(&self) -> Best {
        Best::NONE
    }

    #[inline]
    fn merge(&self, a: Best, b: Best) -> Best {
        self.search.better(a, b)
    }

    #[inline]
    fn absorb(&self, best: &mut Best, column: Best) {
        if self.search.beats(column, *best) {
            *best = column;
        }
    }

    #[inline]
    fn moved(best: Best, first: usize, step: usize) -> Best {
        Best { position: first + best.position * step, ..best }
    }

    #[inline]
    fn isa(&self) -> Isa {
        self.search.isa
    }

    #[inline]
    fn rows(&self, matrix: Matrix<'_>, states: &mut [Best]) {
        self.search.rows(matrix, states);
    }

    #[inline]
    fn streams(&self, matrix: Matrix<'_>) -> [Best; STREAMS] {
        self.search.streams(matrix)
    }

    #[inline]
    fn columns(&self, matrix: Matrix<'_>, results: Results<'_, Best>, spare: &mut Spare) {
        self.search.columns(matrix, results, spare);
    }

    fn words(&self) -> Option<Sink<'_>> {
        let operands = self.selection.operands;
        let alone = operands.values().is_none() && operands.status().is_none();
        (alone && self.writes_positions()).then(|| self.selection.indices())
    }

    #[inline]
    fn admitted(&self, slice: usize, positions: Range<usize>) -> Range<usize> {
        self.selection.admitted(slice, positions)
    }

    #[inline]
    fn extend(&self, best: Best, slice: usize, positions: Range<usize>, run: &[u8]) -> Best {
        let included = |positions, words: &mut [u64]| self.selection.included(slice, positions, words);
        let mask = self.selection.operands.mask().map(|_| &included as Included<'_>);
        self.search.run(best, Run { bytes: run, first: positions.start, mask })
    }

    unsafe fn finish(&self, first: usize, states: &[Best]) {
        let selection = self.selection;
        let indices = selection.indices();
        // SAFETY: the caller's contract. With a status word, which is one `u32`, there is a second slot.
        unsafe {
            if self.writes_positions() {
                indices.put(first, 0, states, |_, best| {
                    if best.position == NOWHERE { !0 } else { best.position as u64 }
                });
            } else {
                indices.put(first, 0, states, |_, &best| self.result(best));
            }
            if let Some(values) = selection.values() {
                values.put(first, 0, states, |n, best| selection.value(first + n, best.position));
            }
            if let Some(status) = selection.operands.status() {
                let status = Source::new(status, 4, 1, 1).get(0, 0);
                indices.put(first, 1, states, |_, _| status);
            }
        }
    }
}
