//! The PTX of every kernel, which `kernels/compile.py` packs into `kernels.zst`.
//!
//! That file is a Zstandard stream, so `zstdcat` prints all the PTX. It starts with a skippable frame that holds
//! an index, as text: a line with the hash of the kernels' sources, then a line for each [`Module`]. Each later
//! frame has the kernels of one traversal and one operator. To load a kernel, only its frame is decoded, and
//! none of the text is kept.

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;
use std::sync::LazyLock;

use argreduce_core::{Error, Result};
use ruzstd::decoding::StreamingDecoder;

const ARCHIVE: &[u8] = include_bytes!("../kernels.zst");

/// The hash of the sources that this crate was built beside, from `build.rs`.
const SOURCES_HASH: &str = env!("KERNEL_SOURCES_HASH");

type Index = HashMap<&'static str, Module>;

static INDEX: LazyLock<Result<Index>> = LazyLock::new(|| read_index(ARCHIVE, SOURCES_HASH));

/// One kernel.
#[derive(Debug)]
pub(crate) struct Module {
    pub(crate) name: &'static str,
    /// The bytes of the operator's `Accumulator`.
    pub(crate) accumulator: usize,
    pub(crate) code: Code,
}

#[derive(Debug)]
pub(crate) enum Code {
    /// The archive from the start of the kernel's frame on, and where its PTX lies in the decoded frame.
    Archived { frame: &'static [u8], text: Range<usize> },
    /// What NVRTC has made of a user's operator.
    Compiled(Vec<u8>),
}

impl Module {
    /// The kernel whose name is these words, joined by underscores.
    pub(crate) fn find(words: &[&str]) -> Result<&'static Self> {
        let (index, name) = (INDEX.as_ref().map_err(Error::clone)?, words.join("_"));
        index.get(&*name).ok_or_else(|| Error::Unsupported(format!("the CUDA backend has no kernel {name}")))
    }

    /// What the driver loads: machine code, or PTX that ends with a NUL.
    pub(crate) fn image(&self) -> Result<Vec<u8>> {
        let (frame, text) = match &self.code {
            Code::Archived { frame, text } => (*frame, text),
            Code::Compiled(image) => return Ok(image.clone()),
        };
        let mut decoded = vec![0; text.end];
        let mut decoder = StreamingDecoder::new(frame).map_err(|_| damaged())?;
        decoder.read_exact(&mut decoded).map_err(|_| damaged())?;
        Ok([&decoded[text.start..], b"\0"].concat())
    }

    /// A line of the index has the name, the accumulator's size, the frame's offset in `frames`, and the offset
    /// and length of the text.
    fn parse(line: &'static str, frames: &'static [u8]) -> Option<Self> {
        let mut words = line.split(' ');
        let name = words.next()?;
        let mut number = || words.next()?.parse::<usize>().ok();
        let (accumulator, frame, start, len) = (number()?, number()?, number()?, number()?);
        Some(Self {
            name,
            accumulator,
            code: Code::Archived { frame: frames.get(frame..)?, text: start..start + len },
        })
    }
}

/// A stale archive is refused whole, since its kernels may take other arguments than this crate passes.
fn read_index(archive: &'static [u8], sources_hash: &str) -> Result<Index> {
    let (index, frames) = split_index(archive).ok_or_else(damaged)?;
    let mut lines = index.lines();
    if lines.next() != Some(sources_hash) {
        return Err(unusable("is stale: it was not made from the sources in kernels/"));
    }
    let entry = |line| Module::parse(line, frames).map(|module| (module.name, module));
    lines.map(entry).collect::<Option<_>>().ok_or_else(damaged)
}

/// A skippable frame starts with a magic number and the length of its content, in 4 bytes each.
fn split_index(archive: &[u8]) -> Option<(&str, &[u8])> {
    let (len, rest) = archive.get(4..)?.split_first_chunk()?;
    let (index, frames) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    Some((str::from_utf8(index).ok()?, frames))
}

fn damaged() -> Error {
    unusable("is damaged")
}

fn unusable(cause: &str) -> Error {
    Error::Device(format!("argreduce-cuda's kernels.zst {cause}; run kernels/compile.py, and build again"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::params::{Fields, Lists, OperandDims, Settings};

    #[test]
    fn the_archive_is_current() {
        assert_eq!(INDEX.as_ref().err(), None);
    }

    #[test]
    fn a_stale_or_damaged_archive_is_refused() {
        let cause = |archive| read_index(archive, "0123456789abcdef").unwrap_err().to_string();
        assert!(cause(ARCHIVE).contains("is stale"));
        assert!(cause(&ARCHIVE[..100]).contains("is damaged"));
    }

    #[test]
    fn every_kernel_is_whole_and_takes_the_arguments_that_the_host_passes() {
        for module in INDEX.as_ref().unwrap().values() {
            let ptx = String::from_utf8(module.image().unwrap()).unwrap();
            assert!(ptx.starts_with(".version") && ptx.ends_with("}\n\0"), "{} is cut short", module.name);
            let takes = |size: usize| ptx.contains(&format!("argument2[{size}]"));
            let operands =
                if takes(size_of::<Settings>()) { 11 } else { 5 + usize::from(takes(size_of::<Lists>())) };
            for expected in [
                format!(".entry {}(", module.name),
                format!("argument0[{}]", size_of::<Fields>()),
                format!("argument1[{}]", operands * size_of::<OperandDims>()),
                format!("accumulator_size = {};", module.accumulator),
            ] {
                assert!(ptx.contains(&expected), "{} lacks {expected}", module.name);
            }
        }
    }
}
