//! Capturing runs in a CUDA graph.

use std::ptr::null_mut;
use std::sync::Arc;

use argreduce_core::{Error, Result};
use cudarc::driver::{DriverError, result, sys};

use crate::Cuda;
use crate::driver::{DriverResult, Raw};
use crate::queue::{OwnedCapture, Queue, Recording, Retained};

/// Runs recorded by [`Cuda::capture`], to be replayed with one launch.
///
/// It keeps the storage of its tensors and workspaces alive. Write new input into the same
/// tensors between replays.
#[derive(Debug)]
pub struct Graph {
    executable: Raw<sys::CUgraphExec>,
    nodes: usize,
    queue: Arc<Queue>,
    _memory: Retained,
}

impl Graph {
    /// Queues one replay on the stream that it was captured from.
    pub fn launch(&self) -> Result<()> {
        let _stream = self.queue.enter("replay a graph")?;
        // SAFETY: the graph holds only our kernels, and `self` owns all that they touch.
        unsafe { result::graph::launch(self.executable.0, self.queue.raw()) }.or_failed("replay a graph")
    }

    /// The number of kernel nodes. Most runs are one, and some take a few.
    pub fn nodes(&self) -> usize {
        self.nodes
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Ok(_visit) = self.queue.visit() {
            // SAFETY: the driver keeps a destroyed graph until its replays are done.
            let _ = unsafe { result::graph::exec_destroy(self.executable.0) };
        }
    }
}

impl Cuda {
    /// Records the runs of plans that `record` makes on this thread, and runs none of them.
    ///
    /// Their arguments must be tensors, or views of tensors, which the graph can keep alive. Allocations, copies
    /// and the caller's own kernels are errors here; for those, and for borrowed memory, see
    /// [`in_capture`](Self::in_capture). So is an attempt to end the capture through cudarc. The stream can't be
    /// the default one.
    pub fn capture(&self, record: impl FnOnce() -> Result<()>) -> Result<Graph> {
        let capture = Capture::begin(&self.queue)?;
        record()?;
        capture.finish()
    }

    /// Lets the runs that `record` makes on this thread become part of the caller's own capture of the stream.
    /// Anywhere else, a run on a stream that is being captured is an error.
    ///
    /// # Safety
    ///
    /// The workspaces and memory of those runs outlive the last replay. Each replay is ordered with all
    /// other use of that memory and of those workspaces, as it is if it goes to this device's stream.
    pub unsafe fn in_capture<R>(&self, record: impl FnOnce() -> Result<R>) -> Result<R> {
        let _permit = Permit::take(&self.queue)?;
        record()
    }
}

/// The queue's [`Recording`], withdrawn on drop.
struct Permit<'q>(&'q Queue);

impl<'q> Permit<'q> {
    fn take(queue: &'q Queue) -> Result<Self> {
        let mut state = queue.lock();
        if state.recording.is_some() {
            return Err(Error::InvalidArgument("the stream is already being recorded".into()));
        }
        state.recording = Some(Recording::new(None));
        Ok(Self(queue))
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        // Freeing the retained memory takes the lock again.
        let recording = self.0.lock().recording.take();
        drop(recording);
    }
}

/// A capture in progress, abandoned on drop.
///
/// It begins on a stream of its own, `origin`, and the queue's stream joins it by waiting for an event. CUDA lets
/// only the origin end a capture. So safe code that holds the queue's stream can't take the graph, which would
/// not keep its memory alive.
struct Capture<'q> {
    queue: &'q Arc<Queue>,
    /// These three are null until they have been made.
    origin: sys::CUstream,
    event: sys::CUevent,
    graph: sys::CUgraph,
    in_progress: bool,
    _permit: Permit<'q>,
}

impl<'q> Capture<'q> {
    fn begin(queue: &'q Arc<Queue>) -> Result<Self> {
        if queue.raw().is_null() {
            return Err(Error::Unsupported(
                "capturing the default stream; use `Cuda::new` or a stream of your own".into(),
            ));
        }
        let (origin, event, graph) = (null_mut(), null_mut(), null_mut());
        let mut capture =
            Self { queue, origin, event, graph, in_progress: false, _permit: Permit::take(queue)? };
        let mut state = queue.enter("begin a capture")?;
        capture.fork().or_failed("begin a capture")?;
        let id = queue.driver.capture_id(&queue.stream)?;
        state.recording = Some(Recording::new(Some(OwnedCapture { id, retained: Vec::new() })));
        Ok(capture)
    }

    fn fork(&mut self) -> Result<(), DriverError> {
        self.origin = result::stream::create(result::stream::StreamKind::NonBlocking)?;
        self.event = result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        // Relaxed, so that this thread may go on using other streams.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream is live.
        unsafe { result::stream::begin_capture(self.origin, mode) }?;
        self.in_progress = true;
        self.order(self.origin, self.queue.raw())
    }

    /// Makes one of the capture's two streams wait for the other.
    fn order(&self, earlier: sys::CUstream, later: sys::CUstream) -> Result<(), DriverError> {
        // SAFETY: the event and both streams are live.
        unsafe {
            result::event::record(self.event, earlier)?;
            result::stream::wait_event(later, self.event, sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
        }
    }

    /// Takes both streams out of the capture, even if it has failed. The context is current.
    fn end(&mut self) -> Result<()> {
        self.in_progress = false;
        let mut state = self.queue.lock();
        let joined = self.order(self.queue.raw(), self.origin);
        // SAFETY: the stream is live.
        let ended = unsafe { sys::cuStreamEndCapture(self.origin, &mut self.graph) };
        joined.and(ended.result()).or_failed("end a capture")?;
        state.allocator.free_dropped(&self.queue.stream);
        Ok(())
    }

    fn finish(mut self) -> Result<Graph> {
        let _visit = self.queue.visit()?;
        self.end()?;
        let recorded = self.queue.lock().recording.as_mut().map(|it| (it.launches, it.owned.take()));
        let (launches, owned) = recorded.unwrap_or_default();
        let (mut nodes, mut executable) = (0, null_mut());
        // SAFETY: the graph is live until `self` is dropped.
        unsafe { sys::cuGraphGetNodes(self.graph, null_mut(), &mut nodes) }.or_failed("inspect a graph")?;
        if nodes != launches {
            return Err(Error::InvalidArgument(
                "work that is not argreduce's was captured too; capture such a graph with `Cuda::in_capture`"
                    .into(),
            ));
        }
        // SAFETY: as above.
        unsafe { sys::cuGraphInstantiateWithFlags(&mut executable, self.graph, 0) }
            .or_failed("instantiate a graph")?;
        let _memory = owned.map(|owned| owned.retained).unwrap_or_default();
        Ok(Graph { executable: Raw(executable), nodes, queue: Arc::clone(self.queue), _memory })
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        let Ok(_visit) = self.queue.visit() else { return };
        if self.in_progress {
            let _ = self.end();
        }
        // SAFETY: nothing else has these handles. An executable graph is a copy, and needs this one no longer.
        unsafe {
            if !self.graph.is_null() {
                sys::cuGraphDestroy(self.graph);
            }
            if !self.event.is_null() {
                sys::cuEventDestroy_v2(self.event);
            }
            if !self.origin.is_null() {
                sys::cuStreamDestroy_v2(self.origin);
            }
        }
    }
}
