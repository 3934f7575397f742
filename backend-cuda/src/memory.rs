//! Device memory: allocations in stream order, and handles to those or to the caller's memory.

use std::sync::Arc;

use argreduce_core::{Error, Result};
use cudarc::driver::{CudaContext, CudaStream, result, sys};

use crate::driver::{DriverResult, Raw};
use crate::queue::Queue;
use crate::tuning;

#[derive(Debug)]
pub(crate) struct Allocator {
    /// A pool of our own, because the default one gives its memory back at every synchronisation, and its
    /// settings are the application's. `None` where the device has no pools.
    pool: Option<Raw<sys::CUmemoryPool>>,
    /// Memory that was dropped during a capture, which a free would have become part of.
    dropped: Vec<u64>,
}

impl Allocator {
    pub(crate) fn new(context: &CudaContext) -> Result<Self> {
        if !context.has_async_alloc() {
            return Ok(Self { pool: None, dropped: Vec::new() });
        }
        context.bind_to_thread().or_failed("bind the context")?;
        let mut pool = std::ptr::null_mut();
        let mut kept = tuning::POOL_KEEPS_BYTES;
        // SAFETY: zero is the default of every property, and the threshold is the `u64` that the driver reads.
        unsafe {
            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            // A location is its type and the device's number, under field names that differ between versions.
            let location = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, context.cu_device()];
            properties.location = std::mem::transmute::<[i32; 2], sys::CUmemLocation>(location);
            sys::cuMemPoolCreate(&mut pool, &properties).or_failed("create a memory pool")?;
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut kept).cast())
                .or_failed("set up a memory pool")?;
        }
        Ok(Self { pool: Some(Raw(pool)), dropped: Vec::new() })
    }

    /// The context is current, and `stream` is not being captured.
    fn allocate(&mut self, stream: &CudaStream, bytes: usize) -> Result<u64> {
        self.free_dropped(stream);
        let (free, total) =
            (|| result::mem_get_info().ok().map(|(free, _)| free as u64), stream.context().total_mem());
        // The pool would map all that there is before it failed.
        if total.is_ok_and(|total| bytes > total) {
            return Err(Error::out_of_memory(bytes as u128, free()));
        }
        let mut address = 0;
        // SAFETY: the pool and the stream are live.
        let outcome = unsafe {
            match self.pool {
                Some(pool) => sys::cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, stream.cu_stream()),
                None => sys::cuMemAlloc_v2(&mut address, bytes),
            }
        };
        if outcome == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            // This lets the pool give back what it took for the attempt.
            let _ = stream.synchronize();
            return Err(Error::out_of_memory(bytes as u128, free()));
        }
        outcome.or_failed("allocate").map(|()| address)
    }

    /// The context is current, and `stream` is not being captured. A failure here can only be that of a lost
    /// device, which the next call reports.
    fn free_dropped(&mut self, stream: &CudaStream) {
        for address in self.dropped.drain(..) {
            // SAFETY: nothing refers to the memory any more, and all work on it was queued on `stream`.
            let _ = unsafe {
                match self.pool {
                    Some(_) => result::free_async(address, stream.cu_stream()),
                    None => stream.synchronize().and_then(|()| result::free_sync(address)),
                }
            };
        }
    }

    /// # Safety
    ///
    /// The allocator is not used again.
    pub(crate) unsafe fn close(&mut self, stream: &CudaStream) {
        self.free_dropped(stream);
        if let Some(pool) = self.pool {
            // SAFETY: the driver keeps a destroyed pool until its last free is done.
            unsafe { sys::cuMemPoolDestroy(pool.0) };
        }
    }
}

#[derive(Debug)]
pub(crate) struct Allocation {
    address: u64,
    queue: Arc<Queue>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut state = self.queue.lock();
        state.allocator.dropped.push(self.address);
        if self.queue.is_capturing() == Ok(false) {
            state.allocator.free_dropped(&self.queue.stream);
        }
    }
}

/// A tensor's storage. Graphs that use it keep it alive.
#[derive(Debug)]
pub struct Buffer(Arc<Allocation>);

impl Buffer {
    pub(crate) fn new(queue: &Arc<Queue>, bytes: usize, zeroed: bool) -> Result<Self> {
        let mut state = queue.enter("allocate")?;
        let address = state.allocator.allocate(&queue.stream, bytes.max(1))?;
        // SAFETY: the memory is new, and has `bytes` bytes.
        let filled = zeroed.then(|| unsafe { result::memset_d8_async(address, 0, bytes, queue.raw()) });
        drop(state);
        let buffer = Self(Arc::new(Allocation { address, queue: Arc::clone(queue) }));
        filled.transpose().or_failed("clear memory").map(|_| buffer)
    }

    pub(crate) fn handle(&self) -> Handle {
        Handle { address: self.0.address, source: Source::Tensor(Arc::clone(&self.0)) }
    }
}

/// An address on the device.
#[derive(Clone, Debug)]
pub struct Handle {
    pub(crate) address: u64,
    pub(crate) source: Source,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Tensor(Arc<Allocation>),
    /// A slice of cudarc's: its stream, and the event by which cudarc orders other streams after our use of it.
    Tracked(Arc<CudaStream>, Raw<sys::CUevent>),
    Untracked,
}

impl Handle {
    pub(crate) fn allocation(&self) -> Option<&Arc<Allocation>> {
        if let Source::Tensor(allocation) = &self.source { Some(allocation) } else { None }
    }

    pub(crate) fn tracking_event(&self) -> Option<sys::CUevent> {
        match &self.source {
            Source::Tracked(owner, event) if owner.context().is_managing_stream_synchronization() => {
                Some(event.0)
            }
            _ => None,
        }
    }

    /// Tells cudarc that the memory is in use until the work queued so far is done.
    ///
    /// # Safety
    ///
    /// The memory is live, and with it its event.
    pub(crate) unsafe fn mark_used(&self, queue: &Queue) -> Result<()> {
        let Source::Tracked(owner, event) = &self.source else { return Ok(()) };
        let foreign = *owner != queue.stream;
        if foreign || self.tracking_event().is_some() {
            // SAFETY: the caller vouches for the event.
            unsafe { sys::cuEventRecord(event.0, queue.raw()) }.or_failed("record an event")?;
        }
        // The owner's next read would overwrite the event, and cudarc may stop tracking, so the owner waits now.
        if foreign {
            // SAFETY: as above, and the handle keeps the stream alive.
            unsafe { sys::cuStreamWaitEvent(owner.cu_stream(), event.0, 0) }
                .or_failed("order two streams")?;
        }
        Ok(())
    }
}
