//! Tensors and views of the host's memory, with no copy.

use std::ptr::NonNull;
use std::sync::Arc;

use super::raw::Owner;
use super::{Dyn, RawView, Tensor, TensorView, TensorViewMut, count_in, filling};
use crate::backend::HostBackend;
use crate::{DType, Element, Error, Layout, Result};

/// The constructors that both kinds of view have. `$mut` is `mut` for the writable one.
macro_rules! constructors {
    ($view:ident $(, $mut:ident)?; $safety:literal) => {
        impl<'a, T: Element, B: HostBackend> $view<'a, T, B> {
            /// Views `data` as a row-major tensor.
            #[inline]
            pub fn from_slice(data: &'a $($mut)? [T], shape: &[usize]) -> Result<Self> {
                let layout = filling(shape, data.len())?;
                Self::from_strided(data, layout)
            }

            /// Views `data`, which may be longer than needed, through a layout.
            #[inline]
            pub fn from_strided(data: &'a $($mut)? [T], layout: Layout) -> Result<Self> {
                let len = data.len();
                // SAFETY: the slice is borrowed for `'a`, uniquely if the view can write.
                unsafe { Self::from_raw_parts(NonNull::from(data).cast(), len, layout) }
            }

            /// Views elements in native byte order, such as a mapped file's, through a layout. They must be
            /// aligned. A `bool` is true if its byte is not zero.
            pub fn from_bytes(bytes: &'a $($mut)? [u8], layout: Layout) -> Result<Self> {
                $view::from_bytes_as(T::DTYPE, bytes, layout)?.into_typed()
            }

            /// Views some of the `len` elements from `start` on. The gaps that `layout` leaves are never touched.
            ///
            /// # Safety
            ///
            /// `start` is aligned. For `'a`, each element of `layout` is initialised, part of the allocation of
            #[doc = concat!("`start`, and ", $safety, ".")]
            #[inline]
            pub unsafe fn from_raw_parts(start: NonNull<T>, len: usize, layout: Layout) -> Result<Self> {
                // SAFETY: the caller's contract covers `'a`, and a host's work ends with the call that starts it.
                unsafe { Self::from_handle(B::host(), B::host_handle(start.cast()), len, layout) }
            }
        }

        impl<'a, B: HostBackend> $view<'a, Dyn, B> {
            /// [`from_bytes`](Self::from_bytes), for elements of type `dtype`.
            pub fn from_bytes_as(dtype: DType, bytes: &'a $($mut)? [u8], layout: Layout) -> Result<Self> {
                let len = count_in(dtype, bytes.len())?;
                let start = if len == 0 { NonNull::<u64>::dangling().cast() } else { NonNull::from(bytes).cast() };
                // SAFETY: the bytes are borrowed for `'a`, uniquely if the view can write, and a view takes any
                // bits as an element.
                unsafe { Self::from_raw_parts_as(dtype, start, len, layout) }
            }

            /// [`from_raw_parts`](Self::from_raw_parts), for elements of type `dtype`. It refuses a `start` that is
            /// not aligned for them.
            ///
            /// # Safety
            ///
            /// For `'a`, each element of `layout` is initialised, part of the allocation of
            #[doc = concat!("`start`, and ", $safety, ".")]
            pub unsafe fn from_raw_parts_as(
                dtype: DType,
                start: NonNull<u8>,
                len: usize,
                layout: Layout,
            ) -> Result<Self> {
                if !start.addr().get().is_multiple_of(dtype.alignment()) {
                    return Err(Error::InvalidArgument(format!("the bytes are not aligned for {dtype}")));
                }
                // SAFETY: the caller's contract covers `'a`, and a host's work ends with the call that starts it.
                unsafe { Self::from_handle_as(dtype, B::host(), B::host_handle(start), len, layout) }
            }
        }
    };
}

constructors!(TensorView; "not written");
constructors!(TensorViewMut, mut; "not used by anything else");

impl<T: Element, B: HostBackend> Tensor<T, B> {
    /// Makes `data` a row-major tensor on `device`. The CPU takes it over with no copy.
    pub fn from_vec(mut data: Vec<T>, shape: &[usize], device: &B) -> Result<Self> {
        if !device.is_host() {
            return Self::from_slice(&data, shape, device);
        }
        let layout = filling(shape, data.len())?;
        let handle = B::host_handle(NonNull::from(data.as_mut_slice()).cast());
        // Moving a `Vec` leaves its elements where they are.
        let owner = Some(Arc::new(Owner::Foreign(Box::new(data))));
        Ok(Self::wrap(RawView { device: device.clone(), handle, layout, dtype: T::DTYPE, owner }))
    }
}

impl<T, B: HostBackend> TensorView<'_, T, B> {
    /// Borrows the bytes of the elements, which must be contiguous and on the CPU. Otherwise use
    /// [`to_bytes`](Self::to_bytes). A `bool` is true if its byte is not zero.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        let start = B::host_address(self.handle()).ok_or_else(|| {
            Error::WrongDevice(format!(
                "the elements are on {}, and must be copied to the host",
                self.device().describe()
            ))
        })?;
        self.raw.check_contiguous("borrowed as a slice")?;
        let size = self.dtype().size();
        // SAFETY: these are the view's elements. A host's work on them is done, and nothing writes them while the
        // view is borrowed.
        Ok(unsafe {
            std::slice::from_raw_parts(start.as_ptr().add(self.layout().offset() * size), self.len() * size)
        })
    }
}

impl<T: Element, B: HostBackend> TensorView<'_, T, B> {
    /// Borrows the elements, which must be contiguous and on the CPU. Otherwise use [`to_vec`](Self::to_vec).
    ///
    /// Elements of type `bool` are read once, and refused if their bytes are other than 0 and 1.
    pub fn as_slice(&self) -> Result<&[T]> {
        let bytes = self.as_bytes()?;
        if T::DTYPE == DType::Bool && bytes.iter().any(|&byte| byte > 1) {
            return Err(Error::InvalidArgument(
                "a byte above 1 is no `bool` of Rust's; `to_vec` converts it".into(),
            ));
        }
        // SAFETY: a view's elements are aligned, and any bits are a value of the types other than `bool`.
        Ok(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), self.len()) })
    }
}
