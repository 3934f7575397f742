//! Top-k: its order, data that crowds a radix selection, and shards.

use super::*;

pub(super) fn cases() -> Vec<Fixed> {
    [order(), crowded(), shards()].into_iter().flatten().collect()
}

fn top(k: usize) -> Select {
    Select { form: Form::Top(k), ..max() }
}

fn unsorted(k: usize) -> Select {
    Select { form: Form::Unsorted(k), ..max() }
}

fn order() -> Vec<Fixed> {
    let ties = || row(&[3_i64, 2, 3, 2, 1, 1]);
    let mut cases = vec![
        case!("top-k ties, first", top(3).of(ties()) => [0, 2, 1]),
        case!("top-k ties, last", top(3).last().of(ties()) => [2, 0, 3]),
        case!("unsorted ties, first", unsorted(3).of(ties()) => [0, 1, 2]),
        case!("unsorted ties, last", unsorted(3).last().of(ties()) => [0, 2, 3]),
        case!("unfilled places come last", unsorted(3).of(row(&[1, 9, 2])).under(&[true, false, true]) => [0, 2, -1_i64]),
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

/// More values fall in one bin of a histogram than any buffer of candidates holds.
fn crowded() -> Vec<Fixed> {
    let mut cases = Vec::new();
    for (name, values) in [
        ("a narrow range", Values::Narrow),
        ("a constant row", Values::Constant),
        ("an ascending row", Values::Ascending),
        ("a row of ties", Values::Small),
    ] {
        for select in [top(1000), top(40).last(), unsorted(3000).last()] {
            cases.push(open(Size::Small, name, move || {
                select.clone().of(rows(values, DType::F32, [1, 100_000]))
            }));
        }
    }
    let past_a_binding = || top(2000).of(peak_last(DType::F32, (1 << 25) + 1));
    cases.extend([
        open(Size::GiantOnce, "a long list of a long row", || top(100_000).of(noise(DType::F32, &[4_200_000]))),
        case!(GiantOnce, "top-k past binding limits", past_a_binding() => [1 << 25].into_iter().chain(0..1999).collect::<Vec<_>>()),
    ]);
    cases
}

fn shards() -> Vec<Fixed> {
    const FAR: i64 = 1 << 32;
    let shard = |k, offset: i64| Select { form: Form::TopShard { k, offset: offset as u64 }, ..max() };
    // The lists are merged from the last to the first.
    let pieces = |k, offset: i64, cuts: &[usize]| {
        let merges = (0..cuts.len()).rev().map(|last| [last + 1, last]).collect();
        Select { form: Form::TopShards { k, offset: offset as u64, cuts: cuts.into(), merges }, ..max() }
    };
    let sparse = move || {
        let smallest = Select { direction: Direction::Min, ..pieces(5, 1000, &[50, 100, 150]) };
        let mask: Vec<_> = (0..200).map(|index| [3, 60, 61, 199].contains(&index)).collect();
        smallest.of(Array::from_fn(DType::I32, &[200], |index| 500 - index as u64)).under(&mask)
    };
    let equal = || row(&[7.0_f32; 6]);
    vec![
        case!("a shard shorter than k", shard(4, FAR).of(row(&[1.0_f32, 2.0])) => [FAR + 1, FAR, -1, -1]),
        case!("an empty shard", shard(2, 7).of(row::<i16>(&[])) => [-1_i64; 2]),
        case!("no index plus an offset", sparse() => [1199_i64, 1061, 1060, 1003, -1]),
        case!("ties across shards, first", pieces(3, FAR - 2, &[1, 1, 4]).of(equal()) => [FAR - 2, FAR - 1, FAR]),
        case!("ties across shards, last", pieces(5, FAR - 2, &[1, 4]).last().of(equal()) => [3, 2, 1, 0, -1].map(|at| FAR + at)),
        case!("the worst value beats no index", pieces(2, 0, &[0, 1]).ignoring().of(row(&[NAN, -INF])) => [1, 0]),
    ]
}
