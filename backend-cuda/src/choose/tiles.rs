//! The launches of the traversals that go by tiles: their budgets, their tiles, their parts and their grids.

use argreduce_core::Result;
use argreduce_core::backend::{Budget, Capability, Nest, Operation, Problem, Sizes};

use super::{Force, Target, Traversal, floor_power_of_two};
use crate::driver::LaunchShape;
use crate::tiling::{Bases, MOST_SLOTS, MOST_STEPS, SHARED_BYTES, STAGED_BYTES, TILE_THREADS, Tiler, Tiling};
use crate::tuning;

/// The bytes of a cache line.
const LINE: usize = 128;

/// What a plan keeps for such launches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiles {
    tiler: Tiler,
    slices: usize,
    /// The blocks that the device runs at once.
    blocks: usize,
    /// The parts that the workspace has room for, or 1.
    most_parts: usize,
    always_split: bool,
}

/// The first launch, and the one that merges its parts if it has several.
pub(crate) struct Launches {
    pub(crate) first: LaunchShape,
    pub(crate) merge: Option<LaunchShape>,
    pub(crate) parts: usize,
    /// The threads that merge each slice's parts.
    pub(crate) team: usize,
}

pub(crate) fn traversal(problem: &Problem) -> Traversal {
    match problem.operation() {
        Operation::Elementwise(_) => Traversal::ElementwiseTiles,
        _ if problem.segments().is_some() => Traversal::Segments,
        _ if problem.is_masked() => Traversal::MaskedTiles,
        _ => Traversal::Tiles,
    }
}

impl Tiles {
    /// For an operator whose accumulator has `accumulator` bytes.
    pub(crate) fn new(problem: &Problem, accumulator: usize, target: Target) -> Self {
        let (geometry, input, traversal) = (problem.geometry(), problem.dtype().size(), traversal(problem));
        let second = match traversal {
            Traversal::ElementwiseTiles => input,
            _ => problem.needs(Capability::BoolMask).into(),
        };
        let counted = traversal != Traversal::Tiles && problem.operation() != Operation::Arg;
        let total_bytes = if counted { accumulator.next_multiple_of(8) + 8 } else { accumulator };
        let segmented = traversal == Traversal::Segments;

        // A mask may be broadcast, and take next to no room. If it isn't, the tile is made smaller when it is laid out.
        let elements =
            tuning::TILE_BYTES / (input + if traversal == Traversal::MaskedTiles { 0 } else { second });
        // Slots are merged in cells, of which up to a third are padding. Segments carry two totals for each slot.
        let mut budget = match segmented {
            true => Budget {
                slots: TILE_THREADS.min((SHARED_BYTES - STAGED_BYTES) / 2 / total_bytes),
                steps: 256,
                shares: MOST_SLOTS,
                elements,
            },
            false => Budget {
                slots: MOST_SLOTS.min(SHARED_BYTES * 2 / 3 / total_bytes),
                steps: MOST_STEPS,
                shares: MOST_SLOTS,
                elements,
            },
        };
        let mut blocks = target.threads() / TILE_THREADS;
        if target.force == Force::SmallTiles {
            (budget, blocks) = (Budget { slots: 20, steps: 6, elements: 100, shares: 20 }, blocks.min(200));
        }

        let (slices, always_split) =
            (geometry.slices(), matches!(target.force, Force::Split | Force::SmallTiles));
        let work = geometry.len().saturating_add(problem.segments().unwrap_or(0));
        let part_bytes = slices.saturating_mul(total_bytes << usize::from(segmented));
        let worthwhile = if always_split {
            work / 4
        } else {
            (work / tuning::SHORTEST_TILED_PART).min(slices.saturating_mul(work) / elements)
        };
        let most_parts = worthwhile.min(tuning::TILES_WORKSPACE / part_bytes).min(blocks).max(1);
        let sizes = Sizes { input, second, output: problem.output_dtype().size() };
        let tiler = Tiler { sizes, budget, total_bytes, segmented };
        Self { tiler, slices, blocks, most_parts, always_split }
    }

    /// A total for each part of each slice. Segments have two, and the first segment of each part.
    pub(crate) fn workspace_bytes(&self) -> usize {
        let totals = self.most_parts * self.slices * self.tiler.total_bytes;
        match self.most_parts {
            1 => 0,
            parts if self.tiler.segmented => 2 * totals + (parts + 2) * size_of::<u64>(),
            _ => totals,
        }
    }

    /// The tiles of one launch.
    ///
    /// The planner gives a slice as many shares as it can use. With fewer, a block merges them less often, and the loops may be cut
    /// more evenly. So a large problem tries fewer and fewer, and takes the tiles that are estimated to be quickest.
    pub(crate) fn tiling(&self, nest: &Nest, bases: Bases) -> Result<Tiling> {
        let mut best = self.tiler.plan(nest, bases)?;
        if (best.kept_tiles as usize * best.reduced_tiles as usize) < tuning::SEARCHED_WAVES * self.blocks {
            return Ok(best);
        }
        let time = |tiling: &Tiling| self.time(tiling, self.parts(tiling));
        let (mut least, mut shares, shortest_run) = (time(&best), best.shares(), best.run_bytes().min(LINE));
        while shares > 1 {
            let other =
                self.tiler.with_shares(floor_power_of_two(shares - 1).min(TILE_THREADS)).plan(nest, bases);
            let Some(other) = other.ok().filter(|other| other.run_bytes() >= shortest_run) else { break };
            shares = other.shares();
            match time(&other) {
                time if time < least * tuning::CLEARLY_QUICKER => (best, least) = (other, time),
                time if time > least * tuning::HOPELESS => break,
                _ => {}
            }
        }
        Ok(best)
    }

    pub(crate) fn launches(&self, tiling: &Tiling) -> Launches {
        let (kept, parts) = (tiling.kept_tiles as usize, self.parts(tiling));
        let shape = |grid: [usize; 2], shared_bytes| LaunchShape {
            grid: [grid[0] as u32, grid[1] as u32, 1],
            block: [TILE_THREADS as u32, 1, 1],
            shared_bytes,
        };
        // A merge of segments has a team for each part, most of which have only one other to merge with.
        let rows = if self.tiler.segmented { parts } else { 1 };
        let for_device = tuning::MERGE_THREADS / self.slices.saturating_mul(rows);
        let team = floor_power_of_two(for_device.min(parts.div_ceil(2))).min(TILE_THREADS);
        let merge_bytes = (TILE_THREADS * self.tiler.total_bytes) as u32;
        Launches {
            first: shape([(kept * parts).min(self.blocks), 1], tiling.shared_bytes),
            merge: (parts > 1).then(|| shape([self.slices.div_ceil(TILE_THREADS / team), rows], merge_bytes)),
            parts,
            team,
        }
    }

    /// The parts that take the least time, of those that fill whole waves of blocks.
    fn parts(&self, tiling: &Tiling) -> usize {
        let most = self.most_parts(tiling);
        if self.always_split || most == 1 {
            return most;
        }
        let filling = |waves: usize| (waves * self.blocks / tiling.kept_tiles as usize).clamp(1, most);
        let candidates = (0..=tuning::TILE_WAVES).map(filling).map(|parts| (self.time(tiling, parts), parts));
        candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |(_, parts)| parts)
    }

    /// Segments are shared out by their ends too, so even one tile's worth may have several parts.
    fn most_parts(&self, tiling: &Tiling) -> usize {
        if self.tiler.segmented {
            self.most_parts
        } else {
            self.most_parts.min(tiling.reduced_tiles as usize)
        }
    }

    /// An estimate, in units of the time that a full wave of blocks takes for a full tile each.
    fn time(&self, tiling: &Tiling, parts: usize) -> f32 {
        let waves = (tiling.kept_tiles as usize * parts) as f32 / self.blocks as f32;
        let waves =
            if waves < 1.0 { tuning::THIN_WAVE + (1.0 - tuning::THIN_WAVE) * waves } else { waves.ceil() };
        let turns = (tiling.reduced_tiles as usize).max(self.most_parts(tiling)).div_ceil(parts);
        let item =
            turns as f32 * self.turn_time(tiling) + tuning::SHARE_MERGE * (tiling.shares() as f32).log2();
        let workspace =
            (parts * self.slices * self.tiler.total_bytes) as f32 / (self.blocks * tuning::TILE_BYTES) as f32;
        waves * item + if parts > 1 { tuning::MERGE_LAUNCH + 2.0 * workspace } else { 0.0 }
    }

    /// The time of one tile, in the same unit. A thread takes each step with all its slots, whether the tile has them or not.
    fn turn_time(&self, tiling: &Tiling) -> f32 {
        if self.tiler.segmented {
            return 1.0;
        }
        let Budget { slots, elements, .. } = self.tiler.budget;
        let steps = (tiling.steps as usize * slots) as f32 / elements as f32;
        tuning::EMPTY_TURN + (1.0 - tuning::EMPTY_TURN) * steps + tuning::EDGE * tiling.fraction_at_an_edge()
    }
}
