//! NumPy's .npz: a zip archive whose members are .npy files.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use crc32fast::Hasher;
use flate2::read::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use super::entry::{Entry, Location, check_length};
use super::file::InputFile;
use super::npy;
use crate::Result;
use crate::text::quoted;

/// The most bytes that a deflated member may inflate to. It can take a thousand times fewer in the file.
const MAX_INFLATED: u64 = 8 << 30;
/// Room for the longest record of a zip directory, whose name, extra field and comment may each have 64 KiB.
const DIRECTORY_BUFFER: usize = 256 << 10;

/// A file in an archive.
pub(super) struct Member {
    /// The bytes of the archive that hold it.
    range: Range<u64>,
    is_deflated: bool,
    /// Its own size, as the archive's directory gives it.
    size: u64,
    checksum: u32,
}

/// The arrays of an archive, in its order. Members that aren't .npy files are left out.
pub(super) fn entries(file: &Arc<InputFile>, wanted: &mut dyn FnMut(&str) -> bool) -> Result<Vec<Entry>> {
    let damaged = |cause: rawzip::Error| format!("a truncated or damaged zip archive: {cause}");
    let mut buffer = vec![0; DIRECTORY_BUFFER];
    let archive = ZipArchive::from_file(file.handle()?, &mut buffer).map_err(damaged)?;
    let (mut records, mut entries, mut unclaimed) = (archive.entries(&mut buffer), Vec::new(), file.len);
    let mut has_arrays = false;
    while let Some(record) = records.next_entry().map_err(damaged)? {
        let path = String::from_utf8_lossy(record.file_path().as_bytes());
        if path.ends_with("/data.pkl") {
            return Err(
                "a PyTorch checkpoint, which is a pickle and not supported; save it as .safetensors".into()
            );
        }
        // macOS keeps a file's attributes under the same name in that folder.
        let Some(name) = path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) else {
            continue;
        };
        has_arrays = true;
        if !wanted(name) {
            continue;
        }
        let (start, end) = archive.get_entry(record.wayfinder()).map_err(damaged)?.compressed_data_range();
        // Members that share their bytes would make a small file endless work.
        unclaimed = (unclaimed.checked_sub(end - start))
            .ok_or("a damaged zip archive: its members claim more bytes than it has")?;
        let entry = match record.compression_method() {
            _ if record.flags().is_encrypted() => Err("it is encrypted".into()),
            method @ (CompressionMethod::STORE | CompressionMethod::DEFLATE) => {
                let (size, checksum) = (record.uncompressed_size_hint(), record.crc32());
                let is_deflated = method == CompressionMethod::DEFLATE;
                entry(file, name, Member { range: start..end, is_deflated, size, checksum })
            }
            method => Err(format!("unsupported compression {method}; only deflate is read").into()),
        };
        entries.push(entry.map_err(|cause| format!("tensor {}: {cause}", quoted(name)))?);
    }
    if !has_arrays && archive.entries_hint() > 0 {
        return Err("a zip archive with no .npy file in it".into());
    }
    Ok(entries)
}

fn entry(file: &Arc<InputFile>, name: &str, member: Member) -> Result<Entry> {
    let (header, header_len) = npy::read_header(&mut member.read(file)?)?;
    if let Some((what, needed)) = npy::data_needed(&header)? {
        let size = if member.is_deflated { member.size } else { member.range.end - member.range.start };
        check_length(&what, needed, size.saturating_sub(header_len))?;
    }
    Ok(Entry {
        name: Some(name.into()),
        header,
        file: file.clone(),
        location: Location::Member(member, header_len),
    })
}

impl Member {
    /// Refuses a member that is too large to inflate.
    pub(super) fn check_size(&self) -> Result<()> {
        if self.is_deflated && self.size > MAX_INFLATED {
            let size = self.size;
            return Err(format!("it inflates to {size} bytes, and the limit is 8 GiB; unzip it first").into());
        }
        Ok(())
    }

    /// Its own bytes. Reading past the last of them checks the checksum.
    pub(super) fn read(&self, archive: &InputFile) -> io::Result<impl Read + use<>> {
        let stored = archive.read(self.range.clone())?;
        let bytes: Box<dyn Read> =
            if self.is_deflated { Box::new(DeflateDecoder::new(stored)) } else { Box::new(stored) };
        Ok(Checked { bytes, found: Hasher::new(), expected: self.checksum })
    }
}

/// A member's bytes, with an error at their end unless they have the checksum that is expected.
struct Checked {
    bytes: Box<dyn Read>,
    found: Hasher,
    expected: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.bytes.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::InvalidData => io::Error::other(format!("damaged: {error}")),
            _ => error,
        })?;
        self.found.update(&buffer[..len]);
        if len == 0 && !buffer.is_empty() && self.found.clone().finalize() != self.expected {
            return Err(io::Error::other("damaged: its checksum is not the one in the archive"));
        }
        Ok(len)
    }
}
