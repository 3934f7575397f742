//! An argmax, a top-k and an exact sum of arrays that are split between MPI ranks. Any number of ranks gives the same bits.
//!
//! | Operation | Each rank gives | The ranks then |
//! |---|---|---|
//! | argmax | One packed `i64` a row | All-reduce by maximum: with NCCL, `ncclAllReduce` with `ncclInt64` and `ncclMax` |
//! | top-k | Its best `k` values, and their global indices | All-gather, and merge on their devices |
//! | sum, mean | 18 `i64` | All-reduce by sum, and round once |
//!
//! It needs MPI and libclang (on Debian: `libopenmpi-dev libclang-dev`). In this folder:
//!
//! ```sh
//! cargo build && mpirun -n 4 --oversubscribe target/debug/argreduce-mpi-example
//! ```
//!
//! `scripts/mpi` runs it under both Open MPI and MPICH.

use std::ops::Range;

use argreduce::{ArgOptions, Device, Direction, ExactSum, Tensor, TieBreak, TopK};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

/// Five rows of logits, each with the number of its tokens that may be chosen.
const ROWS: [([f32; 6], u32); 5] = [
    ([-3.0, -4.0, 5.0, -1.0, -2.0, -6.0], 6), // one shard's winner is positive, and the others' are negative
    ([-9.0, -8.0, -7.0, -6.0, -0.5, -5.0], 6), // all are negative
    ([2.0, 7.0, -1.0, 0.0, 7.0, 3.0], 6),     // two shards tie
    ([-3.0, -1.0, 8.0, 8.0, 9.0, 9.0], 2),    // the later shards are fully masked
    ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 0),      // all are
];

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let universe = mpi::initialize().ok_or("MPI is already initialised")?;
    let (world, device) = (&universe.world(), &Device::best()?);
    let lines = [
        select(world, device, TieBreak::First)?,
        select(world, device, TieBreak::Last)?,
        sum(world, device)?,
    ];
    if world.rank() == 0 {
        println!("{}", lines.join("\n"));
    }
    Ok(())
}

/// This rank's part of an axis. Of 6 elements, the last of four ranks gets none.
fn own(world: &SimpleCommunicator, len: usize) -> Range<usize> {
    let (rank, width) = (world.rank() as usize, len.div_ceil(world.size() as usize));
    len.min(width * rank)..len.min(width * (rank + 1))
}

fn select(world: &SimpleCommunicator, device: &Device, tie: TieBreak) -> Result<String> {
    const K: usize = 3;
    // In an engine each rank has computed only its own shard. Here it has all, to check the answer by.
    let logits = Tensor::from_slice(ROWS.map(|(logits, _)| logits).as_flattened(), &[ROWS.len(), 6], device)?;
    let lengths_from = |start: u64| {
        Tensor::from_slice(
            &ROWS.map(|(_, length)| u64::from(length).saturating_sub(start)),
            &[ROWS.len()],
            device,
        )
    };
    let (options, start) = (&ArgOptions::axis(-1).tie(tie), own(world, 6).start as u64);
    let (shard, lengths, whole_lengths) =
        (logits.slice(1, own(world, 6), 1)?, lengths_from(start)?, lengths_from(0)?);
    let (shard, whole) = (shard.masked().lengths(&lengths), logits.masked().lengths(&whole_lengths));

    let packed = shard.packed(start, Direction::Max, options)?.to_vec()?;
    let mut best = vec![i64::MIN; packed.len()];
    world.all_reduce_into(&packed[..], &mut best[..], SystemOperation::max());
    let order = options.order(Direction::Max);
    let tokens: Vec<_> = best.iter().map(|&packed| order.unpack(packed).map_or(-1, i64::from)).collect();
    assert_eq!(tokens, whole.argmax(options)?.to_vec()?);

    let mut top = shard.topk_shard(start, K, Direction::Max, options)?;
    let shape = [world.size() as usize, ROWS.len(), K];
    let (mut values, mut indices) =
        (vec![0.0_f32; shape.iter().product()], vec![0_i64; shape.iter().product()]);
    world.all_gather_into(&top.values().to_vec()?[..], &mut values[..]);
    world.all_gather_into(&top.indices().to_vec()?[..], &mut indices[..]);
    let (values, indices) =
        (Tensor::from_vec(values, &shape, device)?, Tensor::from_vec(indices, &shape, device)?);
    // Each rank merges in an order of its own.
    for other in (0..shape[0]).filter(|&other| other != world.rank() as usize) {
        top = top.merge(&TopK::new(
            values.select(0, other)?,
            indices.select(0, other)?,
            Direction::Max,
            options,
        )?)?;
    }
    let candidates = top.indices().to_vec()?;
    assert_eq!(candidates, whole.topk(K, options)?.1.to_vec()?);
    Ok(format!("ties to the {tie:?}: tokens {tokens:?}, top {K} {candidates:?}"))
}

fn sum(world: &SimpleCommunicator, device: &Device) -> Result<String> {
    // Large terms that cancel, around small ones. The plain sums of the shards would lose those.
    let mut terms: Vec<f32> = (1..=1000_u16).map(|term| 1.0 / f32::from(term)).collect();
    (terms[0], terms[999]) = (3e38, -3e38);
    let whole = Tensor::from_slice(&terms, &[terms.len()], device)?;

    let words = whole.slice(0, own(world, terms.len()), 1)?.sum_shard(0)?.to_vec()?;
    let mut added = vec![0; words.len()];
    world.all_reduce_into(&words[..], &mut added[..], SystemOperation::sum());
    let total = ExactSum::from_words(&added)?;
    let (sum, mean) = (total.sum::<f32>(), total.mean::<f32>());
    assert_eq!(
        [sum, mean].map(f32::to_bits),
        [whole.sum(0)?.item()?, whole.mean(0)?.item()?].map(f32::to_bits)
    );
    Ok(format!("sum {sum} ({:#x}), mean {mean} ({:#x})", sum.to_bits(), mean.to_bits()))
}
