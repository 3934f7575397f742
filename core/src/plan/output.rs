//! The shape of an output, and how its axes relate to the input's.

use crate::ReduceOp;
use crate::axes::AxisSet;
use crate::backend::{Capability, Operation, Problem};
use crate::layout::PerAxis;

/// How an output's axes relate to the input's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutputForm {
    /// The input's axes that the output lacks.
    pub(super) removed: AxisSet,
    /// The output's axis along which one slice has several results.
    pub(super) slots: Option<usize>,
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
        match problem.operation {
            // The best one of a rank-0 input has rank 0 too.
            Operation::TopK { k: 1 } if shape.is_empty() => Self::reduced(shape, axes, false),
            Operation::TopK { k } => {
                let (axis, mut output) = (axes.first(), PerAxis::from_slice(shape));
                output.resize(shape.len().max(1), 0);
                output[axis] = k;
                (Self { removed: AxisSet::EMPTY, slots: Some(axis) }, output)
            }
            operation => {
                let (mut form, mut output) = Self::reduced(shape, axes, keepdim);
                if operation == Operation::Reduce(ReduceOp::MinMax) || problem.needs(Capability::Status) {
                    form.slots = Some(output.len());
                    output.push(2);
                }
                (form, output)
            }
        }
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
        (Self { removed: if keepdim { AxisSet::EMPTY } else { axes }, slots: None }, output)
    }
}
