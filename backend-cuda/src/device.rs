//! The device: opening it, and moving bytes.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use argreduce_core::backend::{Capability, Operands, Prepared, Problem};
use argreduce_core::{Backend, Error, Result};
use cudarc::driver::sys::CUdevice_attribute;
use cudarc::driver::{CudaContext, CudaStream, result, sys};

use crate::driver::{self, Driver, DriverResult};
use crate::kernel::Kernel;
use crate::memory::{Buffer, Handle};
use crate::queue::Queue;
use crate::shape::{Force, Target};

/// The oldest architecture that the PTX runs on.
const OLDEST_CAPABILITY: (i32, i32) = (7, 5);

/// One stream of an NVIDIA GPU. Clones share the stream.
///
/// Tensors, plans and workspaces belong to the stream that made them, and another refuses them. To work on
/// several streams at once, make a `Cuda` for each.
#[derive(Clone, Debug)]
pub struct Cuda {
    pub(crate) queue: Arc<Queue>,
    pub(crate) driver: &'static Driver,
    pub(crate) target: Target,
}

impl Cuda {
    /// A new stream on the primary context of the GPU with this number.
    pub fn new(ordinal: usize) -> Result<Self> {
        let count = count()?;
        if ordinal >= count {
            return Err(Error::Unavailable(format!(
                "there is no CUDA device {ordinal}; the driver sees {count}"
            )));
        }
        let context = CudaContext::new(ordinal).or_failed("open the device")?;
        // With tracking on, a first stream waits for the whole GPU, which breaks any capture in progress.
        // SAFETY: this `CudaContext` has no memory yet, and gets none while tracking is off.
        let stream = unsafe {
            context.disable_event_tracking();
            let stream = context.new_stream();
            context.enable_event_tracking();
            stream
        };
        Self::from_stream(stream.or_failed("create a stream")?)
    }

    /// Queues all work on the caller's stream. Make one for each stream, and clone it: only clones know of each
    /// other's captures.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self> {
        let driver = driver::probe()?;
        if stream.cu_stream() == stream.context().per_thread_stream().cu_stream() {
            return Err(Error::Unsupported("the per-thread default stream, which is not one stream".into()));
        }
        let context = stream.context();
        let (major, minor) = context.compute_capability().or_failed("query the device")?;
        if (major, minor) < OLDEST_CAPABILITY {
            return Err(Error::Unavailable(format!(
                "the GPU is sm_{major}{minor}, but sm_75 or later is needed"
            )));
        }
        let multiprocessors = context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        let multiprocessors = multiprocessors.or_failed("query the device")? as usize;
        let target = Target {
            multiprocessors,
            sm90: major >= 9 && driver.overlaps_launches(),
            long: false,
            force: Force::Nothing,
        };
        Ok(Self { queue: Arc::new(Queue::new(stream)?), driver, target })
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

fn describe(ordinal: usize) -> Result<String> {
    let query = || {
        let device = result::device::get(ordinal as i32)?;
        // SAFETY: the driver has just named the device.
        let (major, minor, bytes) = unsafe {
            let attribute = |which| result::device::get_attribute(device, which);
            let major = attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            (major, minor, result::device::total_mem(device)?)
        };
        let name = result::device::get_name(device)?;
        Ok(format!("CUDA {ordinal}: {name}, sm_{major}{minor}, {} GiB", bytes >> 30))
    };
    DriverResult::or_failed(query(), "query the device")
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
        self.stream().synchronize().or_failed("copy to the device")
    }

    unsafe fn read(&self, from: &Handle, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let _stream = self.queue.enter("copy to the host")?;
        let (to, from) = (bytes.as_mut_ptr().cast(), from.address + offset as u64);
        // SAFETY: the caller vouches for the source, and `bytes` stays borrowed until the copy is done.
        let queued = unsafe { sys::cuMemcpyDtoHAsync_v2(to, from, bytes.len(), self.queue.raw()) };
        queued.result().and(self.stream().synchronize()).or_failed("copy to the host")
    }

    fn prepare(&self, problem: &Problem) -> Result<Prepared<Kernel>> {
        crate::prepare::prepare(self, problem)
    }

    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, problem.geometry(), operands) }
    }

    fn synchronize(&self) -> Result<()> {
        let _stream = self.queue.enter("synchronise")?;
        self.stream().synchronize().or_failed("finish its work")
    }

    fn overlaps((a, in_a): (&Handle, Range<usize>), (b, in_b): (&Handle, Range<usize>)) -> bool {
        a.address + (in_a.start as u64) < b.address + in_b.end as u64
            && b.address + (in_b.start as u64) < a.address + in_a.end as u64
    }

    fn supports(&self, capability: Capability) -> bool {
        use Capability::{BitMask, BoolMask, Lengths, Packed, Status};
        matches!(capability, Lengths | BoolMask | BitMask | Status | Packed)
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
