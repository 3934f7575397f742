//! The `argreduce` program.

mod args;
mod arithmetic;
mod compute;
mod exclusions;
mod hardware;
mod input;
mod output;

use std::io::{self, Write};
use std::process::ExitCode;

use argreduce::{Direction, ReduceOp};
use clap::Parser;
use clap::error::ErrorKind;

use args::Command;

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
    let Err(error) = run(command) else { return ExitCode::SUCCESS };
    complain(&error.to_string());
    ExitCode::FAILURE
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Argmax(pick) => compute::pick(&pick, Direction::Max, None),
        Command::Argmin(pick) => compute::pick(&pick, Direction::Min, None),
        Command::Topk { pick, k, smallest } => {
            compute::pick(&pick, if smallest { Direction::Min } else { Direction::Max }, Some(k))
        }
        Command::Sum(total) => compute::reduce(&total.reduce, ReduceOp::Sum, total.wrap),
        Command::Prod(total) => compute::reduce(&total.reduce, ReduceOp::Prod, total.wrap),
        Command::Mean(reduce) => compute::reduce(&reduce, ReduceOp::Mean, false),
        Command::Min(reduce) => compute::reduce(&reduce, ReduceOp::Min, false),
        Command::Max(reduce) => compute::reduce(&reduce, ReduceOp::Max, false),
        Command::Any(reduce) => compute::reduce(&reduce, ReduceOp::Any, false),
        Command::All(reduce) => compute::reduce(&reduce, ReduceOp::All, false),
        Command::Map(map) => compute::map(&map),
        Command::Devices => hardware::devices(),
        Command::Verify(verify) => hardware::verify(&verify),
    }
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
