//! Reading tensors from files, with no copy where that can be done.
//!
//! A [`Catalog`] lists the tensors of a file from its headers alone; each format has a module that makes those
//! [entries](Entry). [`Elements`] reads a tensor a block at a time, and an [`Input`] is all of one in memory.

mod catalog;
mod elements;
mod entry;
mod file;
mod float8;
mod format;
mod index;
mod json;
mod npy;
mod npz;
mod safetensors;
mod stored;

use std::path::Path;

use argreduce::{Backend, DType, Device, Dyn, Error, Layout, Tensor, View};
use memmap2::{Mmap, MmapMut};

pub(crate) use catalog::Catalog;
pub(crate) use elements::Elements;
pub(crate) use entry::Entry;
pub(crate) use file::is_standard_input;
pub(crate) use npy::npy_kind;
pub(crate) use stored::NamedType;

use crate::Result;
use crate::progress::Progress;

/// The bytes that are copied between two steps of the progress bar.
const BLOCK: usize = 1 << 20;

/// One tensor of a file, in memory.
pub(crate) struct Input {
    /// What to call it in a message.
    label: String,
    dtype: DType,
    layout: Layout,
    bytes: Mmap,
}

impl Input {
    /// Opens a file that has one tensor.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let catalog = Catalog::open(path, None, None)?;
        // Only the shards of a command's main input are kept from being overwritten.
        if !catalog.shards.is_empty() {
            return Err(format!(
                "{}: this argument takes a file with one tensor, not an index",
                path.display()
            )
            .into());
        }
        Self::read(catalog.only("this argument takes a file with one tensor")?)
    }

    /// Maps a tensor, or copies it if the file doesn't have it as the library needs it.
    pub(crate) fn read(entry: &Entry) -> Result<Self> {
        entry.blame(|| {
            let (dtype, layout) = (entry.dtype()?, entry.layout()?);
            let bytes = match entry.verbatim() {
                Some(range) => entry.file.map(range)?,
                None => copy(entry, layout.len(), dtype)?,
            };
            Ok(Self { label: entry.label(), dtype, layout, bytes })
        })
    }

    pub(crate) fn dtype(&self) -> DType {
        self.dtype
    }

    /// It has no gaps, and is in C or Fortran order.
    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The elements, in the file's order and native byte order.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The tensor on `device`. The CPU reads these very bytes, unless they are unaligned.
    pub(crate) fn view(&self, device: &Device) -> Result<View<'_, Dyn>> {
        self.load(device).map_err(|cause| {
            format!("{}: can't load it on {}: {cause}", self.label, device.describe()).into()
        })
    }

    fn load(&self, device: &Device) -> Result<View<'_, Dyn>, Error> {
        let &Self { dtype, ref layout, ref bytes, .. } = self;
        if device.is_host() && bytes.as_ptr().addr().is_multiple_of(dtype.size()) {
            return View::from_bytes_as(dtype, bytes, layout.clone());
        }
        let tensor =
            Tensor::from_bytes_as(dtype, bytes, &[layout.len()], device)?.as_strided(layout.clone())?;
        Ok(View::clone(&tensor))
    }
}

/// Reads all `len` elements of a tensor into new memory.
fn copy(entry: &Entry, len: usize, dtype: DType) -> Result<Mmap> {
    let mut elements = Elements::open(entry, 0)?;
    let size = len as u128 * dtype.size() as u128;
    let memory = usize::try_from(size).ok().and_then(|size| MmapMut::map_anon(size).ok());
    let mut memory = memory.ok_or_else(|| Error::out_of_memory(size, None))?;
    let progress = Progress::bytes("reading", Some(memory.len() as u64));
    for block in memory.chunks_mut(BLOCK) {
        elements.fill(block)?;
        progress.advance(block.len() as u64);
    }
    elements.finish()?;
    Ok(memory.make_read_only()?)
}
