//! The loops of one launch, over all of its operands at once.

use arrayvec::ArrayVec;

use super::{Capability, Operands, Problem, Walk};
use crate::MAX_RANK;

/// A place in each operand of a [`Nest`], or the step from one place to the next. Offsets count elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offsets {
    /// In the input.
    pub input: isize,
    /// In the mask, or in the right side of an elementwise operation. A bit mask has none along a reduced loop.
    pub second: isize,
    /// In the output.
    pub output: isize,
    /// The slice's number.
    pub slice: isize,
    /// The element's [index](super::Geometry::index).
    pub index: isize,
}

impl Offsets {
    /// The place that is `steps` strides further on.
    #[inline]
    #[must_use]
    pub fn moved(self, stride: Self, steps: isize) -> Self {
        let add = |offset: isize, stride: isize| offset.wrapping_add(stride.wrapping_mul(steps));
        Self {
            input: add(self.input, stride.input),
            second: add(self.second, stride.second),
            output: add(self.output, stride.output),
            slice: add(self.slice, stride.slice),
            index: add(self.index, stride.index),
        }
    }
}

/// One loop of a [`Nest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The number of steps. Only a reduced loop can have none.
    pub len: usize,
    /// Whether it goes along a slice, and not from slice to slice.
    pub reduced: bool,
    /// What a step adds to each offset.
    pub strides: Offsets,
}

/// The fewest loops along which the input, the second operand and the output each have one stride.
///
/// A box of these loops is therefore a box in every operand, which is what a [tile](super::Tile) needs. Indices rise
/// along every reduced loop, and with segments, lengths or a bit mask there is exactly one such loop.
#[derive(Clone, Debug)]
pub struct Nest {
    /// Where all loops start, from each operand's base.
    pub origin: Offsets,
    loops: ArrayVec<Loop, { MAX_RANK + 1 }>,
}

impl Nest {
    /// The loops of a launch of `problem`.
    pub fn new<H>(problem: &Problem, operands: &Operands<'_, H>) -> Self {
        let (geometry, input, output) = (problem.geometry(), operands.input(), operands.output());
        let second = operands.mask().or(operands.rhs());
        let mut nest = Self { origin: Offsets::default(), loops: ArrayVec::new() };

        let across = [Some(input.across()), second.map(|second| second.across()), Some(output.across())];
        for (len, seam) in
            Walk::common(geometry.slices(), across.into_iter().flatten()).filter(|&(len, _)| len > 1)
        {
            let [input, second, output] = across.map(|walk| walk.map_or(0, |walk| walk.at(seam)));
            let strides = Offsets { input, second, output, slice: seam as isize, index: 0 };
            nest.loops.push(Loop { len, reduced: false, strides });
        }

        let bools = operands.mask().filter(|_| problem.needs(Capability::BoolMask));
        let (first_index, indices) = geometry.indices().unwrap_or((0, Walk::ONE));
        let along = [Some(input.along()), bools.map(|mask| mask.along()), Some(indices)];
        nest.origin.index = first_index as isize;
        for (len, seam) in Walk::common(geometry.len(), along.into_iter().flatten()) {
            let [input, second, index] =
                along.map(|walk| walk.filter(|_| len > 1).map_or(0, |walk| walk.at(seam)));
            let mut strides = Offsets { input, second, index, ..Offsets::default() };
            if index < 0 {
                nest.origin = nest.origin.moved(strides, len as isize - 1);
                strides = Offsets::default().moved(strides, -1);
            }
            nest.loops.push(Loop { len, reduced: true, strides });
        }
        nest
    }

    /// The loops from slice to slice, and then at least one along a slice.
    #[inline]
    pub fn loops(&self) -> &[Loop] {
        &self.loops
    }
}
