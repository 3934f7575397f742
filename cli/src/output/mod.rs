//! Getting results to where the command line sends them.

mod answer;
mod array;
mod cell;
mod destination;
mod overwrite;
mod table;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use same_file::Handle;

pub(crate) use answer::Answer;
pub(crate) use array::Output;
pub(crate) use cell::{Cell, Format};
use destination::{Destination, is_regular};
pub(crate) use destination::{Flagged, check_destinations};
pub(crate) use table::print_table;

use crate::Result;
use crate::progress::Progress;

/// Writes to standard output. A reader that has gone, such as `head`, wanted no more: that is no error.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    // On a terminal, or beside a pager, a spinner would be drawn over the text.
    let _progress =
        Handle::stdout().is_ok_and(|stdout| is_regular(&stdout)).then(|| Progress::spinner("writing"));
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("can't print: {error}").into()),
        _ => Ok(()),
    }
}

/// Writes an answer to the path of `-o`, or prints it if there is none, and its values to that of `--values` or `--logprobs`.
/// [`check_destinations`] has passed the paths.
///
/// Regular files come last, so they are untouched if a stream fails, or is interrupted while it waits for
/// its reader.
pub(crate) fn deliver(
    answer: Answer<'_>,
    format: Format,
    path: Option<&Path>,
    values_path: Option<&Path>,
) -> Result<()> {
    if path.is_none() {
        print(|to| answer.print(format, to))?;
    }
    let mut files = Vec::new();
    for (output, path) in [(answer.result(), path), (answer.values, values_path)] {
        let Some(path) = path else { continue };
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
    let _progress = Progress::spinner("writing");
    overwrite::overwrite(&files)
}

/// Runs one step of writing `path`, and names the path in its error.
fn writing<T>(path: &Path, step: impl FnOnce() -> io::Result<T>) -> Result<T> {
    step().map_err(|error| format!("can't write {}: {error}", path.display()).into())
}
