//! Writing results over regular files.
//!
//! A file is written in place, as `np.save` writes it. So it keeps its owner, permissions, ACL and links, a
//! read-only one is refused, and there is no temporary file. The order of the steps makes that safe, and each
//! is done for all files before the next:
//!
//! 1. Grow the file to its new length. This is where a full disk shows, and it can be undone.
//! 2. Blank the header. From here on, a failure leaves no file that passes for a result, old or new.
//! 3. Write the elements.
//! 4. Write the header.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::{Output, writing};
use crate::Result;

/// The bytes that are read and written at a time while a file grows.
const CHUNK: u64 = 1 << 20;

/// A regular file, open for writing. Dropping it undoes as much of an unfinished write as can be undone.
pub(super) struct OutputFile {
    pub(super) file: File,
    /// Its path without symbolic links, if it is new and unfinished, and so to be removed.
    created: Option<PathBuf>,
    /// Its length before it grew, while cutting it back would restore it.
    old_len: Option<u64>,
}

impl OutputFile {
    /// Opens or creates the file, and changes nothing in it.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let existed = path.try_exists()?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let created = if existed { None } else { Some(path.canonicalize()?) };
        Ok(Self { file, created, old_len: None })
    }

    /// Makes sure that `len` bytes can be written. What the file holds of them is written again, and zeros after
    /// that: a hole takes no disk space, and a file may be longer than this process's limit.
    fn grow(&mut self, len: u64) -> io::Result<()> {
        let old_len = self.file.seek(SeekFrom::End(0))?;
        self.old_len = (len > old_len).then_some(old_len);
        self.file.rewind()?;
        let mut chunk = Vec::new();
        for start in (0..len).step_by(CHUNK as usize) {
            let size = CHUNK.min(len - start);
            chunk.clear();
            (&self.file).chain(io::repeat(0)).take(size).read_to_end(&mut chunk)?;
            self.file.seek(SeekFrom::Start(start))?;
            self.file.write_all(&chunk)?;
        }
        Ok(())
    }

    fn write_header(&mut self, header: &[u8]) -> io::Result<()> {
        self.old_len = None;
        self.file.rewind()?;
        self.file.write_all(header)
    }

    /// Writes the elements after the header, and ends the file there.
    fn write_data(&mut self, output: &Output) -> io::Result<()> {
        output.write_npy_data(&self.file)?;
        let end = self.file.stream_position()?;
        self.file.set_len(end)?;
        // Some file systems report a failed write only now.
        self.file.sync_data()
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        // The failure that led here is the one to report.
        if let Some(path) = &self.created {
            _ = fs::remove_file(path);
        } else if let Some(len) = self.old_len {
            _ = self.file.set_len(len);
        }
    }
}

/// Writes each output over the file at its path. It is the last thing that the program does.
pub(super) fn overwrite(outputs: &[(&Output, &Path)]) -> Result<()> {
    #[cfg(unix)]
    ignore_interrupts();
    let mut files = Vec::new();
    for &(output, path) in outputs {
        let (mut file, header) = (writing(path, || OutputFile::open(path))?, output.npy_header()?);
        writing(path, || file.grow(header.len() as u64 + output.npy_data_len()))?;
        files.push((file, header, output, path));
    }
    for (file, header, _, path) in &mut files {
        writing(path, || file.write_header(&vec![0; header.len()]))?;
    }
    for (file, _, output, path) in &mut files {
        writing(path, || file.write_data(output))?;
    }
    for (file, header, _, path) in &mut files {
        writing(path, || file.write_header(header))?;
    }
    for (file, ..) in &mut files {
        file.created = None;
    }
    Ok(())
}

/// Lets the program finish its files when it is asked to stop. Passing the limit on a file's size, which
/// would end the program with `SIGXFSZ`, becomes an error of the write.
#[cfg(unix)]
fn ignore_interrupts() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ] {
        // SAFETY: ignoring a signal installs no handler, so no code runs on its account.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}
