//! Mapping a flat number to an offset.

use arrayvec::ArrayVec;

use crate::MAX_RANK;

/// One dimension of a [`Walk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim {
    len: usize,
    stride: isize,
}

#[expect(clippy::len_without_is_empty, reason = "a dimension is not a collection")]
impl Dim {
    #[inline]
    pub(crate) const fn new(len: usize, stride: isize) -> Self {
        Self { len, stride }
    }

    /// The number of steps.
    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    /// The size of one step, in elements.
    #[inline]
    pub fn stride(self) -> isize {
        self.stride
    }
}

/// Nested loops that visit elements: step `n` is the `n`-th in row-major order over the dimensions.
///
/// There is always at least one dimension, and neighbours that could be one loop are already merged. Two
/// walks over the same steps may be merged differently, but the shorter of their innermost dimensions
/// always divides the longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Walk<'a>(pub(crate) &'a [Dim]);

impl<'a> Walk<'a> {
    pub(crate) const ONE: Walk<'static> = Walk(&[Dim::new(1, 1)]);

    /// The dimensions, outermost first.
    #[inline]
    pub fn dims(self) -> &'a [Dim] {
        self.0
    }

    /// The innermost dimension.
    #[inline]
    pub fn inner(self) -> Dim {
        self.0[self.0.len() - 1]
    }

    /// The stride, if there is only one dimension.
    #[inline]
    pub fn linear(self) -> Option<isize> {
        if let [dim] = self.0 { Some(dim.stride) } else { None }
    }

    /// The offset of `step` from step 0, in elements. `step` is less than the number of steps.
    #[inline]
    pub fn at(self, mut step: usize) -> isize {
        let mut offset = 0;
        for dim in self.0[1..].iter().rev() {
            offset += (step % dim.len) as isize * dim.stride;
            step /= dim.len;
        }
        offset + step as isize * self.0[0].stride
    }

    /// The fewest loops that make all of some `walks` over the same `steps` steps, outermost first. Each is its length
    /// and its *seam*, the steps inside it. A walk's stride along a loop that is longer than 1 is `walk.at(seam)`.
    pub fn common(steps: usize, walks: impl Iterator<Item = Self>) -> impl Iterator<Item = (usize, usize)> {
        // Walks merge the same axes in different ways, so of any two seams one divides the other.
        let mut seams = ArrayVec::<usize, MAX_RANK>::from_iter([1]);
        for walk in walks {
            let mut seam = 1;
            for dim in walk.0[1..].iter().rev() {
                seam *= dim.len;
                if (1..steps).contains(&seam) && !seams.contains(&seam) {
                    seams.push(seam);
                }
            }
        }
        seams.sort_unstable();
        seams
            .into_iter()
            .rev()
            .scan(steps, |outside, seam| Some((std::mem::replace(outside, seam) / seam, seam)))
    }
}

/// Storage for a [`Walk`], built from the outermost dimension inwards.
pub(crate) trait Dims: std::ops::DerefMut<Target = [Dim]> {
    fn append(&mut self, dim: Dim);

    /// Adds an inner dimension, merged into the last one if the two are one loop.
    #[inline]
    fn nest(&mut self, len: usize, stride: isize) {
        match self.last_mut() {
            Some(outer) if stride.checked_mul(len as isize) == Some(outer.stride) => {
                *outer = Dim::new(outer.len * len, stride);
            }
            _ => self.append(Dim::new(len, stride)),
        }
    }

    #[inline]
    fn walk(&self) -> Walk<'_> {
        if self.is_empty() { Walk::ONE } else { Walk(self) }
    }
}

/// Never allocates, for use at each run.
impl Dims for ArrayVec<Dim, MAX_RANK> {
    #[inline]
    fn append(&mut self, dim: Dim) {
        self.push(dim);
    }
}

/// Small, for use in a problem.
impl Dims for smallvec::SmallVec<[Dim; 2]> {
    #[inline]
    fn append(&mut self, dim: Dim) {
        self.push(dim);
    }
}
