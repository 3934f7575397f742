//! The arrays that a call writes and returns.
//!
//! NumPy, PyTorch and CuPy allocate their own, so these are ordinary arrays of theirs, which on CUDA follow their rules
//! for streams and graphs. Any other library borrows our memory once it has been written.

use std::any::Any;
use std::sync::Arc;

use argreduce_core::backend::HostBackend;
use argreduce_core::{DType, Error, Layout, Result, Tensor};
use argreduce_cpu::Cpu;
use argreduce_cuda::Cuda;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::call::Input;
use crate::device::Stream;
use crate::dlpack::{Array, Elements, Location};
use crate::error::OrRaise;
use crate::library::Library;

/// New contiguous elements, which nothing else refers to.
pub(crate) struct Output<'py> {
    pub(crate) elements: Elements,
    owner: Owner<'py>,
}

enum Owner<'py> {
    /// An array of the caller's library.
    Theirs(Bound<'py, PyAny>),
    Ours(Arc<dyn Any + Send + Sync>),
}

/// Memory of ours on a GPU. A borrower may give it back while its kernels that read it are still queued, on streams that we
/// don't know. So it is freed only once the GPU is idle.
struct Lent {
    stream: &'static Stream,
    _memory: Tensor<u64, Cuda>,
}

impl Drop for Lent {
    fn drop(&mut self) {
        // A GPU that has failed runs no more kernels.
        let _ = self.stream.wait_for_all_streams();
    }
}

impl<'py> Output<'py> {
    /// On the device of `input`.
    pub(crate) fn new(input: &Input<'py>, dtype: DType, shape: &[usize]) -> PyResult<Self> {
        let location = input.array.elements.location;
        let Some((array, borrowed)) = input.library.empty(dtype, shape)? else {
            return Self::ours(location, dtype, shape).or_raise();
        };
        if borrowed.elements.location != location {
            return Err(PyRuntimeError::new_err(format!("the result was not allocated on {location}")));
        }
        Ok(Self { elements: borrowed.elements, owner: Owner::Theirs(array) })
    }

    fn ours(location: Location, dtype: DType, shape: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        let bytes = layout.len() as u128 * dtype.size() as u128;
        // Words are aligned for any type, and even an empty result needs an address.
        let words = isize::try_from(bytes).map_err(|_| Error::out_of_memory(bytes, None))? as usize / 8 + 1;
        let (start, owner): (_, Arc<dyn Any + Send + Sync>) = match location {
            Location::Cpu => {
                let memory = Tensor::<u64, _>::zeros(&[words], &Cpu::new())?;
                let start = Cpu::host_address(memory.handle()).expect("the CPU's memory is the host's");
                (start.as_ptr().expose_provenance() as u64, Arc::new(memory))
            }
            Location::Cuda(ordinal) => {
                let stream = Stream::own(ordinal)?;
                let memory = Tensor::<u64, _>::zeros(&[words], &stream.cuda)?;
                (Cuda::address_of(&memory), Arc::new(Lent { stream, _memory: memory }))
            }
        };
        Ok(Self { elements: Elements { location, dtype, start, layout }, owner: Owner::Ours(owner) })
    }

    /// The array that the caller gets.
    pub(crate) fn finish(self, library: &Library<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.owner {
            Owner::Theirs(array) => Ok(array),
            Owner::Ours(owner) => library.adopt(Array { elements: self.elements, owner }),
        }
    }

    /// One of the two parts of an output whose first axis has length 2.
    pub(crate) fn half(&self, which: usize) -> PyResult<Self> {
        let layout = Layout::contiguous(&self.elements.layout.shape()[1..]).or_raise()?;
        let start = self.elements.start + (which * layout.len() * self.elements.dtype.size()) as u64;
        let owner = match &self.owner {
            // With the ellipsis, NumPy gives an array of rank 0 and not a scalar.
            Owner::Theirs(array) => Owner::Theirs(array.get_item((which, array.py().Ellipsis()))?),
            Owner::Ours(owner) => Owner::Ours(Arc::clone(owner)),
        };
        Ok(Self { elements: Elements { start, layout, ..self.elements }, owner })
    }
}
