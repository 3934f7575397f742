//! A filtered nearest-neighbour search over a corpus that comes in pieces: `cargo run --example search`.
//!
//! Only one piece's distances and the best `k` so far are ever on the device, and nothing is read back before the end.

use argreduce::{Device, Direction, Result, Tensor, TopK};

const CORPUS: usize = 10_000;
const K: usize = 5;
const QUERIES: [[f32; 2]; 2] = [[10.0, 20.0], [77.5, 3.0]];

/// The corpus is the points of a grid, so many are equally far from a query.
fn distance([x, y]: [f32; 2], id: usize) -> f32 {
    (x - (id % 100) as f32).powi(2) + (y - (id / 100) as f32).powi(2)
}

/// The filter leaves nothing of the last two pieces.
fn is_allowed(id: usize) -> bool {
    !id.is_multiple_of(3) && id < 6000
}

/// The nearest of the vectors from `start` to `end`. An engine would get their distances from a matrix product.
fn nearest_in(start: usize, end: usize, device: &Device) -> Result<TopK<f32>> {
    let distances = QUERIES.iter().flat_map(|&query| (start..end).map(move |id| distance(query, id)));
    let distances = Tensor::from_vec(distances.collect(), &[QUERIES.len(), end - start], device)?;
    let allowed = Tensor::from_vec((start..end).map(is_allowed).collect(), &[end - start], device)?;
    distances.masked().bools(&allowed).topk_shard(start as u64, K, Direction::Min, -1)
}

fn main() -> Result<()> {
    let device = &Device::best()?;
    // The pieces may come in any order, and be shorter than `k`.
    let mut nearest = nearest_in(2011, 6000, device)?;
    for (start, end) in [(9000, CORPUS), (0, 2009), (6000, 9000), (2009, 2011)] {
        nearest = nearest.merge(&nearest_in(start, end, device)?)?;
    }
    println!("ids:\n{}\nsquared distances:\n{}", nearest.indices(), nearest.values());

    // That is the answer of a stable sort of the whole corpus.
    for (query, found) in QUERIES.into_iter().zip(nearest.indices().to_vec()?.chunks(K)) {
        let mut ids: Vec<_> = (0..CORPUS).filter(|&id| is_allowed(id)).collect();
        ids.sort_by(|&a, &b| distance(query, a).total_cmp(&distance(query, b)));
        assert!(found.iter().zip(ids).all(|(&found, id)| found == id as i64));
    }
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
