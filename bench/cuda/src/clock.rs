//! Timing by graph replay, since a plain launch costs the host more than a small case costs the GPU.

use std::time::Instant;

use argreduce_cuda::Cuda;
use argreduce_cuda::cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use argreduce_cuda::cudarc::driver::sys::CUgraphInstantiate_flags;
use argreduce_cuda::cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
use harness::{Case, Result};

use crate::lead_in::LeadIn;

const CALLS: usize = 20;
const REPLAYS: usize = 15;

/// A slow case gets fewer calls and replays, so that it takes about this many microseconds. `peers.py` does the same.
const BUDGET: f64 = 150_000.0;

/// Inputs from 16 MiB up rotate over copies that total 512 MiB or more, or one for each call, so that L2 doesn't
/// hold them. `peers.py` does the same.
pub fn copies(case: &Case) -> usize {
    let bytes = case.input_bytes();
    if bytes < 16 << 20 { 1 } else { (512_usize << 20).div_ceil(bytes).min(CALLS) }
}

/// The microseconds of one call: the median replay of a graph of calls. `run` is given the call's number.
pub fn replayed(cuda: &Cuda, mut run: impl FnMut(usize) -> argreduce_core::Result<()>) -> Result<f64> {
    let single = cuda.capture(|| run(0))?;
    let once = per_replay(cuda, 1, || Ok(single.launch()?))?;
    drop(single);
    let calls = ((BUDGET / 4.0 / once) as usize).clamp(1, CALLS);
    let replays = ((BUDGET / once / calls as f64) as usize).clamp(1, REPLAYS);
    let graph = cuda.capture(|| (0..calls).try_for_each(&mut run))?;
    Ok(per_replay(cuda, replays, || Ok(graph.launch()?))? / calls as f64)
}

/// The microseconds that one call adds behind a kernel that is not ours: the time of both, less that kernel's alone.
pub fn behind(cuda: &Cuda, run: impl FnMut(usize) -> argreduce_core::Result<()>) -> Result<f64> {
    let lead_in = LeadIn::new(cuda)?;
    Ok(led(cuda, &lead_in, run)? - led(cuda, &lead_in, |_| Ok(()))?)
}

fn led(
    cuda: &Cuda,
    lead_in: &LeadIn,
    mut run: impl FnMut(usize) -> argreduce_core::Result<()>,
) -> Result<f64> {
    cuda.stream().begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    for call in 0..CALLS {
        lead_in.launch()?;
        // SAFETY: `run` keeps its plan's memory until it is dropped, after the last replay on this stream.
        unsafe { cuda.in_capture(|| run(call)) }?;
    }
    let graph = cuda.stream().end_capture(CUgraphInstantiate_flags(0))?.ok_or("nothing was captured")?;
    Ok(per_replay(cuda, REPLAYS, || Ok(graph.launch()?))? / CALLS as f64)
}

fn per_replay(cuda: &Cuda, replays: usize, replay: impl Fn() -> Result<()>) -> Result<f64> {
    let stamp = || cuda.stream().record_event(Some(CU_EVENT_DEFAULT));
    // All replays are queued before any is read, so that the GPU doesn't wait for the host.
    replay()?;
    let mut stamps = vec![stamp()?];
    for _ in 0..replays {
        replay()?;
        stamps.push(stamp()?);
    }
    let times = stamps.windows(2).map(|pair| Ok(f64::from(pair[0].elapsed_ms(&pair[1])?) * 1e3));
    Ok(median(times.collect::<Result<_>>()?))
}

/// The median microseconds of `step` on the host's clock.
pub fn on_host(mut step: impl FnMut() -> Result<()>) -> Result<f64> {
    let times = (0..1000).map(|_| {
        let start = Instant::now();
        step().map(|()| start.elapsed().as_secs_f64() * 1e6)
    });
    Ok(median(times.collect::<Result<_>>()?))
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
