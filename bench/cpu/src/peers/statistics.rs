//! Statistics as a user of ndarray writes them, and the exact sums of xsum.

use argreduce::{DType, Element, Norm, ReduceOp, bf16};
use bytemuck::Pod;
use harness::Op;
use ndarray::{ArrayView1, Axis};
use xsum::constants::XSUM_THRESHOLD;
use xsum::{Xsum, XsumLarge, XsumSmall};

use super::Outcome;
use super::rust::{rows, three_axes, typed, values};
use crate::Input;
use crate::timing::Timer;

pub fn ndarray(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    fn by_lane<T: Pod + Into<f32>>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
        let view = three_axes::<T>(input.case, input.data)?;
        let each = |of: fn(ArrayView1<'_, T>) -> f32| values(timer.time(|| view.map_axis(Axis(1), of)));
        match input.case.op {
            Op::Reduce(ReduceOp::Norm(Norm::Inf)) => {
                each(|lane| lane.fold(0.0, |most, &x| x.into().abs().max(most)))
            }
            Op::Reduce(ReduceOp::LogSumExp) => each(|lane| {
                let max = lane.fold(f32::MIN, |max, &x| x.into().max(max));
                max + lane.mapv(|x| (x.into() - max).exp()).sum().ln()
            }),
            Op::Reduce(ReduceOp::CountNonzero) => values(timer.time(|| {
                view.map_axis(Axis(1), |lane| lane.fold(0, |count, &x| count + i64::from(x.into() != 0.0)))
            })),
            Op::Reduce(ReduceOp::MeanVar) => {
                let moments = |lane: ArrayView1<'_, T>| {
                    let lane = lane.mapv(Into::<f32>::into);
                    [lane.mean().unwrap_or(f32::NAN), lane.var(0.0)]
                };
                let (microseconds, pairs) = timer.time(|| view.map_axis(Axis(1), moments));
                let answer: Vec<_> = pairs.iter().flatten().map(|result| result.to_raw()).collect();
                Some((microseconds, Box::new(move |at| answer[at])))
            }
            _ => None,
        }
    }
    let floats = || three_axes::<f32>(input.case, input.data);
    match (input.case.op, input.case.dtype) {
        (Op::Reduce(ReduceOp::Var), DType::F32) => {
            let view = floats()?;
            values(timer.time(|| view.var_axis(Axis(1), 0.0)))
        }
        (Op::Reduce(ReduceOp::Norm(Norm::Two)), DType::F32) => {
            let view = floats()?;
            values(timer.time(|| view.map_axis(Axis(1), |lane| lane.dot(&lane).sqrt())))
        }
        _ => typed!(input, by_lane(timer, input): Bf16 bf16, F32 f32, I8 i8),
    }
}

/// It takes contiguous `f64`. Narrower floats are widened a cache's worth at a time, and their sums are rounded twice.
///
/// `XsumLarge` of xsum 0.1.6 gives wrong sums for some long lists of `f64`, where `XsumSmall` is right. It is still the one that is
/// timed, since the crate chooses it for those.
pub fn xsum(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    fn sum<T: Element + Pod>(mut total: impl Xsum, row: &[T], wide: &mut Vec<f64>) -> f64 {
        if T::DTYPE == DType::F64 {
            total.add_list(bytemuck::cast_slice(row));
            return total.sum();
        }
        for chunk in row.chunks(2048) {
            wide.clear();
            wide.extend(chunk.iter().map(|term| term.as_f64()));
            total.add_list(wide);
        }
        total.sum()
    }
    fn run<T: Element + Pod>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
        let (count, row) = (input.case.op == Op::Reduce(ReduceOp::Sum)).then(|| rows::<T>(input))??;
        let mut wide = Vec::new();
        let mut sum = |row: &[T]| match row.len() < XSUM_THRESHOLD {
            true => sum(XsumSmall::new(), row, &mut wide),
            false => sum(XsumLarge::new(), row, &mut wide),
        };
        let (microseconds, sums) =
            timer.time(|| (0..count).map(|number| sum(row(number))).collect::<Vec<_>>());
        let output = input.case.output;
        Some((microseconds, Box::new(move |at| harness::encode(output, sums[at]))))
    }
    typed!(input, run(timer, input): Bf16 bf16, F32 f32, F64 f64)
}
