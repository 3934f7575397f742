//! The slots of a tile: what each stands for, and where its slice's results go.

use argreduce_core::MAX_RANK;
use argreduce_core::backend::Offsets;
use arrayvec::ArrayVec;

use super::plan::Plan;
use crate::memory::places::{Places, sort_by_key};
use crate::memory::scratch::{Scratch, Table};
use crate::traversals::grid::{Shape, distance};

/// The tables of a tile of one shape. Its slices are numbered in the order of their slots.
pub(super) struct SlotTables<'s> {
    pub(super) slots: usize,
    pub(super) slices: usize,
    /// For each slot, once [listed](Self::list_slots): its slice, and its index less the leaf's first.
    pub(super) slice_of: Table<'s, u16>,
    pub(super) indices: Table<'s, isize>,
    /// For each slice: its number in the problem, less the tile's first.
    pub(super) numbers: Places<'s>,
    /// The places of the results, in the order of the output's memory, and the slice of each unless they come in turn.
    pub(super) output: Places<'s>,
    pub(super) output_order: Table<'s, u16>,
}

impl<'s> SlotTables<'s> {
    pub(super) fn new(scratch: &mut Scratch<'s>, slots: usize) -> Self {
        Self {
            slots: 0,
            slices: 0,
            slice_of: scratch.table(slots),
            indices: scratch.table(slots),
            numbers: Places::new(scratch, slots),
            output: Places::new(scratch, slots),
            output_order: scratch.table(slots),
        }
    }

    /// Lists the slices of a tile of `shape`.
    pub(super) fn list(&mut self, plan: &Plan, shape: Shape) {
        let grid = &plan.grid;
        let of =
            |stride: fn(&Offsets) -> isize| move |number: usize| stride(&grid.sides[number].along.strides);
        let mut kept: ArrayVec<_, { MAX_RANK + 1 }> =
            (0..grid.sides.len()).filter(|&number| !grid.sides[number].along.reduced).collect();
        let numbers = grid.dims(shape, kept.iter().copied(), of(|strides| strides.slice));
        self.numbers.set(&numbers, |_, _| true);
        self.slices = numbers.count();
        self.slots = (0..grid.sides.len()).map(|number| grid.extent(shape, number)).product();

        sort_by_key(&mut kept, |&number| distance(grid.sides[number].along.strides.output));
        self.output
            .set(&grid.dims(shape, kept.iter().copied(), of(|strides| strides.output)), |len, _| len >= 4);
        let order = grid.dims(shape, kept, |number| slice_stride(plan, shape, number));
        self.output_order.clear();
        if !order.is_linear(1) {
            order.list(&mut self.output_order);
        }
        self.slice_of.clear();
    }

    /// Lists the slots too, unless that has been done. Short slices never need them.
    pub(super) fn list_slots(&mut self, plan: &Plan, shape: Shape) {
        if self.slice_of.is_empty() {
            let (grid, all) = (&plan.grid, 0..plan.grid.sides.len());
            grid.dims(shape, all.clone(), |number| slice_stride(plan, shape, number))
                .list(&mut self.slice_of);
            grid.dims(shape, all, |number| grid.sides[number].along.strides.index).list(&mut self.indices);
        }
    }
}

/// What a slot along a side adds to the number of its slice within the tile.
fn slice_stride(plan: &Plan, shape: Shape, side: usize) -> isize {
    let is_kept = |&number: &usize| !plan.grid.sides[number].along.reduced;
    let inside: usize = (0..side).filter(is_kept).map(|number| plan.grid.extent(shape, number)).product();
    if is_kept(&side) { inside as isize } else { 0 }
}
