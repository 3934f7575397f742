//! The CPU backend of argreduce: rayon, and SIMD that is picked at run time.
//!
//! Programs use the `argreduce` crate, which re-exports this one as `argreduce::cpu`. It has the device,
//! [`Cpu`], and [`argmax`], [`argmin`] and [`argbest`] for plain slices.
//
// A reduction is an `operator` over one of the ways to `traverse` an input. Those cut the work into leaves
// for the kernels in `simd`, which alone are compiled for each instruction set and width.

mod device;
mod elementwise;
mod kernel;
mod memory;
mod operand;
mod operator;
mod scratch;
mod search;
mod selection;
mod simd;
mod slice;
mod threads;
mod topk;
mod traverse;
mod tuning;

pub use device::Cpu;
pub use kernel::Kernel;
pub use memory::{Buffer, Handle};
pub use slice::{argbest, argmax, argmin};
