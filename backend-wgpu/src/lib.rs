//! The wgpu backend of argreduce: the same answers on any Vulkan, Metal, DX12 or WebGPU device.
//!
//! Programs use it through the `argreduce` crate, with its `wgpu` feature. Start at [`Wgpu`]. [`version`] runs a
//! reduction of your own.

// A call goes down through these modules:
//
//   prepare   operation  what to compute: one of the `operators`, and its constants
//             choose     which traversal, and how many threads to a slice, by the numbers in `tuning`
//             shader     the WGSL of the two together, which `context` compiles and caches
//   launch    nest       every operand's loops, cut into pieces that fit a binding
//             launch     the work on those pieces, each a dispatch with its `params`, and its submission
//
// Bytes come and go through `transfer`. `failure` catches wgpu's errors, and `platform` has all that differs between native
// wgpu and a browser.

mod allocate;
mod backend;
mod choose;
mod context;
mod custom;
mod device;
mod failure;
mod interop;
mod launch;
mod memory;
mod nest;
mod open;
mod operation;
mod operators;
mod params;
mod platform;
mod shader;
mod sync;
mod tiling;
mod transfer;
mod traversal;
mod tuning;

pub use custom::version;
pub use device::Wgpu;
pub use wgpu;

#[doc(hidden)]
pub use {launch::Kernel, memory::Memory};
