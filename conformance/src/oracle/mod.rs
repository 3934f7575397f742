//! The right answers, found the slow and obvious way. Nothing here uses core's planner or its keys.

mod elementwise;
mod float;
mod groups;
mod moments;
mod product;
mod reduce;
mod select;

pub(crate) use float::Accept;

use crate::job::{Op, Round};

/// What one output must hold, in row-major order.
pub(crate) enum Expected {
    Bits(Vec<u64>),
    Floats(Vec<Accept>),
}

/// One entry for each output that the operation can have.
pub(crate) fn expected(op: &Op, round: &Round) -> Vec<Expected> {
    match op {
        Op::Select(select) => select::select(select, round).map(Expected::Bits).into(),
        Op::Reduce(reduction) => vec![reduce::reduce(reduction, round)],
        Op::Elementwise(op) => vec![Expected::Bits(elementwise::elementwise(*op, round))],
    }
}
