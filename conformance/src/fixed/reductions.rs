//! Extremes, products and segments.

use super::*;

pub(super) fn cases() -> Vec<Fixed> {
    [extremes(), products(), segments()].into_iter().flatten().chain(full_devices(true)).collect()
}

fn extremes() -> Vec<Fixed> {
    vec![
        case!("maximum of zeros", reduce(ReduceOp::Max, row(&[-0.0_f32, 0.0])) => [0.0_f32]),
        case!("minimum of zeros", reduce(ReduceOp::Min, row(&[0.0_f32, -0.0])) => [-0.0_f32]),
        case!("nothing is left", reduce(ReduceOp::MinMax, row(&[NAN, 1.0])).under(&[false; 2]) => [INF, -INF]),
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
        let reduction = reduction(ReduceOp::Prod, None);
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
        case!("a subnormal half", of(row(&[f16::from_bits(3), f16::from_f32(2.0)])).giving(DType::F16) => [f16::from_bits(6)]),
        case!("the greatest number", of(row(&[f64::MAX, 4.0, 0.25])) => [f64::MAX]),
        case!(GiantOnce, "an exponent of 2^32", repeated(&[huge], DType::F32, 1 << 26) => [INF]),
        case!(GiantOnce, "an exponent of -2^32", repeated(&[tiny.powi(8)], DType::F64, 1 << 23) => [0.0]),
        case!(GiantOnce, "far out and back", repeated(&[vast, minute], DType::F64, 1 << 23) => [1.0]),
    ]
}

fn segments() -> Vec<Fixed> {
    let sums = |input: Array, offsets: &[u32]| {
        let (output, segments) = (input.dtype.wide(), Some(offsets.len() - 1));
        let mut job = reduce(ReduceOp::Sum, input).changed(output, |sum| sum.over.segments = segments);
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
