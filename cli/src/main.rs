//! The `argreduce` program.

mod args;
mod arithmetic;
mod commands;
mod compute;
mod exclusions;
mod hardware;
mod info;
mod input;
mod operand;
mod output;
mod progress;
mod sample;
mod statistics;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use commands::Command;

type Error = Box<dyn std::error::Error + Send + Sync>;
type Result<T, E = Error> = std::result::Result<T, E>;

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(help)
            if !help.use_stderr() || help.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            help.exit()
        }
        Err(error) => {
            complain(&args::summary(&error));
            return ExitCode::from(2);
        }
    };
    let Err(error) = command.run() else { return ExitCode::SUCCESS };
    complain(&error.to_string());
    ExitCode::FAILURE
}

/// Writes one line, whatever line breaks or terminal codes a path or a file has put in `message`.
fn complain(message: &str) {
    // There is nowhere left to report a failure of this.
    _ = writeln!(io::stderr(), "argreduce: {}", text::printable(message));
}
