//! Starting a script of peers.

use std::path::Path;
use std::process::Command;

use crate::Result;

/// The command that runs `script` in `folder`, where it can import `bench.harness.operations`. The interpreter is the one
/// that `PYTHON` names, or `python3`.
pub fn python(script: &str, folder: &Path) -> Result<Command> {
    std::fs::create_dir_all(folder.join("bench/harness"))?;
    std::fs::write(folder.join("bench/harness/operations.py"), include_str!("../operations.py"))?;
    let mut command = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
    command.args(["-c", script]).current_dir(folder);
    Ok(command)
}
