//! Cases that are judged against each other, and need no peer.

use argreduce::{DType, Layout};
use harness::{Case, Op, Pattern, Size, workloads};

/// Each is named after what it varies, and then the workload that it comes from.
pub fn cases() -> Vec<Case> {
    let workloads = workloads(Size::Cpu);
    let named = |name: &str| workloads.iter().find(|case| case.name == name).expect("it is a workload");
    let reshaped = |case: &Case, name: String, shape: &[usize]| {
        let layout = Layout::contiguous(shape).expect("it fits");
        Case { name, storage: layout.len(), layout, ..case.clone() }
    };
    let mut cases = Vec::new();

    // Data that defeats a threshold, beside random data of the same type.
    let patterns = [
        ("random", Pattern::Random),
        ("ascending", Pattern::Ascending),
        ("constant", Pattern::Constant),
        ("ties", Pattern::TieHeavy),
    ];
    for case in workloads.iter().filter(|case| matches!(case.op, Op::TopK(_))) {
        for (name, pattern) in patterns {
            let name = format!("bf16-{name}-{}", case.name);
            cases.push(Case { name, pattern, dtype: DType::Bf16, ..case.clone() });
        }
    }

    // Rows that are 75 · 2^17 bytes apart all fall in the same sets of a cache.
    for width in [1280, 1281] {
        let case = Case { dtype: DType::F64, ..named("columns").clone() };
        cases.push(reshaped(&case, format!("stride-{width}"), &[100, 960, width]));
    }

    // The first axis ten times as long, with both sizes out of cache.
    for case in ["flat-f32", "classes-10", "columns", "sum-flat-f32"].map(named) {
        let mut shape = case.layout.shape().to_vec();
        shape[0] *= 10;
        cases.push(reshaped(case, format!("tenfold-{}", case.name), &shape));
    }
    cases
}
