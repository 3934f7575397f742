//! Cases beyond `cases.tsv`, which are judged against each other: top-k and exact sums on awkward data, growth with size, and a
//! stride that is a power of two.

use argreduce_core::{DType, Layout};

use crate::{Case, Op, Pattern, Size, workloads};

pub(crate) fn variations(size: Size) -> Vec<Case> {
    let workloads = workloads(size);
    let reshaped = |like: &str, name: String, shape: &[usize]| {
        let like = workloads.iter().find(|case| case.name == like).expect("it is a workload");
        let layout = Layout::contiguous(shape).expect("it fits");
        Case { name, storage: layout.len(), layout, ..like.clone() }
    };
    let mut cases = vec![reshaped("topk-decode", "topk-one".into(), &[1, 151_936])];
    let patterns = [
        ("random", Pattern::Random),
        ("ascending", Pattern::Ascending),
        ("constant", Pattern::Constant),
        ("ties", Pattern::TieHeavy),
    ];
    for case in workloads.iter().filter(|case| case.name.starts_with("topk-")) {
        for (variation, pattern) in patterns {
            let name = format!("{}/bf16/{variation}", case.name);
            cases.push(Case { name, dtype: DType::Bf16, pattern, ..case.clone() });
        }
    }
    cases.extend(workloads.iter().flat_map(awkward));
    // Both sizes are out of cache.
    for scale in [1, 10] {
        cases.push(reshaped("flat-f32", format!("growth/flat/{scale}x"), &[scale * 50_000_000]));
        cases.push(reshaped("columns", format!("growth/columns/{scale}x"), &[scale * 5000, 10_000]));
    }
    for scale in [1, 10] {
        let case = reshaped("sum-columns", format!("growth/batchnorm/{scale}x"), &[scale * 2000, 512, 7, 7]);
        cases.push(Case { axes: vec![0, 2, 3], ..case });
    }
    // Rows that are 75 · 2^17 bytes apart all fall in the same sets of a cache.
    for width in [1280, 1281] {
        let case = reshaped("columns", format!("stride/{width}"), &[100, 960, width]);
        cases.push(Case { dtype: DType::F64, ..case });
    }
    cases
}

/// A workload on data that is made to defeat it, as `WORKLOAD/PATTERN`.
fn awkward(case: &Case) -> Vec<Case> {
    // The elements from one slice's first to the next slice's, along the reduced axis.
    let span = || case.reduced_len() * case.layout.strides()[case.axes[0]].unsigned_abs();
    let patterns = match case.op {
        // These have the other patterns in `bf16`, which has no narrow range.
        Op::TopK(_) if case.name.starts_with("topk-") => vec![("narrow", Pattern::Narrow)],
        Op::TopK(_) if case.sorted => vec![
            ("narrow", Pattern::Narrow),
            ("ascending", Pattern::Sawtooth(span())),
            ("constant", Pattern::Constant),
            ("ties", Pattern::TieHeavy),
        ],
        _ if case.is_float_sum() && case.input_bytes() >= 64 << 20 => {
            vec![("exponents", Pattern::Exponents), ("cancelling", Pattern::Cancelling(span() / 2))]
        }
        _ => vec![],
    };
    let varied = |(name, pattern)| Case { name: format!("{}/{name}", case.name), pattern, ..case.clone() };
    patterns.into_iter().map(varied).collect()
}
