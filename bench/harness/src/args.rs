//! The command line that every benchmark takes.

use std::num::NonZero;
use std::path::PathBuf;

use crate::random::random;
use crate::tables::views;
use crate::{Case, Result, Size, sweep, variations, workloads};

const USAGE: &str = "usage: [--sweep | --random SEED] [--tsv FILE] [--FLAG ..] [PART-OF-A-CASE-NAME ..]";

#[derive(Debug, Default)]
pub struct Args {
    pub tsv: Option<PathBuf>,
    /// The number after `--rounds`, in a benchmark that has that flag.
    pub rounds: Option<NonZero<usize>>,
    /// The seed of the random sweep, if that was asked for.
    pub random: Option<u64>,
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
                "--random" => {
                    parsed.random =
                        Some(args.next().and_then(|seed| seed.parse().ok()).ok_or("--random needs a seed")?)
                }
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

    /// Whether there are so many cases that each gets less time.
    pub fn is_sweep(&self) -> bool {
        self.has("--sweep") || self.random.is_some()
    }

    /// The cases that were asked for: of one of the sweeps, or else the named ones. Only the workloads of `cases.tsv` have no
    /// slash in their names.
    pub fn cases(&self, size: Size) -> Vec<Case> {
        let mut cases = match self.random {
            Some(seed) => random(seed),
            None if self.has("--sweep") => sweep(size),
            None => [workloads(size), views(size), variations(size)].concat(),
        };
        cases.retain(|case| self.wants(&case.name));
        cases
    }
}
