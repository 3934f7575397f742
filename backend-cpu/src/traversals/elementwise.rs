//! The traversal of elementwise operations: tiles with no reduced loop.
//!
//! A tile covers a run of each operand, so that none is read or written a cache line for an element. Its first sides, in the
//! output's order, make a row. Each side is [gathered](crate::memory::gather) into such rows unless it has them already.

use argreduce_core::backend::{Nest, Offsets, Operand, Problem};

use super::grid::{Grid, Shape, distance};
use crate::memory::buffer::Handle;
use crate::memory::gather::{Gather, Rows, Slab};
use crate::memory::operand::Sink;
use crate::memory::output::{Outputs, Target, put};
use crate::memory::places::{Dims, Places};
use crate::memory::scratch::{Scratch, Table, Uninit, cast, filled};
use crate::operators::binary::Apply;
use crate::simd::isa::Isa;
use crate::simd::scan::GROUP;
use crate::simd::{LINE, Word, with_word};
use crate::threads::{Sharing, spread};
use crate::tuning::{ELEMENTWISE_RUNS, TILE_SLICES, TILE_WIDTH};

/// The most rows of a tile.
const ROWS: usize = 128;

/// The most elements of a tile.
fn budget(problem: &Problem) -> usize {
    (TILE_WIDTH / problem.dtype().size()).min(TILE_SLICES).min(problem.geometry().slices())
}

/// One side of the operation, as a thread reads it.
struct Reader<'s> {
    gather: Gather<'s>,
    slab: Slab<'s>,
    rows: Table<'s, isize>,
    copy: &'s mut Uninit,
}

/// The buffers of one thread.
pub(crate) struct Buffers<'s> {
    readers: [Reader<'s>; 2],
    output: Places<'s>,
    output_rows: Table<'s, isize>,
    results: &'s mut Uninit,
}

impl<'s> Buffers<'s> {
    pub(crate) fn new(scratch: &mut Scratch<'s>, isa: Isa, problem: &Problem) -> Self {
        let (size, elements) = (problem.dtype().size(), budget(problem));
        let (slots, rows) = (elements.next_multiple_of(GROUP), ROWS.min(elements));
        let readers = std::array::from_fn(|_| Reader {
            gather: Gather::new(scratch, isa, size, slots),
            slab: Slab::new(scratch, rows, elements),
            rows: scratch.table(rows),
            // Each row is padded, and there is one to spare.
            copy: scratch.take(2 * slots * size + rows * LINE),
        });
        Self {
            readers,
            output: Places::new(scratch, slots),
            output_rows: scratch.table(rows),
            results: scratch.take(slots * size),
        }
    }
}

/// One launch.
struct Elementwise<'a> {
    outputs: Outputs<'a>,
    apply: Apply,
    grid: Grid,
    /// How many of the sides make a row.
    row_sides: usize,
}

const STRIDES: [fn(&Offsets) -> isize; 2] = [|strides| strides.input, |strides| strides.second];

/// # Safety
///
/// The outputs are those of a launch, `apply` is its operation, and `scratch` has its [`Buffers`].
#[inline(never)]
pub(crate) unsafe fn run(outputs: Outputs<'_>, apply: Apply, sharing: Sharing, scratch: Scratch<'_>) {
    let launch = Elementwise::new(outputs, apply, sharing);
    let tiles = launch.grid.tiles();
    spread(sharing.threads(), tiles, scratch, &|jobs, mut scratch| {
        let (mut buffers, mut listed) = (Buffers::new(&mut scratch, outputs.isa, outputs.problem), None);
        for tile in jobs.flatten() {
            let (shape, origin) = launch.grid.locate(tile, tiles);
            if listed.replace(shape) != Some(shape) {
                launch.list(shape, &mut buffers);
            }
            // SAFETY: the caller's contract, and each tile comes once.
            unsafe {
                launch.tile(origin, launch.grid.locate((tile + 1).min(tiles - 1), tiles).1, &mut buffers)
            };
        }
    });
}

impl<'a> Elementwise<'a> {
    fn new(outputs: Outputs<'a>, apply: Apply, sharing: Sharing) -> Self {
        let (problem, size) = (outputs.problem, outputs.problem.dtype().size());
        let budget = if sharing == Sharing::Forced { budget(problem).div_ceil(3) } else { budget(problem) };
        let mut grid = Grid::new(&Nest::new(problem, outputs.operands), |strides| strides.output);
        for run in ELEMENTWISE_RUNS {
            for stride in [|strides: &Offsets| strides.output, STRIDES[0], STRIDES[1]] {
                grid.cover(run / size, stride, |_, _| budget);
            }
        }
        (0..grid.sides.len()).for_each(|number| grid.widen(number, usize::MAX, budget));

        // A row ends at the first side along which an operand's elements are nearer than they are in it.
        let (mut row_sides, mut row) = (0, 1);
        for side in &grid.sides {
            let nearest = |stride: fn(&Offsets) -> isize| {
                grid.sides[..row_sides].iter().all(|inner| {
                    distance(stride(&side.along.strides)) < distance(stride(&inner.along.strides))
                })
            };
            if row * size >= LINE && grid.slots() / row <= ROWS && STRIDES.into_iter().any(nearest) {
                break;
            }
            (row_sides, row) = (row_sides + 1, row * side.slots);
        }
        Self { outputs, apply, grid, row_sides }
    }

    fn sides(&self) -> [Option<Operand<'a, Handle>>; 2] {
        [Some(self.outputs.operands.input()), self.outputs.operands.rhs()]
    }

    /// The address of an element of one side.
    fn address(&self, side: Operand<'_, Handle>, offset: isize) -> *const u8 {
        let element = side.base().wrapping_add_signed(offset);
        side.handle().address().wrapping_add(element.wrapping_mul(self.outputs.problem.dtype().size()))
    }

    /// The slots of a row and the rows, in an operand with these strides, each times `size`.
    fn dims(&self, shape: Shape, stride: fn(&Offsets) -> isize, size: usize) -> [Dims; 2] {
        let bytes =
            |number: usize| stride(&self.grid.sides[number].along.strides).wrapping_mul(size as isize);
        [0..self.row_sides, self.row_sides..self.grid.sides.len()]
            .map(|sides| self.grid.dims(shape, sides, bytes))
    }

    /// Lists the places of a tile of `shape`.
    #[inline(never)]
    fn list(&self, shape: Shape, buffers: &mut Buffers<'_>) {
        let size = self.outputs.problem.dtype().size();
        for ((reader, side), stride) in buffers.readers.iter_mut().zip(self.sides()).zip(STRIDES) {
            let [slots, rows] = self.dims(shape, stride, size);
            let Some(side) = side else {
                let (len, scalar) = (slots.count(), self.outputs.operands.scalar() as i64);
                with_word!(size, W => _ = filled(cast(reader.copy, len), len, W::wrap(scalar)));
                continue;
            };
            let dense_end = self.grid.dense_end(stride).map(|end| self.address(side, end).addr());
            reader.gather.set_slots(slots, self.outputs.isa.bytes() / size, dense_end);
            rows.list(&mut reader.rows);
            reader.gather.plan(&reader.rows, &rows, &mut reader.slab);
        }
        let [slots, rows] = self.dims(shape, |strides| strides.output, 1);
        buffers.output.set(&slots, |len, _| len >= 4);
        rows.list(&mut buffers.output_rows);
    }

    /// Does the tile at `origin`, and prefetches the one at `next`.
    ///
    /// # Safety
    ///
    /// The buffers list a tile of its shape, and no other thread is writing its results.
    unsafe fn tile(&self, origin: Offsets, next: Offsets, buffers: &mut Buffers<'_>) {
        let (size, runs) = (self.outputs.problem.dtype().size(), buffers.output.runs());
        let bytes = runs.len * runs.starts.len() * size;
        // Where the first row of each side is, and how far apart its rows are.
        let mut rows = [(std::ptr::null(), 0); 2];
        for (number, (reader, side)) in buffers.readers.iter_mut().zip(self.sides()).enumerate() {
            let at = |side, origin| Rows {
                start: self.address(side, STRIDES[number](origin)),
                offsets: &reader.rows,
            };
            rows[number] = match side {
                None => (reader.copy.as_ptr().cast::<u8>(), 0),
                Some(side) if reader.rows.len() == 1 && reader.gather.in_place().is_some() => {
                    (at(side, &origin).start, 0)
                }
                Some(side) => {
                    // SAFETY: those are elements of the tile.
                    let copy = unsafe {
                        reader.gather.copy(&reader.slab, at(side, &origin), at(side, &next), reader.copy)
                    };
                    (copy.as_ptr(), reader.gather.pitch())
                }
            };
        }
        for (row, &offset) in buffers.output_rows.iter().enumerate() {
            let target = Target {
                offset: origin.output + offset,
                runs,
                order: &[],
                ahead: next.output - origin.output,
            };
            // SAFETY: the caller's contract. The rows were just found or written, and `apply` fills its memory.
            unsafe {
                let [left, right] =
                    rows.map(|(start, pitch)| std::slice::from_raw_parts(start.add(row * pitch), bytes));
                if buffers.output_rows.len() == 1 && runs.starts.len() == 1 && runs.stride == 1 {
                    let start = Sink::new(self.outputs.operands.output(), size).address(target.offset);
                    return (self.apply)(left, right, std::slice::from_raw_parts_mut(start.cast(), bytes));
                }
                (self.apply)(left, right, &mut buffers.results[..bytes]);
                let results = std::slice::from_raw_parts(buffers.results.as_ptr().cast(), bytes);
                put(&self.outputs, target, results, size, &mut [&mut [], &mut []]);
            }
        }
    }
}
