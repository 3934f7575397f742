//! Argmax and argmin.

use super::*;

pub(super) fn cases() -> Vec<Fixed> {
    [small_arg(), giant_arg()].into_iter().flatten().chain(full_devices(false)).collect()
}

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
