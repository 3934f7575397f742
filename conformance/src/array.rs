//! Arrays on the host, with their element type known only at run time.

use std::fmt;

use argreduce_core::{DType, Element, Layout, bf16, f16};

/// What an output's buffer holds before a run, and must still hold outside the output after it.
pub(crate) const GUARD: u8 = 0xa5;

/// A buffer, and a view of it.
#[derive(Clone)]
pub(crate) struct Array {
    pub(crate) dtype: DType,
    pub(crate) layout: Layout,
    /// How many zero elements come before `bytes`. Only an input too large for the host has any.
    pub(crate) zeros: usize,
    pub(crate) bytes: Vec<u8>,
}

impl Array {
    /// A buffer of `len` elements that holds nothing but [`GUARD`].
    pub(crate) fn blank(dtype: DType, layout: Layout, len: usize) -> Self {
        Self { dtype, layout, zeros: 0, bytes: vec![GUARD; len * dtype.size()] }
    }

    /// A row-major array of `element(0)`, `element(1)` and so on.
    pub(crate) fn from_fn(dtype: DType, shape: &[usize], mut element: impl FnMut(usize) -> u64) -> Self {
        let layout = Layout::contiguous(shape).expect("the suite's shapes are valid");
        let len = layout.len();
        let mut array = Self::blank(dtype, layout, len);
        (0..len).for_each(|at| array.set(at, element(at)));
        array
    }

    pub(crate) fn of<T: Element>(shape: &[usize], elements: &[T]) -> Self {
        Self::from_fn(T::DTYPE, shape, |at| elements[at].to_raw())
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of elements in the buffer.
    pub(crate) fn capacity(&self) -> usize {
        self.zeros + self.bytes.len() / self.dtype.size()
    }

    /// The bits at a place in the buffer.
    #[inline(always)]
    pub(crate) fn get(&self, at: usize) -> u64 {
        match self.dtype.size() {
            1 => self.bytes[at].into(),
            2 => u16::from_ne_bytes(self.bytes.as_chunks().0[at]).into(),
            4 => u32::from_ne_bytes(self.bytes.as_chunks().0[at]).into(),
            _ => u64::from_ne_bytes(self.bytes.as_chunks().0[at]),
        }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, at: usize, bits: u64) {
        match self.dtype.size() {
            1 => self.bytes[at] = bits as u8,
            2 => self.bytes.as_chunks_mut().0[at] = (bits as u16).to_ne_bytes(),
            4 => self.bytes.as_chunks_mut().0[at] = (bits as u32).to_ne_bytes(),
            _ => self.bytes.as_chunks_mut().0[at] = bits.to_ne_bytes(),
        }
    }

    /// The view's elements in row-major order.
    pub(crate) fn elements(&self) -> Vec<u64> {
        self.broadcast(self.shape())
    }

    /// The view's elements in row-major order, once repeated to fill `shape`.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Vec<u64> {
        let Slices { starts, .. } = self.slices(shape, &vec![false; shape.len()]);
        starts.into_iter().map(|at| self.get(at as usize)).collect()
    }

    /// Where the elements lie, once repeated to fill `shape` and cut along the `reduced` axes.
    pub(crate) fn slices(&self, shape: &[usize], reduced: &[bool]) -> Slices {
        let missing = shape.len() - self.layout.rank();
        let mut slices = Slices { starts: vec![self.layout.offset() as isize], steps: vec![0] };
        for (axis, &len) in shape.iter().enumerate() {
            let own = axis.checked_sub(missing).filter(|&own| self.shape()[own] != 1);
            let stride = own.map_or(0, |own| self.layout.strides()[own]);
            let places = if reduced[axis] { &mut slices.steps } else { &mut slices.starts };
            let mut longer = Vec::with_capacity(places.len() * len);
            for &place in &*places {
                longer.extend((0..len as isize).map(|step| place + step * stride));
            }
            *places = longer;
        }
        slices
    }
}

/// Element `i` of slice `s` lies at `starts[s] + steps[i]`. Both are numbered in row-major order.
pub(crate) struct Slices {
    pub(crate) starts: Vec<isize>,
    pub(crate) steps: Vec<isize>,
}

impl Slices {
    #[inline]
    pub(crate) fn at(&self, slice: usize, index: usize) -> usize {
        (self.starts[slice] + self.steps[index]) as usize
    }
}

pub(crate) fn width(dtype: DType) -> u32 {
    8 * dtype.size() as u32
}

/// A value with all of the type's bits set.
pub(crate) fn ones(dtype: DType) -> u64 {
    u64::MAX >> (64 - width(dtype))
}

/// The value of an integer or a `bool`.
#[inline]
pub(crate) fn to_integer(dtype: DType, bits: u64) -> i128 {
    match dtype {
        DType::Bool => (bits != 0).into(),
        DType::I8 => (bits as i8).into(),
        DType::I16 => (bits as i16).into(),
        DType::I32 => (bits as i32).into(),
        DType::I64 => (bits as i64).into(),
        _ => bits.into(),
    }
}

/// The value of a float.
#[inline]
pub(crate) fn to_float(dtype: DType, bits: u64) -> f64 {
    match dtype {
        DType::F16 => f16::from_raw(bits).to_f64(),
        DType::Bf16 => bf16::from_raw(bits).to_f64(),
        DType::F32 => f32::from_raw(bits).into(),
        _ => f64::from_raw(bits),
    }
}

/// The bits of the float nearest to `value`. A half type is reached through `f32`, as its sums are.
#[inline]
pub(crate) fn from_float(dtype: DType, value: f64) -> u64 {
    match dtype {
        DType::F16 => f16::from_f32(value as f32).to_raw(),
        DType::Bf16 => bf16::from_f32(value as f32).to_raw(),
        DType::F32 => (value as f32).to_raw(),
        _ => value.to_raw(),
    }
}

/// The bits of the NaN that an exact result has.
pub(crate) fn canonical_nan(dtype: DType) -> u64 {
    match dtype {
        DType::F16 => 0x7e00,
        DType::Bf16 => 0x7fc0,
        DType::F32 => 0x7fc0_0000,
        _ => 0x7ff8_0000_0000_0000,
    }
}

/// An element for people to read, with no bit lost.
pub(crate) fn show(dtype: DType, bits: u64) -> String {
    match dtype {
        DType::Bool => bits.to_string(),
        _ if !dtype.is_float() => to_integer(dtype, bits).to_string(),
        _ if to_float(dtype, bits).is_nan() => format!("NaN({bits:#x})"),
        DType::F64 => format!("{:?}", to_float(dtype, bits)),
        _ => format!("{:?}", to_float(dtype, bits) as f32),
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dtype, layout, .. } = self;
        let (shape, strides, offset) = (layout.shape(), layout.strides(), layout.offset());
        write!(f, "{dtype} {shape:?}, strides {strides:?}, offset {offset}, buffer {}", self.capacity())?;
        if layout.len() <= 80 && self.bytes.iter().any(|&byte| byte != GUARD) {
            let elements: Vec<_> = self.elements().into_iter().map(|bits| show(*dtype, bits)).collect();
            write!(f, ": [{}]", elements.join(", "))?;
        }
        Ok(())
    }
}
