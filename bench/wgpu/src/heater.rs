//! Keeping the GPU at its full clock rate.
//!
//! A Vulkan driver lowers the rate while the GPU is mostly idle, as when data is being made, and short timings don't
//! raise it again. On an H100 that made kernels up to four times slower.

use argreduce_core::{Backend, Tensor};
use argreduce_wgpu::{Wgpu, wgpu};
use harness::Result;

pub struct Heater {
    gpu: Wgpu,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
}

impl Heater {
    pub fn new(gpu: &Wgpu) -> Result<Self> {
        let pipeline = gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("heater"),
            layout: None,
            module: &gpu.device().create_shader_module(wgpu::include_wgsl!("heater.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let word = Tensor::<u32, _>::zeros(&[1], gpu)?;
        let bindings = gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("heater"),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: Wgpu::buffer(&word).as_entire_binding(),
            }],
        });
        Ok(Self { gpu: gpu.clone(), pipeline, bindings })
    }

    /// Records a fixed amount of work.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }

    /// Keeps the GPU busy while the host does `work`, which must not time anything.
    pub fn during<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        std::thread::scope(|scope| {
            let worker = scope.spawn(work);
            while !worker.is_finished() {
                let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
                (0..8).for_each(|_| self.encode(&mut encoder));
                self.gpu.queue().submit([encoder.finish()]);
                self.gpu.synchronize()?;
            }
            worker.join().map_err(|_| "a thread panicked")?
        })
    }
}
