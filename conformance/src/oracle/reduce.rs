//! Reductions to a value. All that the suite knows of each is here: its output types, whether it rounds, and its answer.

use argreduce_core::{DType, Direction, NanPolicy, Norm, ReduceOp};

use super::exact::Total;
use super::groups::Groups;
use super::select::worst;
use super::softmax::Softmax;
use super::statistics::{self, Moments};
use super::{Accept, Expected, float};
use crate::array::{canonical_nan, from_float, ones, to_float, to_integer};
use crate::job::{Reduction, Round, Summation};

/// The types that `op` can give for an input of type `input`, with the default first. There are none if it refuses that.
pub(crate) fn output_types(op: ReduceOp, input: DType) -> Vec<DType> {
    use DType::{Bool, F32, F64, I64};
    use ReduceOp::*;
    let (float, wide) = (input.is_float(), input.wide());
    match op {
        Sum | Mean if input == F32 => vec![F32, F64],
        Mean if float => vec![input, wide],
        Sum | Prod | MeanVar | Var | Std | Norm(_) | LogSumExp if float => vec![wide, input],
        Sum | Prod => vec![wide],
        Mean | MeanVar | Var | Std => vec![F64, F32],
        WrappingSum | WrappingProd if input.is_integer() => vec![input],
        WrappingSum | WrappingProd | Norm(_) | LogSumExp => vec![],
        Min | Max | MinMax => vec![input],
        Any | All => vec![Bool],
        CountNonzero => vec![I64],
    }
}

/// Whether the result is only held to a bound, and so may differ between devices.
pub(crate) fn is_inexact(reduction: &Reduction, input: DType, output: DType) -> bool {
    use ReduceOp::*;
    match reduction.op {
        Sum | Mean if input.is_float() => {
            reduction.summation == Summation::Fast && (input, output) != (DType::F32, DType::F64)
        }
        Prod => input.is_float(),
        Mean | MeanVar | Var | Std | LogSumExp => true,
        op => matches!(op, Norm(self::Norm::One | self::Norm::Two)),
    }
}

pub(super) fn reduce(reduction: &Reduction, round: &Round) -> Expected {
    let (dtype, output, op) = (round.input.dtype, round.outputs[0].dtype, reduction.op);
    let (groups, inexact) = (Groups::new(&reduction.over, round), is_inexact(reduction, dtype, output));
    let ops = if op == ReduceOp::MinMax { vec![ReduceOp::Min, ReduceOp::Max] } else { vec![op] };
    // What only tests its elements takes a NaN for true.
    let drops_nans = reduction.over.nan == NanPolicy::Ignore
        && (output.is_float() || reduction.summation == Summation::Words);
    let (mut exact, mut bounded, mut floats, mut integers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for group in 0..groups.len() {
        let elements = groups.elements(group).map(|(_, bits)| bits);
        if matches!(ops[0], ReduceOp::Min | ReduceOp::Max) && elements.clone().next().is_none() {
            let direction = |op| if op == ReduceOp::Min { Direction::Min } else { Direction::Max };
            exact.extend(ops.iter().map(|&op| worst(direction(op), dtype)));
        } else if dtype.is_float() {
            floats.clear();
            floats.extend(elements.map(|bits| to_float(dtype, bits)).filter(|x| !(drops_nans && x.is_nan())));
            match reduction.summation {
                _ if inexact => bounded.extend(bounds_of_floats(reduction, &floats, output)),
                Summation::Words => exact.extend(Total::new(&floats, dtype).words()),
                _ => exact.extend(ops.iter().map(|&op| of_floats(op, &floats, dtype, output))),
            }
        } else {
            integers.clear();
            integers.extend(elements.map(|bits| to_integer(dtype, bits)));
            if inexact {
                bounded.extend(wanted(op, statistics::of_integers(&integers, reduction.correction, output)));
            } else {
                exact.extend(ops.iter().map(|&op| of_integers(op, &integers) as u64 & ones(output)));
            }
        }
    }
    if inexact { Expected::Floats(bounded) } else { Expected::Bits(exact) }
}

fn of_integers(op: ReduceOp, values: &[i128]) -> i128 {
    let mut values = values.iter().copied();
    match op {
        ReduceOp::Sum | ReduceOp::WrappingSum => values.sum(),
        ReduceOp::Prod | ReduceOp::WrappingProd => values.fold(1, i128::wrapping_mul),
        ReduceOp::Min => values.min().expect("the slice is not empty"),
        ReduceOp::Max => values.max().expect("the slice is not empty"),
        ReduceOp::Any => values.any(|value| value != 0).into(),
        ReduceOp::All => values.all(|value| value != 0).into(),
        ReduceOp::CountNonzero => values.filter(|&value| value != 0).count() as i128,
        _ => unreachable!("integers have no exact {op:?}"),
    }
}

fn of_floats(op: ReduceOp, all: &[f64], dtype: DType, output: DType) -> u64 {
    let mut values = all.iter().copied();
    let extreme = match op {
        ReduceOp::Sum => return Total::new(all, dtype).sum(output),
        ReduceOp::Mean => return Total::new(all, dtype).mean(output),
        ReduceOp::Any => return values.any(|value| value != 0.0).into(),
        ReduceOp::All => return values.all(|value| value != 0.0).into(),
        ReduceOp::CountNonzero => return values.filter(|&value| value != 0.0).count() as u64,
        _ if values.clone().any(f64::is_nan) => None,
        ReduceOp::Min => values.min_by(f64::total_cmp),
        ReduceOp::Max => values.max_by(f64::total_cmp),
        ReduceOp::Norm(Norm::Inf) => Some(values.map(f64::abs).fold(0.0, f64::max)),
        _ => unreachable!("floats have no exact {op:?}"),
    };
    extreme.map_or(canonical_nan(output), |value| from_float(output, value))
}

fn bounds_of_floats(reduction: &Reduction, values: &[f64], output: DType) -> Vec<Accept> {
    let magnitudes = || values.iter().map(|value| value.abs()).collect::<Vec<_>>();
    vec![match reduction.op {
        op @ (ReduceOp::Sum | ReduceOp::Mean | ReduceOp::Prod) => float::accumulate(op, values, output),
        ReduceOp::Norm(Norm::One) => float::accumulate(ReduceOp::Sum, &magnitudes(), output),
        ReduceOp::Norm(Norm::Two) => statistics::two_norm(values, output),
        ReduceOp::LogSumExp => Softmax::new(values, output).logsumexp(),
        op => return wanted(op, statistics::of_floats(values, reduction.correction, output)),
    }]
}

fn wanted(op: ReduceOp, Moments { mean, var, std }: Moments) -> Vec<Accept> {
    match op {
        ReduceOp::Mean => vec![mean],
        ReduceOp::Var => vec![var],
        ReduceOp::Std => vec![std],
        ReduceOp::MeanVar => vec![mean, var],
        _ => unreachable!("{op:?} is no moment"),
    }
}
