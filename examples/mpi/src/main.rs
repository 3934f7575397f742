//! An argmax over a vocabulary that is split between MPI ranks.
//!
//! Each rank reduces its own shard to one packed `u64` a row, and a plain all-reduce by maximum finishes the
//! job. With NCCL the same call would be `ncclAllReduce` with `ncclUint64` and `ncclMax`.
//!
//! It needs MPI and libclang (on Debian: `libopenmpi-dev libclang-dev`). In this folder:
//!
//! ```sh
//! cargo build && mpirun -n 4 --oversubscribe target/debug/argreduce-mpi-example
//! ```

use argreduce::{ArgOptions, Device, Direction, Tensor, TieBreak, bf16};
use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives};
use safetensors::SafeTensors;

/// The last row's maximum is tied between tokens 1498 and 15500, which two of four ranks hold.
const SAMPLE: &[u8] = include_bytes!("../../../samples/logits-bf16.safetensors");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let universe = mpi::initialize().ok_or("MPI is already initialised")?;
    let world = universe.world();
    let (rank, ranks) = (usize::try_from(world.rank())?, usize::try_from(world.size())?);

    // In an engine each rank has computed only its own shard. Here it has all, to check the answer by.
    let stored = SafeTensors::deserialize(SAMPLE)?.tensor("logits")?;
    let logits = Tensor::<bf16>::from_bytes(stored.data(), stored.shape(), &Device::best()?)?;
    let vocabulary = logits.shape()[1];
    let (start, end) = (vocabulary * rank / ranks, vocabulary * (rank + 1) / ranks);
    let shard = logits.slice(1, start..end, 1)?;

    for tie in [TieBreak::First, TieBreak::Last] {
        let options = ArgOptions::axis(-1).tie(tie);
        let own = shard.packed(start as u64, Direction::Max, &options)?.to_vec()?;

        let mut best = vec![0_u64; own.len()];
        world.all_reduce_into(&own[..], &mut best[..], SystemOperation::max());

        let order = options.order(Direction::Max);
        let tokens: Option<Vec<u32>> = best.iter().map(|&packed| order.unpack(packed)).collect();
        let tokens = tokens.ok_or("a row has no element")?;
        assert_eq!(tokens, logits.argmax_with::<u32>(&options)?.to_vec()?, "rank {rank} disagrees");
        if rank == 0 {
            println!("{ranks} ranks, ties to the {tie:?}: {tokens:?}");
        }
    }
    Ok(())
}
