//! What only CUDA has: streams, the caller's memory and graphs. The answers themselves are the conformance
//! suite's job. Without a GPU these tests are ignored, unless `ARGREDUCE_REQUIRE` names `cuda`.
//!
//! This program reads no file, so it can be copied to a machine that has the GPU.

mod endurance;
mod foreign;
mod graphs;
mod guest;

use argreduce_core::{Backend, Error, Result};
use argreduce_cuda::Cuda;
use libtest_mimic::{Arguments, Trial};

type Outcome = Result<(), Box<dyn std::error::Error>>;
type Test = (&'static str, fn(&Cuda) -> Outcome);

/// Lists functions as [`Test`]s.
macro_rules! tests {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}
use tests;

fn main() {
    let required = std::env::var("ARGREDUCE_REQUIRE").unwrap_or_default();
    let ignored = matches!(Cuda::new(0), Err(Error::Unavailable(_)))
        && !required.split(',').any(|name| name.trim() == "cuda");
    let mut trials = vec![Trial::test("an_absent_device_is_an_error", || {
        assert!(matches!(Cuda::new(usize::MAX), Err(Error::Unavailable(_))));
        Ok(())
    })];
    for (group, tests) in [
        ("foreign", foreign::TESTS),
        ("graphs", graphs::TESTS),
        ("guest", guest::TESTS),
        ("endurance", endurance::TESTS),
    ] {
        for &(name, test) in tests {
            let trial = Trial::test(format!("{group}::{name}"), move || Ok(test(&Cuda::new(0)?)?));
            trials.push(trial.with_ignored_flag(ignored));
        }
    }
    // Some tests watch or use up the GPU's free memory.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit();
}

/// Rows of zeros, each with a one at its peak.
fn peaked(peaks: &[usize], len: usize) -> Vec<f32> {
    let mut rows = vec![0.0; peaks.len() * len];
    peaks.iter().enumerate().for_each(|(row, peak)| rows[row * len + peak] = 1.0);
    rows
}

/// A number below `bound` that looks unrelated to `seed`.
fn scattered(seed: usize, bound: usize) -> usize {
    ((seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) as usize % bound
}

/// The GPU's free bytes, once the stream is idle.
fn free_memory(cuda: &Cuda) -> Result<usize> {
    cuda.synchronize()?;
    Ok(cuda.stream().context().mem_get_info().expect("the context is live").0)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(message.contains(cause), "{message:?} doesn't say {cause:?}");
}
