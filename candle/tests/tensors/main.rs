//! The operations on candle's tensors, as one program, since each would take seconds to link.
//!
//! The tests on CUDA are ignored by default. On a GPU: `cargo test --features cuda -- --include-ignored`.

/// Makes two tests of each function that takes a device: one on the CPU, and one on candle's default CUDA device.
macro_rules! on_each_device {
    ($($check:ident),* $(,)?) => {
        mod cpu {$(
            #[test]
            fn $check() -> candle_core::Result<()> {
                super::$check(&candle_core::Device::Cpu)
            }
        )*}

        mod cuda {$(
            #[test]
            #[ignore = "needs a GPU and the feature `cuda`"]
            fn $check() -> candle_core::Result<()> {
                super::$check(&crate::support::gpu())
            }
        )*}
    };
}

mod exclusions;
mod reductions;
mod refusals;
mod sampling;
#[cfg(feature = "cuda")]
mod streams;
mod support;
