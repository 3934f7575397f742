//! DLPack, the protocol by which array libraries lend each other memory.
//!
//! A producer wraps a description of its array in a *capsule*, which keeps the memory alive. `import` reads the
//! capsules of others, `export` makes ours, and `abi` has the structures inside them.

mod abi;
mod export;
mod import;

use std::fmt;

use argreduce_core::{DType, Layout};

pub(crate) use abi::{dtype_name, dtype_named};
pub(crate) use export::Array;
pub(crate) use import::{Borrowed, relabel_as_bfloat16};

/// Whose memory an array is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Cpu,
    /// The GPU with this number.
    Cuda(usize),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

/// Where the elements of an array are. Whatever holds this keeps them alive.
#[derive(Clone, Debug)]
pub(crate) struct Elements {
    pub(crate) location: Location,
    pub(crate) dtype: DType,
    /// The address that `layout` counts from. It is aligned for `dtype`, and not 0.
    pub(crate) start: u64,
    pub(crate) layout: Layout,
}
