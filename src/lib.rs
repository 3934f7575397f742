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
//! The operations are methods of [`Tensor`] and of [`View`]. To run one many times with no allocation, or on
//! elements whose type is known only at run time, build a [`Plan`].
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
    ArgOptions, ArgReduce, AsView, Axis, Backend, BinaryOp, DType, Determinism, Direction, Dyn, Element,
    Error, ExactSum, Float, IndexType, Integer, Layout, LengthType, MAX_RANK, MaskedLayout, NanPolicy, Norm,
    Order, Partial, ReduceOp, ReduceOptions, Reducer, Reduction, Request, Result, Rhs, TensorView,
    TensorViewMut, TieBreak, backend, bf16, broadcast_shapes, f16, unravel,
};
#[cfg(feature = "cpu")]
pub use argreduce_cpu as cpu;
#[cfg(feature = "cuda")]
pub use argreduce_cuda as cuda;
#[cfg(feature = "wgpu")]
pub use argreduce_wgpu as wgpu;
pub use device::Device;

/// Elements of type `T`, owned on a device.
///
/// ```
/// # #[cfg(feature = "cpu")] {
/// use argreduce::{Device, Tensor};
///
/// let x = Tensor::from_vec(vec![3_u8, 9, 200, 7, 1, 100], &[2, 3], &Device::best()?)?;
/// assert_eq!(x.argmax(-1)?.to_vec()?, [2, 2]);
/// assert_eq!(x.sum(..)?.item()?, 320);
///
/// // Transforms make no copy, and a reduction needs none.
/// let corner = x.slice(1, ..2, 1)?.permute(&[1, 0])?;
/// assert_eq!(corner.to_string(), "[[3, 7],\n [9, 1]]");
/// assert_eq!(corner.max(1)?.to_vec()?, [7, 9]);
/// # }
/// # Ok::<(), argreduce::Error>(())
/// ```
///
/// | To | Call |
/// |---|---|
/// | Make one | `from_vec`, `from_slice`, `from_bytes`, `zeros` |
/// | Pick elements | `argmax`, `argmin`, `max_indexed`, `min_indexed`, `topk` |
/// | Draw tokens | `sample`, `sample_with_logprobs` |
/// | Use those indices | `take_along_axis`, `log_softmax_at` |
/// | Reduce to values | `sum`, `prod`, `min`, `max`, `min_max`, `any`, `all`, `count_nonzero` |
/// | Take statistics | `mean`, `var`, `std`, `mean_var`, `vector_norm`, `logsumexp` |
/// | Run a reduction of your own | `reduce_with` |
/// | Reduce one shard | `packed`, `topk_shard`, `sum_shard` |
/// | Exclude elements first, or cut an axis into segments | [`masked`](TensorView::masked) |
/// | Compute with integers | `add`, `sub`, `mul`, `floor_divide`, `remainder`, and the bitwise operations |
/// | See it otherwise | `slice`, `select`, `permute`, `transpose`, `flip`, `reshape`, `unsqueeze`, `squeeze`, `broadcast` |
/// | Read it | [`to_vec`](TensorView::to_vec), [`item`](TensorView::item), [`as_slice`](TensorView::as_slice), or print it |
/// | Copy it | `contiguous`, [`to_device`](TensorView::to_device) |
///
/// Clones and transforms share the storage. A tensor dereferences to a [`TensorView`], which tells its shape and has
/// the same operations.
pub type Tensor<T, B = Device> = argreduce_core::Tensor<T, B>;

/// Elements borrowed for reading, such as a slice's.
pub type View<'a, T> = TensorView<'a, T, Device>;

/// Elements borrowed for writing, such as a mutable slice's.
pub type ViewMut<'a, T> = TensorViewMut<'a, T, Device>;

/// An input with some elements excluded; see [`argreduce_core::Masked`].
pub type Masked<'a, T, B = Device> = argreduce_core::Masked<'a, T, B>;

/// The best elements of some shards of an axis; see [`argreduce_core::TopK`].
pub type TopK<T, B = Device> = argreduce_core::TopK<T, B>;

/// An operation that is ready to run many times, on types known at run time; see [`argreduce_core::Plan`].
pub type Plan<B = Device> = argreduce_core::Plan<B>;

/// A plan for argmax, argmin, top-k or those of a shard; see [`argreduce_core::ArgPlan`].
pub type ArgPlan<T, I, B = Device> = argreduce_core::ArgPlan<T, I, B>;

/// A plan for a decode step with one read-back; see [`argreduce_core::GreedyPlan`].
pub type GreedyPlan<T, B = Device> = argreduce_core::GreedyPlan<T, B>;

/// A plan for such a step that samples; see [`argreduce_core::SamplePlan`].
pub type SamplePlan<T, B = Device> = argreduce_core::SamplePlan<T, B>;

/// The settings of a draw; see [`argreduce_core::Sampling`].
pub type Sampling<'a, B = Device> = argreduce_core::Sampling<'a, B>;

/// One setting of a draw; see [`argreduce_core::Setting`].
pub type Setting<'a, S, B = Device> = argreduce_core::Setting<'a, S, B>;

/// What one run of a [`Plan`] reads and writes; see [`argreduce_core::Arguments`].
pub type Arguments<'a, B = Device> = argreduce_core::Arguments<'a, B>;

/// Tokens with their log-probabilities; see [`argreduce_core::Sampled`].
pub type Sampled<B = Device> = argreduce_core::Sampled<B>;

/// A plan for a reduction to a value; see [`argreduce_core::ReducePlan`].
pub type ReducePlan<T, O, B = Device> = argreduce_core::ReducePlan<T, O, B>;

/// A plan for an elementwise operation on integers; see [`argreduce_core::ElementwisePlan`].
pub type ElementwisePlan<T, B = Device> = argreduce_core::ElementwisePlan<T, B>;

/// The scratch memory of one plan; see [`argreduce_core::Workspace`].
pub type Workspace<B = Device> = argreduce_core::Workspace<B>;
