//! Moving bytes between the host and buffers.

mod download;
mod upload;

use crate::context::Context;

impl Context {
    /// The most bytes to move at once, if `wanted` fit in a buffer with a ragged word at each end.
    fn transfer_size(&self, wanted: u64) -> usize {
        (wanted.min(self.limits.max_buffer_size / 2) / 16 * 16) as usize
    }
}
