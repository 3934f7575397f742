//! The command line that every benchmark takes.

use std::num::NonZero;
use std::path::PathBuf;

use crate::{Case, Result, Size, sweep, variations, workloads};

const USAGE: &str = "usage: [--sweep] [--tsv FILE] [--FLAG ..] [PART-OF-A-CASE-NAME ..]";

#[derive(Debug, Default)]
pub struct Args {
    pub tsv: Option<PathBuf>,
    /// The number after `--rounds`, in a benchmark that has that flag.
    pub rounds: Option<NonZero<usize>>,
    flags: Vec<String>,
    filters: Vec<String>,
}

impl Args {
    /// Parses the command line. `flags` are those that this benchmark has besides `--sweep`.
    pub fn parse(flags: &[&str]) -> Result<Self> {
        let mut parsed = Self::default();
        let mut args = std::env::args().skip(1);
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--tsv" => parsed.tsv = Some(args.next().ok_or(USAGE)?.into()),
                "--rounds" if flags.contains(&"--rounds") => {
                    let rounds = args.next().and_then(|number| number.parse().ok());
                    parsed.rounds = Some(rounds.ok_or("--rounds needs a number from 1 up")?);
                }
                flag if flag == "--sweep" || flags.contains(&flag) => parsed.flags.push(arg),
                flag if flag.starts_with('-') => return Err(format!("{USAGE}; flags: {flags:?}").into()),
                _ => parsed.filters.push(arg),
            }
        }
        Ok(parsed)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// Whether a case of this name was asked for.
    pub fn wants(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|part| name.contains(part))
    }

    /// The workloads and their variations, or with `--sweep` the sweep, that were asked for. Only the names of the
    /// variations and of the sweep's points have a slash.
    pub fn cases(&self, size: Size) -> Vec<Case> {
        let mut cases =
            if self.has("--sweep") { sweep(size) } else { [workloads(size), variations(size)].concat() };
        cases.retain(|case| self.wants(&case.name));
        cases
    }
}
