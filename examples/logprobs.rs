//! The log-probabilities of a language model's top tokens, from real `bf16` logits, on each backend that this machine has:
//! `cargo run --example logprobs --features cuda,wgpu`.

use argreduce::{Backend, Device, Error, Tensor, bf16};
use safetensors::SafeTensors;

const SAMPLE: &[u8] = include_bytes!("../samples/logits-bf16.safetensors");

/// Those of the last row's top five, from NumPy in `f64`.
const EXPECTED: [f32; 5] = [-2.191_535, -2.191_535, -2.191_535, -2.691_535, -2.691_535];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stored = SafeTensors::deserialize(SAMPLE)?.tensor("logits")?;
    for backend in ["cpu", "cuda", "wgpu"] {
        let device = match Device::open(backend) {
            Err(Error::Unavailable(_)) => continue,
            device => device?,
        };
        let logits = Tensor::<bf16>::from_bytes(stored.data(), stored.shape(), &device)?;

        // The indices stay on the device, and no softmax of the whole vocabulary is ever written.
        let (_, tokens) = logits.topk(5, -1)?;
        let logprobs = logits.log_softmax_at(&tokens, -1)?;
        println!(
            "on {}, the tokens\n{tokens}\nhave the log-probabilities\n{logprobs:.4}\n",
            device.describe()
        );

        let last = logprobs.select(0, 4)?.to_vec()?;
        assert!(
            last.iter().zip(EXPECTED).all(|(found, expected)| (found - expected).abs() < 2e-5),
            "{last:?}"
        );
    }
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
