//! Which launches a stream takes while it is being captured, and on what memory.

use std::sync::Arc;

use argreduce_core::Result;

use crate::memory::Handle;
use crate::queue::{Entered, Queue, Recording, refuse};

impl Queue {
    /// Takes the stream in order to launch kernels on the memory of `handles`.
    pub(super) fn enter_launch<'h>(&self, handles: impl Iterator<Item = &'h Handle>) -> Result<Entered<'_>> {
        let (mut entered, capturing) = self.take()?;
        let Some(recording) = entered.own_recording() else {
            if capturing {
                return refuse(
                    "the stream is being captured; record runs inside `Cuda::capture` or `Cuda::in_capture`",
                );
            }
            return Ok(entered);
        };
        // A run in any other capture would be part of a graph that doesn't own its memory.
        if let Some(owned) = &recording.owned
            && owned.id != self.driver.capture_id(&self.stream)?
        {
            return refuse("the capture has been ended or invalidated by a call that is not argreduce's");
        }
        for handle in handles.filter(|_| capturing) {
            recording.admit(handle)?;
        }
        Ok(entered)
    }
}

impl Recording {
    fn admit(&mut self, handle: &Handle) -> Result<()> {
        match (&mut self.owned, handle.allocation()) {
            (Some(owned), Some(allocation)) => owned.retained.push(Arc::clone(allocation) as _),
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
