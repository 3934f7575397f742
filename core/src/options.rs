//! The options of a reduction.

use std::ops::RangeFull;

use crate::axes::Axes;
use crate::{Axis, Direction, NanPolicy, Order, TieBreak};

/// The axes and policies of an argmax, argmin or top-k.
///
/// An [`Axis`] converts into it, as do an array, slice or `Vec` of them, and `..` for all axes.
///
/// ```
/// # use argreduce_core::{ArgOptions, NanPolicy, TieBreak};
/// let options = ArgOptions::axis(-1).nan(NanPolicy::Ignore).tie(TieBreak::Last).keepdim(true);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ArgOptions {
    pub(crate) axes: Axes,
    pub(crate) keepdim: bool,
    pub(crate) nan: NanPolicy,
    pub(crate) tie: TieBreak,
    pub(crate) unsorted: bool,
}

/// The axes and policy of a reduction to a value, such as a sum.
///
/// An [`Axis`] converts into it, as do an array, slice or `Vec` of them, and `..` for all axes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ReduceOptions {
    pub(crate) axes: Axes,
    pub(crate) keepdim: bool,
    pub(crate) nan: NanPolicy,
    /// The bits of an `f64`, which can be compared.
    pub(crate) correction: u64,
    pub(crate) fast: bool,
}

macro_rules! from_lists {
    ($options:ident: $($list:ty $(, $len:ident)?);*) => {$(
        impl<A: Axis $(, const $len: usize)?> From<$list> for $options {
            fn from(axes: $list) -> Self {
                Self::axes(axes)
            }
        }
    )*};
}

macro_rules! common_options {
    ($options:ident { $($field:ident),* }) => {
        impl $options {
            #[inline]
            fn over(axes: Axes) -> Self {
                Self { axes, $($field: Default::default()),* }
            }

            /// Reduces one axis.
            #[inline]
            pub fn axis(axis: impl Axis) -> Self {
                Self::over(Axes::one(axis))
            }

            /// Reduces several axes at once. The order in which they are listed doesn't matter.
            pub fn axes<A: Axis>(axes: impl AsRef<[A]>) -> Self {
                Self::over(Axes::listed(axes.as_ref()))
            }

            /// Reduces every axis.
            #[inline]
            pub fn all() -> Self {
                Self::over(Axes::All)
            }

            /// Keeps the reduced axes in the result, with length 1. The default is to remove them.
            #[inline]
            pub fn keepdim(self, keepdim: bool) -> Self {
                Self { keepdim, ..self }
            }

            /// Sets what NaNs do. The default is [`NanPolicy::Propagate`].
            #[inline]
            pub fn nan(self, nan: NanPolicy) -> Self {
                Self { nan, ..self }
            }
        }

        impl<A: Axis> From<A> for $options {
            #[inline]
            fn from(axis: A) -> Self {
                Self::axis(axis)
            }
        }

        impl From<RangeFull> for $options {
            #[inline]
            fn from(_: RangeFull) -> Self {
                Self::all()
            }
        }

        from_lists!($options: [A; N], N; &[A; N], N; &[A]; Vec<A>; &Vec<A>);

        impl From<&$options> for $options {
            fn from(options: &Self) -> Self {
                options.clone()
            }
        }
    };
}

common_options!(ArgOptions { keepdim, nan, tie, unsorted });
common_options!(ReduceOptions { keepdim, nan, correction, fast });

impl ReduceOptions {
    /// Sets what a variance takes from its count: 0, the default, for a population, and 1 for a sample. One that is
    /// negative or not finite is an error.
    #[inline]
    pub fn correction(self, correction: impl Into<f64>) -> Self {
        Self { correction: correction.into().to_bits(), ..self }
    }

    /// Lets a sum or mean of floats round at each addition, so that its last bits depend on the device and the layout, and
    /// it can overflow on the way. That is faster where the input is in a CPU's cache. The default is the true value,
    /// rounded once. Other operations ignore it.
    #[inline]
    pub fn fast(self, fast: bool) -> Self {
        Self { fast, ..self }
    }
}

impl ArgOptions {
    /// Sets which of several equal elements wins. The default is [`TieBreak::First`].
    #[inline]
    pub fn tie(self, tie: TieBreak) -> Self {
        Self { tie, ..self }
    }

    /// Sets whether a top-k comes best first, which is the default. If not, the same elements come in the order of their
    /// indices, which is faster for a large `k`. Places that no element is left for come last either way.
    #[inline]
    pub fn sorted(self, sorted: bool) -> Self {
        Self { unsorted: !sorted, ..self }
    }

    /// The order that these policies give in `direction`.
    #[inline]
    pub fn order(&self, direction: Direction) -> Order {
        Order { direction, nan: self.nan, tie: self.tie }
    }
}
