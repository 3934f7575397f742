//! Files as they are really saved: archives, shards, pipes, odd headers and types, and the wrong file altogether.

mod common;

use std::fs;

use argreduce::bf16;
use common::{Member, Scratch, assert_fails, assert_succeeds, bytes, npy, safetensors, vector, zip};

#[test]
fn headers_of_other_writers_are_read() {
    let (scratch, data) = (Scratch::new(), [1.0_f32, 9.0, 3.0, 8.0, -5.0, 6.0]);
    scratch.write("x.npy", npy("'<f4'", "(2L, 3L)", &bytes(&data)));
    assert_eq!(scratch.ok("max x.npy --axis 1"), "9.0 8.0\n");
    for descr in ["'=f4'", "'f4'", "'|f4'", "\"f4\""] {
        scratch.write("x.npy", npy(descr, "(2, 3)", &data.map(f32::to_ne_bytes).concat()));
        assert_eq!(scratch.ok("max x.npy --axis 1"), "9.0 8.0\n", "{descr}");
    }
    scratch.write("x.npy", npy("'?'", "(2,)", &[0, 1]));
    assert_eq!(scratch.ok("any x.npy"), "true\n");
}

#[test]
fn a_type_that_npy_lacks_is_named() {
    let (scratch, halves) = (Scratch::new(), bytes(&[bf16::NEG_ONE, bf16::PI]));
    for descr in ["'<V2'", "'|V2'"] {
        scratch.write("x.npy", npy(descr, "(2,)", &halves));
        scratch.fails("max x.npy", "--dtype bf16");
        scratch.fails("info x.npy --stats", "--dtype bf16");
        scratch.fails("max x.npy --dtype f8_e4m3", "not untyped16");
        assert_eq!(scratch.ok("max x.npy --dtype bf16"), "3.140625\n");
    }
    scratch.write("x.npy", npy("'>u2'", "(2,)", &[0xbf, 0x80, 0x40, 0x49]));
    assert_eq!(scratch.ok("max x.npy --dtype bf16"), "3.140625\n");
    scratch.write("x.npy", npy("'<f2'", "(2,)", &halves));
    scratch.fails("max x.npy --dtype bf16", "not f16");
    for (descr, dtype, answer) in [("'<V1'", "f8_e4m3", "1.5\n"), ("'<f1'", "f8_e5m2", "1.0\n")] {
        scratch.write("x.npy", npy(descr, "(1,)", &[0x3c]));
        scratch.fails("max x.npy", dtype);
        assert_eq!(scratch.ok(&format!("max x.npy --dtype {dtype}")), answer);
    }

    // Among several tensors, integers stay integers.
    let [ids, weights] = ["'<u2'", "'<V2'"].map(|descr| npy(descr, "(2,)", &halves));
    scratch.write("x.npz", zip(&[Member::stored("ids.npy", &ids), Member::stored("w.npy", &weights)], false));
    assert_eq!(
        scratch.ok("info x.npz --dtype bf16 --format csv"),
        "name,dtype,shape\nids,u16,\"[2]\"\nw,bf16,\"[2]\"\n"
    );
}

#[test]
fn every_8_bit_float_has_its_value() {
    let (scratch, all) = (Scratch::new(), Vec::from_iter(0..=255_u8));
    for (dtype, fraction_bits, bias) in [("F8_E4M3", 3, 7), ("F8_E5M2", 2, 15)] {
        scratch.write("x", safetensors(&[("x", dtype, "[256,1]", &all)], 0));
        let printed = scratch.ok("max x --axis 1");
        assert_eq!(printed.split_whitespace().count(), 256);
        for (bits, printed) in (0_i32..).zip(printed.split_whitespace()) {
            let (exponent, fraction) = ((bits & 0x7f) >> fraction_bits, bits % (1 << fraction_bits));
            let significand = fraction as f32 / (1 << fraction_bits) as f32 + f32::from(exponent != 0);
            let magnitude = match (dtype, exponent, fraction) {
                ("F8_E5M2", 31, 0) => f32::INFINITY,
                ("F8_E5M2", 31, _) | ("F8_E4M3", 15, 7) => f32::NAN,
                _ => significand * 2_f32.powi(exponent.max(1) - bias),
            };
            assert_eq!(
                printed,
                format!("{:?}", if bits < 0x80 { magnitude } else { -magnitude }),
                "{dtype} {bits}"
            );
        }
    }
}

#[test]
fn an_archive_is_read_stored_or_deflated() {
    let (scratch, long) = (Scratch::new(), Vec::from_iter(0..600_000_i32));
    let files = [
        ("long.npy", vector("<i", &long)),
        ("größe/x.npy", npy("'>i2'", "(2, 2)", &[0, 1, 1, 0, 0, 7, 0, 2])),
        ("empty.npy", npy("'<f8'", "(0,)", &[])),
        ("words.npy", npy("'<U1'", "(1,)", b"a\0\0\0")),
        ("notes.txt", b"no array".into()),
        ("__MACOSX/._long.npy", b"no array".into()),
    ];
    for member in [Member::stored, Member::deflated] {
        for zip64 in [false, true] {
            let members = files.each_ref().map(|(name, file)| member(name, file));
            scratch.write("x.npz", zip(&members, zip64));
            assert_eq!(scratch.ok("sum x.npz --tensor long"), "179999700000\n");
            assert_eq!(scratch.ok("map add x.npz 1 --tensor größe/x"), "2 257\n8 3\n");
            assert_eq!(scratch.ok("sum x.npz --tensor empty"), "0.0\n");
            scratch.fails("sum x.npz --tensor words", r#"tensor "words": unsupported dtype '<U1'"#);
            scratch.fails("sum x.npz", "choose a tensor with --tensor; `argreduce info` lists the file's 4");
            scratch.write("one.npz", zip(&members[..1], zip64));
            assert_eq!(scratch.ok("argmax one.npz"), "599999\n");
            scratch.fails("max one.npz --mask x.npz", "takes a file with one tensor");
        }
    }
}

#[test]
fn a_bad_archive_is_refused() {
    let (scratch, file) = (Scratch::new(), vector("<i", &[1, 2, 3]));
    let (stored, deflated) = (Member::stored("a.npy", &file), Member::deflated("a.npy", &file));
    let long = Member::deflated("a.npy", &[&file[..], &[0; 1 << 20]].concat());
    let short = Member::deflated("a.npy", &file[..file.len() - 1]);
    let vast = Member::deflated("a.npy", &npy("'|u1'", "(8589934592,)", &[0; 100]));
    let mut flipped = stored.clone();
    flipped.data[128] ^= 1;
    let cases = [
        (vec![flipped], "checksum"),
        (vec![Member { checksum: 1, ..deflated.clone() }], "checksum"),
        (vec![Member { data: vec![0xff; 50], ..deflated.clone() }], "damaged"),
        (vec![long.clone()], "trailing bytes: i32 [3] needs 12 bytes"),
        (vec![Member { size: deflated.size, ..long }], "more bytes than its header says"),
        (vec![Member { size: deflated.size, ..short }], "truncated"),
        (vec![Member { size: (8 << 30) + 128, ..vast }], "the limit is 8 GiB"),
        (vec![Member { method: 12, ..stored.clone() }], "unsupported compression"),
        (vec![stored.clone(), deflated], r#"two tensors are named "a""#),
        (vec![Member::stored("a.npy", b"1, 2, 3, 4")], r#"tensor "a": not a valid .npy"#),
        (vec![Member::stored("model/data.pkl", b"")], "PyTorch"),
        (vec![Member::stored("a.txt", b"")], "no .npy file"),
    ];
    for (members, cause) in cases {
        scratch.write("x.npz", zip(&members, true));
        scratch.fails("max x.npz", cause);
        scratch.fails("info x.npz --stats", cause);
    }
    scratch.write("x.npz", &zip(&[stored], false)[..150]);
    scratch.fails("max x.npz", "truncated or damaged zip archive");
    scratch.write("x.npz", zip(&[], false));
    scratch.fails("max x.npz", "no tensors");
}

/// A directory with `model/index.json` and its two shards.
fn checkpoint() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("model")).unwrap();
    scratch.write("model/one", safetensors(&[("c", "U8", "[2]", &[1, 2]), ("a", "U8", "[1]", &[3])], 0));
    scratch.write("model/two", safetensors(&[("b", "I8", "[1]", &[255])], 0));
    let index = r#"{"metadata": {"total_size": 4}, "weight_map": {"a": "one", "b": "two", "c": "one"}}"#;
    scratch.write("model/index.json", format!("\u{feff}{index}\r\n"));
    scratch
}

#[test]
fn a_checkpoint_is_read_by_its_index() {
    let scratch = checkpoint();
    assert_eq!(
        scratch.ok("info model/index.json"),
        "name  dtype  shape\na     u8     [1]\nb     i8     [1]\nc     u8     [2]\n"
    );
    assert_eq!(scratch.ok("sum model/index.json --tensor b"), "-1\n");
    scratch.fails("sum model/index.json --tensor d", r#"no tensor "d"; the file has ["a", "b", "c"]"#);
    scratch.fails("sum model/index.json --tensor a -o model/two", "are the same file");
    scratch.fails("sum model/two --mask model/index.json", "not an index");

    // A shard is needed only for its own tensors.
    scratch.write("model/two", "version https://git-lfs.github.com/spec/v1\n");
    assert_eq!(scratch.ok("sum model/index.json --tensor c"), "3\n");
    scratch.fails("info model/index.json", r#"shard "two": a Git LFS pointer"#);
}

#[test]
fn a_bad_index_is_refused() {
    let scratch = checkpoint();
    fs::copy(scratch.path("model/one"), scratch.path("outside")).unwrap();
    let absolute = scratch.path("outside").display().to_string();
    let cases = [
        ("../outside", "only files beside it"),
        (&absolute, "only files beside it"),
        ("..", "only files beside it"),
        ("", "only files beside it"),
        ("one/", "only files beside it"),
        ("..\\outside", "only files beside it"),
        ("three", r#"shard "three": "#),
        ("two", r#"lacks the tensor "a""#),
        ("index.json", "not a .safetensors file"),
    ];
    for (shard, cause) in cases {
        scratch.write("model/index.json", format!(r#"{{"weight_map": {{"a": {shard:?}}}}}"#));
        scratch.fails("info model/index.json", cause);
    }
    for (index, cause) in
        [(r#"{"n_head": 12}"#, "no \"weight_map\""), (r#"{"weight_map": {"#, "invalid JSON")]
    {
        scratch.write("model/index.json", index);
        scratch.fails("info model/index.json", cause);
    }
}

#[cfg(unix)]
#[test]
fn standard_input_and_pipes_are_read() {
    let (scratch, file) = (checkpoint(), vector("<i", &Vec::from_iter(0..100_000)));
    scratch.write("x.npy", &file);
    scratch.write("x.npz", zip(&[Member::deflated("x.npy", &file)], false));
    scratch.write("x.safetensors", safetensors(&[("x", "I32", "[100000]", &file[128..])], 0));
    scratch.write("mask", npy("'|b1'", "()", &[1]));
    let scripts = [
        "argreduce argmax - < x.npy",
        "cat x.npy | argreduce argmax -",
        "cat x.npz | argreduce argmax -",
        "cat x.safetensors | argreduce argmax /dev/stdin",
        "cat mask | argreduce argmax x.npy --mask -",
        "argreduce map neg x.npy -o /dev/stdout | argreduce argmin -",
    ];
    for script in scripts {
        assert_eq!(assert_succeeds(&mut scratch.shell(script)), "99999\n", "{script}");
    }
    let cases = [
        ("head -c 200 x.npy | argreduce max -", "standard input: truncated"),
        ("argreduce max - < /dev/null", "it is empty"),
        ("argreduce max - < /dev/zero", "not a valid"),
        ("argreduce map add - - < x.npy", "only once"),
        ("argreduce info - < model/index.json", "an index must be a regular file"),
    ];
    for (script, cause) in cases {
        assert_fails(&mut scratch.shell(script), cause);
    }
}

#[test]
fn the_wrong_file_is_called_what_it_is() {
    let scratch = Scratch::new();
    let cases: [(&[u8], _); 6] = [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html>", "a web page"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03", "gzip"),
        (b"\x80\x04\x95\x88\0\0\0\0\0\0\0", "pickle"),
        (b"GGUF\x03\0\0\0\x23\x01", "GGUF"),
        (b"Entry not found", "starts with \"Entry not"),
    ];
    for (file, cause) in cases {
        for name in ["x.safetensors", "x.npy"] {
            scratch.write(name, file);
            scratch.fails(&format!("info {name}"), cause);
        }
    }
    // The length of this header starts as a pickle does.
    scratch.write("x", safetensors(&[("x", "U8", "[1]", &[7])], 128));
    assert_eq!(scratch.ok("max x"), "7\n");
}

#[test]
fn a_bad_header_names_its_tensor_and_no_others() {
    let (scratch, names) =
        (Scratch::new(), Vec::from_iter((0..5000).map(|number| format!("layer.{number}"))));
    scratch.write(
        "x",
        safetensors(&Vec::from_iter(names.iter().map(|name| (&**name, "U8", "[1]", &[0][..]))), 0),
    );
    scratch.fails("max x", "5000 tensors");
    scratch.fails("max x --tensor y", "5000 tensors");
    let long = "n".repeat(10_000);
    let cases = [
        (safetensors(&[(&long, "U8", "[2]", &[0])], 0), "need 2 bytes, but its offsets give it 1"),
        (safetensors(&[("x", "Q4", "[1]", &[0])], 0), r#"tensor "x": unknown variant `Q4`"#),
        (safetensors(&[("x", "U8", "[1]", &[0][..]); 2], 0), r#"two tensors are named "x""#),
        (safetensors(&[(&long.repeat(2), "U8", "[1]", &[0])], 0), "the limit is 16 KiB"),
    ];
    for (file, cause) in cases {
        scratch.write("x", file);
        scratch.fails("info x", cause);
    }
}

/// Under any cap on its memory, the program lists the file or says why it can't.
#[cfg(target_os = "linux")]
#[test]
fn a_huge_header_never_aborts_it() {
    let scratch = Scratch::new();
    let entry = |number| format!(r#""{number}":{{"dtype":"U8","shape":[0],"data_offsets":[0,0]}}"#);
    let headers = [
        (format!("{{{}}}", Vec::from_iter((0..70_000).map(entry)).join(",")), None),
        (format!(r#"{{"__metadata__":{{"a":"{}"}}}}"#, r"\n".repeat(5_000_000)), None),
        (format!(r#"{{"x":{{"shape":[{}1]}}}}"#, "1,".repeat(1_000_000)), Some("16 KiB")),
        (format!(r#"{{"x":{}"#, "[".repeat(10_000_000)), Some("invalid JSON")),
    ];
    for (header, cause) in headers {
        scratch.write("x", [&bytes(&[header.len() as u64]), header.as_bytes()].concat());
        for megabytes in [10, 20, 30, 40, 50, 60, 80, 200] {
            let mut capped =
                scratch.shell(&format!("ulimit -d {megabytes}000; argreduce info x --format csv"));
            let output = capped.output().unwrap();
            let message = String::from_utf8(output.stderr).unwrap();
            let is_refused = |cause| output.status.code() == Some(1) && message.contains(cause);
            let is_read = cause.map_or(output.status.success(), is_refused);
            assert!(is_read || (megabytes < 200 && is_refused("out of memory")), "{megabytes} MB: {message}");
        }
    }
}
