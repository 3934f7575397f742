//! Inputs that have broken other libraries, with answers worked out on paper, and shapes that chance seldom draws.

/// `case!(name, job => answer)`, where neither is built before it runs.
macro_rules! case {
    ($name:expr, $job:expr => $answer:expr) => {
        case!(Small, $name, $job => $answer)
    };
    ($size:ident, $name:expr, $job:expr => $answer:expr) => {
        Fixed { name: $name, size: Size::$size, build: Box::new(move || ($job, Some(bits(&$answer)))) }
    };
}

mod arg;
mod gathers;
mod reductions;
mod samples;
mod statistics;
mod sums;
mod topk;

use argreduce_core::{
    BinaryOp, DType, Direction, Element, Layout, NanPolicy, Norm, ReduceOp, TieBreak, bf16, f16,
};

use crate::array::{Array, from_float};
use crate::generate::{BINARY_OPS, Hostile, Values, noise, rows};
use crate::job::{Call, Family, Form, Gather, Job, Op, Over, Reduction, Round, Select, Summation};
use crate::oracle::output_types;

pub(crate) struct Fixed {
    pub(crate) name: &'static str,
    pub(crate) size: Size,
    /// The job and, unless it is left to the oracle, the bits of its result.
    pub(crate) build: Box<dyn Fn() -> (Job, Option<Vec<u64>>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Size {
    Small,
    /// Small, but its kernels are slow to compile. Without the giants, it runs on the device and one variant in turn.
    Costly,
    /// Runs on every variant, since variants may lower the limits that it tests.
    Giant,
    /// Runs on the device alone.
    GiantOnce,
    /// Runs on the device alone, which need not be able to hold it.
    IfItFits,
}

impl Size {
    pub(crate) fn is_small(self) -> bool {
        matches!(self, Self::Small | Self::Costly)
    }
}

pub(crate) fn cases(family: Family) -> Vec<Fixed> {
    let mut cases: Vec<_> = match family {
        Family::Arg => arg::cases(),
        Family::TopK => topk::cases(),
        Family::Reduce => {
            let arithmetic =
                statistics::cases().into_iter().chain(sums::cases()).map(|case| match case.size {
                    Size::Small => Fixed { size: Size::Costly, ..case },
                    _ => case,
                });
            reductions::cases().into_iter().chain(arithmetic).collect()
        }
        Family::Gather => return gathers::cases(),
        Family::Sample => return samples::cases(),
        Family::Custom => return Vec::new(),
        Family::Elementwise => return elementwise(),
    };
    cases.push(open(Size::Small, "a batch that varies", move || varying_batch(family)));
    cases
}

/// One plan and one workspace for several numbers of rows, which are long enough to need a workspace on a GPU.
fn varying_batch(family: Family) -> Job {
    let whole = noise(DType::I32, &[4, 20_000]);
    let with_rows = |rows| {
        let input =
            Array { layout: whole.layout.slice(0, rows, 1).expect("there are 4 rows"), ..whole.clone() };
        match family {
            Family::Arg => max().of(input),
            Family::TopK => Select { form: Form::Top(20), ..max() }.of(input),
            _ => reduce_along(1, ReduceOp::Sum, input),
        }
    };
    let mut job = Job { call: Call::Plan, ..with_rows(0..4) };
    job.rounds.extend([3..4, 1..4, 2..2, 0..4, 2..4].into_iter().flat_map(|rows| with_rows(rows).rounds));
    job
}

/// A case whose answer is left to the oracle.
fn open(size: Size, name: &'static str, job: impl Fn() -> Job + 'static) -> Fixed {
    Fixed { name, size, build: Box::new(move || (job(), None)) }
}

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

/// An argmax or a `sum` along axis 1 of enough to fill a large GPU, which may have kernels for just that.
fn full_devices(sum: bool) -> impl Iterator<Item = Fixed> {
    let shapes = [
        (DType::I8, [3, 7, 176_001]),
        (DType::Bf16, [3, 3, 88_001]),
        (DType::Bf16, [3, 7, 88_001]),
        (DType::F32, [3, 21, 44_001]),
        (DType::I8, [2, 550_007, 7]),
        (DType::Bf16, [1, 1_100_009, 3]),
        (DType::F32, [140_001, 37, 1]),
        (DType::F32, [40_001, 3, 1]),
        (DType::I8, [40_001, 33, 1]),
    ];
    shapes.into_iter().map(move |(dtype, shape)| {
        open(Size::GiantOnce, "a full device", move || match sum {
            true => reduce_along(1, ReduceOp::Sum, noise(dtype, &shape)),
            false => max().last().along(Some(1)).of(noise(dtype, &shape)),
        })
    })
}

fn elementwise() -> Vec<Fixed> {
    let (dividends, divisors) = (|| row(&[-7, 7, i32::MIN]), || row(&[2, -2, -1]));
    let mut cases = vec![
        case!("division floors", binary(BinaryOp::FloorDivide, dividends(), divisors()) => [-4, -4, i32::MIN]),
        case!("remainders", binary(BinaryOp::Remainder, dividends(), divisors()) => [1, -1, 0]),
        case!("vector body and tail", binary(BinaryOp::Shl, row(&[1; 67]), row(&[32; 67])) => [0; 67]),
    ];
    for (dtype, op) in [DType::I8, DType::U8].into_iter().flat_map(|dtype| BINARY_OPS.map(|op| (dtype, op))) {
        let side = move |shift: u32| Array::from_fn(dtype, &[1 << 16], |at| at as u64 >> shift);
        cases.push(open(Size::Small, "every pair of bytes", move || binary(op, side(8), side(0))));
    }
    cases
}

fn bits<T: Element>(elements: &[T]) -> Vec<u64> {
    elements.iter().map(|element| element.to_raw()).collect()
}

fn row<T: Element>(elements: &[T]) -> Array {
    Array::of(&[elements.len()], elements)
}

/// Zeros, and then the least positive value.
fn peak_last(dtype: DType, len: usize) -> Array {
    let layout = Layout::contiguous(&[len]).expect("the length is addressable");
    Array { layout, zeros: len - 1, ..Array::from_fn(dtype, &[1], |_| 1) }
}

fn over(axis: Option<isize>) -> Over {
    Over { axes: axis.map(|axis| vec![axis]), keepdim: false, nan: NanPolicy::Propagate, segments: None }
}

fn max() -> Select {
    Select { form: Form::Index, over: over(Some(-1)), direction: Direction::Max, tie: TieBreak::First }
}

fn min() -> Select {
    Select { direction: Direction::Min, ..max() }
}

impl Select {
    fn last(self) -> Self {
        Self { tie: TieBreak::Last, ..self }
    }

    fn ignoring(self) -> Self {
        Self { over: Over { nan: NanPolicy::Ignore, ..self.over }, ..self }
    }

    fn along(self, axis: Option<isize>) -> Self {
        Self { over: over(axis), ..self }
    }

    fn of(self, input: Array) -> Job {
        let [shape, _] = self.output_shapes(input.shape());
        job(Op::Select(self), Round::new(input, vec![blank(DType::I64, &shape)]))
    }
}

impl Job {
    fn under(mut self, mask: &[bool]) -> Self {
        self.rounds[0].mask = Some(row(mask));
        self
    }

    fn with_values(mut self) -> Self {
        let values = blank(self.input().dtype, self.output().shape());
        self.rounds[0].outputs.push(values);
        self
    }

    /// Changes a reduction, and asks it for an output of this type.
    fn changed(mut self, output: DType, change: impl FnOnce(&mut Reduction)) -> Self {
        let (Op::Reduce(reduction), [round]) = (&mut self.op, &mut self.rounds[..]) else {
            unreachable!("it is one run of a reduction")
        };
        change(reduction);
        round.outputs[0] = blank(output, &reduction.output_shape(round.input.dtype, round.input.shape()));
        self
    }

    fn giving(self, output: DType) -> Self {
        self.changed(output, |_| ())
    }
}

fn reduction(op: ReduceOp, axis: Option<isize>) -> Reduction {
    Reduction { op, correction: 0.0, summation: Summation::Default, over: over(axis) }
}

fn reduce(op: ReduceOp, input: Array) -> Job {
    reduce_along(0, op, input)
}

fn reduce_along(axis: usize, op: ReduceOp, input: Array) -> Job {
    let reduction = reduction(op, Some(axis as isize));
    let output = blank(output_types(op, input.dtype)[0], &reduction.output_shape(input.dtype, input.shape()));
    job(Op::Reduce(reduction), Round::new(input, vec![output]))
}

fn binary(op: BinaryOp, lhs: Array, rhs: Array) -> Job {
    let output = blank(lhs.dtype, lhs.shape());
    job(Op::Elementwise(op), Round { rhs: Some(rhs), ..Round::new(lhs, vec![output]) })
}

/// An output with no gaps.
fn blank(dtype: DType, shape: &[usize]) -> Array {
    Array::blank(dtype, Layout::contiguous(shape).expect("the shape is valid"), shape.iter().product())
}

fn job(op: Op, round: Round) -> Job {
    Job { op, call: Call::Method, rounds: vec![round] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::{Expected, expected};

    #[test]
    fn the_oracle_gives_the_answers_on_paper() {
        let families =
            [Family::Arg, Family::TopK, Family::Reduce, Family::Elementwise, Family::Gather, Family::Sample];
        for case in families.into_iter().flat_map(cases).filter(|case| case.size.is_small()) {
            let (job, Some(answer)) = (case.build)() else { continue };
            if job.input().zeros > 0 || job.input().layout.is_empty() {
                continue;
            }
            let value = |&bits| crate::array::to_float(job.output().dtype, bits);
            match &expected(&job.op, &job.rounds[0])[0] {
                Expected::Bits(bits) => assert_eq!(bits, &answer, "{}", case.name),
                Expected::Floats(floats) => {
                    assert!(floats.iter().zip(&answer).all(|(accept, bits)| accept.accepts(value(bits))));
                }
            }
        }
    }
}
