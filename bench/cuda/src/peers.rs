//! The floor and the peers, through `peers.py`.

use std::io::Write;
use std::process::{Command, Stdio};

use argreduce_core::Direction;
use harness::{Case, Op, Report, Result};

/// Times the named implementations on each case, with the interpreter that `PYTHON` names, or `python3`.
pub fn time(requests: &[(&Case, Vec<&str>)], report: &mut Report) -> Result<()> {
    let program = std::env::var_os("PYTHON").unwrap_or("python3".into());
    let mut command = Command::new(&program);
    command.args(["-c", include_str!("../peers.py"), include_str!("../peers.cu")]);
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let child = started.map_err(|error| format!("can't start {}: {error}", program.display()))?;
    for (case, implementations) in requests {
        writeln!(child.stdin.as_ref().ok_or("the input is piped")?, "{}", request(case, implementations))?;
    }
    let output = child.wait_with_output()?;
    report.add_tsv(std::str::from_utf8(&output.stdout)?)?;
    if output.status.success() { Ok(()) } else { Err("peers.py failed".into()) }
}

fn request(case: &Case, implementations: &[&str]) -> String {
    let (op, k) = match case.op {
        Op::Arg(direction) => (if direction == Direction::Max { "argmax" } else { "argmin" }.into(), 1),
        Op::TopK(k) => ("topk".into(), k),
        Op::Reduce(op) => (format!("{op:?}").to_lowercase(), 1),
        Op::Binary(op) => (format!("{op:?}").to_lowercase(), 1),
    };
    let fields = [
        ("name", format!("{:?}", case.name)),
        ("op", format!("{op:?}")),
        ("k", k.to_string()),
        ("dtype", format!("{:?}", case.dtype.name())),
        ("axes", format!("{:?}", case.axes)),
        ("shape", format!("{:?}", case.layout.shape())),
        ("strides", format!("{:?}", case.layout.strides())),
        ("offset", case.layout.offset().to_string()),
        ("storage", case.storage.to_string()),
        ("input_bytes", case.input_bytes().to_string()),
        ("output_bytes", case.output_bytes().to_string()),
        ("copies", crate::clock::copies(case).to_string()),
        ("behind", crate::is_decode(case).to_string()),
        ("implementations", format!("{implementations:?}")),
    ];
    format!("{{{}}}", fields.map(|(name, value)| format!("\"{name}\": {value}")).join(", "))
}
