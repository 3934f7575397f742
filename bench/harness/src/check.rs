//! Checking a timed answer against plain loops.

use std::cmp::Reverse;

use argreduce_core::{BinaryOp, DType, Direction, ReduceOp};
use rayon::prelude::*;

use crate::data::{decode, hash};
use crate::{Case, Data, Op, Result};

/// How many slices are checked: the first, the last and a seeded sample between.
const SAMPLES: usize = 4096;

/// Checks `answer`: the bits of the indices or values of `case`, in row-major order.
pub fn check(case: &Case, data: &Data, rhs: Option<&Data>, answer: &dyn Fn(usize) -> u64) -> Result<()> {
    let (shape, strides) = (case.layout.shape(), case.layout.strides());
    let walk = |reduced: bool| -> Vec<(usize, usize)> {
        let axes = (0..shape.len()).rev().filter(|axis| case.axes.contains(axis) == reduced);
        axes.map(|axis| (shape[axis], strides[axis] as usize)).collect()
    };
    let (across, along) = (walk(false), walk(true));
    let len = case.reduced_len();
    let slices = case.layout.len() / len;
    let samples = SAMPLES.min((1 << 22) / len + 2).min(slices);
    let k = if let Op::TopK(k) = case.op { k } else { 1 };

    for sample in 0..samples {
        let slice = match sample {
            0 => 0,
            1 => slices - 1,
            _ => hash(sample as u64) as usize % slices,
        };
        let start = case.layout.offset() + offset(&across, slice);
        let element = |index: usize| data.raw(start + offset(&along, index));
        let found: Vec<u64> = (0..k).map(|place| answer(slice * k + place)).collect();
        if !is_right(case, len, &element, rhs.map(|rhs| rhs.raw(start)), &found) {
            return Err(format!("{}: slice {slice} has the wrong answer {found:?}", case.name).into());
        }
    }
    Ok(())
}

/// The offset of a step of some `(len, stride)` loops, innermost first.
fn offset(loops: &[(usize, usize)], mut step: usize) -> usize {
    if let [(_, stride)] = loops {
        return step * stride;
    }
    let mut offset = 0;
    for &(len, stride) in loops {
        offset += step % len * stride;
        step /= len;
    }
    offset
}

fn is_right(
    case: &Case,
    len: usize,
    element: &(impl Fn(usize) -> u64 + Sync),
    rhs: Option<u64>,
    found: &[u64],
) -> bool {
    let dtype = case.dtype;
    let ones = u64::MAX >> (64 - 8 * dtype.size());
    let indices = || (0..len).into_par_iter().with_min_len(1 << 14);
    let options = case.arg_options();
    let rank = |direction, index| (Reverse(options.order(direction).key(dtype, element(index))), index);
    let best = |direction| indices().map(|index| rank(direction, index)).min().map_or(0, |(_, index)| index);
    match (case.op, rhs) {
        (Op::Arg(direction), _) => found == [best(direction) as u64],
        (Op::TopK(k), _) => {
            let mut ranks: Vec<_> = indices().map(|index| rank(Direction::Max, index)).collect();
            ranks.par_sort_unstable();
            ranks[..k].iter().map(|&(_, index)| index as u64).eq(found.iter().copied())
        }
        (Op::Reduce(ReduceOp::Max), _) => found == [element(best(Direction::Max))],
        (Op::Reduce(ReduceOp::Sum), _) if dtype.is_float() => {
            let values = indices().map(|index| decode(dtype, element(index))).map(|x| (x, x.abs()));
            let (sum, magnitude) = values.reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
            let last_rounding = if dtype == DType::Bf16 { sum.abs() / 128.0 } else { 0.0 };
            let bound = (64.0 + 2.0 * (len as f64).log2()) * magnitude / f64::from(1 << 24);
            (decode(dtype, found[0]) - sum).abs() <= bound + last_rounding
        }
        (Op::Reduce(ReduceOp::Sum), _) => {
            found == [indices().map(element).reduce(|| 0, u64::wrapping_add) & ones]
        }
        (Op::Binary(BinaryOp::Add), Some(rhs)) => found == [element(0).wrapping_add(rhs) & ones],
        // The divisors are positive, so Euclidean division rounds down.
        (Op::Binary(BinaryOp::FloorDivide), Some(rhs)) => {
            found == [(element(0) as i64).div_euclid(rhs as i64) as u64]
        }
        _ => false,
    }
}
