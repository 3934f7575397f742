//! The command line that every benchmark takes.

use std::num::NonZero;
use std::path::PathBuf;

use argreduce_core::Reduction;
use argreduce_core::backend::Version;

use crate::random::{random, random_topk};
use crate::tables::views;
use crate::{Case, Op, Result, Size, iamax, sampling, sweep, variations, workloads};

const USAGE: &str = "usage: [--sweep | --random SEED | --random-topk SEED | --random-iamax SEED] [--topk] [--statistics] \
                     [--sums] [--sampling] [--no-variations] [--tsv FILE] [--FLAG ..] [PART-OF-A-CASE-NAME | END-OF-ONE$ ..]";

/// The flags that every benchmark has. The last four each pick a kind of operation.
const FLAGS: [&str; 6] = ["--sweep", "--no-variations", "--topk", "--statistics", "--sums", "--sampling"];

#[derive(Debug, Default)]
pub struct Args {
    pub tsv: Option<PathBuf>,
    /// The number after `--rounds`, in a benchmark that has that flag.
    pub rounds: Option<NonZero<usize>>,
    /// The seed of a random sweep, if one was asked for.
    random: Option<u64>,
    flags: Vec<String>,
    filters: Vec<String>,
    /// The reduction that `--random-iamax` times.
    iamax: Option<Reduction<f32, i64>>,
}

impl Args {
    /// Parses the command line. `flags` are those that this benchmark has besides the common ones.
    pub fn parse(flags: &[&str]) -> Result<Self> {
        let mut parsed = Self::default();
        let mut args = std::env::args().skip(1);
        while let Some(arg) = args.next() {
            match arg.as_str() {
                "--tsv" => parsed.tsv = Some(args.next().ok_or(USAGE)?.into()),
                "--random" | "--random-topk" | "--random-iamax" => {
                    let seed = args.next().and_then(|seed| seed.parse().ok());
                    parsed.random = Some(seed.ok_or(format!("{arg} needs a seed"))?);
                    parsed.flags.push(arg);
                }
                "--rounds" if flags.contains(&"--rounds") => {
                    let rounds = args.next().and_then(|number| number.parse().ok());
                    parsed.rounds = Some(rounds.ok_or("--rounds needs a number from 1 up")?);
                }
                flag if FLAGS.contains(&flag) || flags.contains(&flag) => parsed.flags.push(arg),
                flag if flag.starts_with('-') => return Err(format!("{USAGE}; flags: {flags:?}").into()),
                _ => parsed.filters.push(arg),
            }
        }
        Ok(parsed)
    }

    /// Gives `--random-iamax` its version for a GPU.
    pub fn with_iamax(self, version: Version<f32, i64>) -> Self {
        Self { iamax: Some(iamax::reduction(Some(version))), ..self }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// Whether a case of this name was asked for.
    pub fn wants(&self, name: &str) -> bool {
        let ended = format!("{name}$");
        self.filters.is_empty() || self.filters.iter().any(|part| ended.contains(part))
    }

    /// Whether there are so many cases that each gets less time.
    pub fn is_sweep(&self) -> bool {
        self.has("--sweep") || self.random.is_some()
    }

    /// The cases that were asked for: of one of the sweeps, or else the named ones. Only the workloads of `cases.tsv` and
    /// those that sample have no slash in their names.
    pub fn cases(&self, size: Size) -> Vec<Case> {
        let mut cases = match self.random {
            Some(seed) if self.has("--random-topk") => random_topk(seed),
            Some(seed) if self.has("--random-iamax") => {
                iamax::cases(seed, &self.iamax.clone().unwrap_or_else(|| iamax::reduction(None)))
            }
            Some(seed) => random(seed),
            None if self.has("--sweep") => sweep(size),
            None if self.has("--no-variations") => [workloads(size), sampling::cases(), views(size)].concat(),
            None => [workloads(size), sampling::cases(), views(size), variations(size)].concat(),
        };
        cases.retain(|case| self.wants(&case.name) && self.wants_kind(case));
        cases
    }

    /// Whether only some kinds of operations were asked for.
    pub fn picks_kinds(&self) -> bool {
        FLAGS[2..].iter().any(|flag| self.has(flag))
    }

    fn wants_kind(&self, case: &Case) -> bool {
        let kinds =
            [matches!(case.op, Op::TopK(_)), case.is_statistic(), case.is_float_sum(), case.draw().is_some()];
        !self.picks_kinds() || FLAGS[2..].iter().zip(kinds).any(|(flag, is)| is && self.has(flag))
    }
}
