//! The conformance suite.

use argreduce::Device;
use argreduce::wgpu::{Wgpu, wgpu};
use argreduce_conformance::Suite;

use crate::Outcome;
use crate::support::{adapter, baseline};

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// The adapter's own limits, with subgroups.
    Subgroups,
    /// WebGPU's default limits, and no feature.
    Defaults,
    Cpu,
}

pub(crate) const TARGETS: [(&str, Target); 3] = [
    ("suite::subgroups", Target::Subgroups),
    ("suite::defaults", Target::Defaults),
    ("suite::cpu", Target::Cpu),
];

pub(crate) async fn run(target: Target, cases: usize, seed: u64) -> Outcome<String> {
    let device = match target {
        Target::Subgroups => {
            let adapter = adapter().await?;
            let descriptor = wgpu::DeviceDescriptor {
                required_features: wgpu::Features::SUBGROUP,
                required_limits: adapter.limits(),
                ..Default::default()
            };
            let (device, queue) = adapter.request_device(&descriptor).await?;
            Wgpu::from_device(device, queue)?.into()
        }
        Target::Defaults => baseline().await?.into(),
        Target::Cpu => Device::cpu(),
    };
    // Each target gets other cases.
    let suite = Suite::new(&device).all().cases(cases).seed(seed.wrapping_add(target as u64));
    Ok(suite.run_async().await?.to_string())
}
