//! Running the program in a scratch directory, and making its files.

#![allow(dead_code, reason = "each test program uses only some of this")]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output};

use argreduce::Element;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use tempfile::TempDir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_argreduce");

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The program, with arguments that are separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// A shell script, in which `argreduce` is the program.
    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.current_dir(self.0.path()).args(["-c", &script.replace("argreduce", r#""$0""#), PROGRAM]);
        command
    }

    /// What a command prints, given that it succeeds.
    #[track_caller]
    pub(crate) fn ok(&self, arguments: &str) -> String {
        assert_succeeds(&mut self.command(arguments))
    }

    #[track_caller]
    pub(crate) fn fails(&self, arguments: &str, cause: &str) {
        assert_fails(&mut self.command(arguments), cause);
    }
}

/// Asserts that a command succeeds, and returns what it prints.
#[track_caller]
pub(crate) fn assert_succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{command:?} failed: {stdout}{stderr}");
    stdout
}

/// Asserts that a command fails, with no panic, no output and one short line that names `cause`.
#[track_caller]
pub(crate) fn assert_fails(command: &mut Command, cause: &str) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{command:?}: {status}: {stderr}");
    // A graphics driver may write lines of its own first.
    let message = &stderr[stderr.find("argreduce: ").expect("there is a message")..];
    assert!(message.lines().count() == 1 && message.contains(cause), "{command:?} lacks {cause:?}: {stderr}");
    assert!(message.len() < 300, "{command:?} says too much: {message}");
}

/// A .npy file of version 1.
pub(crate) fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{:117}\n", format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// Little-endian bytes.
pub(crate) fn bytes<T: Element>(elements: &[T]) -> Vec<u8> {
    elements
        .iter()
        .flat_map(|element| element.to_raw().to_le_bytes().into_iter().take(size_of::<T>()))
        .collect()
}

/// A .npy file of one axis. `code` is its type without the size, such as `<i`.
pub(crate) fn vector<T: Element>(code: &str, elements: &[T]) -> Vec<u8> {
    npy(&format!("'{code}{}'", size_of::<T>()), &format!("({},)", elements.len()), &bytes(elements))
}

/// A .safetensors file of `(name, dtype, shape, data)`, with its data `skew` bytes past a multiple of 8.
pub(crate) fn safetensors(tensors: &[(&str, &str, &str, &[u8])], skew: usize) -> Vec<u8> {
    let (mut entries, mut data) = (Vec::new(), Vec::<u8>::new());
    for (name, dtype, shape, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        entries.push(format!(r#""{name}":{{"dtype":"{dtype}","shape":{shape},"data_offsets":{offsets:?}}}"#));
        data.extend(*bytes);
    }
    let mut header = format!("{{{}}}", entries.join(",")).into_bytes();
    header.resize(header.len().next_multiple_of(512) + skew, b' ');
    [bytes(&[header.len() as u64]), header, data].concat()
}

/// A member of a zip archive. A test may falsify any of it.
#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) method: u16,
    pub(crate) data: Vec<u8>,
    pub(crate) size: u64,
    pub(crate) checksum: u32,
}

impl Member {
    pub(crate) fn stored(name: &str, file: &[u8]) -> Self {
        Self {
            name: name.into(),
            method: 0,
            data: file.into(),
            size: file.len() as u64,
            checksum: crc32fast::hash(file),
        }
    }

    pub(crate) fn deflated(name: &str, file: &[u8]) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(file).unwrap();
        Self { method: 8, data: encoder.finish().unwrap(), ..Self::stored(name, file) }
    }
}

/// A zip archive. With `zip64`, its sizes, offsets and counts are all in the fields of that extension.
pub(crate) fn zip(members: &[Member], zip64: bool) -> Vec<u8> {
    let narrow = |number: u64| bytes(&[if zip64 { u32::MAX } else { number as u32 }]);
    let (mut file, mut directory) = (Vec::new(), Vec::new());
    for Member { name, method, data, size, checksum } in members {
        let numbers = [*size, data.len() as u64, file.len() as u64];
        let extra = if zip64 { [bytes(&[1_u16, 24]), bytes(&numbers)].concat() } else { Vec::new() };
        // The version, the flag of a name in UTF-8, the method, the time and the date come first.
        let fields = [
            bytes(&[45, 1 << 11, *method, 0, 33]),
            bytes(&[*checksum]),
            narrow(numbers[1]),
            narrow(numbers[0]),
            bytes(&[name.len() as u16, extra.len() as u16]),
        ]
        .concat();
        let name = name.as_bytes();
        directory
            .extend([b"PK\x01\x02\x2d\0", &fields[..], &[0; 10], &narrow(numbers[2]), name, &extra].concat());
        file.extend([b"PK\x03\x04", &fields[..], name, &extra, data].concat());
    }
    let [count, len, start] = [members.len(), directory.len(), file.len()].map(|number| number as u64);
    file.extend(directory);
    if zip64 {
        let numbers = bytes(&[0, count, count, len, start]);
        file.extend([b"PK\x06\x06", &bytes(&[44_u64])[..], &bytes(&[45_u16, 45]), &numbers].concat());
        file.extend([b"PK\x06\x07\0\0\0\0", &bytes(&[start + len])[..], &bytes(&[1_u32])].concat());
    }
    let count = if zip64 { u16::MAX } else { count as u16 };
    [&file[..], b"PK\x05\x06", &bytes(&[0, 0, count, count]), &narrow(len), &narrow(start), &[0; 2]].concat()
}
