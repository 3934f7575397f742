//! The next token of a language model, from real `bf16` logits: `cargo run --example logits`.

use argreduce::{ArgOptions, Backend, Device, NanPolicy, Tensor, TieBreak, bf16};
use safetensors::SafeTensors;

const SAMPLE: &[u8] = include_bytes!("../samples/logits-bf16.safetensors");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::best()?;
    let stored = SafeTensors::deserialize(SAMPLE)?.tensor("logits")?;
    let logits = Tensor::<bf16>::from_bytes(stored.data(), stored.shape(), &device)?;
    println!("logits of shape {:?} on {}", logits.shape(), device.describe());

    // A decoder seldom wants a NaN to win.
    let options = ArgOptions::axis(-1).nan(NanPolicy::Ignore);
    let tokens = logits.argmax_with::<u32>(&options)?.to_vec()?;
    println!("greedy tokens:           {tokens:?}");
    assert_eq!(tokens, [383, 287, 11, 287, 1498]);

    // A bf16 has 8 significant bits, so maxima are often tied, and the tie rule changes real output.
    let tokens = logits.argmax(options.clone().tie(TieBreak::Last))?.to_vec()?;
    println!("with ties to the last:   {tokens:?}");
    assert_eq!(tokens, [383, 319, 13, 4838, 15500]);

    // The last row is a view: nothing is copied.
    let (scores, candidates) = logits.select(0, 4)?.topk(5, &options)?;
    println!("the last row's top five: {:?}, with logits {:?}", candidates.to_vec()?, scores.to_vec()?);
    assert_eq!(candidates.to_vec()?, [1498, 1775, 15500, 319, 612]);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
