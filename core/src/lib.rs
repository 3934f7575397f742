//! Tensors, layouts, plans and the backend traits of argreduce.
//!
//! Programs use the `argreduce` crate, which re-exports this one. Depend on this crate to write a
//! backend: start at [`backend`].
//!
//! Every call takes one way down. It is *checked* when a [`Layout`] meets its buffer, *simplified* to a
//! [`Geometry`](backend::Geometry), *prepared* by the backend, which picks a kernel, and *launched*. A
//! [`Plan`] keeps the first three steps for reuse.

mod axes;
pub mod backend;
mod custom;
mod element;
mod error;
mod exact;
mod layout;
mod masked;
mod ops;
mod options;
mod order;
mod plan;
mod rank;
mod request;
mod sampling;
mod shard;
mod tensor;

pub use axes::Axis;
pub use backend::{ArgReduce, Backend, BinaryOp, Norm, ReduceOp};
pub use custom::{Reducer, Reduction};
pub use element::{DType, Element, Float, IndexType, Integer, LengthType};
pub use error::{Error, Result};
pub use exact::ExactSum;
pub use half::{bf16, f16};
pub use layout::{Layout, broadcast_shapes, unravel};
pub use masked::{Masked, MaskedLayout};
pub use ops::{Sampled, TopK};
pub use options::{ArgOptions, ReduceOptions};
pub use order::{Direction, NanPolicy, Order, TieBreak};
pub use plan::{
    ArgPlan, Arguments, Determinism, ElementwisePlan, GreedyPlan, Plan, ReducePlan, Rhs, SamplePlan,
    Workspace,
};
pub use rank::MAX_RANK;
pub use request::Request;
pub use sampling::{Sampling, Setting};
pub use shard::Partial;
pub use tensor::{AsView, Dyn, Tensor, TensorView, TensorViewMut};
