//! Between element types that are static and those known only at run time.

use super::{RawView, Tensor, TensorView, TensorViewMut};
use crate::{Backend, DType, Element, Error, Layout, Result};

/// Stands in for the element type of a tensor or view that knows it only at run time, as a [`DType`].
///
/// Such a tensor comes from a constructor that ends in `_as`, or from `into_dyn`. It has the transforms, can be
/// printed and read back as bytes, and is an argument of a [`Plan`](crate::Plan). `into_typed` gives it the methods
/// of its element type.
#[derive(Debug)]
pub enum Dyn {}

impl<B: Backend> RawView<B> {
    fn check_holds<T: Element>(&self) -> Result<()> {
        let (expected, found) = (T::DTYPE, self.dtype);
        if found == expected { Ok(()) } else { Err(Error::TypeMismatch { what: "tensor", expected, found }) }
    }
}

impl<T: Element, B: Backend> Tensor<T, B> {
    /// The same tensor, with its element type as a run-time value.
    pub fn into_dyn(self) -> Tensor<Dyn, B> {
        self.retyped()
    }
}

impl<B: Backend> Tensor<Dyn, B> {
    /// The same tensor with a static element type. Another type than its own is an error: nothing is converted.
    pub fn into_typed<T: Element>(self) -> Result<Tensor<T, B>> {
        self.raw.check_holds::<T>().map(|()| self.retyped())
    }
}

macro_rules! views {
    ($($view:ident: $checked:expr),*) => {$(
        impl<'a, T: Element, B: Backend> $view<'a, T, B> {
            /// The same view, with its element type as a run-time value.
            pub fn into_dyn(self) -> $view<'a, Dyn, B> {
                $view::wrap(self.raw)
            }
        }

        impl<'a, B: Backend> $view<'a, Dyn, B> {
            /// [`from_handle`](Self::from_handle), for elements of type `dtype`.
            ///
            /// # Safety
            ///
            /// As for [`from_handle`](Self::from_handle).
            pub unsafe fn from_handle_as(
                dtype: DType,
                device: B,
                handle: B::Handle,
                len: usize,
                layout: Layout,
            ) -> Result<Self> {
                RawView::borrowed(dtype, device, handle, len, layout).and_then($checked)
            }

            /// The same view with a static element type. Another type than its own is an error: nothing is
            /// converted.
            pub fn into_typed<T: Element>(self) -> Result<$view<'a, T, B>> {
                self.raw.check_holds::<T>().map(|()| $view::wrap(self.raw))
            }
        }
    )*};
}

views!(TensorView: |raw| Ok(Self::wrap(raw)), TensorViewMut: Self::new);
