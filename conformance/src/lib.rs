//! The conformance suite for argreduce backends.
//!
//! A [`Suite`] runs fixed and seeded random cases on a device and on each of its
//! [variants](argreduce_core::Backend::variants), and holds the answers to a naive oracle.
//!
//! ```
//! use argreduce_conformance::Suite;
//! use argreduce_core::Backend;
//!
//! fn conforms(device: &impl Backend) {
//!     let report = Suite::new(device).topk().reduce().cases(500).run().unwrap();
//!     println!("{report}");
//! }
//! ```
//
// A case travels one way, as plain data: `generate` or `fixed` makes a `Job`, `driver` runs it on the
// device, and `judge` compares the outcome with `oracle`. Only `driver` is generic over element types.

mod array;
mod driver;
mod fixed;
mod generate;
mod job;
mod judge;
mod oracle;
mod own;
mod report;
mod shrink;
mod suite;

pub use own::OwnReduction;
pub use report::{Failure, Report};
pub use suite::Suite;
