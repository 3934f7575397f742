//! Living in someone else's engine: its thread, its captures and its memory are left as they were.

use std::ptr::null_mut;

use argreduce_core::{ArgOptions, ArgPlan, Backend, Layout, Result, Tensor};
use argreduce_cuda::Cuda;
use argreduce_cuda::cudarc::driver::sys::{self, CUgraphInstantiate_flags, CUstreamCaptureMode};
use argreduce_cuda::cudarc::driver::{CudaContext, DriverError, result};

use crate::{Outcome, Test, free_memory, peaked, tests};

pub(crate) const TESTS: &[Test] = tests![
    the_threads_context_is_left_alone,
    the_callers_deferred_error_is_left_alone,
    the_capture_of_another_stream_goes_on,
    a_capture_cannot_be_taken_through_cudarc,
    what_is_dropped_in_a_capture_is_freed_after_it,
    streams_share_their_idle_memory,
];

const LEN: usize = 151_936;

const FLAGS: CUgraphInstantiate_flags =
    CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;

/// Makes each kind of call and drops each kind of object, with `check` after each.
fn use_everything(cuda: Cuda, check: impl Fn(&str)) -> Result<()> {
    check("opening");
    let logits = Tensor::from_slice(&peaked(&[77], LEN), &[LEN], &cuda)?;
    check("an upload");
    let plan = ArgPlan::argmax(&cuda, logits.layout(), ArgOptions::all())?;
    check("planning");
    let (mut token, mut workspace) = (Tensor::<i64, _>::zeros(&[], &cuda)?, plan.workspace()?);
    check("allocating");
    let graph = cuda.capture(|| {
        check("beginning a capture");
        plan.run(&logits, &mut token.view_mut()?, &mut workspace)
    })?;
    check("a capture");
    graph.launch()?;
    check("a replay");
    assert_eq!((token.item()?, logits.argmin(0)?.item()?), (77, 0));
    check("a run and a download");
    assert!(Tensor::<u8, _>::zeros(&[1 << 50], &cuda).is_err());
    check("running out of memory");
    assert!(cuda.describe().starts_with("CUDA 0"));
    cuda.synchronize()?;
    check("a wait");
    drop((graph, workspace, token, logits));
    check("dropping a graph and tensors");
    drop((plan, cuda));
    check("dropping the device");
    Ok(())
}

fn the_threads_context_is_left_alone(cuda: &Cuda) -> Outcome {
    let memory = cuda.stream().alloc_zeros::<f32>(8)?;
    // A second context stands for another GPU. Not every version of cudarc can make one.
    let mut other = null_mut();
    // SAFETY: the library is the loaded driver, and this is its function's signature.
    unsafe {
        let driver = libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" })?;
        type Create = unsafe extern "C" fn(*mut sys::CUcontext, u32, sys::CUdevice) -> sys::CUresult;
        driver.get::<Create>("cuCtxCreate_v2")?(&mut other, 0, cuda.stream().context().cu_device())
            .result()?;
    }
    let on_a_new_thread = |context: Option<usize>| -> Result<()> {
        let context = context.map(|address| address as sys::CUcontext);
        // SAFETY: the context is live.
        context.into_iter().for_each(|context| unsafe { result::ctx::set_current(context) }.unwrap());
        let check = |after: &str| assert_eq!(result::ctx::get_current(), Ok(context), "after {after}");
        use_everything(Cuda::new(0)?, check)?;
        // SAFETY: the stream outlives the device.
        use_everything(unsafe { Cuda::from_raw_stream(0, cuda.stream().cu_stream().cast()) }?, check)?;
        drop(cuda.view::<f32, _>(&memory, Layout::contiguous(&[8])?)?);
        check("a view");
        Ok(())
    };
    for context in [None, Some(other as usize)] {
        std::thread::scope(|scope| scope.spawn(|| on_a_new_thread(context)).join().unwrap())?;
    }
    // SAFETY: nothing uses the context any more.
    Ok(unsafe { sys::cuCtxDestroy_v2(other) }.result()?)
}

fn the_callers_deferred_error_is_left_alone(_: &Cuda) -> Outcome {
    let context = CudaContext::new(0)?;
    let (stream, error) = (context.new_stream()?, Err(DriverError(sys::CUresult::CUDA_ERROR_INVALID_VALUE)));
    context.record_err(error);
    Ok(use_everything(Cuda::from_stream(stream)?, |after| {
        assert_eq!(context.check_err(), error, "after {after}");
        context.record_err(error);
    })?)
}

fn the_capture_of_another_stream_goes_on(cuda: &Cuda) -> Outcome {
    use CUstreamCaptureMode::{CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};
    let engine = cuda.stream();
    // SAFETY: the memory is used by this one stream.
    unsafe { engine.context().disable_event_tracking() };
    for mode in [CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL] {
        let mut memory = engine.clone_htod(&[7_u32; 4])?;
        engine.begin_capture(mode)?;
        engine.memset_zeros(&mut memory)?;
        let guest = || {
            use_everything(Cuda::new(0)?, |after| {
                let active = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE;
                assert_eq!(engine.capture_status(), Ok(active), "after {after}");
                let mut own = CU_STREAM_CAPTURE_MODE_GLOBAL;
                // SAFETY: it sets this thread's mode to the default.
                unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut own) };
                assert_eq!(own, CU_STREAM_CAPTURE_MODE_GLOBAL, "the thread's mode after {after}");
            })
        };
        guest()?;
        std::thread::scope(|scope| scope.spawn(guest).join().unwrap())?;
        engine.end_capture(FLAGS)?.ok_or("nothing was captured")?.launch()?;
        assert_eq!(engine.clone_dtoh(&memory)?, [0; 4]);
    }
    Ok(())
}

fn a_capture_cannot_be_taken_through_cudarc(cuda: &Cuda) -> Outcome {
    let (stream, logits) = (cuda.stream(), Tensor::from_slice(&peaked(&[77], LEN), &[LEN], cuda)?);
    let plan = ArgPlan::argmax(cuda, logits.layout(), ArgOptions::all())?;
    let (mut token, mut workspace) = (Tensor::<i64, _>::zeros(&[], cuda)?, plan.workspace()?);
    let outcome = cuda.capture(|| {
        plan.run(&logits, &mut token.view_mut()?, &mut workspace)?;
        assert!(stream.end_capture(FLAGS).is_err(), "cudarc has a graph that owns nothing");
        // Nor may a run go into a capture of cudarc's in place of ours.
        if stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).is_ok() {
            assert!(plan.run(&logits, &mut token.view_mut()?, &mut workspace).is_err());
            drop(stream.end_capture(FLAGS));
        }
        Ok(())
    });
    // The driver may or may not hold the attempt against the capture.
    if let Ok(graph) = outcome {
        graph.launch()?;
        assert_eq!(token.item()?, 77);
    }
    assert_eq!(logits.argmax(0)?.item()?, 77);
    Ok(())
}

fn what_is_dropped_in_a_capture_is_freed_after_it(cuda: &Cuda) -> Outcome {
    let before = free_memory(cuda)?;
    let tensor = Tensor::<u8, _>::zeros(&[1 << 30], cuda)?;
    cuda.stream().begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    drop(tensor);
    cuda.stream().end_capture(FLAGS)?;
    let kept = before.saturating_sub(free_memory(cuda)?);
    assert!(kept < 512 << 20, "{kept} bytes are kept");
    Ok(())
}

fn streams_share_their_idle_memory(cuda: &Cuda) -> Outcome {
    let streams = (0..32).map(|_| Cuda::new(0)).collect::<Result<Vec<_>>>()?;
    let before = free_memory(cuda)?;
    for stream in &streams {
        assert_eq!(Tensor::<u8, _>::zeros(&[200 << 20], stream)?.argmax(0)?.item()?, 0);
        stream.synchronize()?;
    }
    let kept = before.saturating_sub(free_memory(cuda)?);
    assert!(kept < 512 << 20, "{kept} bytes are kept");
    Ok(())
}
