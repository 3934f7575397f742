//! Long runs, long axes, many threads, and running out of memory.

use argreduce_core::{ArgOptions, ArgPlan, Error, Layout, Result, Tensor, TieBreak};
use argreduce_cuda::Cuda;

use crate::{Outcome, Test, assert_refused, free_memory, peaked, scattered, tests};

pub(crate) const TESTS: &[Test] = tests![
    a_hundred_thousand_replays_follow_the_data,
    eight_threads_have_their_own_streams,
    the_order_in_which_blocks_start_changes_no_bit,
    a_million_calls_leave_no_memory_behind,
    work_goes_on_after_memory_runs_out,
    a_launch_beyond_the_grid_is_refused,
    a_four_byte_axis_may_pass_two_to_the_32,
];

const LEN: usize = 151_936;

fn a_hundred_thousand_replays_follow_the_data(cuda: &Cuda) -> Outcome {
    Ok(replays(cuda, 0, 100_000)?)
}

fn eight_threads_have_their_own_streams(_: &Cuda) -> Outcome {
    let threads: Vec<_> =
        (1..=8).map(|seed| std::thread::spawn(move || replays(&Cuda::new(0)?, seed << 20, 12_500))).collect();
    Ok(threads.into_iter().try_for_each(|thread| thread.join().expect("no answer is wrong"))?)
}

/// Moves a peak about in a row that is split over many blocks. Each peak is lower than the one before it, so
/// anything that a replay left in the workspace would win.
fn replays(cuda: &Cuda, seed: usize, count: usize) -> Result<()> {
    let (mut logits, mut token) =
        (Tensor::<f32, _>::zeros(&[LEN], cuda)?, Tensor::<u32, _>::zeros(&[], cuda)?);
    let plan = ArgPlan::argmax(cuda, logits.layout(), ArgOptions::all())?;
    let mut workspace = plan.workspace()?;
    let graph = cuda.capture(|| plan.run(&logits, &mut token.view_mut()?, &mut workspace))?;
    for step in 0..count {
        let peak = scattered(seed + step, LEN);
        let place = Layout::new(&[], &[], peak)?;
        logits.as_strided_mut(place.clone())?.copy_from_slice(&[(count - step) as f32])?;
        graph.launch()?;
        assert_eq!(token.item()?, peak as u32, "replay {step}");
        logits.as_strided_mut(place)?.copy_from_slice(&[0.0])?;
    }
    Ok(())
}

/// Streams that compete for the GPU shuffle the starts of each other's blocks. The terms cancel, so a sum's bits
/// would show any change in the order of its parts.
fn the_order_in_which_blocks_start_changes_no_bit(cuda: &Cuda) -> Outcome {
    const HALF: usize = 1 << 21;
    let term = |at: usize| (scattered(at, 1 << 20) as f32 + 0.1) * 2_f32.powi((at >> 9) as i32 % 61);
    let terms: Vec<_> = (0..HALF).map(term).chain((0..HALF).rev().map(|at| -term(at))).collect();
    let sums = |cuda: &Cuda, times: usize| -> Result<Vec<Vec<u32>>> {
        let row = Tensor::from_slice(&terms, &[2 * HALF], cuda)?;
        let (columns, spaced) =
            (row.reshape(&[HALF / 32, 64])?, row.as_strided(Layout::new(&[HALF], &[2], 0)?)?);
        let queued = (0..times).map(|_| Ok([row.sum(0)?, columns.sum(0)?, spaced.sum(0)?]));
        let bits = |sums: [Tensor<f32, _>; 3]| {
            let values = sums.iter().map(|sum| sum.to_vec()).collect::<Result<Vec<_>>>()?;
            Ok(values.concat().into_iter().map(f32::to_bits).collect())
        };
        queued.collect::<Result<Vec<_>>>()?.into_iter().map(bits).collect()
    };
    let alone = sums(cuda, 1)?.remove(0);
    let compete = || sums(&Cuda::new(0)?, 200).map(|all| assert!(all.iter().all(|bits| *bits == alone)));
    Ok(std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(compete)).into_iter().try_for_each(|thread| thread.join().unwrap())
    })?)
}

fn a_million_calls_leave_no_memory_behind(cuda: &Cuda) -> Outcome {
    let logits = Tensor::from_slice(&peaked(&[5], LEN), &[LEN], cuda)?;
    // Each call allocates an output and a workspace, so a leak would take hundreds of MiB.
    let free_after = |calls: usize| -> Result<usize> {
        (0..calls).try_for_each(|_| logits.argmax(0).map(drop))?;
        assert_eq!(logits.argmax(0)?.item()?, 5);
        free_memory(cuda)
    };
    let (before, after) = (free_after(1000)?, free_after(1_000_000)?);
    assert!(before.saturating_sub(after) < 64 << 20, "{before} bytes were free, and then {after}");
    Ok(())
}

fn work_goes_on_after_memory_runs_out(cuda: &Cuda) -> Outcome {
    let logits = Tensor::from_slice(&peaked(&[5], LEN), &[LEN], cuda)?;
    let total = cuda.stream().context().total_mem()?;
    // The first is refused at once; the second fails in the driver.
    for bytes in [total + 1, total] {
        let refused = Tensor::<u8, _>::zeros(&[bytes], cuda);
        assert!(matches!(refused, Err(Error::OutOfMemory { .. })), "{refused:?}");
        assert_eq!(logits.argmax(0)?.item()?, 5);
    }
    assert_eq!(Tensor::<u8, _>::zeros(&[1 << 30], cuda)?.argmax(0)?.item()?, 0);
    Ok(())
}

fn a_launch_beyond_the_grid_is_refused(cuda: &Cuda) -> Outcome {
    let ones = Tensor::from_slice(&[1_u8], &[1], cuda)?.broadcast(&[(1 << 62) + (1 << 31)])?;
    assert_refused(ones.sum(0), "2^61 elements");
    Ok(())
}

/// Beside a key of 32 bits, an index past 2^32 needs the wide kernels.
fn a_four_byte_axis_may_pass_two_to_the_32(cuda: &Cuda) -> Outcome {
    let (rows, width) = (4097, 1 << 20);
    let mut data = vec![0.0_f32; rows + width];
    data[rows + width - 2] = 1.0;
    // Each row starts one element after the row before, so only the last element of the last row is the peak.
    let windows = Tensor::from_slice(&data, &[data.len()], cuda)?.as_strided(Layout::new(
        &[rows, width],
        &[1, 1],
        0,
    )?)?;
    assert_eq!(windows.argmax_with::<i64>(&ArgOptions::all())?.item()?, (rows * width - 1) as i64);

    let len = (1 << 32) + 3;
    let ones = Tensor::from_slice(&[1_i32], &[1], cuda)?.as_strided(Layout::new(&[len], &[0], 0)?)?;
    let (_, top) = ones.topk(2, ArgOptions::axis(0).tie(TieBreak::Last))?;
    assert_eq!(top.to_vec()?, [len as i64 - 1, len as i64 - 2]);
    Ok(())
}
