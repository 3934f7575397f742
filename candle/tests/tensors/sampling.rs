//! Draws, held to the tokens that argreduce's manual and examples give.

use argreduce_candle::{Sampling, TensorExt};
use candle_core::{DType, Device, Result, Tensor};

use crate::support::{assert_holds, assert_near, elements};

on_each_device! {
    three_requests_give_the_tokens_of_sampled_decode,
    each_setting_gives_the_tokens_of_the_definition,
    logprobs_are_those_of_the_tokens,
}

/// 32 rows of a language model's logits.
fn real_logits(device: &Device) -> Result<Tensor> {
    let stored = include_bytes!("../../../samples/logits-bf16.safetensors");
    Ok(candle_core::safetensors::load_buffer(stored, device)?["logits"].clone())
}

/// The requests and the tokens are those of argreduce's `examples/sampled_decode.rs`.
fn three_requests_give_the_tokens_of_sampled_decode(device: &Device) -> Result<()> {
    let expected: [[u32; 3]; 5] =
        [[383, 198, 13916], [287, 379, 3635], [11, 290, 13], [287, 2048, 6451], [1498, 284, 319]];
    let steps = real_logits(device)?;
    let seeds = Tensor::new(&[0_i64, 7, 2027], device)?;
    let temperatures = Tensor::new(&[0.0_f32, 0.8, 1.2], device)?;
    let top_ks = Tensor::new(&[0_u32, 50, 0], device)?;
    let top_ps = Tensor::new(&[1.0_f32, 0.9, 1.0], device)?;
    let requests = Sampling::new(&seeds).temperature(&temperatures).top_k(&top_ks).top_p(&top_ps);

    for (step, expected) in expected.into_iter().enumerate() {
        let logits = steps.get(step)?.broadcast_left(3)?;
        assert_eq!(logits.sample_along(&requests.step(step as u64), -1)?.to_vec1::<u32>()?, expected);
    }
    Ok(())
}

/// The logits, the settings and the tokens are those that `docs/sampling.md` gives to check an implementation.
fn each_setting_gives_the_tokens_of_the_definition(device: &Device) -> Result<()> {
    let logits = Tensor::from_iter((0..1000).map(|i| (37 * i % 101) as f32 / 16.0 - 3.0), device)?
        .broadcast_left(6)?;
    let scalars = Sampling::new(7).step(3).temperature(0.8).min_p(0.3).top_k(120).top_p(0.6);

    // These settings are views of two tensors.
    let (reals, integers) = (Tensor::new(&[0.8_f32, 0.3, 0.6], device)?, Tensor::new(&[3_i32, 120], device)?);
    let (temperature, min_p, top_p) = (reals.get(0)?, reals.get(1)?, reals.get(2)?);
    let (step, top_k) = (integers.get(0)?, integers.get(1)?);
    let tensors =
        Sampling::new(7).step(&step).temperature(&temperature).min_p(&min_p).top_k(&top_k).top_p(&top_p);

    for sampling in [scalars, tensors] {
        assert_holds(
            &logits.sample_along(&sampling, -1)?,
            DType::U32,
            &[494.0, 696.0, 191.0, 382.0, 232.0, 150.0],
        );
    }
    Ok(())
}

fn logprobs_are_those_of_the_tokens(device: &Device) -> Result<()> {
    let (logits, sampling) = (real_logits(device)?.narrow(0, 3, 2)?, Sampling::new(11).temperature(1.5));
    let (tokens, logprobs) = logits.sample_with_logprobs_along(&sampling, -1)?;
    let tokens = tokens.to_vec1::<u32>()?;
    assert_eq!(tokens, logits.sample_along(&sampling, -1)?.to_vec1::<u32>()?);

    let logprob =
        |(row, token): (&[f64], u32)| row[token as usize] - row.iter().map(|x| x.exp()).sum::<f64>().ln();
    let expected: Vec<_> = elements(&logits).chunks(logits.dim(1)?).zip(tokens).map(logprob).collect();
    assert_eq!(logprobs.dtype(), DType::F32);
    assert_near(&logprobs, &expected);
    Ok(())
}
