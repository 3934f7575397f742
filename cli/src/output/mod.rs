//! Getting results to where the command line sends them.

mod array;
mod destination;
mod overwrite;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

pub(crate) use array::Output;
use destination::Destination;
pub(crate) use destination::check_destinations;

use crate::Result;

/// Writes to standard output. A reader that has gone, such as `head`, wanted no more: that is no error.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("can't print: {error}").into()),
        _ => Ok(()),
    }
}

/// Writes each output to its path, or prints it if it has none. [`check_destinations`] has passed the paths.
///
/// Regular files come last, so they are untouched if a stream fails, or is interrupted while it waits for
/// its reader.
pub(crate) fn deliver(outputs: &[(&Output, Option<&Path>)]) -> Result<()> {
    let mut files = Vec::new();
    for &(output, path) in outputs {
        let Some(path) = path else {
            print(|to| output.print(to))?;
            continue;
        };
        let stream = |mut to: &File| {
            to.write_all(&output.npy_header()?)?;
            output.write_npy_data(to)
        };
        writing(path, || match Destination::of(path)? {
            Destination::Descriptor(descriptor) => stream(&descriptor),
            Destination::Special => stream(&File::create(path)?),
            Destination::Regular => {
                files.push((output, path));
                Ok(())
            }
        })?;
    }
    overwrite::overwrite(&files)
}

/// Runs one step of writing `path`, and names the path in its error.
fn writing<T>(path: &Path, step: impl FnOnce() -> io::Result<T>) -> Result<T> {
    step().map_err(|error| format!("can't write {}: {error}", path.display()).into())
}
