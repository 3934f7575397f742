//! The piece of an input that a kernel is given.

use std::marker::PhantomData;
use std::ops::Range;

/// Evenly spaced rows of contiguous elements. The memory between rows is never touched.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    start: *const u8,
    rows: usize,
    stride: isize,
    width: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Matrix<'a> {
    /// `stride` and `width` count bytes.
    ///
    /// # Safety
    ///
    /// For `'a`, each row is aligned elements that can be read.
    #[inline]
    pub(crate) unsafe fn new(start: *const u8, rows: usize, stride: isize, width: usize) -> Self {
        Self { start, rows, stride, width, borrow: PhantomData }
    }

    /// The first `width` of every `stride` bytes, which start at an element.
    #[inline]
    pub(crate) fn over(bytes: &'a [u8], rows: usize, stride: usize, width: usize) -> Self {
        assert!(rows > 0 && (rows - 1) * stride + width <= bytes.len());
        // SAFETY: just checked.
        unsafe { Self::new(bytes.as_ptr(), rows, stride as isize, width) }
    }

    #[inline]
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub(crate) fn stride(&self) -> isize {
        self.stride
    }

    /// Whether each row starts where the one before ends.
    #[inline]
    pub(crate) fn is_dense(&self) -> bool {
        self.stride == self.width as isize
    }

    /// `rows` rows, `apart` from each other and from row `first` on.
    #[inline]
    pub(crate) fn every(self, first: usize, apart: usize, rows: usize) -> Self {
        assert!(first + (rows - 1) * apart < self.rows);
        Self { start: self.row(first), rows, stride: self.stride * apart as isize, ..self }
    }

    /// Some `bytes` of each row, which are whole elements.
    #[inline]
    pub(crate) fn within(self, bytes: Range<usize>) -> Self {
        assert!(bytes.end <= self.width);
        Self { start: self.start.wrapping_add(bytes.start), width: bytes.len(), ..self }
    }

    #[inline]
    pub(crate) fn row_bytes(&self, row: usize) -> &'a [u8] {
        assert!(row < self.rows);
        // SAFETY: the type's invariant.
        unsafe { std::slice::from_raw_parts(self.row(row), self.width) }
    }

    #[inline(always)]
    pub(crate) fn row<W>(&self, row: usize) -> *const W {
        self.start.wrapping_offset(row as isize * self.stride).cast()
    }
}
