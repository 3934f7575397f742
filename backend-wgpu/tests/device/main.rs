//! What is the wgpu backend's own, on the best adapter. Without one these tests are ignored, unless
//! `ARGREDUCE_REQUIRE` names `wgpu`.

mod failures;
mod interop;
mod limits;
mod memory;
#[cfg(target_os = "linux")]
mod starved;
mod sums;
mod support;

use argreduce_core::Error;
use argreduce_wgpu::Wgpu;
use libtest_mimic::{Arguments, Failed, Trial};

type Outcome = Result<(), Failed>;
type Test = (&'static str, fn() -> Outcome);

/// Lists the functions of a module as [`Test`]s.
macro_rules! tests {
    ($($test:ident),* $(,)?) => { &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*] };
}
use tests;

fn main() {
    let required = std::env::var("ARGREDUCE_REQUIRE").unwrap_or_default();
    let ignored = matches!(Wgpu::new(), Err(Error::Unavailable(_)))
        && !required.split(',').any(|name| name.trim() == "wgpu");
    let trial = |&(name, test): &Test| Trial::test(name.trim_start_matches("device::"), test);
    let tests =
        [limits::TESTS, interop::TESTS, failures::TESTS, memory::TESTS, sums::TESTS].into_iter().flatten();
    let mut trials: Vec<_> = tests.map(|test| trial(test).with_ignored_flag(ignored)).collect();
    trials.push(trial(&memory::EXHAUSTION).with_ignored_flag(!memory::has_a_budget()));
    #[cfg(target_os = "linux")]
    trials.push(trial(&starved::TEST).with_ignored_flag(!starved::can_run()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
