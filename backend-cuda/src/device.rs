//! The device, and opening it.

use std::sync::Arc;

use argreduce_core::{Error, Result};
use cudarc::driver::sys::CUdevice_attribute_enum::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use cudarc::driver::{CudaContext, CudaStream, result, sys};

use crate::choose::{Force, Target};
use crate::driver::{self, DriverResult};
use crate::queue::Queue;
use crate::tuning;
use crate::visit::{SavedContext, Stream, Visit};

/// The oldest architecture that the PTX runs on.
const OLDEST_CAPABILITY: (i32, i32) = (7, 5);

/// One stream of an NVIDIA GPU. Clones share the stream.
///
/// Tensors, plans and workspaces belong to the stream that made them, and another refuses them. To work on
/// several streams at once, make a `Cuda` for each. Those of one context share their kernels and their memory pool.
///
/// No call or drop changes the thread's current context, or disturbs the capture of another stream.
#[derive(Clone, Debug)]
pub struct Cuda {
    pub(crate) queue: Arc<Queue>,
    pub(crate) target: Target,
    /// As the 90 of `sm_90`.
    pub(crate) architecture: i32,
}

impl Cuda {
    /// A new stream on the primary context of the GPU with this number.
    pub fn new(ordinal: usize) -> Result<Self> {
        Self::open(ordinal, Self::new_stream)
    }

    /// Opens the primary context of a GPU, and takes the stream that `stream_of` gives.
    pub(crate) fn open(
        ordinal: usize,
        stream_of: impl FnOnce(&Arc<CudaContext>) -> Result<Arc<CudaStream>>,
    ) -> Result<Self> {
        let count = count()?;
        if ordinal >= count {
            return Err(Error::Unavailable(format!(
                "there is no CUDA device {ordinal}; the driver sees {count}"
            )));
        }
        let _saved = SavedContext::new()?;
        let context = CudaContext::new(ordinal).or_failed("open the device")?;
        let _visit = Visit::new(&context)?;
        Self::from_stream(stream_of(&context)?)
    }

    /// `context` is new.
    fn new_stream(context: &Arc<CudaContext>) -> Result<Arc<CudaStream>> {
        // With tracking on, a first stream waits for the whole GPU, which breaks any capture in progress.
        // SAFETY: this `CudaContext` has no memory yet, and gets none while tracking is off.
        let stream = unsafe {
            context.disable_event_tracking();
            let stream = context.new_stream();
            context.enable_event_tracking();
            stream
        };
        stream.or_failed("create a stream")
    }

    /// Queues all work on the caller's stream. Make one for each stream, and clone it: only clones know of each
    /// other's captures.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self> {
        let driver = driver::probe()?;
        let stream = Stream::from(stream);
        if stream.cu_stream() == stream.context().per_thread_stream().cu_stream() {
            return Err(Error::Unsupported("the per-thread default stream, which is not one stream".into()));
        }
        let device = stream.context().cu_device();
        let (major, minor) = capability(device)?;
        if (major, minor) < OLDEST_CAPABILITY {
            return Err(Error::Unavailable(format!(
                "the GPU is sm_{major}{minor}, but sm_75 or later is needed"
            )));
        }
        let target = Target {
            multiprocessors: attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            occupancy: tuning::THREADS_PER_MULTIPROCESSOR,
            sm90: major >= 9 && driver.overlaps_launches(),
            long: false,
            accumulator: 0,
            force: Force::Nothing,
        };
        Ok(Self { queue: Arc::new(Queue::new(stream, driver)?), target, architecture: 10 * major + minor })
    }

    /// The stream that all work is queued on.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.queue.stream
    }

    /// One line for each GPU, in the order of their numbers.
    pub fn devices() -> Result<Vec<String>> {
        (0..count()?).map(describe).collect()
    }
}

fn count() -> Result<usize> {
    driver::probe()?;
    let count = CudaContext::device_count().map_err(|error| {
        Error::Unavailable(format!("the CUDA driver can't start: {}", driver::describe(error)))
    })?;
    Ok(count as usize)
}

fn attribute(device: sys::CUdevice, which: sys::CUdevice_attribute) -> Result<i32> {
    // SAFETY: the driver checks the device's number.
    unsafe { result::device::get_attribute(device, which) }.or_failed("query the device")
}

fn capability(device: sys::CUdevice) -> Result<(i32, i32)> {
    let major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    Ok((major, attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?))
}

pub(crate) fn describe(ordinal: usize) -> Result<String> {
    let device = result::device::get(ordinal as i32).or_failed("query the device")?;
    let (major, minor) = capability(device)?;
    let name = result::device::get_name(device).or_failed("query the device")?;
    // SAFETY: the driver has just named the device.
    let bytes = unsafe { result::device::total_mem(device) }.or_failed("query the device")?;
    Ok(format!("CUDA {ordinal}: {name}, sm_{major}{minor}, {} GiB", bytes >> 30))
}
