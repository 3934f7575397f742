//! The right answers, found the slow and obvious way. Nothing here uses core's planner, its keys or its exact sums.

mod accept;
mod custom;
mod double;
mod draw;
mod elementwise;
mod exact;
mod float;
mod gather;
mod groups;
mod product;
mod reduce;
mod sample;
mod select;
mod softmax;
mod statistics;

pub(crate) use accept::Accept;
use accept::{least_normal, roundoff};
pub(crate) use custom::check_merge;
pub(crate) use exact::shard_words;
pub(crate) use reduce::output_types;
pub(crate) use select::sort_list;

use crate::array::to_integer;
use crate::job::{Job, Op, Round};

/// What one output must hold, in row-major order.
pub(crate) enum Expected {
    Bits(Vec<u64>),
    Floats(Vec<Accept>),
}

/// One entry for each output that the operation can have.
pub(crate) fn expected(op: &Op, round: &Round) -> Vec<Expected> {
    match op {
        _ if descends(round) => vec![Expected::Floats(vec![Accept::Anything; round.outputs[0].layout.len()])],
        Op::Select(select) => select::select(select, round).map(Expected::Bits).into(),
        Op::Reduce(reduction) => vec![reduce::reduce(reduction, round)],
        Op::Custom(custom) => vec![custom::custom(custom, round)],
        Op::Sample(sample) => sample::sample(sample, round).map(Expected::Bits).into(),
        Op::Gather(gather) => vec![gather::gather(gather, round)],
        Op::Elementwise(op) => vec![Expected::Bits(elementwise::elementwise(*op, round))],
    }
}

/// Whether the job's result is only held to a bound, and so may differ between devices.
pub(crate) fn is_inexact(job: &Job) -> bool {
    match &job.op {
        Op::Reduce(reduction) => reduce::is_inexact(reduction, job.input().dtype, job.output().dtype),
        Op::Gather(gather) => gather.log_softmax,
        Op::Custom(custom) => custom.own.tolerance() > 0.0,
        Op::Select(_) | Op::Sample(_) | Op::Elementwise(_) => false,
    }
}

/// Whether there are segments whose offsets descend, and whose results may therefore be anything.
pub(crate) fn descends(round: &Round) -> bool {
    round
        .offsets
        .iter()
        .any(|offsets| !offsets.elements().is_sorted_by_key(|&bits| to_integer(offsets.dtype, bits)))
}
