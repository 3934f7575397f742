//! A decode loop on a captured CUDA graph, with a grammar's mask and one read-back a step.
//!
//! It needs an NVIDIA GPU: `cargo run --features cuda --example greedy_decode`.

use argreduce::cuda::Cuda;
use argreduce::{ArgOptions, GreedyPlan, NanPolicy, Tensor, bf16};

const BATCH: usize = 4;
const VOCABULARY: usize = 151_936;

/// Stands for the model: it likes best the token after the last one, and next best the one after that.
fn forward(last_tokens: &[u32]) -> Vec<bf16> {
    let mut logits = vec![bf16::ZERO; BATCH * VOCABULARY];
    for (row, &last) in logits.chunks_mut(VOCABULARY).zip(last_tokens) {
        row[(last as usize + 1) % VOCABULARY] = bf16::from_f32(2.0);
        row[(last as usize + 2) % VOCABULARY] = bf16::ONE;
    }
    logits
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cuda = Cuda::new(0)?;
    let mut logits = Tensor::<bf16, _>::zeros(&[BATCH, VOCABULARY], &cuda)?;
    // One bit for each token, shared by all rows here.
    let mut allowed = Tensor::<u32, _>::zeros(&[VOCABULARY / 32], &cuda)?;
    // An engine's own kernels would set this on an error.
    let status = Tensor::<u32, _>::zeros(&[], &cuda)?;

    let options = ArgOptions::axis(-1).nan(NanPolicy::Ignore);
    let plan = GreedyPlan::new(&cuda, logits.layout().masked().bits(), &options)?;
    let (mut pairs, mut workspace) = (Tensor::zeros(plan.output_shape(), &cuda)?, plan.workspace()?);
    let graph = cuda.capture(|| {
        plan.run(logits.masked().bits(&allowed), &status, &mut pairs.view_mut()?, &mut workspace)
    })?;
    println!("{} node, kernel {}", graph.nodes(), plan.kernel());

    let mut tokens = [10, 2000, 50_001, 151_900];
    for step in 0..8 {
        // The grammar wants even and odd tokens in turn.
        let parity = step % 2;
        allowed.view_mut()?.copy_from_slice(&[0x5555_5555 << parity; VOCABULARY / 32])?;
        logits.view_mut()?.copy_from_slice(&forward(&tokens))?;
        graph.launch()?;

        for (token, &[next, status]) in tokens.iter_mut().zip(pairs.to_vec()?.as_chunks().0) {
            if status != 0 {
                return Err(format!("step {step} failed with status {status}").into());
            }
            assert_eq!(next, *token + if (*token + 1) % 2 == parity { 1 } else { 2 });
            *token = next;
        }
        println!("step {step}: {tokens:?}");
    }
    Ok(())
}
