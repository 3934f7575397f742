//! A stream, and the rule for what may be put on it while it is being captured.

use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, ThreadId};

use argreduce_core::{Error, Result};
use cudarc::driver::{result, sys};

use crate::context::{Context, lock};
use crate::driver::{Driver, DriverResult};
use crate::pool::Allocator;
use crate::visit::{Stream, Visit};

/// What the clones of a device share.
#[derive(Debug)]
pub(crate) struct Queue {
    state: Mutex<State>,
    pub(crate) driver: &'static Driver,
    pub(crate) context: Arc<Context>,
    pub(crate) stream: Stream,
}

/// Held while anything is put on the stream, so that a capture can't begin between a check and a launch, and the
/// launches of one run stay together.
#[derive(Debug)]
pub(crate) struct State {
    pub(crate) allocator: Allocator,
    pub(crate) recording: Option<Recording>,
}

impl State {
    pub(crate) fn own_recording(&mut self) -> Option<&mut Recording> {
        self.recording.as_mut().filter(|recording| recording.thread == thread::current().id())
    }
}

/// The locked [`State`], during a [`Visit`] to the stream's context.
pub(crate) struct Entered<'q> {
    state: MutexGuard<'q, State>,
    _visit: Visit,
}

impl Deref for Entered<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Entered<'_> {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

/// Permission for one thread to launch on the stream although it is being captured.
#[derive(Debug)]
pub(crate) struct Recording {
    thread: ThreadId,
    /// `None` in a capture of the caller's, who then answers for the memory.
    pub(crate) owned: Option<OwnedCapture>,
    pub(crate) launches: usize,
}

/// A capture by [`Cuda::capture`](crate::Cuda::capture).
#[derive(Debug)]
pub(crate) struct OwnedCapture {
    /// From [`Driver::capture_id`].
    pub(crate) id: Option<u64>,
    pub(crate) retained: Retained,
}

/// The allocations that a graph owns.
pub(crate) type Retained = Vec<Arc<dyn Any + Send + Sync>>;

impl Recording {
    pub(crate) fn new(owned: Option<OwnedCapture>) -> Self {
        Self { thread: thread::current().id(), owned, launches: 0 }
    }
}

impl Queue {
    pub(crate) fn new(stream: Stream, driver: &'static Driver) -> Result<Self> {
        let _visit = Visit::new(stream.context())?;
        let context = Context::of(stream.context(), driver)?;
        let state = State { allocator: Allocator::new(context.pool(stream.context())?), recording: None };
        Ok(Self { state: Mutex::new(state), driver, context, stream })
    }

    pub(crate) fn raw(&self) -> sys::CUstream {
        self.stream.cu_stream()
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(crate) fn visit(&self) -> Result<Visit> {
        Visit::new(self.stream.context())
    }

    /// Waits for all work on the stream, which the caller has entered.
    pub(crate) fn wait(&self, to: &str) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { result::stream::synchronize(self.raw()) }.or_failed(to)
    }

    /// Takes the stream, and says whether it is being captured. If not, what was dropped meanwhile is freed.
    pub(crate) fn take(&self) -> Result<(Entered<'_>, bool)> {
        let mut entered = Entered { state: self.lock(), _visit: self.visit()? };
        // SAFETY: the stream is live.
        let status = unsafe { result::stream::is_capturing(self.raw()) }.or_failed("query the stream")?;
        let capturing = status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        if !capturing {
            entered.allocator.free_dropped(&self.stream);
        }
        Ok((entered, capturing))
    }

    /// Takes the stream in order `to` do something that can't be part of a graph.
    pub(crate) fn enter(&self, to: &str) -> Result<Entered<'_>> {
        match self.take()? {
            (entered, false) => Ok(entered),
            _ => refuse(&format!("can't {to} while the stream is being captured")),
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // The pool gives memory back only at a wait, which would break a capture of this stream.
        if let Ok(_entered) = self.enter("close the device") {
            let _ = self.wait("close the device");
        }
        let _visit = self.visit();
        self.lock().allocator = Allocator::default();
    }
}

pub(crate) fn refuse<T>(cause: &str) -> Result<T> {
    Err(Error::InvalidArgument(cause.into()))
}
