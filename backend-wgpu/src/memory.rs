//! The memory that a handle names.

use argreduce_core::{Error, Result};

use crate::platform::Owner;

/// A buffer, ours or the caller's.
#[derive(Clone, Debug)]
pub struct Memory {
    pub(crate) buffer: wgpu::Buffer,
    /// The bytes that hold elements. Any after them are our own padding.
    pub(crate) len: u64,
    _owner: Option<Owner>,
}

impl Memory {
    /// A buffer of ours, whose first `len` bytes hold elements.
    pub(crate) fn owned(buffer: wgpu::Buffer, len: u64) -> Self {
        Self { _owner: Some(Owner::of(&buffer)), buffer, len }
    }

    /// The first `len` bytes of the caller's buffer.
    pub(crate) fn borrowed(buffer: &wgpu::Buffer, len: u64) -> Self {
        Self { buffer: buffer.clone(), len, _owner: None }
    }
}

/// Refuses `bytes` if the largest buffer has only `most`.
pub(crate) fn check_fits(bytes: u128, most: u64) -> Result<()> {
    if bytes > most.into() { Err(Error::out_of_memory(bytes, Some(most))) } else { Ok(()) }
}
