//! Where a view's elements lie in its buffer.

mod transform;
mod walk;

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Error, MAX_RANK, Result};

pub use transform::broadcast_shapes;
pub(crate) use walk::Dims;
pub use walk::{Dim, Walk};

pub(crate) type PerAxis<T> = SmallVec<[T; 4]>;

/// A shape, signed strides and an offset, all in elements.
///
/// The element at `index` lies at `offset + Σ index[a] · strides[a]`.
//
// Invariants, on which all address arithmetic in core and in the backends rests:
// - the rank is at most `MAX_RANK`, and the product of the non-zero lengths is at most `isize::MAX`;
// - every element lies in `0..isize::MAX`;
// - an empty layout has offset 0 and strides 0.
// The stride of an axis of length 1 is arbitrary, and is never multiplied by anything but 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    offset: usize,
}

impl Layout {
    /// A layout with any strides, negative and zero ones included.
    pub fn new(shape: &[usize], strides: &[isize], offset: usize) -> Result<Self> {
        let len = count(shape)?;
        if strides.len() != shape.len() {
            return Err(Error::InvalidLayout(format!(
                "shape {shape:?} and strides {strides:?} differ in rank"
            )));
        }
        if len == 0 {
            return Self::contiguous(shape);
        }
        let layout = Self { shape: shape.into(), strides: strides.into(), offset };
        let (first, last) = layout.extremes();
        if first < 0 || last >= isize::MAX as i128 {
            return Err(Error::InvalidLayout(format!(
                "shape {shape:?} with strides {strides:?} and offset {offset} reaches element {}",
                if first < 0 { first } else { last }
            )));
        }
        Ok(layout)
    }

    /// The row-major layout of `shape`, with no gaps.
    #[inline]
    pub fn contiguous(shape: &[usize]) -> Result<Self> {
        let mut stride = isize::from(count(shape)? != 0);
        let mut strides = repeated(0, shape.len());
        for (slot, &len) in strides.iter_mut().zip(shape).rev() {
            *slot = stride;
            stride *= len as isize;
        }
        Ok(Self { shape: PerAxis::from_slice(shape), strides, offset: 0 })
    }

    /// The contiguous layout of one element.
    #[inline(always)]
    pub(crate) fn single(rank: usize) -> Self {
        Self { shape: repeated(1, rank), strides: repeated(1, rank), offset: 0 }
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The step, in elements, along each axis.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Where the element with all coordinates 0 lies.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether the elements lie in row-major order with no gaps, at any offset.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        self.is_empty()
            || self.axes().rev().all(|(len, stride)| {
                let fits = len == 1 || stride == expected;
                expected *= len as isize;
                fits
            })
    }

    /// The smallest range of the buffer that holds every element.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let (first, last) = self.extremes();
        first as usize..last as usize + 1
    }

    #[inline]
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The lowest and highest positions of a non-empty layout. The lengths multiply to less than 2^63,
    /// so their sum is as small, and `i128` holds the result.
    #[inline]
    fn extremes(&self) -> (i128, i128) {
        self.axes().fold((self.offset as i128, self.offset as i128), |(first, last), (len, stride)| {
            let reach = (len as i128 - 1) * stride as i128;
            (first + reach.min(0), last + reach.max(0))
        })
    }

    #[inline]
    pub(crate) fn check_fits(&self, len: usize) -> Result<()> {
        let needed = self.span().end;
        if needed > len { Err(Error::BufferTooShort { needed, len }) } else { Ok(()) }
    }

    /// Refuses a layout in which two elements might be one. The test is sufficient, not necessary: each
    /// stride must clear everything that the smaller strides reach.
    pub(crate) fn check_writable(&self) -> Result<()> {
        let mut axes: PerAxis<_> = self
            .axes()
            .filter(|&(len, _)| len > 1)
            .map(|(len, stride)| (stride.unsigned_abs(), len))
            .collect();
        axes.sort_unstable();
        let reach = axes
            .iter()
            .try_fold(0, |reach, &(stride, len)| (stride > reach).then(|| reach + stride * (len - 1)));
        if reach.is_some() || self.is_empty() {
            return Ok(());
        }
        Err(Error::Overlap(format!(
            "shape {:?} with strides {:?} may overlap itself, so it can't be written",
            self.shape, self.strides
        )))
    }

    /// The stride along `axis` of this layout once broadcast to `rank` axes.
    #[inline]
    pub(crate) fn broadcast_stride(&self, axis: usize, rank: usize) -> isize {
        match (axis + self.rank()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }

    pub(crate) fn check_broadcasts_to(&self, shape: &[usize]) -> Result<()> {
        let fits = self.rank() <= shape.len()
            && self.shape.iter().rev().zip(shape.iter().rev()).all(|(&own, &len)| own == len || own == 1);
        if fits { Ok(()) } else { Err(Error::broadcast(&self.shape, shape)) }
    }
}

/// `PerAxis::from_elem`, whose call and copy would be a tenth of a tiny reduction.
#[inline(always)]
fn repeated<T: Copy>(value: T, rank: usize) -> PerAxis<T> {
    if rank <= 4 { PerAxis::from_buf_and_len([value; 4], rank) } else { PerAxis::from_elem(value, rank) }
}

/// The number of elements of `shape`, if it is within the limits.
#[inline]
fn count(shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(Error::RankTooHigh { rank: shape.len() });
    }
    let product = shape.iter().try_fold(1usize, |product, &len| product.checked_mul(len.max(1)));
    match product {
        Some(product) if isize::try_from(product).is_ok() => Ok(if shape.contains(&0) { 0 } else { product }),
        _ => Err(Error::InvalidLayout(format!("shape {shape:?} has too many elements to address"))),
    }
}

/// The coordinates of the row-major `index` in `shape`.
///
/// An argmax over several axes returns such an index, into the shape of those axes.
///
/// ```
/// assert_eq!(argreduce_core::unravel(7, &[3, 5])?, [1, 2]);
/// # Ok::<(), argreduce_core::Error>(())
/// ```
pub fn unravel<I>(index: I, shape: &[usize]) -> Result<Vec<usize>>
where
    I: TryInto<usize> + Copy + std::fmt::Display,
{
    let len = count(shape)?;
    let Some(mut rest) = index.try_into().ok().filter(|&index| index < len) else {
        return Err(Error::InvalidArgument(format!("index {index} is out of range for shape {shape:?}")));
    };
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, &len) in coordinates.iter_mut().zip(shape).rev() {
        (rest, *coordinate) = (rest / len, rest % len);
    }
    Ok(coordinates)
}
