//! What is printed for other programs, and what a terminal is shown.

mod common;

use common::{Scratch, bytes, npy, safetensors};
use serde_json::{Value, json};

fn scratch() -> Scratch {
    let (scratch, data) = (Scratch::new(), [0.1, f32::INFINITY, 1e-7, f32::NAN, f32::NEG_INFINITY, -2.0]);
    scratch.write("x.npy", npy("'<f4'", "(2, 3)", &bytes(&data)));
    scratch
}

fn parse(scratch: &Scratch, command: &str) -> Value {
    serde_json::from_str(&scratch.ok(&format!("{command} --format json"))).unwrap()
}

#[test]
fn csv_has_a_line_for_each_element() {
    let scratch = scratch();
    let cases = [
        ("topk x.npy -k 2", "axis0,axis1,index,value\n0,0,1,inf\n0,1,0,0.1\n1,0,0,NaN\n1,1,2,-2.0\n"),
        ("argmin x.npy --nan ignore", "index,value\n4,-inf\n"),
        ("min x.npy --axis 1", "axis0,value\n0,1e-7\n1,NaN\n"),
        ("any x.npy", "value\ntrue\n"),
        ("topk x.npy -k 0", "axis0,axis1,index,value\n"),
    ];
    for (command, answer) in cases {
        assert_eq!(scratch.ok(&format!("{command} --format csv")), answer);
    }
}

#[test]
fn json_is_valid_for_every_value() {
    let scratch = scratch();
    let values = json!([["Infinity", 0.1, 1e-7], ["NaN", -2.0, "-Infinity"]]);
    assert_eq!(
        parse(&scratch, "topk x.npy -k 3 --values v.npy"),
        json!({"dtype": "f32", "shape": [2, 3], "indices": [[1, 0, 2], [0, 2, 1]], "values": values})
    );
    assert_eq!(parse(&scratch, "min v.npy --axis 1")["values"], json!([1e-7, "NaN"]));
    assert_eq!(parse(&scratch, "all x.npy"), json!({"dtype": "bool", "shape": [], "values": true}));
    scratch.write("vast.npy", npy("'<i4'", "(1099511627776, 0)", &[]));
    assert_eq!(
        parse(&scratch, "map neg vast.npy"),
        json!({"dtype": "i32", "shape": [1_u64 << 40, 0], "values": []})
    );
    assert_eq!(parse(&scratch, "info x.npy"), json!([{"name": null, "dtype": "f32", "shape": [2, 3]}]));
    assert_eq!(parse(&scratch, "devices")[0]["backend"], "cpu");
}

#[test]
fn a_name_stays_text() {
    let scratch = Scratch::new();
    // Each has the name, and its form as text and in CSV.
    let cases = [
        ("0.größe", "0.größe", "0.größe"),
        ("=A1", "=A1", "'=A1"),
        (" @a", " @a", "\"' @a\""),
        ("'a", "'a", "''a"),
        ("1e5", "1e5", "'1e5"),
        ("a,\"b\"\\", "a,\"b\"\\", r#""a,""b""\""#),
        (
            "\t=a\n\x1b[2J\u{9b}\u{202e}🙂",
            r"\t=a\n\u{1b}[2J\u{9b}\u{202e}🙂",
            r"\t=a\n\u{1b}[2J\u{9b}\u{202e}🙂",
        ),
    ];
    for (name, text, csv) in cases {
        let escaped = json!(name).to_string();
        scratch.write("x", safetensors(&[(&escaped[1..escaped.len() - 1], "U8", "[]", &[0])], 0));
        assert_eq!(scratch.ok("info x").lines().nth(1), Some(&*format!("{text:4}  u8     []")));
        assert_eq!(scratch.ok("info x --format csv"), format!("name,dtype,shape\n{csv},u8,\"[]\"\n"));
        assert!(scratch.ok("info x --format json").bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')));
        assert_eq!(parse(&scratch, "info x")[0]["name"], name);
    }
}

/// The work lasts until the test has seen it shown, since only then does the input end.
#[cfg(target_os = "linux")]
#[test]
fn long_work_shows_on_a_terminal() {
    use std::fs::File;
    use std::io::{Read, Write};
    use std::os::fd::FromRawFd;
    use std::process::Stdio;
    use std::ptr::{null, null_mut};

    let (scratch, mut screen, mut terminal) = (Scratch::new(), 0, 0);
    // SAFETY: the first two pointers are valid, and the others may be null.
    assert_eq!(unsafe { libc::openpty(&mut screen, &mut terminal, null_mut(), null(), null()) }, 0);
    // SAFETY: both descriptors are open, and nothing else owns them.
    let [mut screen, terminal] = [screen, terminal].map(|number| unsafe { File::from_raw_fd(number) });
    let mut command = scratch.command("max -");
    command.env("TERM", "xterm").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(terminal);
    let mut child = command.spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(&npy("'|u1'", "(1,)", &[7])).unwrap();

    let (seen, shown) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let (mut text, mut byte) = (Vec::new(), [0]);
        while !text.ends_with(b"reading 129 B") && screen.read_exact(&mut byte).is_ok() {
            text.extend(byte);
        }
        seen.send((text, screen))
    });
    // The limit only keeps a failure from hanging.
    let shown = shown.recv_timeout(std::time::Duration::from_secs(120));
    drop(child.stdin.take());
    assert_eq!(child.wait_with_output().unwrap().stdout, b"7\n");
    assert!(shown.unwrap().0.ends_with(b"reading 129 B"));
}
