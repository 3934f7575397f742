//! New layouts over the same elements. Each goes through [`Layout::new`], which upholds the invariants.

use std::ops::{Bound, RangeBounds};

use arrayvec::ArrayVec;

use super::{Dim, Dims, Layout, PerAxis};
use crate::axes::{Axes, resolve};
use crate::{Axis, Error, MAX_RANK, Result};

impl Layout {
    /// Reorders the axes: axis `a` of the result is axis `axes[a]` of this layout.
    pub fn permute<A: Axis>(&self, axes: &[A]) -> Result<Self> {
        let rank = self.rank();
        if axes.len() != rank {
            return Err(Error::InvalidAxis(format!("{} axes can't permute rank {rank}", axes.len())));
        }
        if rank > 0 {
            Axes::listed(axes).resolve(rank)?;
        }
        let mut permuted = self.clone();
        for (to, &from) in axes.iter().enumerate() {
            let from = resolve(from, rank)?;
            (permuted.shape[to], permuted.strides[to]) = (self.shape[from], self.strides[from]);
        }
        Ok(permuted)
    }

    /// Swaps two axes.
    pub fn transpose(&self, a: impl Axis, b: impl Axis) -> Result<Self> {
        let (a, b) = (resolve(a, self.rank())?, resolve(b, self.rank())?);
        let mut swapped = self.clone();
        swapped.shape.swap(a, b);
        swapped.strides.swap(a, b);
        Ok(swapped)
    }

    /// Keeps every `step`-th element of `range` along `axis`.
    pub fn slice(&self, axis: impl Axis, range: impl RangeBounds<usize>, step: usize) -> Result<Self> {
        let axis = resolve(axis, self.rank())?;
        let len = self.shape[axis];
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if start > end || end > len || step == 0 {
            return Err(Error::InvalidArgument(format!(
                "can't slice {start}..{end} with step {step} from axis {axis}, of length {len}"
            )));
        }
        // The product wraps only where at most one element is left, whose stride is arbitrary.
        self.restride(
            axis,
            start,
            (end - start).div_ceil(step),
            self.strides[axis].wrapping_mul(step as isize),
        )
    }

    /// Fixes `axis` at `index`, and removes it.
    pub fn select(&self, axis: impl Axis, index: usize) -> Result<Self> {
        let axis = resolve(axis, self.rank())?;
        if index >= self.shape[axis] {
            return Err(Error::InvalidArgument(format!(
                "index {index} is out of range for axis {axis}, of length {}",
                self.shape[axis]
            )));
        }
        let mut selected = self.restride(axis, index, 1, 0)?;
        selected.shape.remove(axis);
        selected.strides.remove(axis);
        Ok(selected)
    }

    /// Reverses `axis`.
    pub fn flip(&self, axis: impl Axis) -> Result<Self> {
        let axis = resolve(axis, self.rank())?;
        let len = self.shape[axis];
        self.restride(axis, len.saturating_sub(1), len, self.strides[axis].wrapping_neg())
    }

    /// Repeats elements to fill `shape`, by NumPy's rules.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        self.check_broadcasts_to(shape)?;
        let strides: PerAxis<_> =
            (0..shape.len()).map(|axis| self.broadcast_stride(axis, shape.len())).collect();
        Self::new(shape, &strides, self.offset)
    }

    /// Gives the elements, in row-major order, another shape, wherever strides can do that.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let mut reshaped = Self::contiguous(shape)?;
        let refuse = |cause: &str| {
            Err(Error::InvalidLayout(format!(
                "shape {:?} with strides {:?} can't be viewed as {shape:?}: {cause}",
                self.shape, self.strides
            )))
        };
        if reshaped.len() != self.len() {
            return refuse("the numbers of elements differ");
        }
        if self.is_empty() {
            return Ok(reshaped);
        }

        // Neighbouring axes that are one loop are merged. Each new axis, innermost first, is then cut from a loop.
        let mut loops = ArrayVec::<Dim, MAX_RANK>::new();
        self.axes().filter(|&(len, _)| len != 1).for_each(|(len, stride)| loops.nest(len, stride));
        for (stride, &len) in reshaped.strides.iter_mut().zip(shape).rev().filter(|&(_, &len)| len != 1) {
            let Some(inner) = loops.pop().filter(|inner| inner.len() % len == 0) else {
                return refuse("that needs a copy, which `contiguous` makes");
            };
            *stride = inner.stride();
            if inner.len() > len {
                loops.push(Dim::new(inner.len() / len, inner.stride() * len as isize));
            }
        }
        Self::new(shape, &reshaped.strides, self.offset)
    }

    /// Inserts an axis of length 1, which has the number `axis` in the result.
    pub fn unsqueeze(&self, axis: impl Axis) -> Result<Self> {
        let axis = resolve(axis, self.rank() + 1)?;
        let Self { mut shape, mut strides, offset } = self.clone();
        shape.insert(axis, 1);
        strides.insert(axis, 0);
        Self::new(&shape, &strides, offset)
    }

    /// Removes `axis`, which must have length 1.
    pub fn squeeze(&self, axis: impl Axis) -> Result<Self> {
        let axis = resolve(axis, self.rank())?;
        match self.shape[axis] {
            1 => self.select(axis, 0),
            len => Err(Error::InvalidAxis(format!("axis {axis} has length {len}, so it can't be squeezed"))),
        }
    }

    /// Makes `axis` start at its element `start`, with a new length and stride.
    fn restride(&self, axis: usize, start: usize, len: usize, stride: isize) -> Result<Self> {
        let Self { mut shape, mut strides, offset } = self.clone();
        // This wraps only for an empty result, whose offset is dropped.
        let offset = offset.wrapping_add_signed(strides[axis].wrapping_mul(start as isize));
        (shape[axis], strides[axis]) = (len, stride);
        Self::new(&shape, &strides, offset)
    }
}

/// The shape that both `left` and `right` broadcast to, by NumPy's rules: that of an elementwise result.
pub fn broadcast_shapes(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut shape = long.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(Error::broadcast(left, right));
        }
    }
    Ok(shape)
}
