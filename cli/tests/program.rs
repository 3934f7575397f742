//! The program from end to end: its files, its options and its errors.

mod common;

use std::fs;

use argreduce::{bf16, f16};
use common::{Scratch, bytes, npy, safetensors};

const MATRIX: [i32; 6] = [1, 9, 3, 9, -5, 6];

/// A directory with `x.npy`, which holds [`MATRIX`] in 2 rows.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("x.npy", npy("'<i4'", "(2, 3)", &bytes(&MATRIX)));
    scratch
}

/// The type, shape and data of a .npy file.
fn load(scratch: &Scratch, name: &str) -> (String, Vec<u64>, Vec<u8>) {
    let file = fs::read(scratch.path(name)).unwrap();
    let mut rest = &file[..];
    let header = npyz::NpyHeader::from_reader(&mut rest).unwrap();
    (header.dtype().descr(), header.shape().into(), rest.into())
}

#[test]
fn axes_are_named_in_any_way() {
    let scratch = scratch();
    for axis in ["--axis 1", "--axis -1", "--axis=-1"] {
        assert_eq!(scratch.ok(&format!("argmax x.npy {axis}")), "1 0\n");
        assert_eq!(scratch.ok(&format!("argmax {axis} x.npy --keepdim")), "1\n0\n");
    }
    for axes in ["", " --axis 0,1", " --axis -1,-2", " --axis 1 --axis 0"] {
        assert_eq!(scratch.ok(&format!("argmin x.npy{axes}")), "4\n");
    }
    assert_eq!(scratch.ok("topk x.npy -k 2 --axis 0"), "1 0 1\n0 1 0\n");
    assert_eq!(scratch.ok("topk x.npy -k 0"), "");
}

#[test]
fn masks_lengths_and_segments_exclude_elements() {
    let scratch = scratch();
    scratch.write("mask.npy", npy("'|b1'", "(3,)", &[1, 0, 1]));
    scratch.write("lengths.npy", npy("'|i1'", "(2,)", &bytes(&[2_i8, -1])));
    scratch.write("offsets.npy", npy("'>u2'", "(4,)", &[0, 0, 0, 2, 0, 2, 0, 9]));
    assert_eq!(scratch.ok("sum x.npy --axis 1 --mask mask.npy"), "4 15\n");
    assert_eq!(scratch.ok("argmax x.npy --axis 1 --lengths lengths.npy"), "1 -1\n");
    assert_eq!(scratch.ok("sum x.npy --axis 1 --mask mask.npy --lengths lengths.npy"), "1 0\n");
    assert_eq!(scratch.ok("sum x.npy --axis 1 --segments offsets.npy"), "10 0 3\n4 0 6\n");
    assert_eq!(scratch.ok("var x.npy --axis 1 --mask mask.npy"), "1.0 2.25\n");
    assert_eq!(scratch.ok("mean x.npy --axis 1 --lengths lengths.npy --widen"), "5.0 NaN\n");
    assert_eq!(scratch.ok("count-nonzero x.npy --axis 1 --segments offsets.npy"), "2 0 1\n2 0 1\n");
    assert_eq!(scratch.ok("topk x.npy -k 1 --axis 1 --mask mask.npy"), "2\n0\n");

    scratch.write("descending.npy", npy("'<i4'", "(3,)", &bytes(&[0_i32, 2, 1])));
    scratch.fails("sum x.npy --axis 1 --segments descending.npy", "offsets must ascend, but offset 2 is 1");
    scratch.fails("sum x.npy --axis 1 --mask lengths.npy", "a mask is bool, not i8");
    scratch.fails("sum x.npy --axis 1 --lengths mask.npy", "lengths are integers, not bool");
    scratch.fails("sum x.npy --axis 1 --mask mask.npy -o mask.npy", "are the same file");

    // Only the elements that count can make a total too large.
    scratch.write("large.npy", npy("'<i8'", "(3,)", &bytes(&[1_i64 << 62; 3])));
    assert_eq!(scratch.ok("sum large.npy --mask mask.npy --wrap"), format!("{}\n", i64::MIN));
    scratch.fails("sum large.npy --mask mask.npy", "--wrap");
    scratch.write("one.npy", npy("'<i4'", "()", &bytes(&[1_i32])));
    assert_eq!(scratch.ok("sum large.npy --lengths one.npy"), format!("{}\n", 1_i64 << 62));
}

#[test]
fn every_type_is_read_in_both_byte_orders() {
    let scratch = Scratch::new();
    let cases = [
        ("f2", bytes(&[f16::ONE, f16::from_f32(2.5)]), "2.5"),
        ("f4", bytes(&[1.0_f32, 0.1]), "1.0"),
        ("f8", bytes(&[-1.0_f64, 1e300]), "1e300"),
        ("i1", bytes(&[-1_i8, -2]), "-1"),
        ("i2", bytes(&[-1_i16, 258]), "258"),
        ("i4", bytes(&[-1_i32, 258]), "258"),
        ("i8", bytes(&[-1, i64::MAX - 1]), "9223372036854775806"),
        ("u1", bytes(&[200_u8, 2]), "200"),
        ("u2", bytes(&[40000_u16, 2]), "40000"),
        ("u4", bytes(&[1_u32 << 31, 2]), "2147483648"),
        ("u8", bytes(&[u64::MAX - 1, 2]), "18446744073709551614"),
        ("b1", vec![0, 2], "true"),
    ];
    for (code, mut data, maximum) in cases {
        for order in ['<', '>'] {
            scratch.write("x.npy", npy(&format!("'{order}{code}'"), "(2,)", &data));
            assert_eq!(scratch.ok("max x.npy").trim_end(), maximum, "{order}{code}");
            let size = data.len() / 2;
            data.chunks_mut(size).for_each(<[u8]>::reverse);
        }
    }
}

#[test]
fn every_form_of_npy_is_read() {
    let scratch = Scratch::new();
    let header = "{'descr': '<i4', 'fortran_order': True, 'shape': (2, 3)}   \n";
    for version in [2, 3] {
        let start = [&b"\x93NUMPY"[..], &[version, 0], &(header.len() as u32).to_le_bytes()].concat();
        scratch.write("fortran", [&start, header.as_bytes(), &bytes(&MATRIX)].concat());
        assert_eq!(scratch.ok("max fortran --axis 1"), "3 9\n");
        assert_eq!(scratch.ok("argmin fortran"), "2\n");
    }
    scratch.write("scalar.npy", npy("'<f8'", "()", &bytes(&[2.5_f64])));
    assert_eq!(scratch.ok("argmax scalar.npy") + &scratch.ok("sum scalar.npy"), "0\n2.5\n");
    scratch.write("empty.npy", npy("'<f4'", "(0, 3)", &[]));
    assert_eq!(
        scratch.ok("argmax empty.npy --axis 1") + &scratch.ok("prod empty.npy --axis 0"),
        "1.0 1.0 1.0\n"
    );
    scratch.fails("argmax empty.npy", "empty");
}

#[test]
fn a_tensor_is_chosen_by_name_at_any_alignment() {
    let (scratch, matrix, halves) = (Scratch::new(), bytes(&MATRIX), bytes(&[bf16::ONE, bf16::PI]));
    let tensors =
        [("x", "I32", "[2,3]", &matrix[..]), ("y", "BF16", "[2]", &halves), ("z", "F8_E8M0", "[1]", &[0])];
    for skew in [0, 1, 2] {
        scratch.write("m.safetensors", safetensors(&tensors, skew));
        assert_eq!(scratch.ok("argmax m.safetensors --tensor x --axis 0"), "1 0 1\n");
        assert_eq!(scratch.ok("max m.safetensors --tensor y"), "3.140625\n");
    }
    scratch.fails("argmax m.safetensors", r#"--tensor; the file has ["x", "y", "z"]"#);
    scratch.fails("argmax m.safetensors --tensor w", r#"no tensor "w"; the file has ["x", "y", "z"]"#);
    scratch.fails("argmax m.safetensors --tensor z", "unsupported dtype F8_E8M0");
}

#[test]
fn results_are_written_as_npy() {
    let scratch = scratch();
    assert_eq!(scratch.ok("argmax x.npy --axis 1 --keepdim --index u16 -o i.npy --values v.npy"), "");
    assert_eq!(load(&scratch, "i.npy"), ("'<u2'".into(), vec![2, 1], bytes(&[1_u16, 0])));
    assert_eq!(load(&scratch, "v.npy"), ("'<i4'".into(), vec![2, 1], bytes(&[9, 9])));
    assert_eq!(scratch.ok("topk x.npy -k 2 --values v.npy"), "1 2\n0 2\n");
    assert_eq!(load(&scratch, "v.npy").2, bytes(&[9, 3, 9, 6]));
    scratch.ok("any x.npy -o b.npy");
    assert_eq!(load(&scratch, "b.npy"), ("'|b1'".into(), vec![], vec![1]));

    scratch.write("h.safetensors", safetensors(&[("h", "BF16", "[2]", &bytes(&[bf16::ONE, bf16::PI]))], 0));
    scratch.ok("max h.safetensors -o f.npy");
    assert_eq!(load(&scratch, "f.npy"), ("'<f4'".into(), vec![], bytes(&[3.140625_f32])));

    scratch.ok("sum x.npy -o s.npy");
    assert_eq!(load(&scratch, "s.npy"), ("'<i8'".into(), vec![], bytes(&[23_i64])));
    scratch.ok("sum x.npy --wrap -o s.npy");
    assert_eq!(load(&scratch, "s.npy"), ("'<i4'".into(), vec![], bytes(&[23])));
}

/// Slices of huge elements, whose totals fit or not according to the axes, against sums in 128 bits.
#[test]
fn totals_are_checked_along_any_axes_in_any_order() {
    let scratch = Scratch::new();
    let coordinates = |index: usize| [index / 6, index / 2 % 3, 0, index % 2];
    // The signs alternate along one axis, so the totals that cross it are the ones that fit.
    for (alternating, fortran) in [(0, false), (0, true), (1, false), (1, true), (3, false), (3, true)] {
        let element = |index| [1, -1, 0][coordinates(index)[alternating]] * (5_i64 << 60) + index as i64;
        let mut order: Vec<_> = (0..12).collect();
        if fortran {
            order.sort_by_key(|&index| (index % 2, index / 2 % 3));
        }
        let data: Vec<_> = order.into_iter().flat_map(|index| element(index).to_be_bytes()).collect();
        let mut file = npy("'>i8'", "(2, 3, 1, 2)", &data);
        if fortran {
            let at = file.windows(5).position(|word| word == b"False").unwrap();
            file[at..at + 5].copy_from_slice(b"True ");
        }
        scratch.write("x.npy", file);
        for set in 1..16 {
            let is_reduced = |axis: &usize| set >> axis & 1 == 1;
            let mut totals = std::collections::BTreeMap::<Vec<usize>, i128>::new();
            for index in 0..12 {
                let kept = (0..4).filter(|axis| !is_reduced(axis)).map(|axis| coordinates(index)[axis]);
                *totals.entry(kept.collect()).or_default() += i128::from(element(index));
            }
            let axes: Vec<_> = (0..4).filter(is_reduced).map(|axis| format!("-{}", 4 - axis)).collect();
            let command = format!("sum x.npy --axis {}", axes.join(","));
            if totals.values().all(|&total| i64::try_from(total).is_ok()) {
                let printed: Vec<i128> =
                    scratch.ok(&command).split_whitespace().map(|text| text.parse().unwrap()).collect();
                assert_eq!(printed, Vec::from_iter(totals.into_values()), "{command}");
            } else {
                scratch.fails(&command, "--wrap");
            }
        }
    }
}

#[test]
fn map_has_every_operation() {
    let scratch = Scratch::new();
    scratch.write("a.npy", npy("'<i2'", "(2,)", &bytes(&[-7_i16, 13])));
    scratch.write("b.npy", npy("'<i2'", "()", &bytes(&[3_i16])));
    let answers = [
        ("add", "-4 16"),
        ("sub", "-10 10"),
        ("mul", "-21 39"),
        ("floor-divide", "-3 4"),
        ("remainder", "2 1"),
        ("bitand", "1 1"),
        ("bitor", "-5 15"),
        ("bitxor", "-6 14"),
        ("shl", "-56 104"),
        ("shr", "-1 1"),
    ];
    for (op, answer) in answers {
        assert_eq!(scratch.ok(&format!("map {op} a.npy b.npy")).trim_end(), answer, "{op}");
        assert_eq!(scratch.ok(&format!("map {op} a.npy 3")).trim_end(), answer, "{op}");
    }
    scratch.write("3", npy("'<i2'", "()", &bytes(&[100_i16])));
    for (right, answer) in
        [("-32768", "32761 -32755\n"), ("0x10", "9 29\n"), ("3", "-4 16\n"), ("./3", "93 113\n")]
    {
        assert_eq!(scratch.ok(&format!("map add a.npy {right}")), answer);
    }
    assert_eq!(scratch.ok("map bitnot a.npy"), "6 -14\n");
}

#[test]
fn a_bad_file_gets_one_line() {
    let (scratch, whole) = (Scratch::new(), npy("'<i4'", "(2, 3)", &bytes(&MATRIX)));
    let cases = [
        (whole[..whole.len() - 1].to_vec(), "truncated: i32 [2, 3] needs 24 bytes, but there are 23"),
        (whole[..40].to_vec(), "truncated inside the header"),
        (Vec::new(), "not a valid .npy"),
        (b"1,2,3\n4,5,6\n".to_vec(), "not a valid .npy"),
        (b"\x93NUMPY\x02\x00\xff\xff\x0f\x00{".to_vec(), "truncated inside the header"),
        ([&whole[..], &whole].concat(), "another array follows i32 [2, 3]"),
        ([&whole[..], b"\n"].concat(), "trailing bytes: i32 [2, 3] needs 24 bytes, but there are 25"),
        (npy("'<i4'", "(0,)", &[0; 4]), "trailing bytes"),
        (
            npy("'<i4'", &format!("({})", "1,".repeat(30_000)), &[0; 4]),
            "bytes of text, and the limit is 10000",
        ),
        (b"\x93NUMPY\x09\x00\x00\x00".to_vec(), "version"),
        (npy("'<i4'", "(2, 3", &[]), "not a valid .npy"),
        (npy("'<i4'", "(-1,)", &[]), "not a valid .npy"),
        (npy("'<i4'", "(4294967296, 4294967296)", &[]), "too many elements"),
        (npy("'<i8'", "(4611686018427387904,)", &[]), "truncated"),
        (npy("'|u1'", &format!("({})", "1,".repeat(17)), &[0]), "rank 17"),
        (npy("'<c8'", "(1,)", &[0; 8]), "unsupported dtype '<c8'"),
        (npy(&"[".repeat(100), "(1,)", &[]), "nested"),
        (npy("'|O'", "(1,)", &[0; 8]), "unsupported dtype"),
        (npy("[('a', '<i4')]", "(1,)", &[0; 4]), "unsupported dtype"),
    ];
    for (file, cause) in cases {
        scratch.write("x.npy", file);
        scratch.fails("argmax x.npy", cause);
    }

    let whole = safetensors(&[("x", "I32", "[6]", &bytes(&MATRIX))], 0);
    // The lengths of these tensors and of their header add up to more than 64 bits hold.
    let step = 1_u64 << 60;
    let entries: Vec<_> = (0..16)
        .map(|n| (n, n * step, (n * step).saturating_add(step)))
        .map(|(n, from, to)| {
            format!(r#""{n}":{{"dtype":"U8","shape":[{}],"data_offsets":[{from},{to}]}}"#, to - from)
        })
        .collect();
    let vast = format!("{{{}}}", entries.join(","));
    let cases = [
        (whole[..whole.len() - 1].to_vec(), "truncated: the tensors' data needs 24 bytes, but there are 23"),
        ([&whole[..], &whole].concat(), "trailing bytes: the tensors' data needs 24 bytes"),
        ([&bytes(&[vast.len() as u64])[..], vast.as_bytes()].concat(), "truncated"),
        (whole[..100].to_vec(), "valid .safetensors"),
        (safetensors(&[], 0), "no tensors"),
        (safetensors(&[("x", "I32", "[4294967296,4294967296]", &[])], 0), "overflow"),
    ];
    for (file, cause) in cases {
        scratch.write("x.safetensors", file);
        scratch.fails("argmax x.safetensors", cause);
    }
    scratch.fails("argmax missing.npy", "missing.npy: ");
    scratch.fails("argmax .", "not a regular file");
}

#[test]
fn a_header_may_have_one_mib() {
    let scratch = Scratch::new();
    let padded = |len: usize| {
        let mut header = b"{'descr': '|u1', 'fortran_order': False, 'shape': (1,)}".to_vec();
        header.resize(len, b' ');
        [&b"\x93NUMPY\x02\x00"[..], &bytes(&[len as u32]), &header, &[7]].concat()
    };
    scratch.write("x.npy", padded(1 << 20));
    assert_eq!(scratch.ok("max x.npy"), "7\n");
    scratch.write("x.npy", padded((1 << 20) + 1));
    scratch.fails("max x.npy", "the header claims 1048577 bytes, and the limit is 1 MiB");
}

#[cfg(target_os = "linux")]
#[test]
fn a_header_takes_no_memory_for_what_it_claims() {
    let scratch = Scratch::new();
    let cases = [
        (&b"\x93NUMPY\x02\x00\xff\xff\xff\xff{"[..], "the limit is 1 MiB"),
        (&bytes(&[1_u64 << 32]), "the limit is 100 MB"),
        (&bytes(&[100_000_000_u64]), "truncated inside the header"),
    ];
    for (file, cause) in cases {
        scratch.write("x", file);
        let mut capped = std::process::Command::new("sh");
        capped.args(["-c", r#"ulimit -d 50000; exec "$0" max "$1""#, common::PROGRAM]).arg(scratch.path("x"));
        common::assert_fails(&mut capped, cause);
    }
}

#[test]
fn a_bad_request_gets_one_line() {
    let scratch = scratch();
    scratch.write("bool.npy", npy("'|b1'", "(300,)", &[1; 300]));
    scratch.write("float.npy", npy("'<f4'", "(1,)", &[0; 4]));
    scratch.write("pair.npy", npy("'<i4'", "(2,)", &[0; 8]));
    scratch.write("vast.npy", npy("'<i4'", "(0, 1152921504606846976)", &[]));
    let cases = [
        ("argmax x.npy --axis 2", "axis 2 is out of range for rank 2"),
        ("argmax x.npy --axis 1,-1", "twice"),
        ("argmax x.npy --axis last", "invalid value 'last' for '--axis"),
        ("argmax x.npy --tie middle", "first, last"),
        ("argmax x.npy --backend tpu", "cpu, cuda, wgpu"),
        ("argmax x.npy --tensor x", "--tensor is for .safetensors"),
        ("argmax bool.npy --index u8", "u8 is too narrow for 300"),
        ("argmax", "<FILE>"),
        ("argmux x.npy", "argmax"),
        ("topk x.npy -k 4", "k is 4"),
        ("topk x.npy -k -1", "invalid value '-1'"),
        ("topk x.npy -k 1 --axis 0,1", "exactly one axis"),
        ("logsumexp x.npy", "logsumexp needs floats, not i32"),
        ("norm bool.npy", "needs floats, not bool"),
        ("norm float.npy --ord 3", "1, 2, inf"),
        ("var x.npy --correction -1", "the correction is -1"),
        ("std x.npy --correction nan", "the correction is NaN"),
        ("mean x.npy --correction 1", "unexpected argument '--correction'"),
        ("prod float.npy --fast", "unexpected argument '--fast'"),
        ("argmax x.npy --unsorted", "unexpected argument '--unsorted'"),
        ("sum bool.npy --wrap", "--wrap is for integers, not bool"),
        ("prod float.npy --wrap", "--wrap is for integers, not f32"),
        ("mean float.npy --wrap", "unexpected argument '--wrap'"),
        ("max x.npy --wrap", "unexpected argument '--wrap'"),
        ("sum vast.npy --axis 0", "out of memory"),
        ("map add x.npy", "second file"),
        ("map neg x.npy x.npy", "one file"),
        ("map add x.npy bool.npy", "i32 and bool"),
        ("map add x.npy 2147483648", "2147483648 doesn't fit in i32"),
        ("map add x.npy 1.5", "must be an integer, not 1.5"),
        ("map add x.npy -1000000000000000000000000000000000000000", "doesn't fit in 64 bits"),
        ("map remainder x.npy 0", "division by zero"),
        ("map neg x.npy 1", "no right side"),
        ("max x.npy --format csv -o y.npy", "cannot be used with"),
        ("map neg bool.npy", "needs integers, not bool"),
        ("map add x.npy pair.npy", "[2, 3] and [2]"),
    ];
    for (command, cause) in cases {
        scratch.fails(command, cause);
    }
}

#[test]
fn names_stay_one_line_of_text() {
    let scratch = Scratch::new();
    scratch.fails("argmax two\nlines\x1b[31mé.npy", r"two\nlines\u{1b}[31mé.npy");
    scratch.write("x.safetensors", safetensors(&[(r"a\nb\u001b", "U8", "[1]", &[0])], 0));
    scratch.fails("argmax x.safetensors --tensor c\rd", r#"no tensor "c\rd"; the file has ["a\nb\u{1b}"]"#);
}

#[test]
fn devices_lists_every_backend() {
    let devices = Scratch::new().ok("devices");
    assert!(devices.starts_with("cpu: ") && !devices.contains("cpu: none"));
    assert!(devices.contains("\ncuda: ") && devices.contains("\nwgpu: "));
}

#[test]
fn verify_reports_and_shows_no_bar_to_a_pipe() {
    let output = Scratch::new().command("verify --cases 5 --seed 9").output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{report}");
    assert!(report.contains("top-k") && report.ends_with("cases passed with seed 9\n"), "{report}");
    assert!(report.contains("gathers") && !report.contains("(unsupported)"), "{report}");
}
