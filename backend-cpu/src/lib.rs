//! The CPU backend of argreduce: rayon, and SIMD that is picked at run time.
//!
//! Programs use the `argreduce` crate, which re-exports this one as `argreduce::cpu`. It has the device,
//! [`Cpu`], and [`argmax`], [`argmin`] and [`argbest`] for plain slices. [`version`] runs a reduction of your own.
//
// A reduction is one of the `operators`, over one of the `traversals`. Those cut the work into leaves for the loops in
// `operators/loops`, which alone are compiled for each operator, instruction set and width.
//
// A module uses only those to its right:
//
//   device, slice, launch, choose, traversals, sampling, topk, operators, threads, memory, simd, tuning

mod choose;
mod device;
mod launch;
mod memory;
mod operators;
mod sampling;
mod simd;
mod slice;
mod threads;
mod topk;
mod traversals;
mod tuning;

pub use choose::Kernel;
pub use device::Cpu;
pub use memory::buffer::{Buffer, Handle};
pub use operators::custom::version;
pub use slice::{argbest, argmax, argmin};
