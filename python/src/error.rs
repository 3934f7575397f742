//! The library's errors, as the exceptions that NumPy would raise.

use argreduce_core::{Error, Result};
use pyo3::exceptions::{PyMemoryError, PyNotImplementedError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::library::helper;

/// A result of the library's.
pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

#[cold]
pub(crate) fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::InvalidAxis(_) => Python::attach(|py| {
            let made = helper(py, "axis_error").and_then(|make| make.call1((message,)));
            made.map_or_else(|failure| failure, PyErr::from_value)
        }),
        Error::TypeMismatch { .. } => PyTypeError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Unsupported(_) => PyNotImplementedError::new_err(message),
        Error::Unavailable(_) | Error::Device(_) => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}
