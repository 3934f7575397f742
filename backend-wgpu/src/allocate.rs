//! Making buffers, empty or filled.

use argreduce_core::Result;
use wgpu::BufferUsages;

use crate::context::{Context, buffer};
use crate::failure::Lost;
use crate::memory::{Memory, check_fits};
use crate::platform::{Access, Call, Transfer, stage};

impl Context {
    /// A buffer of `len` zeros, padded to whole vectors.
    pub(crate) fn alloc(&self, len: u64, usage: BufferUsages) -> Result<Memory> {
        check_fits(len.into(), self.limits.max_buffer_size / 16 * 16)?;
        let mut call = Call::default();
        let buffer =
            self.checked(&mut call, len, || buffer(&self.device, len.max(1).next_multiple_of(16), usage))?;
        call.note(&buffer, Access::Overwrite);
        call.end();
        Ok(Memory::owned(buffer, len))
    }

    /// Starts `bytes` on their way to an offset in a buffer, as part of `call`. The caller submits the transfer, if there is one.
    pub(crate) fn stage(
        &self,
        call: &mut Call,
        to: (&wgpu::Buffer, u64),
        bytes: &[u8],
    ) -> Result<Option<Transfer>> {
        let size = (bytes.len() as u64).next_multiple_of(4);
        self.checked(call, size, || stage(&self.device, &self.queue, to, bytes))?
            .map_err(|Lost| self.loss.error())
    }

    /// A new buffer that holds `bytes` once the transfer, if there is one, has been submitted.
    pub(crate) fn filled(&self, bytes: &[u8], usage: BufferUsages) -> Result<(Memory, Option<Transfer>)> {
        let (memory, mut call) =
            (self.alloc(bytes.len() as u64, usage | BufferUsages::COPY_DST)?, Call::default());
        call.note(&memory.buffer, Access::Write);
        let transfer = self.stage(&mut call, (&memory.buffer, 0), bytes)?;
        call.end();
        Ok((memory, transfer))
    }

    /// Submits a transfer at once, even while this thread is recording.
    pub(crate) fn send(&self, transfer: Option<&Transfer>) -> Result<()> {
        let Some(transfer) = transfer else { return Ok(()) };
        self.checked(&mut Call::default(), 0, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            transfer.encode(&mut encoder);
            self.queue.submit([encoder.finish()]);
        })
    }
}
