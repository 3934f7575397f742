//! `take_along_axis` and `log_softmax_at`.

use super::*;

pub(super) fn cases() -> Vec<Fixed> {
    let (take, log_softmax) = (|input, at| gather(false, input, at), |input, at| gather(true, input, at));
    vec![
        case!("no index is not id 0", take(row(&[5_u32, 6]), row(&[1_i64, -1, 2, 0])) => [6, !0, !0, 5_u32]),
        case!("an index past 32 bits", take(row(&[5.0_f32]), row(&[1_i64 << 32, 0])) => [NAN, 5.0]),
        case!("a missing bool", take(row(&[true]), row(&[0_u8, 255])) => [true, false]),
        case!("nothing to take", take(row::<i8>(&[]), row(&[0_u16])) => [-1_i8]),
        open(Size::Small, "the maximum is added back too early", move || {
            log_softmax(row(&[2_f32.powi(27); 3]), row(&[0, 2, 3]))
        }),
        open(Size::Small, "an excluded token", move || {
            log_softmax(row(&[1.0, NAN, 2.0]), row(&[0, 1, 2, -1])).under(&[true, false, true])
        }),
        open(Size::Small, "a certain token", move || log_softmax(row(&[-INF, 3.0, -INF]), row(&[1, 0]))),
        open(Size::Small, "an infinite logit", move || log_softmax(row(&[INF, 3.0]), row(&[0, 1]))),
        open(Size::Small, "no possible token", move || log_softmax(row(&[-INF; 2]), row(&[0]))),
    ]
}

fn gather(log_softmax: bool, input: Array, indices: Array) -> Job {
    let (count, output) = (indices.layout.len(), blank(input.dtype, indices.shape()));
    let round = Round { indices: Some(indices), ..Round::new(input, vec![output]) };
    Job { call: Call::Plan, ..job(Op::Gather(Gather { log_softmax, count, over: over(Some(0)) }), round) }
}
