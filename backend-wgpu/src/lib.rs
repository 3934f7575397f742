//! The wgpu backend of argreduce: the same answers on any Vulkan, Metal, DX12 or WebGPU device.
//!
//! Programs use it through the `argreduce` crate, with its `wgpu` feature. Start at [`Wgpu`].

// A call goes down through these modules:
//
//   prepare   operators  what to compute, as a shader file and its constants
//             choose     which traversal, and how many threads to a slice, by the numbers in `tuning`
//             shader     the WGSL of the two together, which `context` compiles and caches
//   launch    nest       every operand's loops, cut into pieces that fit a binding
//             launch     the work on those pieces, each a dispatch with its `params`, and its submission
//
// Bytes come and go through `memory`. `failure` catches wgpu's errors, and `platform` has all that differs between native
// wgpu and a browser.

mod backend;
mod choose;
mod context;
mod failure;
mod interop;
mod launch;
mod memory;
mod nest;
mod open;
mod operators;
mod params;
mod platform;
mod shader;
mod signal;
mod tiling;
mod tuning;

use std::fmt;
use std::sync::Arc;

use argreduce_core::Backend;
pub use wgpu;

#[doc(hidden)]
pub use {launch::Kernel, memory::Memory};

/// A wgpu device and its queue. Clones share them, and the pipelines compiled so far.
///
/// Every element type and operation works with WebGPU's default limits and no optional feature, except for
/// those that give an `f64` which is not exact, such as a product or a variance.
///
/// ```no_run
/// use argreduce_core::Tensor;
/// use argreduce_wgpu::Wgpu;
///
/// let device = Wgpu::new()?;
/// let scores = Tensor::from_slice(&[0.5_f32, 2.0, 1.0], &[3], &device)?;
/// assert_eq!(scores.argmax(0)?.item()?, 1);
/// # Ok::<(), argreduce_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Wgpu {
    context: Arc<context::Context>,
    tuning: Arc<tuning::Tuning>,
}

impl fmt::Debug for Wgpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Wgpu").field(&self.describe()).finish()
    }
}
