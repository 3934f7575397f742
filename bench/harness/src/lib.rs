//! What the benchmarks of all backends share: cases, data, checks and reports.

mod args;
mod case;
mod check;
mod data;
mod draws;
pub mod iamax;
mod job;
pub mod logits;
mod python;
mod random;
mod references;
mod report;
mod sampling;
mod sweep;
mod tables;
mod variations;
mod walks;

pub use args::Args;
pub use case::{Case, Op, Second, Size};
pub use check::{check, check_peer};
pub use data::{Data, Pattern, ask_for_huge_pages, encode};
pub use draws::STEPS;
pub use job::{Inputs, Job, plan};
pub use python::python;
pub use report::Report;
pub use sampling::Draw;
pub use sweep::sweep;
pub use tables::workloads;
use variations::variations;
pub use walks::Walks;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
