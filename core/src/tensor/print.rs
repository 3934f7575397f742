//! Printing elements as nested lists, as NumPy does.

use std::fmt::{self, Display, Formatter};

use super::{RawView, Tensor, TensorView, TensorViewMut};
use crate::Backend;

/// The most elements that are all shown. Of more, each long axis shows only its ends.
const SHOWN_IN_FULL: usize = 1000;

/// The elements shown at each end of such an axis.
const EDGE: usize = 3;

impl<B: Backend> RawView<B> {
    /// Prints the list along `axis` whose first element lies at `offset`, or past the last axis that element.
    fn print(&self, f: &mut Formatter<'_>, axis: usize, offset: usize) -> fmt::Result {
        let rank = self.layout.rank();
        if axis == rank {
            return match self.bits_at(offset, self.dtype.size()) {
                Ok(bits) => self.dtype.display(bits).fmt(f),
                // An error here would make `println!` panic.
                Err(_) => f.write_str("?"),
            };
        }
        let (len, stride) = (self.layout.shape()[axis], self.layout.strides()[axis]);
        let skipped =
            if self.layout.len() > SHOWN_IN_FULL && len > 2 * EDGE { EDGE..len - EDGE } else { len..len };
        let separate = |f: &mut Formatter<'_>| match rank - axis {
            1 => f.write_str(", "),
            _ => write!(f, ",\n{:indent$}", "", indent = axis + 1),
        };

        f.write_str("[")?;
        for index in (0..skipped.start).chain(skipped.end..len) {
            if index > 0 {
                separate(f)?;
            }
            if index == skipped.end {
                f.write_str("...")?;
                separate(f)?;
            }
            self.print(f, axis + 1, offset.wrapping_add_signed(index as isize * stride))?;
        }
        f.write_str("]")
    }
}

macro_rules! display {
    ($($type:ty),*) => {$(
        /// The elements as nested lists, each with the width and precision that are asked for. Of more than 1000,
        /// only three at each end of an axis are shown. Each is read from the device, and is `?` if that fails.
        impl<T, B: Backend> Display for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                if self.layout().is_empty() { f.write_str("[]") } else { self.raw.print(f, 0, self.layout().offset()) }
            }
        }
    )*};
}

display!(Tensor<T, B>, TensorView<'_, T, B>, TensorViewMut<'_, T, B>);
