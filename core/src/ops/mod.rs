//! The operations as methods. Each builds a plan and runs it once, into a new tensor.

/// Gives the same methods to views, tensors and masked views. Each of the three has an `input()` for them to work on.
macro_rules! methods {
    ($($method:tt)*) => {
        impl<T: Element, B: Backend> crate::TensorView<'_, T, B> { $($method)* }

        // The examples are run once, not three times.
        #[cfg(not(doctest))]
        impl<T: Element, B: Backend> crate::Tensor<T, B> { $($method)* }
        #[cfg(not(doctest))]
        impl<T: Element, B: Backend> crate::Masked<'_, T, B> { $($method)* }
    };
}

mod elementwise;
mod gather;
mod once;
mod reduce;
mod sample;
mod select;
mod topk;

pub use sample::Sampled;
pub use topk::TopK;
