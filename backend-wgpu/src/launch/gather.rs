//! The dispatches of a gather: one for each stretch of the input, over every given index. `shaders/traversals/gather.wgsl` has
//! the algorithm.

use argreduce_core::Result;
use argreduce_core::backend::Geometry;

use super::dispatch::Source;
use super::schedule::Schedule;
use super::submit::Launch;
use crate::nest::{Field, Loop, Nest, Offsets};
use crate::operation::sign_bit;
use crate::params::{Binding, Params};
use crate::platform::Access;

impl<'a> Schedule<'a> {
    pub(super) fn run_gather(mut self, geometry: &Geometry, launch: &mut Launch<'a>) -> Result<()> {
        let (strategy, operands, index_dtype) = (self.strategy, self.operands, self.operands.index_dtype());
        let indices = operands.indices().expect("core gives a gather its indices");
        self.reads[0].bindings = &[Binding::InputWords];
        self.reads.push(Source::new(
            Field::Number,
            indices,
            index_dtype.size() as u64,
            &[Binding::InputVectors],
        ));
        self.writes[0].bindings = &[Binding::OutputWords];

        // The two results of a logsumexp lie along the slots. They are in core's scratch memory, so they can be bound as writable.
        let mut pair = Offsets::default();
        if let Some(rhs) = operands.rhs() {
            let source =
                Source::new(Field::Values, rhs, strategy.operation.width().max(4), &[Binding::Values]);
            self.writes.push(Source { if_written: Access::Read, ..source });
            pair[Field::Values] = rhs.along().inner().stride() as i64;
        }

        let mut items =
            self.across(geometry, &[(Field::Number, Some(indices)), (Field::Values, operands.rhs())]);
        let mut strides = Offsets::default();
        [strides[Field::Number], strides[Field::Output]] =
            [indices, operands.output()].map(|operand| operand.along().inner().stride() as i64);
        // Neighbouring threads write neighbouring results.
        items.loops.push(Loop { len: strategy.results, strides });
        items.loops.sort_by_key(|each| {
            (each.len > 1, std::cmp::Reverse(each.strides[Field::Output].unsigned_abs()))
        });

        let params =
            Params { index_size: index_dtype.size() as u32, sign: sign_bit(index_dtype), ..self.params() };
        for stretch in self.stretches(&items, &self.along(geometry)) {
            self.dispatch(
                (&strategy.first, &params),
                &items,
                Some(&stretch),
                Some(&Nest::single(2, pair)),
                launch,
            )?;
        }
        Ok(())
    }
}
