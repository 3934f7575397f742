//! Tensor reductions with the same answer on CPU, CUDA and wgpu, at the speed of memory.
//!
//! ```
//! # #[cfg(feature = "cpu")] {
//! use argreduce::{ArgOptions, Device, NanPolicy, Tensor, TieBreak, View};
//!
//! let data = [0.5, 2.0, 2.0, f32::NAN, 1.0, -1.0];
//! let logits = Tensor::from_slice(&data, &[2, 3], &Device::best()?)?;
//! assert_eq!(logits.argmax(-1)?.to_vec()?, [1, 0]);
//!
//! let options = ArgOptions::axis(-1).nan(NanPolicy::Ignore).tie(TieBreak::Last);
//! assert_eq!(logits.argmax_with::<u32>(&options)?.to_vec()?, [2, 1]);
//!
//! // The host's memory, with no copy.
//! assert_eq!(View::from_slice(&data, &[2, 3])?.argmax(0)?.to_vec()?, [1, 0, 0]);
//! # }
//! # Ok::<(), argreduce::Error>(())
//! ```
//!
//! The operations are methods of [`TensorView`], which [`Tensor`] dereferences to. To run one many times
//! with no allocation, build a [`Plan`].
//!
//! | Feature | Gives |
//! |---|---|
//! | `cpu` (default) | `Device::cpu`, the constructors of [`View`], and the `cpu` module |
//! | `cuda` | [`Device::cuda`] and the `cuda` module; it needs the NVIDIA driver at run time, and no toolkit |
//! | `wgpu` | [`Device::wgpu`] and the `wgpu` module |
//! | `ndarray` | the `ndarray` module, with reductions of its arrays |

mod device;
#[cfg(all(doctest, feature = "cuda", feature = "wgpu", feature = "ndarray"))]
mod manual;
#[cfg(feature = "ndarray")]
pub mod ndarray;

pub use argreduce_core::{
    ArgOptions, ArgPlan, ArgReduce, Axis, Backend, BinaryOp, DType, Determinism, Direction, Element,
    Elementwise, ElementwisePlan, Error, Float, GreedyPlan, IndexType, Integer, Layout, MAX_RANK, Masked,
    MaskedLayout, NanPolicy, Order, Partial, Plan, Reduce, ReduceOp, ReduceOptions, ReducePlan, Result, Rhs,
    TensorView, TensorViewMut, TieBreak, TopK, Workspace, backend, bf16, f16, unravel,
};
#[cfg(feature = "cpu")]
pub use argreduce_cpu as cpu;
#[cfg(feature = "cuda")]
pub use argreduce_cuda as cuda;
#[cfg(feature = "wgpu")]
pub use argreduce_wgpu as wgpu;
pub use device::Device;

/// Elements owned on a device; see [`argreduce_core::Tensor`].
pub type Tensor<T, B = Device> = argreduce_core::Tensor<T, B>;

/// Elements borrowed for reading, such as a slice's.
pub type View<'a, T> = TensorView<'a, T, Device>;

/// Elements borrowed for writing, such as a mutable slice's.
pub type ViewMut<'a, T> = TensorViewMut<'a, T, Device>;
