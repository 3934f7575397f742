//! Results, from their allocation until they are tensors.

use argreduce::{DType, Layout};
use candle_core::op::BackpropOp;
use candle_core::{Storage, Tensor};

use crate::bridge::{self, Bridge};
use crate::dtype;
use crate::error::Result;

/// The memory of a result, until the run has written it.
pub(crate) struct Unwritten<'a> {
    storage: Storage,
    dtype: DType,
    layout: &'a Layout,
}

impl<'a> Unwritten<'a> {
    /// `layout` is contiguous.
    pub(crate) fn new(bridge: &impl Bridge, dtype: DType, layout: &'a Layout) -> Result<Self> {
        let bytes = layout.len() as u128 * dtype.size() as u128;
        if isize::try_from(bytes).is_err() {
            return Err(argreduce::Error::out_of_memory(bytes, None).into());
        }
        Ok(Self { storage: bridge.allocate(dtype::to_candle(dtype)?, layout.len())?, dtype, layout })
    }

    /// # Safety
    ///
    /// As for [`bridge::output`].
    pub(crate) unsafe fn view<'v, B: Bridge>(&'v mut self, bridge: &'v B) -> Result<bridge::Output<'v, B>> {
        // SAFETY: the caller's contract is the same.
        unsafe { bridge::output(bridge, &mut self.storage, self.dtype, self.layout.clone()) }
    }

    pub(crate) fn into_tensor(self) -> Tensor {
        Tensor::from_storage(self.storage, self.layout.shape(), BackpropOp::none(), false)
    }
}
