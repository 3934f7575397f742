//! A seeded decode loop over a language model's real logits, which prints the same tokens on every device:
//! `ARGREDUCE_DEVICE=wgpu cargo run --example sampled_decode --features cuda,wgpu`.

use argreduce::{Backend, Device, SamplePlan, Sampling, Tensor, bf16};
use safetensors::SafeTensors;

const SAMPLE: &[u8] = include_bytes!("../samples/logits-bf16.safetensors");

/// The tokens of three requests, as the definition in `docs/sampling.md` gives them.
const EXPECTED: [[u32; 3]; 5] =
    [[383, 198, 13916], [287, 379, 3635], [11, 290, 13], [287, 2048, 6451], [1498, 284, 319]];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (device, stored) = (Device::best()?, SafeTensors::deserialize(SAMPLE)?.tensor("logits")?);
    // Each stored row stands in for what a model gives at one step, to all three requests.
    let steps = Tensor::<bf16>::from_bytes(stored.data(), stored.shape(), &device)?;
    let logits_at = |step: usize| steps.select(0, step)?.broadcast(&[3, stored.shape()[1]]);

    // The first request is greedy, the second has top-k and top-p, and the third only a temperature.
    let seeds = Tensor::from_slice(&[0_u64, 7, 2027], &[3], &device)?;
    let temperatures = Tensor::from_slice(&[0.0_f32, 0.8, 1.2], &[3], &device)?;
    let top_ks = Tensor::from_slice(&[0, 50, 0], &[3], &device)?;
    let top_ps = Tensor::from_slice(&[1.0_f32, 0.9, 1.0], &[3], &device)?;
    let requests = Sampling::new(&seeds).temperature(&temperatures).top_k(&top_ks).top_p(&top_ps);

    let plan = SamplePlan::<bf16>::new(&device, logits_at(0)?.layout(), -1)?;
    let (mut workspace, status) = (plan.workspace()?, Tensor::<u32>::zeros(&[], &device)?);
    let mut pairs = Tensor::<u32>::zeros(plan.output_shape(), &device)?;
    println!("on {}", device.describe());
    for (step, expected) in EXPECTED.into_iter().enumerate() {
        let sampling = requests.clone().step(step as u64);
        plan.run(&logits_at(step)?, &sampling, &status, &mut pairs.view_mut()?, &mut workspace)?;
        let tokens = pairs.select(1, 0)?.to_vec()?;
        println!("step {step}: {tokens:?}");
        assert_eq!(tokens, expected);
    }
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
