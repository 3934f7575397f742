//! Printing results, and writing them as .npy.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{self, Path, PathBuf};

use argreduce::{DType, Element, Tensor};
use npyz::{TypeChar, WriteOptions, WriterBuilder};
use tempfile::NamedTempFile;

use crate::Result;
use crate::input::npy_kind;

/// A result on the host, of any element type.
pub(crate) trait Output {
    /// One line for each run along the last axis.
    fn print(&self, to: &mut dyn Write) -> io::Result<()>;

    fn write_npy(&self, to: &File) -> io::Result<()>;
}

struct Array<T> {
    shape: Vec<usize>,
    elements: Vec<T>,
}

#[inline(never)]
pub(crate) fn fetch<T: Element>(tensor: &Tensor<T>) -> Result<Box<dyn Output>> {
    Ok(Box::new(Array { shape: tensor.shape().into(), elements: tensor.to_vec()? }))
}

impl<T: Element> Output for Array<T> {
    fn print(&self, to: &mut dyn Write) -> io::Result<()> {
        let row = self.shape.last().copied().unwrap_or(1);
        for (count, element) in (1..).zip(&self.elements) {
            write!(to, "{element:?}{}", if count % row == 0 { '\n' } else { ' ' })?;
        }
        Ok(())
    }

    fn write_npy(&self, to: &File) -> io::Result<()> {
        // A bf16 is the upper half of the f32 that it is written as.
        let (size, shift) = if T::DTYPE == DType::Bf16 { (4, 16) } else { (size_of::<T>(), 0) };
        let mut to = BufWriter::new(to);
        write_header(&mut to, npy_kind(T::DTYPE).unwrap_or(TypeChar::Float), size, &self.shape)?;
        for element in &self.elements {
            to.write_all(&(element.to_raw() << shift).to_le_bytes()[..size])?;
        }
        to.flush()
    }
}

fn write_header(to: &mut dyn Write, kind: TypeChar, size: usize, shape: &[usize]) -> io::Result<()> {
    let code = format!("{}{}{size}", if size == 1 { '|' } else { '<' }, kind.to_str());
    let dtype = npyz::DType::Plain(code.parse().map_err(io::Error::other)?);
    let shape: Vec<_> = shape.iter().map(|&len| len as u64).collect();
    WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(to).write_header_only().map(drop)
}

/// Writes to standard output. A reader that has gone, such as `head`, wanted no more: that is no error.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("can't print: {error}").into()),
        _ => Ok(()),
    }
}

/// Writes each output to its path, or prints it if it has none. No file is replaced until all are written.
pub(crate) fn deliver(outputs: &[(&dyn Output, Option<&Path>)]) -> Result<()> {
    let blame = |path: &Path, error: io::Error| format!("can't write {}: {error}", path.display());
    let mut drafts: Vec<Draft> = Vec::new();
    for &(output, path) in outputs {
        let Some(path) = path else { continue };
        let Some(draft) = Draft::write(output, path).map_err(|error| blame(path, error))? else { continue };
        if drafts.iter().any(|other| other.target == draft.target) {
            return Err(format!("-o and --values both name {}", path.display()).into());
        }
        drafts.push(draft);
    }
    for (output, _) in outputs.iter().filter(|(_, path)| path.is_none()) {
        print(|to| output.print(to))?;
    }
    for Draft { file, target } in drafts {
        file.persist(&target).map_err(|failed| blame(&target, failed.error))?;
    }
    Ok(())
}

/// A finished file that waits beside its target, and is removed unless it is renamed to it.
struct Draft {
    file: NamedTempFile,
    /// With no symbolic links, which are written through and not replaced.
    target: PathBuf,
}

impl Draft {
    /// What is not a regular file, such as a pipe or a device, can't be replaced: it is written at once.
    fn write(output: &dyn Output, path: &Path) -> io::Result<Option<Self>> {
        let existing = if path.try_exists()? { Some(path.metadata()?) } else { None };
        let names_a_directory = path.to_string_lossy().ends_with(path::is_separator);
        if names_a_directory || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return output.write_npy(&File::create(path)?).map(|()| None);
        }
        let path = if existing.is_some() { fs::canonicalize(path)? } else { path::absolute(path)? };
        let (directory, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidFilename)?;
        let directory = fs::canonicalize(directory)?;

        // Not `tempfile_in`, whose files only their owner can read.
        let file = tempfile::Builder::new().make_in(&directory, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        output.write_npy(file.as_file())?;
        file.as_file().sync_all()?;
        Ok(Some(Self { file, target: directory.join(name) }))
    }
}
