//! Checking a timed answer against plain loops.

use std::cmp::Reverse;
use std::ops::Range;

use argreduce_core::{BinaryOp, DType, Direction, Layout, ReduceOp};
use rayon::prelude::*;

use crate::data::{decode, hash};
use crate::{Case, Data, Op, Result, Second};

/// How many results are checked: the first, the last and a seeded sample between, in runs of neighbours.
const SAMPLES: usize = 4096;
const NEIGHBOURS: usize = 64;

/// Checks `answer`: the bits of the indices or values of `case`, in row-major order.
pub fn check(case: &Case, data: &Data, second: Option<&Data>, answer: &dyn Fn(usize) -> u64) -> Result<()> {
    let (len, segments, results) = (case.reduced_len(), case.segments(), case.results());
    let groups = case.slices() * segments;
    let samples = SAMPLES.min((1 << 22) / len.div_ceil(segments) + 2).min(groups);
    let input = Walks::new(case, &case.layout);
    let beside = case.second_layout().filter(|_| matches!(case.second, Second::Rhs(_) | Second::Bools(_)));
    let beside = beside.map(|(_, layout)| Walks::new(case, &layout));
    let of_second = |at: usize| second.map_or(0, |second| second.raw(at));

    for sample in 0..samples {
        let group = match sample {
            0 => 0,
            1 => groups - 1,
            _ => (hash((sample / NEIGHBOURS) as u64) as usize % groups + sample) % groups,
        };
        // Segments cut axis 0.
        let (segment, slice) = (group / case.slices(), group % case.slices());
        let span = match case.second {
            Second::Segments { .. } => of_second(segment) as usize..of_second(segment + 1) as usize,
            Second::Lengths => 0..of_second(slice / (case.slices() / second.map_or(1, Data::len))) as usize,
            _ => 0..len,
        };
        let own_second = |index: usize| beside.as_ref().map(|walks| of_second(walks.at(slice, index)));
        let included = |index: usize| match case.second {
            Second::Bools(_) => own_second(index) != Some(0),
            Second::Bits => of_second(slice * len.div_ceil(32) + index / 32) >> (index % 32) & 1 == 1,
            _ => true,
        };
        let element = |index: usize| included(index).then(|| data.raw(input.at(slice, index)));
        let found: Vec<u64> = (0..results).map(|place| answer(group * results + place)).collect();
        if !is_right(case, span, &element, own_second(0), &found) {
            return Err(format!("{}: result {group} has the wrong answer {found:?}", case.name).into());
        }
    }
    Ok(())
}

/// The loops of a view that has the case's shape, as `(len, stride)` with the innermost first.
struct Walks {
    start: usize,
    across: Vec<(usize, isize)>,
    along: Vec<(usize, isize)>,
}

impl Walks {
    fn new(case: &Case, layout: &Layout) -> Self {
        let walk = |reduced: bool| {
            let axes = (0..layout.rank()).rev().filter(|axis| case.axes.contains(axis) == reduced);
            axes.map(|axis| (layout.shape()[axis], layout.strides()[axis])).collect()
        };
        Self { start: layout.offset(), across: walk(false), along: walk(true) }
    }

    fn at(&self, slice: usize, index: usize) -> usize {
        self.start.wrapping_add_signed(offset(&self.across, slice) + offset(&self.along, index))
    }
}

fn offset(loops: &[(usize, isize)], mut step: usize) -> isize {
    let Some(((_, outermost), inner)) = loops.split_last() else { return 0 };
    let mut offset = 0;
    for &(len, stride) in inner {
        offset += (step % len) as isize * stride;
        step /= len;
    }
    offset + step as isize * outermost
}

/// `element` gives the bits at an index of `span`, unless a mask excludes them.
fn is_right(
    case: &Case,
    span: Range<usize>,
    element: &(impl Fn(usize) -> Option<u64> + Sync),
    rhs: Option<u64>,
    found: &[u64],
) -> bool {
    let (dtype, output, options) = (case.dtype, case.output, case.arg_options());
    let ones = u64::MAX >> (64 - 8 * output.size());
    let elements = || {
        span.clone().into_par_iter().with_min_len(1 << 14).filter_map(|index| Some((index, element(index)?)))
    };
    let ranks = |direction| {
        let order = options.order(direction);
        elements().map(move |(index, bits)| (Reverse(order.key(dtype, bits)), index))
    };
    let best = |direction| ranks(direction).min().map(|(_, index)| index);
    match (case.op, element(span.start.min(case.reduced_len() - 1)).zip(rhs)) {
        (Op::Arg(direction), _) => found == [best(direction).map_or(ones, |index| index as u64)],
        (Op::TopK(k), _) => {
            let mut ranks: Vec<_> = ranks(Direction::Max).collect();
            ranks.par_sort_unstable();
            ranks[..k].iter().map(|&(_, index)| index as u64).eq(found.iter().copied())
        }
        (Op::Reduce(ReduceOp::Max), _) => {
            let expected = best(Direction::Max).and_then(element).unwrap_or(Direction::Max.worst(dtype));
            // Argmax takes the two zeros to be equal.
            found == [expected] || dtype.is_float() && decode(dtype, found[0]) == decode(dtype, expected)
        }
        (Op::Reduce(op), _) if dtype.is_float() => {
            let values = elements().map(|(_, bits)| decode(dtype, bits)).map(|x| [1.0, x, x.abs(), x * x]);
            let sums = values.reduce(|| [0.0; 4], |a, b| std::array::from_fn(|n| a[n] + b[n]));
            floats_are_right(op, output, sums, found)
        }
        (Op::Reduce(ReduceOp::Sum), _) => {
            let unused = if dtype.is_signed_integer() { 64 - 8 * dtype.size() } else { 0 };
            let values =
                elements().map(|(_, bits)| ((bits << unused).cast_signed() >> unused).cast_unsigned());
            found == [values.reduce(|| 0, u64::wrapping_add) & ones]
        }
        (Op::Binary(BinaryOp::Add), Some((left, right))) => found == [left.wrapping_add(right) & ones],
        // The divisors are positive, so Euclidean division rounds down.
        (Op::Binary(BinaryOp::FloorDivide), Some((left, right))) => {
            found == [(left as i64).div_euclid(right as i64) as u64]
        }
        _ => false,
    }
}

/// Holds a sum, a mean or a variance to the bound of `f32`. The data has a mean near 0, so its squares don't cancel much.
fn floats_are_right(
    op: ReduceOp,
    output: DType,
    [count, sum, magnitude, squares]: [f64; 4],
    found: &[u64],
) -> bool {
    let (unit, divisor) = (1.0 / f64::from(1 << 24), if op == ReduceOp::Sum { 1.0 } else { count });
    let is_near = |bits: u64, expected: f64, bound: f64| {
        // Below the least normal number, that of `f16` has a fixed step.
        let last_rounding = if output.size() == 2 { expected.abs() / 128.0 + unit } else { 0.0 };
        let value = decode(output, bits);
        (value - expected).abs() <= bound + last_rounding || value.is_nan() && expected.is_nan()
    };
    let bound = (64.0 + 2.0 * count.max(1.0).log2()) * unit * magnitude / divisor;
    let variance = squares / count - (sum / count).powi(2);
    match op {
        ReduceOp::MeanVar => {
            is_near(found[0], sum / count, 4.0 * bound)
                && is_near(found[1], variance, 1024.0 * unit * variance + 1e-14)
        }
        _ => is_near(found[0], sum / divisor, bound),
    }
}
