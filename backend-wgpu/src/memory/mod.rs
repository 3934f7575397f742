//! Allocation.

pub(crate) mod download;
mod upload;

use argreduce_core::{Error, Result};
use wgpu::BufferUsages;

use crate::context::{Context, buffer};
use crate::platform::{Access, Call, Owner};

/// A buffer, ours or the caller's.
#[derive(Clone, Debug)]
pub struct Memory {
    pub(crate) buffer: wgpu::Buffer,
    /// The bytes that hold elements. Any after them are our own padding.
    pub(crate) len: u64,
    _owner: Option<Owner>,
}

impl Memory {
    /// The first `len` bytes of the caller's buffer.
    pub(crate) fn borrowed(buffer: &wgpu::Buffer, len: u64) -> Self {
        Self { buffer: buffer.clone(), len, _owner: None }
    }
}

/// Refuses `bytes` if the largest buffer has only `most`.
pub(crate) fn check_fits(bytes: u128, most: u64) -> Result<()> {
    if bytes > most.into() { Err(Error::out_of_memory(bytes, Some(most))) } else { Ok(()) }
}

impl Context {
    /// A buffer of `len` zeros, padded to whole vectors.
    pub(crate) fn alloc(&self, len: u64, usage: BufferUsages) -> Result<Memory> {
        check_fits(len.into(), self.limits.max_buffer_size / 16 * 16)?;
        let mut call = Call::default();
        let buffer =
            self.checked(&mut call, len, || buffer(&self.device, len.max(1).next_multiple_of(16), usage))?;
        call.note(&buffer, Access::Overwrite);
        call.end();
        Ok(Memory { _owner: Some(Owner::of(&buffer)), buffer, len })
    }

    /// The most bytes to move at once, if `wanted` fit in a buffer with a ragged word at each end.
    pub(crate) fn transfer_size(&self, wanted: u64) -> usize {
        (wanted.min(self.limits.max_buffer_size / 2) / 16 * 16) as usize
    }
}
