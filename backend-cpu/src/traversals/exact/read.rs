//! Reading the slices whose digits are added: by [panels](crate::memory::panel) where several lie side by side, and otherwise
//! one at a time.

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::ExactSum;
use argreduce_core::backend::Problem;

use super::{Chosen, SecondPass};
use crate::memory::operand::pieces;
use crate::memory::panel::{Batches, Panel, RowIs, lie_side_by_side};
use crate::memory::scratch::{Scratch, Uninit, filled};
use crate::operators::exact::digits;
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;
use crate::tuning::{CHUNK_BYTES, DIGITS_PANEL_BYTES, DIGITS_PANEL_WIDTH, GATHERED_BYTES, TILE_SLICES};

/// Whether the slices of a batch are read by panels. A few short ones are not worth planning those for.
pub(super) fn by_panels(problem: &Problem) -> bool {
    let geometry = problem.geometry();
    let is_large = geometry.len() >= GROUP && geometry.slices().saturating_mul(geometry.len()) >= TILE_SLICES;
    is_large && lie_side_by_side(geometry) && geometry.along().linear().is_some()
}

pub(super) fn batches(problem: &Problem) -> Batches {
    let (geometry, size) = (problem.geometry(), problem.dtype().size());
    let most =
        if by_panels(problem) { DIGITS_PANEL_WIDTH / size } else { CHUNK_BYTES / geometry.len().max(1) };
    Batches::new(geometry, most.clamp(1, GROUP))
}

/// The buffers of one thread.
pub(crate) struct Buffers<'s> {
    /// The positions that are read at a time: into the panel, or for one slice into `copy`.
    height: usize,
    panel: Option<Panel<'s>>,
    copy: &'s mut Uninit,
    included: &'s mut [MaybeUninit<u64>],
    /// The words of each slice that is read at once.
    words: &'s mut [MaybeUninit<i64>],
}

impl<'s> Buffers<'s> {
    pub(crate) fn new(scratch: &mut Scratch<'s>, isa: Isa, problem: &Problem) -> Self {
        let (geometry, size, by_panels) = (problem.geometry(), problem.dtype().size(), by_panels(problem));
        let width = if by_panels { batches(problem).width } else { 1 };
        let bytes = if by_panels { DIGITS_PANEL_BYTES } else { GATHERED_BYTES };
        let height = (bytes / (width * size)).min(TILE_SLICES).min(geometry.len()).max(1);
        Self {
            height,
            panel: by_panels.then(|| Panel::new(scratch, isa, size, (width, height), RowIs::Slice)),
            copy: scratch.take(if geometry.along().linear() == Some(1) { 0 } else { height * size }),
            included: scratch.take(if problem.is_masked() { height.div_ceil(GROUP) } else { 0 }),
            words: scratch.take(width * ExactSum::word_count(problem.dtype())),
        }
    }
}

impl SecondPass<'_> {
    /// The words of each chosen slice, of its elements in some `spans`.
    pub(super) fn add<'b>(
        &self,
        chosen: &Chosen,
        spans: &mut dyn Iterator<Item = Range<usize>>,
        buffers: &'b mut Buffers<'_>,
    ) -> &'b mut [i64] {
        let (Buffers { height, panel, copy, included, words }, Self { input, exclusions, .. }) =
            (buffers, self);
        let (words, count) =
            (filled(words, chosen.1.count_ones() as usize * self.words, 0), chosen.1.count_ones() as usize);
        for piece in spans.flat_map(|span| pieces(span, *height)) {
            // A panel costs as much as a few of its slices do alone.
            let gathered =
                panel.as_mut().filter(|_| 8 * count * piece.len() > chosen.0.len() * *height).map(|panel| {
                    // SAFETY: that is a batch, and there are panels only where a slice is one loop.
                    unsafe { panel.read(input, chosen.0.clone(), piece.clone(), (chosen.0.start, piece.end)) }
                });
            for (number, slice) in chosen.slices() {
                let own = exclusions.admitted(slice, piece.clone());
                if own.is_empty() {
                    continue;
                }
                let run = match gathered {
                    Some(rows) => {
                        &rows.bytes
                            [(slice - chosen.0.start) * rows.pitch + (own.start - piece.start) * input.size..]
                            [..own.len() * input.size]
                    }
                    None => input.along(slice, own.clone(), copy),
                };
                let included = exclusions.has_mask().then(|| {
                    let bits = filled(included, own.len().div_ceil(GROUP), 0);
                    exclusions.included(slice, own.clone(), bits);
                    &*bits
                });
                digits::add(
                    self.outputs.isa,
                    self.outputs.problem.dtype(),
                    run,
                    included,
                    &mut words[number * self.words..],
                );
            }
        }
        words
    }
}
