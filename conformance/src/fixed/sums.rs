//! Float sums and means: their rounding, their range, and the words of a shard.

use super::*;

pub(super) fn cases() -> Vec<Fixed> {
    [rounding(), range(), long_slices(), words()].into_iter().flatten().collect()
}

fn sum<T: Element>(terms: &[T]) -> Job {
    reduce(ReduceOp::Sum, row(terms))
}

fn mean<T: Element>(terms: &[T]) -> Job {
    reduce(ReduceOp::Mean, row(terms))
}

fn two(exponent: i32) -> f32 {
    2_f64.powi(exponent) as f32
}

const LEAST: f32 = f32::from_bits(1);

fn rounding() -> Vec<Fixed> {
    let (bf16s, f16s) =
        (|terms: [f32; 3]| terms.map(bf16::from_f32), |terms: [f32; 3]| terms.map(f16::from_f32));
    vec![
        case!("a tie goes down to even", sum(&[1.0, two(-24)]) => [1.0_f32]),
        case!("a tie goes up to even", sum(&[1.0 + two(-23), two(-24)]) => [1.0 + two(-22)]),
        case!("rounding twice", sum(&[1.0, two(-24), two(-100)]) => [1.0 + two(-23)]),
        case!("just below a tie", sum(&[1.0 + two(-23), two(-24), -LEAST]) => [1.0 + two(-23)]),
        case!("a tie below a power of two", sum(&[1.0, -two(-25), -LEAST]) => [1.0 - two(-24)]),
        case!("rounding twice in f64", sum(&[1.0, f64::EPSILON / 2.0, f64::from_bits(1)]) => [1.0 + f64::EPSILON]),
        case!("bf16 is rounded once", sum(&bf16s([1.0, two(-8), two(-100)])).giving(DType::Bf16) => [0x3f81_u16]),
        case!("f16 is rounded once", sum(&f16s([2048.0, 1.0, two(-24)])).giving(DType::F16) => [0x6801_u16]),
        case!("f32 as f64", sum(&[1.0, two(-53), LEAST]).giving(DType::F64) => [1.0 + f64::EPSILON]),
        case!("a mean of f32 as f64", mean(&[LEAST, 0.0, 0.0]).giving(DType::F64) => [f64::from(LEAST) / 3.0]),
        case!("a mean on a tie", mean(&[1.0, 1.0 + two(-23)]) => [1.0_f32]),
        case!("a mean just above a tie", mean(&[3.0, 3.0 * two(-24), LEAST]) => [1.0 + two(-23)]),
        case!("small terms vanish", sum(&[1e30_f32, 1.0, -1e30]) => [1.0_f32]),
        case!("a half total leaves its type", sum(&[f16::from_f32(100.0); 700]) => [70_000_f32]),
        case!("a bf16 total stalls", sum(&[bf16::ONE; 1001]) => [1001_f32]),
        case!("an excluded NaN", mean(&[NAN, 1.0, 2.0]).under(&[false, true, true]) => [1.5_f32]),
    ]
}

fn range() -> Vec<Fixed> {
    vec![
        case!("overflow on the way", sum(&[3e38_f32, -3e38].repeat(3)) => [0.0_f32]),
        case!("overflow on the way in f64", sum(&[1e308, 1e308, -1e308]) => [1e308]),
        case!("a tie that overflows", sum(&[f32::MAX, two(103)]) => [INF]),
        case!("just short of overflow", sum(&[f32::MAX, two(103), -LEAST]) => [f32::MAX]),
        case!("the sum overflows, the mean doesn't", mean(&[1e38_f32; 4]) => [1e38_f32]),
        case!("the least mean", mean(&[f32::MIN; 2]) => [f32::MIN]),
        case!("cancellation to a subnormal", sum(&[1.0, 3.0 * LEAST, -1.0, -LEAST]) => [2.0 * LEAST]),
        case!("a subnormal mean on a tie", mean(&[3.0 * LEAST, 0.0]) => [2.0 * LEAST]),
        case!("negative zeros", sum(&[-0.0_f32; 37]) => [-0.0_f32]),
        case!("both zeros", sum(&[-0.0_f32, 0.0, -0.0]) => [0.0_f32]),
        case!("a true zero", mean(&[-1.0_f32, 1.0, -0.0]) => [0.0_f32]),
        case!("no term", sum(&[-0.0_f32]).under(&[false]) => [0.0_f32]),
        case!("an excluded zero", sum(&[-0.0_f32, 0.0]).under(&[true, false]) => [-0.0_f32]),
        case!("a mean that rounds to zero", mean(&[-LEAST, 0.0, 0.0]) => [-0.0_f32]),
        case!("compensation meets an infinity", sum(&[vec![1.0; 50_000], vec![INF]].concat()) => [INF]),
        case!("overflow beside an infinity", sum(&[f32::MAX, f32::MAX, -INF]) => [-INF]),
        case!("opposite infinities", sum(&[INF, -INF]) => [0x7fc0_0000_u32]),
        case!("a NaN is canonical", mean(&[f64::from_bits(!0)]) => [0x7ff8_0000_0000_0000_u64]),
    ]
}

fn long_slices() -> Vec<Fixed> {
    let ones =
        |dtype, rows| reduce(ReduceOp::Sum, Array::from_fn(dtype, &[rows, 2], |_| from_float(dtype, 1.0)));
    let fast = move |dtype, rows| ones(dtype, rows).changed(dtype, |sum| sum.summation = Summation::Fast);
    let mut cases = vec![
        case!("half sums stall", fast(DType::F16, 4096) => [f16::from_f32(4096.0); 2]),
        case!(GiantOnce, "accurate on every axis", fast(DType::F32, 1 << 25) => [33_554_432_f32; 2]),
        case!(GiantOnce, "a count past 2^24", mean(&vec![1e33_f32; (1 << 24) + 3]) => [1e33_f32]),
    ];
    // Each starts with the same row.
    for batch in [1, 64] {
        cases.push(open(Size::Small, "bits depend on the batch", move || {
            reduce_along(1, ReduceOp::Sum, rows(Values::Numbers, DType::Bf16, [batch, 5000]))
        }));
    }
    for (dtype, shape) in [(DType::F32, [1, 200_001]), (DType::F64, [2, 30_001]), (DType::F32, [9001, 7])] {
        cases.push(open(Size::Small, "every exponent cancels", move || {
            reduce_along(1, ReduceOp::Sum, rows(Values::Hostile(Hostile::Cancelling), dtype, shape))
        }));
    }
    cases
}

/// These pin the stable format of a shard's total.
fn words() -> Vec<Fixed> {
    const ONES: i64 = 0xff_ffff;
    let words = |job: Job| job.changed(DType::I64, |sum| sum.summation = Summation::Words);
    let shards = |job: Job| job.changed(DType::F32, |sum| sum.summation = Summation::Shards(vec![1, 1, 2]));
    let in_f64 = || {
        let mut words = [0_i64; 94];
        (words[0], words[44], words[87], words[89]) = (1, 1 << 18, 1 << 9, 3);
        words
    };
    let specials = || sum(&[NAN, INF, INF, -INF, -INF, -INF, -0.0, -0.0, -0.0, -0.0, 0.0, 5.0 * LEAST]);
    vec![
        case!("the words of 1.5", words(sum(&[1.0_f32, 0.5])) => [0_i64, 0, 0, 0, 0, 0, 48, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0]),
        case!("the words of -1 in f16", words(sum(&[-f16::ONE])) =>
            [0, 0, 0, 0, 0, 0, ONES - 31, ONES, ONES, ONES, ONES, ONES, -1, 1, 0, 0, 0, 0]),
        case!("the words of the greatest f32", words(sum(&[f32::MAX])) =>
            [0_i64, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff_e000, 0x1fff, 0, 1, 0, 0, 0, 0]),
        case!("the counts of special terms", words(specials()) => [5_i64, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 12, 1, 2, 3, 4]),
        case!("the words of f64", words(sum(&[f64::from_bits(1), 1.0, 2_f64.powi(1023)])) => in_f64()),
        case!("shards round once", shards(sum(&[1.0, two(-24), two(-100)])) => [1.0 + two(-23)]),
        case!("shards of negative zeros", shards(mean(&[-0.0_f32; 3])) => [-0.0_f32]),
    ]
}
