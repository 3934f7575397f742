//! Capturing runs in a CUDA graph.

use std::sync::Arc;

use argreduce_core::{Error, Result};
use cudarc::driver::{result, sys};

use crate::Cuda;
use crate::driver::{DriverResult, Raw};
use crate::memory::Allocation;
use crate::queue::{Queue, Recording};

/// Runs recorded by [`Cuda::capture`], to be replayed with one launch.
///
/// It keeps the storage of its tensors and workspaces, and its kernels, alive. Write new input into the same
/// tensors between replays.
#[derive(Debug)]
pub struct Graph {
    executable: Raw<sys::CUgraphExec>,
    nodes: usize,
    queue: Arc<Queue>,
    _memory: Vec<Arc<Allocation>>,
}

impl Graph {
    /// Queues one replay on the stream that it was captured from.
    pub fn launch(&self) -> Result<()> {
        let _stream = self.queue.enter("replay a graph")?;
        // SAFETY: the graph holds only our kernels, and `self` owns all that they touch.
        unsafe { result::graph::launch(self.executable.0, self.queue.raw()) }.or_failed("replay a graph")
    }

    /// The number of kernel nodes. A run is one, except a top-k with `k` above 1024, which is hundreds.
    pub fn nodes(&self) -> usize {
        self.nodes
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.queue.stream.context().bind_to_thread().is_ok() {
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
    /// [`in_capture`](Self::in_capture). The stream can't be the default one, and `record` must not end the
    /// capture through cudarc, whose graph would own nothing.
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
    /// The plans, workspaces and memory of those runs outlive the last replay. Each replay is ordered with all
    /// other use of that memory and of those workspaces, as it is if it goes to this device's stream.
    pub unsafe fn in_capture<R>(&self, record: impl FnOnce() -> Result<R>) -> Result<R> {
        let _permit = Permit::take(&self.queue, Recording::new(None))?;
        record()
    }
}

/// The queue's [`Recording`], withdrawn on drop.
struct Permit<'q>(&'q Queue);

impl<'q> Permit<'q> {
    fn take(queue: &'q Queue, recording: Recording) -> Result<Self> {
        let mut state = queue.lock();
        if state.recording.is_some() {
            return Err(Error::InvalidArgument("the stream is already being recorded".into()));
        }
        state.recording = Some(recording);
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
struct Capture<'q> {
    queue: &'q Arc<Queue>,
    graph: Option<sys::CUgraph>,
    _permit: Permit<'q>,
}

impl<'q> Capture<'q> {
    fn begin(queue: &'q Arc<Queue>) -> Result<Self> {
        if queue.raw().is_null() {
            return Err(Error::Unsupported(
                "capturing the default stream; use `Cuda::new` or a stream of your own".into(),
            ));
        }
        let permit = Permit::take(queue, Recording::new(Some(Vec::new())))?;
        let _stream = queue.enter("begin a capture")?;
        // Relaxed, so that this thread may go on using other streams.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        queue.stream.begin_capture(mode).or_failed("begin a capture")?;
        Ok(Self { queue, graph: None, _permit: permit })
    }

    /// Ends the capture, if that is still to do. The graph is null if the capture failed.
    fn end(&mut self) -> Result<sys::CUgraph> {
        let graph = self.graph.insert(std::ptr::null_mut());
        let _stream = self.queue.lock();
        // An error that cudarc has put off must not keep the capture from ending.
        let put_off = self.queue.stream.context().check_err().or_failed("capture other work");
        self.queue.stream.context().bind_to_thread().or_failed("bind the context")?;
        // SAFETY: the stream is live.
        unsafe { sys::cuStreamEndCapture(self.queue.raw(), graph) }.or_failed("end a capture")?;
        put_off.map(|()| *graph)
    }

    fn finish(mut self) -> Result<Graph> {
        let graph = self.end()?;
        let recorded = self.queue.lock().recording.as_mut().map(|it| (it.launches, it.retained.take()));
        let (launches, memory) = recorded.unwrap_or_default();
        let (mut nodes, mut executable) = (0, std::ptr::null_mut());
        // SAFETY: the graph is live until `self` is dropped.
        unsafe { sys::cuGraphGetNodes(graph, std::ptr::null_mut(), &mut nodes) }
            .or_failed("inspect a graph")?;
        if nodes != launches {
            return Err(Error::InvalidArgument(
                "work that is not argreduce's was captured too; capture such a graph with `Cuda::in_capture`"
                    .into(),
            ));
        }
        // SAFETY: as above.
        unsafe { sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0) }
            .or_failed("instantiate a graph")?;
        let _memory = memory.unwrap_or_default();
        Ok(Graph { executable: Raw(executable), nodes, queue: Arc::clone(self.queue), _memory })
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        if let Some(graph) = self.graph.or_else(|| self.end().ok()).filter(|graph| !graph.is_null()) {
            // SAFETY: an executable graph is a copy, and needs this one no longer.
            let _ = unsafe { result::graph::destroy(graph) };
        }
    }
}
