//! The rows of a leaf: where each is, and in what order their indices come.

use std::ops::Range;

use argreduce_core::backend::Offsets;

use super::plan::Plan;
use super::stream::Stream;
use crate::memory::gather::Slab;
use crate::memory::places::{Dims, Offset, repeat};
use crate::memory::scratch::{Scratch, Table};
use crate::tuning::{FOLD_PREFETCHES, GATHERED_BAND};

/// What tells one leaf's rows from another's: its length along the cut side, and how far the side's last slots may reach.
pub(super) type Key = (usize, usize);

/// The steps of a leaf. Offsets are from its start, and count bytes.
pub(super) struct StepTable<'s> {
    /// Which leaf this lists.
    pub(super) key: Option<Key>,
    pub(super) input: Table<'s, isize>,
    pub(super) mask: Table<'s, isize>,
    pub(super) indices: Table<'s, isize>,
    /// Each row's place in the order of the indices, from 1. And the indices in that order.
    pub(super) ordinals: Table<'s, u8>,
    pub(super) ordinal_indices: Table<'s, isize>,
    /// The rows of a slab, and about where they are in the input and in the mask.
    pub(super) slab_rows: usize,
    pub(super) slab_dims: [Dims; 2],
    pub(super) input_slab: Slab<'s>,
    pub(super) mask_slab: Slab<'s>,
    pub(super) edge: Option<Edge>,
    /// If the fold of a copy shares the prefetches of the input: their [`Ahead`](crate::operators::loops::columns::Ahead) rows and pace.
    pub(super) ahead: Table<'s, isize>,
    pub(super) pace: isize,
    /// The prefetches of rows that are read in place.
    pub(super) stream: Stream<'s>,
}

/// The last step along a side whose slots don't divide it. It moves back to stay within the loop, so only some count.
#[derive(Clone)]
pub(super) struct Edge {
    /// Every so many rows, the last is such a step.
    pub(super) period: usize,
    /// The slots along the side that count.
    pub(super) shares: Range<usize>,
}

impl<'s> StepTable<'s> {
    /// For up to `rows` rows, and slabs of up to `elements` elements.
    pub(super) fn new(scratch: &mut Scratch<'s>, rows: usize, elements: usize, bools: bool) -> Self {
        let [input, mask, indices, ordinal_indices, ahead] = std::array::from_fn(|_| scratch.table(rows));
        Self {
            key: None,
            input,
            mask,
            indices,
            ordinals: scratch.table(rows),
            ordinal_indices,
            slab_rows: 1,
            slab_dims: Default::default(),
            input_slab: Slab::new(scratch, rows, elements),
            mask_slab: Slab::new(scratch, rows * usize::from(bools), elements * usize::from(bools)),
            edge: None,
            ahead,
            pace: 0,
            stream: Stream::new(scratch, rows),
        }
    }

    /// The key of the leaf that has this `span` of the cut side.
    pub(super) fn key(plan: &Plan, span: Range<usize>) -> Key {
        (span.len(), span.end.max(plan.cut().slots) - span.start)
    }

    /// Once the input's slab is planned, gives a share of its prefetches to the fold, whose rows have so many `vectors`.
    /// Memory would otherwise stand idle during the fold.
    pub(super) fn share_prefetches(&mut self, vectors: usize) {
        self.ahead.clear();
        let lines = (self.slab_rows * vectors * FOLD_PREFETCHES).div_ceil(8);
        let Some(bytes) = self.input_slab.share_prefetches(lines) else { return };
        // The loads of a slab ask for those bytes in the order of their addresses.
        let (slab, input) = (self.slab_rows, &self.input);
        let each = bytes.len().div_ceil(slab * vectors);
        self.pace = (slab.min(GATHERED_BAND) * each) as isize;
        self.ahead.extend(input.len(), |row| {
            let (band, within) = (row % slab / GATHERED_BAND, row % slab % GATHERED_BAND);
            input[row - row % slab]
                + bytes.start
                + ((band * GATHERED_BAND * vectors + within) * each) as isize
        });
    }

    /// Lists a leaf, for elements of `size` bytes.
    pub(super) fn list(&mut self, plan: &Plan, key: Key, size: usize) {
        let side = |number: usize| plan.grid.sides[plan.order[number]];
        let len = |number: usize| if number == plan.whole { key.0 } else { side(number).along.len };
        let steps = |number: usize| len(number).div_ceil(side(number).slots);

        let (slots, reach) = (side(0).slots, if plan.whole == 0 { key.1 } else { len(0) });
        let back = if len(0).is_multiple_of(slots) { 0 } else { (steps(0) * slots).saturating_sub(reach) };
        self.edge = (!len(0).is_multiple_of(slots))
            .then(|| Edge { period: steps(0), shares: back..back + len(0) % slots });

        let list = |table: &mut Table<'_, isize>, stride: &dyn Fn(&Offsets) -> isize| {
            let apart =
                |number: usize| stride(&side(number).along.strides).wrapping_mul(side(number).slots as isize);
            let mut slab = Dims::default();
            table.clear();
            table.push(0);
            for number in 0..=plan.whole {
                repeat(table, steps(number), apart(number));
                if number == 0 {
                    table[steps(0) - 1] -= back as isize * stride(&side(0).along.strides);
                }
                if number < plan.inner {
                    slab.push(steps(number), apart(number));
                }
            }
            slab
        };
        self.slab_dims = [
            list(&mut self.input, &|strides| strides.input.wrapping_mul(size as isize)),
            list(&mut self.mask, &|strides| strides.second),
        ];
        list(&mut self.indices, &|strides| strides.index);
        self.slab_rows = self.slab_dims[0].count();

        // An ordinal has a digit for each side, and a side that weighs more in the index does in the ordinal too.
        self.ordinals.clear();
        self.ordinals.push(u8::ZERO.moved(1));
        for number in 0..=plan.whole {
            let lighter = (0..=plan.whole)
                .filter(|&other| side(other).along.strides.index < side(number).along.strides.index);
            repeat(&mut self.ordinals, steps(number), lighter.map(steps).product::<usize>() as isize);
        }
        self.ordinal_indices.clear();
        self.ordinal_indices.fill_to(self.indices.len(), 0);
        for (&ordinal, &index) in self.ordinals.iter().zip(self.indices.iter()) {
            self.ordinal_indices[usize::from(ordinal) - 1] = index;
        }
        (self.key, self.stream.planned) = (Some(key), None);
    }
}
