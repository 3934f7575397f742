//! What an output's path leads to, and whether it is safe to write there.

use std::fs::File;
use std::io;
use std::path::Path;

use same_file::Handle;

use super::overwrite::OutputFile;
use super::writing;
use crate::Result;
use crate::input::is_standard_input;

/// What an output's path leads to.
pub(super) enum Destination {
    /// A copy of a descriptor that the program was given, named as in `/dev/stdout` or `/dev/fd/3`. Opening
    /// that name would start again from the beginning of its file, and overwrite what `>>` should keep.
    Descriptor(File),
    /// A named pipe or a device. It is opened only to be written, since opening a pipe waits for its reader.
    Special,
    /// A regular file, or nothing yet.
    Regular,
}

impl Destination {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        if let Some(descriptor) = named_descriptor(path)? {
            return Ok(Self::Descriptor(descriptor));
        }
        // A directory counts as regular, so that opening it fails before anything is written.
        let is_special = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        Ok(if is_special { Self::Special } else { Self::Regular })
    }
}

/// A copy of descriptor `N`, if `path` is `/dev/fd/N` or leads there by symbolic links.
#[cfg(unix)]
fn named_descriptor(path: &Path) -> io::Result<Option<File>> {
    use std::os::fd::BorrowedFd;

    /// Linux's own limit, which ends a loop of links.
    const MAX_LINKS: usize = 40;

    let Ok(descriptors) = Path::new("/dev/fd").canonicalize() else { return Ok(None) };
    let follow = |link: &std::path::PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let number = std::iter::successors(Some(Path::new(".").join(path)), follow)
        .take(MAX_LINKS)
        .filter(|step| {
            step.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|to| to == descriptors))
        })
        .find_map(|step| step.file_name()?.to_str()?.parse().ok());
    let Some(number) = number else { return Ok(None) };
    path.metadata()?;
    // SAFETY: the descriptor is open, since its name exists, and the program closes none that it was given.
    Ok(Some(unsafe { BorrowedFd::borrow_raw(number) }.try_clone_to_owned()?.into()))
}

/// A flag, and the path that was given to it.
pub(crate) type Flagged<'a> = (&'a str, &'a Path);

/// Refuses an output that can't be opened, or is the same file as an input or as the other output.
///
/// `output` is the path of `-o`, without which the result is printed, and `values` that of `--values` or `--logprobs`.
/// Call this before anything is opened, so that `/dev/fd/N` can't name one of the program's own descriptors.
pub(crate) fn check_destinations(
    inputs: &[&Path],
    output: Option<&Path>,
    values: Option<Flagged<'_>>,
) -> Result<()> {
    let named = output.map(|path| ("-o", path)).into_iter().chain(values);
    for (_, path) in named.clone() {
        writing(path, || Destination::of(path))?;
    }

    // Two names of a new file can be compared only while it exists. Dropping `opened` removes it again.
    let (mut outputs, mut opened) = (Vec::new(), Vec::new());
    // A file that is both redirected to and overwritten is refused even if nothing is printed.
    let mut compare_stdout = true;
    for (flag, path) in named {
        let file = match writing(path, || Destination::of(path))? {
            Destination::Special => continue,
            Destination::Descriptor(descriptor) => {
                compare_stdout = output.is_none();
                descriptor
            }
            Destination::Regular => {
                let file = writing(path, || OutputFile::open(path))?;
                let copy = file.file.try_clone()?;
                opened.push(file);
                copy
            }
        };
        outputs.push((format!("{flag} {}", path.display()), Handle::from_file(file)?));
    }
    if compare_stdout && let Ok(stdout) = Handle::stdout() {
        outputs.push(("standard output".into(), stdout));
    }

    let refuse = |other: &str, name: &str| {
        Err(format!("{other} and {name} are the same file; write to another").into())
    };
    // One input is open at a time, since there may be hundreds. A bad one is left for its reader to report.
    for (path, input) in inputs.iter().filter_map(|path| Some((path, regular_input(path)?))) {
        if let Some((name, _)) = outputs.iter().find(|(_, file)| *file == input) {
            return refuse(&format!("the input {}", path.display()), name);
        }
    }
    for (place, (name, file)) in outputs.iter().enumerate() {
        if let Some((other, _)) = outputs[..place].iter().find(|(_, other)| other == file) {
            return refuse(other, name);
        }
    }
    Ok(())
}

/// The file that an input's path leads to, if it is a regular one.
fn regular_input(path: &Path) -> Option<Handle> {
    if is_standard_input(path) {
        return Handle::stdin().ok().filter(is_regular);
    }
    path.is_file().then(|| Handle::from_path(path).ok())?
}

pub(super) fn is_regular(file: &Handle) -> bool {
    file.as_file().metadata().is_ok_and(|found| found.is_file())
}
