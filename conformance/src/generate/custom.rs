//! From a recipe to a run of a user's reduction.

use argreduce_core::{DType, NanPolicy};

use super::exclusions::Exclusions;
use super::random::Random;
use super::{Recipe, Values};
use crate::array::to_float;
use crate::job::{Call, Custom, Job, Op, Round};
use crate::own::AnyOwn;

impl Recipe {
    pub(super) fn custom(&self, own: &AnyOwn, exclusions: Exclusions, random: &mut Random) -> Job {
        let ([dtype, output], (shape, mut over)) =
            (own.types(), self.shape(exclusions.need_one_axis(), random));
        (over.segments, over.nan) = (exclusions.segments(&shape, &over, random), NanPolicy::Propagate);
        let ordinary = [Values::Small, Values::Numbers, Values::Numbers, Values::Constant, Values::Close];
        let values = if own.has_special_values() { self.values } else { random.pick(&ordinary) };
        let is_allowed = |bits| own.has_special_values() || !dtype.is_float() || is_normal(dtype, bits);

        let (recipe, strides) = (Self { dtype, ..self.clone() }, self.input.strides(&shape, false, random));
        let round = |number| {
            let mut input =
                recipe.filled(values, &shape, &strides, &over.reduced(shape.len()), number, random);
            for at in 0..input.capacity() {
                input.set(at, own.element(Some(input.get(at)).filter(|&bits| is_allowed(bits)).unwrap_or(0)));
            }
            let round =
                Round::new(input, vec![self.others.output(output, &over.output_shape(&shape), random)]);
            exclusions.apply(round, &over, self.others, random)
        };
        let rounds = (0..Call::Plan.rounds()).map(round).collect();
        Job { op: Op::Custom(Custom { own: own.clone(), over }), call: Call::Plan, rounds }
    }
}

/// Whether a float is finite, and neither 0 nor subnormal.
fn is_normal(dtype: DType, bits: u64) -> bool {
    to_float(dtype, bits).is_finite() && dtype.infinity().is_some_and(|exponent| bits & exponent != 0)
}
