//! The transforms of [`Layout`], as methods of tensors and views.

use std::ops::RangeBounds;

use super::{Tensor, TensorView, TensorViewMut};
use crate::{Axis, Backend, Result};

macro_rules! transforms {
    (shared $($all:tt)*) => {
        impl<T, B: Backend> Tensor<T, B> { transforms!(@methods self, (&self); $($all)*); }
        impl<T, B: Backend> TensorView<'_, T, B> { transforms!(@methods self, (&self); $($all)*); }
    };
    (unique $($all:tt)*) => {
        transforms!(shared $($all)*);
        impl<T, B: Backend> TensorViewMut<'_, T, B> { transforms!(@methods self, (self); $($all)*); }
    };
    (@methods $this:ident, ($($receiver:tt)*);) => {};
    (
        @methods $this:ident, ($($receiver:tt)*);
        $(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*); $($rest:tt)*
    ) => {
        $(#[$doc])*
        pub fn $name($($receiver)*, $($argument: $type),*) -> Result<Self> {
            let layout = $this.layout().$name($($argument),*)?;
            Ok($this.relaid(layout))
        }

        transforms!(@methods $this, ($($receiver)*); $($rest)*);
    };
}

// These never make two elements one, so a view stays writable.
transforms! {
    unique

    /// Reorders the axes with no copy: axis `a` of the result is axis `axes[a]`.
    fn permute(axes: &[impl Axis]);

    /// Swaps two axes, with no copy.
    fn transpose(a: impl Axis, b: impl Axis);

    /// Keeps every `step`-th element of `range` along `axis`, with no copy.
    fn slice(axis: impl Axis, range: impl RangeBounds<usize>, step: usize);

    /// Fixes `axis` at `index` and removes it, with no copy.
    fn select(axis: impl Axis, index: usize);

    /// Reverses `axis`, with no copy.
    fn flip(axis: impl Axis);

    /// Gives the elements, in row-major order, another shape, with no copy. Where no strides can do that it is an
    /// error; make them [`contiguous`](TensorView::contiguous) first.
    fn reshape(shape: &[usize]);

    /// Inserts an axis of length 1, which has the number `axis` in the result.
    fn unsqueeze(axis: impl Axis);

    /// Removes `axis`, which must have length 1.
    fn squeeze(axis: impl Axis);
}

transforms! {
    shared

    /// Repeats elements to fill `shape` by NumPy's rules, with no copy.
    fn broadcast(shape: &[usize]);
}
