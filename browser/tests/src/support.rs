//! Devices and buffers, as a program that uses wgpu itself would make them.

use argreduce::wgpu::wgpu::util::{BufferInitDescriptor, DeviceExt};
use argreduce::wgpu::{Wgpu, wgpu};
use argreduce::{Layout, Tensor};

use crate::Outcome;

/// Its peak is at 1.
pub(crate) const SCORES: [u32; 4] = [5, 20, 10, 0];

pub(crate) async fn adapter() -> Outcome<wgpu::Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    Ok(instance.request_adapter(&Default::default()).await?)
}

/// A device with WebGPU's default limits and no feature.
pub(crate) async fn baseline() -> Outcome<Wgpu> {
    let (device, queue) = adapter().await?.request_device(&Default::default()).await?;
    Ok(Wgpu::from_device(device, queue)?)
}

pub(crate) fn scores(gpu: &Wgpu) -> argreduce::Result<Tensor<u32, Wgpu>> {
    Tensor::from_slice(&SCORES, &[4], gpu)
}

/// The caller's own buffer, holding [`SCORES`].
pub(crate) fn buffer(gpu: &Wgpu) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    let words = SCORES.map(u32::to_ne_bytes);
    gpu.device().create_buffer_init(&BufferInitDescriptor {
        label: None,
        contents: words.as_flattened(),
        usage,
    })
}

/// The layout of all of [`SCORES`].
pub(crate) fn row() -> Layout {
    Layout::contiguous(&[4]).expect("it fits")
}

pub(crate) fn encoder(gpu: &Wgpu) -> wgpu::CommandEncoder {
    gpu.device().create_command_encoder(&Default::default())
}

/// Asserts that a call gives an error of some kind, whose message has some words.
macro_rules! assert_error {
    ($call:expr, $kind:pat, $words:expr) => {{
        let error = $call.map(drop).expect_err(stringify!($call));
        assert!(matches!(error, $kind) && error.to_string().contains($words), "{error:?}");
    }};
}
pub(crate) use assert_error;
