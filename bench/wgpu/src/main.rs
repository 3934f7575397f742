//! The wgpu backend beside the floor and, with `--burn`, burn's reduce kernels.
//!
//! ```text
//! cargo build --release --manifest-path wgpu/burn/Cargo.toml --target-dir target
//! cargo run --release -p bench-wgpu -- [--burn] [--sweep] [--tsv FILE] [PART-OF-A-CASE-NAME ..]
//! ```

mod clock;
mod floor;
mod heater;
mod inputs;
mod ours;
mod step;

use std::process::{Command, Stdio};

use argreduce_core::Backend;
use argreduce_wgpu::{Wgpu, wgpu};
use harness::{Args, Case, Report, Result, Size, check};
use rayon::prelude::*;

use crate::clock::Clock;
use crate::floor::Floor;
use crate::inputs::{Bytes, Inputs, can_share};
use crate::ours::{Bench, answer_size, elements};

fn main() -> Result<()> {
    let args = Args::parse(&["--burn"])?;
    let cases = args.cases(Size::Gpu);
    let mut report = Report::default();
    time(&cases, if args.has("--sweep") { clock::QUICK } else { clock::CAREFUL }, &mut report)?;
    let peer =
        if args.has("--burn") { burn(&cases, &args).and_then(|tsv| report.add_tsv(&tsv)) } else { Ok(()) };
    report.finish(args.tsv.as_deref()).and(peer)
}

fn time(cases: &[Case], effort: (usize, f64), report: &mut Report) -> Result<()> {
    let gpu = &pollster::block_on(open())?;
    eprintln!("{}, driver {}", gpu.describe(), gpu.device().adapter_info().driver_info);
    let size = cases.iter().map(answer_size).max().ok_or("no case has such a name")?;
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    let mapped = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    let (mapped, output) = (&gpu.device().create_buffer(&mapped), &Bytes::zeros(&[size as usize], gpu)?);
    let clock = &Clock::new(gpu, effort)?;
    let bench = Bench { gpu, clock, output, mapped };
    clock.aside(|| cases.par_iter().with_max_len(1).try_for_each(|case| bench.compile(case)))?;
    clock.warm_up()?;
    let mut floor = Floor::new(&bench, cases)?;

    // Cases run in groups that share their data, and are reported in their own order.
    let mut timings = vec![Vec::new(); cases.len()];
    while let Some(first) = timings.iter().position(Vec::is_empty) {
        let (numbers, group): (Vec<_>, Vec<_>) =
            cases.iter().enumerate().filter(|(_, case)| can_share(case, &cases[first])).unzip();
        let mut inputs = clock.aside(|| Inputs::new(gpu, &group))?;
        let mut unchecked = Vec::new();
        for (number, case) in numbers.into_iter().zip(group) {
            let (copies, timings) = (inputs.of(case, clock)?, &mut timings[number]);
            let (time, answer) = bench.time(case, &inputs.data, &copies)?;
            unchecked.extend(answer.map(|answer| (case, answer)));
            timings.push(("argreduce", time));
            timings.push(("floor", floor.time(case)?));
            timings.extend(bench.time_u32(case, &inputs.data, &copies)?.map(|time| ("argreduce-u32", time)));
            if case.name.starts_with("decode") {
                timings.push(("argreduce-bits", bench.time_masked(case, &inputs.data, &copies)?));
            }
            eprintln!("{}: {timings:.3?}", case.name);
        }
        let judge =
            |(case, answer): &(&Case, Vec<u8>)| check(case, &inputs.data, None, &elements(case, answer));
        clock.aside(|| unchecked.par_iter().try_for_each(judge))?;
    }
    for (case, timings) in cases.iter().zip(timings) {
        timings.into_iter().for_each(|(implementation, time)| report.add(&case.name, implementation, time));
    }
    clock.settle()?;
    cases
        .iter()
        .filter(|case| case.name == step::CASE)
        .try_for_each(|case| step::time(gpu, clock, case, report))
}

/// The best adapter, as [`Wgpu::new`] opens it, but with timestamps.
async fn open() -> Result<Wgpu> {
    use wgpu::Features as F;
    let flags = wgpu::InstanceFlags::empty();
    let instance =
        wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = wgpu::Instance::new(instance.with_env()).request_adapter(&options).await?;
    let required_features =
        F::TIMESTAMP_QUERY | adapter.features() & (F::SUBGROUP | F::SHADER_INT64 | F::SHADER_F64);
    let descriptor =
        wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = adapter.request_device(&descriptor).await?;
    Ok(Wgpu::from_device(device, queue)?)
}

/// The timings of the program that is built beside this one. Of the sweep it takes the plain `f32` points.
fn burn(cases: &[Case], args: &Args) -> Result<String> {
    let program = std::env::current_exe()?.with_file_name("bench-burn");
    let names = cases
        .iter()
        .map(|case| &case.name)
        .filter(|name| !name.contains('/') || name.contains("/f32/plain/"));
    let mut command = Command::new(&program);
    command.args(args.has("--sweep").then_some("--sweep")).args(names).stderr(Stdio::inherit());
    let output = command.output().map_err(|error| format!("{}: {error}", program.display()))?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err("bench-burn failed".into())
    }
}
