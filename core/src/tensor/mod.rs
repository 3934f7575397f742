//! Tensors, and views for reading and for writing.

mod dynamic;
mod host;
mod owned;
mod print;
mod raw;
mod read;
mod transform;
mod view;
mod view_mut;

pub use dynamic::Dyn;
pub use owned::Tensor;
pub use view::{AsView, TensorView};
pub use view_mut::TensorViewMut;

pub(crate) use raw::RawView;

use crate::{DType, Error, Layout, Result};

/// The bytes of `len` elements, if one allocation can have so many.
#[inline]
fn byte_len(dtype: DType, len: usize) -> Result<usize> {
    let bytes = len as u128 * dtype.size() as u128;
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

/// The number of elements in `bytes` bytes.
fn count_in(dtype: DType, bytes: usize) -> Result<usize> {
    if !bytes.is_multiple_of(dtype.size()) {
        return Err(Error::InvalidArgument(format!("{bytes} bytes are not a whole number of {dtype}")));
    }
    Ok(bytes / dtype.size())
}
