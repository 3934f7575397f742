//! Allocation and transfers. wgpu moves whole 32-bit words, so ranges of bytes need some care at their ends.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use argreduce_core::{BinaryOp, DType, Error, Result};
use wgpu::BufferUsages;

use crate::context::{Context, buffer, lock};
use crate::dispatch::Source;
use crate::nest::{Field, Nest, Offsets};
use crate::operator::Operation;
use crate::params::option;
use crate::shader::Traversal;
use crate::submit::{LastParams, Launch, Recording};
use crate::{Wgpu, elementwise};

/// Transfers go through the driver's memory in pieces of at most this size.
const MAX_TRANSFER: u64 = 64 << 20;
/// Read-back buffers of this size are kept for reuse.
const SMALL_TRANSFER: u64 = 64 << 10;
/// How often a blocking call polls the device before it sleeps. A driver is slow to wake a thread: on an H100, a
/// decode step takes 57 µs when polled and 90 µs when waited for.
const SPINS: usize = 256;

/// A buffer, ours or the caller's.
#[derive(Clone, Debug)]
pub struct Memory {
    pub(crate) buffer: wgpu::Buffer,
    /// The bytes that hold elements. Any after them are our own padding.
    pub(crate) len: u64,
}

/// How to get the device to finish.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    Block,
    Yield,
}

impl Context {
    pub(crate) fn alloc(&self, len: u64) -> Result<Memory> {
        let most = self.limits.max_buffer_size / 16 * 16;
        if len > most {
            return Err(Error::out_of_memory(len.into(), Some(most)));
        }
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = self.checked(len, || buffer(&self.device, len.max(1).next_multiple_of(16), usage))?;
        Ok(Memory { buffer, len })
    }

    /// A new buffer that starts with `bytes`, whatever the state of the queue.
    pub(crate) fn filled_buffer(&self, bytes: &[u8], usage: BufferUsages) -> Result<wgpu::Buffer> {
        let size = (bytes.len() as u64).next_multiple_of(16);
        let descriptor =
            wgpu::BufferDescriptor { label: Some("argreduce"), size, usage, mapped_at_creation: true };
        let buffer = self.checked(size, || self.device.create_buffer(&descriptor))?;
        let mut mapped = buffer.get_mapped_range_mut(..).map_err(|_| self.lost_error())?;
        mapped.slice(..bytes.len()).copy_from_slice(bytes);
        drop(mapped);
        self.checked(size, || buffer.unmap())?;
        Ok(buffer)
    }

    /// The most bytes to move at once, with room for a ragged word at each end.
    fn transfer_size(&self) -> usize {
        (MAX_TRANSFER.min(self.limits.max_buffer_size / 2) / 16 * 16) as usize
    }

    pub(crate) async fn read(
        &self,
        from: &wgpu::Buffer,
        offset: u64,
        bytes: &mut [MaybeUninit<u8>],
        patience: Patience,
    ) -> Result<()> {
        if !from.usage().contains(BufferUsages::COPY_SRC) {
            return Err(Error::InvalidArgument("reading a wgpu buffer back needs its COPY_SRC usage".into()));
        }
        let step = self.transfer_size();
        for (to, offset) in bytes.chunks_mut(step).zip((offset..).step_by(step)) {
            let skipped = offset % 4;
            let size = (skipped + to.len() as u64).next_multiple_of(4);
            let staging = self
                .fetch(size, patience, |encoder, staging| {
                    encoder.copy_buffer_to_buffer(from, offset - skipped, staging, 0, size);
                })
                .await?;
            let mapped = staging.get_mapped_range(..size).map_err(|_| self.lost_error())?;
            to.iter_mut().zip(&mapped[skipped as usize..]).for_each(|(to, &byte)| _ = to.write(byte));
            drop(mapped);
            self.release(staging)?;
        }
        Ok(())
    }

    /// Waits for the queue. Only a map shows whether the caller's device is lost, so this makes one.
    pub(crate) async fn finish(&self) -> Result<()> {
        let staging =
            self.fetch(4, Patience::Block, |encoder, staging| encoder.clear_buffer(staging, 0, Some(4)));
        self.release(staging.await?)
    }

    /// A buffer whose first `size` bytes are written by `fill`, after all queued work, and then mapped.
    async fn fetch(
        &self,
        size: u64,
        patience: Patience,
        fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<wgpu::Buffer> {
        if Recording::is_open(&self.device) {
            return Err(Error::InvalidArgument(
                "nothing can be waited for or read back inside `Wgpu::record`, whose work is not yet submitted".into(),
            ));
        }
        let kept = if size <= SMALL_TRANSFER { lock(&self.staging).pop() } else { None };
        let mapping = Arc::new(Mutex::new(Mapping::Pending(Waker::noop().clone())));
        let (staging, submission) = self.checked(size, || {
            let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
            let staging = kept.unwrap_or_else(|| buffer(&self.device, size.max(SMALL_TRANSFER), usage));
            let mut encoder = self.device.create_command_encoder(&Default::default());
            fill(&mut encoder, &staging);
            let submission = self.queue.submit([encoder.finish()]);
            let mapping = Arc::clone(&mapping);
            staging.map_async(wgpu::MapMode::Read, ..size, move |result| {
                let before = std::mem::replace(&mut *lock(&mapping), Mapping::Done(result.is_ok()));
                if let Mapping::Pending(waker) = before {
                    waker.wake();
                }
            });
            (staging, submission)
        })?;

        let is_pending = || matches!(*lock(&mapping), Mapping::Pending(_));
        let poll = || {
            if patience == Patience::Yield {
                return self.device.poll(wgpu::PollType::Poll).map(drop);
            }
            (0..SPINS)
                .take_while(|_| is_pending())
                .try_for_each(|_| self.device.poll(wgpu::PollType::Poll).map(drop))?;
            if is_pending() {
                self.device
                    .poll(wgpu::PollType::Wait { submission_index: submission.clone(), timeout: None })?;
            }
            Ok(())
        };
        let mapped = std::future::poll_fn(|task| {
            // wgpu panics if the driver reports a loss during a poll.
            let polled = catch_unwind(AssertUnwindSafe(poll));
            let mut mapping = lock(&mapping);
            match (&mut *mapping, polled) {
                (Mapping::Done(mapped), _) => return Poll::Ready(*mapped),
                (Mapping::Pending(waker), Ok(Ok(()))) => waker.clone_from(task.waker()),
                _ => return Poll::Ready(false),
            }
            // A browser calls back by itself. Native wgpu does only when it is polled.
            if cfg!(not(target_family = "wasm")) {
                task.waker().wake_by_ref();
            }
            Poll::Pending
        })
        .await;
        self.settle().await?;
        if mapped { Ok(staging) } else { Err(self.lost_error()) }
    }

    fn release(&self, staging: wgpu::Buffer) -> Result<()> {
        self.checked(0, || staging.unmap())?;
        if staging.size() == SMALL_TRANSFER {
            lock(&self.staging).push(staging);
        }
        Ok(())
    }
}

enum Mapping {
    Pending(Waker),
    Done(bool),
}

impl Wgpu {
    pub(crate) fn upload(&self, to: &Memory, offset: u64, bytes: &[u8]) -> Result<()> {
        let context = &self.context;
        let end = offset + bytes.len() as u64;
        // The queue writes whole words, and at once, which would be ahead of what is being recorded.
        let by_queue = offset.is_multiple_of(4)
            && (end.is_multiple_of(4) || end == to.len)
            && to.buffer.usage().contains(BufferUsages::COPY_DST)
            && !Recording::is_open(&context.device);
        let step = context.transfer_size();
        for (bytes, offset) in bytes.chunks(step).zip((offset..).step_by(step)) {
            if !by_queue {
                self.upload_by_shader(&to.buffer, offset, bytes)?;
                continue;
            }
            let (words, ragged) = bytes.as_chunks::<4>();
            context.checked(bytes.len() as u64, || {
                context.queue.write_buffer(&to.buffer, offset, words.as_flattened());
                if !ragged.is_empty() {
                    let padded: [u8; 4] = std::array::from_fn(|at| ragged.get(at).copied().unwrap_or(0));
                    context.queue.write_buffer(&to.buffer, offset + size_of_val(words) as u64, &padded);
                }
                // Staging memory is freed only after a submission.
                context.queue.submit([]);
            })?;
        }
        Ok(())
    }

    /// Copies bytes by adding 0 to them, which leaves their neighbours alone.
    fn upload_by_shader(&self, to: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let from = self.context.filled_buffer(bytes, BufferUsages::STORAGE)?;
        let mut operation = Operation::binary(BinaryOp::Add, DType::U8)?;
        operation.params.set(option::SCALAR, true);
        let pipeline = self.context.pipeline(operation.shader(Traversal::Elementwise))?;
        let input =
            Source { field: Field::Input, buffer: &from, base: 0, size: 1, bindings: elementwise::LEFT };
        let output =
            Source { field: Field::Output, buffer: to, base: offset, size: 1, bindings: elementwise::RESULT };
        let mut strides = Offsets::default();
        (strides[Field::Input], strides[Field::Output]) = (1, 1);
        let (nest, last) = (Nest::single(bytes.len() as u64, strides), LastParams::default());
        let mut launch = Launch::new(&self.context, &last);
        elementwise::run(
            (&operation, &pipeline),
            (&[input], output),
            &nest,
            self.tuning.binding,
            &mut launch,
        )?;
        launch.flush()
    }
}
