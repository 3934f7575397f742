//! From a recipe to a `take_along_axis` or a `log_softmax_at`.

use argreduce_core::{DType, NanPolicy, ReduceOp};

use super::Recipe;
use super::exclusions::{Exclusions, Ranges};
use super::random::Random;
use super::reductions::logits;
use crate::array::ones;
use crate::job::{Call, Gather, Job, Op, Round};

impl Recipe {
    pub(super) fn gather(
        &self,
        log_softmax: bool,
        index: DType,
        mut exclusions: Exclusions,
        random: &mut Random,
    ) -> Job {
        let (shape, mut over) = self.shape(true, random);
        let (reduced, len) = (over.reduced(shape.len()), over.len(&shape));
        (over.axes, over.keepdim) = (over.axes.or(Some(vec![0])), false);
        let (mut recipe, mut output) = (self.clone(), self.dtype);
        if log_softmax {
            recipe.dtype = self.dtype_for(ReduceOp::LogSumExp, random);
            recipe.values = if random.one_in(4) { self.values } else { logits(random) };
            output = if random.one_in(4) { recipe.dtype } else { recipe.dtype.wide() };
            if exclusions.ranges == Ranges::Segments {
                exclusions.ranges = Ranges::Lengths;
            }
        } else {
            (exclusions, over.nan) = (Exclusions::default(), NanPolicy::Propagate);
        }

        let (few, many) = (random.below(9), random.below(2 * len + 2));
        let count = random.pick(&[1, few, few, many]);
        let (result, axis) = (over.resized(&shape, count), over.axis(shape.len()));
        let has_method = index == DType::I64 && (!log_softmax || output == recipe.dtype.wide());
        let call = if has_method { self.call } else { Call::Plan };
        let strides = self.input.strides(&shape, false, random);
        let round = |number| {
            let input = recipe.filled(recipe.values, &shape, &strides, &reduced, number, random);
            let mut listed = result.clone();
            (0..listed.len())
                .filter(|&other| other != axis && random.one_in(6))
                .for_each(|other| listed[other] = 1);
            let mut indices = self.others.input(index, &listed, random);
            for at in 0..indices.capacity() {
                // The low word of the last one is in range.
                let outside = [len as u64, ones(index), ones(index) / 2, ones(index) / 2 + 1, 1 << 32];
                indices
                    .set(at, if random.one_in(8) { random.pick(&outside) } else { random.seam(len) as u64 });
            }
            let round = Round::new(input, vec![self.others.output(output, &result, random)]);
            exclusions.apply(Round { indices: Some(indices), ..round }, &over, self.others, random)
        };
        let rounds = (0..call.rounds()).map(round).collect();
        Job { op: Op::Gather(Gather { log_softmax, count, over }), call, rounds }
    }
}
