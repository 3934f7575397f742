//! A sharded checkpoint: an index in JSON, whose `weight_map` gives the .safetensors file that has each tensor.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::Entry;
use super::file::InputFile;
use super::format::{BYTE_ORDER_MARK, Format};
use super::{json, safetensors};
use crate::Result;
use crate::text::quoted;

/// The most shards that an index may name.
const MAX_SHARDS: usize = 100_000;

/// The wanted tensors of the index at `path`, and the paths of all its shards. Only the shards that have those
/// tensors are opened.
pub(super) fn entries(
    path: &Path,
    index: &InputFile,
    wanted: &mut dyn FnMut(&str) -> bool,
) -> Result<(Vec<Entry>, Vec<PathBuf>)> {
    let (mut entries, mut paths) = (Vec::new(), Vec::new());
    for (shard, names) in names_by_shard(index, wanted)? {
        let path = path.with_file_name(&shard);
        if !names.is_empty() {
            entries.extend(
                read_shard(&path, names).map_err(|cause| format!("shard {}: {cause}", quoted(&shard)))?,
            );
        }
        paths.push(path);
    }
    Ok((entries, paths))
}

/// The name of each shard, with those of its wanted tensors.
fn names_by_shard(
    index: &InputFile,
    wanted: &mut dyn FnMut(&str) -> bool,
) -> Result<BTreeMap<String, Vec<String>>> {
    if index.len > json::MAX_TEXT {
        return Err(format!("the index has {} bytes, and the limit is 100 MB", index.len).into());
    }
    let (text, mut weight_map) = (json::map(index, 0..index.len)?, None);
    json::for_each_member(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text), &mut |key, value| {
        if key == "weight_map" {
            weight_map = Some(value.get());
        }
        Ok(())
    })?;
    let weight_map =
        weight_map.ok_or("JSON with no \"weight_map\", so not the index of a sharded checkpoint")?;

    let mut shards = BTreeMap::<String, Vec<String>>::new();
    json::for_each_member(weight_map.as_bytes(), &mut |name, shard| {
        let shard: String = json::parse(shard)?;
        if shard == "-" || shard.contains('\\') || Path::new(&shard).file_name() != Some(shard.as_ref()) {
            return Err(format!("an index can name only files beside it, not {}", quoted(&shard)).into());
        }
        shards.entry(shard).or_default().extend(wanted(&name).then_some(name));
        if shards.len() > MAX_SHARDS {
            return Err(format!("it has more shards than the limit of {MAX_SHARDS}").into());
        }
        Ok(())
    })
    .map_err(|cause| format!("weight_map: {cause}"))?;
    Ok(shards)
}

fn read_shard(path: &Path, names: Vec<String>) -> Result<Vec<Entry>> {
    if !path.metadata()?.is_file() {
        return Err("not a regular file".into());
    }
    let file = Arc::new(InputFile::open(path)?);
    if file.format != Format::Safetensors {
        return Err("not a .safetensors file, as every shard must be".into());
    }
    let mut missing = BTreeSet::from_iter(names.iter().map(String::as_str));
    let entries = safetensors::entries(&file, &mut |name| missing.contains(name))?;
    for name in entries.iter().filter_map(|entry| entry.name.as_deref()) {
        missing.remove(name);
    }
    match missing.first() {
        Some(name) => {
            Err(format!("it lacks the tensor {}, which the index says it has", quoted(name)).into())
        }
        None => Ok(entries),
    }
}
