//! Reading the arguments that are not arrays.

use argreduce_core::{DType, NanPolicy, Norm, ReduceOp, Request, TieBreak};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::dlpack::dtype_named;
use crate::library::helper;

/// The `ArgOptions` or `ReduceOptions` over `axis`: an integer, a tuple or list of them, or `None` for all.
pub(crate) fn over<O>(axis: &Bound<'_, PyAny>) -> PyResult<O>
where
    O: From<i64> + From<Vec<i64>> + From<std::ops::RangeFull>,
{
    if axis.is_none() {
        Ok(O::from(..))
    } else if axis.is_instance_of::<PyTuple>() || axis.is_instance_of::<PyList>() {
        axis.extract::<Vec<i64>>().map(O::from)
    } else {
        axis.extract::<i64>().map(O::from)
    }
}

pub(crate) fn nan_policy(name: &str) -> PyResult<NanPolicy> {
    match name {
        "propagate" => Ok(NanPolicy::Propagate),
        "ignore" => Ok(NanPolicy::Ignore),
        _ => Err(PyValueError::new_err(format!("nan is {name:?}, not \"propagate\" or \"ignore\""))),
    }
}

pub(crate) fn tie_break(name: &str) -> PyResult<TieBreak> {
    match name {
        "first" => Ok(TieBreak::First),
        "last" => Ok(TieBreak::Last),
        _ => Err(PyValueError::new_err(format!("tie is {name:?}, not \"first\" or \"last\""))),
    }
}

pub(crate) fn reduce_op(name: &str) -> PyResult<ReduceOp> {
    Ok(match name {
        "sum" => ReduceOp::Sum,
        "prod" => ReduceOp::Prod,
        "wrapping_sum" => ReduceOp::WrappingSum,
        "wrapping_prod" => ReduceOp::WrappingProd,
        "mean" => ReduceOp::Mean,
        "var" => ReduceOp::Var,
        "std" => ReduceOp::Std,
        "mean_var" => ReduceOp::MeanVar,
        "norm1" => ReduceOp::Norm(Norm::One),
        "norm2" => ReduceOp::Norm(Norm::Two),
        "norm_inf" => ReduceOp::Norm(Norm::Inf),
        "logsumexp" => ReduceOp::LogSumExp,
        "count_nonzero" => ReduceOp::CountNonzero,
        "min" => ReduceOp::Min,
        "max" => ReduceOp::Max,
        "min_max" => ReduceOp::MinMax,
        "any" => ReduceOp::Any,
        "all" => ReduceOp::All,
        _ => return Err(PyValueError::new_err(format!("there is no reduction {name:?}"))),
    })
}

/// An integer from 0 up. As in NumPy, one that is out of range is a `ValueError`.
pub(crate) fn natural(value: &Bound<'_, PyAny>, name: &str) -> PyResult<u64> {
    value.extract().map_err(|error: PyErr| {
        if error.is_instance_of::<PyOverflowError>(value.py()) {
            PyValueError::new_err(format!("{name} is {value}, not an integer from 0 to 2**64 - 1"))
        } else {
            PyTypeError::new_err(format!("{name} is {value:?}, not an integer"))
        }
    })
}

/// `request`, with the type that the argument `dtype` names unless that is `None`.
pub(crate) fn with_output(request: Request, dtype: &Bound<'_, PyAny>) -> PyResult<Request> {
    if dtype.is_none() {
        return Ok(request);
    }
    let name: String = helper(dtype.py(), "dtype_name")?.call1((dtype,))?.extract()?;
    let unknown = || PyTypeError::new_err(format!("dtype is {name}, which argreduce doesn't have"));
    dtype_named(&name).map(|dtype| request.output(dtype)).ok_or_else(unknown)
}

/// The types of lengths, of offsets, and of a draw's settings that are integers.
pub(crate) const WIDE_INTEGERS: &[DType] = &[DType::I32, DType::U32, DType::I64, DType::U64];
