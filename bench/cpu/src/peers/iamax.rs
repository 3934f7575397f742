//! The index of the largest magnitude, as a user of ndarray would find it: along one axis, and with no mask.

use harness::{Op, Second};
use ndarray::{Array, ArrayView, ArrayViewD, Axis, Ix2, Ix3, Ix4, Ix5, IxDyn, RemoveAxis, ShapeBuilder};

use super::Outcome;
use super::rust::three_axes;
use crate::Input;
use crate::timing::Timer;

/// The largest magnitude so far, its index, and the index of the next element.
type Best = (f32, u32, u32);

const NONE: Best = (-1.0, 0, 0);

fn step((largest, index, next): Best, element: f32) -> Best {
    if element.abs() > largest { (element.abs(), next, next + 1) } else { (largest, index, next + 1) }
}

/// With `fold_axis` or, by `LANES`, with `map_axis`, which suits an axis that is contiguous.
pub fn ndarray<const LANES: bool>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    let case = input.case;
    if case.op != Op::Iamax || case.second != Second::None {
        return None;
    }
    if let Some(view) = three_axes(case, input.data) {
        return Some(run(timer, view, Axis(1), LANES));
    }
    let ([axis], layout) = (case.axes[..].try_into().ok()?, &case.layout);
    let strides: Vec<_> = layout.strides().iter().map(|stride| stride.cast_unsigned()).collect();
    let elements = &bytemuck::cast_slice(input.data.bytes())[layout.span()];
    let view = ArrayViewD::from_shape(IxDyn(layout.shape()).strides(IxDyn(&strides)), elements).ok()?;
    // A rank that is known to the compiler is faster.
    Some(match layout.rank() {
        2 => run(timer, view.into_dimensionality::<Ix2>().ok()?, Axis(axis), LANES),
        3 => run(timer, view.into_dimensionality::<Ix3>().ok()?, Axis(axis), LANES),
        4 => run(timer, view.into_dimensionality::<Ix4>().ok()?, Axis(axis), LANES),
        _ => run(timer, view.into_dimensionality::<Ix5>().ok()?, Axis(axis), LANES),
    })
}

fn run<D: RemoveAxis>(timer: Timer, view: ArrayView<'_, f32, D>, axis: Axis, lanes: bool) -> Outcome {
    let (microseconds, best): (_, Array<Best, _>) = timer.time(|| match lanes {
        true => view.map_axis(axis, |lane| lane.iter().copied().fold(NONE, step)),
        false => view.fold_axis(axis, NONE, |&best, &element| step(best, element)),
    });
    let indices: Vec<_> = best.iter().map(|&(_, index, _)| index).collect();
    (microseconds, Box::new(move |place| indices[place].into()))
}
