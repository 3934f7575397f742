//! Sampling. The tokens of the pinned cases are part of the format.

use super::*;
use crate::job::{Sample, Setting};

/// The temperature, min-p, top-k and top-p.
type Filters = (f32, f32, u64, f32);

const PLAIN: Filters = (1.0, 0.0, 0, 1.0);

pub(super) fn cases() -> Vec<Fixed> {
    let pinned = |filters| {
        draw(
            repeated(&(0..1000).map(|at| (at * 37 % 101) as f32 / 16.0 - 3.0).collect::<Vec<_>>(), 6),
            filters,
        )
    };
    let many = |logits: &[f32], filters| draw(repeated(logits, 40), filters);
    let long = |values, dtype, filters| draw(rows(values, dtype, [3, 70_001]), filters);
    vec![
        case!("pinned, with no filter", pinned(PLAIN) => [581_i64, 696, 743, 210, 892, 775]),
        case!("pinned, with top-k", pinned((0.7, 0.0, 40, 1.0)) => [494_i64, 696, 191, 535, 232, 60]),
        case!("pinned, with top-p", pinned((1.5, 0.0, 0, 0.9)) => [193_i64, 696, 403, 769, 892, 368]),
        case!("pinned, with all filters", pinned((0.8, 0.3, 120, 0.6)) => [494_i64, 696, 191, 382, 232, 150]),
        case!("top-k keeps no ties", many(&[3.0, 5.0, 5.0], (1.0, 0.0, 1, 1.0)) => [1_i64; 40]),
        case!("top-p keeps at least one", many(&[0.0, 0.1, 0.1], (1.0, 0.0, 0, 1e-9)) => [1_i64; 40]),
        case!("-∞ is never drawn", many(&[-INF, f32::MIN, -INF], (f32::MAX, 0.0, 2, 1.0)) => [1_i64; 40]),
        case!("a NaN breaks the row", many(&[1.0, INF, NAN, NAN], PLAIN) => [2_i64; 40]),
        case!("so does +∞", many(&[1.0, INF, INF], PLAIN) => [1_i64; 40]),
        case!("nothing is left", draw(row(&[1.0_f32, 2.0]), PLAIN).under(&[false; 2]) => [-1_i64]),
        open(Size::Small, "top-p keeps none too many", move || many(&[1.0; 4], (1.0, 0.0, 0, 0.5))),
        open(Size::Small, "min-p comes after the temperature", move || {
            many(&[2.0, 0.0, -3.0], (2.0, 0.2, 0, 1.0))
        }),
        open(Size::Small, "huge equal logits", move || {
            many(&[3e38, -3e38, 3e38, 2.9e38], (1e-3, 0.0, 0, 0.9))
        }),
        open(Size::Small, "subnormal logits", move || many(&[1e-45, -0.0, 3e-45, 0.0], (1e-45, 0.0, 3, 0.9))),
        open(Size::Small, "the k-th is a zero", move || {
            many(&[0.0, -1e-40, -0.0, 1e-40, 0.0, 0.0], (1.0, 0.0, 4, 1.0))
        }),
        open(Size::Costly, "a long flat row", move || long(Values::Numbers, DType::F32, (20.0, 0.0, 0, 0.3))),
        open(Size::Costly, "a long row of ties", move || {
            long(Values::Constant, DType::Bf16, (1.0, 0.0, 50_000, 0.5))
        }),
        open(Size::Costly, "a long row that ascends", move || {
            long(Values::Ascending, DType::F16, (0.8, 1e-3, 50, 0.9))
        }),
    ]
}

fn repeated(logits: &[f32], times: usize) -> Array {
    Array::of(&[times, logits.len()], &logits.repeat(times))
}

/// Step 3 of the seed 7.
fn draw(input: Array, (temperature, min_p, top_k, top_p): Filters) -> Job {
    let sample = Sample { has_status: false, over: over(Some(-1)) };
    let settings =
        [7, 3, top_k, temperature.to_raw(), min_p.to_raw(), top_p.to_raw()].map(Setting::Scalar).into();
    let output = blank(DType::I64, &sample.rows(input.shape()));
    job(Op::Sample(sample), Round { settings, ..Round::new(input, vec![output]) })
}
