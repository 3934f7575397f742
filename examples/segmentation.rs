//! A segmentation network's class scores to a mask of one byte a pixel: `cargo run --example segmentation`.

use argreduce::{ArgOptions, Device, Tensor};

const HEIGHT: usize = 12;
const WIDTH: usize = 40;

/// The background, and then two discs with their centres.
const SYMBOLS: [char; 3] = ['.', '#', 'o'];
const CENTRES: [(f32, f32); 2] = [(5.0, 10.0), (7.0, 29.0)];

/// Stands in for the network. A disc's score falls with the distance from its centre.
fn score(class: usize, row: usize, column: usize) -> f32 {
    let Some(disc) = class.checked_sub(1) else { return 0.0 };
    let (centre_row, centre_column) = CENTRES[disc];
    4.5 - (row as f32 - centre_row).hypot((column as f32 - centre_column) / 2.0)
}

fn main() -> argreduce::Result<()> {
    let pixels = HEIGHT * WIDTH;
    let scores: Vec<_> =
        (0..SYMBOLS.len() * pixels).map(|at| score(at / pixels, at / WIDTH % HEIGHT, at % WIDTH)).collect();
    let scores = Tensor::from_slice(&scores, &[1, SYMBOLS.len(), HEIGHT, WIDTH], &Device::best()?)?;

    // The class axis is reduced where it lies, and the indices are written as bytes: no transpose, no cast.
    let mask = scores.argmax_with::<u8>(&ArgOptions::axis(1))?;
    assert_eq!(mask.shape(), [1, HEIGHT, WIDTH]);

    let mask = mask.to_vec()?;
    for row in mask.chunks(WIDTH) {
        println!("{}", row.iter().map(|&class| SYMBOLS[usize::from(class)]).collect::<String>());
    }
    assert_eq!([mask[0], mask[5 * WIDTH + 10], mask[7 * WIDTH + 29]], [0, 1, 2]);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
