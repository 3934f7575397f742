//! The next tokens of a language model, from real `bf16` logits, on the browser's GPU. `index.html` calls this.

use argreduce::{ArgOptions, Backend, Device, Tensor, TieBreak, bf16};
use safetensors::SafeTensors;
use wasm_bindgen::prelude::*;

/// What the page shows.
#[wasm_bindgen(getter_with_clone)]
pub struct Tokens {
    pub device: String,
    /// The best token of each row, with ties to the first and to the last.
    pub first: Vec<u32>,
    pub last: Vec<u32>,
    /// The `k` best tokens of each row, row after row.
    pub best: Vec<i64>,
}

/// Reduces the tensor `logits` of a safetensors file.
#[wasm_bindgen]
pub async fn next_tokens(file: Vec<u8>, k: usize) -> Result<Tokens, JsError> {
    let device = Device::wgpu_async().await?;
    let stored = SafeTensors::deserialize(&file)?.tensor("logits")?;
    let logits = Tensor::<bf16>::from_bytes(stored.data(), stored.shape(), &device)?;

    // These calls only queue their work.
    let first = logits.argmax_with::<u32>(&ArgOptions::axis(-1))?;
    let last = logits.argmax_with::<u32>(&ArgOptions::axis(-1).tie(TieBreak::Last))?;
    let (_, best) = logits.topk(k, -1)?;

    Ok(Tokens {
        device: device.describe(),
        first: first.to_vec_async().await?,
        last: last.to_vec_async().await?,
        best: best.to_vec_async().await?,
    })
}
