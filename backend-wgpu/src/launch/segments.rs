//! The dispatches of a run with segments. `shaders/traversals/segments.wgsl` has the algorithm.
//!
//! For each batch of slices and each stretch of positions, there is one for each level of the pyramid, and then one for each
//! piece of the results that fits a binding.

use argreduce_core::{Error, Result};

use super::dispatch::Source;
use super::schedule::Schedule;
use super::submit::Launch;
use crate::choose::{FAN, first_limit};
use crate::nest::{Field, Loop, Nest, Offsets};
use crate::params::{MAX_COUNT, NOWHERE, Params};

impl<'a> Schedule<'a> {
    pub(super) fn run_segments(
        &self,
        segments: u64,
        across: &Nest,
        stretches: &[Nest],
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let (strategy, outputs) = (self.strategy, self.outputs(self.strategy.results, segments));
        let span = outputs.loops[0].strides[Field::Lengths].unsigned_abs()
            * segments
            * self.operands.length_dtype().size() as u64;
        if span > strategy.binding {
            return Err(Error::Unsupported(format!(
                "the offsets span {span} bytes, but a binding of this wgpu device has {}",
                strategy.binding
            )));
        }
        for batch in across.cut(strategy.batch, &[]).into_iter().map(Nest::numbered) {
            let start = self.first_total();
            let params = Params {
                k: segments as u32,
                spill_at: start as u32,
                part_stride: batch.steps() as u32,
                ..self.params()
            };
            let limit = |source: &Source<'_>| first_limit(source.field, self.room(source), &batch, &outputs);
            let pieces = outputs.cut(MAX_COUNT, &self.writes.iter().map(limit).collect::<Vec<_>>());
            for (number, stretch) in stretches.iter().enumerate() {
                let levels = std::iter::successors(Some(stretch.steps() / strategy.first.chunk), |totals| {
                    Some(totals / FAN)
                });
                for (level, totals) in levels.take_while(|&totals| totals > 0).enumerate() {
                    let column = outputs.loops[0].strides.place(totals);
                    self.dispatch(
                        (&strategy.first, &Params { code: level as u32, column, ..params }),
                        &batch,
                        Some(stretch),
                        None,
                        launch,
                    )?;
                }
                for piece in &pieces {
                    // A stretch reads one of the two totals that are handed on, and writes the other.
                    let params = Params {
                        code: NOWHERE,
                        column: piece.loops[0].place(),
                        read_at: number as u32 % 2,
                        ..params
                    };
                    self.dispatch((&strategy.first, &params), &batch, Some(stretch), Some(piece), launch)?;
                }
            }
        }
        Ok(())
    }

    /// The loops over a slice's segments, and over the results of each.
    fn outputs(&self, results: u64, segments: u64) -> Nest {
        let (mut next_segment, mut next_result) = (Offsets::default(), Offsets::default());
        let output = self.operands.output().along();
        if segments > 1 {
            next_segment[Field::Output] = output.at(results as usize) as i64;
            next_segment[Field::Values] =
                self.operands.values().map_or(0, |values| values.along().at(1) as i64);
        }
        next_segment[Field::Lengths] =
            self.operands.segments().map_or(0, |offsets| offsets.along().at(1) as i64);
        (next_result[Field::Output], next_result[Field::Number]) =
            (output.at(usize::from(results > 1)) as i64, 1);
        Nest {
            origin: Offsets::default(),
            loops: vec![
                Loop { len: segments, strides: next_segment },
                Loop { len: results, strides: next_result },
            ],
        }
    }
}
