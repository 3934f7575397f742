//! Timings as a table and as TSV.

use std::fmt::Write;
use std::path::Path;

use crate::Result;

/// Microseconds for each case and implementation. Ours is named `argreduce`, and the floor `floor`.
///
/// The TSV has one line for each timing: `case`, `implementation`, `microseconds`.
#[derive(Debug, Default)]
pub struct Report {
    timings: Vec<(String, String, f64)>,
}

impl Report {
    /// Of several timings of the same thing, the least is kept.
    pub fn add(&mut self, case: &str, implementation: &str, microseconds: f64) {
        match self.timings.iter_mut().find(|it| it.0 == case && it.1 == implementation) {
            Some((.., least)) => *least = least.min(microseconds),
            None => self.timings.push((case.into(), implementation.into(), microseconds)),
        }
    }

    /// Adds the lines that a peer's script printed, which have the TSV's columns.
    pub fn add_tsv(&mut self, lines: &str) -> Result<()> {
        for line in lines.lines() {
            let [case, implementation, microseconds] = line.split('\t').collect::<Vec<_>>()[..] else {
                return Err(format!("not a timing: {line}").into());
            };
            self.add(case, implementation, microseconds.parse()?);
        }
        Ok(())
    }

    /// Prints the table, and writes the TSV if there is a path for it.
    pub fn finish(&self, tsv: Option<&Path>) -> Result<()> {
        print!("{}", self.table()?);
        let Some(path) = tsv else { return Ok(()) };
        let mut text = String::from("case\timplementation\tmicroseconds\n");
        for (case, implementation, microseconds) in &self.timings {
            writeln!(text, "{case}\t{implementation}\t{microseconds:.3}")?;
        }
        Ok(std::fs::write(path, text)?)
    }

    fn table(&self) -> Result<String> {
        let cases = distinct(self.timings.iter().map(|timing| &*timing.0));
        let implementations = distinct(self.timings.iter().map(|timing| &*timing.1));
        let width = cases.iter().map(|case| case.len()).max().unwrap_or(0);
        let mut table = format!("{:width$}", "µs");
        for implementation in &implementations {
            write!(table, " {implementation:>12}")?;
        }
        table.push_str("   ours/floor\n");
        for case in cases {
            let time =
                |name: &str| self.timings.iter().find(|it| it.0 == case && it.1 == name).map(|it| it.2);
            write!(table, "{case:width$}")?;
            let ratio = time("argreduce").zip(time("floor")).map(|(ours, floor)| ours / floor);
            let cells = implementations.iter().map(|name| (name.len().max(12), time(name)));
            for (width, cell) in cells.chain([(12, ratio)]) {
                write!(table, " {:>width$}", cell.map_or("-".into(), |number| format!("{number:.2}")))?;
            }
            table.push('\n');
        }
        Ok(table)
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}
