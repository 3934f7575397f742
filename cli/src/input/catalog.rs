//! The list of a file's tensors, and the choice of one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::Entry;
use super::file::InputFile;
use super::format::Format;
use super::stored::{NamedType, StoredType};
use super::{index, npy, npz, safetensors};
use crate::Result;
use crate::text::quoted;

/// How many names a message shows.
const EXAMPLES: usize = 3;

pub(crate) struct Catalog {
    /// What to call the file in a message.
    label: String,
    /// In the order of their names.
    pub(crate) entries: Vec<Entry>,
    /// The files that it names, if it is an index.
    pub(crate) shards: Vec<PathBuf>,
}

impl Catalog {
    /// Lists the tensors of a file, or just the one called `name`. `dtype` is the type of those that lack one.
    pub(crate) fn open(path: &Path, name: Option<&str>, dtype: Option<NamedType>) -> Result<Self> {
        let label = InputFile::label(path);
        let (mut entries, shards) = read(path, name).map_err(|cause| format!("{label}: {cause}"))?;
        if let Some(dtype) = dtype {
            retype(&mut entries, &dtype.into()).map_err(|cause| format!("{label}: {cause}"))?;
        }
        Ok(Self { label, entries, shards })
    }

    /// Its one tensor. `advice` says what to do if it has several.
    pub(crate) fn only(&self, advice: &str) -> Result<&Entry> {
        match &self.entries[..] {
            [] => Err(format!("{}: the file has no tensors", self.label).into()),
            [only] => Ok(only),
            several => {
                let mut names = Names::default();
                several.iter().filter_map(|entry| entry.name.as_deref()).for_each(|name| names.add(name));
                Err(format!("{}: {advice}; {}", self.label, names.summary()).into())
            }
        }
    }
}

fn read(path: &Path, chosen: Option<&str>) -> Result<(Vec<Entry>, Vec<PathBuf>)> {
    let (file, mut names) = (Arc::new(InputFile::open(path)?), Names::default());
    let wanted = &mut |name: &str| {
        names.add(name);
        chosen.is_none_or(|chosen| chosen == name)
    };
    let (mut entries, shards) = match file.format {
        Format::Npy if chosen.is_some() => {
            return Err("--tensor is for .safetensors and .npz files; a .npy has one array".into());
        }
        Format::Npy => (vec![npy::entry(&file)?], Vec::new()),
        Format::Npz => (npz::entries(&file, wanted)?, Vec::new()),
        Format::Safetensors => (safetensors::entries(&file, wanted)?, Vec::new()),
        Format::Index => index::entries(path, &file, wanted)?,
    };
    if let Some(chosen) = chosen.filter(|_| entries.is_empty()) {
        return Err(format!("there is no tensor {}; {}", quoted(chosen), names.summary()).into());
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    if let Some([Entry { name: Some(name), .. }, _]) =
        entries.windows(2).find(|pair| pair[0].name == pair[1].name)
    {
        return Err(format!("two tensors are named {}", quoted(name)).into());
    }
    Ok((entries, shards))
}

/// Gives the type `named` to the tensors of its size that have none. The only tensor may also have integers, as which
/// the bits of such floats are often saved. Among several, those would more likely be real integers.
fn retype(entries: &mut [Entry], named: &StoredType) -> Result<()> {
    let is_only = entries.len() == 1;
    for stored in entries.iter_mut().map(|entry| &mut entry.header.stored) {
        let is_bits = match stored {
            StoredType::Untyped(_) => true,
            StoredType::Library(dtype) => is_only && dtype.is_integer(),
            _ => false,
        };
        if is_bits && stored.size() == named.size() {
            *stored = named.clone();
        }
    }
    match entries {
        _ if entries.iter().any(|entry| entry.header.stored == *named) => Ok(()),
        [only] => Err(format!(
            "--dtype {named} is for untyped elements or integers of its size, not {}",
            only.header.stored
        )
        .into()),
        _ => Err(format!("no tensor is untyped and of the size of {named}; choose one with --tensor").into()),
    }
}

/// What a message says of a file's names: how many there are, and the first few.
#[derive(Default)]
struct Names {
    count: usize,
    examples: Vec<String>,
}

impl Names {
    fn add(&mut self, name: &str) {
        self.count += 1;
        if self.examples.len() < EXAMPLES {
            self.examples.push(quoted(name));
        }
    }

    fn summary(&self) -> String {
        match self.count {
            0 => "the file has no tensors".into(),
            1..=EXAMPLES => format!("the file has [{}]", self.examples.join(", ")),
            count => {
                format!("`argreduce info` lists the file's {count} tensors, such as {}", self.examples[0])
            }
        }
    }
}
