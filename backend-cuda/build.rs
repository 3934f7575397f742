//! Hashes the kernels' sources, so that `src/archive.rs` can tell whether the archive was made from them.
//! `kernels/compile.py` computes the same hash. It also lists the headers, which NVRTC needs for a user's
//! reduction. Nothing is compiled here.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut sources = BTreeMap::new();
    collect(Path::new("kernels"), "", &mut sources)?;
    // Git may check the files out with CRLF line endings.
    let text: String =
        sources.iter().map(|(path, text)| format!("{path}\0{}\0", text.replace('\r', ""))).collect();
    println!("cargo::rustc-env=KERNEL_SOURCES_HASH={:016x}", fnv1a(text.as_bytes()));
    println!("cargo::rerun-if-changed=kernels");

    let headers: Vec<_> = sources.iter().filter(|(path, _)| path.contains(".cu")).collect();
    let out = std::env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("headers.rs"), format!("&{headers:?}"))
}

/// Adds the text of each source in `folder` and below, by its path, which starts with `prefix`.
fn collect(folder: &Path, prefix: &str, sources: &mut BTreeMap<String, String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            collect(&entry.path(), &format!("{name}/"), sources)?;
        } else if [".cu", ".cuh", ".py", ".txt"].iter().any(|suffix| name.ends_with(suffix)) {
            sources.insert(name, fs::read_to_string(entry.path())?);
        }
    }
    Ok(())
}

fn fnv1a(bytes: &[u8]) -> u64 {
    let step = |state: u64, &byte: &u8| (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}
