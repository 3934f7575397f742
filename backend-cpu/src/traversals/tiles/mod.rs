//! The traversal that serves any view.
//!
//! A *tile* is a box of the launch's loops, arranged as *slots* by *steps*. Each slot is a lane of a vector, and each step a
//! row of slots, so a tile is folded [down its columns](crate::operators::loops::columns). An element lies at its slot's offset plus its
//! step's, whatever the strides. Where the slots of a row are contiguous, rows are read in place. Otherwise a few kilobytes
//! of them at a time are [gathered](crate::memory::gather) first, and so is a mask.
//!
//! Steps are taken a [*leaf*](leaf) at a time. Then each slot's partial is added to the accumulator of its slice. If a slice is
//! one slot of one leaf, its result comes straight from the partial.

mod included;
mod leaf;
mod plan;
mod slots;
mod steps;
mod stream;

use std::ops::Range;

use argreduce_core::backend::{Capability, Nest, Offsets, Problem};

use super::grid::Shape;
use super::{Traversal, Work, Worker};
use crate::memory::gather::Gather;
use crate::memory::mask::Exclusions;
use crate::memory::operand::Source;
use crate::memory::output::is_arg;
use crate::memory::output::{Origin, Outputs, Target, Writer};
use crate::memory::scratch::{Scratch, Table, Uninit};
use crate::operators::loops::columns::{Block, LEAF_ROWS, Partials, Slots};
use crate::operators::{Class, Counted, Kernels};
use crate::simd::LINE;
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;
use crate::tuning::{GATHERED_BYTES, GATHERED_WIDTH, HEAVY_BAND, TILE_SLICES, TILE_WIDTH, TileLimits};
use included::{Included, Mask};
use plan::Plan;
use slots::SlotTables;
use steps::StepTable;

/// One launch, cut into tiles.
pub(crate) struct Tiling<'a> {
    plan: Plan,
    /// The instruction set that gathers. That of the operator, in `outputs`, may be narrower.
    widest: Isa,
    class: Class,
    tiles: usize,
    extent: usize,
    input: Source<'a>,
    mask: Mask<'a>,
    exclusions: Exclusions<'a>,
    outputs: Outputs<'a>,
}

/// The most slots of a tile, in whole groups.
#[inline]
pub(crate) fn capacity(problem: &Problem) -> usize {
    let elements = problem.geometry().slices().saturating_mul(problem.geometry().len().max(1));
    (TILE_WIDTH / problem.dtype().size()).min(TILE_SLICES).min(elements).next_multiple_of(GROUP)
}

impl<'a> Tiling<'a> {
    /// Plans tiles for about `jobs` jobs. The arguments are those of one launch.
    #[inline(never)]
    pub(crate) fn new(
        input: Source<'a>,
        exclusions: Exclusions<'a>,
        outputs: Outputs<'a>,
        (widest, class): (Isa, Class),
        limits: TileLimits,
        jobs: usize,
    ) -> Self {
        let Outputs { problem, operands, .. } = outputs;
        let plan = Plan::new(widest, class, problem, &Nest::new(problem, operands), limits, jobs);
        let mask = match operands.mask() {
            Some(mask) if problem.needs(Capability::BitMask) => Mask::Bits(mask),
            Some(mask) => Mask::Bools(mask),
            None => Mask::None,
        };
        let extent = if input.len == 0 { 0 } else { plan.extent() };
        Self { tiles: plan.grid.tiles(), extent, plan, widest, class, input, mask, exclusions, outputs }
    }
}

/// The buffers and tables of one thread.
pub(crate) struct Buffers<'s> {
    /// The shape of tile that they list.
    shape: Option<Shape>,
    tables: SlotTables<'s>,
    gather: Gather<'s>,
    /// The steps of a whole leaf, and of the last that was not.
    steps: [StepTable<'s>; 2],
    included: Included<'s>,
    copy: &'s mut Uninit,
    /// The offsets of the rows of the copy.
    copied_rows: Table<'s, isize>,
    partials: Partials<'s>,
    writer: Writer<'s>,
}

impl<'s> Buffers<'s> {
    pub(crate) fn new(scratch: &mut Scratch<'s>, isa: Isa, problem: &Problem) -> Self {
        let (size, slots, rows) =
            (problem.dtype().size(), capacity(problem), problem.geometry().len().clamp(1, LEAF_ROWS));
        let (all, bools) = (slots * rows, problem.needs(Capability::BoolMask));
        // The rows that are read at once, each padded to whole groups.
        let elements = all.min((GATHERED_BYTES / size).max(HEAVY_BAND * slots) + rows * GROUP);
        Self {
            shape: None,
            tables: SlotTables::new(scratch, slots),
            gather: Gather::new(scratch, isa, size, slots),
            steps: [StepTable::new(scratch, rows, all, bools), StepTable::new(scratch, rows, all, bools)],
            included: Included::new(scratch, isa, problem, slots, elements),
            copy: scratch.take(((all + slots) * size).min(GATHERED_BYTES + GATHERED_WIDTH + LINE)),
            copied_rows: scratch.table(rows),
            partials: Partials::new(scratch, slots, size),
            writer: Writer::new(scratch, slots),
        }
    }
}

/// Where a tile is, and the one after it.
#[derive(Clone, Copy)]
struct Place {
    shape: Shape,
    origin: Offsets,
    next: Offsets,
}

impl Tiling<'_> {
    /// Finds a tile, and lists its shape unless the buffers have it.
    fn enter(&self, tile: usize, buffers: &mut Buffers<'_>) -> Place {
        let (shape, origin) = self.plan.grid.locate(tile, self.tiles);
        if buffers.shape.replace(shape) != Some(shape) {
            self.list(shape, buffers);
        }
        let next = if tile + 1 < self.tiles { self.plan.grid.locate(tile + 1, self.tiles).1 } else { origin };
        Place { shape, origin, next }
    }

    #[inline(never)]
    fn list(&self, shape: Shape, buffers: &mut Buffers<'_>) {
        let (grid, size, vector) = (&self.plan.grid, self.input.size, self.widest.bytes());
        buffers.tables.list(&self.plan, shape);
        let slots = buffers.tables.slots;
        let dims = grid.dims(shape, 0..grid.sides.len(), |number| {
            self.input.bytes(grid.sides[number].along.strides.input)
        });
        let dense_end = grid.dense_end(|strides| strides.input).map(|end| self.input.address(end).addr());
        buffers.gather.set_slots(dims, vector / size, dense_end);
        buffers.included.list(&self.plan, shape, self.mask, slots);
        buffers.steps.iter_mut().for_each(|steps| steps.key = None);

        let (in_place, pitch) = (buffers.gather.in_place().is_some(), buffers.gather.pitch());
        (buffers.partials.slots, buffers.partials.padded) =
            (slots, if in_place { slots } else { pitch / size });
        buffers.copied_rows.clear();
        buffers.copied_rows.extend(buffers.copied_rows.capacity(), |row| (row * pitch) as isize);
    }

    /// The part of `span` that the lengths of a tile's slices leave.
    fn admitted(&self, place: Place, span: Range<usize>, buffers: &mut Buffers<'_>) -> Range<usize> {
        if !self.outputs.problem.needs(Capability::Lengths) {
            return span;
        }
        buffers.tables.list_slots(&self.plan, place.shape);
        span.start
            ..span.end.min(buffers.included.read_lengths(
                &self.exclusions,
                place.origin.slice as usize,
                &buffers.tables,
            ))
    }

    /// Whether each slot of a tile is a slice, one leaf covers `span`, and indices rise by one from row to row of it.
    fn is_one_leaf(&self, span: &Range<usize>, tables: &SlotTables<'_>) -> bool {
        let (problem, geometry) = (self.outputs.problem, self.outputs.problem.geometry());
        let has_gaps = is_arg(problem) && geometry.index_end() > geometry.len();
        let is_whole = span.len() == self.extent || self.plan.order.len() == 1;
        let fits = (1..=self.plan.leaf).contains(&span.len()) && span.end <= self.plan.cut().along.len;
        tables.slots == tables.slices && fits && is_whole && !has_gaps
    }

    /// # Safety
    ///
    /// The results are those of this segment of the tile, and no other thread is writing them.
    unsafe fn write(&self, place: Place, segment: usize, Buffers { tables, writer, .. }: &mut Buffers<'_>) {
        let origin = Origin {
            slice: place.origin.slice as usize,
            slices: tables.numbers.runs(),
            segment,
            segments_in_turn: false,
        };
        let (offset, ahead) = (place.origin.output, place.next.output - place.origin.output);
        // SAFETY: the caller's contract.
        unsafe {
            writer.write(
                &self.outputs,
                origin,
                Target { offset, runs: tables.output.runs(), order: &tables.output_order, ahead },
            )
        };
    }
}

/// The traversal, for an operator whose accumulators are `A`.
pub(crate) struct Tiles<'a, A>(pub(crate) &'a Tiling<'a>, pub(crate) &'a dyn Kernels<A>);

impl<A: Copy> Traversal<A> for Tiles<'_, A> {
    fn work(&self) -> Work {
        let Tiling { plan, tiles, extent, input, .. } = self.0;
        let widest =
            plan.grid.sides.iter().filter(|side| !side.along.reduced).map(|side| side.slots).product();
        let elements = (input.len / extent.max(&1)).max(1);
        let bytes = elements.saturating_mul(widest * input.size);
        Work { tiles: *tiles, widest, extent: *extent, unit: plan.cut().slots, bytes, elements }
    }

    fn with_worker(&self, mut scratch: Scratch<'_>, job: &mut dyn FnMut(&mut dyn Worker<A>)) {
        let (isa, problem) = (self.0.widest, self.0.outputs.problem);
        let mut worker =
            TileWorker { tiling: self.0, kernels: self.1, buffers: Buffers::new(&mut scratch, isa, problem) };
        worker.buffers.writer.results.pairs = self.0.outputs.need_pairs();
        job(&mut worker);
    }
}

struct TileWorker<'a, A> {
    tiling: &'a Tiling<'a>,
    kernels: &'a dyn Kernels<A>,
    buffers: Buffers<'a>,
}

impl<A: Copy> TileWorker<'_, A> {
    fn fold_leaf(&mut self, place: Place, span: Range<usize>) -> (Offsets, usize, usize) {
        // SAFETY: the tiling gives blocks of its tile, in order.
        let fold = |block: &Block<'_>, partials: &mut Partials<'_>| unsafe {
            self.kernels.fold_columns(block, partials)
        };
        self.tiling.fold_leaf(place, span, &mut self.buffers, &fold)
    }

    fn fold_span(&mut self, place: Place, mut span: Range<usize>, accumulators: &mut Table<'_, Counted<A>>) {
        self.buffers.tables.list_slots(&self.tiling.plan, place.shape);
        accumulators.clear();
        accumulators.fill_to(self.buffers.tables.slices, self.kernels.empty());
        while !span.is_empty() {
            let (origin, len, which) = self.fold_leaf(place, span.clone());
            let Buffers { tables, steps, partials, .. } = &self.buffers;
            let slots = Slots {
                slices: &tables.slice_of,
                first_index: origin.index as usize,
                slot_indices: &tables.indices,
                ordinal_indices: &steps[which].ordinal_indices,
            };
            // SAFETY: the leaf was just folded.
            unsafe { self.kernels.widen_columns(partials, &slots, accumulators) };
            span.start += len;
        }
    }
}

impl<A: Copy> Worker<A> for TileWorker<'_, A> {
    fn fold(&mut self, tile: usize, span: Range<usize>, accumulators: &mut Table<'_, Counted<A>>) {
        let place = self.tiling.enter(tile, &mut self.buffers);
        let span = self.tiling.admitted(place, span, &mut self.buffers);
        self.fold_span(place, span, accumulators);
    }

    unsafe fn write(&mut self, tile: usize, segment: usize, accumulators: &[Counted<A>]) {
        let place = self.tiling.enter(tile, &mut self.buffers);
        self.kernels.finish(&accumulators[..self.buffers.tables.slices], &mut self.buffers.writer.results);
        // SAFETY: the caller's contract.
        unsafe { self.tiling.write(place, segment, &mut self.buffers) };
    }

    unsafe fn reduce(
        &mut self,
        tile: usize,
        first: usize,
        offsets: &[usize],
        spare: &mut Table<'_, Counted<A>>,
    ) {
        let place = self.tiling.enter(tile, &mut self.buffers);
        for (segment, ends) in (first..).zip(offsets.windows(2)) {
            let span = self.tiling.admitted(place, ends[0]..ends[1], &mut self.buffers);
            if self.tiling.is_one_leaf(&span, &self.buffers.tables) {
                let (origin, ..) = self.fold_leaf(place, span);
                let Buffers { partials, writer, .. } = &mut self.buffers;
                // SAFETY: the leaf was just folded.
                unsafe { self.kernels.finish_columns(partials, origin.index as usize, &mut writer.results) };
            } else {
                self.fold_span(place, span, spare);
                self.kernels.finish(spare, &mut self.buffers.writer.results);
            }
            // SAFETY: the caller's contract.
            unsafe { self.tiling.write(place, segment, &mut self.buffers) };
        }
    }
}
