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
        self.indices(Direction::Max, options)
    }

    /// [`argmin`](Self::argmin), with indices of type `I`.
    #[inline]
    pub fn argmin_with<I: IndexType>(&self, options: &ArgOptions) -> Result<Tensor<I, B>> {
        self.indices(Direction::Min, options)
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
    pub fn packed(&self, offset: u64, direction: Direction, options: &ArgOptions) -> Result<Tensor<i64, B>> {
        self.masked().packed(offset, direction, options)
    }

    #[inline(always)]
    fn indices<I: IndexType>(&self, direction: Direction, options: &ArgOptions) -> Result<Tensor<I, B>> {
        match self.at_once(direction, options) {
            Some((index, rank)) => Tensor::<I, B>::single(index, rank, &self.device),
            None => self.masked().indices(direction, options, Winners::One),
        }
    }

    /// If the view is one contiguous slice whose winner the device [has at once](ArgReduce::arg_at_once): that
    /// index, and the rank of the result. Every error is left to the plan.
    #[inline(always)]
    fn at_once<I: IndexType>(&self, direction: Direction, options: &ArgOptions) -> Option<(I, usize)> {
        let (axes, mut len, mut rank) = (options.axes.resolve(self.rank()).ok()?, 1, 0);
        for (axis, (&axis_len, &stride)) in self.shape().iter().zip(self.layout.strides()).enumerate().rev() {
            if axis_len != 1 && (!axes.contains(axis) || stride != len as isize) {
                return None;
            }
            len *= axis_len;
            rank += usize::from(options.keepdim || !axes.contains(axis));
        }
        I::from(len.checked_sub(1)?)?;
        let elements = self.layout.offset()..self.layout.offset() + len;
        // SAFETY: these are the view's elements.
        let index = unsafe { self.device.arg_at_once(&self.handle, elements, options.order(direction)) }?;
        Some((I::from(index)?, rank))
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
    pub fn packed(self, offset: u64, direction: Direction, options: &ArgOptions) -> Result<Tensor<i64, B>> {
        self.indices(direction, options, Winners::OnePacked { offset })
    }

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
