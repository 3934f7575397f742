//! [argreduce]'s argmax, top-k, sums, statistics and sampling for [candle](candle_core)'s tensors.
//!
//! [`TensorExt`] has the operations. They read a tensor where it lies, whatever its strides, and give candle
//! tensors on the same device.
//!
//! ```
//! use argreduce_candle::{Sampling, TensorExt};
//! use candle_core::{Device, Tensor};
//!
//! let logits = Tensor::new(&[[0.0_f32, 9.0, 1.0], [5.0, 4.0, 3.0]], &Device::Cpu)?;
//! assert_eq!(logits.t()?.argmax_along(-1)?.to_vec1::<u32>()?, [1, 0, 1]);
//!
//! let (values, indices) = logits.topk_along(2, -1)?;
//! assert_eq!(values.to_vec2::<f32>()?, [[9.0, 1.0], [5.0, 4.0]]);
//! assert_eq!(indices.to_vec2::<u32>()?, [[1, 2], [0, 1]]);
//!
//! let temperatures = Tensor::new(&[0.8_f32, 0.0], logits.device())?; // the second row is greedy
//! let sampling = Sampling::new(7).step(12).temperature(&temperatures).top_p(0.9);
//! assert_eq!(logits.sample_along(&sampling, -1)?.to_vec1::<u32>()?, [1, 0]);
//! # Ok::<(), candle_core::Error>(())
//! ```
//!
//! Tensors on CUDA need the feature `cuda`. A call is then ordered with candle's work as one of candle's own is, and
//! doesn't wait for the GPU.

mod bridge;
mod call;
mod dtype;
mod error;
mod locks;
mod masked;
mod sampling;
mod tensor_ext;
mod unwritten;

pub use argreduce::{self, ArgOptions, NanPolicy, Norm, ReduceOp, ReduceOptions, TieBreak};
pub use masked::Masked;
pub use sampling::{Sampling, Setting};
pub use tensor_ext::TensorExt;

/// The manual's page, whose snippet is a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/candle.md")]
struct Manual;
