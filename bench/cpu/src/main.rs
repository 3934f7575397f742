//! Times the CPU backend, the floor and the peers, on all threads and on one.
//!
//! `argreduce` is a one-shot call, which allocates its output as every peer does, and `floor` allocates too.
//! `argreduce-plan` and `floor-reused` write to memory that they have written before.
//!
//! `--avx2` keeps our code and the floor to AVX2 on a processor that has AVX-512. The peers still use all of it.

mod floor;
mod ours;
mod peers;
mod serving;
mod timing;
mod variations;

use std::path::Path;

use argreduce::{Backend, Device, Element, View};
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
    device: &'a Device,
    case: &'a Case,
    data: &'a Data,
    rhs: Option<&'a Data>,
}

impl<'a> Input<'a> {
    fn view<T: Element>(&self, data: &'a Data) -> Result<View<'a, T>> {
        on(self.device, View::from_bytes(data.bytes(), self.case.layout.clone())?)
    }
}

/// The same elements, for a variant of the CPU.
fn on<'a, T: Element>(device: &Device, view: View<'a, T>) -> Result<View<'a, T>> {
    let layout = view.layout().clone();
    // SAFETY: every variant has the host's memory, and the elements stay borrowed for `'a`.
    Ok(unsafe { View::from_handle(device.clone(), view.handle().clone(), layout.span().end, layout) }?)
}

fn device(avx2: bool) -> Device {
    let narrower = Device::cpu().variants().into_iter().find(|(name, _)| avx2 && name == "avx2");
    narrower.map_or_else(Device::cpu, |(_, device)| device)
}

fn main() -> Result<()> {
    let args = Args::parse(&["--avx2", "--no-peers", "--quick"])?;
    let (sweep, with_peers) = (args.has("--sweep"), !args.has("--no-peers"));
    let timer = Timer::new(sweep || args.has("--quick"));
    let device = &device(args.has("--avx2"));
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let mut settings = [None, Some(one_thread)].map(|pool| Setting { pool, report: Report::default() });
    let mut python = if with_peers { Python::start()? } else { None };

    let (cases, mut variations) = (args.cases(Size::Cpu), variations::cases());
    variations.retain(|case| !sweep && args.wants(&case.name));
    let mut data = None;
    for (number, case) in cases.iter().chain(&variations).enumerate() {
        let kind = (case.dtype, case.storage, case.pattern);
        let (_, data) = match data.take().filter(|(made, _)| *made == kind) {
            Some(same) => data.insert(same),
            None => data.insert((kind, case.data())),
        };
        let rhs = case.rhs();
        let input = Input { device, case, data, rhs: rhs.as_ref() };
        let is_workload = !sweep && number < cases.len();
        for setting in &mut settings {
            setting.run(|report| -> Result<()> {
                for reused in [false, true].into_iter().take(if is_workload { 2 } else { 1 }) {
                    let [ours, floor] =
                        if reused { ["argreduce-plan", "floor-reused"] } else { ["argreduce", "floor"] };
                    report.add(&case.name, ours, ours::time(timer, &input, reused)?);
                    report.add(&case.name, floor, floor::time(timer, &input, reused));
                }
                Ok(())
            })?;
        }
        // The peers take far longer than the rest, so they run on one series of the sweep.
        if with_peers && (is_workload || case.name.contains("/f32/plain/")) {
            peers::time(timer, &input, &mut settings, python.as_mut())?;
        }
    }
    if !sweep {
        for setting in &mut settings {
            setting.run(|report| serving::time(timer, device, &args, report))?;
        }
    }

    let [all, one] = settings;
    println!("{}", device.describe());
    all.report.finish(args.tsv.as_deref())?;
    println!("\nOne thread");
    one.report.finish(args.tsv.as_deref().map(one_thread_path).as_deref())
}

fn one_thread_path(tsv: &Path) -> std::path::PathBuf {
    tsv.with_file_name(format!("{}-one-thread.tsv", tsv.file_stem().unwrap_or_default().display()))
}
