//! Argmax and argmin.

use crate::plan::{Selection, Winners};
use crate::{
    ArgOptions, ArgReduce, DType, Direction, Element, IndexType, Masked, Result, Tensor, TensorView,
};

impl<T: Element, B: ArgReduce<T>> TensorView<'_, T, B> {
    /// The index of the largest element along an axis, or over the axes of some [`ArgOptions`].
    ///
    /// By default a NaN wins, and the first of equal elements. Over several axes the index is row-major over
    /// those axes; [`unravel`](crate::unravel) turns it into coordinates.
    #[inline]
    pub fn argmax(&self, over: impl Into<ArgOptions>) -> Result<Tensor<i64, B>> {
        self.argmax_with(&over.into())
    }

    /// [`argmax`](Self::argmax) for the smallest element. By default a NaN wins here too.
    #[inline]
    pub fn argmin(&self, over: impl Into<ArgOptions>) -> Result<Tensor<i64, B>> {
        self.argmin_with(&over.into())
    }

    /// [`argmax`](Self::argmax), with indices of type `I`.
    #[inline]
    pub fn argmax_with<I: IndexType>(&self, options: &ArgOptions) -> Result<Tensor<I, B>> {
        self.masked().indices(Direction::Max, options, Winners::One)
    }

    /// [`argmin`](Self::argmin), with indices of type `I`.
    #[inline]
    pub fn argmin_with<I: IndexType>(&self, options: &ArgOptions) -> Result<Tensor<I, B>> {
        self.masked().indices(Direction::Min, options, Winners::One)
    }

    /// The `(values, indices)` of an [`argmax`](Self::argmax), from one pass. A value is the winner's own bits.
    pub fn argmax_with_values<I: IndexType>(
        &self,
        options: &ArgOptions,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        self.masked().argmax_with_values(options)
    }

    /// The `(values, indices)` of an [`argmin`](Self::argmin), from one pass.
    pub fn argmin_with_values<I: IndexType>(
        &self,
        options: &ArgOptions,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        self.masked().argmin_with_values(options)
    }

    /// The winners of one shard of an axis, which starts at the global index `offset`, in the
    /// [packed format](crate::ArgPlan::packed).
    pub fn packed(&self, offset: u64, direction: Direction, options: &ArgOptions) -> Result<Tensor<u64, B>> {
        self.masked().packed(offset, direction, options)
    }
}

impl<T: Element, B: ArgReduce<T>> Masked<'_, T, B> {
    /// [`TensorView::argmax`] of the elements that are left.
    pub fn argmax(self, over: impl Into<ArgOptions>) -> Result<Tensor<i64, B>> {
        self.argmax_with(&over.into())
    }

    /// [`TensorView::argmin`] of the elements that are left.
    pub fn argmin(self, over: impl Into<ArgOptions>) -> Result<Tensor<i64, B>> {
        self.argmin_with(&over.into())
    }

    /// [`TensorView::argmax_with`] of the elements that are left.
    pub fn argmax_with<I: IndexType>(self, options: &ArgOptions) -> Result<Tensor<I, B>> {
        self.indices(Direction::Max, options, Winners::One)
    }

    /// [`TensorView::argmin_with`] of the elements that are left.
    pub fn argmin_with<I: IndexType>(self, options: &ArgOptions) -> Result<Tensor<I, B>> {
        self.indices(Direction::Min, options, Winners::One)
    }

    /// [`TensorView::argmax_with_values`] of the elements that are left.
    pub fn argmax_with_values<I: IndexType>(
        self,
        options: &ArgOptions,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        self.plan(Direction::Max, options, Winners::One, I::DTYPE)?.run_fresh_with_values(self)
    }

    /// [`TensorView::argmin_with_values`] of the elements that are left.
    pub fn argmin_with_values<I: IndexType>(
        self,
        options: &ArgOptions,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        self.plan(Direction::Min, options, Winners::One, I::DTYPE)?.run_fresh_with_values(self)
    }

    /// [`TensorView::packed`] of the elements that are left.
    pub fn packed(self, offset: u64, direction: Direction, options: &ArgOptions) -> Result<Tensor<u64, B>> {
        self.indices(direction, options, Winners::OnePacked { offset })
    }

    #[inline]
    fn indices<I: Element>(
        self,
        direction: Direction,
        options: &ArgOptions,
        winners: Winners,
    ) -> Result<Tensor<I, B>> {
        self.plan(direction, options, winners, I::DTYPE)?.run_fresh(self, None)
    }

    #[inline]
    fn plan(
        self,
        direction: Direction,
        options: &ArgOptions,
        winners: Winners,
        output: DType,
    ) -> Result<Selection<B>> {
        Selection::best::<T>(&self.data.device, self.layout(), (direction, options), winners, output)
    }
}
