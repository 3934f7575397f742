//! Reductions of [ndarray] arrays, in place and on the CPU.
//!
//! ```
//! use argreduce::ndarray::ArrayExt;
//! use argreduce::ndarray::ndarray::{Axis, array};
//!
//! let scores = array![[1.0, 5.0, 2.0], [7.0, 0.0, 7.0]];
//! assert_eq!(scores.argmax_along(Axis(1))?, array![1, 0]);
//! assert_eq!(scores.sum_along(Axis(0))?, array![8.0, 5.0, 9.0]);
//! assert_eq!(scores.t().argmax_coordinates()?, (0, 1));
//! # Ok::<(), argreduce::Error>(())
//! ```

use std::ptr::NonNull;

pub use ::ndarray;
use ::ndarray::{Array, ArrayRef, Axis, Dimension, RemoveAxis};

use crate::{Backend, Element, Error, Float, Layout, Norm, Result, Tensor, TensorView, View, unravel};

mod sealed {
    pub trait Sealed {}

    impl<T, D> Sealed for ::ndarray::ArrayRef<T, D> {}
}

/// For each reduction `name` of a tensor, the method `name_along` of an array.
macro_rules! along {
    ($($(#[$doc:meta])* fn $name:ident: $op:ident -> $output:ty, $bound:ident;)*) => {pastey::paste! {$(
        #[doc = concat!("The [`", stringify!($name), "`](TensorView::", stringify!($name), ") along `axis`.")]
        fn [<$name _along>](&self, axis: Axis) -> Result<Array<$output, D::Smaller>>
        where
            T: crate::$bound,
            D: RemoveAxis,
        {
            to_array(&*self.tensor_view()?.$name(axis.index())?)
        }
    )*}};
}

/// Reductions of any array or array view, whatever its strides. The elements are never copied.
///
/// These methods have the default policies: a NaN wins, and the first of equal elements. For other policies
/// and operations, use [`tensor_view`](Self::tensor_view) and [`to_array`].
pub trait ArrayExt<T: Element, D: Dimension>: sealed::Sealed {
    /// Borrows the elements, and nothing between them. [`to_device`](TensorView::to_device) copies them to a
    /// [`Tensor`].
    fn tensor_view(&self) -> Result<View<'_, T>>;

    /// The index of the largest element along `axis`.
    fn argmax_along(&self, axis: Axis) -> Result<Array<usize, D::Smaller>>
    where
        D: RemoveAxis,
    {
        to_indices(&self.tensor_view()?.argmax(axis.index())?)
    }

    /// The index of the smallest element along `axis`.
    fn argmin_along(&self, axis: Axis) -> Result<Array<usize, D::Smaller>>
    where
        D: RemoveAxis,
    {
        to_indices(&self.tensor_view()?.argmin(axis.index())?)
    }

    argreduce_core::with_reductions!(along);

    /// The [`vector_norm`](TensorView::vector_norm) along `axis`.
    fn vector_norm_along(&self, norm: Norm, axis: Axis) -> Result<Array<T::Real, D::Smaller>>
    where
        T: Float,
        D: RemoveAxis,
    {
        to_array(&*self.tensor_view()?.vector_norm(norm, axis.index())?)
    }

    /// The `(values, indices)` of the `k` largest elements along `axis`, best first.
    fn topk_along(&self, k: usize, axis: Axis) -> Result<(Array<T, D>, Array<usize, D>)> {
        let (values, indices) = self.tensor_view()?.topk(k, axis.index())?;
        Ok((to_array(&values)?, to_indices(&indices)?))
    }

    /// The elements at `indices` along `axis`; see [`take_along_axis`](TensorView::take_along_axis).
    fn take_along(&self, indices: &ArrayRef<usize, D>, axis: Axis) -> Result<Array<T, D>> {
        to_array(&*self.tensor_view()?.take_along_axis(&signed(indices).tensor_view()?, axis.index())?)
    }

    /// The log-probabilities at `indices` along `axis`; see [`log_softmax_at`](TensorView::log_softmax_at).
    fn log_softmax_at_along(&self, indices: &ArrayRef<usize, D>, axis: Axis) -> Result<Array<T::Real, D>>
    where
        T: Float,
    {
        to_array(&*self.tensor_view()?.log_softmax_at(&signed(indices).tensor_view()?, axis.index())?)
    }

    /// The coordinates of the largest element of the whole array.
    fn argmax_coordinates(&self) -> Result<D::Pattern> {
        let view = self.tensor_view()?;
        coordinates::<D>(view.argmax(..)?.item()?, view.shape())
    }

    /// The coordinates of the smallest element of the whole array.
    fn argmin_coordinates(&self) -> Result<D::Pattern> {
        let view = self.tensor_view()?;
        coordinates::<D>(view.argmin(..)?.item()?, view.shape())
    }
}

impl<T: Element, D: Dimension> ArrayExt<T, D> for ArrayRef<T, D> {
    fn tensor_view(&self) -> Result<View<'_, T>> {
        if self.is_empty() {
            return View::from_slice(&[], self.shape());
        }
        // Where an axis runs backwards, the first element is not the lowest in memory.
        let backwards = self.shape().iter().zip(self.strides()).filter(|&(_, &stride)| stride < 0);
        let offset = backwards.map(|(len, stride)| (len - 1) * stride.unsigned_abs()).sum();
        let layout = Layout::new(self.shape(), self.strides(), offset)?;
        // SAFETY: the lowest element lies `offset` before the first. From there the layout reaches just the
        // array's elements, which stay borrowed.
        unsafe {
            let lowest = NonNull::new_unchecked(self.as_ptr().sub(offset).cast_mut());
            View::from_raw_parts(lowest, layout.span().end, layout)
        }
    }
}

/// Copies a tensor or a view, from any device, to an array with as many axes.
pub fn to_array<T: Element, D: Dimension>(view: &TensorView<'_, T, impl Backend>) -> Result<Array<T, D>> {
    shaped(view.shape(), view.to_vec()?)
}

fn to_indices<D: Dimension>(indices: &Tensor<i64>) -> Result<Array<usize, D>> {
    shaped(indices.shape(), indices.to_vec()?.into_iter().map(|index| index as usize).collect())
}

/// An index too large for `i64` becomes negative, and so stays out of range.
fn signed<D: Dimension>(indices: &ArrayRef<usize, D>) -> Array<i64, D> {
    indices.mapv(|index| index as i64)
}

fn coordinates<D: Dimension>(index: i64, shape: &[usize]) -> Result<D::Pattern> {
    Ok(dimension::<D>(&unravel(index, shape)?)?.into_pattern())
}

fn shaped<T, D: Dimension>(shape: &[usize], elements: Vec<T>) -> Result<Array<T, D>> {
    Array::from_shape_vec(dimension::<D>(shape)?, elements)
        .map_err(|error| Error::InvalidLayout(error.to_string()))
}

fn dimension<D: Dimension>(numbers: &[usize]) -> Result<D> {
    if let Some(rank) = D::NDIM.filter(|&rank| rank != numbers.len()) {
        return Err(Error::InvalidLayout(format!("shape {numbers:?} doesn't fit an array of rank {rank}")));
    }
    let mut dimension = D::zeros(numbers.len());
    dimension.as_array_view_mut().iter_mut().zip(numbers).for_each(|(to, &number)| *to = number);
    Ok(dimension)
}
