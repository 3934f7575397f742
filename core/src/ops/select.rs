//! The operations that pick elements: argmax, argmin and top-k.

use crate::backend::Capabilities;
use crate::masked::RawInput;
use crate::plan::Entry;
use crate::{ArgOptions, ArgReduce, Backend, Direction, Element, IndexType, Request, Result, Tensor};

methods! {
    /// The index of the largest element along an axis, over several, or as some [`ArgOptions`] say.
    ///
    /// By default a NaN wins, and the first of equal elements. Over several axes the index is row-major over
    /// those axes; [`unravel`](crate::unravel) turns it into coordinates. Like every reduction it reads its input
    /// once, where that lies, and allocates only its result and a small workspace.
    ///
    /// ```
    /// # use argreduce::View;
    /// let x = View::from_slice(&[1, 9, 2, 7, 0, 7], &[2, 3])?;
    /// assert_eq!(x.argmax(-1)?.to_vec()?, [1, 0]);
    /// assert_eq!(x.argmax(..)?.item()?, 1);
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// An axis is out of range or repeated, or a reduced axis is empty.
    #[inline]
    pub fn argmax(&self, over: impl Into<ArgOptions>) -> Result<Tensor<i64, B>>
    where
        B: ArgReduce<T>,
    {
        self.argmax_with(over)
    }

    /// [`argmax`](Self::argmax) for the smallest element. By default a NaN wins here too.
    #[inline]
    pub fn argmin(&self, over: impl Into<ArgOptions>) -> Result<Tensor<i64, B>>
    where
        B: ArgReduce<T>,
    {
        self.argmin_with(over)
    }

    /// [`argmax`](Self::argmax), with indices of type `I`. One too narrow for the axes is an error.
    #[inline]
    pub fn argmax_with<I: IndexType>(&self, over: impl Into<ArgOptions>) -> Result<Tensor<I, B>>
    where
        B: ArgReduce<T>,
    {
        self.input().indices::<T, I>(Direction::Max, over.into())
    }

    /// [`argmin`](Self::argmin), with indices of type `I`. One too narrow for the axes is an error.
    #[inline]
    pub fn argmin_with<I: IndexType>(&self, over: impl Into<ArgOptions>) -> Result<Tensor<I, B>>
    where
        B: ArgReduce<T>,
    {
        self.input().indices::<T, I>(Direction::Min, over.into())
    }

    /// The `(values, indices)` of an [`argmax`](Self::argmax), from one pass. A value is the winner's own bits.
    ///
    /// ```
    /// # use argreduce::View;
    /// let (values, indices) = View::from_slice(&[1, 9, 2, 7, 0, 7], &[2, 3])?.max_indexed(-1)?;
    /// assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![9, 7], vec![1, 0]));
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    pub fn max_indexed(&self, over: impl Into<ArgOptions>) -> Result<(Tensor<T, B>, Tensor<i64, B>)>
    where
        B: ArgReduce<T>,
    {
        self.argmax_with_values(over)
    }

    /// The `(values, indices)` of an [`argmin`](Self::argmin), from one pass.
    pub fn min_indexed(&self, over: impl Into<ArgOptions>) -> Result<(Tensor<T, B>, Tensor<i64, B>)>
    where
        B: ArgReduce<T>,
    {
        self.argmin_with_values(over)
    }

    /// [`max_indexed`](Self::max_indexed), with indices of type `I`.
    pub fn argmax_with_values<I: IndexType>(
        &self,
        over: impl Into<ArgOptions>,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)>
    where
        B: ArgReduce<T>,
    {
        self.input().run_with_values(Entry::arg::<T>(), Request::arg(Direction::Max, over))
    }

    /// [`min_indexed`](Self::min_indexed), with indices of type `I`.
    pub fn argmin_with_values<I: IndexType>(
        &self,
        over: impl Into<ArgOptions>,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)>
    where
        B: ArgReduce<T>,
    {
        self.input().run_with_values(Entry::arg::<T>(), Request::arg(Direction::Min, over))
    }

    /// The winners of one shard of an axis, which starts at the global index `offset`, in the
    /// [packed format](crate::ArgPlan::packed).
    pub fn packed(&self, offset: u64, direction: Direction, over: impl Into<ArgOptions>) -> Result<Tensor<i64, B>>
    where
        B: ArgReduce<T>,
    {
        self.input().run(Entry::arg::<T>(), Request::packed(offset, direction, over))
    }

    /// The `(values, indices)` of the `k` largest elements along one axis, best first.
    ///
    /// The order is that of [`argmax`](Self::argmax), ties and NaNs included. The axis stays, with length `k`.
    /// [`ArgOptions::sorted`] can ask for the order of the indices instead.
    ///
    /// ```
    /// # use argreduce::View;
    /// let (values, indices) = View::from_slice(&[5, 9, 2, 9], &[4])?.topk(3, 0)?;
    /// assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![9, 9, 5], vec![1, 3, 0]));
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// There is not exactly one valid axis, or it is empty or shorter than `k`.
    pub fn topk(&self, k: usize, over: impl Into<ArgOptions>) -> Result<(Tensor<T, B>, Tensor<i64, B>)> {
        self.topk_with(k, Direction::Max, over)
    }

    /// [`topk`](Self::topk) in either direction, with indices of type `I`.
    pub fn topk_with<I: IndexType>(
        &self,
        k: usize,
        direction: Direction,
        over: impl Into<ArgOptions>,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        self.input().run_with_values(Entry::general(), Request::topk(k, direction, over))
    }
}

impl<B: Backend> RawInput<'_, B> {
    /// An argmax or argmin of this input, whose elements have the type `T`.
    #[inline(always)]
    fn indices<T: Element, I: IndexType>(
        self,
        direction: Direction,
        options: ArgOptions,
    ) -> Result<Tensor<I, B>>
    where
        B: ArgReduce<T>,
    {
        match self.at_once::<T, I>(direction, &options) {
            Some((index, rank)) => Tensor::<I, B>::single(index, rank, &self.data.device),
            None => self.run(Entry::arg::<T>(), Request::arg(direction, options)),
        }
    }

    /// If the input is one whole contiguous slice whose winner the device [has at once](ArgReduce::arg_at_once):
    /// that index, and the rank of the result. Every error is left to the plan.
    #[inline(always)]
    fn at_once<T: Element, I: IndexType>(
        self,
        direction: Direction,
        options: &ArgOptions,
    ) -> Option<(I, usize)>
    where
        B: ArgReduce<T>,
    {
        if self.exclusions.capabilities().ok()? != Capabilities::NONE {
            return None;
        }
        let layout = &self.data.layout;
        let (axes, mut len, mut rank) = (options.axes.resolve(layout.rank()).ok()?, 1, 0);
        for (axis, (&axis_len, &stride)) in layout.shape().iter().zip(layout.strides()).enumerate().rev() {
            if axis_len != 1 && (!axes.contains(axis) || stride != len as isize) {
                return None;
            }
            len *= axis_len;
            rank += usize::from(options.keepdim || !axes.contains(axis));
        }
        I::from(len.checked_sub(1)?)?;
        let elements = layout.offset()..layout.offset() + len;
        // SAFETY: these are the view's elements.
        let index =
            unsafe { self.data.device.arg_at_once(&self.data.handle, elements, options.order(direction)) }?;
        Some((I::from(index)?, rank))
    }
}
