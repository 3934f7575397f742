//! Telling a file's format from its first bytes. Its name plays no part.

use super::npy;
use crate::Result;

pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// How the files start that are most often given by mistake, and what each is.
const MISTAKES: &[(&[u8], &str)] = &[
    (b"version https://git-lfs", "a Git LFS pointer, not the data; `git lfs pull` fetches that"),
    (b"/annex/objects/", "a git-annex pointer, not the data; `git annex get` fetches that"),
    (b"<!doctype html", "a web page, not the data; download the raw file"),
    (b"<html", "a web page, not the data; download the raw file"),
    (b"\x1f\x8b", "compressed with gzip; decompress it first, or into a pipe"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first, or into a pipe"),
    (b"\xfd7zXZ", "compressed with xz; decompress it first, or into a pipe"),
    (b"BZh", "compressed with bzip2; decompress it first, or into a pipe"),
    (b"GGUF", "a GGUF file, which is not supported; convert it to .safetensors"),
    (b"\x89HDF", "an HDF5 file, which is not supported; convert it to .npz"),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Npy,
    Npz,
    Safetensors,
    /// The JSON file that says which shard of a checkpoint has each tensor.
    Index,
}

impl Format {
    /// How many bytes [`of`](Self::of) looks at.
    pub(super) const START: u64 = 64;

    pub(super) fn of(start: &[u8]) -> Result<Self> {
        let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start).trim_ascii_start();
        match start {
            _ if start.starts_with(npy::MAGIC) => Ok(Self::Npy),
            // It has no magic string: the length of its header, in 8 bytes, comes before that JSON.
            [_, _, _, _, _, 0, 0, 0] | [_, _, _, _, _, 0, 0, 0, b'{' | b' ', ..] => Ok(Self::Safetensors),
            // The first member of a zip archive, or the end of one that has none.
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Ok(Self::Npz),
            _ if text.starts_with(b"{") => Ok(Self::Index),
            [0x80, 2..=5, ..] => {
                Err("a Python pickle, which is not supported; save it as .npz or .safetensors".into())
            }
            [] => Err("not a valid .npy, .npz or .safetensors file: it is empty".into()),
            _ => {
                let has =
                    |magic: &[u8]| text.get(..magic.len()).is_some_and(|it| it.eq_ignore_ascii_case(magic));
                Err(match MISTAKES.iter().find(|(magic, _)| has(magic)) {
                    Some(&(_, what)) => what.into(),
                    None => format!(
                        "not a valid .npy, .npz or .safetensors file: it starts with \"{}\"",
                        start[..start.len().min(12)].escape_ascii()
                    )
                    .into(),
                })
            }
        }
    }
}
