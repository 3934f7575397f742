//! Calling the driver on the caller's thread, and leaving that thread as it was found.
//!
//! The driver keeps two settings for each thread. Its *current context* says which GPU the thread uses; PyTorch and
//! the CUDA runtime read it as the current device. Its *capture mode* says whether allocating, freeing or waiting
//! invalidates the captures that are in progress on other streams, as it does by default.
//!
//! cudarc's safe methods leave their context current, and take the error that cudarc may have put off for the
//! caller's next call. So this crate calls the driver through cudarc's `result` and `sys`, during a [`Visit`].

use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::Arc;

use argreduce_core::Result;
use cudarc::driver::{CudaContext, CudaStream, sys};

use crate::driver::DriverResult;

/// The thread's current context, or that it has none. It is restored on drop.
pub(crate) struct SavedContext(sys::CUcontext);

impl SavedContext {
    pub(crate) fn new() -> Result<Self> {
        let mut context = null_mut();
        // SAFETY: the driver writes one handle.
        unsafe { sys::cuCtxGetCurrent(&mut context) }.or_failed("query the thread's context")?;
        Ok(Self(context))
    }
}

impl Drop for SavedContext {
    fn drop(&mut self) {
        let mut current = null_mut();
        // SAFETY: the thread had this context before. A failure is that of a driver which has shut down.
        unsafe {
            if sys::cuCtxGetCurrent(&mut current).result().is_ok() && current != self.0 {
                sys::cuCtxSetCurrent(self.0);
            }
        }
    }
}

/// While it lives, a context is current on this thread, and the thread's capture mode is the relaxed one.
pub(crate) struct Visit {
    mode: sys::CUstreamCaptureMode,
    _saved: SavedContext,
}

impl Visit {
    pub(crate) fn new(context: &CudaContext) -> Result<Self> {
        let saved = SavedContext::new()?;
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the context is live, and both calls change only this thread's settings.
        unsafe {
            if saved.0 != context.cu_ctx() {
                sys::cuCtxSetCurrent(context.cu_ctx()).or_failed("bind the context")?;
            }
            sys::cuThreadExchangeStreamCaptureMode(&mut mode).or_failed("relax the capture mode")?;
        }
        Ok(Self { mode, _saved: saved })
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        // SAFETY: the thread had this mode before.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.mode) };
    }
}

/// A share of one of cudarc's streams. Dropping the last share makes cudarc bind the context, which this undoes.
#[derive(Clone, Debug)]
pub(crate) struct Stream(Option<Arc<CudaStream>>);

impl From<Arc<CudaStream>> for Stream {
    fn from(stream: Arc<CudaStream>) -> Self {
        Self(Some(stream))
    }
}

impl Deref for Stream {
    type Target = Arc<CudaStream>;

    fn deref(&self) -> &Arc<CudaStream> {
        self.0.as_ref().expect("only the drop takes the stream")
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Some(stream) = self.0.take().and_then(Arc::into_inner) else { return };
        let _saved = SavedContext::new();
        // The stream may hold the last share of its context, which must outlive the visit.
        let context = Arc::clone(stream.context());
        let _visit = Visit::new(&context);
        drop(stream);
    }
}
