//! Devices and buffers, as a program that uses wgpu itself would make them.

use std::sync::LazyLock;

use argreduce_core::{Element, Layout, Tensor};
use argreduce_wgpu::Wgpu;
use argreduce_wgpu::wgpu::util::{BufferInitDescriptor, DeviceExt};
use argreduce_wgpu::wgpu::{self, BufferUsages};
use libtest_mimic::Failed;

/// The usages of a buffer that is computed on and read back.
pub(crate) const USUAL: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC);

/// A device with `limits` and no feature.
pub(crate) fn open(
    limits: wgpu::Limits,
    memory_budget_thresholds: wgpu::MemoryBudgetThresholds,
) -> Result<(wgpu::Device, wgpu::Queue), Failed> {
    let flags = wgpu::InstanceFlags::empty();
    let instance =
        wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    // `with_env` resets the thresholds.
    let instance = wgpu::InstanceDescriptor { memory_budget_thresholds, ..instance.with_env() };
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    let adapter = pollster::block_on(wgpu::Instance::new(instance).request_adapter(&options))?;
    let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
    Ok(pollster::block_on(adapter.request_device(&descriptor))?)
}

pub(crate) fn with_limits(limits: wgpu::Limits) -> Result<Wgpu, Failed> {
    let (device, queue) = open(limits, Default::default())?;
    Ok(Wgpu::from_device(device, queue)?)
}

/// A device with WebGPU's default limits and no feature. Tests share it, and so its compiled shaders.
pub(crate) fn baseline() -> Result<Wgpu, Failed> {
    static SHARED: LazyLock<Result<Wgpu, Failed>> = LazyLock::new(|| with_limits(wgpu::Limits::defaults()));
    SHARED.clone()
}

pub(crate) fn buffer<T: bytemuck::Pod>(gpu: &Wgpu, elements: &[T], usage: BufferUsages) -> wgpu::Buffer {
    let contents = bytemuck::cast_slice(elements);
    gpu.device().create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
}

/// All that a buffer holds.
pub(crate) fn contents<T: Element>(gpu: &Wgpu, buffer: &wgpu::Buffer) -> Result<Vec<T>, Failed> {
    let whole = Layout::contiguous(&[buffer.size() as usize / size_of::<T>()])?;
    Ok(gpu.view(buffer, whole)?.to_vec()?)
}

pub(crate) fn small_argmax(gpu: &Wgpu) -> argreduce_core::Result<i64> {
    Tensor::from_slice(&[0.5_f32, 2.0, 1.0, 0.0], &[4], gpu)?.argmax(0)?.item()
}

/// Asserts that a call gives an error of some kind, whose message has some words.
macro_rules! assert_error {
    ($call:expr, $kind:pat, $words:expr) => {{
        let error = $call.map(drop).expect_err(stringify!($call));
        assert!(matches!(error, $kind) && error.to_string().contains($words), "{error:?}");
    }};
}
pub(crate) use assert_error;
