//! Native wgpu.

mod waiter;

use std::mem::MaybeUninit;
use std::pin::pin;
use std::task::{self, Poll, Waker};

use argreduce_core::Result;
use wgpu::BufferUsages;

use super::Access;
use crate::failure::{Loss, Lost, Scopes, translate};
pub(crate) use waiter::Waiter;

/// The work of one call. Its errors are returned at once, so there is nothing to keep track of.
#[derive(Default)]
pub(crate) struct Call {}

impl Call {
    pub(crate) fn check(
        &mut self,
        device: &wgpu::Device,
        loss: &Loss,
        scopes: Scopes,
        bytes: u64,
    ) -> Result<()> {
        match caught(scopes) {
            None => Ok(()),
            Some(wgpu::Error::Validation { .. }) if seems_lost(device) => Err(loss.error()),
            Some(error) => Err(translate(&error, bytes)),
        }
    }

    pub(crate) fn note<T>(&mut self, _resource: &T, _access: Access) {}

    pub(crate) fn append_recorded(&mut self, _later: Self) {}

    pub(crate) fn end(self) {}

    pub(crate) async fn outcome(self) -> Result<()> {
        Ok(())
    }
}

fn caught(scopes: Scopes) -> Option<wgpu::Error> {
    match pin!(scopes.pop()).poll(&mut task::Context::from_waker(Waker::noop())) {
        Poll::Ready(error) => error,
        Poll::Pending => unreachable!("native wgpu answers an error scope at once"),
    }
}

/// A lost device makes invalid objects and says nothing, so that their first use gets the blame.
fn seems_lost(device: &wgpu::Device) -> bool {
    let scopes = Scopes::push(device);
    let is_invalid = upload_buffer(device, 4).get_mapped_range_mut(..).is_err();
    caught(scopes).is_none() && is_invalid
}

/// Nothing is kept that could not be made.
pub(crate) fn has_failed<T>(_resource: &T) -> bool {
    false
}

/// wgpu frees a buffer by itself, once nothing refers to it.
#[derive(Clone, Debug)]
pub(crate) struct Owner;

impl Owner {
    pub(crate) fn of(_buffer: &wgpu::Buffer) -> Self {
        Self
    }
}

pub(crate) fn lend(_buffer: &wgpu::Buffer) {}

/// A copy that will bring staged bytes to their place.
#[derive(Clone, Debug)]
pub(crate) struct Transfer {
    from: wgpu::Buffer,
    to: wgpu::Buffer,
    offset: u64,
}

impl Transfer {
    pub(crate) fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.from, 0, &self.to, self.offset, self.from.size());
    }
}

/// Starts `bytes`, padded to whole words, on their way to `offset` in `to`. The caller submits the transfer.
///
/// `Queue::write_buffer` would do the same, as would mapping `to` at its creation. But if their hidden buffer
/// can't be allocated, wgpu gives up the whole device.
pub(crate) fn stage(
    device: &wgpu::Device,
    _queue: &wgpu::Queue,
    (to, offset): (&wgpu::Buffer, u64),
    bytes: &[u8],
) -> Result<Option<Transfer>, Lost> {
    let from = upload_buffer(device, (bytes.len() as u64).next_multiple_of(4));
    from.get_mapped_range_mut(..).map_err(|_| Lost)?.slice(..bytes.len()).copy_from_slice(bytes);
    from.unmap();
    Ok(Some(Transfer { from, to: to.clone(), offset }))
}

fn upload_buffer(device: &wgpu::Device, size: u64) -> wgpu::Buffer {
    let (label, usage) = (Some("argreduce"), BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
    device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: true })
}

/// Fills `to` from `start` bytes into `mapped`.
pub(crate) fn copy_mapped(mapped: &wgpu::BufferView, start: usize, to: &mut [MaybeUninit<u8>]) {
    to.iter_mut().zip(&mapped[start..]).for_each(|(to, &byte)| _ = to.write(byte));
}
