//! Reductions to a value.

use crate::layout::PerAxis;
use crate::masked::RawInput;
use crate::plan::{Entry, OutputForm};
use crate::{Backend, Element, Layout, Norm, ReduceOp, ReduceOptions, Reduction, Request, Result, Tensor};

/// Expands `$then!` with the list of reductions that give one value for each slice of elements of type `T`: each
/// one's documentation, name, operation, output type, and the trait that `T` must have. The methods of tensors and
/// of ndarray's arrays are both made from it.
#[doc(hidden)]
#[macro_export]
macro_rules! with_reductions {
    ($then:ident) => {
        $then! {
            /// The sum along an axis, over several, or as some [`ReduceOptions`] say; 0 if there is no element.
            ///
            /// It has the [wide](Element::Wide) type: integers and `bool` are added in 64 bits, and `f16` and `bf16`
            /// as `f32`. Only a total past 64 bits wraps. A sum of floats is the true value, rounded once, so it has the
            /// same bits on every device.
            ///
            /// ```
            /// # use argreduce::View;
            /// let pixels = View::from_slice(&[200_u8, 10, 200, 20], &[2, 2])?;
            /// assert_eq!(pixels.sum(0)?.to_vec()?, [400_u64, 30]);
            /// assert_eq!(pixels.sum(..)?.item()?, 430);
            /// assert_eq!(View::from_slice(&[1e30_f32, 1.0, -1e30], &[3])?.sum(0)?.item()?, 1.0);
            /// # Ok::<(), argreduce::Error>(())
            /// ```
            ///
            /// # Errors
            ///
            /// An axis is out of range or repeated. That is so for every reduction.
            fn sum: Sum -> T::Wide, Element;

            /// The product, in the [wide](Element::Wide) type; 1 if there is no element. Only an integer product
            /// past 64 bits wraps.
            ///
            /// ```
            /// # use argreduce::View;
            /// assert_eq!(View::from_slice(&[4096_i32, 2048, 768], &[3])?.prod(0)?.item()?, 6_442_450_944_i64);
            /// # Ok::<(), argreduce::Error>(())
            /// ```
            fn prod: Prod -> T::Wide, Element;

            /// The [`sum`](Self::sum) of integers in their own type, which wraps.
            ///
            /// ```
            /// # use argreduce::View;
            /// assert_eq!(View::from_slice(&[200_u8, 200, 200], &[3])?.wrapping_sum(0)?.item()?, 88);
            /// # Ok::<(), argreduce::Error>(())
            /// ```
            fn wrapping_sum: WrappingSum -> T, Integer;

            /// The [`prod`](Self::prod) of integers in their own type, which wraps.
            fn wrapping_prod: WrappingProd -> T, Integer;

            /// The mean; NaN if there is no element. [`NanPolicy::Ignore`](crate::NanPolicy::Ignore) leaves NaNs out
            /// of the count too. That of floats is the true value, rounded once, and that of integers is an `f64`.
            ///
            /// ```
            /// # use argreduce::View;
            /// assert_eq!(View::from_slice(&[1.0, 2.0, 3.0, 6.0], &[2, 2])?.mean(1)?.to_vec()?, [1.5, 4.5]);
            /// # Ok::<(), argreduce::Error>(())
            /// ```
            fn mean: Mean -> T::Mean, Element;

            /// The [`mean`](Self::mean) as at least `f32`.
            fn mean_widened: Mean -> T::Wide, Float;

            /// The variance; see [`ReduceOp::Var`]. It reads its input once, and a mean far from zero costs no digits.
            ///
            /// ```
            /// # use argreduce::{ReduceOptions, View};
            /// let x = View::from_slice(&[4_i32, 7, 13, 16], &[4])?;
            /// assert_eq!(x.var(0)?.item()?, 22.5);
            /// assert_eq!(x.var(ReduceOptions::axis(0).correction(1))?.item()?, 30.0);
            /// # Ok::<(), argreduce::Error>(())
            /// ```
            fn var: Var -> T::Real, Element;

            /// The standard deviation: the square root of [`var`](Self::var), also where that would overflow.
            fn std: Std -> T::Real, Element;

            /// log Σ exp(x), from one pass; -∞ if there is no element.
            ///
            /// ```
            /// # use argreduce::View;
            /// let logits = View::from_slice(&[1000.0_f32, 1000.0], &[2])?;
            /// assert!((logits.logsumexp(0)?.item()? - 1000.6931).abs() < 1e-3);
            /// # Ok::<(), argreduce::Error>(())
            /// ```
            fn logsumexp: LogSumExp -> T::Real, Float;

            /// How many elements differ from 0. A NaN does.
            fn count_nonzero: CountNonzero -> i64, Element;

            /// The smallest value; see [`ReduceOp::Min`]. An empty reduced axis is an error.
            fn min: Min -> T, Element;

            /// The largest value; see [`ReduceOp::Max`]. An empty reduced axis is an error.
            ///
            /// ```
            /// # use argreduce::View;
            /// let images = View::from_slice(&[1, 2, 8, 3, 5, 4, 0, 6], &[2, 2, 1, 2])?;
            /// assert_eq!(images.max([0, 2, 3])?.to_vec()?, [5, 8]); // for each channel
            /// # Ok::<(), argreduce::Error>(())
            /// ```
            fn max: Max -> T, Element;

            /// Whether any element differs from 0; false if there is none. A NaN does.
            fn any: Any -> bool, Element;

            /// Whether every element differs from 0; true if there is none. A NaN does.
            fn all: All -> bool, Element;
        }
    };
}

macro_rules! reductions {
    ($($(#[$doc:meta])* fn $name:ident: $op:ident -> $output:ty, $bound:ident;)*) => {
        methods! {$(
            $(#[$doc])*
            pub fn $name(&self, over: impl Into<ReduceOptions>) -> Result<Tensor<$output, B>>
            where
                T: crate::$bound,
            {
                self.reduce(ReduceOp::$op, over)
            }
        )*}
    };
}

with_reductions!(reductions);

methods! {
    /// Any reduction, with any output type that [`Request::output`] lists for it.
    ///
    /// ```
    /// # use argreduce::{ReduceOp, View, bf16};
    /// let sum = View::from_slice(&[bf16::ONE; 3], &[3])?.reduce::<bf16>(ReduceOp::Sum, 0)?;
    /// assert_eq!(sum.item()?, bf16::from_f32(3.0));
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    pub fn reduce<O: Element>(&self, op: ReduceOp, over: impl Into<ReduceOptions>) -> Result<Tensor<O, B>> {
        self.input().run(Entry::general(), Request::reduce(op, over))
    }

    /// A [`Reduction`](crate::Reduction) of your own.
    ///
    /// # Errors
    ///
    /// It has no version for this backend, that version doesn't compile, or it is past a limit.
    pub fn reduce_with<O: Element>(&self, reduction: &Reduction<T, O>, over: impl Into<ReduceOptions>) -> Result<Tensor<O, B>> {
        self.input().run(Entry::general(), Request::custom(reduction, over))
    }

    /// [`min`](Self::min) and [`max`](Self::max) from one pass. The two share their storage.
    pub fn min_max(&self, over: impl Into<ReduceOptions>) -> Result<(Tensor<T, B>, Tensor<T, B>)> {
        self.input().pair(ReduceOp::MinMax, over.into())
    }

    /// The mean and the variance from one pass, as at least `f32`; see [`ReduceOp::MeanVar`]. The two share their
    /// storage.
    ///
    /// ```
    /// # use argreduce::{ReduceOptions, View};
    /// let x = View::from_slice(&[4.0_f64, 7.0, 13.0, 16.0].map(|x| x + 1e9), &[4])?.contiguous()?;
    /// assert_eq!(x.mean_var(0)?.1.item()?, 22.5);
    /// assert_eq!(x.mean_var(ReduceOptions::axis(0).correction(1))?.1.item()?, 30.0);
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "it is a pair of tensors")]
    pub fn mean_var(&self, over: impl Into<ReduceOptions>) -> Result<(Tensor<T::Real, B>, Tensor<T::Real, B>)> {
        self.input().pair(ReduceOp::MeanVar, over.into())
    }

    /// A norm of the elements, as at least `f32`; 0 if there is none.
    ///
    /// ```
    /// # use argreduce::{Norm, View};
    /// let x = View::from_slice(&[3.0_f32, -4.0], &[2])?;
    /// assert_eq!(x.vector_norm(Norm::Two, ..)?.item()?, 5.0);
    /// assert_eq!(x.vector_norm(Norm::Inf, ..)?.item()?, 4.0);
    /// # Ok::<(), argreduce::Error>(())
    /// ```
    pub fn vector_norm(&self, norm: Norm, over: impl Into<ReduceOptions>) -> Result<Tensor<T::Real, B>>
    where
        T: crate::Float,
    {
        self.reduce(ReduceOp::Norm(norm), over)
    }

    /// The sum of one shard of some floats, not rounded: the words of an [`ExactSum`](crate::ExactSum), along an extra
    /// last axis.
    pub fn sum_shard(&self, over: impl Into<ReduceOptions>) -> Result<Tensor<i64, B>>
    where
        T: crate::Float,
    {
        self.input().run(Entry::general(), Request::sum_shard(over))
    }
}

impl<B: Backend> RawInput<'_, B> {
    /// The two results of `op`, as views of one tensor of pairs.
    fn pair<O: Element>(self, op: ReduceOp, options: ReduceOptions) -> Result<(Tensor<O, B>, Tensor<O, B>)> {
        // The reduced axes are put back afterwards, because at the highest rank they leave the pair no axis.
        let (input, keepdim) = (&self.data.layout, options.keepdim && self.exclusions.segments.is_none());
        let axes = options.axes.resolve(input.rank())?;
        let pairs: Tensor<O, B> = self.run(Entry::general(), Request::reduce(op, options.keepdim(false)))?;
        let kept = OutputForm::reduced(input.shape(), axes, true).1;
        let shape = if keepdim { &kept } else { &pairs.shape()[..pairs.shape().len() - 1] };
        let strides: PerAxis<_> =
            Layout::contiguous(shape)?.strides().iter().map(|stride| 2 * stride).collect();
        let half = |offset| pairs.as_strided(Layout::new(shape, &strides, offset)?);
        Ok((half(0)?, half(1)?))
    }
}
