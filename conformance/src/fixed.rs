//! Inputs that have broken other libraries, with answers worked out on paper, and shapes that chance seldom draws.

use argreduce_core::{BinaryOp, DType, Direction, Element, Layout, NanPolicy, ReduceOp, TieBreak, f16};

use crate::array::{Array, from_float};
use crate::generate::{BINARY_OPS, noise};
use crate::job::{Call, Family, Form, Job, Op, Over, Reduction, Round, Select};

pub(crate) struct Fixed {
    pub(crate) name: &'static str,
    pub(crate) size: Size,
    /// The job and, unless it is left to the oracle, the bits of its result.
    pub(crate) build: Box<dyn Fn() -> (Job, Option<Vec<u64>>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Size {
    Small,
    /// Runs on every variant, since variants may lower the limits that it tests.
    Giant,
    /// Runs on the device alone.
    GiantOnce,
    /// Runs on the device alone, which need not be able to hold it.
    IfItFits,
}

pub(crate) fn cases(family: Family) -> Vec<Fixed> {
    let mut cases: Vec<_> = match family {
        Family::Arg => [small_arg(), giant_arg()].into_iter().flatten().chain(full_devices(false)).collect(),
        Family::TopK => topk(),
        Family::Reduce => {
            [reductions(), products(), segments()].into_iter().flatten().chain(full_devices(true)).collect()
        }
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

/// `case!(name, job => answer)`, where neither is built before it runs.
macro_rules! case {
    ($name:expr, $job:expr => $answer:expr) => {
        case!(Small, $name, $job => $answer)
    };
    ($size:ident, $name:expr, $job:expr => $answer:expr) => {
        Fixed { name: $name, size: Size::$size, build: Box::new(move || ($job, Some(bits(&$answer)))) }
    };
}

/// A case whose answer is left to the oracle.
fn open(size: Size, name: &'static str, job: impl Fn() -> Job + 'static) -> Fixed {
    Fixed { name, size, build: Box::new(move || (job(), None)) }
}

const NAN: f32 = f32::NAN;
const INF: f32 = f32::INFINITY;

fn small_arg() -> Vec<Fixed> {
    let payloads = || {
        let mut array = Array::of(&[1000], &[0.0_f32; 1000]);
        [13, 200, 777].into_iter().for_each(|at| array.set(at, 0x7fc0_0000 + at as u64));
        array
    };
    let transposed = || {
        let array = Array::of(&[2, 2], &[2.0_f32, 1.0, 0.0, 3.0]);
        Array { layout: array.layout.transpose(0, 1).expect("the rank is 2"), ..array }
    };
    let mut cases = vec![
        case!("NaN wins", max().of(row(&[1.0, NAN, 3.0])) => [1]),
        case!("NaN ignored", max().ignoring().of(row(&[1.0, NAN, 3.0])) => [2]),
        case!("NaN against infinity", max().of(row(&[INF, NAN])) => [1]),
        case!("NaN is not -inf", max().ignoring().of(row(&[NAN, -INF, NAN])) => [1]),
        case!("NaN payloads, first", max().of(payloads()) => [13]),
        case!("NaN payloads, last", max().last().of(payloads()) => [777]),
        case!("all -inf, first", max().of(row(&[-INF; 70])) => [0]),
        case!("all -inf, last", max().last().of(row(&[-INF; 70])) => [69]),
        case!("argmin of inf", min().of(row(&[INF])) => [0]),
        case!("all MIN, first", max().of(row(&[i64::MIN; 2])) => [0]),
        case!("all MIN, last", max().last().of(row(&[i64::MIN; 2])) => [1]),
        case!("tie by index", max().of(row(&[0.0_f32, 1.0, 1.0, 0.0])) => [1]),
        case!("zeros tie", max().of(row(&[-0.0_f32, 0.0])) => [0]),
        case!("flat index of a transpose", min().along(None).of(transposed()) => [1]),
        case!("index wider than the data", max().of(peak_last(DType::U8, 258)) => [257]),
        case!("axis of length 1", max().along(Some(0)).of(Array::of(&[1, 3], &[1.0_f32, 2.0, 3.0])) => [0; 3]),
        case!("empty batch", max().of(Array::of::<f32>(&[0, 163_840], &[])) => [0; 0]),
        case!("empty axis", max().along(Some(0)).of(Array::of::<f32>(&[0, 163_840], &[])) => [0; 0]),
    ];
    let repeats = || {
        let array = Array::of(&[1, 3], &[1_u8, 2, 0]);
        Array { layout: array.layout.broadcast(&[1000, 3]).expect("axis 0 has length 1"), ..array }
    };
    cases.push(case!("repeats, first", max().along(None).of(repeats()) => [1]));
    cases.push(case!("repeats, last", max().last().along(None).of(repeats()) => [2998]));
    // The first shard has the winner. The second has a loser of the other sign, or nothing.
    let halves = |packed| Select { form: Form::Shards { cuts: vec![2], packed }, ..max() };
    let (signs, negatives) = (|| row(&[-3.0_f32, 5.0, -3.0]), || row(&[-3.0_f32, -1.0, 9.0]));
    cases.extend([
        case!("a signed maximum of shards", halves(true).of(signs()) => [0x40a0_0000_ffff_fffe_i64]),
        case!("an empty shard loses", halves(false).of(negatives()).under(&[true, true, false]) => [1]),
        open(Size::Small, "nothing is left", move || min().of(negatives()).under(&[false; 3]).with_values()),
    ]);
    // Row r has equal peaks on both sides of 2^r.
    let seams = || {
        let peak = |at: usize| (at % (1 << 16) + 1).wrapping_sub(1 << (at >> 16)) < 2;
        Array::from_fn(DType::F32, &[16, 1 << 16], |at| f32::from(peak(at)).to_raw())
    };
    let powers = |less: i32| (0..16).map(|power| (1 << power) - less).collect::<Vec<_>>();
    cases.push(case!("ties across seams, first", max().of(seams()) => powers(1)));
    cases.push(case!("ties across seams, last", max().last().of(seams()) => powers(0)));
    // The rows are whole vectors apart, whole words apart, and neither.
    for width in [32, 36, 37] {
        cases.push(open(Size::Small, "columns that run backwards", move || {
            let array = noise(DType::I8, &[41, width]);
            max().along(Some(0)).of(Array { layout: array.layout.flip(0).expect("the rank is 2"), ..array })
        }));
    }
    cases
}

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

fn giant_arg() -> Vec<Fixed> {
    const ROWS: usize = 65536 * 256;
    let rising = |row: usize| u8::from(row.is_multiple_of(3));
    let pairs = move || {
        Array::from_fn(DType::F32, &[ROWS, 2], |at| f32::from(rising(at / 2) * (at % 2) as u8).to_raw())
    };
    let mut cases = vec![
        case!(GiantOnce, "grid limits", max().of(pairs()) => (0..ROWS).map(rising).collect::<Vec<_>>()),
        case!(Giant, "binding limits", max().of(peak_last(DType::F32, (1 << 25) + 1)) => [1 << 25]),
    ];
    if let Ok(len) = usize::try_from((1_u64 << 32) + 1) {
        cases
            .push(case!(IfItFits, "2^32 + 1 elements", max().of(peak_last(DType::U8, len)) => [1_u64 << 32]));
    }
    cases
}

fn topk() -> Vec<Fixed> {
    let (top, ties) = (|k| Select { form: Form::Top(k), ..max() }, || row(&[3_i64, 2, 3, 2, 1, 1]));
    let mut cases = vec![
        case!("top-k ties, first", top(3).of(ties()) => [0, 2, 1]),
        case!("top-k ties, last", top(3).last().of(ties()) => [2, 0, 3]),
        case!("top-k with NaN", top(4).of(row(&[-INF, NAN, INF, -NAN])) => [1, 3, 2, 0]),
        case!("top-k, NaN ignored", top(4).ignoring().of(row(&[-INF, NAN, INF, -NAN])) => [2, 0, 1, 3]),
        case!("top-k of a constant", top(5000).of(row(&[7_u8; 6000])) => (0..5000).collect::<Vec<_>>()),
    ];
    let padded = move || top(3).of(row(&[-3.0_f32, -1.0, -2.0, -7.0])).under(&[true, false, true, false]);
    cases.push(open(Size::Small, "padding ranks last", move || padded().with_values()));
    // Each value comes about 40 times, so ties straddle any k-th place.
    let scattered = || Array::from_fn(DType::Bf16, &[2, 10_007], |at| 0x3f00 + (at * at % 499) as u64);
    for k in [1024, 1025, 4097, 10_007] {
        cases.push(open(Size::Small, "a large k", move || top(k).last().of(scattered())));
    }
    for dtype in [DType::I8, DType::F32] {
        cases.push(open(Size::GiantOnce, "many short top-ks", move || top(3).of(noise(dtype, &[500, 1001]))));
    }
    cases
}

fn reductions() -> Vec<Fixed> {
    let ones = |rows| Array::from_fn(DType::F32, &[rows, 2], |_| 1.0_f32.to_raw());
    let far_from_zero = |rows: usize, first: f32| {
        let element =
            |at: usize| if at < 3 { first } else { 1e4 + ((at % 1009).pow(2) % 1009) as f32 / 300.0 };
        Array::from_fn(DType::F32, &[rows, 3], |at| element(at).to_raw())
    };
    let halves = || Array::of(&[4096, 2], &[f16::ONE; 8192]);
    vec![
        case!("maximum of zeros", reduce(ReduceOp::Max, row(&[-0.0_f32, 0.0])) => [0.0_f32]),
        case!("minimum of zeros", reduce(ReduceOp::Min, row(&[0.0_f32, -0.0])) => [-0.0_f32]),
        case!("nothing is left", reduce(ReduceOp::MinMax, row(&[NAN, 1.0])).under(&[false; 2]) => [INF, -INF]),
        case!("an excluded NaN", reduce(ReduceOp::Mean, row(&[NAN, 1.0, 2.0])).under(&[false, true, true]) => [1.5_f32]),
        open(Size::Small, "cancellation", || {
            reduce(ReduceOp::MeanVar, row(&[4.0, 7.0, 13.0, 16.0].map(|x| x + 1e9)))
        }),
        open(Size::Small, "a mean far above the spread", move || {
            reduce(ReduceOp::MeanVar, far_from_zero(500, 1e4))
        }),
        open(Size::Giant, "the same in long slices", move || {
            reduce(ReduceOp::MeanVar, far_from_zero(40_000, 1e4))
        }),
        open(Size::Giant, "and an outlier first", move || {
            reduce(ReduceOp::MeanVar, far_from_zero(40_000, 0.0))
        }),
        case!("half sums stall", reduce(ReduceOp::Sum, halves()) => [f16::from_f32(4096.0); 2]),
        case!(GiantOnce, "accurate on every axis", reduce(ReduceOp::Sum, ones(1 << 25)) => [33_554_432_f32; 2]),
    ]
}

fn products() -> Vec<Fixed> {
    let (least, least_64) = (f32::from_bits(1), f64::from_bits(1));
    let of = |input| reduce(ReduceOp::Prod, input);
    let counting = || row(&(0..60_u8).map(f32::from).collect::<Vec<_>>());
    // Each of `factors`, `times` times over.
    let repeated = |factors: &[f64], dtype, times| {
        let array = Array::from_fn(dtype, &[factors.len(), 1], |at| from_float(dtype, factors[at]));
        let layout = array.layout.broadcast(&[factors.len(), times]).expect("the last axis has length 1");
        let reduction = Reduction { op: ReduceOp::Prod, correction: 0.0, over: over(None) };
        job(Op::Reduce(reduction), Round::new(Array { layout, ..array }, vec![blank(dtype, &[])]))
    };
    let [huge, tiny] = [64, -64].map(|exponent| 2_f64.powi(exponent));
    let [vast, minute] = [1000, -1000].map(|exponent| 2_f64.powi(exponent));
    vec![
        case!("a lane overflows beside a zero", of(counting()) => [0.0_f32]),
        case!("lanes overflow and underflow apart", of(row(&[2.0_f32, 0.5].repeat(500))) => [1.0_f32]),
        case!("underflow beside an infinity", of(row(&[least, least, -INF])) => [-INF]),
        case!("a zero keeps its sign", of(row(&[f32::MAX, f32::MAX, -0.0])) => [-0.0_f32]),
        case!("an underflow keeps its sign", of(row(&[least, -least])) => [-0.0_f32]),
        case!("a subnormal factor", of(row(&[least, f32::MAX])) => [f32::from_bits(0x34ff_ffff)]),
        case!("a subnormal tie goes up to even", of(row(&[least, 1.5])) => [f32::from_bits(2)]),
        case!("a subnormal tie goes down to even", of(row(&[least_64, 2.5])) => [f64::from_bits(2)]),
        case!("half the least number", of(row(&[least, 0.5])) => [0.0_f32]),
        case!("a subnormal half", of(row(&[f16::from_bits(3), f16::from_f32(2.0)])) => [f16::from_bits(6)]),
        case!("the greatest number", of(row(&[f64::MAX, 4.0, 0.25])) => [f64::MAX]),
        case!(GiantOnce, "an exponent of 2^32", repeated(&[huge], DType::F32, 1 << 26) => [INF]),
        case!(GiantOnce, "an exponent of -2^32", repeated(&[tiny.powi(8)], DType::F64, 1 << 23) => [0.0]),
        case!(GiantOnce, "far out and back", repeated(&[vast, minute], DType::F64, 1 << 23) => [1.0]),
    ]
}

fn segments() -> Vec<Fixed> {
    let sums = |input: Array, offsets: &[u32]| {
        let mut job = reduce(ReduceOp::Sum, input);
        let Op::Reduce(reduction) = &mut job.op else { unreachable!("it is a sum") };
        reduction.over.segments = Some(offsets.len() - 1);
        job.rounds[0].outputs[0] =
            blank(job.rounds[0].outputs[0].dtype, &reduction.output_shape(job.rounds[0].input.shape()));
        job.rounds[0].offsets = Some(row(offsets));
        job
    };
    let skewed = || (0..5000).chain([290_000; 3000]).chain(290_000..=300_000).collect::<Vec<_>>();
    let jumbled = || (0..3000_u32).map(|at| at * at % 100_003).collect::<Vec<_>>();
    vec![
        case!("empty segments", sums(row(&[1, 2, 3]), &[0, 0, 2, 3, 3]) => [0_i64, 3, 3, 0]),
        open(Size::Small, "one long segment among short ones", move || {
            sums(noise(DType::I16, &[300_000, 2]), &skewed())
        }),
        open(Size::Small, "offsets that descend", move || sums(noise(DType::F32, &[90_000]), &jumbled())),
    ]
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
}

fn reduce(op: ReduceOp, input: Array) -> Job {
    reduce_along(0, op, input)
}

fn reduce_along(axis: usize, op: ReduceOp, input: Array) -> Job {
    let dtype = if op == ReduceOp::Sum && !input.dtype.is_float() { input.dtype.wide() } else { input.dtype };
    let reduction = Reduction { op, correction: 0.0, over: over(Some(axis as isize)) };
    let output = blank(dtype, &reduction.output_shape(input.shape()));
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
        let families = [Family::Arg, Family::TopK, Family::Reduce, Family::Elementwise];
        for case in families.into_iter().flat_map(cases).filter(|case| case.size == Size::Small) {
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
