//! The ways to walk an input, each written once for every [`Operator`].
//!
//! The slices are cut into *tiles*, and if there are too few tiles to keep threads busy, the positions are cut
//! into *parts*. A [`Traversal`] folds one part of one tile into a state for each of its slices. Parts are
//! merged in order, and for a float total the cuts depend on the geometry alone, so the thread count never
//! shows in a result.

mod buffers;
mod choose;
mod columns;
mod rows;
mod schedule;

use std::ops::Range;

use argreduce_core::Result;

use buffers::Buffers;
pub(crate) use buffers::Capacities;
pub(crate) use choose::{Shape, Traversal};
use schedule::Schedule;

use crate::operand::Source;
use crate::operator::Operator;
use crate::scratch::{Scratch, filled};
use crate::simd::scan::GROUP;
use crate::threads::{Sharing, collect, spread};
use crate::tuning::MERGES_PER_THREAD;

/// One launch of an operator.
pub(crate) struct Pass<'a, O> {
    pub(crate) op: &'a O,
    pub(crate) input: &'a Source<'a>,
    pub(crate) traversal: Traversal,
    pub(crate) capacities: Capacities,
}

impl<O: Operator> Pass<'_, O> {
    /// `scratch` has the [bytes](Capacities::bytes) that the capacities ask for.
    ///
    /// # Safety
    ///
    /// The input is that of the operator's problem, and the caller has sole use of the outputs.
    #[inline]
    pub(crate) unsafe fn run(&self, sharing: Sharing, mut scratch: Scratch<'_>) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            if self.input.slices == 1 && sharing == Sharing::Never {
                let room = scratch.take(self.capacities.copies);
                self.op.finish(0, &[self.slice(0, 0..self.input.len, room)]);
                return Ok(());
            }
            self.run_tiles(sharing, scratch)
        }
    }

    #[inline(never)]
    unsafe fn run_tiles(&self, sharing: Sharing, scratch: Scratch<'_>) -> Result<()> {
        let (op, threads) = (self.op, sharing.threads());
        let schedule =
            Schedule::new(self.traversal, op.isa(), self.input, sharing, (!O::ROUNDS).then_some(threads));
        let (widest, parts) = (schedule.widest(), schedule.parts());
        if let Some(output) = op.words().filter(|_| parts == 1 && self.is_one_leaf()) {
            spread(threads, schedule.tiles(), scratch, &|tiles, mut scratch| {
                // The words take the place of the states, which are no narrower.
                let words = scratch.take(widest * self.input.size);
                let buffers = &mut self.capacities.take(&mut scratch);
                // SAFETY: each tile comes once.
                tiles.for_each(|tile| unsafe {
                    self.finish_leaves(schedule.tile(tile), &output, words, buffers)
                });
            });
            return Ok(());
        }
        if parts == 1 || threads == 1 {
            spread(threads, schedule.tiles(), scratch, &|tiles, mut scratch| {
                let mut identities = |len| filled(scratch.take(len), len, op.identity());
                let (states, later) = (identities(widest), identities(if parts > 1 { widest } else { 0 }));
                let buffers = &mut self.capacities.take(&mut scratch);
                for slices in tiles.map(|tile| schedule.tile(tile)) {
                    let states = &mut states[..slices.len()];
                    self.fold(slices.clone(), schedule.part(0), states, buffers);
                    for part in 1..parts {
                        self.fold(slices.clone(), schedule.part(part), &mut later[..slices.len()], buffers);
                        self.merge(states, later);
                    }
                    // SAFETY: each tile comes once.
                    unsafe { op.finish(slices.start, states) };
                }
            });
            return Ok(());
        }

        let jobs = (schedule.tiles() * parts, widest);
        let partials = collect(threads, jobs, op.identity(), scratch, |job, states, mut scratch| {
            let (slices, buffers) = (schedule.tile(job / parts), &mut self.capacities.take(&mut scratch));
            self.fold(slices.clone(), schedule.part(job % parts), &mut states[..slices.len()], buffers);
        })?;
        // SAFETY: the caller's contract.
        unsafe { self.finish_parts(&schedule, &partials, threads.min(partials.len() / MERGES_PER_THREAD)) };
        Ok(())
    }

    /// Merges the `partials`, which are the states of each part of each tile, and writes the results.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn finish_parts(&self, schedule: &Schedule, partials: &[O::State], threads: usize) {
        let (widest, parts) = (schedule.widest(), schedule.parts());
        let groups = widest.div_ceil(GROUP);
        spread(threads, schedule.tiles() * groups, Scratch::default(), &|jobs, _| {
            for (tile, first) in jobs.map(|job| (job / groups, job % groups * GROUP)) {
                let (slices, mut states) = (schedule.tile(tile), [self.op.identity(); GROUP]);
                let states = &mut states[..slices.len().saturating_sub(first).min(GROUP)];
                for part in partials[tile * parts * widest..].chunks(widest).take(parts) {
                    self.merge(states, &part[first..]);
                }
                // SAFETY: each group of each tile comes once.
                unsafe { self.op.finish(slices.end.min(slices.start + first), states) };
            }
        });
    }

    fn merge(&self, states: &mut [O::State], later: &[O::State]) {
        states.iter_mut().zip(later).for_each(|(state, &later)| *state = self.op.merge(*state, later));
    }

    /// Sets the state of each of `slices` to that of its `positions`.
    fn fold(
        &self,
        slices: Range<usize>,
        positions: Range<usize>,
        states: &mut [O::State],
        buffers: &mut Buffers<'_, O::State>,
    ) {
        assert!(slices.end <= self.input.slices && positions.end <= self.input.len);
        match self.traversal {
            Traversal::LongRows | Traversal::General => {
                for (slice, state) in slices.zip(states) {
                    *state = self.slice(slice, positions.clone(), buffers.copies);
                }
            }
            Traversal::Rows => self.rows(slices, states),
            Traversal::ShortRows => self.short_rows(slices, states, buffers),
            Traversal::Columns => self.columns(slices, positions, states, buffers),
            Traversal::StridedColumns => self.strided_columns(slices, positions, states, buffers),
        }
    }
}
