//! NumPy and PyTorch, through `peers.py`, which gets the same data by file.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use argreduce::{DType, Direction};
use harness::{Op, Pattern, Result};
use tempfile::TempDir;

use super::Outcome;
use crate::Input;
use crate::timing::Timer;

pub struct Python {
    child: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
    /// What decides the contents of the files that were loaded last.
    loaded: Option<(DType, usize, Pattern, bool)>,
}

impl Python {
    /// Starts the interpreter that `PYTHON` names, or `python3`. Gives `None`, and says so, if there is none.
    pub fn start() -> Result<Option<Self>> {
        let (program, folder) = (std::env::var_os("PYTHON").unwrap_or("python3".into()), TempDir::new()?);
        let mut command = Command::new(&program);
        // NumPy asks for huge pages unbidden, also under the inputs of PyTorch. This has PyTorch ask for its own.
        command.env("THP_MEM_ALLOC_ENABLE", "1");
        command.args(["-c", include_str!("../../peers.py")]).current_dir(folder.path());
        match command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() {
            Ok(mut child) => {
                let replies = BufReader::new(child.stdout.take().ok_or("the output is piped")?);
                let mut python = Self { child, replies, folder, loaded: None };
                // Its imports must not compete with what is timed.
                python.reply()?;
                Ok(Some(python))
            }
            Err(error) => {
                eprintln!("skipping NumPy and PyTorch: {}: {error}", program.display());
                Ok(None)
            }
        }
    }

    pub fn load(&mut self, input: &Input<'_>) -> Result<()> {
        let Input { case, data, rhs, .. } = *input;
        let kind = Some((case.dtype, case.storage, case.pattern, rhs.is_some()));
        if std::mem::replace(&mut self.loaded, kind) != kind {
            std::fs::write(self.folder.path().join("left"), data.bytes())?;
            std::fs::write(self.folder.path().join("right"), rhs.map_or(&[][..], |rhs| rhs.bytes()))?;
            self.ask(r#"{"load": ["left", "right"]}"#)?;
        }
        let (op, k) = match case.op {
            Op::Arg(direction) => (if direction == Direction::Max { "argmax" } else { "argmin" }.into(), 1),
            Op::TopK(k) => ("topk".into(), k),
            Op::Reduce(op) => (format!("{op:?}").to_lowercase(), 1),
            Op::Binary(op) => (format!("{op:?}").to_lowercase(), 1),
        };
        let (dtype, axes, layout) = (case.dtype, &case.axes, &case.layout);
        let (shape, strides, offset) = (layout.shape(), layout.strides(), layout.offset());
        self.ask(&format!(
            r#"{{"op": "{op}", "k": {k}, "dtype": "{dtype}", "axes": {axes:?}, "shape": {shape:?}, "strides": {strides:?}, "offset": {offset}}}"#
        ))
        .map(drop)
    }

    /// Times `library` on the case that was loaded last.
    pub fn run(&mut self, timer: Timer, library: &str, threads: usize) -> Result<Option<Outcome>> {
        let (budget, slow) = (timer.budget.as_secs_f64(), timer.slow.as_secs_f64());
        let reply = self.ask(&format!(
            r#"{{"library": "{library}", "threads": {threads}, "budget": {budget}, "slow": {slow}}}"#
        ))?;
        let Some((microseconds, size)) = reply.trim().split_once(' ') else { return Ok(None) };
        let answer = std::fs::read(self.folder.path().join("answer"))?;
        Ok(Some((microseconds.parse()?, super::from_bytes(answer, size.parse()?))))
    }

    fn ask(&mut self, request: &str) -> Result<String> {
        writeln!(self.child.stdin.as_ref().ok_or("the input is piped")?, "{request}")?;
        self.reply()
    }

    fn reply(&mut self) -> Result<String> {
        let mut line = String::new();
        if self.replies.read_line(&mut line)? == 0 {
            return Err("peers.py stopped".into());
        }
        Ok(line)
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
