//! What the benchmarks of all backends share: cases, data, checks and reports.

mod args;
mod case;
mod check;
mod data;
mod job;
mod report;
mod sweep;
mod variations;

pub use args::Args;
pub use case::{Case, Op, Size, workloads};
pub use check::check;
pub use data::{Data, Pattern, ask_for_huge_pages};
pub use job::{Inputs, Job};
pub use report::Report;
pub use sweep::sweep;
use variations::variations;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
