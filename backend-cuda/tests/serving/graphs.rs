//! Capturing runs, and replaying them on new data.

use argreduce_core::{
    ArgOptions, ArgPlan, Direction, Element, GreedyPlan, Layout, NanPolicy, Tensor, TieBreak, bf16, f16,
};
use argreduce_cuda::Cuda;
use argreduce_cuda::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};

use crate::{Outcome, Test, assert_refused, peaked, scattered, tests};

pub(crate) const TESTS: &[Test] = tests![
    a_step_is_one_node_at_any_batch,
    masks_and_lengths_change_between_replays,
    top_k_is_replayed,
    a_graph_outlives_what_it_was_made_from,
    a_run_sees_the_run_before_it,
    what_a_graph_cannot_own_is_refused,
    a_failed_capture_ends,
    a_device_can_be_opened_during_a_capture,
    runs_join_the_callers_capture,
];

const LEN: usize = 32_003;

fn a_step_is_one_node_at_any_batch(cuda: &Cuda) -> Outcome {
    for batch in [1, 2, 3, 8, 17, 64, 131, 256] {
        steps(cuda, batch, |x| x)?;
        steps(cuda, batch, f16::from_f32)?;
        steps(cuda, batch, bf16::from_f32)?;
    }
    Ok(())
}

/// Each row has two equal peaks and two NaNs, one of each in either half.
fn steps<T: Element>(cuda: &Cuda, batch: usize, convert: fn(f32) -> T) -> Outcome {
    let mut logits = Tensor::<T, _>::zeros(&[batch, LEN], cuda)?;
    let (mut status, mut pairs) = (Tensor::zeros(&[], cuda)?, Tensor::zeros(&[batch, 2], cuda)?);
    let mut graphs = Vec::new();
    for (nan, odd) in [(NanPolicy::Ignore, 0), (NanPolicy::Propagate, 1)] {
        for (tie, half) in [(TieBreak::First, 0), (TieBreak::Last, 1)] {
            let plan = GreedyPlan::new(cuda, logits.layout(), ArgOptions::axis(-1).nan(nan).tie(tie))?;
            let mut workspace = plan.workspace()?;
            let graph =
                cuda.capture(|| plan.run(&logits, &status, &mut pairs.view_mut()?, &mut workspace))?;
            assert_eq!(graph.nodes(), 1);
            graphs.push((graph, half, odd));
        }
    }
    for step in 1..3 {
        let place = |row: usize, half: usize, odd: usize| {
            half * 16_000 + 2 * scattered(step * 999 + row * 4 + half * 2 + odd, 8000) + odd
        };
        let mut data = vec![convert(-1.0); batch * LEN];
        for (row, half) in (0..batch).flat_map(|row| [(row, 0), (row, 1)]) {
            data[row * LEN + place(row, half, 0)] = convert(2.0);
            data[row * LEN + place(row, half, 1)] = convert(f32::NAN);
        }
        logits.view_mut()?.copy_from_slice(&data)?;
        status.view_mut()?.copy_from_slice(&[step as u32])?;
        for (graph, half, odd) in &graphs {
            graph.launch()?;
            let expected: Vec<_> =
                (0..batch).flat_map(|row| [place(row, *half, *odd) as u32, step as u32]).collect();
            assert_eq!(pairs.to_vec()?, expected, "{} at batch {batch}", T::DTYPE);
        }
    }
    Ok(())
}

fn masks_and_lengths_change_between_replays(cuda: &Cuda) -> Outcome {
    let rising = Tensor::from_slice(&(0..LEN).map(|at| at as f32).collect::<Vec<_>>(), &[LEN], cuda)?;
    let (mut bits, mut length) = (Tensor::zeros(&[LEN.div_ceil(32)], cuda)?, Tensor::zeros(&[], cuda)?);
    let plan = ArgPlan::argmax(cuda, rising.layout().masked().bits().lengths(), ArgOptions::axis(0))?;
    let (mut token, mut workspace) = (Tensor::<i64, _>::zeros(&[], cuda)?, plan.workspace()?);
    let graph = cuda.capture(|| {
        plan.run(rising.masked().bits(&bits).lengths(&length), &mut token.view_mut()?, &mut workspace)
    })?;
    for (word, len, expected) in
        [(!0, u32::MAX, LEN as i64 - 1), (1 << 5, 1000, 997), (!0, 0, -1), (0, 1000, -1)]
    {
        bits.view_mut()?.copy_from_slice(&[word; LEN.div_ceil(32)])?;
        length.view_mut()?.copy_from_slice(&[len])?;
        graph.launch()?;
        assert_eq!(token.item()?, expected);
    }
    Ok(())
}

fn top_k_is_replayed(cuda: &Cuda) -> Outcome {
    let mut logits = Tensor::<f32, _>::zeros(&[LEN], cuda)?;
    for k in [1, 50, 128, 1024, 2000] {
        let plan = ArgPlan::topk(cuda, logits.layout(), k, Direction::Max, ArgOptions::axis(0))?;
        let (mut tokens, mut workspace) = (Tensor::<u32, _>::zeros(&[k], cuda)?, plan.workspace()?);
        let graph = cuda.capture(|| plan.run(&logits, &mut tokens.view_mut()?, &mut workspace))?;
        assert_eq!(graph.nodes() == 1, k <= 128);
        for peak in [5000, LEN - 1] {
            logits.view_mut()?.copy_from_slice(&peaked(&[peak], LEN))?;
            graph.launch()?;
            assert_eq!(tokens.to_vec()?, [peak as u32].into_iter().chain(0..).take(k).collect::<Vec<_>>());
        }
    }
    Ok(())
}

fn a_graph_outlives_what_it_was_made_from(cuda: &Cuda) -> Outcome {
    let (mut logits, mut tokens) = (Tensor::zeros(&[2, 3, LEN], cuda)?, Tensor::<i64, _>::zeros(&[2], cuda)?);
    let graph = {
        let strided = logits.select(1, 2)?.flip(-1)?;
        let length = Tensor::from_slice(&[LEN as u32], &[], cuda)?;
        let input = strided.masked().lengths(&length);
        let plan = ArgPlan::argmax(cuda, input.layout(), ArgOptions::axis(-1))?;
        let mut workspace = plan.workspace()?;
        cuda.capture(|| plan.run(input, &mut tokens.view_mut()?, &mut workspace))?
    };
    // These would take the place of anything that had been freed.
    let _litter = (0..20)
        .map(|size| Tensor::from_slice(&vec![1_u8; 1 << size], &[1 << size], cuda))
        .collect::<Vec<_>>();
    logits.view_mut()?.copy_from_slice(&peaked(&[0, 0, 10, 0, 0, 20_000], LEN))?;
    graph.launch()?;
    assert_eq!(tokens.to_vec()?, [LEN as i64 - 11, LEN as i64 - 20_001]);
    Ok(())
}

/// A launch may start before the one ahead of it has ended. Each of these takes its length from that one's answer.
fn a_run_sees_the_run_before_it(cuda: &Cuda) -> Outcome {
    const LONG: usize = 1 << 20;
    let rising = Tensor::from_slice(&(0..LONG).map(|at| at as f32).collect::<Vec<_>>(), &[LONG], cuda)?;
    let plan = ArgPlan::argmax(cuda, rising.layout().masked().lengths(), ArgOptions::axis(0))?;
    let (mut a, mut b) = (Tensor::from_slice(&[LONG as u32], &[], cuda)?, Tensor::zeros(&[], cuda)?);
    let mut workspace = plan.workspace()?;
    let mut hundred_runs = || {
        (0..50).try_for_each(|_| {
            plan.run(rising.masked().lengths(&a), &mut b.view_mut()?, &mut workspace)?;
            plan.run(rising.masked().lengths(&b), &mut a.view_mut()?, &mut workspace)
        })
    };
    hundred_runs()?;
    let graph = cuda.capture(hundred_runs)?;
    (0..9).try_for_each(|_| graph.launch())?;
    assert_eq!(a.item()?, LONG as u32 - 1000);
    Ok(())
}

fn what_a_graph_cannot_own_is_refused(cuda: &Cuda) -> Outcome {
    let logits = Tensor::from_slice(&peaked(&[77], LEN), &[LEN], cuda)?;
    let memory = cuda.stream().alloc_zeros::<f32>(LEN)?;
    let borrowed = cuda.view::<f32, _>(&memory, logits.layout().clone())?;
    let plan = ArgPlan::argmax(cuda, logits.layout(), ArgOptions::all())?;
    let (mut token, mut workspace) = (Tensor::<i64, _>::zeros(&[], cuda)?, plan.workspace()?);

    assert_refused(cuda.capture(|| logits.argmax(0).map(drop)), "being captured");
    assert_refused(cuda.capture(|| logits.to_vec().map(drop)), "being captured");
    assert_refused(cuda.capture(|| cuda.capture(|| Ok(())).map(drop)), "already");
    assert_refused(
        cuda.capture(|| plan.run(&borrowed, &mut token.view_mut()?, &mut workspace)),
        "borrowed memory",
    );
    let from_another_thread = cuda.capture(|| {
        std::thread::scope(|scope| {
            scope.spawn(|| plan.run(&logits, &mut token.view_mut()?, &mut workspace)).join().unwrap()
        })
    });
    assert_refused(from_another_thread, "being captured");
    assert_eq!(logits.argmax(0)?.item()?, 77);
    Ok(())
}

fn a_failed_capture_ends(cuda: &Cuda) -> Outcome {
    let logits = Tensor::from_slice(&peaked(&[77], LEN), &[LEN], cuda)?;
    let mut tracked = cuda.stream().alloc_zeros::<u8>(1)?;
    // cudarc waits for an event from outside the capture, and keeps the error for later.
    let captured = cuda.capture(|| {
        let _ = cuda.stream().memset_zeros(&mut tracked);
        Ok(())
    });
    assert!(captured.is_err());
    assert_eq!(logits.argmax(0)?.item()?, 77);
    Ok(())
}

fn a_device_can_be_opened_during_a_capture(cuda: &Cuda) -> Outcome {
    let logits = Tensor::from_slice(&peaked(&[77], LEN), &[LEN], cuda)?;
    let plan = ArgPlan::argmax(cuda, logits.layout(), ArgOptions::all())?;
    let (mut token, mut workspace) = (Tensor::<i64, _>::zeros(&[], cuda)?, plan.workspace()?);
    let graph = cuda.capture(|| {
        std::thread::spawn(|| Cuda::new(0).map(drop)).join().unwrap()?;
        plan.run(&logits, &mut token.view_mut()?, &mut workspace)
    })?;
    graph.launch()?;
    assert_eq!(token.item()?, 77);
    Ok(())
}

fn runs_join_the_callers_capture(cuda: &Cuda) -> Outcome {
    let stream = cuda.stream();
    // SAFETY: all memory is used by this one stream.
    unsafe { stream.context().disable_event_tracking() };
    let (mut source, mut logits) = (stream.alloc_zeros::<f32>(LEN)?, stream.alloc_zeros::<f32>(LEN)?);
    let (mut token, layout) = (stream.alloc_zeros::<u32>(1)?, Layout::contiguous(&[LEN])?);
    let plan = ArgPlan::<f32, u32, _>::argmax(cuda, &layout, ArgOptions::all())?;
    let mut workspace = plan.workspace()?;

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    stream.memcpy_dtod(&source, &mut logits)?;
    let mut run = || {
        let mut output = cuda.view_mut(&mut token, Layout::contiguous(&[])?)?;
        plan.run(&cuda.view::<f32, _>(&logits, layout.clone())?, &mut output, &mut workspace)
    };
    assert_refused(run(), "in_capture");
    // SAFETY: everything outlives the graph, which is replayed on this stream.
    unsafe { cuda.in_capture(run) }?;
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags)?.ok_or("nothing was captured")?;

    for peak in [3, 30_000] {
        stream.memcpy_htod(&peaked(&[peak], LEN), &mut source)?;
        graph.launch()?;
        assert_eq!(stream.clone_dtoh(&token)?, [peak as u32]);
    }
    Ok(())
}
