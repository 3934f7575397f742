//! The shape of an output, and how its axes relate to the input's.

use crate::axes::AxisSet;
use crate::backend::{Operation, Problem};
use crate::layout::PerAxis;

/// How an output's axes relate to the input's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutputForm {
    /// The input's axes that the output lacks.
    pub(super) removed: AxisSet,
    /// The output's axis that has a top-k's places, a gather's indices, or the segments.
    pub(super) places: Option<usize>,
    /// The output's extra last axis, which holds pairs or the words of exact sums.
    pub(super) last: Option<usize>,
}

impl OutputForm {
    /// The form and shape of the output of `problem`, whose input has `shape`.
    #[inline]
    pub(super) fn of(
        problem: &Problem,
        shape: &[usize],
        axes: AxisSet,
        keepdim: bool,
    ) -> (Self, PerAxis<usize>) {
        let (mut form, mut output) = match (problem.operation, problem.segments) {
            // The best one of a rank-0 input has rank 0 too.
            (Operation::TopK { k: 1 } | Operation::MergeTopK, _) if shape.is_empty() => {
                Self::reduced(shape, axes, false)
            }
            (Operation::TopK { k: count }, _) | (_, Some(count)) => Self::resized(shape, axes.first(), count),
            (operation, _) if operation.takes_indices() => Self::resized(shape, axes.first(), problem.k()),
            _ => Self::reduced(shape, axes, keepdim),
        };
        if let Some(len) = problem.last_axis() {
            form.last = Some(output.len());
            output.push(len);
        }
        (form, output)
    }

    /// The form and shape of `count` results for each slice along `axis`.
    pub(super) fn resized(shape: &[usize], axis: usize, count: usize) -> (Self, PerAxis<usize>) {
        let mut output = PerAxis::from_slice(shape);
        output.resize(shape.len().max(1), 0);
        output[axis] = count;
        (Self { removed: AxisSet::EMPTY, places: Some(axis), last: None }, output)
    }

    /// The form and shape of one result for each slice.
    #[inline]
    pub(crate) fn reduced(shape: &[usize], axes: AxisSet, keepdim: bool) -> (Self, PerAxis<usize>) {
        let mut output = PerAxis::new();
        for (axis, &len) in shape.iter().enumerate() {
            if !axes.contains(axis) {
                output.push(len);
            } else if keepdim {
                output.push(1);
            }
        }
        (Self { removed: if keepdim { AxisSet::EMPTY } else { axes }, places: None, last: None }, output)
    }
}
