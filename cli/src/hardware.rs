//! The commands that look at this machine.

use argreduce::Device;
use argreduce_conformance::Suite;
use indicatif::{ProgressBar, ProgressStyle};

use crate::Result;
use crate::args::{BACKENDS, Verify};
use crate::output::print;

pub(crate) fn devices() -> Result<()> {
    print(|to| {
        BACKENDS.iter().try_for_each(|backend| match Device::list(backend).as_deref() {
            Ok([]) => writeln!(to, "{backend}: none"),
            Ok(devices) => devices.iter().try_for_each(|device| writeln!(to, "{backend}: {device}")),
            Err(cause) => writeln!(to, "{backend}: none ({cause})"),
        })
    })
}

pub(crate) fn verify(&Verify { ref backend, cases, seed, ref only }: &Verify) -> Result<()> {
    let device = Device::open(backend)?;
    // The bar hides itself unless standard error is a terminal.
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} cases, {elapsed}")?);
    let suite = Suite::new(&device).all().cases(cases).seed(seed).only(only.as_deref().unwrap_or_default());
    let suite = suite.giants(true).progress(|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    });
    let outcome = suite.run();
    bar.finish_and_clear();
    print(|to| match &outcome {
        Ok(report) => writeln!(to, "{report}"),
        Err(failure) => writeln!(to, "{failure}"),
    })?;
    outcome.map(drop).map_err(|_| {
        let only = only.as_ref().map_or(String::new(), |text| format!(" --only {text:?}"));
        format!(
            "a case failed; to repeat it: argreduce verify --backend {backend} --cases {cases} --seed {seed}{only}"
        )
        .into()
    })
}
