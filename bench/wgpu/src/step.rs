//! One decode step by the host's clock: from the call to the token on the host.

use std::time::Instant;

use argreduce_core::{ArgPlan, Tensor};
use argreduce_wgpu::{Wgpu, wgpu};
use harness::{Case, Report, Result, check};

use crate::clock::{Clock, median};

pub const CASE: &str = "decode-1-f32";

pub fn time(gpu: &Wgpu, clock: &Clock, case: &Case, report: &mut Report) -> Result<()> {
    let data = case.data();
    let logits = Tensor::<f32, _>::from_bytes(data.bytes(), case.layout.shape(), gpu)?;
    let plan = ArgPlan::<f32, i64, _>::argmax(gpu, logits.layout(), case.arg_options())?;
    let (mut token, mut workspace) = (Tensor::zeros(plan.output_shape(), gpu)?, plan.workspace()?);
    let mut measure = |implementation: &str, step: &mut dyn FnMut() -> Result<i64>| -> Result<()> {
        let expected = step()?;
        check(case, &data, None, &|_| expected as u64)?;
        clock.warm_up()?;
        let timed = |_| {
            let start = Instant::now();
            if step()? == expected {
                Ok(start.elapsed().as_secs_f64() * 1e6)
            } else {
                Err("the token changed".into())
            }
        };
        report.add(
            &format!("step/{CASE}"),
            implementation,
            median((0..500).map(timed).collect::<Result<_>>()?),
        );
        Ok(())
    };

    measure("argreduce-two-submits", &mut || {
        plan.run(&logits, &mut token.view_mut()?, &mut workspace)?;
        Ok(token.item()?)
    })?;

    // An engine with an encoder of its own needs one submission, not two.
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    let staging = gpu.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 8,
        usage,
        mapped_at_creation: false,
    });
    measure("argreduce", &mut || {
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        gpu.record(&mut encoder, || plan.run(&logits, &mut token.view_mut()?, &mut workspace))?;
        encoder.copy_buffer_to_buffer(Wgpu::buffer(&token), 0, &staging, 0, 8);
        gpu.queue().submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., drop);
        // Polling is quicker than being woken.
        while !gpu.device().poll(wgpu::PollType::Poll)?.is_queue_empty() {}
        let index = bytemuck::pod_read_unaligned(&staging.get_mapped_range(..)?);
        staging.unmap();
        Ok(index)
    })
}
