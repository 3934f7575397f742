//! Calls on CUDA are ordered with candle's work, on each of its streams, and don't wait for it.

use std::ffi::c_void;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use argreduce_candle::{Sampling, TensorExt};
use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::driver::{result, sys};
use candle_core::{Device, Result, Tensor};

use crate::support::{assert_refused, gpu};

/// A gate holds up a stream until it is opened.
struct Gate(Sender<()>);

impl Gate {
    /// After this long a gate gives way, so that a call that waits for it fails its test and doesn't hang.
    const PATIENCE: Duration = Duration::from_secs(10);

    fn close(device: &Device) -> Result<Self> {
        unsafe extern "C" fn wait(receiver: *mut c_void) {
            // SAFETY: it is the box that `close` leaked, and the driver calls this once.
            let _ = unsafe { Box::from_raw(receiver.cast::<Receiver<()>>()) }.recv_timeout(Gate::PATIENCE);
        }
        let (sender, receiver) = mpsc::channel::<()>();
        let (stream, receiver) = (device.as_cuda_device()?.cuda_stream(), Box::into_raw(Box::new(receiver)));
        stream.context().bind_to_thread().w()?;
        // SAFETY: the stream is live, and `wait` takes this argument and calls nothing of CUDA's.
        unsafe { result::stream::launch_host_function(stream.cu_stream(), wait, receiver.cast()) }.w()?;
        Ok(Self(sender))
    }

    fn open(self) {
        self.0.send(()).expect("the gate gave way, so something waited for the GPU");
    }
}

/// A row of 2<sup>22</sup> zeros, but for -100 at `place`.
fn row_with_dip(place: u32, device: &Device) -> Result<Tensor> {
    let mut row = vec![0.0_f32; 1 << 22];
    row[place as usize] = -100.0;
    Tensor::new(row, device)
}

/// Queues a kernel of candle's, an argmax and a draw of ours, and candle's again, which adds 1 to each index. All
/// that lies between is freed at once.
fn places_after_dip(row: &Tensor) -> Result<[Tensor; 2]> {
    let peak = row.affine(-1.0, 0.0)?;
    let places = [peak.argmax_along(0)?, peak.sample_along(&Sampling::new(7).top_k(50), 0)?];
    drop(peak);
    Ok([places[0].affine(1.0, 1.0)?, places[1].affine(1.0, 1.0)?])
}

#[track_caller]
fn assert_both_are(places: [Tensor; 2], expected: u32) {
    assert_eq!(places.map(|place| place.to_scalar::<u32>().unwrap()), [expected; 2]);
}

fn calls_are_queued_behind_a_gate(device: &Device) -> Result<()> {
    // Loading a kernel may wait for the GPU.
    assert_both_are(places_after_dip(&row_with_dip(5, device)?)?, 6);

    let row = row_with_dip(4_000_000, device)?;
    let gate = Gate::close(device)?;
    let places = places_after_dip(&row)?;
    gate.open();
    assert_both_are(places, 4_000_001);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_call_on_the_default_device_is_in_order_and_does_not_wait() -> Result<()> {
    calls_are_queued_behind_a_gate(&gpu())
}

#[test]
#[ignore = "needs a GPU"]
fn a_call_on_a_device_with_its_own_stream_is_in_order_and_does_not_wait() -> Result<()> {
    let _turn = gpu();
    calls_are_queued_behind_a_gate(&Device::new_cuda_with_stream(0)?)
}

#[test]
#[ignore = "needs a GPU"]
fn threads_share_a_device() -> Result<()> {
    let default = gpu();
    for device in [&*default, &Device::new_cuda_with_stream(0)?] {
        let rows = (0..8).map(|place| row_with_dip(1000 * place, device)).collect::<Result<Vec<_>>>()?;
        device.synchronize()?;
        thread::scope(|scope| {
            for first in 0..4 {
                let rows = &rows;
                scope.spawn(move || {
                    // This is the thread's first use of CUDA, so it has no current context.
                    assert_eq!(
                        rows[first].argmin_along(0).unwrap().to_scalar::<u32>().unwrap(),
                        1000 * first as u32
                    );
                    let numbers = (first..first + 50).map(|number| number % rows.len());
                    let queued: Vec<_> =
                        numbers.map(|number| (number, places_after_dip(&rows[number]))).collect();
                    for (number, places) in queued {
                        assert_both_are(places.unwrap(), 1000 * number as u32 + 1);
                    }
                });
            }
        });
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_call_in_a_capture_is_refused_and_leaves_it_valid() -> Result<()> {
    let device = gpu();
    let (x, stream) = (Tensor::new(&[1.0_f32, 2.0], &device)?, device.as_cuda_device()?.cuda_stream());
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).w()?;
    let (refused, status) = (x.argmax_along(0), stream.capture_status());
    stream.end_capture(sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH).w()?;

    assert_refused(refused, "can't be captured");
    assert_eq!(status.w()?, sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE);
    assert_eq!(x.argmax_along(0)?.to_scalar::<u32>()?, 1);
    Ok(())
}
