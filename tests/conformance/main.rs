//! The library on every backend. One that is absent is ignored, unless `ARGREDUCE_REQUIRE` names it.
//!
//! This program reads no file, so it can be copied to a machine that has the GPU.

mod allocations;
mod api;
mod custom;
mod errors;
mod exclusions;
mod gathers;
mod plans;
mod sampling;
mod shards;
mod statistics;
mod sums;
mod tensors;
mod threads;
mod totals;

use argreduce::{Device, Error, Result};
use argreduce_conformance::Suite;
use libtest_mimic::{Arguments, Failed, Trial};

type Test = (&'static str, fn(&Device) -> Result<()>);

/// Lists functions as [`Test`]s.
macro_rules! tests {
    ($($test:path),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
use tests;

type Choose = fn(Suite<'_, Device>) -> Suite<'_, Device>;

const FAMILIES: [(&str, Choose); 6] = [
    ("arg", |suite| suite.arg()),
    ("topk", |suite| suite.topk()),
    ("reduce", |suite| suite.reduce()),
    ("elementwise", |suite| suite.elementwise()),
    ("gather", |suite| suite.gather()),
    ("sample", |suite| suite.sample()),
];

fn main() {
    let required = std::env::var("ARGREDUCE_REQUIRE").unwrap_or_default();
    let mut trials = Vec::new();
    for backend in ["cpu", "cuda", "wgpu"] {
        let device = Device::open(backend);
        let ignored = matches!(device, Err(Error::Unavailable(_)))
            && !required.split(',').any(|name| name.trim() == backend);
        let own: &[Test] = match backend {
            "cpu" => tests![
                allocations::none_on_one_thread,
                allocations::none_kept_by_a_million_calls,
                threads::change_no_bit,
                custom::faulty_merges_are_reported,
                api::host_views,
                tensors::host_bytes
            ],
            "cuda" => tests![
                allocations::none_in_a_run,
                custom::cuda_errors,
                errors::foreign_devices,
                sampling::in_a_graph
            ],
            _ => tests![custom::wgsl_errors, errors::foreign_devices],
        };
        for &(name, test) in [
            api::TESTS,
            custom::TESTS,
            errors::TESTS,
            exclusions::TESTS,
            gathers::TESTS,
            plans::TESTS,
            sampling::TESTS,
            shards::TESTS,
            statistics::TESTS,
            sums::TESTS,
            tensors::TESTS,
            totals::TESTS,
            own,
        ]
        .into_iter()
        .flatten()
        {
            let device = device.clone();
            let trial = Trial::test(format!("{backend}::{name}"), move || Ok(test(&device?)?));
            trials.push(trial.with_ignored_flag(ignored));
        }
        for (name, choose) in FAMILIES {
            let device = device.clone();
            let trial =
                Trial::test(format!("{backend}::suite::{name}"), move || suite(backend, &device?, choose));
            trials.push(trial.with_ignored_flag(ignored));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Holds the CPU to the oracle, and every other backend to the CPU.
fn suite(backend: &str, device: &Device, choose: Choose) -> Result<(), Failed> {
    let cpu = Device::cpu();
    // wgpu often runs on a software adapter, where compiling the shaders takes most of the time.
    let usual = if backend == "wgpu" { setting("ARGREDUCE_WGPU_CASES", 30)? } else { 700 };
    let cases = setting("ARGREDUCE_CASES", usual)?;
    let suite = choose(Suite::new(device)).cases(cases).seed(setting("ARGREDUCE_SEED", 0)?);
    let suite =
        suite.giants(setting("ARGREDUCE_GIANTS", true)?).only(&setting("ARGREDUCE_ONLY", String::new())?);
    let report = if backend == "cpu" { suite.run() } else { suite.against(&cpu).run() }?;
    println!("{report}");
    Ok(())
}

fn setting<T: std::str::FromStr>(name: &str, default: T) -> Result<T, String> {
    let Ok(text) = std::env::var(name) else { return Ok(default) };
    text.parse().map_err(|_| format!("{name} can't be {text:?}"))
}
