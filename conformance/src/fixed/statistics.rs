//! Variances, norms, logsumexp and the statistics of integers. An inexact one is left to the oracle's bounds.

use ReduceOp::{LogSumExp, Mean, MeanVar, Std, Var};

use super::*;

const TWO_NORM: ReduceOp = ReduceOp::Norm(Norm::Two);
const INF_NORM: ReduceOp = ReduceOp::Norm(Norm::Inf);

pub(super) fn cases() -> Vec<Fixed> {
    let of = |name, op, input: Array| open(Size::Small, name, move || reduce(op, input.clone()));
    let far_from_zero = |rows: usize, first: f32| {
        let element =
            |at: usize| if at < 3 { first } else { 1e4 + ((at % 1009).pow(2) % 1009) as f32 / 300.0 };
        reduce(MeanVar, Array::from_fn(DType::F32, &[rows, 3], |at| element(at).to_raw()))
    };
    let rising = || Array::from_fn(DType::F32, &[1 << 20], |at| (at as f32 / 65_536.0).to_raw());
    let subnormals = row(&[0x60_0000, 0x70_0000, 0x50_0000].map(f32::from_bits));
    vec![
        of("cancellation", MeanVar, row(&[4.0, 7.0, 13.0, 16.0].map(|x| x + 1e9))),
        open(Size::Small, "a mean far above the spread", move || far_from_zero(500, 1e4)),
        open(Size::Giant, "the same in long slices", move || far_from_zero(40_000, 1e4)),
        open(Size::Giant, "and an outlier first", move || far_from_zero(40_000, 0.0)),
        of("squares overflow", Std, row(&[1e20_f32, 3e20])),
        of("squares underflow", Std, row(&[1e-30_f32, 3e-30])),
        of("differences overflow", Std, row(&[f32::MAX, f32::MIN, 0.0])),
        of("squares overflow", TWO_NORM, row(&[3e25_f32, 4e25])),
        of("squares underflow", TWO_NORM, row(&[3e-25_f32, 4e-25])),
        of("subnormals count", TWO_NORM, subnormals),
        of("equal elements", Var, row(&[0.1_f32; 1001])),
        of("an infinite element", Var, row(&[1.0, INF])),
        of("a lane sees only -inf", LogSumExp, row(&[&[-INF; 4998][..], &[1.0, 2.0]].concat())),
        of("a row of -inf", LogSumExp, row(&[-INF; 300])),
        of("two infinities", LogSumExp, row(&[INF, 1.0, INF])),
        open(Size::GiantOnce, "the maximum changes at every step", move || reduce(LogSumExp, rising())),
        of("an integer mean", Mean, row(&[100_i8, 101])),
        of("a mean past 64 bits", Mean, row(&[u64::MAX; 5])),
        of("integers that differ past 53 bits", Var, row(&[i64::MAX, i64::MAX - 1])),
        open(Size::Small, "the widest spread", || {
            reduce(Std, row(&[i64::MAX, i64::MIN].repeat(300))).giving(DType::F32)
        }),
        case!("the largest magnitude", reduce(INF_NORM, row(&[2.0_f32, -3.0, -0.0])) => [3.0_f32]),
        case!("a subnormal magnitude", reduce(INF_NORM, row(&[f16::from_bits(0x8001)])) => [2_f32.powi(-24)]),
        case!("the norm of nothing", reduce(INF_NORM, row::<f32>(&[])) => [0.0_f32]),
    ]
}
