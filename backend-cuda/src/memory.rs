//! Device memory: allocations in stream order, and handles to those or to the caller's memory.

use std::sync::Arc;

use argreduce_core::Result;
use cudarc::driver::{result, sys};

use crate::driver::{DriverResult, Raw};
use crate::queue::Queue;
use crate::visit::Stream;

#[derive(Debug)]
pub(crate) struct Allocation {
    address: u64,
    queue: Arc<Queue>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: this was the last reference, and a tensor is used only on the stream that made it.
        unsafe { self.queue.lock().allocator.drop_allocation(self.address) };
        // Entering frees it. During a capture that fails, and the next entry does.
        let _ = self.queue.enter("free memory");
    }
}

/// A tensor's storage. Graphs that use it keep it alive.
#[derive(Debug)]
pub struct Buffer(Arc<Allocation>);

impl Buffer {
    pub(crate) fn new(queue: &Arc<Queue>, bytes: usize, zeroed: bool) -> Result<Self> {
        let state = queue.enter("allocate")?;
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
    Tracked(Stream, Raw<sys::CUevent>),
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
    /// The context is current. The memory is live, and with it its event.
    pub(crate) unsafe fn mark_used(&self, queue: &Queue) -> Result<()> {
        let Source::Tracked(owner, event) = &self.source else { return Ok(()) };
        let foreign = **owner != *queue.stream;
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
