//! Finding an adapter and opening a device on it.

use argreduce_core::{Error, Result};
use wgpu::Features;

use crate::Wgpu;
use crate::context::Context;
use crate::failure::one_line;

/// The optional features that are used where the adapter has them.
const USEFUL: Features = Features::SHADER_INT64.union(Features::SHADER_F64);

impl Wgpu {
    /// Opens the best adapter, which may be a software one such as lavapipe.
    ///
    /// wgpu's `WGPU_BACKEND` environment variable narrows the choice. In a browser, use
    /// [`new_async`](Self::new_async).
    pub fn new() -> Result<Self> {
        block_on(Self::new_async())
    }

    /// [`new`](Self::new) for where nothing may block.
    pub async fn new_async() -> Result<Self> {
        Self::on(best_adapter().await?).await
    }

    /// Opens the best adapter that is a real GPU, or gives [`Error::Unavailable`].
    pub fn hardware() -> Result<Self> {
        block_on(Self::hardware_async())
    }

    /// [`hardware`](Self::hardware) for where nothing may block.
    pub async fn hardware_async() -> Result<Self> {
        let adapter = best_adapter().await?;
        let info = adapter.get_info();
        if info.device_type == wgpu::DeviceType::Cpu {
            return Err(Error::Unavailable(format!("wgpu has only a software adapter, {}", name(&info))));
        }
        Self::on(adapter).await
    }

    /// One line for each adapter.
    #[cfg(not(target_family = "wasm"))]
    pub fn adapters() -> Vec<String> {
        let Ok(instance) = instance() else { return Vec::new() };
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        adapters.iter().map(|adapter| describe(&adapter.get_info())).collect()
    }

    async fn on(adapter: wgpu::Adapter) -> Result<Self> {
        let (features, limits) = (adapter.features() & USEFUL, adapter.limits());
        Self::open(adapter, features, limits).await
    }

    pub(crate) async fn open(
        adapter: wgpu::Adapter,
        features: Features,
        limits: wgpu::Limits,
    ) -> Result<Self> {
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("argreduce"),
            required_features: features,
            required_limits: limits,
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await.map_err(|error| {
            Error::Unavailable(format!("wgpu can't open {}: {}", name(&adapter.get_info()), one_line(&error)))
        })?;
        Context::new(device, queue, Some(adapter)).map(Self::of)
    }
}

fn instance() -> Result<wgpu::Instance> {
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Err(Error::Unavailable("wgpu has no backend for this platform".into()));
    }
    // A debug build of the caller's is no reason to load validation layers.
    let descriptor = wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    Ok(wgpu::Instance::new(descriptor.with_env()))
}

async fn best_adapter() -> Result<wgpu::Adapter> {
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    let adapter = instance()?.request_adapter(&options).await;
    adapter.map_err(|error| Error::Unavailable(format!("wgpu found no adapter: {}", one_line(&error))))
}

pub(crate) fn describe(info: &wgpu::AdapterInfo) -> String {
    let software = if info.device_type == wgpu::DeviceType::Cpu { ", software" } else { "" };
    format!("{} (wgpu on {:?}{software})", name(info), info.backend)
}

/// A browser may keep the name to itself.
fn name(info: &wgpu::AdapterInfo) -> &str {
    if info.name.is_empty() { "an unnamed adapter" } else { &info.name }
}

/// Waits for `future`, except in a browser, where waiting would keep it from ever finishing.
pub(crate) fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    if cfg!(target_family = "wasm") {
        return Err(Error::Unsupported("a browser can't block; use the `_async` form of this call".into()));
    }
    pollster::block_on(future)
}
