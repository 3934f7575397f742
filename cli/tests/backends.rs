//! The program on each backend. One that is absent is ignored, unless `ARGREDUCE_REQUIRE` names it.

mod common;

use std::fs;
use std::path::Path;

use common::{Scratch, bytes, npy};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(&str));

fn main() {
    let (devices, required) =
        (Scratch::new().ok("devices"), std::env::var("ARGREDUCE_REQUIRE").unwrap_or_default());
    let mut trials = Vec::new();
    for backend in ["cpu", "cuda", "wgpu"] {
        let absent = devices.contains(&format!("{backend}: none"));
        let ignored = absent && !required.split(',').any(|name| name.trim() == backend);
        let mut tests: Vec<Test> = vec![("real_logits", real_logits), ("every_command", every_command)];
        if backend != "cpu" && cfg!(unix) {
            tests.push(("a_file_larger_than_the_device", a_file_larger_than_the_device));
        }
        let trial = |(name, test): Test| {
            Trial::test(format!("{backend}::{name}"), move || {
                test(backend);
                Ok(())
            })
        };
        trials.extend(tests.into_iter().map(|test| trial(test).with_ignored_flag(ignored)));
        if absent {
            trials.push(trial(("absence_is_an_error", absence_is_an_error)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn real_logits(backend: &str) {
    let (scratch, samples) = (Scratch::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../samples"));
    for name in ["logits-f32.npy", "logits-bf16.safetensors"] {
        fs::copy(samples.join(name), scratch.path(name)).unwrap();
    }
    let answers = fs::read_to_string(samples.join("answers.txt")).unwrap();
    let cases: Vec<_> = answers.split("$ argreduce ").filter_map(|case| case.split_once('\n')).collect();
    assert_eq!(cases.len(), 10);
    for (command, answer) in cases {
        assert_eq!(scratch.ok(&format!("{command} --backend {backend}")), answer, "{command}");
    }
}

fn every_command(backend: &str) {
    let scratch = Scratch::new();
    scratch.write("f.npy", npy("'<f4'", "(2, 3)", &bytes(&[1.0, 4.0, 4.0, f32::NAN, -2.0, 0.0])));
    scratch.write("a.npy", npy("'|i1'", "(2, 2)", &bytes(&[-7_i8, 7, -128, 100])));
    scratch.write("b.npy", npy("'|i1'", "(2,)", &bytes(&[2_i8, 3])));
    let cases = [
        ("argmax f.npy", "3"),
        ("argmax f.npy --axis 1 --nan ignore --tie last --index u8", "2 2"),
        ("argmin f.npy --axis 0 --nan ignore", "0 1 1"),
        ("topk f.npy -k 2", "1 2\n0 2"),
        ("topk f.npy -k 2 --smallest --nan ignore --tie last", "0 2\n1 2"),
        ("sum f.npy --axis 1", "9.0 NaN"),
        ("sum a.npy --axis 0", "121 107"),
        ("sum a.npy --axis 0 --widen", "-135 107"),
        ("prod f.npy --axis 0 --nan ignore", "1.0 -8.0 0.0"),
        ("mean f.npy --axis 0 --nan ignore", "1.0 1.0 2.0"),
        ("min f.npy --nan ignore", "-2.0"),
        ("max f.npy --axis 1 --keepdim", "4.0\nNaN"),
        ("any f.npy", "true"),
        ("all f.npy --axis 1", "true false"),
        ("map floor-divide a.npy b.npy", "-4 2\n-64 33"),
        ("map neg a.npy", "7 -7\n-128 -100"),
    ];
    for (command, answer) in cases {
        assert_eq!(scratch.ok(&format!("{command} --backend {backend}")), format!("{answer}\n"), "{command}");
    }
}

/// The file is sparse, so it takes no room on the disk.
fn a_file_larger_than_the_device(backend: &str) {
    let (scratch, len) = (Scratch::new(), 1_u64 << 40);
    scratch.write("huge.npy", npy("'|u1'", &format!("({len},)"), &[]));
    fs::File::options().write(true).open(scratch.path("huge.npy")).unwrap().set_len(len + 128).unwrap();
    scratch.fails(&format!("argmax huge.npy --backend {backend}"), &format!("out of memory: {len} bytes"));
}

fn absence_is_an_error(backend: &str) {
    let scratch = Scratch::new();
    scratch.write("x.npy", npy("'|u1'", "(1,)", &[0]));
    scratch.fails(&format!("argmax x.npy --backend {backend}"), backend);
    scratch.fails(&format!("verify --backend {backend}"), backend);
}
