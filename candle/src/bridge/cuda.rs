//! The bridge to candle's CUDA devices.
//!
//! A [`Cuda`] is one stream. candle's default device has the *per-thread stream*, which is another one on each
//! thread, so it can't be a `Cuda`. Instead each thread has a stream of our own. A call makes that wait for candle's,
//! queues its kernels on it, and makes candle's wait for those. The waits are events on the GPU, so the host goes on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use argreduce::cuda::Cuda;
use argreduce::cuda::cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
use argreduce::cuda::cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};
use argreduce::{Backend, Layout};
use candle_core::backend::BackendDevice;
use candle_core::cuda::{CudaStorageSlice, WrapErr};
use candle_core::{CudaDevice, CudaStorage, DType, Storage};

use super::{Bridge, Memory, refused};
use crate::dtype::with_shared_types;
use crate::error::{Error, Result};

thread_local! {
    /// This thread's stream on each GPU, by the GPU's number. A shared one would make each thread wait for the
    /// others' models.
    static STREAMS: RefCell<BTreeMap<usize, Cuda>> = const { RefCell::new(BTreeMap::new()) };
}

/// A device of candle's, and this thread's stream beside it. It lasts for one call.
pub(crate) struct CudaBridge {
    device: CudaDevice,
    candle_stream: Arc<CudaStream>,
    cuda: Cuda,
}

impl CudaBridge {
    pub(crate) fn new(device: &CudaDevice) -> Result<Self> {
        let candle_stream = device.cuda_stream();
        if candle_stream.capture_status().w()? != CU_STREAM_CAPTURE_STATUS_NONE {
            return Err(Error::new("a call on candle's tensors can't be captured in a CUDA graph"));
        }
        let cuda = stream_of_thread(candle_stream.context().ordinal())?;
        if cuda.stream().context() != candle_stream.context() {
            return Err(Error::new("candle's device is not on the primary context of its GPU"));
        }
        Ok(Self { device: device.clone(), candle_stream, cuda })
    }

    /// The memory of `bytes` bytes, from what cudarc gives for a slice on candle's stream.
    fn memory_at<'a>(
        &self,
        bytes: usize,
        (address, guard): (u64, SyncOnDrop<'a>),
    ) -> Result<Memory<'a, Self>> {
        // SAFETY: the view has no element. It only makes a handle of the address.
        let empty = unsafe { self.cuda.view_raw::<u8>(address, 0, Layout::contiguous(&[0])?) }?;
        Ok(Memory { handle: empty.handle().clone(), bytes, guard })
    }
}

// SAFETY: a `Memory` is the elements of a `CudaSlice` of the same context. candle allocates, works and frees on its
// stream, which `in_order` joins with ours at both ends.
unsafe impl Bridge for CudaBridge {
    type Backend = Cuda;
    type Guard<'a> = SyncOnDrop<'a>;

    fn backend(&self) -> &Cuda {
        &self.cuda
    }

    fn allocate(&self, dtype: DType, len: usize) -> Result<Storage> {
        // SAFETY: the caller writes every element.
        Ok(Storage::Cuda(unsafe { self.device.alloc_uninit(&len.into(), dtype) }?))
    }

    fn memory<'a>(&'a self, storage: &'a Storage) -> Result<Memory<'a, Self>> {
        macro_rules! borrow {
            ($($name:ident: $_ours:ident),*) => {
                match storage {
                    $(Storage::Cuda(CudaStorage { slice: CudaStorageSlice::$name(data), .. }) => {
                        self.memory_at(data.num_bytes(), data.device_ptr(&self.candle_stream))
                    })*
                    other => Err(refused(other)),
                }
            };
        }
        with_shared_types!(borrow)
    }

    fn memory_mut<'a>(&'a self, storage: &'a mut Storage) -> Result<Memory<'a, Self>> {
        macro_rules! borrow {
            ($($name:ident: $_ours:ident),*) => {
                match storage {
                    $(Storage::Cuda(CudaStorage { slice: CudaStorageSlice::$name(data), .. }) => {
                        self.memory_at(data.num_bytes(), data.device_ptr_mut(&self.candle_stream))
                    })*
                    other => Err(refused(other)),
                }
            };
        }
        with_shared_types!(borrow)
    }

    fn in_order(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.cuda.stream().join(&self.candle_stream).w()?;
        // Work that fails may still have queued some of its kernels.
        let outcome = work();
        if let Err(error) = self.candle_stream.join(self.cuda.stream()).w() {
            // Nothing else keeps candle from freeing the memory under them.
            self.cuda.synchronize()?;
            return Err(error.into());
        }
        outcome
    }
}

/// This thread's stream on the GPU with this number. It is made on first use.
fn stream_of_thread(ordinal: usize) -> argreduce::Result<Cuda> {
    let kept = STREAMS.try_with(|streams| {
        if let Some(cuda) = streams.borrow().get(&ordinal) {
            return Ok(cuda.clone());
        }
        let cuda = Cuda::new(ordinal)?;
        streams.borrow_mut().insert(ordinal, cuda.clone());
        Ok(cuda)
    });
    // A thread that is ending may have dropped its streams already.
    kept.unwrap_or_else(|_| Cuda::new(ordinal))
}
