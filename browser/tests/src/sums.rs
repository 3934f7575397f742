//! Exact sums have the same bits here as everywhere else. The answers were computed with Python's `fractions`.

use argreduce::wgpu::Wgpu;
use argreduce::{Element, ReduceOp, ReduceOptions, Tensor, bf16};

use crate::support::baseline;
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] = tests![sums: of_real_bf16_logits, of_real_f32_logits];

const VOCABULARY: usize = 50_257;

/// The `rows` that a sample ends with.
fn logits<T: Element>(file: &[u8], rows: usize, gpu: &Wgpu) -> argreduce::Result<Tensor<T, Wgpu>> {
    Tensor::from_bytes(&file[file.len() - rows * VOCABULARY * size_of::<T>()..], &[rows, VOCABULARY], gpu)
}

/// The bits of each row's result as `f32`, and then those of the whole tensor's.
async fn bits<T: Element>(logits: &Tensor<T, Wgpu>, op: ReduceOp) -> Outcome<Vec<u32>> {
    let mut results = logits.reduce::<f32>(op, -1)?.to_vec_async().await?;
    results.extend(logits.reduce::<f32>(op, ReduceOptions::all())?.to_vec_async().await?);
    Ok(results.into_iter().map(f32::to_bits).collect())
}

async fn of_real_bf16_logits() -> Outcome {
    let file = include_bytes!("../../../samples/logits-bf16.safetensors");
    let logits = logits::<bf16>(file, 5, &baseline().await?)?;
    let sums = [0xc9ea_39e8, 0xca7f_758a, 0xca5f_08da, 0xca8c_183a, 0xca90_37a8, 0xcb91_8764];
    let means = [0xc218_b7af, 0xc2a6_8fc3, 0xc291_6ba4, 0xc2b6_af93, 0xc2bc_0fdf, 0xc297_d157];
    assert_eq!(bits(&logits, ReduceOp::Sum).await?, sums);
    assert_eq!(bits(&logits, ReduceOp::Mean).await?, means);
    Ok(())
}

async fn of_real_f32_logits() -> Outcome {
    let logits = logits::<f32>(include_bytes!("../../../samples/logits-f32.npy"), 2, &baseline().await?)?;
    assert_eq!(bits(&logits, ReduceOp::Sum).await?, [0xca7f_759e, 0xca5f_08d3, 0xcaef_3f38]);
    assert_eq!(bits(&logits, ReduceOp::Mean).await?, [0xc2a6_8fd0, 0xc291_6ba0, 0xc29b_fdb8]);
    Ok(())
}
