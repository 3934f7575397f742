//! A stream, and the rule for what may be put on it while it is being captured.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use argreduce_core::{Error, Result};
use cudarc::driver::{CudaStream, sys};

use crate::driver::DriverResult;
use crate::memory::{Allocation, Allocator, Handle};
use crate::modules::Modules;

/// What the clones of a device share.
#[derive(Debug)]
pub(crate) struct Queue {
    pub(crate) stream: Arc<CudaStream>,
    state: Mutex<State>,
}

/// Held while anything is put on the stream, so that a capture can't begin between a check and a launch, and the
/// launches of one run stay together.
#[derive(Debug)]
pub(crate) struct State {
    pub(crate) allocator: Allocator,
    pub(crate) modules: Modules,
    pub(crate) recording: Option<Recording>,
}

impl State {
    pub(crate) fn own_recording(&mut self) -> Option<&mut Recording> {
        self.recording.as_mut().filter(|recording| recording.thread == thread::current().id())
    }
}

/// Permission for one thread to launch on the stream although it is being captured.
#[derive(Debug)]
pub(crate) struct Recording {
    thread: ThreadId,
    /// The memory that the graph will own, or `None` if the caller answers for it.
    pub(crate) retained: Option<Vec<Arc<Allocation>>>,
    pub(crate) launches: usize,
}

impl Recording {
    pub(crate) fn new(retained: Option<Vec<Arc<Allocation>>>) -> Self {
        Self { thread: thread::current().id(), retained, launches: 0 }
    }

    fn admit(&mut self, handle: &Handle) -> Result<()> {
        let refuse = |cause: &str| Err(Error::InvalidArgument(cause.into()));
        match (&mut self.retained, handle.allocation()) {
            (Some(retained), Some(allocation)) => retained.push(Arc::clone(allocation)),
            (Some(_), None) => {
                return refuse(
                    "a graph can own only tensors; capture borrowed memory with `Cuda::in_capture`",
                );
            }
            (None, _) if handle.tracking_event().is_some() => {
                return refuse(
                    "cudarc tracks this memory by events, which a graph can't: disable event tracking",
                );
            }
            (None, _) => {}
        }
        Ok(())
    }
}

impl Queue {
    pub(crate) fn new(stream: Arc<CudaStream>) -> Result<Self> {
        let state = State {
            allocator: Allocator::new(stream.context())?,
            modules: Modules::default(),
            recording: None,
        };
        Ok(Self { stream, state: Mutex::new(state) })
    }

    pub(crate) fn raw(&self) -> sys::CUstream {
        self.stream.cu_stream()
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes the context current, and says whether the stream is being captured.
    pub(crate) fn is_capturing(&self) -> Result<bool> {
        let status = self.stream.capture_status().or_failed("query the stream")?;
        Ok(status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// Takes the stream in order `to` do something that can't be part of a graph.
    pub(crate) fn enter(&self, to: &str) -> Result<MutexGuard<'_, State>> {
        let state = self.lock();
        if self.is_capturing()? {
            return Err(Error::InvalidArgument(format!("can't {to} while the stream is being captured")));
        }
        Ok(state)
    }

    /// Takes the stream in order to launch kernels on the memory of `handles`.
    pub(crate) fn enter_launch<'h>(
        &self,
        handles: impl Iterator<Item = &'h Handle>,
    ) -> Result<MutexGuard<'_, State>> {
        let mut state = self.lock();
        if !self.is_capturing()? {
            return Ok(state);
        }
        let Some(recording) = state.own_recording() else {
            return Err(Error::InvalidArgument(
                "the stream is being captured; record runs inside `Cuda::capture` or `Cuda::in_capture`"
                    .into(),
            ));
        };
        for handle in handles {
            recording.admit(handle)?;
        }
        Ok(state)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // Waiting would break a caller's capture, so then the modules and the pool are leaked.
        if self.is_capturing() != Ok(false) {
            return;
        }
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: nothing refers to this queue any more, and once the stream is idle no kernel runs.
        unsafe {
            state.allocator.close(&self.stream);
            let _ = self.stream.synchronize();
            state.modules.unload();
        }
    }
}
