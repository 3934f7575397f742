//! The peak of each heat map as a row and a column, with no trip to the host in between:
//! `cargo run --example coordinates`.

use argreduce::{Device, Tensor};

const HEIGHT: usize = 64;
const WIDTH: usize = 48;

/// One key point for each heat map.
const PEAKS: [(usize, usize); 3] = [(10, 24), (31, 0), (63, 47)];

fn heat_map((row, column): (usize, usize)) -> impl Iterator<Item = f32> {
    (0..HEIGHT * WIDTH).map(move |at| {
        let distance = (at / WIDTH).abs_diff(row).pow(2) + (at % WIDTH).abs_diff(column).pow(2);
        (distance as f32 / -8.0).exp()
    })
}

fn main() -> argreduce::Result<()> {
    let maps: Vec<_> = PEAKS.into_iter().flat_map(heat_map).collect();
    let maps = Tensor::from_slice(&maps, &[PEAKS.len(), HEIGHT, WIDTH], &Device::best()?)?;

    // Over two axes the index is `row * WIDTH + column`. All three results stay on the device.
    let flat = maps.argmax_with::<u32>([1, 2])?;
    let rows = flat.floor_divide(WIDTH as u32)?;
    let columns = flat.remainder(WIDTH as u32)?;

    let (rows, columns) = (rows.to_vec()?, columns.to_vec()?);
    println!("rows {rows:?}, columns {columns:?}");
    assert_eq!((rows, columns), (vec![10, 31, 63], vec![24, 0, 47]));

    // For one index that is already on the host, there is `unravel`.
    assert_eq!(argreduce::unravel(flat.to_vec()?[0], &[HEIGHT, WIDTH])?, [10, 24]);
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
