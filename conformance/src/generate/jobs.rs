//! From a recipe to a job: argmax, top-k and elementwise operations, and what all families share.

use argreduce_core::{BinaryOp, DType, Direction, MAX_RANK};

use super::exclusions::Ranges;
use super::layouts::{Arrangement, narrowed, place, trail};
use super::lists::{self, choose_k};
use super::random::Random;
use super::shapes::Axis;
use super::values::{Palette, Values};
use super::{Kind, List, Recipe, Right, Selection, Task};
use crate::array::{Array, ones, width};
use crate::job::{Call, Form, Job, Op, Over, Round, Select};

impl Recipe {
    pub(crate) fn job(&self) -> Job {
        let random = &mut Random(self.seed);
        match self.task {
            Task::Select(selection) => self.select(selection, random),
            Task::Reduce { op, exclusions } => self.reduce(op, exclusions, random),
            Task::Gather { log_softmax, index, exclusions } => {
                self.gather(log_softmax, index, exclusions, random)
            }
            Task::Sample { index, exclusions } => self.sample(index, exclusions, random),
            Task::Custom { ref own, exclusions } => self.custom(own, exclusions, random),
            Task::Elementwise { op, right } => self.elementwise(op, right, random),
        }
    }

    fn select(&self, selection: Selection, random: &mut Random) -> Job {
        let Selection { kind, mut exclusions, mut values, index, mut direction, tie } = selection;
        if kind != Kind::Index && exclusions.ranges == Ranges::Segments {
            exclusions.ranges = Ranges::Whole;
        }
        let one_axis =
            matches!(kind, Kind::Top(..) | Kind::Packed | Kind::Shards) || exclusions.need_one_axis();
        let (shape, mut over) = self.shape(one_axis, random);
        over.segments = exclusions.segments(&shape, &over, random);
        let (len, reduced, packs) = (over.len(&shape), over.reduced(shape.len()), self.dtype.size() <= 4);
        let form = match kind {
            Kind::Top(_, List::Merge) => {
                return self.merge(Select { form: Form::Merge, over, direction, tie }, &shape, random);
            }
            Kind::Top(most, List::Sorted) => Form::Top(choose_k(most.min(len), random)),
            Kind::Top(most, List::Unsorted) => Form::Unsorted(choose_k(most.min(len), random)),
            Kind::Top(most, list) => lists::shards(most, len, list == List::Shards, random),
            Kind::Greedy => Form::Greedy,
            Kind::Packed if packs => {
                let highest = u32::MAX as usize - len;
                let anywhere = random.below(highest);
                Form::Packed { offset: random.pick(&[0, 151_936, anywhere, highest]) as u64 }
            }
            Kind::Shards if !shape.contains(&0) => {
                Form::Shards { cuts: random.cuts(len, 3), packed: packs && random.one_in(2) }
            }
            _ => Form::Index,
        };

        let fits = |index: DType| {
            let reserved = u64::from(!exclusions.are_none());
            len as u64 <= if index.is_signed_integer() { 1 << 31 } else { ones(index) + 1 - reserved }
        };
        let (call, index) = match form {
            Form::Greedy => (Call::Plan, DType::U32),
            Form::Packed { .. } => (Call::Plan, DType::I64),
            Form::Shards { .. } | Form::TopShards { .. } => (Call::Method, DType::I64),
            Form::TopShard { .. } => (self.call, DType::I64),
            _ if self.call == Call::Method => (Call::Method, DType::I64),
            _ => (Call::Plan, if fits(index) { index } else { DType::U32 }),
        };
        match form {
            Form::Greedy => direction = Direction::Max,
            Form::Shards { packed, .. } => (exclusions, values) = (exclusions.for_shards(), !packed),
            Form::TopShards { .. } => (exclusions, values) = (exclusions.for_shards(), true),
            Form::Top(_) | Form::Unsorted(_) | Form::TopShard { .. } => values |= call == Call::Method,
            _ => {}
        }

        // These crowd one bin of a radix selection, or make every element a candidate.
        let awkward = [Values::Narrow, Values::Narrow, Values::Constant, Values::Ascending, Values::Few];
        let is_awkward = matches!(kind, Kind::Top(..)) && random.one_in(4);
        let data = if is_awkward { random.pick(&awkward) } else { self.values };

        let select = Select { form, over, direction, tie };
        let shapes = select.output_shapes(&shape);
        let strides = self.input.strides(&shape, false, random);
        let rounds = (0..call.rounds())
            .map(|number| {
                let input = self.filled(data, &shape, &strides, &reduced, number, random);
                let outputs = [index, self.dtype].into_iter().zip(&shapes).take(1 + usize::from(values));
                let outputs =
                    outputs.map(|(dtype, shape)| self.others.output(dtype, shape, random)).collect();
                let scalar = if select.form == Form::Greedy { random.bits() >> 32 } else { 0 };
                exclusions.apply(
                    Round { scalar, ..Round::new(input, outputs) },
                    &select.over,
                    self.others,
                    random,
                )
            })
            .collect();
        Job { op: Op::Select(select), call, rounds }
    }

    fn elementwise(&self, op: BinaryOp, right: Right, random: &mut Random) -> Job {
        let (dtype, shape): (_, Vec<_>) = (self.dtype, self.axes.iter().map(|axis| axis.len).collect());
        let side = |shape: &[usize], arrangement: Arrangement, values: Values, random: &mut Random| {
            let mut array = arrangement.input(dtype, shape, random);
            values.fill(&mut array, &vec![true; shape.len()], random);
            array
        };
        let round = |_| {
            let (mut left_shape, mut right_shape) = (shape.clone(), shape.clone());
            if right == Right::Broadcast {
                right_shape = narrowed(&shape, None, random);
                let full = (shape.len() - right_shape.len()..shape.len()).zip(&right_shape);
                full.filter(|&(axis, &len)| len == shape[axis] && random.one_in(3))
                    .for_each(|(axis, _)| left_shape[axis] = 1);
                if random.one_in(3) {
                    std::mem::swap(&mut left_shape, &mut right_shape);
                }
            }
            let left_values = random.pick(&[self.values, Values::Noise, Values::Magnitudes, Values::Special]);
            let mut right_values =
                random.pick(&[Values::Small, Values::Magnitudes, Values::Special, Values::Noise]);
            if matches!(op, BinaryOp::Shl | BinaryOp::Shr) && random.one_in(2) {
                right_values = Values::Small;
            }
            let lhs = side(&left_shape, self.input, left_values, random);
            let round = Round::new(lhs, vec![self.others.output(dtype, &shape, random)]);
            if right == Right::Scalar {
                let special = random.pick(&Palette::new(dtype).special);
                let (count, any) =
                    (random.below(width(dtype) as usize + 2), random.bits() >> random.below(64));
                return Round { scalar: random.pick(&[special, count as u64, any]) & ones(dtype), ..round };
            }
            let arrangement = random.pick(&[self.input, self.others]);
            Round { rhs: Some(side(&right_shape, arrangement, right_values, random)), ..round }
        };
        Job { op: Op::Elementwise(op), call: self.call, rounds: (0..self.call.rounds()).map(round).collect() }
    }

    /// The shape, and its reduced axes as a caller might name them.
    pub(super) fn shape(&self, one_axis: bool, random: &mut Random) -> (Vec<usize>, Over) {
        let mut axes = self.axes.clone();
        if one_axis && axes.is_empty() {
            axes.push(Axis { len: 1, reduced: true });
        }
        let rank = axes.len() as isize;
        let mut named: Vec<_> = (0..rank).filter(|&axis| axes[axis as usize].reduced).collect();
        random.shuffle(&mut named);
        if named.is_empty() && rank > 0 {
            named.push(rank - 1);
        }
        named.truncate(if one_axis { 1 } else { MAX_RANK });
        named.iter_mut().for_each(|axis| *axis -= random.pick(&[0, rank]));
        let all = rank == 0 || (named.len() == axes.len() && random.one_in(2));
        // A pair of results needs an axis of its own.
        let keepdim = self.keepdim && axes.len() < MAX_RANK;
        (
            axes.iter().map(|axis| axis.len).collect(),
            Over { axes: (!all).then_some(named), keepdim, nan: self.nan, segments: None },
        )
    }

    /// The input of one round. Those after the first lie at another offset.
    pub(super) fn filled(
        &self,
        values: Values,
        shape: &[usize],
        strides: &[isize],
        reduced: &[bool],
        round: usize,
        random: &mut Random,
    ) -> Array {
        let lead =
            if round == 0 { self.input.lead(random) } else { random.pick(&[1, 2, 3, 4, 8, 16, 71, 256]) };
        let mut input = place(self.dtype, shape, strides, lead, trail(random));
        values.fill(&mut input, reduced, random);
        input
    }
}

impl Call {
    pub(super) fn rounds(self) -> usize {
        if self == Self::Plan { 2 } else { 1 }
    }
}
