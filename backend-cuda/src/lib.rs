//! The CUDA backend of argreduce. It needs the NVIDIA driver (r525 or later) at run time and a GPU from
//! `sm_75` up, and no toolkit.
//!
//! A [`Cuda`] is one stream. It can be the caller's own ([`Cuda::from_stream`]), work on the caller's memory
//! ([`Cuda::view`]), and record runs into a [`Graph`] ([`Cuda::capture`]). [`version`] runs a reduction of your own.

mod archive;
mod backend;
mod choose;
mod context;
mod custom;
mod device;
mod driver;
mod graph;
mod interop;
mod kernel;
mod launch;
mod memory;
mod modules;
mod nvrtc;
mod operators;
mod params;
mod pool;
mod queue;
mod tiling;
mod tuning;
mod visit;

pub use cudarc;
pub use custom::version;
pub use device::Cuda;
pub use graph::Graph;
pub use interop::{CudaMemory, Holds};
#[doc(hidden)]
pub use kernel::Kernel;
#[doc(hidden)]
pub use memory::{Buffer, Handle};
