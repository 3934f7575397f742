//! What the benchmarks of all backends share: cases, data, checks and reports.

mod args;
mod case;
mod check;
mod data;
mod job;
mod python;
mod random;
mod report;
mod sweep;
mod tables;
mod variations;

pub use args::Args;
pub use case::{Case, Op, Second, Size};
pub use check::check;
pub use data::{Data, Pattern, ask_for_huge_pages};
pub use job::{Inputs, Job, plan};
pub use python::python;
pub use report::Report;
pub use sweep::sweep;
pub use tables::workloads;
use variations::variations;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
