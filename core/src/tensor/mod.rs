//! Tensors, and views for reading and for writing.

mod host;
mod owned;
mod read;
mod transform;
mod view;
mod view_mut;

pub use owned::Tensor;
pub use view::TensorView;
pub use view_mut::TensorViewMut;

use crate::{Element, Error, Layout, Result};

/// The bytes of `len` elements, if one allocation can have so many.
#[inline]
fn byte_len<T: Element>(len: usize) -> Result<usize> {
    let bytes = len as u128 * size_of::<T>() as u128;
    if bytes > isize::MAX as u128 { Err(Error::out_of_memory(bytes, None)) } else { Ok(bytes as usize) }
}

/// The layout of `len` elements that fill `shape` exactly.
#[inline]
fn filling(shape: &[usize], len: usize) -> Result<Layout> {
    let layout = Layout::contiguous(shape)?;
    if layout.len() != len {
        return Err(Error::InvalidLayout(format!(
            "shape {shape:?} has {} elements, not {len}",
            layout.len()
        )));
    }
    Ok(layout)
}

/// The number of elements in `bytes`.
fn count_in<T: Element>(bytes: &[u8]) -> Result<usize> {
    if !bytes.len().is_multiple_of(size_of::<T>()) {
        return Err(Error::InvalidArgument(format!(
            "{} bytes are not a whole number of {}",
            bytes.len(),
            T::DTYPE
        )));
    }
    Ok(bytes.len() / size_of::<T>())
}
