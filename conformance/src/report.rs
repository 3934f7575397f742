//! What a run of the suite gives.

use std::collections::BTreeMap;
use std::fmt;

use crate::job::Family;

/// A run in which every case passed. It displays how many cases each variant and kernel got.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) device: String,
    pub(crate) seed: u64,
    pub(crate) variants: Vec<String>,
    /// For each family and variant, the cases of each kernel.
    pub(crate) counts: BTreeMap<(Family, usize), BTreeMap<&'static str, usize>>,
    pub(crate) skipped: Vec<String>,
    /// The text that a case had to contain, if any.
    pub(crate) only: Option<String>,
}

impl Report {
    /// The number of cases that passed, random and fixed.
    pub fn passed(&self) -> usize {
        self.counts.values().flat_map(BTreeMap::values).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.device)?;
        let width = self.variants.iter().map(String::len).max().unwrap_or(0);
        let mut heading = None;
        for (&(family, variant), kernels) in &self.counts {
            if heading.replace(family) != Some(family) {
                writeln!(f, "{family}")?;
            }
            let (name, total) = (&self.variants[variant], kernels.values().sum::<usize>());
            let kernels: Vec<_> = kernels.iter().map(|(kernel, count)| format!("{kernel} {count}")).collect();
            writeln!(f, "  {name:width$} {total:6}: {}", kernels.join(", "))?;
        }
        self.skipped.iter().try_for_each(|skipped| writeln!(f, "skipped: {skipped}"))?;
        self.only.iter().try_for_each(|text| writeln!(f, "skipped: every case without {text:?}"))?;
        write!(f, "{} cases passed with seed {}", self.passed(), self.seed)
    }
}

/// The first case that failed. It displays the fault, the seed, and the case shrunk to a simple one.
#[derive(Clone)]
pub struct Failure(pub(crate) String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As [`Display`](fmt::Display), so that `unwrap` shows the case.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Arg => "argmax and argmin",
            Self::TopK => "top-k",
            Self::Reduce => "reductions",
            Self::Elementwise => "elementwise",
            Self::Gather => "gathers",
            Self::Sample => "sampling",
            Self::Custom => "your reduction",
        })
    }
}
