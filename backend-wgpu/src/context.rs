//! What the clones of a device share: wgpu's objects, and the pipeline cache.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use argreduce_core::{Error, Result};

use crate::failure::{Loss, Scopes};
use crate::memory::Memory;
use crate::params::{Binding, SPARE_BYTES};
use crate::platform::{Access, Call, Waiter, has_failed};
use crate::shader::Shader;
use crate::sync::lock;

pub(crate) struct Context {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    /// `None` if the device is the caller's.
    pub(crate) adapter: Option<wgpu::Adapter>,
    pub(crate) features: wgpu::Features,
    pub(crate) limits: wgpu::Limits,
    /// Every pipeline has the same bindings.
    pub(crate) layout: wgpu::BindGroupLayout,
    /// Stand-ins for the operands that a dispatch lacks. One buffer can't be bound both ways at once.
    pub(crate) spare_readable: wgpu::Buffer,
    pub(crate) spare_writable: wgpu::Buffer,
    /// Small read-back buffers that are not in use.
    pub(crate) staging: Mutex<Vec<Memory>>,
    pub(crate) waiter: Waiter,
    pub(crate) loss: Loss,
    /// The same adapter with WebGPU's defaults, once a test has asked for it.
    pub(crate) baseline: OnceLock<Option<Arc<Self>>>,
    pipeline_layout: wgpu::PipelineLayout,
    pipelines: Mutex<HashMap<Shader, wgpu::ComputePipeline>>,
}

impl Context {
    pub(crate) fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        adapter: Option<wgpu::Adapter>,
    ) -> Result<Self> {
        let limits = device.limits();
        check_limits(&limits)?;
        let loss = if adapter.is_some() { Loss::watch(&device) } else { Loss::default() };

        let scopes = Scopes::push(&device);
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("argreduce"),
            entries: &Binding::layout(),
        });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some("argreduce"),
            bind_group_layouts: &[Some(&layout)],
            immediate_size: 0,
        });
        let spare = || buffer(&device, Binding::ALL.len() as u64 * SPARE_BYTES, wgpu::BufferUsages::STORAGE);
        let context = Self {
            features: device.features(),
            spare_readable: spare(),
            spare_writable: spare(),
            staging: Mutex::default(),
            baseline: OnceLock::new(),
            pipelines: Mutex::default(),
            waiter: Waiter::default(),
            device,
            queue,
            adapter,
            limits,
            layout,
            pipeline_layout,
            loss,
        };
        // In a browser, the first run reports what failed here.
        Call::default().check(&context.device, &context.loss, scopes, 0)?;
        Ok(context)
    }

    /// Runs, as part of `call`, work that wgpu would answer with a panic if it failed. It allocates about `bytes`.
    pub(crate) fn checked<T>(&self, call: &mut Call, bytes: u64, work: impl FnOnce() -> T) -> Result<T> {
        let scopes = Scopes::push(&self.device);
        let value = work();
        let checked = call.check(&self.device, &self.loss, scopes, bytes);
        if self.loss.is_reported() {
            return Err(self.loss.error());
        }
        checked.map(|()| value)
    }

    pub(crate) fn pipeline(&self, shader: Shader) -> Result<wgpu::ComputePipeline> {
        if let Some(pipeline) = lock(&self.pipelines).get(&shader).filter(|&pipeline| !has_failed(pipeline)) {
            return Ok(pipeline.clone());
        }
        // Not under the lock, which would make threads wait for each other's compiles.
        let mut call = Call::default();
        let pipeline = self.checked(&mut call, 0, || self.compile(shader))?;
        call.note(&pipeline, Access::Overwrite);
        call.end();
        lock(&self.pipelines).insert(shader, pipeline.clone());
        Ok(pipeline)
    }

    fn compile(&self, shader: Shader) -> wgpu::ComputePipeline {
        let label = format!("argreduce {shader:?}");
        let source = shader.source(self.features);
        #[cfg(test)]
        let source = crate::shader::bounds::with_checks(&source);
        let source = wgpu::ShaderSource::Wgsl(source.into());
        // The counter that wgpu adds to each loop would keep drivers from unrolling those over lanes.
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: shader.operator.may_not_end,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(&label), source };
        // SAFETY: bounds checks stay on, and every loop ends: a user's by that counter. Each of ours counts up to a constant or to a length
        // below 2^31, or else consumes some of a finite input on each trip.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&label),
            layout: Some(&self.pipeline_layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }
}

/// Refuses a device that lacks what the shaders take for granted, all of which WebGPU promises.
fn check_limits(limits: &wgpu::Limits) -> Result<()> {
    macro_rules! at_least {
        ($($limit:ident: $needed:expr),* $(,)?) => {$(
            if limits.$limit < $needed {
                return Err(Error::Unsupported(format!(
                    "the wgpu device's {} is {}, but {} is needed", stringify!($limit), limits.$limit, $needed
                )));
            }
        )*};
    }
    at_least! {
        max_storage_buffers_per_shader_stage: 8,
        max_storage_buffer_binding_size: 1 << 16,
        max_buffer_size: 1 << 20,
        max_compute_invocations_per_workgroup: 256,
        max_compute_workgroup_size_x: 256,
        max_compute_workgroup_storage_size: 16_384,
        max_compute_workgroups_per_dimension: 65_535,
    }
    Ok(())
}

pub(crate) fn buffer(device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("argreduce"),
        size,
        usage,
        mapped_at_creation: false,
    })
}
