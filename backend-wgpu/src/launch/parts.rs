//! The dispatches of a reduction, or of a top-k by insertion or by the filter.
//!
//! A slice of one part takes one. Otherwise each stretch spills parts of its own, and whenever the workspace is full they
//! are merged into one. A last merge writes the results.

use argreduce_core::Result;

use super::schedule::Schedule;
use super::submit::Launch;
use super::topk::BY_INDEX;
use crate::choose::finishes_apart;
use crate::choose::teams::Teams;
use crate::nest::Nest;
use crate::operation::TIE_FIRST;
use crate::params::{MAX_COUNT, Params, option};

/// Where a batch's parts are in the workspace.
struct Parts {
    params: Params,
    /// Where part 0 of slice 0 is among the totals.
    zero: i64,
    stride: i64,
}

impl<'a> Schedule<'a> {
    pub(super) fn run_parts(&self, across: &Nest, stretches: &[Nest], launch: &mut Launch<'a>) -> Result<()> {
        let strategy = self.strategy;
        let whole = match stretches {
            [only] if strategy.first.parts(only.steps()) == 1 && !finishes_apart(&strategy.operation) => {
                Some(only)
            }
            _ => None,
        };
        let slots = self.slots(0, strategy.results);
        let batch = if whole.is_some() && strategy.sort.is_none() { MAX_COUNT } else { strategy.batch };
        for batch in across.cut(batch, &[]).into_iter().map(Nest::numbered) {
            let parts = self.parts(batch.steps());
            let (teams, params) = match (whole, &strategy.merge) {
                (None, Some(merge)) => (merge, self.spill(merge, &parts, &batch, stretches, launch)?),
                _ => (&strategy.first, parts.params),
            };
            if let Some(sort) = &strategy.sort {
                self.dispatch((teams, &parts.spilling(params, 0)), &batch, whole, None, launch)?;
                let params = Params { code: BY_INDEX, read_at: parts.zero as u32, ..parts.params };
                self.finish((sort, &params), &batch, None, &slots, launch)?;
            } else {
                self.finish((teams, &params), &batch, whole, &slots, launch)?;
            }
        }
        Ok(())
    }

    fn parts(&self, slices: u64) -> Parts {
        let (strategy, mut params) = (self.strategy, self.params());
        let (start, list) = (self.first_total() as i64, strategy.list as i64);
        // A top-k's lists lie end to end with those that win ties first, and other totals side by side.
        let (zero, stride, slice_stride) = match (self.is_topk(), params.has(option::LAST)) {
            (false, _) => (start, slices as i64, 1),
            (true, false) => (start, list, strategy.slice_totals),
            (true, true) => (start + strategy.slice_totals as i64 - list, -list, strategy.slice_totals),
        };
        (params.k, params.part_stride, params.slice_stride) =
            (list as u32, stride as u32, slice_stride as u32);
        Parts { params, zero, stride }
    }

    /// Spills every stretch, and gives the parameters of the last merge.
    fn spill(
        &self,
        merge: &Teams,
        parts: &Parts,
        batch: &Nest,
        stretches: &[Nest],
        launch: &mut Launch<'a>,
    ) -> Result<Params> {
        let (first, mut filled) = (&self.strategy.first, 0);
        for stretch in stretches {
            let more = first.parts(stretch.steps());
            if filled + more > self.strategy.parts {
                self.dispatch((merge, &parts.spilling(parts.merging(filled), 0)), batch, None, None, launch)?;
                filled = 1;
            }
            self.dispatch(
                (first, &parts.spilling(parts.params, filled)),
                batch,
                Some(stretch),
                None,
                launch,
            )?;
            filled += more;
        }
        let Some(teams) = &self.strategy.group_merge else { return Ok(parts.merging(filled)) };
        let groups = parts.spilling(parts.merging(filled), filled);
        self.dispatch((teams, &groups), batch, None, None, launch)?;
        Ok(Params { read_at: groups.spill_at, ..parts.merging(teams.parts(filled)) })
    }
}

impl Parts {
    /// `params`, for a dispatch that writes the parts from `part` on.
    fn spilling(&self, params: Params, part: u64) -> Params {
        Params { spills: 1, spill_at: (self.zero + part as i64 * self.stride) as u32, ..params }
    }

    /// The parameters of a merge of the first `count` parts.
    fn merging(&self, count: u64) -> Params {
        let read_at = (self.zero + self.stride.min(0) * (count as i64 - 1)) as u32;
        Params { read_at, len: count as u32 * self.params.k, tie: TIE_FIRST, ..self.params }
    }
}
