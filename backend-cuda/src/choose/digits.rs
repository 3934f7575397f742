//! The launch that works exact sums out in integer digits; see `kernels/traversals/digits.cuh`.

use argreduce_core::backend::{Capability, Problem};
use argreduce_core::{DType, ExactSum};

use super::{BLOCK, Force, Target, floor_power_of_two, lie_abreast};
use crate::tuning;

/// The most shared memory that a block may have.
const SHARED_BYTES: usize = 48 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Digits {
    /// Whether it follows a launch that has marked the results that it is needed for. If not, it works out all.
    pub(crate) redoes: bool,
    pub(crate) block: usize,
    pub(crate) team: usize,
    pub(crate) abreast: bool,
    pub(crate) items: usize,
    /// The results of an item, and its blocks.
    pub(crate) item_results: usize,
    pub(crate) parts: usize,
    /// The bytes of one thread's words.
    word_bytes: usize,
}

impl Digits {
    /// `None` unless the problem is an exact sum or mean.
    pub(crate) fn new(problem: &Problem, target: Target) -> Option<Self> {
        let (geometry, dtype, segments) =
            (problem.geometry(), problem.dtype(), problem.segments().unwrap_or(1));
        problem.needs(Capability::ExactSum).then_some(())?;
        // The operator in floats has too few digits for a wider output, such as those of a shard.
        let too_wide = problem.output_dtype() != dtype && problem.output_dtype() != DType::F32;
        let word_bytes = ExactSum::word_count(dtype) * size_of::<i64>();
        let block = floor_power_of_two(SHARED_BYTES / word_bytes).min(BLOCK);
        let (results, len, abreast) =
            (geometry.slices() * segments, geometry.len() / segments, lie_abreast(geometry));

        // A team reads whole sectors, and has more members as far as they are needed to fill the device and have work.
        let blocks = target.multiprocessors * tuning::DIGIT_BLOCKS;
        let steps =
            if matches!(target.force, Force::Split | Force::SmallTiles) { 2 } else { tuning::DIGIT_STEPS };
        let side_by_side =
            if abreast { geometry.across().inner().len().next_power_of_two().min(32) } else { 1 };
        let wanted = (blocks * block / results).max(32 / side_by_side).min(len / steps).max(1);
        let team = floor_power_of_two(wanted).min(block / side_by_side);
        let (teams, rounds) = (block / team, results.div_ceil(block / team));
        let parts = (wanted / team).min(blocks / rounds).max(1);
        let item_results = rounds.div_ceil(blocks) * teams;
        let (redoes, items) = (!too_wide && target.force != Force::General, results.div_ceil(item_results));
        Some(Self { redoes, block, team, abreast, items, item_results, parts, word_bytes })
    }

    pub(crate) fn shared_bytes(&self) -> usize {
        self.block * self.word_bytes
    }

    /// The workspace starts with the alarms, and the words of the parts follow.
    pub(crate) fn alarm_bytes(&self) -> usize {
        (self.items * size_of::<u32>()).next_multiple_of(16)
    }

    pub(crate) fn workspace_bytes(&self) -> usize {
        match self.parts {
            1 if !self.redoes => 0,
            1 => self.alarm_bytes(),
            parts => self.alarm_bytes() + self.items * parts * self.item_results * self.word_bytes,
        }
    }
}
