//! Reading one leaf of a tile.
//!
//! Its rows are taken a *chunk* of a few kilobytes at a time. The chunk's mask is read, its rows are gathered unless they can be
//! read in place, and the operator folds them while it prefetches the next. A chunk in which every element counts is folded with
//! no mask, which is up to twice as fast.

use std::ops::Range;

use argreduce_core::backend::{Capability, Offsets};

use super::included::{Mask, includes_all};
use super::plan::{band_rows, chunk_rows};
use super::steps::StepTable;
use super::stream::Reading;
use super::{Buffers, Place, Tiling};
use crate::memory::gather::Rows;
use crate::operators::excludes_nans;
use crate::operators::loops::columns::{Ahead, Block, Partials};
use crate::tuning::{BAND, lead};

/// The call that folds a block. It keeps the code that reads leaves apart from the type of the accumulators.
type Fold<'a> = &'a dyn Fn(&Block<'_>, &mut Partials<'_>);

impl Tiling<'_> {
    /// Folds the leaf that starts `span` into the partials. It gives the leaf's origin, its length, and which steps list it.
    pub(super) fn fold_leaf(
        &self,
        place: Place,
        span: Range<usize>,
        buffers: &mut Buffers<'_>,
        fold: Fold<'_>,
    ) -> (Offsets, usize, usize) {
        let (plan, problem) = (&self.plan, self.outputs.problem);
        let cut = plan.cut().along.len;
        let start = if span.start < cut { span.start } else { span.start % cut };
        let len = plan.leaf.min(cut - start).min(span.len());
        let goes_on = len < span.len() || span.end < self.extent && !problem.needs(Capability::Lengths);
        let (origin, then) = (
            plan.locate(place.origin, span.start),
            if goes_on { plan.locate(place.origin, span.start + len) } else { place.next },
        );

        let (key, which) = (StepTable::key(plan, start..start + len), usize::from(len < plan.leaf));
        let steps = &mut buffers.steps[which];
        if steps.key != Some(key) {
            steps.list(plan, key, self.input.size);
            if buffers.gather.in_place().is_none() {
                buffers.gather.plan(
                    &steps.input[..steps.slab_rows],
                    &steps.slab_dims[0],
                    &mut steps.input_slab,
                );
                steps.share_prefetches(buffers.gather.pitch() / self.outputs.isa.bytes());
            }
            if let Mask::Bools(_) = self.mask {
                buffers.included.plan(steps);
            }
        }
        let cut_short = buffers.included.cuts_short(start..start + len, &buffers.tables);
        let may_exclude =
            cut_short || steps.edge.is_some() || self.exclusions.has_mask() || excludes_nans(problem);
        self.fold_rows([origin, then], which, may_exclude, buffers, fold);
        (origin, len, which)
    }

    /// Folds the rows of the leaf at `origin`, a chunk at a time. Each chunk prefetches the next, and the last the leaf at `then`.
    fn fold_rows(
        &self,
        [origin, then]: [Offsets; 2],
        which: usize,
        may_exclude: bool,
        buffers: &mut Buffers<'_>,
        fold: Fold<'_>,
    ) {
        let Buffers { tables, gather, steps, included, copy, copied_rows, partials, .. } = buffers;
        let (steps, in_place, vector) = (&mut steps[which], gather.in_place(), self.outputs.isa.bytes());
        let (count, width) = (steps.input.len(), partials.padded * self.input.size);
        let band = band_rows(in_place.is_some(), self.class, self.outputs.problem);
        let vectors = width.div_ceil(vector);
        let chunk = chunk_rows(steps.slab_rows, gather.pitch(), if in_place.is_some() { band } else { BAND });
        if in_place.is_some() {
            let next_leaf = self.input.bytes(then.input - origin.input);
            steps.stream.plan(&steps.input, Reading { width, vectors, chunk, band, next_leaf });
        }
        let steps = &*steps;
        let of_input = |origin: Offsets, rows: Range<usize>| Rows {
            start: self.input.address(origin.input).wrapping_offset(in_place.unwrap_or(0)),
            offsets: &steps.input[rows],
        };
        (partials.masked, partials.whole_rows) = (false, 0);
        for rows in (0..count).step_by(chunk).map(|top| top..count.min(top + chunk)) {
            let later = if rows.end < count {
                (origin, rows.end.min(count - rows.len())..count)
            } else {
                (then, 0..count)
            };
            let (own, ahead) = (of_input(origin, rows.clone()), of_input(later.0, later.1.clone()));
            // SAFETY: the steps list this leaf, and a chunk is whole slabs.
            let included = may_exclude
                .then(|| unsafe { included.rows(self.mask, steps, (origin, rows.clone()), later.clone()) })
                // The bits say nothing of NaNs, which only a masked fold looks for.
                .filter(|bits| excludes_nans(self.outputs.problem) || !includes_all(bits, tables.slots));
            let first_masked = !partials.masked;
            match included {
                Some(_) => partials.masked = true,
                None => partials.whole_rows += rows.len(),
            }
            let mut block = Block {
                start: own.start,
                rows: own.offsets,
                ordinals: &steps.ordinals[rows.clone()],
                first_index: origin.index,
                row_indices: &steps.indices[rows.clone()],
                slot_indices: if tables.slots == tables.slices { &[] } else { &tables.indices },
                vectors: 0..vectors,
                first: rows.start == 0,
                first_masked,
                band,
                included: included.unwrap_or_default(),
                ahead: Ahead { start: ahead.start, rows: ahead.offsets, pace: vector as isize },
            };
            if in_place.is_none() {
                // SAFETY: as above.
                block.start = unsafe { gather.copy(&steps.input_slab, own, ahead, copy) }.as_ptr();
                block.rows = &copied_rows[..rows.len()];
                block.ahead = match steps.ahead.get(later.1) {
                    Some(rows) => Ahead { start: ahead.start, rows, pace: steps.pace },
                    None => Ahead { start: block.start, rows: copied_rows, pace: 0 },
                };
            } else if let Some(rows) = steps.stream.rows.get(rows) {
                block.ahead = Ahead { start: own.start, rows, pace: steps.stream.pace };
            } else if width > 2 * lead() {
                // Each row is a stream, which leads itself until it nears its end.
                let (turn, last) = (vectors - lead() / vector, block.ahead);
                (block.vectors, block.ahead) = (
                    0..turn,
                    Ahead { start: own.start.wrapping_add(lead()), rows: own.offsets, pace: vector as isize },
                );
                fold(&block, partials);
                (block.vectors, block.ahead) = (turn..vectors, last);
            }
            fold(&block, partials);
        }
    }
}
