//! Allocating and freeing device memory, in the order of a stream.

use std::sync::Arc;

use argreduce_core::{Error, Result};
use cudarc::driver::{CudaContext, CudaStream, result, sys};

use crate::driver::{DriverResult, Raw};
use crate::tuning;

/// A memory pool of our own, because the default one gives its memory back at every synchronisation, and its
/// settings are the application's. It is made and dropped with its context current.
#[derive(Debug)]
pub(crate) struct Pool(Raw<sys::CUmemoryPool>);

impl Pool {
    pub(crate) fn new(context: &CudaContext) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        let mut kept = tuning::POOL_KEEPS_BYTES;
        // SAFETY: zero is the default of every property, and the threshold is the `u64` that the driver reads.
        unsafe {
            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            // A location is its type and the device's number, under field names that differ between versions.
            let location = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, context.cu_device()];
            properties.location = std::mem::transmute::<[i32; 2], sys::CUmemLocation>(location);
            sys::cuMemPoolCreate(&mut raw, &properties).or_failed("create a memory pool")?;
            let pool = Self(Raw(raw));
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            sys::cuMemPoolSetAttribute(raw, threshold, (&raw mut kept).cast())
                .or_failed("set up a memory pool")?;
            Ok(pool)
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: the driver keeps a destroyed pool until its last free is done.
        unsafe { sys::cuMemPoolDestroy(self.0.0) };
    }
}

/// One stream's way to its context's pool. In each method that takes the stream, the context is current and the
/// stream is not being captured.
#[derive(Debug, Default)]
pub(crate) struct Allocator {
    /// `None` where the device has no pools.
    pool: Option<Arc<Pool>>,
    /// Memory that is still to be freed. It waits here during a capture, which a free would become part of.
    dropped: Vec<u64>,
}

impl Allocator {
    pub(crate) fn new(pool: Option<Arc<Pool>>) -> Self {
        Self { pool, dropped: Vec::new() }
    }

    pub(crate) fn allocate(&self, stream: &CudaStream, bytes: usize) -> Result<u64> {
        let out_of_memory = || {
            let free = result::mem_get_info().ok().map(|(free, _)| free as u64);
            Err(Error::out_of_memory(bytes as u128, free))
        };
        let mut address = 0;
        // SAFETY: the device, the pool and the stream are live.
        unsafe {
            // The pool would map all that there is before it failed.
            if result::device::total_mem(stream.context().cu_device()).is_ok_and(|total| bytes > total) {
                return out_of_memory();
            }
            let outcome = match &self.pool {
                Some(pool) => sys::cuMemAllocFromPoolAsync(&mut address, bytes, pool.0.0, stream.cu_stream()),
                None => sys::cuMemAlloc_v2(&mut address, bytes),
            };
            if outcome == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                // This lets the pool give back what it took for the attempt.
                sys::cuStreamSynchronize(stream.cu_stream());
                return out_of_memory();
            }
            outcome.or_failed("allocate").map(|()| address)
        }
    }

    /// Leaves an allocation for [`free_dropped`](Self::free_dropped).
    ///
    /// # Safety
    ///
    /// It is this allocator's, nothing refers to it any more, and all work on it was queued on the stream.
    pub(crate) unsafe fn drop_allocation(&mut self, address: u64) {
        self.dropped.push(address);
    }

    /// A failure here can only be that of a lost device, which the next call reports.
    pub(crate) fn free_dropped(&mut self, stream: &CudaStream) {
        for address in self.dropped.drain(..) {
            // SAFETY: the contract of `drop_allocation`.
            let _ = unsafe {
                match self.pool {
                    Some(_) => result::free_async(address, stream.cu_stream()),
                    None => result::stream::synchronize(stream.cu_stream())
                        .and_then(|()| result::free_sync(address)),
                }
            };
        }
    }
}
