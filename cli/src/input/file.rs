//! A file that can be read at any position, whether it came by name or through a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};

use super::format::Format;
use crate::Result;
use crate::progress::Progress;

/// Whether `path` is `-`.
pub(crate) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) struct InputFile {
    /// What to call it in a message.
    pub(super) label: String,
    pub(super) len: u64,
    pub(super) format: Format,
    contents: Contents,
}

enum Contents {
    /// A regular file. It is open only while it is read, since a checkpoint may have more shards than a process
    /// may have descriptors.
    Regular(Box<Path>),
    /// A copy of a stream, in a temporary file that has no name.
    Copied(File),
}

impl InputFile {
    /// What to call the file at `path` in a message.
    pub(super) fn label(path: &Path) -> String {
        if is_standard_input(path) { "standard input".into() } else { path.display().to_string() }
    }

    /// Opens a regular file, a pipe or `-`. One that starts as no supported format does is read no further.
    pub(super) fn open(path: &Path) -> Result<Self> {
        if is_standard_input(path) {
            return Self::copy(path, &mut io::stdin().lock());
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err("a directory, not a regular file; name a file in it".into());
        }
        if !metadata.is_file() {
            return Self::copy(path, &mut file);
        }
        let (format, contents) = (Format::of(&read_start(&mut file)?)?, Contents::Regular(path.into()));
        Ok(Self { label: Self::label(path), len: metadata.len(), format, contents })
    }

    fn copy(path: &Path, stream: &mut dyn Read) -> Result<Self> {
        let (label, start) = (Self::label(path), read_start(stream)?);
        let format = Format::of(&start)?;
        if format == Format::Index {
            return Err("an index must be a regular file, with its shards beside it".into());
        }
        let failed = |cause| {
            format!("can't copy it to a temporary file in {}: {cause}", std::env::temp_dir().display())
        };
        let (mut copy, progress) = (tempfile::tempfile().map_err(failed)?, Progress::bytes("reading", None));
        let len = io::copy(&mut progress.counting(start.chain(stream)), &mut copy).map_err(failed)?;
        Ok(Self { label, len, format, contents: Contents::Copied(copy) })
    }

    pub(super) fn handle(&self) -> io::Result<File> {
        match &self.contents {
            Contents::Regular(path) => File::open(path),
            Contents::Copied(file) => file.try_clone(),
        }
    }

    pub(super) fn read(&self, range: Range<u64>) -> io::Result<Region> {
        Ok(Region { file: self.handle()?, range })
    }

    /// Maps a range that lies within the file.
    pub(super) fn map(&self, range: Range<u64>) -> Result<Mmap> {
        let (file, len) = (self.handle()?, usize::try_from(range.end - range.start)?);
        // SAFETY: the bytes are only read, and any value of them is valid. That nothing changes the file meanwhile
        // is up to the user, as with every program that maps its input.
        let mapping = unsafe { MmapOptions::new().offset(range.start).len(len).map(&file) };
        mapping.map_err(|cause| format!("can't map {len} bytes: {cause}").into())
    }
}

/// As much of a file as tells its format.
fn read_start(file: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(Format::START).read_to_end(&mut start)?;
    Ok(start)
}

/// Reads a range of a file. It keeps its own position, so that several threads can read one file.
pub(super) struct Region {
    file: File,
    range: Range<u64>,
}

impl Read for Region {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.range.end.saturating_sub(self.range.start).min(buffer.len() as u64) as usize;
        #[cfg(unix)]
        let len = std::os::unix::fs::FileExt::read_at(&self.file, &mut buffer[..len], self.range.start)?;
        #[cfg(windows)]
        let len = std::os::windows::fs::FileExt::seek_read(&self.file, &mut buffer[..len], self.range.start)?;
        self.range.start += len as u64;
        Ok(len)
    }
}
