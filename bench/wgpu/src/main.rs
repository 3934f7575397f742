//! The wgpu backend beside the floor and, with `--burn`, burn's reduce kernels.
//!
//! ```text
//! cargo build --release --manifest-path wgpu/burn/Cargo.toml --target-dir target
//! cargo run --release -p bench-wgpu -- [--burn] [--sweep | --random SEED | ..] [--tsv FILE] [PART-OF-A-CASE-NAME ..]
//! ```

mod clock;
mod floor;
mod heater;
mod step;

use std::process::{Command, Stdio};

use argreduce_core::{Backend, DType, Direction};
use argreduce_wgpu::{Wgpu, wgpu};
use harness::{Args, Case, Inputs, Op, Report, Result, Second, Size};
use rayon::prelude::*;

use crate::clock::Clock;
use crate::floor::{Floor, copies};

fn main() -> Result<()> {
    let args = Args::parse(&["--burn"])?.with_iamax(argreduce_wgpu::version(harness::iamax::WGSL_SOURCE));
    let cases = args.cases(Size::Gpu);
    let mut report = Report::default();
    time(&cases, if args.is_sweep() { clock::QUICK } else { clock::CAREFUL }, &mut report)?;
    let peer =
        if args.has("--burn") { burn(&cases, &args).and_then(|tsv| report.add_tsv(&tsv)) } else { Ok(()) };
    report.finish(args.tsv.as_deref()).and(peer)
}

fn time(cases: &[Case], effort: (usize, f64), report: &mut Report) -> Result<()> {
    let gpu = &pollster::block_on(open())?;
    eprintln!("{}, driver {}", gpu.describe(), gpu.device().adapter_info().driver_info);
    let clock = &Clock::new(gpu, effort)?;
    // Several threads can compile shaders at once.
    let planned: Vec<_> = cases.iter().flat_map(Case::forms).collect();
    clock.aside(|| {
        planned.par_iter().with_max_len(1).try_for_each(|(_, case)| harness::plan(gpu, case).map(drop))
    })?;
    clock.warm_up()?;
    let mut floor = Floor::new(gpu, clock, cases)?;

    for group in cases.chunk_by(Case::shares_data) {
        let inputs =
            clock.aside(|| Inputs::new(gpu, &group[0], group.iter().map(copies).max().unwrap_or(1)))?;
        // Freeing memory disturbs the timings that follow, so jobs are kept, a few at a time.
        for some in group.chunks(16) {
            let mut jobs = Vec::new();
            for case in some {
                for (implementation, case) in forms(case) {
                    let mut job = inputs.job(&case, copies(&case))?;
                    let time = clock.time(|encoder, mut runs| {
                        Ok(gpu.record(encoder, || runs.try_for_each(|run| job.run(run)))?)
                    })?;
                    eprintln!("{}\t{implementation}\t{time:.3}\t{}", case.name, job.plan.kernel());
                    report.add(&case.name, implementation, time);
                    jobs.push(job);
                }
                if case.op != Op::Iamax {
                    report.add(&case.name, "floor", floor.time(case)?);
                }
            }
            clock.aside(|| jobs.into_par_iter().try_for_each(|job| job.check(&inputs.data)))?;
        }
    }
    clock.settle()?;
    cases
        .iter()
        .filter(|case| case.name == step::CASE)
        .try_for_each(|case| step::time(gpu, clock, case, report))
}

/// A case's own forms, and others in which it is timed: with `u32` indices as burn writes them, where slices are so short that
/// the output counts, and decoding under a packed mask.
fn forms(case: &Case) -> Vec<(&'static str, Case)> {
    let is_short = case.op == Op::Arg(Direction::Max) && case.reduced_len() < 200 && !case.name.contains('/');
    let narrow = is_short.then(|| ("argreduce-u32", Case { output: DType::U32, ..case.clone() }));
    let masked = case
        .name
        .starts_with("decode")
        .then(|| ("argreduce-bits", Case { second: Second::Bits, ..case.clone() }));
    case.forms().into_iter().chain(narrow).chain(masked).collect()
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
