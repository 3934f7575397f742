//! The floor and the peers, through `peers.py`.

use std::io::Write;
use std::process::Stdio;

use argreduce_core::DType;
use harness::logits::{DISTINCT_ROWS, VOCABULARY};
use harness::{Case, Data, Pattern, Report, Result};

/// Times the named implementations on each case, with the interpreter that `PYTHON` names, or `python3`.
pub fn time(requests: &[(&Case, Vec<&str>)], report: &mut Report) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut command = harness::python(include_str!("../peers.py"), folder.path())?;
    let sources = folder.path().join("bench/cuda");
    std::fs::create_dir(&sources)?;
    for (name, text) in [
        ("libraries.py", include_str!("../libraries.py")),
        ("sampling.py", include_str!("../sampling.py")),
        ("peers.cu", include_str!("../peers.cu")),
        ("flashinfer.cu", include_str!("../flashinfer.cu")),
        ("flashinfer_sampling.cu", include_str!("../flashinfer_sampling.cu")),
    ] {
        std::fs::write(sources.join(name), text)?;
    }
    let logits = Data::new(DType::F32, DISTINCT_ROWS * VOCABULARY, Pattern::Logits, 0);
    std::fs::write(folder.path().join("logits.f32"), logits.bytes())?;
    // The script runs in another folder.
    for name in ["FLASHINFER_INCLUDE", "PEERS_CACHE"] {
        if let Some(path) = std::env::var_os(name) {
            command.env(name, std::path::absolute(path)?);
        }
    }
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let child =
        started.map_err(|error| format!("can't start {}: {error}", command.get_program().display()))?;
    for (case, implementations) in requests {
        writeln!(child.stdin.as_ref().ok_or("the input is piped")?, "{}", request(case, implementations))?;
    }
    let output = child.wait_with_output()?;
    report.add_tsv(std::str::from_utf8(&output.stdout)?)?;
    if output.status.success() { Ok(()) } else { Err("peers.py failed".into()) }
}

fn request(case: &Case, implementations: &[&str]) -> String {
    let fields = [
        ("name", format!("{:?}", case.name)),
        ("storage", case.storage.to_string()),
        ("input_bytes", case.input_bytes().to_string()),
        ("output_bytes", case.output_bytes().to_string()),
        ("copies", crate::clock::copies(case).to_string()),
        ("behind", crate::is_timed_behind(case).to_string()),
        ("implementations", format!("{implementations:?}")),
    ];
    format!(
        "{{{}, {}}}",
        case.json_fields(),
        fields.map(|(name, value)| format!("\"{name}\": {value}")).join(", ")
    )
}
