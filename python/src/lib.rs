//! `argreduce._native`, the compiled half of the Python package. The other half, in `argreduce/`, has the public
//! functions and all that differs between array libraries.
//!
//! A call takes one way down. One of the `functions` makes a `Call` of its arguments, whose arrays are borrowed
//! through `dlpack`. `device` finds the backend and the stream, and there `run` takes a plan from the `cache`, makes each
//! `output`, and launches.

mod cache;
mod call;
mod device;
mod dlpack;
mod error;
mod functions;
mod library;
mod masks;
mod options;
mod output;
mod run;
mod settings;

use pyo3::prelude::*;

// A cache is locked only under the GIL, so a fork never finds one locked.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::device::{after_fork, cached_plans, own_stream};
    #[pymodule_export]
    use crate::dlpack::{Array, relabel_as_bfloat16};
    #[pymodule_export]
    use crate::functions::{gather, reduce, sample, select};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
