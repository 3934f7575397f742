//! NumPy, SciPy and PyTorch, through `peers.py`, which gets the same data by file.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use harness::{Case, Result};
use tempfile::TempDir;

use super::{Outcome, is_checked};
use crate::Input;
use crate::timing::Timer;

pub struct Python {
    child: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
    /// The case that was loaded last.
    loaded: Option<Case>,
}

impl Python {
    /// Starts the interpreter that `PYTHON` names, or `python3`. Gives `None`, and says so, if there is none.
    /// Our Python package gets `threads` threads.
    pub fn start(threads: usize) -> Result<Option<Self>> {
        let folder = TempDir::new()?;
        let mut command = harness::python(include_str!("../../peers.py"), folder.path())?;
        // NumPy asks for huge pages unbidden, also under the inputs of PyTorch. This has PyTorch ask for its own.
        command.env("THP_MEM_ALLOC_ENABLE", "1").env("RAYON_NUM_THREADS", threads.to_string());
        match command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() {
            Ok(mut child) => {
                let replies = BufReader::new(child.stdout.take().ok_or("the output is piped")?);
                let mut python = Self { child, replies, folder, loaded: None };
                // Its imports must not compete with what is timed.
                python.reply()?;
                Ok(Some(python))
            }
            Err(error) => {
                eprintln!("skipping NumPy and PyTorch: {}: {error}", command.get_program().display());
                Ok(None)
            }
        }
    }

    pub fn load(&mut self, input: &Input<'_>) -> Result<()> {
        let Input { case, data, second, .. } = *input;
        let is_new = self.loaded.replace(case.clone()).is_none_or(|last| !last.shares_data(case));
        for (side, data) in [is_new.then_some(data), second].into_iter().enumerate() {
            if let Some(data) = data {
                std::fs::write(self.folder.path().join("data"), data.bytes())?;
                self.ask(&format!(r#"{{"load": {side}}}"#))?;
            }
        }
        self.ask(&format!("{{{}}}", case.json_fields())).map(drop)
    }

    /// Times `library` on the case that was loaded last.
    pub fn run(&mut self, timer: Timer, library: &str, threads: usize) -> Result<Option<Outcome>> {
        let (budget, slow) = (timer.budget.as_secs_f64(), timer.slow.as_secs_f64());
        let answer = self.loaded.as_ref().is_some_and(is_checked);
        let reply = self.ask(&format!(
            r#"{{"library": "{library}", "threads": {threads}, "budget": {budget}, "slow": {slow}, "answer": {answer}}}"#
        ))?;
        let Some((microseconds, size)) = reply.trim().split_once(' ') else { return Ok(None) };
        let answer = if answer { std::fs::read(self.folder.path().join("answer"))? } else { Vec::new() };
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
