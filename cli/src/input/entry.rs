//! What a file's headers say of one tensor.

use std::ops::Range;
use std::sync::Arc;

use argreduce::{DType, Layout};

use super::file::InputFile;
use super::npz::Member;
use super::stored::StoredType;
use crate::Result;
use crate::text::quoted;

pub(crate) struct Entry {
    /// The array of a .npy file has none.
    pub(crate) name: Option<String>,
    pub(crate) header: Header,
    pub(super) file: Arc<InputFile>,
    pub(super) location: Location,
}

/// How a tensor's elements are stored.
pub(crate) struct Header {
    pub(crate) stored: StoredType,
    pub(crate) shape: Vec<usize>,
    pub(super) is_fortran: bool,
    pub(super) is_big_endian: bool,
}

/// Where the elements are. Unless their type is unsupported, there is room for just as many as the shape has.
pub(super) enum Location {
    /// In these bytes of the file.
    Bytes(Range<u64>),
    /// In a member of an archive, after a header of so many bytes.
    Member(Member, u64),
}

impl Header {
    /// The number of elements, unless it is past 64 bits.
    pub(super) fn len(&self) -> Option<u64> {
        if self.shape.contains(&0) {
            return Some(0);
        }
        self.shape.iter().try_fold(1_u64, |product, &len| product.checked_mul(len as u64))
    }
}

impl Entry {
    /// The type that the elements are read as, or why they can't be read.
    pub(crate) fn dtype(&self) -> Result<DType> {
        self.header.stored.dtype()
    }

    /// The number of elements, given that they can be read.
    pub(crate) fn len(&self) -> u64 {
        self.header.len().unwrap_or(u64::MAX)
    }

    /// Whether reading can start at any element. An archive's checksum needs all of a member, in order.
    pub(crate) fn is_seekable(&self) -> bool {
        matches!(self.location, Location::Bytes(_))
    }

    /// Refuses a tensor that is too large to inflate.
    pub(crate) fn check_size(&self) -> Result<()> {
        match &self.location {
            Location::Bytes(_) => Ok(()),
            Location::Member(member, _) => member.check_size(),
        }
    }

    pub(super) fn layout(&self) -> Result<Layout> {
        let shape = &self.header.shape;
        if !self.header.is_fortran {
            return Ok(Layout::contiguous(shape)?);
        }
        let reversed: Vec<_> = shape.iter().rev().copied().collect();
        Ok(Layout::contiguous(&reversed)?.permute(&(0..shape.len()).rev().collect::<Vec<_>>())?)
    }

    /// Whether the bytes of each element are in the opposite order to this machine's.
    pub(super) fn is_swapped(&self) -> bool {
        self.header.is_big_endian != cfg!(target_endian = "big") && self.header.stored.size() != Some(1)
    }

    /// The bytes of the file that hold the elements, if they are just as the library needs them.
    pub(super) fn verbatim(&self) -> Option<Range<u64>> {
        match (&self.location, &self.header.stored) {
            (Location::Bytes(range), StoredType::Library(_)) if !self.is_swapped() => Some(range.clone()),
            _ => None,
        }
    }

    /// What to call it in a message.
    pub(super) fn label(&self) -> String {
        match &self.name {
            Some(name) => format!("{}: tensor {}", self.file.label, quoted(name)),
            None => self.file.label.clone(),
        }
    }

    /// Runs one step of reading the tensor, and names the tensor in its error.
    pub(crate) fn blame<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        step().map_err(|cause| format!("{}: {cause}", self.label()).into())
    }
}

/// Refuses `found` bytes of data unless they are just the `needed` bytes of `what`.
pub(super) fn check_length(what: &str, needed: u128, found: u64) -> Result<()> {
    if needed == found.into() {
        return Ok(());
    }
    let cause = if needed < found.into() { "trailing bytes" } else { "truncated" };
    Err(format!("{cause}: {what} needs {needed} bytes, but there are {found}").into())
}
