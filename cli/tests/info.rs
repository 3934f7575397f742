//! `argreduce info`, with and without its statistics.

mod common;

use argreduce::{bf16, f16};
use common::{Member, Scratch, bytes, npy, safetensors, vector, zip};
use serde_json::{Value, json};

/// The statistics of a file's one tensor.
fn statistics(file: &[u8]) -> Value {
    let scratch = Scratch::new();
    scratch.write("x", file);
    serde_json::from_str::<Value>(&scratch.ok("info x --stats --format json")).unwrap()[0].take()
}

#[track_caller]
fn assert_close(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() / expected - 1.0).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn each_tensor_has_a_line() {
    let scratch = Scratch::new();
    let broken = bytes(&[f32::NAN, 3.0, f32::NEG_INFINITY, -0.0, -f32::NAN, 3.0, 0.0, f32::INFINITY]);
    let tensors: [(_, _, _, &[u8]); 7] = [
        ("weight", "F32", "[2,4]", &broken),
        ("bias", "BF16", "[2]", &bytes(&[bf16::NEG_ONE, bf16::from_f32(-2.0)])),
        ("dead", "F16", "[]", &bytes(&[f16::NAN])),
        ("empty", "F64", "[0,3]", &[]),
        ("ids", "I8", "[2]", &[0x80, 0]),
        ("mask", "BOOL", "[2]", &[0, 1]),
        ("quantised", "F8_E4M3", "[3]", &[0x7e, 0x7f, 0xfe]),
    ];
    scratch.write("x", safetensors(&tensors, 1));
    let table = "\
name       dtype    shape   min     max    mean   std    nans  infinities  zeros
bias       bf16     [2]     -2.0    -1.0   -1.5   0.5    0     0           0
dead       f16      []      -       -      -      -      1     0           0
empty      f64      [0, 3]  -       -      -      -      0     0           0
ids        i8       [2]     -128    0      -64.0  64.0   0     0           1
mask       bool     [2]     false   true   0.5    0.5    0     0           1
quantised  f8_e4m3  [3]     -448.0  448.0  0.0    448.0  1     0           0
weight     f32      [2, 4]  -0.0    3.0    1.5    1.5    2     2           2
";
    assert_eq!(scratch.ok("info x --stats"), table);
    assert_eq!(scratch.ok("info x --tensor ids"), "name  dtype  shape\nids   i8     [2]\n");
    assert_eq!(
        scratch.ok("info x --stats --tensor dead --format csv").lines().nth(1),
        Some(r#"dead,f16,"[]",,,,,1,0,0"#)
    );
    scratch.write("x", safetensors(&[], 0));
    assert_eq!(scratch.ok("info x --stats --format json"), "[\n]\n");
}

#[test]
fn other_types_are_listed_and_their_lack_of_statistics_is_reported() {
    let scratch = Scratch::new();
    let members = [
        Member::deflated("names.npy", &npy("'<U2'", "(1,)", &[0; 8])),
        Member::deflated("rows.npy", &npy("[('a]', '<i4'), ('b', [('c', '|u1', (2,))])]", "(1,)", &[0; 6])),
        Member::deflated("x.npy", &vector("<u", &[4_u16])),
    ];
    scratch.write("x.npz", zip(&members, false));
    let output = scratch.command("info x.npz --stats --format csv").output().unwrap();
    let [table, note] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    let rows =
        [r#"names,<U2,"[1]",,,,,,,"#, r#"rows,record,"[1]",,,,,,,"#, r#"x,u16,"[1]",4,4,4.0,0.0,0,0,0"#];
    assert!(output.status.success() && table.lines().skip(1).eq(rows), "{table}");
    assert!(note.contains("no statistics for 2 of 3 tensors") && note.contains("'<U2'"), "{note}");
}

/// It is longer than the part that one thread reads, and its mean drifts from block to block.
#[test]
fn a_long_tensor_has_the_statistics_of_all_its_blocks() {
    let len = (1 << 23) + 70_001;
    let mut elements = Vec::from_iter((0..len).map(|index| (index / 3000 + index % 7 - 100) as f32));
    elements[200_000..400_000].fill(f32::NAN);
    (elements[5], elements[1 << 23], elements[len as usize - 1]) = (f32::INFINITY, -1e4, f32::NAN);
    let finite = Vec::from_iter(elements.iter().filter(|x| x.is_finite()).map(|&x| f64::from(x)));
    let mean = finite.iter().sum::<f64>() / finite.len() as f64;
    let variance = finite.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / finite.len() as f64;
    let (max, zeros) =
        (finite.iter().copied().fold(0.0, f64::max), finite.iter().filter(|&&x| x == 0.0).count());

    let swapped = Vec::from_iter(elements.iter().flat_map(|x| x.to_be_bytes()));
    let file = vector("<f", &elements);
    let archive = zip(&[Member::stored("x.npy", &file)], false);
    for file in [file, archive, npy("'>f4'", &format!("({len},)"), &swapped)] {
        let found = statistics(&file);
        let exact = ["min", "max", "nans", "infinities", "zeros"].map(|column| &found[column]);
        assert_eq!(json!(exact), json!([-1e4, max, 200_001, 1, zeros]));
        assert_close(&found["mean"], mean, 1e-6);
        assert_close(&found["std"], variance.sqrt(), 1e-5);
    }
}

#[test]
fn extreme_values_lose_nothing() {
    let halves = |low: f64, high: f64| [[low; 100_000].to_vec(), [high; 100_000].to_vec()].concat();
    assert_close(
        &statistics(&vector("<f", &halves(f64::MIN, f64::MAX / 2.0)))["std"],
        0.75 * f64::MAX,
        1e-12,
    );
    assert_close(&statistics(&vector("<f", &halves(1e-200, 3e-200)))["std"], 1e-200, 1e-12);
    assert_close(&statistics(&vector("<f", &[f32::MIN, 0.0]))["std"], f64::from(f32::MAX) / 2.0, 1e-6);
    let equal = statistics(&vector("<f", &halves(0.1, 0.1)));
    assert_eq!((&equal["mean"], &equal["std"]), (&json!(0.1), &json!(0.0)));

    // Neighbouring floats, in shares that put the means of the two halves on either side of a rounding.
    let close =
        (0..1 << 17).map(|index| if index % 8 < 3 + index / (1 << 16) * 2 { 1e8_f32 } else { 1e8 + 8.0 });
    assert_close(&statistics(&vector("<f", &Vec::from_iter(close)))["std"], 4.0, 1e-5);

    let mut wide = vec![u64::MAX - 1; 100_000];
    (wide[10], wide[99_999]) = (u64::MAX - 2, u64::MAX);
    let found = statistics(&vector("<u", &wide));
    assert_eq!((&found["min"], &found["max"]), (&json!(u64::MAX - 2), &json!(u64::MAX)));
}

/// The file is sparse, and five times as large as all the memory that the program may map.
#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_file() {
    let (scratch, len) = (Scratch::new(), 1_u64 << 27);
    scratch.write("x.npy", npy("'<f8'", &format!("({len},)"), &[]));
    std::fs::File::options().write(true).open(scratch.path("x.npy")).unwrap().set_len(8 * len + 128).unwrap();
    let script = "ulimit -v 200000; RAYON_NUM_THREADS=2 argreduce info x.npy --stats --format csv";
    assert!(common::assert_succeeds(&mut scratch.shell(script)).ends_with(&format!(",0,0,{len}\n")));
}
