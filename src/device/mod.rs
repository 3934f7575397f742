//! Choosing a device at run time.

mod forward;

use crate::{Error, Result};

/// Any of the backends that are enabled. It is itself a [`Backend`](crate::Backend), and cheap to clone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Device {
    /// The host's cores.
    #[cfg(feature = "cpu")]
    Cpu(crate::cpu::Cpu),
    /// A stream of an NVIDIA GPU.
    #[cfg(feature = "cuda")]
    Cuda(crate::cuda::Cuda),
    /// A Vulkan, Metal, DX12 or WebGPU device.
    #[cfg(feature = "wgpu")]
    Wgpu(crate::wgpu::Wgpu),
}

const OVERRIDE: &str = "ARGREDUCE_DEVICE";

/// Evaluates `$enabled` if the cargo feature is on, and is an error that names the feature if not.
macro_rules! with_feature {
    ($feature:literal, $enabled:expr) => {{
        #[cfg(feature = $feature)]
        let result = $enabled;
        #[cfg(not(feature = $feature))]
        let result = Err(Error::Unavailable(
            concat!("argreduce was built without its `", $feature, "` feature").into(),
        ));
        result
    }};
}

impl Device {
    /// The fastest device there is: CUDA, else a hardware wgpu adapter, else the CPU.
    ///
    /// The environment variable `ARGREDUCE_DEVICE` overrides the choice with a name for
    /// [`open`](Self::open). Naming a device that is absent is an error.
    pub fn best() -> Result<Self> {
        match named_by_environment() {
            Some(name) => Self::open(&name).map_err(blame_environment),
            None => Self::cuda(0)
                .or_else(|_| with_feature!("wgpu", crate::wgpu::Wgpu::hardware().map(Self::Wgpu)))
                .or_else(|_| Self::open("cpu")),
        }
    }

    /// [`best`](Self::best) for where nothing may block, such as a browser.
    pub async fn best_async() -> Result<Self> {
        match named_by_environment().as_deref() {
            Some("wgpu") => Self::wgpu_async().await.map_err(blame_environment),
            Some(_) => Self::best(),
            None => match Self::cuda(0) {
                Ok(device) => Ok(device),
                Err(_) => with_feature!("wgpu", crate::wgpu::Wgpu::hardware_async().await.map(Self::Wgpu))
                    .or_else(|_| Self::open("cpu")),
            },
        }
    }

    /// The host's cores, through the current rayon pool.
    #[cfg(feature = "cpu")]
    #[inline]
    pub fn cpu() -> Self {
        Self::Cpu(crate::cpu::Cpu::new())
    }

    /// A new stream on the NVIDIA GPU with this number. Clone the device to share tensors between threads.
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    pub fn cuda(ordinal: usize) -> Result<Self> {
        with_feature!("cuda", crate::cuda::Cuda::new(ordinal).map(Self::Cuda))
    }

    /// A new device on the best wgpu adapter, which may be a software one.
    pub fn wgpu() -> Result<Self> {
        with_feature!("wgpu", crate::wgpu::Wgpu::new().map(Self::Wgpu))
    }

    /// [`wgpu`](Self::wgpu) for where nothing may block, such as a browser.
    pub async fn wgpu_async() -> Result<Self> {
        with_feature!("wgpu", crate::wgpu::Wgpu::new_async().await.map(Self::Wgpu))
    }

    /// The first device of the backend named `cpu`, `cuda` or `wgpu`.
    pub fn open(backend: &str) -> Result<Self> {
        match backend {
            "cpu" => with_feature!("cpu", Ok(Self::cpu())),
            "cuda" => Self::cuda(0),
            "wgpu" => Self::wgpu(),
            _ => Err(unknown(backend)),
        }
    }

    /// One line for each device of the backend named `cpu`, `cuda` or `wgpu`.
    #[cfg(not(target_family = "wasm"))]
    pub fn list(backend: &str) -> Result<Vec<String>> {
        match backend {
            "cpu" => with_feature!("cpu", Ok(vec![crate::Backend::describe(&Self::cpu())])),
            "cuda" => with_feature!("cuda", crate::cuda::Cuda::devices()),
            "wgpu" => with_feature!("wgpu", Ok(crate::wgpu::Wgpu::adapters())),
            _ => Err(unknown(backend)),
        }
    }
}

fn named_by_environment() -> Option<String> {
    std::env::var_os(OVERRIDE).filter(|name| !name.is_empty()).map(|name| name.to_string_lossy().into_owned())
}

fn blame_environment(error: Error) -> Error {
    Error::Unavailable(format!("the device that {OVERRIDE} names can't be used: {error}"))
}

fn unknown(backend: &str) -> Error {
    Error::InvalidArgument(format!("there is no backend {backend:?}; there are cpu, cuda and wgpu"))
}
