//! Reading elements back to the host.

use std::mem::MaybeUninit;

use arrayvec::ArrayVec;

use super::{RawView, Tensor, TensorView};
use crate::backend::{Dim, Dims};
use crate::{Backend, DType, Element, Error, MAX_RANK, Result};

/// A strided view of at least this many elements is gathered by its device. For fewer, planning takes longer.
const MANY: usize = 1024;

/// On a host, runs of this many bytes are copied as they are.
const LONG_RUN: usize = 256;

/// Memory of the host that is about to be filled.
type Blank = [MaybeUninit<u8>];

impl<T: Element, B: Backend> TensorView<'_, T, B> {
    /// Copies the elements to the host, in row-major order. It waits for the work that makes them.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.raw.to_vec()
    }

    /// [`to_vec`](Self::to_vec) for where nothing may block, such as a browser.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        self.raw.to_vec_async().await
    }

    /// The only element, such as the result of a reduction over every axis.
    #[inline]
    pub fn item(&self) -> Result<T> {
        if self.len() != 1 {
            return Err(Error::shape_mismatch("tensor", &[], self.shape()));
        }
        self.raw.bits_at(self.layout().offset(), size_of::<T>()).map(T::from_raw)
    }
}

impl<T, B: Backend> TensorView<'_, T, B> {
    /// The bytes of [`to_vec`](Self::to_vec), in native byte order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.raw.to_vec()
    }

    /// Copies the elements, through the host, into a contiguous tensor on any device.
    pub fn to_device<D: Backend>(&self, device: &D) -> Result<Tensor<T, D>> {
        Tensor::from_bytes_as(self.dtype(), &self.to_bytes()?, self.shape(), device).map(Tensor::retyped)
    }
}

impl<B: Backend> RawView<B> {
    /// The bits of the element, of `size` bytes, that the layout has at `offset`.
    #[inline]
    pub(super) fn bits_at(&self, offset: usize, size: usize) -> Result<u64> {
        let mut word = [MaybeUninit::new(0_u8); 8];
        let low_bytes = if cfg!(target_endian = "little") { 0..size } else { 8 - size..8 };
        // SAFETY: the element is this view's.
        unsafe { self.device.read(&self.handle, offset * size, &mut word[low_bytes]) }?;
        // SAFETY: every byte was 0, or has been read.
        Ok(u64::from_ne_bytes(word.map(|byte| unsafe { byte.assume_init() })))
    }

    /// The elements in row-major order. `U` is their type, or `u8` for their bytes.
    fn to_vec<U: Element>(&self) -> Result<Vec<U>> {
        if let Some(copy) = self.gathered_by_device()? {
            return copy.to_vec();
        }
        let mut elements = Incoming::new(self.dtype, self.layout.len())?;
        if self.layout.is_empty() {
            return Ok(Vec::new());
        }
        // SAFETY: it is asked only for this view's elements, or off a host for their span.
        let read = |first, to: &mut Blank| unsafe { self.device.read(&self.handle, first, to) };
        if self.device.is_host() || self.layout.is_contiguous() {
            self.gather(elements.bytes(), &read)?;
        } else {
            let mut span = Incoming::<u8>::new(self.dtype, self.layout.span().len())?;
            read(self.span_start(), span.bytes())?;
            self.gather_from_span(elements.bytes(), span.bytes())?;
        }
        // SAFETY: `gather` has had every byte read.
        Ok(unsafe { elements.finish() })
    }

    async fn to_vec_async<U: Element>(&self) -> Result<Vec<U>> {
        if self.device.is_host() || self.layout.is_empty() {
            return self.to_vec();
        }
        self.gathered_by_device()?.as_ref().unwrap_or(self).read_span_async().await
    }

    /// A contiguous copy on the device, where that is the faster way and the device can make one.
    fn gathered_by_device(&self) -> Result<Option<Self>> {
        if self.layout.len() < MANY
            || self.layout.is_contiguous()
            || (self.device.is_host() && self.runs().1 * self.dtype.size() >= LONG_RUN)
        {
            return Ok(None);
        }
        match self.contiguous() {
            Err(Error::Unsupported(_) | Error::OutOfMemory { .. }) => Ok(None),
            copy => copy.map(Some),
        }
    }

    async fn read_span_async<U: Element>(&self) -> Result<Vec<U>> {
        let mut span = Incoming::new(self.dtype, self.layout.span().len())?;
        // SAFETY: the span lies in this view's buffer, which stays borrowed while the future lives.
        unsafe { self.device.read_async(&self.handle, self.span_start(), span.bytes()) }.await?;
        let mut elements = span;
        if !self.layout.is_contiguous() {
            let mut span = std::mem::replace(&mut elements, Incoming::new(self.dtype, self.layout.len())?);
            self.gather_from_span(elements.bytes(), span.bytes())?;
        }
        // SAFETY: `read_async` has filled the span, and the elements are that or were copied from it.
        Ok(unsafe { elements.finish() })
    }

    /// Where the lowest element starts, in bytes.
    fn span_start(&self) -> usize {
        self.layout.span().start * self.dtype.size()
    }

    /// Fills `elements` from a copy of the view's span.
    fn gather_from_span(&self, elements: &mut Blank, span: &Blank) -> Result<()> {
        let start = self.span_start();
        self.gather(elements, &|first, to| {
            to.copy_from_slice(&span[first - start..][..to.len()]);
            Ok(())
        })
    }

    /// The loops over the elements in row-major order, and the length of their contiguous runs.
    fn runs(&self) -> (ArrayVec<Dim, MAX_RANK>, usize) {
        let mut dims = ArrayVec::new();
        self.layout.axes().filter(|&(len, _)| len != 1).for_each(|(len, stride)| dims.nest(len, stride));
        let inner = dims.walk().inner();
        (dims, if inner.stride() == 1 { inner.len() } else { 1 })
    }

    /// Fills `elements` of a view that is not empty, with one `read(byte offset, destination)` for each
    /// contiguous run.
    fn gather(&self, elements: &mut Blank, read: &impl Fn(usize, &mut Blank) -> Result<()>) -> Result<()> {
        let ((dims, run), size) = (self.runs(), self.dtype.size());
        let walk = dims.walk();
        for (number, to) in elements.chunks_exact_mut(run * size).enumerate() {
            read(self.layout.offset().wrapping_add_signed(walk.at(number * run)) * size, to)?;
        }
        Ok(())
    }
}

/// A vector that is about to be filled with a device's bytes. `U` is the type of the elements, or `u8`.
struct Incoming<U> {
    vector: Vec<U>,
    dtype: DType,
    size: usize,
}

impl<U: Element> Incoming<U> {
    /// Room for `len` elements of type `dtype`.
    fn new(dtype: DType, len: usize) -> Result<Self> {
        let (size, mut vector) = (super::byte_len(dtype, len)?, Vec::new());
        vector
            .try_reserve_exact(size / size_of::<U>())
            .map_err(|_| Error::out_of_memory(size as u128, None))?;
        Ok(Self { vector, dtype, size })
    }

    fn bytes(&mut self) -> &mut Blank {
        // SAFETY: the vector has room for `size` bytes, and `MaybeUninit` asks nothing of them.
        unsafe { std::slice::from_raw_parts_mut(self.vector.as_mut_ptr().cast(), self.size) }
    }

    /// # Safety
    ///
    /// All of [`bytes`](Self::bytes) has been written.
    unsafe fn finish(mut self) -> Vec<U> {
        if self.dtype == DType::Bool {
            for byte in self.bytes() {
                // SAFETY: it has been written.
                byte.write(u8::from(unsafe { byte.assume_init() } != 0));
            }
        }
        // SAFETY: the bytes are initialised, and now valid as `bool` too, the one type that has invalid ones.
        unsafe { self.vector.set_len(self.size / size_of::<U>()) };
        self.vector
    }
}
