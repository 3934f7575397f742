//! Reductions to a value.

use argreduce_core::{DType, Direction, NanPolicy, ReduceOp};

use super::groups::Groups;
use super::select::worst;
use super::{Accept, Expected, float, moments};
use crate::array::{from_float, ones, to_float, to_integer};
use crate::job::{Reduction, Round};

pub(super) fn reduce(reduction: &Reduction, round: &Round) -> Expected {
    let (dtype, output) = (round.input.dtype, round.outputs[0].dtype);
    if descends(round) {
        return Expected::Floats(vec![Accept::Anything; round.outputs[0].layout.len()]);
    }
    let groups = Groups::new(&reduction.over, round);
    let ops = match reduction.op {
        ReduceOp::MinMax => vec![ReduceOp::Min, ReduceOp::Max],
        op => vec![op],
    };
    let drops_nans = reduction.over.nan == NanPolicy::Ignore && output != DType::Bool;
    let (mut exact, mut rounded, mut floats) = (Vec::new(), Vec::new(), Vec::new());
    for group in 0..groups.len() {
        let elements = groups.elements(group).map(|(_, bits)| bits);
        if matches!(ops[0], ReduceOp::Min | ReduceOp::Max) && elements.clone().next().is_none() {
            let direction = |op| if op == ReduceOp::Min { Direction::Min } else { Direction::Max };
            exact.extend(ops.iter().map(|&op| worst(direction(op), dtype)));
            continue;
        }
        if !dtype.is_float() {
            let integers = elements.map(|bits| to_integer(dtype, bits));
            exact.extend(ops.iter().map(|&op| of_integers(op, integers.clone()) as u64 & ones(output)));
            continue;
        }
        floats.clear();
        floats.extend(elements.map(|bits| to_float(dtype, bits)).filter(|x| !(drops_nans && x.is_nan())));
        if reduction.op == ReduceOp::MeanVar {
            rounded.extend(moments::mean_var(&floats, reduction.correction, output));
        } else if reduction.accumulates() {
            rounded.push(float::accumulate(reduction.op, &floats, output));
        } else {
            exact.extend(ops.iter().map(|&op| of_floats(op, &floats, dtype)));
        }
    }
    if dtype.is_float() && reduction.accumulates() {
        Expected::Floats(rounded)
    } else {
        Expected::Bits(exact)
    }
}

/// Whether there are segments whose offsets descend, and whose results may therefore be anything.
fn descends(round: &Round) -> bool {
    round
        .offsets
        .iter()
        .any(|offsets| !offsets.elements().is_sorted_by_key(|&bits| to_integer(offsets.dtype, bits)))
}

fn of_integers(op: ReduceOp, mut values: impl Iterator<Item = i128>) -> i128 {
    match op {
        ReduceOp::Sum | ReduceOp::WrappingSum => values.sum(),
        ReduceOp::Prod | ReduceOp::WrappingProd => values.fold(1, i128::wrapping_mul),
        ReduceOp::Min => values.min().expect("the slice is not empty"),
        ReduceOp::Max => values.max().expect("the slice is not empty"),
        ReduceOp::Any => values.any(|value| value != 0).into(),
        ReduceOp::All => values.all(|value| value != 0).into(),
        _ => unreachable!("integers have no {op:?}"),
    }
}

fn of_floats(op: ReduceOp, values: &[f64], dtype: DType) -> u64 {
    let mut values = values.iter().copied();
    let extreme = match op {
        ReduceOp::Any => return values.any(|value| value != 0.0).into(),
        ReduceOp::All => return values.all(|value| value != 0.0).into(),
        _ if values.clone().any(f64::is_nan) => None,
        ReduceOp::Min => values.min_by(f64::total_cmp),
        _ => values.max_by(f64::total_cmp),
    };
    match (extreme, dtype) {
        (Some(value), _) => from_float(dtype, value),
        (None, DType::F16) => 0x7e00,
        (None, DType::Bf16) => 0x7fc0,
        (None, DType::F32) => 0x7fc0_0000,
        (None, _) => 0x7ff8_0000_0000_0000,
    }
}
