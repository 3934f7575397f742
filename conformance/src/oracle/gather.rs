//! The elements, or their log-probabilities, at given indices.

use argreduce_core::{DType, NanPolicy};

use super::groups::Groups;
use super::select::{interleaved, normal};
use super::softmax::Softmax;
use super::{Accept, Expected};
use crate::array::{canonical_nan, ones, to_float, to_integer};
use crate::job::{Gather, Round};

pub(super) fn gather(gather: &Gather, round: &Round) -> Expected {
    let (dtype, output, over) = (round.input.dtype, &round.outputs[0], &gather.over);
    let (indices, groups) = (round.indices.as_ref().expect("a gather has indices"), Groups::new(over, round));
    let (axis, len) = (over.axis(output.shape().len()), over.len(round.input.shape()));
    // For each place of the output: its slice, and the index if that is in range.
    let wanted =
        interleaved(output.shape(), axis).zip(indices.broadcast(output.shape())).map(|((slice, _), bits)| {
            (slice, usize::try_from(to_integer(indices.dtype, bits)).ok().filter(|&index| index < len))
        });
    if !gather.log_softmax {
        let missing = match dtype {
            DType::Bool => 0,
            _ if dtype.is_float() => canonical_nan(dtype),
            _ => ones(dtype),
        };
        let element = |(slice, index): (usize, Option<usize>)| groups.element(slice, index?);
        return Expected::Bits(
            wanted.map(element).map(|bits| bits.map_or(missing, |bits| normal(dtype, bits))).collect(),
        );
    }

    let value =
        |bits| Some(to_float(dtype, bits)).filter(|value| !(over.nan == NanPolicy::Ignore && value.is_nan()));
    let softmax = |slice| {
        Softmax::new(
            &groups.elements(slice).filter_map(|(_, bits)| value(bits)).collect::<Vec<_>>(),
            output.dtype,
        )
    };
    let softmaxes: Vec<_> = (0..groups.len()).map(softmax).collect();
    let log_probability = |(slice, index): (usize, Option<usize>)| {
        let Some(index) = index else { return Accept::Nan };
        let logit = groups.element(slice, index).and_then(value);
        logit.map_or(Accept::exactly(f64::NEG_INFINITY), |logit| softmaxes[slice].log_probability(logit))
    };
    Expected::Floats(wanted.map(log_probability).collect())
}
