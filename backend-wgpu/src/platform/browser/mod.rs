//! A browser's WebGPU. Its objects stay on the thread that made them, and so does what is known about them.

mod call;
mod owner;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::mem::MaybeUninit;

use argreduce_core::Result;

use crate::failure::Lost;
use crate::platform::{Mapping, Waiting};
pub(crate) use call::{Call, has_failed};
pub(crate) use owner::{Owner, lend};

/// Stands for a buffer or a pipeline, without keeping it from the garbage collector as a clone would.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Id(u64);

impl Id {
    /// wgpu gives each object a serial number, which it shows only to a hasher.
    fn of(resource: &impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(resource))
    }
}

/// There is never a copy left to submit.
#[derive(Clone, Debug)]
pub(crate) enum Transfer {}

impl Transfer {
    pub(crate) fn encode(&self, _encoder: &mut wgpu::CommandEncoder) {
        match *self {}
    }
}

/// Queues a write of `bytes`, padded to whole words, to `offset` in `to`.
///
/// No buffer is mapped at its creation: a browser that lacks the memory throws, which wgpu turns into a panic.
pub(crate) fn stage(
    _device: &wgpu::Device,
    queue: &wgpu::Queue,
    (to, offset): (&wgpu::Buffer, u64),
    bytes: &[u8],
) -> Result<Option<Transfer>, Lost> {
    let (words, ragged) = bytes.as_chunks::<4>();
    queue.write_buffer(to, offset, words.as_flattened());
    if !ragged.is_empty() {
        let padded: [u8; 4] = std::array::from_fn(|at| ragged.get(at).copied().unwrap_or(0));
        queue.write_buffer(to, offset + size_of_val(words) as u64, &padded);
    }
    Ok(None)
}

/// Fills `to` from `start` bytes into `mapped`. Dereferencing the view would first copy all of it into our
/// heap, and abort if that is full.
pub(crate) fn copy_mapped(mapped: &wgpu::BufferView, start: usize, to: &mut [MaybeUninit<u8>]) {
    mapped.as_uint8array().subarray(start as u32, (start + to.len()) as u32).copy_to_uninit(to);
}

/// A browser finishes a map by itself.
#[derive(Default)]
pub(crate) struct Waiter {}

impl Waiter {
    pub(crate) async fn drive(&self, _device: &wgpu::Device, _mapping: &Mapping, _waiting: Waiting) {}
}
