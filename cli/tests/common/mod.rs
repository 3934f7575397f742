//! Running the program in a scratch directory.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use argreduce::Element;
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

    /// What a command prints, given that it succeeds.
    #[track_caller]
    pub(crate) fn ok(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "`{arguments}` failed: {stdout}{stderr}");
        stdout
    }

    #[track_caller]
    pub(crate) fn fails(&self, arguments: &str, cause: &str) {
        assert_fails(&mut self.command(arguments), cause);
    }
}

/// Asserts that a command fails, with no panic, no output and one line that names `cause`.
#[track_caller]
pub(crate) fn assert_fails(command: &mut Command, cause: &str) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{command:?}: {status}: {stderr}");
    // A graphics driver may write lines of its own first.
    let message = &stderr[stderr.find("argreduce: ").expect("there is a message")..];
    assert!(message.lines().count() == 1 && message.contains(cause), "{command:?} lacks {cause:?}: {stderr}");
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
