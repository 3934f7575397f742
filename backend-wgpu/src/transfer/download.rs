//! Reading buffers back. wgpu moves whole 32-bit words, so ranges of bytes need some care at their ends.

use std::mem::MaybeUninit;

use argreduce_core::{Error, Result};
use wgpu::BufferUsages;

use crate::Memory;
use crate::context::Context;
use crate::launch::submit::Recording;
use crate::platform::{Access, Call, Mapping, Waiting, copy_mapped};
use crate::sync::Signal;
use crate::sync::lock;

/// A read-back goes through the driver's memory in pieces of at most this size.
const MAX_PIECE: u64 = 64 << 20;
/// Read-back buffers of this size are kept for reuse.
const SMALL_PIECE: u64 = 64 << 10;

impl Context {
    pub(crate) async fn read(
        &self,
        from: &wgpu::Buffer,
        offset: u64,
        bytes: &mut [MaybeUninit<u8>],
        waiting: Waiting,
    ) -> Result<()> {
        if !from.usage().contains(BufferUsages::COPY_SRC) {
            return Err(Error::InvalidArgument("reading a wgpu buffer back needs its COPY_SRC usage".into()));
        }
        let step = self.transfer_size(MAX_PIECE);
        for (to, offset) in bytes.chunks_mut(step).zip((offset..).step_by(step)) {
            let skipped = offset % 4;
            let size = (skipped + to.len() as u64).next_multiple_of(4);
            let staging = self.fetch(Some((from, offset - skipped)), size, waiting).await?;
            let mapped = staging.buffer.get_mapped_range(..size).map_err(|_| self.loss.error())?;
            copy_mapped(&mapped, skipped as usize, to);
            drop(mapped);
            self.release(staging)?;
        }
        Ok(())
    }

    /// Waits for the queue. Only a map shows whether the caller's device is lost, so this makes one.
    pub(crate) async fn finish(&self) -> Result<()> {
        self.release(self.fetch(None, 4, Waiting::Block).await?)
    }

    /// A mapped buffer with `size` bytes from an offset in `source`, or else zeros, written after all queued work.
    async fn fetch(
        &self,
        source: Option<(&wgpu::Buffer, u64)>,
        size: u64,
        waiting: Waiting,
    ) -> Result<Memory> {
        if Recording::is_open(&self.device) {
            return Err(Error::InvalidArgument(
                "nothing can be waited for or read back inside `Wgpu::record`, whose work is not yet submitted".into(),
            ));
        }
        let kept = if size <= SMALL_PIECE { lock(&self.staging).pop() } else { None };
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let staging = kept.map_or_else(|| self.alloc(size.max(SMALL_PIECE), usage), Ok)?;

        let mut call = Call::default();
        source.inspect(|(from, _)| call.note(*from, Access::Read));
        call.note(&staging.buffer, Access::Use);
        let mapping = self.checked(&mut call, size, || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            match source {
                Some((from, offset)) => encoder.copy_buffer_to_buffer(from, offset, &staging.buffer, 0, size),
                None => encoder.clear_buffer(&staging.buffer, 0, Some(size)),
            }
            let mapping =
                Mapping { submission: self.queue.submit([encoder.finish()]), mapped: Signal::default() };
            let mapped = mapping.mapped.clone();
            staging.buffer.map_async(wgpu::MapMode::Read, ..size, move |result| mapped.set(result.is_ok()));
            mapping
        })?;
        call.outcome().await?;
        self.waiter.drive(&self.device, &mapping, waiting).await;
        if mapping.mapped.get().await { Ok(staging) } else { Err(self.loss.error()) }
    }

    fn release(&self, staging: Memory) -> Result<()> {
        self.checked(&mut Call::default(), 0, || staging.buffer.unmap())?;
        if staging.len == SMALL_PIECE {
            lock(&self.staging).push(staging);
        }
        Ok(())
    }
}
