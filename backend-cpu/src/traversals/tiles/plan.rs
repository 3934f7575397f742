//! Choosing the slots of a tile, and the steps of its leaves.
//!
//! 1. Reduced loops get slots, its *shares* of a slice, where the kept loops inside them would leave a row too narrow. Each
//!    share costs a merge, so a slice has only as many as leave each a good number of steps.
//! 2. Kept loops get slots until the tile covers a cache line of the input, the output and the mask.
//!    Where a transposed mask is left out, these two steps are taken again with fewer slots for the input.
//! 3. Kept loops get the other slots, in the order of the input's memory.
//! 4. What is left of the reduced loops is steps. A leaf is the innermost of those loops, and a piece of the next.

use argreduce_core::MAX_RANK;
use argreduce_core::backend::{Capability, Nest, Offsets, Problem};
use arrayvec::ArrayVec;

use crate::memory::gather::fits_windows;
use crate::memory::places::sort_by_key;
use crate::operators::Class;
use crate::simd::LINE;
use crate::simd::isa::Isa;
use crate::traversals::grid::{Grid, Side, distance, piece};
use crate::tuning::{
    BAND, CHUNK_BYTES, COVERED_RUNS, GATHERED_BAND, GATHERED_BYTES, GATHERED_WIDTH, HEAVY_BAND, MASK_STEPS,
    PART_ELEMENTS, ROW_STEPS, SHORT_SLICE, TILE_SLICES, TileLimits,
};

pub(super) struct Plan {
    pub(super) grid: Grid,
    /// The reduced sides that have steps, or else one, in the order in which they are taken. Only the first can have slots too.
    pub(super) order: ArrayVec<usize, { MAX_RANK + 1 }>,
    /// How many of those a leaf has all of. The next is the *cut* side.
    pub(super) whole: usize,
    /// The length of a leaf along the cut side.
    pub(super) leaf: usize,
    /// How many sides of the order lie among the slots in memory, and so make a slab.
    pub(super) inner: usize,
}

impl Side {
    /// The steps that take a reduced side's slots to its end.
    pub(super) fn steps(&self) -> usize {
        self.along.len.div_ceil(self.slots)
    }
}

struct Planner<'a> {
    problem: &'a Problem,
    isa: Isa,
    class: Class,
    limits: TileLimits,
    size: usize,
    lanes: usize,
    /// The elements of a slice or, on average, of a segment.
    len: usize,
    /// Whether the tile takes only a few cache lines of the input at each place, and no slab. That leaves slots for the mask.
    by_lines: bool,
}

impl Plan {
    /// Plans tiles for about `jobs` jobs.
    pub(super) fn new(
        isa: Isa,
        class: Class,
        problem: &Problem,
        nest: &Nest,
        limits: TileLimits,
        jobs: usize,
    ) -> Self {
        let (geometry, size) = (problem.geometry(), problem.dtype().size());
        let len = (geometry.len() / problem.segments().unwrap_or(1).max(1)).max(1);
        let mut planner =
            Planner { problem, isa, class, limits, size, lanes: isa.bytes() / size, len, by_lines: false };
        let mut grid = planner.covering(nest);
        if problem.needs(Capability::BoolMask) && scatters_mask(&grid) {
            planner.by_lines = true;
            grid = planner.covering(nest);
        }
        let widest = geometry.slices().saturating_mul(geometry.len()) / jobs / len.min(PART_ELEMENTS);
        planner.fill(&mut grid, widest.max(GATHERED_WIDTH / 2 / size));
        planner.add_steps(grid)
    }

    pub(super) fn cut(&self) -> Side {
        self.grid.sides[self.order[self.whole]]
    }

    /// The spans of a tile count along the cut side, through all steps of the sides outside it.
    pub(super) fn extent(&self) -> usize {
        self.outer().map(|side| side.steps()).product::<usize>() * self.cut().along.len
    }

    fn outer(&self) -> impl Iterator<Item = Side> {
        self.order[self.whole + 1..].iter().map(|&number| self.grid.sides[number])
    }

    /// Where a leaf starts, if it does at `position` of the extent of the tile at `origin`.
    pub(super) fn locate(&self, origin: Offsets, position: usize) -> Offsets {
        let cut = self.cut().along;
        if position < cut.len.max(1) {
            return origin.moved(cut.strides, position as isize);
        }
        let (mut origin, mut turn) =
            (origin.moved(cut.strides, (position % cut.len) as isize), position / cut.len);
        for side in self.outer() {
            (origin, turn) =
                (origin.moved(side.along.strides, (turn % side.steps()) as isize), turn / side.steps());
        }
        origin
    }
}

/// How many rows are read at a time, if slabs have `slab` rows of `pitch` bytes. They make bands of at least [`BAND`] rows, and
/// single rows make whole ones of `band`.
pub(super) fn chunk_rows(slab: usize, pitch: usize, band: usize) -> usize {
    match slab {
        1 => (CHUNK_BYTES / pitch / band).max(1) * band,
        _ => slab * (CHUNK_BYTES / (slab * pitch)).max(BAND.div_ceil(slab)),
    }
}

/// The rows of a band. Rows that are read in place are streams of memory, of which few are read at once.
pub(super) fn band_rows(in_place: bool, class: Class, problem: &Problem) -> usize {
    match (in_place, class) {
        (true, Class::Heavy) if !problem.needs(Capability::ExactSum) => HEAVY_BAND,
        (true, _) => BAND,
        (false, _) => GATHERED_BAND,
    }
}

/// Whether a tile has only a few bytes of each of many lines of a mask, and leaves the rest of them to other tiles.
fn scatters_mask(grid: &Grid) -> bool {
    let stride = |side: &Side| side.along.strides.second.unsigned_abs();
    let is_cut = |side: &Side| {
        !side.along.reduced
            && side.slots < side.along.len
            && (1..COVERED_RUNS[0]).contains(&stride(side).saturating_mul(side.slots))
    };
    grid.sides.iter().any(is_cut)
        && grid.sides.iter().any(|side| side.slots > 1 && stride(side) >= COVERED_RUNS[0])
}

impl Planner<'_> {
    /// A tile that has its shares, and covers its operands.
    fn covering(&self, nest: &Nest) -> Grid {
        let mut grid = Grid::new(nest, |strides| strides.input);
        self.add_shares(&mut grid);
        self.cover(&mut grid);
        grid
    }

    /// Whether the slots of the first `sides` sides are contiguous in the input, and the next side would continue them.
    fn continues(grid: &Grid, sides: usize) -> bool {
        let mut run = 1;
        grid.sides[..=sides].iter().filter(|side| side.along.len > 1).all(|side| {
            let (follows, slots) = (side.along.strides.input.unsigned_abs() == run, side.slots);
            run *= slots;
            follows
        })
    }

    fn add_shares(&self, grid: &mut Grid) {
        let (mut limits, slices) = (self.limits, self.problem.geometry().slices());
        if self.by_lines {
            (limits.narrowest, limits.gathered) = (limits.narrowest.min(LINE), limits.narrowest);
        }
        let (mut inside, mut shares) = (1_usize, 1);
        for side in &mut grid.sides {
            let along = side.along;
            if inside.saturating_mul(self.size) >= limits.narrowest {
                return;
            }
            if !along.reduced {
                inside = inside.saturating_mul(along.len);
                continue;
            }
            let (each, widest) = (self.len / shares, (limits.gathered / self.size / inside).max(1));
            // Bits that are not in the order of the slots would have to be read one by one.
            let scatters_bits =
                self.problem.needs(Capability::BitMask) && (inside > 1 || along.strides.input < 0);
            let enough = (limits.narrowest / self.size).div_ceil(inside);
            let mut most = if scatters_bits { 1 } else { (each / limits.fewest_steps).clamp(1, widest) };
            // With no shares, the slices are transposed. Where they have a mask or gaps, cheap merges take less time than that.
            let is_slow_to_transpose = match along.strides.input.unsigned_abs() {
                0 => false,
                1 => self.problem.needs(Capability::BoolMask),
                step => !scatters_bits && fits_windows(self.isa, self.size, step),
            };
            let is_cheap = !matches!(self.class, Class::Heavy) && each / enough >= ROW_STEPS;
            if inside == 1 && along.len >= enough && is_slow_to_transpose && is_cheap {
                most = most.max(enough);
            }
            let wanted = if along.len <= most {
                along.len
            } else if most >= enough {
                (each / limits.leaf).clamp(enough, most)
            } else {
                1
            };
            // Too few slices to fill a vector get shares whatever they cost.
            let wanted =
                wanted.max(self.lanes.div_ceil(slices.saturating_mul(shares)).min(widest)).min(along.len);
            side.slots = if wanted <= 1 { 1 } else { Self::divisor_near(along.len, wanted) };
            if side.slots < along.len {
                return;
            }
            (inside, shares) = (inside * side.slots, shares * side.slots);
        }
    }

    /// At most `wanted` slots for a reduced loop. If they don't divide it, its last step has to be masked.
    fn divisor_near(len: usize, wanted: usize) -> usize {
        let steps = len.div_ceil(wanted);
        let dividing = (steps..=steps + steps.min(16) / 2).find(|&steps| len.is_multiple_of(steps));
        dividing.map_or(piece(len, wanted), |steps| len / steps)
    }

    /// Whether a reduced side's steps lie among the slots of kept side `outermost` in the input, or are near in the mask.
    fn is_inner(&self, side: &Side, number: usize, outermost: usize) -> (bool, bool) {
        let step = side.along.strides.input.unsigned_abs().saturating_mul(side.slots * self.size);
        (
            number < outermost && (!self.by_lines || step < LINE),
            (1..LINE).contains(&side.along.strides.second.unsigned_abs()),
        )
    }

    /// The outermost side that has slots, counting side `also`.
    fn outermost(grid: &Grid, also: usize) -> usize {
        grid.sides.iter().rposition(|side| side.slots > 1).unwrap_or(0).max(also)
    }

    /// The rows of a slab if side `number` has slots, as far as it is worth making the rows narrower for them.
    fn slab_rows(&self, grid: &Grid, number: usize) -> usize {
        let (outermost, mut rows, mut for_mask) = (Self::outermost(grid, number), 1_usize, 1_usize);
        for (number, side) in grid.sides.iter().enumerate().filter(|(_, side)| side.along.reduced) {
            match self.is_inner(side, number, outermost) {
                (true, _) => rows = rows.saturating_mul(side.steps()),
                (_, true) if side.slots == 1 => for_mask = for_mask.saturating_mul(side.steps()),
                _ => {}
            }
        }
        rows.saturating_mul(for_mask.min(MASK_STEPS)).min(self.len).clamp(1, self.limits.leaf)
    }

    /// The most slots of a tile that is gathered, if side `number` has some. They make whole vectors.
    fn gathered_slots(&self, grid: &Grid, number: usize) -> usize {
        let bytes = (CHUNK_BYTES / self.slab_rows(grid, number)).min(self.limits.gathered);
        (bytes / self.size / self.lanes).max(1) * self.lanes
    }

    fn cover(&self, grid: &mut Grid) {
        let budget = |grid: &Grid, number| self.gathered_slots(grid, number);
        for run in COVERED_RUNS {
            grid.cover(run / self.size, |strides| strides.input, budget);
            if self.len.saturating_mul(self.size) < SHORT_SLICE {
                grid.cover(run / self.problem.output_dtype().size(), |strides| strides.output, budget);
            }
            if self.problem.needs(Capability::BoolMask) {
                grid.cover(run, |strides| strides.second, budget);
            }
        }
    }

    /// A tile that is read in place may have up to `widest` slots.
    fn fill(&self, grid: &mut Grid, widest: usize) {
        for number in 0..grid.sides.len() {
            if grid.sides[number].along.reduced {
                continue;
            }
            let is_last = Self::outermost(grid, number) == number;
            let was_in_place =
                is_last && number > 0 && Self::continues(grid, number - 1) && grid.sides[number].slots == 1;
            let row = grid.slots() * self.size;
            let budget = if is_last && Self::continues(grid, number) && self.slab_rows(grid, number) == 1 {
                (self.limits.widest / self.size).min(TILE_SLICES).min(widest)
            } else if was_in_place
                && row >= self.limits.narrowest
                && row.saturating_mul(self.len) >= CHUNK_BYTES
            {
                return;
            } else {
                self.gathered_slots(grid, number)
            };
            grid.widen(number, usize::MAX, budget);
        }
    }

    fn add_steps(&self, grid: Grid) -> Plan {
        let (outermost, sides) = (Self::outermost(&grid, 0), &grid.sides);
        let pitch = grid.slots().next_multiple_of(self.lanes) * self.size;
        let is_inner = |number: usize| {
            let (in_input, in_mask) = self.is_inner(&sides[number], number, outermost);
            pitch <= GATHERED_WIDTH && (in_input || in_mask && sides[number].slots == 1)
        };
        let mut order: ArrayVec<_, { MAX_RANK + 1 }> =
            (0..sides.len()).filter(|&number| sides[number].along.reduced).collect();
        sort_by_key(&mut order, |&number| {
            let side = sides[number];
            (
                side.slots == 1 || side.steps() <= 1,
                side.steps() <= 1,
                !is_inner(number),
                distance(side.along.strides.input),
            )
        });
        order.truncate(order.iter().filter(|&&number| sides[number].steps() > 1).count().max(1));
        let mut inner = order
            .iter()
            .rposition(|&number| is_inner(number) && sides[number].steps() > 1)
            .map_or(0, |last| last + 1);

        // A slab must fit in the buffer that it is gathered in.
        let slab =
            order[..inner].iter().fold(1_usize, |rows, &number| rows.saturating_mul(sides[number].steps()));
        let mut most =
            if slab.saturating_mul(pitch) > GATHERED_BYTES { GATHERED_BYTES / pitch } else { usize::MAX }
                .min(self.limits.leaf);
        // A slab that is only for the mask is given up if it would leave too short a leaf.
        let is_for_input = order.iter().any(|&number| self.is_inner(&sides[number], number, outermost).0);
        if !is_for_input && most < MASK_STEPS.min(self.limits.leaf) {
            (inner, most) = (0, self.limits.leaf);
        }
        let (mut whole, mut rows) = (0, 1);
        while whole + 1 < order.len() && sides[order[whole]].steps() <= most / rows {
            (rows, whole) = (rows * sides[order[whole]].steps().max(1), whole + 1);
        }
        let cut = sides[order[whole]];
        let leaf = piece(cut.steps(), most / rows) * cut.slots;
        Plan { inner: inner.min(whole + 1), order, whole, leaf, grid }
    }
}
