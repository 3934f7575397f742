//! Where results go, and what becomes of the files that are there.

#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use common::{Scratch, assert_fails, bytes, npy};

const NOBODY: u32 = 65534;

/// A directory with the inputs `x.npy` and `y.npy`, and `old`, which is worth keeping.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("x.npy", npy("'<i4'", "(3,)", &bytes(&[1, 9, 3])));
    scratch.write("y.npy", npy("'<i4'", "(3,)", &bytes(&[2, 2, 2])));
    scratch.write("old", "precious");
    scratch
}

/// Adds `big.npy`, a column of `rows` ones.
fn write_big(scratch: &Scratch, rows: usize) {
    scratch.write("big.npy", npy("'<i8'", &format!("({rows}, 1)"), &bytes(&[1_i64]).repeat(rows)));
}

#[track_caller]
fn run(scratch: &Scratch, script: &str) -> Vec<u8> {
    let output = scratch.shell(script).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn read(scratch: &Scratch, name: &str) -> Vec<u8> {
    fs::read(scratch.path(name)).unwrap()
}

/// The elements of a .npy file.
fn data(mut file: &[u8]) -> &[u8] {
    npyz::NpyHeader::from_reader(&mut file).unwrap();
    file
}

/// Every name in the directory, with what it holds.
fn snapshot(scratch: &Scratch) -> Vec<(std::path::PathBuf, Option<Vec<u8>>)> {
    let paths = fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).ok())).collect();
    files.sort();
    files
}

/// Asserts that each script fails for its cause, and leaves the directory as it was.
#[track_caller]
fn assert_harmless(scratch: &Scratch, cases: &[(&str, &str)]) {
    let before = snapshot(scratch);
    for (script, cause) in cases {
        assert_fails(&mut scratch.shell(script), cause);
        assert!(snapshot(scratch) == before, "`{script}` changed the directory");
    }
}

fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success()
    );
}

#[test]
fn an_output_that_is_an_input_is_refused() {
    let scratch = scratch();
    run(&scratch, "ln -s x.npy soft; ln x.npy hard; ln -s . here");
    let scripts = [
        "argreduce argmax x.npy -o x.npy",
        "argreduce sum x.npy -o here/x.npy",
        "argreduce topk x.npy -k 1 -o new --values soft",
        "argreduce max soft -o x.npy",
        "argreduce max x.npy -o hard",
        "argreduce max /dev/stdin -o x.npy < x.npy",
        "argreduce max - -o x.npy < x.npy",
        "argreduce max x.npy >> x.npy",
        "argreduce info x.npy >> x.npy",
        "argreduce max x.npy 1<> hard",
        "argreduce max x.npy -o /dev/stdout >> x.npy",
        "argreduce max x.npy -o /dev/fd/7 7>> x.npy",
        "argreduce map add x.npy y.npy -o hard",
        "argreduce map add y.npy x.npy -o soft",
    ];
    assert_harmless(&scratch, &scripts.map(|script| (script, "the input")));
}

#[test]
fn two_outputs_that_are_one_file_are_refused() {
    let scratch = scratch();
    run(&scratch, "ln old hard; ln -s new dangling");
    let scripts = [
        "argreduce argmax x.npy -o old --values ./old",
        "argreduce argmax x.npy -o old --values hard",
        "argreduce argmax x.npy -o new --values new",
        "argreduce argmax x.npy -o dangling --values new",
        "argreduce argmax x.npy --values old >> old",
        "argreduce argmax x.npy -o old >> old",
        "argreduce argmax x.npy --values /dev/stdout",
        "argreduce argmax x.npy -o /dev/stdout --values /dev/fd/3 3>&1",
        "argreduce argmax x.npy -o /dev/stdout --values old >> old",
    ];
    assert_harmless(&scratch, &scripts.map(|script| (script, "are the same file")));
    assert_fails(&mut scratch.shell("argreduce argmax x.npy --values v > v"), "are the same file");
    scratch.fails("argmax x.npy --values v -o v", "are the same file");
    run(&scratch, "argreduce argmax x.npy -o /dev/null --values /dev/null > /dev/null");
}

#[test]
fn an_error_leaves_every_file_as_it_was() {
    let scratch = scratch();
    write_big(&scratch, 10_000);
    run(&scratch, "mkdir directory; ln -s new dangling; ln -s loop loop");
    let cases = [
        ("argreduce argmax x.npy --axis 5 -o old --values dangling", "axis 5"),
        ("argreduce argmax missing.npy -o old --values new", "missing.npy: No such file"),
        ("argreduce argmax x.npy -o old --values missing/v.npy", "can't write missing/v.npy"),
        ("argreduce argmax x.npy --values missing/v.npy", "can't write missing/v.npy"),
        ("argreduce argmax x.npy --values old -o missing/i.npy", "can't write missing/i.npy"),
        ("argreduce argmax x.npy -o new --values directory", "can't write directory"),
        ("argreduce argmax x.npy -o old --values new/", "can't write new/"),
        ("argreduce argmax x.npy -o old --values loop", "can't write loop"),
        ("argreduce argmax x.npy -o old --values /dev/fd/3 3>&-", "can't write /dev/fd/3"),
        ("argreduce argmax x.npy -o /dev/stdin < old", "can't write /dev/stdin"),
        ("argreduce argmax x.npy --values old > /dev/full", "No space left"),
        ("argreduce argmax x.npy -o old --values /dev/full", "No space left"),
        // A limit on the size of files acts as a full disk. The indices fit within it, and the values don't.
        ("ulimit -f 40; argreduce argmax big.npy --axis 1 --index u8 -o old --values new", "too large"),
        ("ulimit -f 40; argreduce argmax big.npy --axis 1 --index u8 -o dangling --values old", "too large"),
    ];
    assert_harmless(&scratch, &cases);
}

#[test]
fn files_that_are_past_the_size_limit_already_are_kept() {
    let scratch = scratch();
    write_big(&scratch, 10_000);
    let script = "argreduce argmax big.npy --axis 1 --index u8 -o i.npy --values v.npy";
    run(&scratch, script);
    assert_harmless(&scratch, &[(&format!("ulimit -f 40; {script}"), "can't write v.npy")]);
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    let scratch = scratch();
    let array = run(&scratch, "argreduce sum x.npy -o /dev/stdout");
    assert_eq!(data(&array), bytes(&[13_i64]));
    run(&scratch, "ln -s /dev/stdout link");
    let endings = ["/dev/stdout >>", "link >>", "/dev/stderr 2>>", "/dev/fd/5 5>>", "/proc/self/fd/5 5>>"];
    for ending in endings {
        scratch.write("log", "before");
        run(&scratch, &format!("argreduce sum x.npy -o {ending} log"));
        assert_eq!(read(&scratch, "log"), [b"before", &array[..]].concat(), "{ending}");
    }
    run(&scratch, "{ printf before; argreduce sum x.npy -o /dev/stdout; printf after; } > log");
    assert_eq!(read(&scratch, "log"), [b"before", &array[..], b"after"].concat());
}

#[test]
fn named_pipes_can_be_read_one_after_the_other() {
    let scratch = scratch();
    run(&scratch, "mkfifo a b; { cat a > i; cat b > v; } & argreduce argmax x.npy -o a --values b && wait");
    assert_eq!(data(&read(&scratch, "i")), bytes(&[1_i64]));
    assert_eq!(data(&read(&scratch, "v")), bytes(&[9]));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let scratch = scratch();
    for arguments in ["argmax x.npy --values v.npy", "devices"] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = scratch.command(arguments).stdout(writer).output().unwrap();
        assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("argreduce"));
    }
    assert_eq!(data(&read(&scratch, "v.npy")), bytes(&[9]));
}

/// The owner and the ACL belong to the inode, as the permissions do.
#[test]
fn a_file_keeps_its_inode_and_links() {
    let scratch = scratch();
    scratch.write("old", [7; 1000]);
    run(&scratch, "chmod 640 old; ln old hard; ln -s old soft");
    let inode = |name| scratch.path(name).metadata().map(|file| (file.ino(), file.mode())).unwrap();
    let before = inode("old");
    symlink("new", scratch.path("dangling")).unwrap();
    scratch.ok("argmax x.npy -o soft --values dangling");
    assert_eq!((inode("old"), inode("new").1), (before, inode("x.npy").1));
    assert_eq!(data(&read(&scratch, "hard")), bytes(&[1_i64]));
    assert_eq!(data(&read(&scratch, "new")), bytes(&[9]));
    assert!(scratch.path("soft").is_symlink() && scratch.path("dangling").is_symlink());
}

#[test]
fn a_read_only_file_is_refused() {
    let scratch = scratch();
    fs::set_permissions(scratch.path("old"), fs::Permissions::from_mode(0o444)).unwrap();
    let mut command = scratch.command("argmax x.npy -o new --values old");
    // Root may write anything, so another user runs a copy of the program that is within its reach.
    if scratch.path("old").metadata().unwrap().uid() == 0 {
        run(&scratch, "cp argreduce program; chmod a+rx program x.npy");
        chown(scratch.path(""), Some(NOBODY), None).unwrap();
        let mut copy = Command::new(scratch.path("program"));
        copy.args(command.get_args()).current_dir(scratch.path("")).uid(NOBODY).gid(NOBODY);
        command = copy;
    }
    assert_fails(&mut command, "can't write old: Permission denied");
    assert!(read(&scratch, "old") == b"precious" && !scratch.path("new").exists());
}

#[test]
fn an_interrupt_while_printing_leaves_every_file_as_it_was() {
    let scratch = scratch();
    // More lines than a pipe holds, so that the program waits for its reader.
    write_big(&scratch, 1 << 20);
    let before = snapshot(&scratch);
    for name in ["old", "new"] {
        let mut command = scratch.command(&format!("argmax big.npy --axis 1 --values {name}"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        // Not an interrupt from the keyboard, which a job in the background ignores.
        signal(&child, "TERM");
        assert!(!child.wait().unwrap().success());
        assert!(snapshot(&scratch) == before);
    }
}

#[test]
fn an_interrupt_while_writing_lets_the_files_be_finished() {
    let (scratch, rows) = (scratch(), 1 << 21);
    write_big(&scratch, rows);
    let mut child = scratch.command("argmax big.npy --axis 1 -o old --values new").spawn().unwrap();
    let has_begun = || scratch.path("old").metadata().unwrap().len() != 8;
    while !has_begun() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    if child.try_wait().unwrap().is_none() {
        ["INT", "TERM", "HUP"].into_iter().for_each(|name| signal(&child, name));
    }
    assert!(child.wait().unwrap().success());
    assert!(data(&read(&scratch, "old")) == vec![0; 8 * rows]);
    assert!(data(&read(&scratch, "new")) == bytes(&[1_i64]).repeat(rows));
}
