//! The `argreduce` program.

mod args;
mod arithmetic;
mod commands;
mod compute;
mod exclusions;
mod hardware;
mod input;
mod output;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use commands::Command;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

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
    let mut line = String::new();
    for character in message.chars() {
        if character.is_control() || (character.is_whitespace() && character != ' ') {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    // There is nowhere left to report a failure of this.
    _ = writeln!(io::stderr(), "argreduce: {line}");
}
