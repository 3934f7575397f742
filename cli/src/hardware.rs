//! The commands that look at this machine.

use argreduce::Device;
use argreduce_conformance::Suite;
use indicatif::{ProgressBar, ProgressStyle};

use crate::Result;
use crate::args::{BACKENDS, Verify};
use crate::output::{Cell, Format, print, print_table};

pub(crate) fn devices(format: Format) -> Result<()> {
    // Each row has a backend, and one of its devices or, if it is known, the cause of its having none.
    let mut rows = Vec::new();
    for backend in BACKENDS {
        match Device::list(backend) {
            Ok(devices) if devices.is_empty() => rows.push((backend, None, None)),
            Ok(devices) => rows.extend(devices.into_iter().map(|device| (backend, Some(device), None))),
            Err(cause) => rows.push((backend, None, Some(cause.to_string()))),
        }
    }
    if format != Format::Text {
        return print_table(format, &["backend", "device", "error"], rows.len(), &|row| {
            let (backend, device, cause) = &rows[row];
            [Some(*backend), device.as_deref(), cause.as_deref()].map(Cell::text).into()
        });
    }
    print(|to| {
        rows.iter().try_for_each(|row| match row {
            (backend, Some(device), _) => writeln!(to, "{backend}: {device}"),
            (backend, None, None) => writeln!(to, "{backend}: none"),
            (backend, None, Some(cause)) => writeln!(to, "{backend}: none ({cause})"),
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
