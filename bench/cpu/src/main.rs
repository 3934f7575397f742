//! Times the CPU backend, the floor and the peers, on all threads and on one.
//!
//! `argreduce` is a one-shot call, which allocates its output as every peer does, and `floor` allocates too.
//! `argreduce-plan` and `floor-reused` write to memory that they have written before. `argreduce-fast` is the plain sum.
//! Sampling is timed only as a plan. `argreduce-argmax` is our argmax of the same view.
//!
//! | Flag | Effect |
//! |---|---|
//! | `--avx2` | Keeps our code and the floor to AVX2 where there is AVX-512. The peers still use that. |
//! | `--one-thread`, `--all-threads` | Only that setting. The peers that have no threads belong to the first. |
//! | `--no-peers` | Only our code and the floor |
//! | `--no-variations` | Leaves out the cases on awkward data, size and strides |
//! | `--quick` | A fifth of the time for each timing, as in the sweep |
//! | `--rounds N` | Goes through all cases N times and keeps each least time, for a machine that others share |
//!
//! Each timing also goes to standard error as it is made.

mod floor;
mod huge_pages;
mod ours;
mod peers;
mod sampling;
mod serving;
mod setting;
mod timing;

use std::path::Path;

use argreduce::{Backend, Device, Element, View};
use harness::{Args, Case, Data, Result, Size};

use crate::peers::python::Python;
use crate::setting::Setting;
use crate::timing::Timer;

/// A case and its data.
struct Input<'a> {
    device: &'a Device,
    case: &'a Case,
    data: &'a Data,
    second: Option<&'a Data>,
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
    let args =
        Args::parse(&["--avx2", "--no-peers", "--quick", "--rounds", "--one-thread", "--all-threads"])?;
    let (sweep, with_peers) = (args.is_sweep(), !args.has("--no-peers"));
    let timer = Timer::new(sweep || args.has("--quick"));
    let device = &device(args.has("--avx2"));
    let mut all = (!args.has("--one-thread")).then(Setting::all_threads);
    let mut one = (!args.has("--all-threads")).then(Setting::one_thread).transpose()?;
    let most_threads = if all.is_some() { rayon::current_num_threads() } else { 1 };
    let mut python = if with_peers { Python::start(most_threads)? } else { None };

    let (rounds, cases) = (args.rounds.map_or(1, usize::from), args.cases(Size::Cpu));
    let mut data = None;
    for case in std::iter::repeat_n(&cases, rounds).flatten() {
        let kind = (case.dtype, case.storage, case.pattern);
        let (_, data) = match data.take().filter(|(made, _)| *made == kind) {
            Some(same) => data.insert(same),
            None => data.insert((kind, case.data())),
        };
        let second = case.second();
        let input = Input { device, case, data, second: second.as_ref() };
        let is_workload = !case.name.contains('/');
        let timer = timer.for_case(case);
        for setting in all.iter_mut().chain(&mut one) {
            setting.run(|report| -> Result<()> {
                if case.draw().is_some() {
                    let floor_time = report.floor.time(timer, &input, true);
                    report.add(&case.name, "floor", floor_time);
                    return sampling::time(timer, device, case, report);
                }
                for reused in [false, true].into_iter().take(if is_workload { 2 } else { 1 }) {
                    let [ours, floor] =
                        if reused { ["argreduce-plan", "floor-reused"] } else { ["argreduce", "floor"] };
                    report.add(&case.name, ours, ours::time(timer, &input, reused)?);
                    let floor_time = report.floor.time(timer, &input, reused);
                    report.add(&case.name, floor, floor_time);
                }
                for (form, case) in &case.forms()[1..] {
                    report.add(&case.name, form, ours::time(timer, &Input { case, ..input }, false)?);
                }
                Ok(())
            })?;
        }
        // The peers take far longer than the rest, so they run on one series of the sweep.
        if with_peers && (is_workload || peers::is_view(case) || case.name.contains("/f32/plain/")) {
            peers::time(timer, &input, [all.as_mut(), one.as_mut()], python.as_mut())?;
        }
    }
    for _ in 0..if sweep || args.picks_kinds() { 0 } else { rounds } {
        for setting in all.iter_mut().chain(&mut one) {
            setting.run(|report| serving::time(timer, device, &args, report))?;
        }
    }

    println!("{}", device.describe());
    let mut tsv = args.tsv;
    if let Some(all) = all {
        all.finish(tsv.as_deref())?;
        tsv = tsv.as_deref().map(one_thread_path);
    }
    one.map_or(Ok(()), |one| one.finish(tsv.as_deref()))
}

/// Where the timings of one thread go, if `tsv` has those of all threads.
fn one_thread_path(tsv: &Path) -> std::path::PathBuf {
    tsv.with_file_name(format!("{}-one-thread.tsv", tsv.file_stem().unwrap_or_default().display()))
}
