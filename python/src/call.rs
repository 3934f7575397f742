//! One call, with its arguments read and its arrays borrowed.

use argreduce_core::{DType, Request};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::dlpack::{Borrowed, dtype_name};
use crate::library::Library;
use crate::masks::Masks;
use crate::settings::Settings;

/// What a call returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Returns {
    /// The plan's output.
    Output,
    /// The two halves of an output of pairs.
    Pair,
    /// The winners' values, and then the output.
    ValuesAndOutput,
    /// The output, and then its log-probabilities.
    OutputAndLogprobs,
}

/// The input of a call.
pub(crate) struct Input<'py> {
    pub(crate) library: Library<'py>,
    pub(crate) array: Borrowed,
}

impl<'py> Input<'py> {
    pub(crate) fn new(x: &Bound<'py, PyAny>) -> PyResult<Self> {
        let library = Library::of(x)?;
        Ok(Self { array: library.borrow("the input")?, library })
    }

    /// Borrows another argument, which must be on the same device and have one of these `types`.
    pub(crate) fn argument(
        &self,
        value: &Bound<'py, PyAny>,
        name: &str,
        types: &[DType],
    ) -> PyResult<Borrowed> {
        let array = self.library.borrow_beside(self.array.elements.location, value, name)?;
        if types.contains(&array.elements.dtype) {
            return Ok(array);
        }
        let (found, needed) = (dtype_name(array.elements.dtype), types.iter().copied().map(dtype_name));
        let needed = needed.collect::<Vec<_>>().join(" or ");
        Err(PyTypeError::new_err(format!("the type of {name} is {found}, but {needed} is needed")))
    }
}

/// All its arrays are on one device.
pub(crate) struct Call<'a, 'py> {
    pub(crate) input: &'a Input<'py>,
    pub(crate) request: Request,
    pub(crate) returns: Returns,
    pub(crate) masks: Option<&'a Masks>,
    pub(crate) indices: Option<&'a Borrowed>,
    pub(crate) settings: Option<&'a Settings>,
}

impl<'a, 'py> Call<'a, 'py> {
    pub(crate) fn new(
        input: &'a Input<'py>,
        masks: Option<&'a Masks>,
        request: Request,
        returns: Returns,
    ) -> Self {
        Self { input, request, returns, masks, indices: None, settings: None }
    }
}
