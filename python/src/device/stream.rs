//! The CUDA streams that calls have run on, each with its plans.
//!
//! A caller may destroy its stream without telling us, so one is touched only during a call that runs on it. Dropping
//! a `Cuda` or a workspace would touch it, so a [`Stream`] is never dropped, and evicts only its own plans.

use std::collections::BTreeMap;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use argreduce_core::{Error, Layout, Result};
use argreduce_cuda::{Cuda, Handle};
use cudarc::driver::{DriverError, result, sys};
use pyo3::prelude::*;

use super::Addressable;
use crate::cache::Cache;
use crate::error::OrRaise;

/// CUDA's handles for the legacy default stream, which is also 0, and for each thread's default stream.
const LEGACY: usize = 1;
const PER_THREAD: usize = 2;

/// By the GPU's number and the caller's handle, which is `None` for our own stream.
type Streams = BTreeMap<(usize, Option<usize>), &'static Stream>;

pub(crate) struct Stream {
    pub(crate) cuda: Cuda,
    pub(super) plans: Cache<Cuda>,
}

impl Stream {
    /// Ours on this GPU, for libraries that have no current stream.
    pub(crate) fn own(ordinal: usize) -> Result<&'static Self> {
        Self::find((ordinal, None), || Cuda::new(ordinal))
    }

    /// # Safety
    ///
    /// `handle` is a stream of the primary context of the GPU `ordinal`, and is live while the result is used.
    pub(super) unsafe fn callers(ordinal: usize, handle: usize) -> Result<&'static Self> {
        if handle == PER_THREAD {
            return Err(Error::Unsupported("the per-thread default stream; make another one current".into()));
        }
        let handle = if handle == LEGACY { 0 } else { handle };
        // SAFETY: the `Cuda` is never dropped, and is used again only when the same handle is live again.
        let open = || unsafe { Cuda::from_raw_stream(ordinal, with_exposed_provenance_mut(handle)) };
        Self::find((ordinal, Some(handle)), open)
    }

    fn find(key: (usize, Option<usize>), open: impl FnOnce() -> Result<Cuda>) -> Result<&'static Self> {
        let mut streams = streams();
        if let Some(stream) = streams.get(&key) {
            return Ok(stream);
        }
        let stream = Box::leak(Box::new(Self { cuda: open()?, plans: Cache::new() }));
        Ok(streams.entry(key).or_insert(stream))
    }

    pub(super) fn all() -> Vec<&'static Self> {
        streams().values().copied().collect()
    }

    /// Whether work on it would be recorded in a graph.
    pub(super) fn is_capturing(&self) -> Result<bool> {
        let stream = self.cuda.stream();
        // The default stream can't be captured.
        if stream.cu_stream().is_null() {
            return Ok(false);
        }
        // SAFETY: the stream is live.
        let status = self.in_context(|| unsafe { result::stream::is_capturing(stream.cu_stream()) })?;
        Ok(status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// Waits until its GPU has done all that is queued, by any library.
    pub(crate) fn wait_for_all_streams(&self) -> Result<()> {
        self.in_context(result::ctx::synchronize)
    }

    /// Makes a call of the driver in this stream's context.
    fn in_context<T>(&self, call: impl FnOnce() -> Result<T, DriverError>) -> Result<T> {
        // SAFETY: the context is live, and the thread gets its own context back.
        let outcome = unsafe {
            sys::cuCtxPushCurrent_v2(self.cuda.stream().context().cu_ctx()).result().and_then(|()| {
                let outcome = call();
                sys::cuCtxPopCurrent_v2(&mut null_mut()).result().and(outcome)
            })
        };
        outcome.map_err(|error| Error::Device(format!("CUDA failed to query the stream: {error}")))
    }
}

fn streams() -> MutexGuard<'static, Streams> {
    static STREAMS: Mutex<Streams> = Mutex::new(BTreeMap::new());
    STREAMS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The handle of our own stream on this GPU, for `__dlpack__`.
#[pyfunction]
pub(crate) fn own_stream(ordinal: usize) -> PyResult<usize> {
    Ok(Stream::own(ordinal).or_raise()?.cuda.stream().cu_stream().expose_provenance())
}

impl Addressable for Cuda {
    fn handle_at(&self, address: u64) -> Result<Handle> {
        // SAFETY: the view has no elements.
        Ok(unsafe { self.view_raw::<u8>(address, 0, Layout::contiguous(&[0])?) }?.handle().clone())
    }
}
