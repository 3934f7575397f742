//! The cases that sample. Every form of them runs as a plan.

use argreduce::Device;
use harness::{Case, Inputs, Result, STEPS};

use crate::setting::Timings;
use crate::timing::Timer;

pub fn time(timer: Timer, device: &Device, case: &Case, report: &mut Timings) -> Result<()> {
    let (inputs, steps) = (Inputs::new(device, case, 1)?, steps(case));
    for (form, case) in case.forms() {
        let mut job = inputs.job(&case, 1)?;
        let (microseconds, outcome) = timer.time(|| (0..steps).try_for_each(|step| job.run(step)));
        outcome?;
        job.check(&inputs.data)?;
        report.add(&case.name, form, microseconds / steps as f64);
    }
    Ok(())
}

/// How many steps are timed as one. The least time of a single draw would be that of the luckiest.
pub fn steps(case: &Case) -> usize {
    STEPS.div_ceil(case.slices())
}
