//! The program on each backend. One that is absent is ignored, unless `ARGREDUCE_REQUIRE` names it.

mod common;

use std::fs;
use std::path::Path;

use argreduce::f16;
use common::{Scratch, bytes, npy, vector};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(&str));

fn main() {
    let (devices, required) =
        (Scratch::new().ok("devices"), std::env::var("ARGREDUCE_REQUIRE").unwrap_or_default());
    let mut trials = Vec::new();
    for backend in ["cpu", "cuda", "wgpu"] {
        let absent = devices.contains(&format!("{backend}: none"));
        let ignored = absent && !required.split(',').any(|name| name.trim() == backend);
        let mut tests: Vec<Test> = vec![
            ("real_logits", real_logits),
            ("every_command", every_command),
            ("totals_are_wide", totals_are_wide),
            ("sums_are_exact", sums_are_exact),
            ("statistics", statistics),
            ("sampling", sampling),
            ("a_total_past_64_bits_is_refused", a_total_past_64_bits_is_refused),
            ("a_division_by_zero_is_refused", a_division_by_zero_is_refused),
        ];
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
    assert_eq!(cases.len(), 14);
    for (command, answer) in cases {
        assert_eq!(scratch.ok(&format!("{command} --backend {backend}")), answer, "{command}");
    }
}

/// The draws that the manual gives to check an implementation with, from numbers and from files.
fn sampling(backend: &str) {
    let scratch = Scratch::new();
    let logits: Vec<_> = (0..6000).map(|at| (37 * (at % 1000) % 101) as f32 / 16.0 - 3.0).collect();
    scratch.write("x.npy", npy("'<f4'", "(6, 1000)", &bytes(&logits)));
    for (name, value) in [("t.npy", 0.8), ("m.npy", 0.3), ("p.npy", 0.6_f64)] {
        scratch.write(name, vector("<f", &[value; 6]));
    }
    for (name, value) in [("n.npy", 3), ("k.npy", 120_i64)] {
        scratch.write(name, vector("<i", &[value; 6]));
    }
    for settings in [
        "--step 3 --temperature 0.8 --min-p 0.3 --top-k 120 --top-p 0.6",
        "--step n.npy --temperature t.npy --min-p m.npy --top-k k.npy --top-p p.npy --logprobs l.npy",
    ] {
        let tokens = scratch.ok(&format!("sample x.npy --seed 7 {settings} --backend {backend}"));
        assert_eq!(tokens, "494 696 191 382 232 150\n", "{settings}");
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
        ("topk f.npy -k 3 --unsorted", "0 1 2\n0 1 2"),
        ("count-nonzero f.npy --axis 1 --nan ignore", "3 2"),
        ("norm f.npy --ord inf --axis 0 --nan ignore", "1.0 4.0 4.0"),
        ("norm f.npy --ord 1 --nan ignore", "11.0"),
        ("sum f.npy --nan ignore --fast", "7.0"),
        ("mean f.npy --axis 0 --fast", "NaN 1.0 2.0"),
        ("sum f.npy --axis 1", "9.0 NaN"),
        ("sum a.npy --axis 0", "-135 107"),
        ("sum a.npy --axis 0 --wrap", "121 107"),
        ("sum a.npy --axis 0 --widen", "-135 107"),
        ("prod f.npy --axis 0 --nan ignore", "1.0 -8.0 0.0"),
        ("mean f.npy --axis 0 --nan ignore", "1.0 1.0 2.0"),
        ("min f.npy --nan ignore", "-2.0"),
        ("max f.npy --axis 1 --keepdim", "4.0\nNaN"),
        ("any f.npy", "true"),
        ("all f.npy --axis 1", "true false"),
        ("map floor-divide a.npy b.npy", "-4 2\n-64 33"),
        ("map shr a.npy 1", "-4 3\n-64 50"),
        ("argmax f.npy --nan ignore --format csv", "index,value\n1,4.0"),
        ("map neg a.npy", "7 -7\n-128 -100"),
    ];
    for (command, answer) in cases {
        assert_eq!(scratch.ok(&format!("{command} --backend {backend}")), format!("{answer}\n"), "{command}");
    }
}

/// Runs each command on its file.
fn assert_answers(backend: &str, cases: &[(&str, Vec<u8>, &str)]) {
    let scratch = Scratch::new();
    for (command, file, answer) in cases {
        scratch.write("x", file);
        assert_eq!(scratch.ok(&format!("{command} x --backend {backend}")).trim_end(), *answer, "{command}");
    }
}

fn totals_are_wide(backend: &str) {
    let header = br#"{"x":{"dtype":"BF16","shape":[1001],"data_offsets":[0,2002]}}"#;
    let ones = [&bytes(&[header.len() as u64])[..], header, &bytes(&[argreduce::bf16::ONE; 1001])].concat();
    let thirds = vector("<f", &[f16::ONE, f16::ZERO, f16::ZERO]);
    let cases = [
        ("sum", vector("|u", &[200_u8; 3]), "600"),
        ("sum --wrap", vector("|u", &[200_u8; 3]), "88"),
        ("prod", vector("<i", &[4096, 2048, 768]), "6442450944"),
        ("prod --wrap", vector("<i", &[4096, 2048, 768]), "-2147483648"),
        ("sum", vector("|b", &[true, false, true]), "2"),
        ("prod", vector("|b", &[true, true]), "1"),
        ("sum", vector("<f", &[f16::from_f32(100.0); 700]), "70000.0"),
        ("prod", vector("<f", &[f16::from_f32(300.0); 2]), "90000.0"),
        ("sum", ones, "1001.0"),
        ("mean", thirds.clone(), "0.33325195"),
        ("mean --widen", thirds, "0.33333334"),
    ];
    assert_answers(backend, &cases);
}

fn sums_are_exact(backend: &str) {
    let cases = [
        ("sum", vector("<f", &[1e30_f32, 1.0, -1e30]), "1.0"),
        ("sum", vector("<f", &[1e308, 1e308, -1e308]), "1e308"),
        ("mean", vector("<f", &[1e38_f32; 4]), "1e38"),
    ];
    assert_answers(backend, &cases);
}

/// These are inexact, so their last digits are the backend's own.
fn statistics(backend: &str) {
    let (scratch, far) = (Scratch::new(), [4.0_f32, 7.0, 13.0, 16.0].map(|x| x + 1e6));
    let cases = [
        ("var", vector("<f", &far), 22.5),
        ("var --correction 1", vector("<f", &far), 30.0),
        ("std", vector("<f", &[1e20_f32, 3e20]), 1e20),
        ("norm", vector("<f", &[3e25_f32, 4e25]), 5e25),
        ("logsumexp", vector("<f", &[f32::NEG_INFINITY, 1.0, 2.0]), 2.313_261_7),
    ];
    for (command, file, answer) in cases {
        scratch.write("x", file);
        let printed: f64 = scratch.ok(&format!("{command} x --backend {backend}")).trim().parse().unwrap();
        assert!((printed / answer - 1.0).abs() < 1e-4, "{command} gives {printed}");
    }
}

fn a_total_past_64_bits_is_refused(backend: &str) {
    let given = [
        ("sum", vector("<i", &[i64::MAX, i64::MAX, i64::MIN, 1]), "9223372036854775807"),
        ("sum", vector("<i", &[-1_i64 << 62; 2]), "-9223372036854775808"),
        ("sum", vector("<u", &[u64::MAX - 1, 1]), "18446744073709551615"),
        ("sum --wrap", vector("<i", &[1_i64 << 62; 2]), "-9223372036854775808"),
        ("prod", vector("|i", &[-2_i8; 63]), "-9223372036854775808"),
        ("prod", vector("|i", &[-1_i8; 1001]), "-1"),
        ("prod", vector("<i", &[i64::MIN, -1, -1]), "-9223372036854775808"),
        ("prod", vector("<u", &[u64::MAX, u64::MAX, u64::MAX, 0]), "0"),
        ("prod", vector("<u", &[u32::MAX, u32::MAX, 1]), "18446744065119617025"),
        ("prod --wrap", vector("<u", &[u64::MAX, 2]), "18446744073709551614"),
        ("prod --wrap --widen", vector("|u", &[3_u8; 41]), "18026252303461234787"),
    ];
    assert_answers(backend, &given);

    let refused = [
        ("sum", vector("<i", &[1_i64 << 62; 2]), "a sum doesn't fit in i64; --wrap gives it modulo 2^64"),
        ("sum --widen", vector("<i", &[i64::MIN, -1]), "--wrap"),
        ("sum", vector("<u", &[u64::MAX, 1]), "doesn't fit in u64"),
        ("prod", vector("|i", &[2_i8; 63]), "a product doesn't fit in i64; --wrap gives it modulo 2^8"),
        ("prod", vector("|u", &[2_u8; 64]), "--wrap"),
        ("prod", vector("<i", &[-256_i16; 16]), "--wrap"),
        ("prod", vector("<i", &[i64::MIN, -1]), "--wrap"),
        ("prod --axis 1", npy("'<i4'", "(2, 3)", &bytes(&[0, 5, 5, i32::MAX, i32::MAX, 3])), "--wrap"),
    ];
    let scratch = Scratch::new();
    for (command, file, cause) in refused {
        scratch.write("x", file);
        scratch.fails(&format!("{command} x --backend {backend}"), cause);
    }
}

fn a_division_by_zero_is_refused(backend: &str) {
    let scratch = Scratch::new();
    scratch.write("a", vector("<i", &[i32::MIN, 7]));
    scratch.write("zero", vector("<i", &[3, 0]));
    scratch.write("minus", vector("<i", &[-1, 256]));
    scratch.write("empty", npy("'<i4'", "(0, 2)", &[]));
    for (op, answer) in [("floor-divide", "-2147483648 0\n"), ("remainder", "0 7\n")] {
        scratch.fails(&format!("map {op} a zero --backend {backend}"), "division by zero");
        assert_eq!(scratch.ok(&format!("map {op} a minus --backend {backend}")), answer);
        assert_eq!(scratch.ok(&format!("map {op} empty zero --backend {backend}")), "");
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
