//! Cases beyond `cases.tsv`: top-k on awkward data, growth with size, and a stride that is a power of two.

use argreduce_core::{DType, Layout};
use harness::{Case, Pattern, Result, Size, workloads};

pub fn cases() -> Result<Vec<Case>> {
    let workloads = workloads(Size::Gpu);
    let reshaped = |like: &str, name: &str, shape: &[usize]| -> Result<Case> {
        let like = workloads.iter().find(|case| case.name == like).ok_or("a workload is missing")?;
        let layout = Layout::contiguous(shape)?;
        Ok(Case { name: name.into(), storage: layout.len(), layout, ..like.clone() })
    };
    let mut cases = vec![reshaped("topk-decode", "topk-one", &[1, 151_936])?];
    let patterns = [
        ("random", Pattern::Random),
        ("ascending", Pattern::Ascending),
        ("constant", Pattern::Constant),
        ("ties", Pattern::TieHeavy),
    ];
    for case in workloads.iter().filter(|case| case.name.starts_with("topk")) {
        for (variation, pattern) in patterns {
            let name = format!("{}/bf16/{variation}", case.name);
            cases.push(Case { name, dtype: DType::Bf16, pattern, ..case.clone() });
        }
    }
    for scale in [1, 10] {
        cases.push(reshaped("flat-f32", &format!("growth/flat/{scale}x"), &[scale * 50_000_000])?);
        cases.push(reshaped("columns", &format!("growth/columns/{scale}x"), &[scale * 5000, 10_000])?);
    }
    for width in [1280, 1281] {
        let case = reshaped("columns", &format!("stride/{width}"), &[100, 960, width])?;
        cases.push(Case { dtype: DType::F64, ..case });
    }
    Ok(cases)
}
