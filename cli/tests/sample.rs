//! The `sample` command: its settings, its exclusions and its outputs. `backends.rs` has the manual's own draws.

mod common;

use std::fs;

use argreduce::{Sampling, View, f16};
use common::{Scratch, assert_succeeds, bytes, npy, vector};

const ROWS: usize = 4;

fn logits() -> Vec<f32> {
    (0..ROWS * 500).map(|at| (at * 37 % 101) as f32 / 32.0).collect()
}

/// `x.npy` has [`logits`], and `small.npy` two rows of three.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("x.npy", npy("'<f4'", "(4, 500)", &bytes(&logits())));
    scratch.write("small.npy", npy("'<f4'", "(2, 3)", &bytes(&[1.0_f32, 2.0, 0.0, 5.0, 5.0, 7.0])));
    scratch
}

/// The library's tokens, as the program prints them.
fn drawn(sampling: &Sampling<'_>) -> String {
    let logits = logits();
    let tokens = View::from_slice(&logits, &[ROWS, 500]).unwrap().sample(sampling, -1).unwrap();
    tokens.to_vec().unwrap().iter().map(i64::to_string).collect::<Vec<_>>().join(" ") + "\n"
}

fn floats(scratch: &Scratch, name: &str) -> Vec<f32> {
    fs::read(scratch.path(name)).unwrap()[128..]
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(f32::from_le_bytes)
        .collect()
}

#[test]
fn each_number_reaches_its_setting() {
    let (scratch, plain) = (scratch(), || Sampling::new(7));
    let cases = [
        ("--seed 7", plain()),
        ("--seed 18446744073709551615", Sampling::new(u64::MAX)),
        ("--seed 7 --step 5", plain().step(5)),
        ("--seed 7 --temperature 0.05", plain().temperature(0.05)),
        ("--seed 7 --min-p 0.8", plain().min_p(0.8)),
        ("--seed 7 --top-k 3", plain().top_k(3)),
        ("--seed 7 --top-p 1e-1", plain().top_p(0.1)),
    ];
    for (number, (settings, sampling)) in cases.iter().enumerate() {
        let tokens = scratch.ok(&format!("sample x.npy {settings}"));
        assert_eq!(tokens, drawn(sampling), "{settings}");
        assert_eq!(tokens == drawn(&plain()), number == 0, "{settings}");
    }
    assert_eq!(scratch.ok("sample x.npy --seed 7 --top-k 18446744073709551615"), drawn(&plain()));
    assert_eq!(scratch.ok("sample x.npy --seed 7 --temperature 0"), scratch.ok("argmax x.npy --axis -1"));
}

#[test]
fn files_of_any_width_give_each_row_its_settings() {
    let (scratch, seeds) = (scratch(), [3, u64::MAX, 1 << 63, 9]);
    let (temperatures, top_ks, top_ps) =
        ([0.0, 0.7, 1.0, 2.0_f32], [0, 2, 40, 0_u32], [1.0, 1.0, 0.5, 0.25_f32]);
    scratch.write("s.npy", vector("<u", &seeds));
    scratch.write("t.npy", vector("<f", &[0.0, 0.7, 1.0, 2.0_f64]));
    scratch.write("k.npy", vector("|i", &top_ks.map(|k| k as i8)));
    scratch.write("p.npy", vector("<f", &top_ps.map(f16::from_f32)));
    scratch.write("m.npy", vector("<i", &[0_i64]));

    let (seeds, top_ks) =
        (View::from_slice(&seeds, &[ROWS]).unwrap(), View::from_slice(&top_ks, &[ROWS]).unwrap());
    let [temperatures, top_ps] =
        [&temperatures, &top_ps].map(|values| View::from_slice(values, &[ROWS]).unwrap());
    let expected = drawn(&Sampling::new(&seeds).temperature(&temperatures).top_k(&top_ks).top_p(&top_ps));
    let rest = "--temperature t.npy --top-k k.npy --top-p p.npy --min-p m.npy";
    assert_eq!(scratch.ok(&format!("sample x.npy --seed s.npy {rest}")), expected);
    let seeds = fs::File::open(scratch.path("s.npy")).unwrap();
    assert_eq!(
        assert_succeeds(scratch.command(&format!("sample x.npy --seed - {rest}")).stdin(seeds)),
        expected
    );
}

#[test]
fn the_last_axis_is_drawn_from_at_any_rank() {
    let scratch = scratch();
    scratch.write("cube.npy", npy("'<f4'", "(2, 2, 500)", &bytes(&logits())));
    scratch.write("row.npy", vector("<f", &logits()[..500]));
    scratch.write("none.npy", npy("'<f4'", "(0, 500)", &[]));
    let expected = drawn(&Sampling::new(7));
    let tokens: Vec<_> = expected.split_whitespace().collect();
    assert_eq!(
        scratch.ok("sample cube.npy --seed 7"),
        format!("{}\n{}\n", tokens[..2].join(" "), tokens[2..].join(" "))
    );
    assert_eq!(scratch.ok("sample row.npy --seed 7 --logprobs l.npy"), format!("{}\n", tokens[0]));
    assert_eq!(scratch.ok("sample none.npy --seed 7 --logprobs l.npy"), "");
}

#[test]
fn excluded_tokens_are_not_drawn() {
    let scratch = scratch();
    scratch.write("mask.npy", vector("|b", &[true, false, false]));
    scratch.write("lengths.npy", vector("<i", &[0, 2_i64]));
    scratch.write("nan.npy", vector("<f", &[f32::NEG_INFINITY, f32::NAN, 1.0]));
    assert_eq!(scratch.ok("sample small.npy --seed 1 --mask mask.npy"), "0 0\n");
    assert_eq!(
        scratch.ok("sample small.npy --seed 1 --lengths lengths.npy --top-k 1 --logprobs l.npy"),
        "-1 0\n"
    );
    let logprobs = floats(&scratch, "l.npy");
    assert!(logprobs[0].is_nan() && (logprobs[1] - 0.5_f32.ln()).abs() < 1e-5, "{logprobs:?}");
    assert_eq!(scratch.ok("sample nan.npy --seed 1"), "1\n");
    assert_eq!(scratch.ok("sample nan.npy --seed 1 --nan ignore"), "2\n");
}

#[test]
fn tokens_and_log_probabilities_are_written_and_printed() {
    let (scratch, greedy) = (scratch(), "sample small.npy --seed 1 --temperature 0");
    assert_eq!(scratch.ok(&format!("{greedy} -o tokens.npy --logprobs l.npy")), "");
    assert_eq!(fs::read(scratch.path("tokens.npy")).unwrap()[128..], bytes(&[1, 2_i64]));
    let &[first, second] = &floats(&scratch, "l.npy")[..] else { panic!("there are two rows") };
    assert!((first + 0.407_606).abs() < 1e-5 && (second + 0.239_545).abs() < 1e-5, "{first}, {second}");
    assert_eq!(
        scratch.ok(&format!("{greedy} --format csv")),
        format!("axis0,index,value\n0,1,{first}\n1,2,{second}\n")
    );
    assert_eq!(
        scratch.ok(&format!("{greedy} --format json")),
        format!(
            "{{\"dtype\": \"f32\", \"shape\": [2], \"indices\": [1, 2], \"values\": [{first}, {second}]}}\n"
        )
    );
}

#[test]
fn bad_settings_are_refused() {
    let scratch = scratch();
    scratch.write("negative.npy", vector("<i", &[1, -1_i64]));
    scratch.write("nan.npy", vector("<f", &[0.5, f64::NAN]));
    scratch.write("huge.npy", vector("<f", &[1e300, 1.0_f64]));
    scratch.write("bools.npy", vector("|b", &[true, false]));
    scratch.write("three.npy", vector("<i", &[1, 1, 1_i64]));
    for (settings, cause) in [
        ("--step -1", "--step is -1, not an integer from 0"),
        ("--step 18446744073709551616", "not an integer from 0 to 2^64 - 1"),
        ("--top-k 2.5", "--top-k is 2.5, not an integer"),
        ("--temperature -1e-60", "--temperature is -1e-60, not a number from 0"),
        ("--temperature inf", "--temperature is inf"),
        ("--min-p nan", "--min-p is nan, not a number from 0 to 1"),
        ("--top-p 1.0000000001", "--top-p is 1.0000000001, not a number from 0 to 1"),
        ("--top-k negative.npy", "--top-k negative.npy: value 1 is the i64 -1, not an integer from 0"),
        ("--temperature negative.npy", "value 1 is the i64 -1, not a number from 0"),
        ("--top-p nan.npy", "--top-p nan.npy: value 1 is the f64 NaN, not a number from 0 to 1"),
        ("--temperature huge.npy", "not a number from 0 to the largest f32"),
        ("--step nan.npy", "value 0 is the f64 0.5, not an integer"),
        ("--min-p bools.npy", "value 0 is the bool true"),
        ("--top-p three.npy", "[3]"),
        ("--top-p 0,9", "--top-p: "),
        ("--segments three.npy", "--segments"),
    ] {
        scratch.fails(&format!("sample small.npy --seed 1 {settings} -o out.npy --logprobs l.npy"), cause);
    }
    assert!(!scratch.path("out.npy").exists() && !scratch.path("l.npy").exists());
    scratch.fails("sample small.npy", "--seed");
    scratch.fails("sample huge.npy --seed 1", "f64");
    scratch.fails("sample - --seed -", "standard input can be read only once");
}

#[test]
fn no_output_overwrites_a_setting() {
    let (scratch, seeds) = (scratch(), vector("<i", &[1, 2_i64]));
    scratch.write("s.npy", &seeds);
    scratch.fails("sample small.npy --seed s.npy -o s.npy", "the input s.npy and -o s.npy are the same file");
    scratch.fails(
        "sample small.npy --seed 1 --step s.npy --logprobs s.npy",
        "and --logprobs s.npy are the same file",
    );
    scratch.fails("sample small.npy --seed 1 -o a.npy --logprobs a.npy", "are the same file");
    assert_eq!(fs::read(scratch.path("s.npy")).unwrap(), seeds);
}
