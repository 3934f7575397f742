//! The dispatches of a top-k by radix selection, and of a merge of shards.
//!
//! In the workspace, each slice has a list of entries, a second if sorted runs are merged back and forth, and then the
//! selection's notes.

use argreduce_core::Result;
use argreduce_core::backend::{Capability, Geometry, Problem};

use super::dispatch::Source;
use super::schedule::Schedule;
use super::submit::Launch;
use crate::choose::teams::Teams;
use crate::choose::topk::digits_and_bins;
use crate::nest::{Field, Nest, Offsets};
use crate::params::{Binding, MAX_COUNT, Params, option};

// The steps of `select.wgsl`.
const START: u32 = 0;
const TALLY: u32 = 1;
const NARROW_DOWN: u32 = 2;
const COUNT: u32 = 3;
const COMPACT: u32 = 4;
const WHOLE: u32 = 5;

// What `sort_runs.wgsl` does.
const FROM_INPUT: u32 = 1;
const BY_KEY: u32 = 2;
pub(super) const BY_INDEX: u32 = 4;

// What `merge_runs.wgsl` does.
const MERGE_RUNS: u32 = 0;
const COPY_SHARD: u32 = 1;
const MERGE_SHARDS: u32 = 2;

/// The places that a workgroup clears.
const CLEARED: u64 = 4096;

impl<'a> Schedule<'a> {
    pub(super) fn run_radix(
        &self,
        problem: &Problem,
        across: &Nest,
        stretches: &[Nest],
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let (strategy, unsorted) = (self.strategy, problem.needs(Capability::Unsorted));
        let (k, list) = (strategy.results, strategy.list);
        let sort_input = strategy.sort_input.as_ref().filter(|_| stretches.len() == 1);
        let is_whole = matches!(stretches, [only] if strategy.first.parts(only.steps()) == 1);
        let (_, bins) = digits_and_bins(strategy.operation.width());
        let batch = match sort_input {
            Some(_) if strategy.merge.is_none() => MAX_COUNT,
            None if !is_whole => strategy.counters / bins,
            _ => strategy.batch,
        };
        let lists = if strategy.merge.is_some() { 2 } else { 1 };
        for batch in across.cut(batch, &[]).into_iter().map(Nest::numbered) {
            for done in (0..k).step_by(list as usize) {
                let len = list.min(k - done);
                let mut params = Params { k: len as u32, ..self.listing() };
                params.notes_at = params.spill_at + (lists * list) as u32;
                params.set(option::BELOW_CEILING, !unsorted && done > 0);
                params.set(option::MORE_ROUNDS, !unsorted && done + len < k);
                let slots = self.slots(done, len);
                if let Some(teams) = sort_input {
                    let code = FROM_INPUT | BY_KEY | if unsorted { BY_INDEX } else { 0 };
                    self.sort((teams, Params { code, ..params }), &batch, stretches.first(), &slots, launch)?;
                } else if let Some(teams) = &strategy.sort {
                    let [wanted, first_slot] =
                        if unsorted { [k, done] } else { [len, 0] }.map(|count| count as u32);
                    self.select(
                        Params { wanted, first_slot, ..params },
                        is_whole,
                        &batch,
                        stretches,
                        launch,
                    )?;
                    let code = if unsorted { 0 } else { BY_KEY };
                    self.sort((teams, Params { code, ..params }), &batch, None, &slots, launch)?;
                }
            }
        }
        Ok(())
    }

    /// The parameters of a dispatch that reads or writes each slice's first list.
    fn listing(&self) -> Params {
        let start = self.first_total() as u32;
        Params {
            spill_at: start,
            read_at: start,
            slice_stride: self.strategy.slice_totals as u32,
            ..self.params()
        }
    }

    fn select(
        &self,
        params: Params,
        is_whole: bool,
        batch: &Nest,
        stretches: &[Nest],
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let teams = &self.strategy.first;
        if is_whole {
            return self.dispatch(
                (teams, &Params { code: WHOLE, ..params }),
                batch,
                stretches.first(),
                None,
                launch,
            );
        }
        let (digits, bins) = digits_and_bins(self.strategy.operation.width());
        let start = Params { code: START, len: params.k.max(bins as u32), ..params };
        self.dispatch((&Teams { chunk: CLEARED, ..*teams }, &start), batch, None, None, launch)?;
        for _ in 0..if params.wanted < params.total_len { digits } else { 0 } {
            for stretch in stretches {
                self.dispatch(
                    (teams, &Params { code: TALLY, ..params }),
                    batch,
                    Some(stretch),
                    None,
                    launch,
                )?;
            }
            self.dispatch((teams, &Params { code: NARROW_DOWN, ..params }), batch, None, None, launch)?;
        }
        for (read_at, stretch) in (0..).zip(stretches) {
            for code in [COUNT, COMPACT] {
                self.dispatch(
                    (teams, &Params { code, read_at, ..params }),
                    batch,
                    Some(stretch),
                    None,
                    launch,
                )?;
            }
        }
        Ok(())
    }

    /// Sorts the runs of a `stretch` or else of the first list, and merges them until one is left.
    fn sort(
        &self,
        (teams, mut params): (&Teams, Params),
        batch: &Nest,
        stretch: Option<&Nest>,
        slots: &Nest,
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let Some(merge) = self.strategy.merge.as_ref().filter(|_| teams.chunk < params.k.into()) else {
            return self.finish((teams, &params), batch, stretch, slots, launch);
        };
        (params.spills, params.spill_at) = (1, params.read_at + self.strategy.list as u32);
        self.dispatch((teams, &params), batch, stretch, None, launch)?;
        (params.code, params.len, params.total_len) = (MERGE_RUNS, params.k, params.k);
        params.part_stride = teams.chunk as u32;
        loop {
            std::mem::swap(&mut params.read_at, &mut params.spill_at);
            if 2 * params.part_stride >= params.k {
                return self.finish((merge, &Params { spills: 0, ..params }), batch, None, slots, launch);
            }
            self.dispatch((merge, &params), batch, None, None, launch)?;
            params.part_stride *= 2;
        }
    }

    /// Copies each side to the workspace, and merges them from there.
    pub(super) fn merge_shards(mut self, geometry: &Geometry, launch: &mut Launch<'a>) -> Result<()> {
        let (strategy, operands, k) = (self.strategy, self.operands, self.strategy.results);
        let (Some(indices), Some(rhs), Some(rhs_indices)) =
            (operands.indices(), operands.rhs(), operands.rhs_indices())
        else {
            unreachable!("core gives a merge both sides, with their indices")
        };
        // The right side borrows two fields that a merge has no use for, so that both sides get the same batches.
        let sides = [
            [(Field::Input, operands.input()), (Field::Second, indices)],
            [(Field::Lengths, rhs), (Field::Index, rhs_indices)],
        ];
        let others: Vec<_> = sides.iter().flatten().map(|&(field, operand)| (field, Some(operand))).collect();
        let params = Params { k: k as u32, ..self.listing() };
        for batch in self.across(geometry, &others).cut(strategy.batch, &[]).into_iter().map(Nest::numbered) {
            for (side, [(value_field, values), (index_field, indices)]) in (0..).zip(sides) {
                self.reads = vec![
                    Source::new(Field::Input, values, strategy.operation.width(), &[Binding::InputWords]),
                    Source::new(Field::Second, indices, 8, &[Binding::Second]),
                ];
                let batch = batch.renamed(&[
                    (value_field, Field::Input),
                    (index_field, Field::Second),
                    (Field::Number, Field::Number),
                ]);
                let mut strides = Offsets::default();
                [strides[Field::Input], strides[Field::Second]] =
                    [values, indices].map(|operand| operand.along().inner().stride() as i64);
                strides[Field::Index] = 1;
                let params =
                    Params { code: COPY_SHARD, spill_at: params.spill_at + side * params.k, ..params };
                for stretch in self.stretches(&batch, &Nest::single(k, strides)) {
                    self.dispatch((&strategy.first, &params), &batch, Some(&stretch), None, launch)?;
                }
            }
            let params = Params {
                code: MERGE_SHARDS,
                len: params.k,
                part_stride: params.k,
                total_len: 2 * params.k,
                ..params
            };
            self.finish((&strategy.first, &params), &batch, None, &self.slots(0, k), launch)?;
        }
        Ok(())
    }
}
