//! Sampling. `docs/sampling.md` defines the draw, and says how all backends find it quickly.
//!
//! Tokens are *ranked* by their logits, with ties to the lowest index, and each filter keeps the tokens from some rank up: its
//! *floor*. A first pass notes the greatest logit of each piece of the row, so later ones skip the pieces below the floor. A
//! [`survey`] finds the winner above a floor, and about how much mass is there. Top-p needs no floor of its own: while too much
//! mass outranks the winner, the next survey is of just those tokens.

mod row;
mod rule;
mod survey;

use argreduce_core::backend::{Problem, SampleSetting, SettingValue};
use argreduce_core::{DType, Direction};

use crate::memory::mask::Exclusions;
use crate::memory::operand::{Sink, Source};
use crate::memory::output::Outputs;
use crate::memory::scratch::{Scratch, Table};
use crate::threads::{Sharing, spread};
use crate::tuning::SAMPLED_PIECE;
use row::{EXCLUDED, FINITE, Rank, Row};
use rule::Rule;
use survey::Draw;

/// The buffers of one thread.
pub(crate) struct Buffers<'s> {
    /// The greatest key of each piece.
    maxima: Table<'s, i32>,
    /// The ranks that a top-k selects from.
    ranks: Table<'s, Rank>,
}

impl<'s> Buffers<'s> {
    pub(crate) fn new(scratch: &mut Scratch<'s>, problem: &Problem) -> Self {
        let len = problem.geometry().len();
        Self { maxima: scratch.table(len.div_ceil(SAMPLED_PIECE)), ranks: scratch.table(len) }
    }
}

/// # Safety
///
/// The outputs are those of the launch of a draw, and `scratch` has its [`Buffers`].
#[inline(never)]
pub(crate) unsafe fn run(outputs: Outputs<'_>, sharing: Sharing, scratch: Scratch<'_>) {
    let Outputs { isa, problem, operands, .. } = outputs;
    let (slices, dtype) = (problem.geometry().slices(), problem.dtype());
    // SAFETY: the caller's contract.
    let (input, exclusions) = unsafe {
        (
            Source::new(operands.input(), dtype.size(), slices, problem.geometry().len()),
            Exclusions::new(isa, problem, operands),
        )
    };
    let setting = |slice: usize, which: SampleSetting| match operands.setting(which) {
        SettingValue::Scalar(seed) if which == SampleSetting::Seed => seed ^ rule::mix(slice as u64),
        SettingValue::Scalar(bits) => bits,
        SettingValue::PerSlice(operand, dtype) => {
            // SAFETY: there is an element for each slice.
            let bits = unsafe { Source::new(operand, dtype.size(), slices, 1) }.get(slice, 0);
            if dtype == DType::I32 { bits as i32 as u64 } else { bits }
        }
    };
    spread(sharing.threads(), slices, scratch, &|jobs, mut scratch| {
        let mut buffers = Buffers::new(&mut scratch, problem);
        for slice in jobs.flatten() {
            let row = Row::new(isa, problem, &input, &exclusions, slice);
            let token = draw(&row, &Rule::new(|which| setting(slice, which)), &mut buffers);
            let output = Sink::new(operands.output(), problem.output_dtype().size());
            // SAFETY: the caller's contract, and each slice comes once. A status is one `u32`.
            unsafe {
                output.put(slice, 0, token.map_or(!0, |token| token as u64));
                if let Some(status) = operands.status() {
                    output.put(slice, 1, Source::new(status, 4, 1, 1).get(0, 0));
                }
                if let Some(values) = operands.values() {
                    let bits = token.map_or(Direction::Max.worst(dtype), |token| input.get(slice, token));
                    Sink::new(values, dtype.size()).put(slice, 0, bits);
                }
            }
        }
    });
}

fn draw(row: &Row<'_>, rule: &Rule, Buffers { maxima, ranks }: &mut Buffers<'_>) -> Option<usize> {
    maxima.clear();
    maxima.extend(row.pieces(), |piece| row.greatest_key(piece));
    let greatest = maxima.iter().copied().max().filter(|&key| key != EXCLUDED)?;
    let best = row.ranks(maxima, Rank::lowest_of(greatest)).next().expect("a piece has that key");
    if rule.is_greedy() || !FINITE.contains(&greatest) {
        return Some(best.index());
    }

    let draw = Draw { row, rule, maxima, best };
    let mut floor = draw.min_p_floor();
    if let Some(k) = rule.top_k(row.len) {
        // The `k` pieces with the greatest maxima have `k` tokens that reach the least of those.
        floor = kth(k, maxima.iter().map(|&key| Rank::lowest_of(key)), ranks)
            .map_or(floor, |bound| bound.max(floor));
        floor = kth(k, row.ranks(maxima, floor), ranks).unwrap_or(floor);
    }
    Some(draw.above(floor).index())
}

/// The `k`-th highest of some ranks, if there are so many.
fn kth(k: usize, all: impl Iterator<Item = Rank>, ranks: &mut Table<'_, Rank>) -> Option<Rank> {
    ranks.clear();
    all.for_each(|rank| ranks.push(rank));
    let below = ranks.len().checked_sub(k)?;
    Some(*ranks.select_nth_unstable(below).1)
}
