//! The device: opening it, and moving bytes.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use argreduce_core::backend::{Capability, Operands, Prepared, Problem};
use argreduce_core::{Backend, Error, Result};
use cudarc::driver::sys::CUdevice_attribute_enum::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use cudarc::driver::{CudaContext, CudaStream, result, sys};

use crate::choose::{Force, Target};
use crate::driver::{self, DriverResult};
use crate::kernel::Kernel;
use crate::memory::{Buffer, Handle};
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
        Ok(Self { queue: Arc::new(Queue::new(stream, driver)?), target })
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

fn describe(ordinal: usize) -> Result<String> {
    let device = result::device::get(ordinal as i32).or_failed("query the device")?;
    let (major, minor) = capability(device)?;
    let name = result::device::get_name(device).or_failed("query the device")?;
    // SAFETY: the driver has just named the device.
    let bytes = unsafe { result::device::total_mem(device) }.or_failed("query the device")?;
    Ok(format!("CUDA {ordinal}: {name}, sm_{major}{minor}, {} GiB", bytes >> 30))
}

// SAFETY: `read` waits for its copy, the kernels write exactly their outputs, no launch touches the host's
// memory, and buffers are freed in stream order.
unsafe impl Backend for Cuda {
    type Buffer = Buffer;
    type Handle = Handle;
    type Kernel = Kernel;

    fn describe(&self) -> String {
        describe(self.stream().context().ordinal()).unwrap_or_else(|error| error.to_string())
    }

    fn same_device(&self, other: &Self) -> bool {
        self.stream() == other.stream()
    }

    fn alloc(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.queue, bytes, true)
    }

    fn alloc_uninit(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.queue, bytes, false)
    }

    fn handle(buffer: &Buffer) -> Handle {
        buffer.handle()
    }

    unsafe fn write(&self, to: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
        let _stream = self.queue.enter("copy from the host")?;
        // SAFETY: the caller vouches for the destination.
        unsafe {
            result::memcpy_htod_async(to.address + offset as u64, bytes, self.queue.raw())
                .or_failed("copy to the device")?;
            to.mark_used(&self.queue)?;
        }
        // The driver reads page-locked memory later, and `bytes` may be such.
        self.queue.wait("copy to the device")
    }

    unsafe fn read(&self, from: &Handle, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let _stream = self.queue.enter("copy to the host")?;
        let (to, from) = (bytes.as_mut_ptr().cast(), from.address + offset as u64);
        // SAFETY: the caller vouches for the source, and `bytes` stays borrowed until the copy is done.
        let queued = unsafe { sys::cuMemcpyDtoHAsync_v2(to, from, bytes.len(), self.queue.raw()) };
        queued.or_failed("copy to the host").and(self.queue.wait("copy to the host"))
    }

    fn prepare(&self, problem: &Problem) -> Result<Prepared<Kernel>> {
        Kernel::prepare(self, problem)
    }

    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, problem, operands) }
    }

    fn synchronize(&self) -> Result<()> {
        let _stream = self.queue.enter("synchronise")?;
        self.queue.wait("finish its work")
    }

    fn overlaps((a, in_a): (&Handle, Range<usize>), (b, in_b): (&Handle, Range<usize>)) -> bool {
        a.address + (in_a.start as u64) < b.address + in_b.end as u64
            && b.address + (in_b.start as u64) < a.address + in_a.end as u64
    }

    fn supports(&self, capability: Capability) -> bool {
        use Capability::*;
        match capability {
            Lengths | BoolMask | BitMask | Segments | MaskedReduce | LengthTypes | Status | Packed
            | Unsorted | TopKShard | Apart | ExactSum | SumShard => true,
        }
    }

    fn variants(&self) -> Vec<(String, Self)> {
        let forced = Force::ALL.iter().map(|&(name, force)| (name, Target { force, ..self.target }));
        let oldest = self.target.sm90.then_some(("sm_75", Target { sm90: false, ..self.target }));
        forced
            .chain(oldest)
            .chain([("long", Target { long: true, ..self.target })])
            .map(|(name, target)| (name.into(), Self { target, ..self.clone() }))
            .collect()
    }
}
