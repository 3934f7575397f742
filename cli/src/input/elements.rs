//! Reading a tensor a block at a time, in the form that the library needs.

use std::io::{self, ErrorKind, Read};

use super::entry::{Entry, Location};
use super::stored::StoredType;
use crate::Result;

/// The elements of a tensor, in the file's order, as its [`dtype`](Entry::dtype) in native byte order.
pub(crate) struct Elements<'a> {
    entry: &'a Entry,
    bytes: Box<dyn Read>,
}

impl<'a> Elements<'a> {
    /// Starts at element `first`, which is quick if the tensor [is seekable](Entry::is_seekable).
    pub(crate) fn open(entry: &'a Entry, first: u64) -> Result<Self> {
        entry.check_size()?;
        let skipped = first * entry.header.stored.size().unwrap_or(0) as u64;
        let bytes: Box<dyn Read> = match &entry.location {
            Location::Bytes(range) => Box::new(entry.file.read(range.start + skipped..range.end)?),
            Location::Member(member, header_len) => {
                let mut bytes = member.read(&entry.file)?;
                io::copy(&mut (&mut bytes).take(header_len + skipped), &mut io::sink())?;
                Box::new(bytes)
            }
        };
        Ok(Self { entry, bytes })
    }

    /// Fills `block` with the next elements.
    pub(crate) fn fill(&mut self, block: &mut [u8]) -> Result<()> {
        match self.entry.header.stored {
            StoredType::Float8(float8) => {
                let half = block.len() / 2;
                self.read(&mut block[half..])?;
                float8.widen(block);
            }
            ref stored => {
                self.read(block)?;
                match stored.size() {
                    _ if !self.entry.is_swapped() => {}
                    Some(2) => swap::<2>(block),
                    Some(4) => swap::<4>(block),
                    _ => swap::<8>(block),
                }
            }
        }
        Ok(())
    }

    /// Checks what can be checked only after the last element: an archive's checksum, and that no more follows.
    pub(crate) fn finish(mut self) -> Result<()> {
        match self.bytes.read(&mut [0])? {
            0 => Ok(()),
            _ => Err("it inflates to more bytes than its header says".into()),
        }
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.bytes.read_exact(bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => "truncated: it has fewer bytes than its header says".into(),
            _ => error.into(),
        })
    }
}

fn swap<const SIZE: usize>(elements: &mut [u8]) {
    elements.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
}
