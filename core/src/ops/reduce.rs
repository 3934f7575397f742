//! Reductions to a value.

use crate::layout::PerAxis;
use crate::plan::OutputForm;
use crate::{
    Element, Float, Layout, Reduce, ReduceOp, ReduceOptions, ReducePlan, Result, Tensor, TensorView,
};

macro_rules! reductions {
    ($($(#[$doc:meta])* fn $name:ident: $op:ident -> $output:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, over: impl Into<ReduceOptions>) -> Result<Tensor<$output, B>> {
            self.reduce(ReduceOp::$op, &over.into())
        }
    )*};
}

impl<T: Element, B: Reduce<T>> TensorView<'_, T, B> {
    /// Any reduction, with the output types that [`ReducePlan::new`] allows.
    pub fn reduce<O: Element>(&self, op: ReduceOp, options: &ReduceOptions) -> Result<Tensor<O, B>> {
        ReducePlan::run_once(self, op, options)
    }

    reductions! {
        /// The sum along an axis, or over the axes of some [`ReduceOptions`]. Integers wrap, and `bool`
        /// needs [`sum_widened`](Self::sum_widened). `f16` and `bf16` accumulate in `f32` and round once.
        fn sum: Sum -> T;

        /// The [`sum`](Self::sum) in a [wider type](Element::Wide).
        fn sum_widened: Sum -> T::Wide;

        /// The product. Integers wrap.
        fn prod: Prod -> T;

        /// The [`prod`](Self::prod) in a [wider type](Element::Wide).
        fn prod_widened: Prod -> T::Wide;

        /// The smallest value; see [`ReduceOp::Min`].
        fn min: Min -> T;

        /// The largest value; see [`ReduceOp::Max`].
        fn max: Max -> T;

        /// Whether any element differs from 0. A NaN does.
        fn any: Any -> bool;

        /// Whether every element differs from 0. A NaN does.
        fn all: All -> bool;
    }

    /// [`min`](Self::min) and [`max`](Self::max) from one pass. The two share their storage.
    pub fn min_max(&self, over: impl Into<ReduceOptions>) -> Result<(Tensor<T, B>, Tensor<T, B>)> {
        // The reduced axes are put back afterwards, because at the highest rank they leave the pair no axis.
        let options = over.into();
        let axes = options.axes.resolve(self.rank())?;
        let (_, shape) = OutputForm::reduced(self.shape(), axes, options.keepdim, false);
        let pairs = self.reduce(ReduceOp::MinMax, &options.keepdim(false))?;
        let strides: PerAxis<_> =
            Layout::contiguous(&shape)?.strides().iter().map(|stride| 2 * stride).collect();
        let half = |offset| pairs.as_strided(Layout::new(&shape, &strides, offset)?);
        Ok((half(0)?, half(1)?))
    }
}

impl<T: Float, B: Reduce<T>> TensorView<'_, T, B> {
    reductions! {
        /// The mean. [`NanPolicy::Ignore`](crate::NanPolicy::Ignore) leaves NaNs out of the count too.
        fn mean: Mean -> T;

        /// The [`mean`](Self::mean) as at least `f32`.
        fn mean_widened: Mean -> T::Wide;
    }
}
