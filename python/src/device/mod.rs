//! Where a call runs: on the CPU, on a stream of a GPU, or into a graph that such a stream is recording.

mod capture;
mod cpu;
mod stream;

use argreduce_core::{Backend, Dyn, Result, TensorView, TensorViewMut};
use argreduce_cpu::Cpu;
use pyo3::prelude::*;

pub(crate) use cpu::after_fork;
pub(crate) use stream::{Stream, own_stream};

use crate::cache::Cache;
use crate::call::Call;
use crate::dlpack::{Elements, Location};
use crate::error::OrRaise;
use crate::run::{Outputs, run};
use capture::Capture;

/// A backend whose memory has plain addresses, and that can work without the GIL.
pub(crate) trait Addressable:
    Backend<Buffer: Send + Sync, Handle: Send + Sync, Kernel: Send + Sync> + Send + Sync
{
    fn handle_at(&self, address: u64) -> Result<Self::Handle>;

    /// # Safety
    ///
    /// The elements are this device's. They stay allocated until the work that is queued on the view is done, and
    /// whatever else writes them is ordered with that work.
    unsafe fn view<'a>(&self, elements: &Elements) -> Result<TensorView<'a, Dyn, Self>> {
        let (handle, layout) = (self.handle_at(elements.start)?, elements.layout.clone());
        // SAFETY: the caller's contract, and `start` is aligned.
        unsafe { TensorView::from_handle_as(elements.dtype, self.clone(), handle, layout.span().end, layout) }
    }

    /// # Safety
    ///
    /// As for [`view`](Self::view). Whatever reads the elements is ordered with the work too.
    unsafe fn view_mut<'a>(&self, elements: &Elements) -> Result<TensorViewMut<'a, Dyn, Self>> {
        let (handle, layout) = (self.handle_at(elements.start)?, elements.layout.clone());
        // SAFETY: the caller's contract, and `start` is aligned.
        unsafe {
            TensorViewMut::from_handle_as(elements.dtype, self.clone(), handle, layout.span().end, layout)
        }
    }
}

/// Runs `call` where its arrays are, and gives what the caller gets.
pub(crate) fn dispatch<'py>(call: &Call<'_, 'py>) -> PyResult<Bound<'py, PyAny>> {
    let outputs = match call.input.array.elements.location {
        Location::Cpu => {
            cpu::avoid_lost_threads()?;
            // SAFETY: the arrays are in the host's memory and stay borrowed until the work is done. As with NumPy's
            // own functions, it is for the caller to keep other threads from writing them meanwhile.
            unsafe { run(call, &Cpu::new(), &cpu::PLANS) }
        }
        Location::Cuda(ordinal) => on_cuda(call, ordinal),
    };
    outputs?.finish(call)
}

fn on_cuda<'py>(call: &Call<'_, 'py>, ordinal: usize) -> PyResult<Outputs<'py>> {
    let library = &call.input.library;
    let Some(handle) = library.current_stream(ordinal)? else {
        let stream = Stream::own(ordinal).or_raise()?;
        // SAFETY: each export made this stream wait for its array, which stays borrowed until the wait below is over.
        let outputs = unsafe { run(call, &stream.cuda, &stream.plans) };
        let waited = library.py().detach(|| stream.cuda.synchronize());
        return outputs.and_then(|outputs| waited.or_raise().map(|()| outputs));
    };
    // SAFETY: it is the library's current stream on this GPU, and is used only until this call returns.
    let stream = unsafe { Stream::callers(ordinal, handle) }.or_raise()?;
    if !stream.is_capturing().or_raise()? {
        // SAFETY: this is ordered as one of the library's own kernels, and its allocator reuses memory in stream order.
        return unsafe { run(call, &stream.cuda, &stream.plans) };
    }
    library.check_capture()?;
    // SAFETY: as above, and the library has just confirmed that a graph keeps what was allocated during its capture.
    unsafe { run(call, &Capture::new(stream, ordinal, library).or_raise()?, &Cache::new()) }
}

/// How many plans each cache holds: the CPU's, and then each stream's.
#[pyfunction]
pub(crate) fn cached_plans() -> Vec<usize> {
    [cpu::PLANS.len()].into_iter().chain(Stream::all().into_iter().map(|stream| stream.plans.len())).collect()
}
