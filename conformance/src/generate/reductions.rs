//! From a recipe to a reduction to a value.

use argreduce_core::{DType, MAX_RANK, ReduceOp};

use super::exclusions::Exclusions;
use super::layouts::place;
use super::random::Random;
use super::{Hostile, Recipe, Values};
use crate::job::{Call, Job, Op, Reduction, Round, Summation};
use crate::oracle::{is_inexact, output_types};

/// The most results that are asked for as a shard's words, of which each has up to 94.
const MOST_TOTALS: usize = 4096;

impl Recipe {
    pub(super) fn reduce(&self, op: ReduceOp, mut exclusions: Exclusions, random: &mut Random) -> Job {
        let dtype = self.dtype_for(op, random);
        let is_float_sum = dtype.is_float() && matches!(op, ReduceOp::Sum | ReduceOp::Mean);
        let in_shards = is_float_sum && random.one_in(10);
        if in_shards {
            exclusions = exclusions.for_shards();
        }
        let (shape, mut over) = self.shape(in_shards || exclusions.need_one_axis(), random);
        over.segments = exclusions.segments(&shape, &over, random);
        let (reduced, len) = (over.reduced(shape.len()), over.len(&shape));
        let correction = match op {
            ReduceOp::MeanVar | ReduceOp::Var | ReduceOp::Std => random.pick(&[0.0, 0.0, 1.0, 2.5]),
            _ => 0.0,
        };
        let mut reduction = Reduction { op, correction, summation: Summation::Default, over };

        // A pair of results, or a shard's words, need an axis of their own.
        if reduction.output_shape(dtype, &shape).len() > MAX_RANK {
            reduction.op = if op == ReduceOp::MinMax { ReduceOp::Max } else { ReduceOp::Var };
        }
        let results = reduction.output_shape(dtype, &shape);
        let has_room = results.len() < MAX_RANK && results.iter().product::<usize>() <= MOST_TOTALS;
        reduction.summation = match op {
            _ if in_shards && has_room => Summation::Shards(random.cuts(len, 3)),
            ReduceOp::Sum if is_float_sum && has_room && random.one_in(6) => Summation::Words,
            _ if random.one_in(4) => Summation::Fast,
            _ => Summation::Default,
        };
        let output = match (&reduction.summation, output_types(reduction.op, dtype)) {
            (Summation::Words, _) => DType::I64,
            (_, types) if random.one_in(3) => types[types.len() - 1],
            (_, types) => types[0],
        };
        let call = if in_shards && has_room { Call::Method } else { self.call };

        let recipe = Self { dtype, ..self.clone() };
        let values = recipe.values_for(&reduction, random);
        let strides = self.input.strides(&shape, false, random);
        let output = self.others.output(output, &reduction.output_shape(dtype, &shape), random);
        let round = |number| {
            let input = recipe.filled(values, &shape, &strides, &reduced, number, random);
            exclusions.apply(Round::new(input, vec![output.clone()]), &reduction.over, self.others, random)
        };
        let rounds = (0..call.rounds()).map(round).collect();
        let mut job = Job { op: Op::Reduce(reduction), call, rounds };
        if is_inexact(&job) {
            let (first, shift) = (job.input(), random.pick(&[0, 1, 1, 2, 3, 4, 5, 8]));
            let mut moved = place(dtype, &shape, &strides, first.layout.span().start + shift, shift);
            moved.bytes.truncate(shift * dtype.size());
            moved.bytes.extend(&first.bytes);
            job.rounds.push(Round { repeat: true, input: moved, ..job.rounds[0].clone() });
        }
        job
    }

    /// The recipe's type, or another if `op` refuses that.
    pub(super) fn dtype_for(&self, op: ReduceOp, random: &mut Random) -> DType {
        let taken: Vec<_> =
            DType::ALL.iter().copied().filter(|&dtype| !output_types(op, dtype).is_empty()).collect();
        if taken.contains(&self.dtype) { self.dtype } else { random.pick(&taken) }
    }

    /// Most values give most operations the same dull answer, such as NaN, 0 or true.
    fn values_for(&self, reduction: &Reduction, random: &mut Random) -> Values {
        use Hostile::*;
        use ReduceOp::*;
        let (is_float, ordinary) =
            (self.dtype.is_float(), [Values::Small, Values::Numbers, Values::Constant, Values::Peaks]);
        match reduction.op {
            _ if random.one_in(4) => self.values,
            Prod if is_float && !random.one_in(3) => Values::FarFactors,
            Prod | WrappingProd => Values::Factors,
            Min | Max | MinMax | WrappingSum => self.values,
            Sum | Mean if is_float && (reduction.summation == Summation::Fast || random.one_in(4)) => {
                random.pick(&ordinary)
            }
            Sum | Mean if is_float => {
                let halfway = if reduction.op == Sum { HalfwaySum } else { HalfwayMean };
                let kinds = [
                    halfway, halfway, HalfwaySum, Cancelling, Cancelling, Exponents, Huge, Minute, Sweeping,
                    Zeros,
                ];
                Values::Hostile(random.pick(&kinds))
            }
            MeanVar | Var | Std | Norm(_) if is_float && !random.one_in(3) => {
                Values::Hostile(random.pick(&[Offset, Offset, Huge, Minute, Sweeping, Exponents]))
            }
            Sum | Mean | MeanVar | Var | Std | Norm(_) => random.pick(&[
                Values::Close,
                Values::Narrow,
                Values::Numbers,
                Values::Constant,
                Values::Peaks,
            ]),
            LogSumExp => logits(random),
            _ => random.pick(&[Values::Sparse, Values::Sparse, Values::Tiny]),
        }
    }
}

/// Values for a logsumexp. On ascending ones the maximum changes at every step.
pub(super) fn logits(random: &mut Random) -> Values {
    let [logits, huge] = [Hostile::Logits, Hostile::Huge].map(Values::Hostile);
    random.pick(&[
        logits,
        logits,
        logits,
        huge,
        Values::Ascending,
        Values::Constant,
        Values::Numbers,
        Values::Peaks,
    ])
}
