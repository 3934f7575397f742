//! Top-k's `k`, its shards, and lists to merge.

use argreduce_core::DType;

use super::Recipe;
use super::random::Random;
use crate::array::Array;
use crate::job::{Call, Form, Job, Op, Round, Select};
use crate::oracle::sort_list;

/// A `k` from 0 to `most`, often at an end or beside a power of two.
pub(super) fn choose_k(most: usize, random: &mut Random) -> usize {
    if random.one_in(40) {
        return 0;
    }
    let (any, power) = (1 + random.below(most), 1 << most.max(1).ilog2());
    random.pick(&[any, any, any, any, most, power, power / 2 + 1, power - 1]).max(1).min(most)
}

/// The top-k of one shard of `len` elements, or of `several` that have as many in all. `k` may be more than that.
pub(super) fn shards(most: usize, len: usize, several: bool, random: &mut Random) -> Form {
    let k = choose_k(most.min(if random.one_in(4) { len + len / 2 + 2 } else { len }), random);
    let (straddling, highest) = ((1 << 32) - len as u64 / 2, i64::MAX as u64 - len as u64);
    let anywhere = random.bits() >> 2;
    let offset = random.pick(&[0, 151_936, straddling, straddling, anywhere, highest]);
    if !several {
        return Form::TopShard { k, offset };
    }
    let cuts = random.cuts(len, 4);
    let merges = (1..=cuts.len()).rev().map(|left| [random.below(left + 1), random.below(left)]).collect();
    Form::TopShards { k, offset, cuts, merges }
}

impl Recipe {
    /// Two lists for each slice, some of them not full. The places with no index hold values that would win.
    pub(super) fn merge(&self, select: Select, shape: &[usize], random: &mut Random) -> Job {
        let (reduced, k) = (select.over.reduced(shape.len()), select.over.len(shape));
        // Indices differ in their low words, in their high words, or in both and in opposite ways.
        let (first, step) = (random.pick(&[0, (1 << 32) - 3]), random.pick(&[1, 1, 1 << 32, (1 << 32) - 1]));
        let mut side = |own: u64| -> [Array; 2] {
            // The elements of an output never overlap, so they can be put in order.
            let arrangement = random.pick(&[self.input, self.others]);
            let mut values = arrangement.output(self.dtype, shape, random);
            let mut indices = self.others.output(DType::I64, shape, random);
            self.values.fill(&mut values, &reduced, random);
            let (value_places, index_places) =
                (values.slices(shape, &reduced), indices.slices(shape, &reduced));
            for slice in 0..value_places.starts.len() {
                let filled = if random.one_in(4) { random.seam(k + 1) } else { k };
                let winner = |place| {
                    (first + step * (2 * place as u64 + own), values.get(value_places.at(slice, place)))
                };
                let mut list: Vec<_> = (0..filled).map(winner).collect();
                sort_list(&select, self.dtype, &mut list);
                for place in 0..k {
                    let unfilled =
                        || (random.pick(&[!0, !0, 1 << 63, !0 << 32]), values.get(value_places.at(slice, 0)));
                    let (index, bits) = list.get(place).copied().unwrap_or_else(unfilled);
                    indices.set(index_places.at(slice, place), index);
                    values.set(value_places.at(slice, place), bits);
                }
            }
            [values, indices]
        };
        let ([input, indices], [rhs, rhs_indices]) = (side(0), side(1));
        let outputs = [DType::I64, self.dtype].into_iter().take(if random.one_in(4) { 1 } else { 2 });
        let outputs = outputs.map(|dtype| self.others.output(dtype, shape, random)).collect();
        let round = Round {
            indices: Some(indices),
            rhs: Some(rhs),
            rhs_indices: Some(rhs_indices),
            ..Round::new(input, outputs)
        };
        Job { op: Op::Select(select), call: Call::Plan, rounds: vec![round] }
    }
}
