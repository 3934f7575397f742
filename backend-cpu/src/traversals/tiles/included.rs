//! Which slots of some rows count: a bit for each, from the mask, the lengths and the edge of a loop together.

use std::ops::Range;

use argreduce_core::backend::{Capability, Offsets, Operand, Problem};
use fearless_simd::Simd;

use super::plan::Plan;
use super::slots::SlotTables;
use super::steps::StepTable;
use crate::memory::buffer::Handle;
use crate::memory::gather::{Gather, Rows, Slab};
use crate::memory::mask::Exclusions;
use crate::memory::places::{Dims, Runs};
use crate::memory::scratch::{Scratch, Table, Uninit};
use crate::simd::isa::{Isa, dispatch};
use crate::simd::scan::GROUP;
use crate::simd::select::{Test, retain};
use crate::traversals::grid::Shape;

/// The mask of a launch.
#[derive(Clone, Copy)]
pub(super) enum Mask<'a> {
    None,
    Bools(Operand<'a, Handle>),
    Bits(Operand<'a, Handle>),
}

/// The address of an element of `size` bytes.
fn address(mask: Operand<'_, Handle>, offset: isize, size: usize) -> *const u8 {
    mask.handle().address().wrapping_add(mask.base().wrapping_add_signed(offset).wrapping_mul(size))
}

pub(super) struct Included<'s> {
    isa: Isa,
    /// The groups of a row.
    groups: usize,
    bits: Table<'s, u64>,
    /// Copies bools, or each slot's word of a bit mask.
    gather: Gather<'s>,
    word_slab: Slab<'s>,
    copy: &'s mut Uninit,
    /// With a bit mask and shares: the offset of each slot's words, and how many slots in turn have indices in turn.
    words: Table<'s, isize>,
    bit_run: usize,
    /// Each slot's place along the first reduced side.
    shares: Table<'s, i32>,
    /// The length of each slice, and the least of them.
    lengths: Table<'s, usize>,
    shortest: usize,
    /// If a slice ends within the leaf: each slot's distance from the leaf's first index to its slice's end.
    ends: Table<'s, i32>,
}

impl<'s> Included<'s> {
    /// For rows of up to `slots` slots, and up to `elements` at once. Both count each row's padding to whole groups.
    pub(super) fn new(
        scratch: &mut Scratch<'s>,
        isa: Isa,
        problem: &Problem,
        slots: usize,
        elements: usize,
    ) -> Self {
        let only_for = |capability, len| if problem.needs(capability) { len } else { 0 };
        let (bools, bits) = (only_for(Capability::BoolMask, slots), only_for(Capability::BitMask, slots));
        Self {
            isa,
            groups: 0,
            bits: scratch.table(elements / GROUP + 1),
            gather: Gather::new(scratch, isa, if bits > 0 { 4 } else { 1 }, bools + bits),
            word_slab: Slab::new(scratch, 1, bits),
            copy: scratch.take(only_for(Capability::BoolMask, elements + slots) + 8 * bits),
            words: scratch.table(bits),
            bit_run: 0,
            shares: scratch.table(slots),
            lengths: scratch.table(only_for(Capability::Lengths, slots)),
            shortest: usize::MAX,
            ends: scratch.table(only_for(Capability::Lengths, slots)),
        }
    }

    /// Lists the slots of a tile of `shape`.
    pub(super) fn list(&mut self, plan: &Plan, shape: Shape, mask: Mask<'_>, slots: usize) {
        let (grid, all, first) = (&plan.grid, 0..plan.grid.sides.len(), plan.order[0]);
        let in_mask = |size: isize| {
            grid.dims(shape, all.clone(), |number| grid.sides[number].along.strides.second.wrapping_mul(size))
        };
        self.groups = slots.div_ceil(GROUP);
        self.shares.clear();
        self.words.clear();
        if grid.sides[first].slots > 1 {
            let shares = grid.dims(shape, all.clone(), |number| (number == first).into());
            shares.list(&mut self.shares);
            self.shares.fill_to(self.groups * GROUP, 0);
            self.bit_run = shares.each.first().filter(|dim| dim.1 == 1).map_or(1, |dim| dim.0);
        }
        match mask {
            Mask::None => {}
            Mask::Bools(mask) => {
                let dense_end =
                    grid.dense_end(|strides| strides.second).map(|end| address(mask, end, 1).addr());
                self.gather.set_slots(in_mask(1), GROUP, dense_end);
            }
            Mask::Bits(_) if self.shares.is_empty() => {
                self.gather.set_slots(in_mask(4), GROUP, None);
                self.gather.plan(&[0], &Dims::default(), &mut self.word_slab);
            }
            Mask::Bits(_) => in_mask(1).list(&mut self.words),
        }
    }

    /// Plans how the bools of a leaf are gathered.
    pub(super) fn plan(&self, steps: &mut StepTable<'_>) {
        self.gather.plan(&steps.mask[..steps.slab_rows], &steps.slab_dims[1], &mut steps.mask_slab);
    }

    /// Reads the lengths of the tile whose first slice is `first`, and gives the greatest.
    pub(super) fn read_lengths(
        &mut self,
        exclusions: &Exclusions<'_>,
        first: usize,
        tables: &SlotTables<'_>,
    ) -> usize {
        self.lengths.clear();
        match tables.numbers.runs() {
            Runs { len, stride: 1, starts } => {
                for start in starts.iter().map(|&start| first.wrapping_add_signed(start)) {
                    exclusions.lengths(start..start + len, &mut self.lengths);
                }
            }
            runs => runs
                .offsets()
                .for_each(|offset| self.lengths.push(exclusions.length(first.wrapping_add_signed(offset)))),
        }
        let lengths = &self.lengths[..];
        let (shortest, longest) = dispatch!(self.isa, extremes(lengths));
        self.shortest = shortest;
        longest
    }

    /// Starts a leaf with these `indices`, and says whether a slice's length ends before it does.
    pub(super) fn cuts_short(&mut self, indices: Range<usize>, tables: &SlotTables<'_>) -> bool {
        self.ends.clear();
        if self.shortest >= indices.end {
            return false;
        }
        // Indices count from as far before the leaf as an edge can move back.
        let first = indices.start as i64 - Self::BEFORE;
        let (lengths, ends) = (&self.lengths[..], &mut self.ends);
        dispatch!(self.isa, list_ends(lengths, first, tables, ends));
        self.ends.fill_to(self.groups * GROUP, 0);
        true
    }

    const BEFORE: i64 = 1 << 16;

    /// The bits of some `rows` of the leaf at `origin`. It prefetches the mask of the rows `ahead`, which start at `then`.
    ///
    /// # Safety
    ///
    /// The tables list that leaf, and the rows are whole slabs.
    pub(super) unsafe fn rows(
        &mut self,
        mask: Mask<'_>,
        steps: &StepTable<'_>,
        (origin, rows): (Offsets, Range<usize>),
        (then, ahead): (Offsets, Range<usize>),
    ) -> &[u64] {
        let (isa, groups) = (self.isa, self.groups);
        self.bits.clear();
        self.bits.fill_to(rows.len() * groups + 1, !0);
        // SAFETY: the caller's contract.
        unsafe {
            match mask {
                Mask::None => {}
                Mask::Bools(mask) => {
                    let at = |origin: Offsets, rows| Rows {
                        start: address(mask, origin.second, 1),
                        offsets: &steps.mask[rows],
                    };
                    let bools = self.gather.copy(
                        &steps.mask_slab,
                        at(origin, rows.clone()),
                        at(then, ahead),
                        self.copy,
                    );
                    retain::<i8>(
                        isa,
                        bytemuck::cast_slice(bools),
                        Test { kept: !0, least: 1, span: -2 },
                        &mut self.bits,
                    );
                }
                Mask::Bits(mask) if self.shares.is_empty() => {
                    self.test_words(mask, origin, then, &steps.indices[rows.clone()])
                }
                Mask::Bits(mask) => self.copy_bits(mask, origin, &steps.indices[rows.clone()]),
            }
        }
        for (row, bits) in rows.zip(self.bits.chunks_exact_mut(groups)) {
            if !self.ends.is_empty() {
                let least = (steps.indices[row] as i64 + Self::BEFORE) as i32 + 1;
                retain(isa, &self.ends, Test { kept: !0, least, span: i32::MAX - least }, bits);
            }
            if let Some(edge) = steps.edge.as_ref().filter(|edge| (row + 1).is_multiple_of(edge.period)) {
                retain(
                    isa,
                    &self.shares,
                    Test { kept: !0, least: edge.shares.start as i32, span: edge.shares.len() as i32 - 1 },
                    bits,
                );
            }
        }
        &self.bits
    }

    /// A bit mask where each slot is a slice: one word of each serves 32 rows.
    ///
    /// # Safety
    ///
    /// The `indices`, from the one at `origin` on, are the slices'.
    unsafe fn test_words(
        &mut self,
        mask: Operand<'_, Handle>,
        origin: Offsets,
        then: Offsets,
        indices: &[isize],
    ) {
        let (mut words, mut gathered): (&[i32], _) = (&[], None);
        for (&index, bits) in indices.iter().zip(self.bits.chunks_exact_mut(self.groups)) {
            let index = (origin.index + index) as usize;
            if gathered.replace(index / 32) != Some(index / 32) {
                let offsets = &[mask.along().at(index / 32) * 4];
                let at = |origin: Offsets| Rows { start: address(mask, origin.second, 4), offsets };
                // SAFETY: the caller's contract.
                words = bytemuck::cast_slice(unsafe {
                    self.gather.copy(&self.word_slab, at(origin), at(then), self.copy)
                });
            }
            retain(
                self.isa,
                words,
                Test { kept: 1 << (index % 32), least: 1 << (index % 32), span: 0 },
                bits,
            );
        }
    }

    /// A bit mask where slots share a slice: the bits of a run of them are copied, a word at a time.
    ///
    /// # Safety
    ///
    /// As for [`test_words`](Self::test_words).
    unsafe fn copy_bits(&mut self, mask: Operand<'_, Handle>, origin: Offsets, indices: &[isize]) {
        for (&index, bits) in indices.iter().zip(self.bits.chunks_exact_mut(self.groups)) {
            bits.fill(0);
            for first in (0..self.words.len()).step_by(self.bit_run) {
                let (mut slot, mut index) =
                    (first, (origin.index + index) as usize + self.shares[first] as usize);
                while slot < first + self.bit_run {
                    let count = (first + self.bit_run - slot).min(32 - index % 32).min(GROUP - slot % GROUP);
                    let offset = origin.second + self.words[first] + mask.along().at(index / 32);
                    // SAFETY: the caller's contract.
                    let word = u64::from(unsafe { *address(mask, offset, 4).cast::<u32>() });
                    bits[slot / GROUP] |= (word >> (index % 32) & !(!0 << count)) << (slot % GROUP);
                    (slot, index) = (slot + count, index + count);
                }
            }
        }
    }
}

/// Whether all `slots` of each of some [rows](Included::rows) count.
pub(super) fn includes_all(bits: &[u64], slots: usize) -> bool {
    let (groups, padding) = (slots.div_ceil(GROUP), !(!0 >> (slots.next_multiple_of(GROUP) - slots)));
    let mut rows = bits[..bits.len() - 1].chunks_exact(groups);
    rows.all(|row| row[..groups - 1].iter().fold(row[groups - 1] | padding, |all, word| all & word) == !0)
}

/// The least and the greatest. This and [`list_ends`] are plain loops, which the compiler vectorises for the instruction set.
#[inline(always)]
fn extremes(_: impl Simd, lengths: &[usize]) -> (usize, usize) {
    let (mut least, mut greatest) = (usize::MAX, 0);
    for &length in lengths {
        (least, greatest) = (least.min(length), greatest.max(length));
    }
    (least, greatest)
}

/// Appends each slot's distance from index `first` to the end of its slice.
#[inline(always)]
fn list_ends(
    _: impl Simd,
    lengths: &[usize],
    first: i64,
    tables: &SlotTables<'_>,
    ends: &mut Table<'_, i32>,
) {
    let (slices, shares) = (&tables.slice_of[..], &tables.indices[..]);
    let end =
        |length: usize, share: isize| (length as i64 - first - share as i64).clamp(0, i32::MAX.into()) as i32;
    match tables.slots == tables.slices {
        true => ends.extend(lengths.len(), |slot| end(lengths[slot], 0)),
        false => ends.extend(slices.len(), |slot| end(lengths[usize::from(slices[slot])], shares[slot])),
    }
}
