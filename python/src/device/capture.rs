//! A stream that the caller's library is capturing in a CUDA graph, as a backend.
//!
//! `Cuda` builds no plan and allocates nothing during a capture, and a cached workspace could be evicted while a graph
//! still uses it. So here kernels are prepared on our own stream, and a workspace is a temporary array of the caller's
//! library. The graph then owns it, as it owns the temporaries of that library's operations.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use argreduce_core::backend::{Capability, Operands, Prepared, Problem};
use argreduce_core::{Backend, Error, Result};
use argreduce_cuda::{Cuda, Handle, Kernel};
use pyo3::prelude::*;

use super::{Addressable, Stream};
use crate::dlpack::Borrowed;
use crate::library::Library;

#[derive(Clone, Debug)]
pub(super) struct Capture {
    captured: &'static Cuda,
    /// On the same GPU, and never captured.
    idle: &'static Cuda,
    /// The library's adapter, and the input that new arrays go beside.
    allocator: Arc<[Py<PyAny>; 2]>,
}

/// An array of the caller's library.
pub(super) struct Temporary {
    handle: Handle,
    _array: Borrowed,
}

impl Capture {
    /// # Safety
    ///
    /// `library` is capturing `stream`, of the GPU `ordinal`. For as long as the graph can be replayed, it reserves the
    /// memory that it allocates meanwhile, and its user keeps the other arrays of each run.
    pub(super) unsafe fn new(stream: &'static Stream, ordinal: usize, library: &Library<'_>) -> Result<Self> {
        let allocator = Arc::new([&library.adapter, &library.input].map(|object| object.clone().unbind()));
        Ok(Self { captured: &stream.cuda, idle: &Stream::own(ordinal)?.cuda, allocator })
    }

    fn temporary(&self, bytes: usize, zeroed: bool) -> Result<Temporary> {
        let [adapter, input] = &*self.allocator;
        let array = Python::attach(|py| {
            Borrowed::new(
                adapter.bind(py).call_method1("workspace", (bytes, zeroed, input))?,
                "the workspace",
            )
        });
        let array = array.map_err(|error| Error::Device(format!("no workspace for the graph: {error}")))?;
        Ok(Temporary { handle: self.handle_at(array.elements.start)?, _array: array })
    }
}

fn no_copies() -> Result<()> {
    Err(Error::Unsupported("a copy to or from the host during a capture".into()))
}

// SAFETY: `read` never succeeds, the launches are those of `Cuda`, and the library frees a temporary in stream order.
unsafe impl Backend for Capture {
    type Buffer = Temporary;
    type Handle = Handle;
    type Kernel = Kernel;

    fn describe(&self) -> String {
        self.captured.describe()
    }

    fn same_device(&self, other: &Self) -> bool {
        self.captured.same_device(other.captured)
    }

    fn alloc(&self, bytes: usize) -> Result<Temporary> {
        self.temporary(bytes, true)
    }

    fn alloc_uninit(&self, bytes: usize) -> Result<Temporary> {
        self.temporary(bytes, false)
    }

    fn handle(buffer: &Temporary) -> Handle {
        buffer.handle.clone()
    }

    unsafe fn write(&self, _: &Handle, _: usize, _: &[u8]) -> Result<()> {
        no_copies()
    }

    unsafe fn read(&self, _: &Handle, _: usize, _: &mut [MaybeUninit<u8>]) -> Result<()> {
        no_copies()
    }

    fn prepare(&self, problem: &Problem) -> Result<Prepared<Kernel>> {
        self.idle.prepare(problem)
    }

    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the streams of a context share their kernels, which stay loaded. The contract of `new` keeps the
        // memory for the graph, and the caller's covers the rest.
        unsafe { self.captured.in_capture(|| self.captured.launch(problem, kernel, operands)) }
    }

    fn overlaps(output: (&Handle, Range<usize>), other: (&Handle, Range<usize>)) -> bool {
        Cuda::overlaps(output, other)
    }

    fn supports(&self, capability: Capability) -> bool {
        self.captured.supports(capability)
    }
}

impl Addressable for Capture {
    fn handle_at(&self, address: u64) -> Result<Handle> {
        self.captured.handle_at(address)
    }
}
