//! Reading elements back to the host.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use arrayvec::ArrayVec;

use super::{Tensor, TensorView};
use crate::backend::Dims;
use crate::{Backend, DType, Element, Error, Layout, MAX_RANK, Result};

impl<T: Element, B: Backend> TensorView<'_, T, B> {
    /// Copies the elements to the host, in row-major order. It waits for the work that makes them.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        if self.device.is_host() && !self.layout.is_contiguous() {
            // SAFETY: `gather` asks only for elements of the layout, and `read` fills what it is given.
            return unsafe { gather(&self.layout, |first, to| self.device.read(&self.handle, first, to)) };
        }
        let mut span = Incoming::new(self.layout.span().len())?;
        if !self.is_empty() {
            // SAFETY: the span lies in this view's buffer, and on a host it has no gaps.
            unsafe { self.device.read(&self.handle, self.span_start(), span.bytes()) }?;
        }
        // SAFETY: `read` filled it.
        self.pick(unsafe { span.finish() })
    }

    /// [`to_vec`](Self::to_vec) for where nothing may block, such as a browser.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        if self.device.is_host() || self.is_empty() {
            return self.to_vec();
        }
        let mut span = Incoming::new(self.layout.span().len())?;
        // SAFETY: the span lies in this view's buffer, which stays borrowed while the future lives.
        unsafe { self.device.read_async(&self.handle, self.span_start(), span.bytes()) }.await?;
        // SAFETY: `read_async` filled it.
        self.pick(unsafe { span.finish() })
    }

    /// The only element, such as the result of a reduction over every axis.
    #[inline]
    pub fn item(&self) -> Result<T> {
        if self.len() != 1 {
            return Err(Error::shape_mismatch("tensor", &[], self.shape()));
        }
        let mut item = MaybeUninit::<T>::uninit();
        // SAFETY: the bytes are those of `item`, and the element at the offset is this view's.
        unsafe {
            let bytes = std::slice::from_raw_parts_mut(item.as_mut_ptr().cast(), size_of::<T>());
            self.device.read(&self.handle, self.layout.offset() * size_of::<T>(), bytes)?;
            normalize(NonNull::from(&mut item).cast::<T>(), 1);
            Ok(item.assume_init())
        }
    }

    /// Copies the elements, through the host, into a contiguous tensor on any device.
    pub fn to_device<D: Backend>(&self, device: &D) -> Result<Tensor<T, D>> {
        Tensor::from_slice(&self.to_vec()?, self.shape(), device)
    }

    fn span_start(&self) -> usize {
        self.layout.span().start * size_of::<T>()
    }

    /// This view's elements, out of a copy of its span.
    fn pick(&self, span: Vec<T>) -> Result<Vec<T>> {
        if self.layout.is_contiguous() {
            return Ok(span);
        }
        let (bytes, start) = (crate::element::as_bytes(&span), self.span_start());
        let copy = |first: usize, to: &mut [MaybeUninit<u8>]| {
            to.iter_mut().zip(&bytes[first - start..]).for_each(|(to, &from)| _ = to.write(from));
            Ok(())
        };
        // SAFETY: every run lies in the span, so `copy` fills what it is given.
        unsafe { gather(&self.layout, copy) }
    }
}

/// Collects the elements of a non-empty layout, with one `read(byte offset, destination)` for each run.
///
/// # Safety
///
/// `read` fills its destination whenever it returns `Ok`.
unsafe fn gather<T: Element>(
    layout: &Layout,
    read: impl Fn(usize, &mut [MaybeUninit<u8>]) -> Result<()>,
) -> Result<Vec<T>> {
    let mut dims = ArrayVec::<_, MAX_RANK>::new();
    layout.axes().filter(|&(len, _)| len != 1).for_each(|(len, stride)| dims.nest(len, stride));
    let walk = dims.walk();
    let run = if walk.inner().stride() == 1 { walk.inner().len() } else { 1 };
    let mut elements = Incoming::new(layout.len())?;
    for (number, to) in elements.bytes().chunks_exact_mut(run * size_of::<T>()).enumerate() {
        read(layout.offset().wrapping_add_signed(walk.at(number * run)) * size_of::<T>(), to)?;
    }
    // SAFETY: the runs cover it.
    Ok(unsafe { elements.finish() })
}

/// A vector that is about to be filled with a device's bytes.
struct Incoming<T> {
    elements: Vec<T>,
    len: usize,
}

impl<T: Element> Incoming<T> {
    fn new(len: usize) -> Result<Self> {
        let mut elements = Vec::new();
        elements
            .try_reserve_exact(len)
            .map_err(|_| Error::out_of_memory(len as u128 * size_of::<T>() as u128, None))?;
        Ok(Self { elements, len })
    }

    fn bytes(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the vector has room for `len` elements, and `MaybeUninit` asks nothing of them.
        unsafe {
            std::slice::from_raw_parts_mut(self.elements.as_mut_ptr().cast(), self.len * size_of::<T>())
        }
    }

    /// # Safety
    ///
    /// All of [`bytes`](Self::bytes) has been written.
    unsafe fn finish(mut self) -> Vec<T> {
        // SAFETY: the bytes are initialised, and valid elements once normalised.
        unsafe {
            normalize(NonNull::new_unchecked(self.elements.as_mut_ptr()), self.len);
            self.elements.set_len(self.len);
        }
        self.elements
    }
}

/// Makes any bits valid elements. Only `bool` has invalid ones.
///
/// # Safety
///
/// The bytes of `len` elements from `start` on are initialised and writable.
#[inline]
unsafe fn normalize<T: Element>(start: NonNull<T>, len: usize) {
    if T::DTYPE == DType::Bool {
        // SAFETY: a `bool` is one byte.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start.as_ptr().cast::<u8>(), len) };
        bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
    }
}
