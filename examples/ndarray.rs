//! Reductions of an ndarray array: `cargo run --example ndarray --features ndarray`.

use argreduce::ndarray::ndarray::{Array1, Axis, array, s};
use argreduce::ndarray::{ArrayExt, to_array};
use argreduce::{ArgOptions, NanPolicy};

fn main() -> argreduce::Result<()> {
    // A row of class scores for each sample.
    let scores = array![[0.1, 0.7, 0.2, 0.0], [0.3, 0.1, 0.1, 0.5], [0.4, f32::NAN, 0.6, 0.0]];

    println!("best class of each sample: {}", scores.argmax_along(Axis(1))?);
    println!("highest score of each class: {}", scores.max_along(Axis(0))?);
    println!("two best classes of each sample:\n{}", scores.topk_along(2, Axis(1))?.1);

    // Any view is reduced in place.
    let even_classes = scores.slice(s![.., ..;2]);
    println!("best (sample, class) of the even classes: {:?}", even_classes.argmax_coordinates()?);

    // A tensor view has every operation and policy.
    let options = ArgOptions::axis(1).nan(NanPolicy::Ignore);
    let classes = scores.tensor_view()?.argmax_with::<u8>(&options)?;
    let classes: Array1<u8> = to_array(&classes)?;
    println!("best class of each sample, NaN ignored: {classes}");
    Ok(())
}
