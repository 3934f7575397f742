//! Which elements each result is made of.

use std::ops::Range;

use argreduce_core::DType;

use crate::array::{Array, Slices, to_integer};
use crate::job::{Over, Round};

/// The input's elements, as a *group* for each result: a slice or one of its segments, less what is excluded.
pub(super) struct Groups<'a> {
    input: &'a Array,
    slices: Slices,
    mask: Option<(&'a Array, Slices)>,
    /// Each group's slice and indices, in the output's row-major order.
    ranges: Vec<(usize, Range<usize>)>,
}

impl<'a> Groups<'a> {
    pub(super) fn new(over: &Over, round: &'a Round) -> Self {
        let (input, shape) = (&round.input, round.input.shape());
        let (reduced, len) = (over.reduced(shape.len()), over.len(shape));
        let axes = || shape.iter().copied().zip(reduced.iter().copied());
        let slices = input.slices(shape, &reduced);
        let mask = round.mask.as_ref().map(|mask| {
            let per_element = if mask.dtype == DType::Bool { 1 } else { 32 };
            let shape: Vec<_> =
                axes().map(|(len, reduced)| if reduced { len.div_ceil(per_element) } else { len }).collect();
            (mask, mask.slices(&shape, &reduced))
        });

        let clamped = |array: &Array, shape: &[usize]| -> Vec<usize> {
            let values = array.broadcast(shape).into_iter().map(|bits| to_integer(array.dtype, bits));
            values.map(|value| value.clamp(0, len as i128) as usize).collect()
        };
        let count = slices.starts.len();
        let ranges = match (&round.lengths, &round.offsets) {
            (Some(lengths), _) => {
                let kept: Vec<_> = axes().filter(|(_, reduced)| !reduced).map(|(len, _)| len).collect();
                clamped(lengths, &kept).into_iter().map(|length| 0..length).enumerate().collect()
            }
            (_, Some(offsets)) => {
                // The segments take the axis's place, so the slices of the axes after it are interleaved.
                let inner: usize = shape[over.axis(shape.len()) + 1..].iter().product();
                let (offsets, segments) = (clamped(offsets, offsets.shape()), offsets.layout.len() - 1);
                let group = |at: usize| {
                    let (outer, segment) = (at / inner / segments, at / inner % segments);
                    (outer * inner + at % inner, offsets[segment]..offsets[segment + 1])
                };
                (0..count * segments).map(group).collect()
            }
            _ => (0..count).map(|slice| (slice, 0..len)).collect(),
        };
        Self { input, slices, mask, ranges }
    }

    pub(super) fn len(&self) -> usize {
        self.ranges.len()
    }

    /// The index and the bits of each element of a group.
    #[inline]
    pub(super) fn elements(&self, group: usize) -> impl Iterator<Item = (usize, u64)> + Clone {
        let (slice, indices) = self.ranges[group].clone();
        let kept = indices.filter(move |&index| self.keeps(slice, index));
        kept.map(move |index| (index, self.input.get(self.slices.at(slice, index))))
    }

    /// The bits of the element at an index, if that is in the group.
    pub(super) fn element(&self, group: usize, index: usize) -> Option<u64> {
        let (slice, ref indices) = self.ranges[group];
        (indices.contains(&index) && self.keeps(slice, index))
            .then(|| self.input.get(self.slices.at(slice, index)))
    }

    #[inline]
    fn keeps(&self, slice: usize, index: usize) -> bool {
        self.mask.as_ref().is_none_or(|(mask, slices)| match mask.dtype {
            DType::Bool => mask.get(slices.at(slice, index)) != 0,
            _ => mask.get(slices.at(slice, index / 32)) >> (index % 32) & 1 == 1,
        })
    }
}
