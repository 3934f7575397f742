//! The four kinds of call. The package's public functions document their arguments, and pass on all of them.

#![expect(clippy::too_many_arguments, reason = "these are the arguments of Python functions")]

use argreduce_core::{ArgOptions, DType, Direction, Layout, ReduceOp, ReduceOptions, Request};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Call, Input, Returns};
use crate::device::dispatch;
use crate::error::OrRaise;
use crate::masks::Masks;
use crate::options::{nan_policy, natural, over, reduce_op, tie_break, with_output};
use crate::settings::Settings;

type Object<'py> = Bound<'py, PyAny>;

const INDEX_TYPES: &[DType] = &[DType::I64, DType::I32, DType::U32, DType::U16, DType::U8];

/// A reduction to a value, or to a pair.
#[pyfunction]
#[pyo3(signature = (op, x, axis, keepdims, nan, dtype, masks, fast = false, correction = 0.0))]
pub(crate) fn reduce<'py>(
    op: &str,
    x: &Object<'py>,
    axis: &Object<'py>,
    keepdims: bool,
    nan: &str,
    dtype: &Object<'py>,
    masks: &Bound<'py, PyDict>,
    fast: bool,
    correction: f64,
) -> PyResult<Object<'py>> {
    let (op, input) = (reduce_op(op)?, Input::new(x)?);
    let options = over::<ReduceOptions>(axis)?.keepdim(keepdims).nan(nan_policy(nan)?);
    let request = with_output(Request::reduce(op, options.fast(fast).correction(correction)), dtype)?;
    let returns =
        if matches!(op, ReduceOp::MinMax | ReduceOp::MeanVar) { Returns::Pair } else { Returns::Output };
    dispatch(&Call::new(&input, Masks::new(&input, masks)?.as_deref(), request, returns))
}

/// An argmax or argmin or, with `top` as `(k, sorted)`, a top-k. With `values`, the winners' values come first.
#[pyfunction]
#[pyo3(signature = (x, largest, values, axis, keepdims, nan, tie, dtype, masks, top = None))]
pub(crate) fn select<'py>(
    x: &Object<'py>,
    largest: bool,
    values: bool,
    axis: &Object<'py>,
    keepdims: bool,
    nan: &str,
    tie: &str,
    dtype: &Object<'py>,
    masks: &Bound<'py, PyDict>,
    top: Option<(Object<'py>, bool)>,
) -> PyResult<Object<'py>> {
    let (input, direction) = (Input::new(x)?, if largest { Direction::Max } else { Direction::Min });
    let options = over::<ArgOptions>(axis)?.keepdim(keepdims).nan(nan_policy(nan)?).tie(tie_break(tie)?);
    let request = match top {
        Some((k, sorted)) => Request::topk(natural(&k, "k")?.try_into()?, direction, options.sorted(sorted)),
        None => Request::arg(direction, options),
    };
    let returns = if values { Returns::ValuesAndOutput } else { Returns::Output };
    dispatch(&Call::new(&input, Masks::new(&input, masks)?.as_deref(), with_output(request, dtype)?, returns))
}

/// A draw. `settings` are the seed, the step, the temperature, min-p, top-k and top-p.
#[pyfunction]
pub(crate) fn sample<'py>(
    logits: &Object<'py>,
    settings: [Object<'py>; 6],
    logprobs: bool,
    axis: i64,
    keepdims: bool,
    nan: &str,
    dtype: &Object<'py>,
    masks: &Bound<'py, PyDict>,
) -> PyResult<Object<'py>> {
    let input = Input::new(logits)?;
    let options = ReduceOptions::axis(axis).keepdim(keepdims).nan(nan_policy(nan)?);
    let (request, returns) = match with_output(Request::sample(options), dtype)? {
        request if logprobs => (request.logprobs(0), Returns::OutputAndLogprobs),
        request => (request, Returns::Output),
    };
    let (masks, settings) = (Masks::new(&input, masks)?, Settings::new(&input, &settings)?);
    dispatch(&Call { settings: Some(&settings), ..Call::new(&input, masks.as_deref(), request, returns) })
}

/// The elements at `indices` or, with `log_softmax`, their log-probabilities.
#[pyfunction]
pub(crate) fn gather<'py>(
    x: &Object<'py>,
    indices: &Object<'py>,
    log_softmax: bool,
    axis: i64,
    nan: &str,
    dtype: &Object<'py>,
    masks: &Bound<'py, PyDict>,
) -> PyResult<Object<'py>> {
    let mut input = Input::new(x)?;
    let indices = input.argument(indices, "indices", INDEX_TYPES)?;
    let count =
        broadcast_to_indices(&mut input.array.elements.layout, indices.elements.layout.shape(), axis)?;
    let request = match log_softmax {
        true => Request::log_softmax_at(count, ReduceOptions::axis(axis).nan(nan_policy(nan)?)),
        false => Request::take_along_axis(count, axis),
    };
    let (masks, request) = (Masks::new(&input, masks)?, with_output(request, dtype)?);
    dispatch(&Call {
        indices: Some(&indices),
        ..Call::new(&input, masks.as_deref(), request, Returns::Output)
    })
}

/// Broadcasts `input` to the shape of its `indices` along the other axes than `axis`, and gives their length along that.
fn broadcast_to_indices(input: &mut Layout, indices: &[usize], axis: i64) -> PyResult<usize> {
    let rank = input.rank().max(1);
    if indices.len() != rank {
        return Err(PyValueError::new_err(format!(
            "indices has shape {indices:?}, but needs the {rank} axes of the input; an argmax keeps them with `keepdims`"
        )));
    }
    // The plan refuses an axis that is out of range.
    if !(-(rank as i64)..rank as i64).contains(&axis) {
        return Ok(0);
    }
    let axis = axis.rem_euclid(rank as i64) as usize;
    let repeated =
        |(number, &len): (usize, &usize)| if len == 1 && number != axis { indices[number] } else { len };
    *input =
        input.broadcast(&input.shape().iter().enumerate().map(repeated).collect::<Vec<_>>()).or_raise()?;
    Ok(indices[axis])
}
