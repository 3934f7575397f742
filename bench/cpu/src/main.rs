//! Times the CPU backend, the floor and the peers, on all threads and on one.
//!
//! `argreduce` is a one-shot call, which allocates its output as every peer does, and `floor` allocates too.
//! `argreduce-plan` and `floor-reused` write to memory that they have written before.

mod floor;
mod ours;
mod peers;
mod serving;
mod timing;

use std::path::Path;

use harness::{Args, Case, Data, Report, Result, Size};

use crate::peers::python::Python;
use crate::timing::Timer;

/// The timings with one number of threads.
struct Setting {
    /// `None` is the global pool, called from outside as most programs do.
    pool: Option<rayon::ThreadPool>,
    report: Report,
}

impl Setting {
    fn run<R: Send>(&mut self, work: impl FnOnce(&mut Report) -> R + Send) -> R {
        let Self { pool, report } = self;
        match pool {
            Some(pool) => pool.install(|| work(report)),
            None => work(report),
        }
    }
}

/// A case and its data.
struct Input<'a> {
    case: &'a Case,
    data: &'a Data,
    rhs: Option<&'a Data>,
}

fn main() -> Result<()> {
    let args = Args::parse(&["--no-peers", "--quick"])?;
    let (sweep, with_peers) = (args.has("--sweep"), !args.has("--no-peers"));
    let timer = Timer::new(sweep || args.has("--quick"));
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let mut settings = [None, Some(one_thread)].map(|pool| Setting { pool, report: Report::default() });
    let mut python = if with_peers { Python::start()? } else { None };

    let mut data = None;
    for case in &args.cases(Size::Cpu) {
        let kind = (case.dtype, case.storage, case.pattern);
        let (_, data) = match data.take().filter(|(made, _)| *made == kind) {
            Some(same) => data.insert(same),
            None => data.insert((kind, case.data())),
        };
        let rhs = case.rhs();
        let input = Input { case, data, rhs: rhs.as_ref() };
        for setting in &mut settings {
            setting.run(|report| -> Result<()> {
                for reused in [false, true].into_iter().take(if sweep { 1 } else { 2 }) {
                    let [ours, floor] =
                        if reused { ["argreduce-plan", "floor-reused"] } else { ["argreduce", "floor"] };
                    report.add(&case.name, ours, ours::time(timer, &input, reused)?);
                    report.add(&case.name, floor, floor::time(timer, &input, reused));
                }
                Ok(())
            })?;
        }
        // The peers take far longer than the rest, so they run on one series of the sweep.
        if with_peers && (!sweep || case.name.contains("/f32/plain/")) {
            peers::time(timer, &input, &mut settings, python.as_mut())?;
        }
    }
    if !sweep {
        for setting in &mut settings {
            setting.run(|report| serving::time(timer, &args, report))?;
        }
    }

    let [all, one] = settings;
    println!("{}", argreduce::Backend::describe(&argreduce::Device::cpu()));
    all.report.finish(args.tsv.as_deref())?;
    println!("\nOne thread");
    one.report.finish(args.tsv.as_deref().map(one_thread_path).as_deref())
}

fn one_thread_path(tsv: &Path) -> std::path::PathBuf {
    tsv.with_file_name(format!("{}-one-thread.tsv", tsv.file_stem().unwrap_or_default().display()))
}
