//! Top-k.

use crate::plan::Selection;
use crate::{ArgOptions, Direction, Element, IndexType, Masked, Result, Tensor, TensorView, TopK};

impl<T: Element, B: TopK<T>> TensorView<'_, T, B> {
    /// The `(values, indices)` of the `k` largest elements along one axis, best first.
    ///
    /// The order is that of [`argmax`](Self::argmax), ties and NaNs included. The axis stays, with length `k`.
    pub fn topk(&self, k: usize, over: impl Into<ArgOptions>) -> Result<(Tensor<T, B>, Tensor<i64, B>)> {
        self.masked().topk(k, over)
    }

    /// [`topk`](Self::topk) in either direction, with indices of type `I`.
    pub fn topk_with<I: IndexType>(
        &self,
        k: usize,
        direction: Direction,
        options: &ArgOptions,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        self.masked().topk_with(k, direction, options)
    }
}

impl<T: Element, B: TopK<T>> Masked<'_, T, B> {
    /// [`TensorView::topk`] of the elements that are left.
    pub fn topk(self, k: usize, over: impl Into<ArgOptions>) -> Result<(Tensor<T, B>, Tensor<i64, B>)> {
        self.topk_with(k, Direction::Max, &over.into())
    }

    /// [`TensorView::topk_with`] of the elements that are left.
    pub fn topk_with<I: IndexType>(
        self,
        k: usize,
        direction: Direction,
        options: &ArgOptions,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        Selection::top::<T>(&self.data.device, self.layout(), (direction, options), k, I::DTYPE)?
            .run_fresh_with_values(self)
    }
}
