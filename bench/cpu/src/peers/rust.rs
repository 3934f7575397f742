//! argminmax, ndarray and ndarray-stats.

use argminmax::ArgMinMax;
use argreduce::{BinaryOp, DType, Direction, Element, ReduceOp, bf16, f16};
use bytemuck::Pod;
use harness::{Case, Data, Op};
use ndarray::{Array2, ArrayView1, ArrayView3, Axis, LinalgScalar, ShapeBuilder};
use ndarray_stats::QuantileExt;
use rayon::prelude::*;

use super::Outcome;
use crate::Input;
use crate::timing::Timer;

/// Calls `$function::<T>` with the element type of the case.
macro_rules! typed {
    ($input:ident, $function:ident $arguments:tt: $($dtype:ident $type:ty),*) => {
        match $input.case.dtype {
            $(DType::$dtype => $function::<$type> $arguments,)*
            _ => None,
        }
    };
}
pub(super) use typed;

/// The view as `[outer, reduced, inner]`, if the axes of each of those can be walked as one.
pub(super) fn three_axes<'a, T: Pod>(case: &Case, data: &'a Data) -> Option<ArrayView3<'a, T>> {
    let (shape, strides) = (case.layout.shape(), case.layout.strides());
    let (first, end) = (*case.axes.first()?, case.axes.last()? + 1);
    let joins = |axis: usize| strides[axis - 1] == strides[axis] * shape[axis] as isize;
    if end - first != case.axes.len()
        || strides.iter().any(|&stride| stride < 0)
        || !(1..shape.len()).all(|axis| axis == first || axis == end || joins(axis))
    {
        return None;
    }
    let [outer, reduced, inner] = [0..first, first..end, end..shape.len()].map(|axes| {
        (shape[axes.clone()].iter().product(), strides[axes].last().map_or(1, |&stride| stride as usize))
    });
    let elements = &bytemuck::cast_slice(data.bytes())[case.layout.offset()..];
    ArrayView3::from_shape((outer.0, reduced.0, inner.0).strides((outer.1, reduced.1, inner.1)), elements)
        .ok()
}

/// Contiguous slices: their number, and a function that gives each.
pub(super) fn rows<'a, T: Pod + Sync>(
    input: &Input<'a>,
) -> Option<(usize, impl Fn(usize) -> &'a [T] + Sync + use<'a, T>)> {
    let view = three_axes::<T>(input.case, input.data)?;
    let ((outer, len, inner), strides) = (view.dim(), view.strides());
    let stride = if outer == 1 { strides[2] } else { strides[0] } as usize;
    let elements = &bytemuck::cast_slice(input.data.bytes())[input.case.layout.offset()..];
    (strides[1] == 1).then_some((outer * inner, move |row: usize| &elements[row * stride..][..len]))
}

fn indices((microseconds, indices): (f64, Vec<usize>)) -> Option<Outcome> {
    Some((microseconds, Box::new(move |place| indices[place] as u64)))
}

pub(super) fn values<T: Element>((microseconds, values): (f64, Array2<T>)) -> Option<Outcome> {
    Some((
        microseconds,
        Box::new(move |place| values[(place / values.ncols(), place % values.ncols())].to_raw()),
    ))
}

pub fn argminmax<const RAYON: bool>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    fn run<T: Pod + PartialOrd + Sync>(timer: Timer, input: &Input<'_>, rayon: bool) -> Option<Outcome>
    where
        for<'a> &'a [T]: ArgMinMax,
    {
        let (count, row) = (input.case.op == Op::Arg(Direction::Max)).then(|| rows::<T>(input))??;
        let split = |row: &[T]| {
            let part = row.len().div_ceil(rayon::current_num_threads());
            let winners =
                row.par_chunks(part).enumerate().map(|(number, chunk)| number * part + chunk.argmax());
            winners.reduce_with(|a, b| if row[b] > row[a] { b } else { a }).unwrap_or(0)
        };
        indices(timer.time(|| match (rayon, count) {
            (false, _) => (0..count).map(|number| row(number).argmax()).collect(),
            (true, 1) => vec![split(row(0))],
            (true, _) => (0..count).into_par_iter().map(|number| row(number).argmax()).collect(),
        }))
    }
    typed!(input, run(timer, input, RAYON): F16 f16, Bf16 bf16, F32 f32, F64 f64, I8 i8, I64 i64)
}

pub fn ndarray_stats(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    fn run<T: Element + Pod>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
        let view = three_axes::<T>(input.case, input.data)?;
        match input.case.op {
            Op::Arg(Direction::Max) => {
                values(timer.time(|| view.map_axis(Axis(1), |lane| lane.argmax().unwrap_or(0) as u64)))
            }
            Op::Reduce(ReduceOp::Max) => values(timer.time(|| {
                view.map_axis(Axis(1), |lane| QuantileExt::max(&*lane).copied().unwrap_or_default())
            })),
            _ => None,
        }
    }
    typed!(input, run(timer, input): F16 f16, Bf16 bf16, F32 f32, F64 f64, I8 i8, I64 i64)
}

pub fn ndarray(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    fn run<T: Element + Pod + LinalgScalar>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
        match input.case.op {
            Op::Reduce(ReduceOp::Sum) => {
                let view = three_axes::<T>(input.case, input.data)?;
                // With no inner axis to follow, `sum_axis` would walk across the rows.
                let sum = || {
                    if view.dim().2 == 1 {
                        view.map_axis(Axis(1), |lane| lane.sum())
                    } else {
                        view.sum_axis(Axis(1))
                    }
                };
                values(timer.time(sum))
            }
            Op::Binary(BinaryOp::Add) => {
                let [a, b] = [input.data, input.second?]
                    .map(|side| ArrayView1::<T>::from(bytemuck::cast_slice(side.bytes())));
                values(timer.time(|| (&a + &b).insert_axis(Axis(0))))
            }
            _ => None,
        }
    }
    typed!(input, run(timer, input): Bf16 bf16, F32 f32, F64 f64, I32 i32)
}
