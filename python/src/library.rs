//! The caller's array library. `argreduce/_libraries.py` has a class for each, and says what its methods do.

use argreduce_core::DType;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::dlpack::{Array, Borrowed, Location, dtype_name};

/// Something of that module's.
pub(crate) fn helper<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("argreduce._libraries")?.getattr(name)
}

/// The library of a call's input, with that input.
pub(crate) struct Library<'py> {
    pub(crate) adapter: Bound<'py, PyAny>,
    pub(crate) input: Bound<'py, PyAny>,
}

impl<'py> Library<'py> {
    pub(crate) fn of(input: &Bound<'py, PyAny>) -> PyResult<Self> {
        static BY_TYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let by_type = BY_TYPE.import(input.py(), "argreduce._libraries", "BY_TYPE")?;
        Ok(Self { adapter: by_type.get_item(input.get_type())?, input: input.clone() })
    }

    pub(crate) fn py(&self) -> Python<'py> {
        self.input.py()
    }

    /// Borrows the input, which errors call `name`.
    pub(crate) fn borrow(&self, name: &str) -> PyResult<Borrowed> {
        Borrowed::new(self.adapter.call_method1(intern!(self.py(), "export"), (&self.input,))?, name)
    }

    /// Borrows another argument of a call whose input is at `location`.
    pub(crate) fn borrow_beside(
        &self,
        location: Location,
        argument: &Bound<'py, PyAny>,
        name: &str,
    ) -> PyResult<Borrowed> {
        let other = Self::of(argument)?;
        let borrowed = other.borrow(name)?;
        let found = borrowed.elements.location;
        if found != location {
            return Err(PyValueError::new_err(format!(
                "{name} is on {found}, but the input is on {location}; move it there"
            )));
        }
        // Each library has streams of its own, and only the input's is ordered with our work.
        if location != Location::Cpu && !other.adapter.is(&self.adapter) {
            return Err(PyTypeError::new_err(format!(
                "on CUDA, {name} must be of the input's library; convert it with `from_dlpack`"
            )));
        }
        Ok(borrowed)
    }

    pub(crate) fn current_stream(&self, ordinal: usize) -> PyResult<Option<usize>> {
        self.adapter.call_method1(intern!(self.py(), "current_stream"), (ordinal,))?.extract()
    }

    pub(crate) fn check_capture(&self) -> PyResult<()> {
        self.adapter.call_method0("check_capture").map(drop)
    }

    /// A new contiguous array on the input's device, unless the library lets nobody else write its arrays.
    pub(crate) fn empty(
        &self,
        dtype: DType,
        shape: &[usize],
    ) -> PyResult<Option<(Bound<'py, PyAny>, Borrowed)>> {
        let arguments = (PyTuple::new(self.py(), shape)?, dtype_name(dtype), &self.input);
        let made: Option<(_, _)> =
            self.adapter.call_method1(intern!(self.py(), "empty"), arguments)?.extract()?;
        made.map(|(array, capsule)| Ok((array, Borrowed::new(capsule, "the result")?))).transpose()
    }

    pub(crate) fn adopt(&self, result: Array) -> PyResult<Bound<'py, PyAny>> {
        self.adapter.call_method1(intern!(self.py(), "adopt"), (result, &self.input))
    }
}
