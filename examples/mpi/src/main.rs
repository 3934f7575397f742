//! An argmax over a vocabulary that is split between MPI ranks.
//!
//! Each rank reduces its own shard to one packed `i64` a row, and a plain all-reduce by maximum finishes the
//! job. With NCCL the same call would be `ncclAllReduce` with `ncclInt64` and `ncclMax`.
//!
//! It needs MPI and libclang (on Debian: `libopenmpi-dev libclang-dev`). In this folder:
//!
//! ```sh
//! cargo build && mpirun -n 4 --oversubscribe target/debug/argreduce-mpi-example
//! ```
//!
//! `scripts/mpi` runs it under both Open MPI and MPICH.

use argreduce::{ArgOptions, Device, Direction, Tensor, TieBreak};
use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives};

/// Five rows of logits, each with the number of its tokens that may be chosen.
const ROWS: [([f32; 6], u32); 5] = [
    ([-3.0, -4.0, 5.0, -1.0, -2.0, -6.0], 6), // one shard's winner is positive, and the others' are negative
    ([-9.0, -8.0, -7.0, -6.0, -0.5, -5.0], 6), // all are negative
    ([2.0, 7.0, -1.0, 0.0, 7.0, 3.0], 6),     // two shards tie
    ([-3.0, -1.0, 8.0, 8.0, 9.0, 9.0], 2),    // the later shards are fully masked
    ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 0),      // all are
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let universe = mpi::initialize().ok_or("MPI is already initialised")?;
    let world = universe.world();
    let (rank, ranks) = (u32::try_from(world.rank())?, u32::try_from(world.size())?);

    // In an engine each rank has computed only its own shard. Here it has all, to check the answer by.
    let (device, vocabulary) = (&Device::best()?, 6);
    let logits = ROWS.map(|(logits, _)| logits);
    let logits = Tensor::from_slice(logits.as_flattened(), &[ROWS.len(), vocabulary as usize], device)?;
    let lengths_from = |start: u32| {
        Tensor::from_slice(&ROWS.map(|(_, length)| length.saturating_sub(start)), &[ROWS.len()], device)
    };

    // With four ranks, the last one's shard is empty.
    let width = u32::div_ceil(vocabulary, ranks);
    let (start, end) = (vocabulary.min(width * rank), vocabulary.min(width * (rank + 1)));
    let (shard, lengths) = (logits.slice(1, start as usize..end as usize, 1)?, lengths_from(start)?);
    let whole_lengths = lengths_from(0)?;

    for tie in [TieBreak::First, TieBreak::Last] {
        let options = ArgOptions::axis(-1).tie(tie);
        let own =
            shard.masked().lengths(&lengths).packed(start.into(), Direction::Max, &options)?.to_vec()?;

        let mut best = vec![i64::MIN; own.len()];
        world.all_reduce_into(&own[..], &mut best[..], SystemOperation::max());

        let order = options.order(Direction::Max);
        let tokens: Vec<_> = best.iter().map(|&packed| order.unpack(packed).map_or(-1, i64::from)).collect();
        let unsharded = logits.masked().lengths(&whole_lengths).argmax(options)?.to_vec()?;
        assert_eq!(tokens, unsharded, "rank {rank} disagrees");
        if rank == 0 {
            println!("{ranks} ranks, ties to the {tie:?}: {tokens:?}");
        }
    }
    Ok(())
}
