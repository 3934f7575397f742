//! Results in our own memory, which other libraries borrow.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut, with_exposed_provenance_mut};
use std::sync::Arc;

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use super::abi::{DataType, Description, Device, UNVERSIONED, Unversioned, VERSIONED, Versioned};
use super::{Elements, dtype_name};

/// A result for a library that has no `from_dlpack`. Any consumer of DLPack can take it, with no copy.
#[pyclass(frozen, module = "argreduce")]
pub(crate) struct Array {
    /// They are contiguous, at offset 0.
    pub(crate) elements: Elements,
    pub(crate) owner: Arc<dyn Any + Send + Sync>,
}

#[pymethods]
impl Array {
    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.elements.layout.shape())
    }

    /// The name of the elements' type, such as "float32".
    #[getter]
    fn dtype(&self) -> &'static str {
        dtype_name(self.elements.dtype)
    }

    fn __repr__(&self) -> String {
        let Elements { layout, location, .. } = &self.elements;
        format!("<argreduce.Array of {} {:?} on {location}>", self.dtype(), layout.shape())
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        let Device { kind, number } = Device::of(self.elements.location);
        (kind, number)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<i64>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The elements were written before the call that made this returned, so no stream has to wait.
        let _ = stream;
        if copy == Some(true) || dl_device.is_some_and(|device| device != self.__dlpack_device__()) {
            return Err(PyBufferError::new_err("an argreduce.Array is lent where it is, and never copied"));
        }
        if max_version.is_some_and(|(major, _)| major >= 1) {
            self.capsule::<Versioned>(py)
        } else {
            self.capsule::<Unversioned>(py)
        }
    }
}

/// Either of the structures that a capsule points to.
trait Managed: Sized {
    const NAME: &CStr;

    fn new(description: Description, deleter: unsafe extern "C" fn(*mut Self)) -> Self;
}

impl Managed for Versioned {
    const NAME: &CStr = VERSIONED;

    fn new(description: Description, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { version: [1, 0], context: null_mut(), deleter: Some(deleter), flags: 0, description }
    }
}

impl Managed for Unversioned {
    const NAME: &CStr = UNVERSIONED;

    fn new(description: Description, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { description, context: null_mut(), deleter: Some(deleter) }
    }
}

/// A [`Managed`], followed by all that it points to. It has no Python object, so any thread may drop it.
#[repr(C)]
struct Loan<M> {
    managed: M,
    _axes: [Vec<i64>; 2],
    _owner: Arc<dyn Any + Send + Sync>,
}

impl Array {
    fn capsule<'py, M: Managed>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let Elements { location, dtype, start, ref layout } = self.elements;
        let shape: Vec<_> = layout.shape().iter().map(|&len| len as i64).collect();
        // An empty layout has strides of 0, which a consumer would take for a broadcast.
        let strides: Vec<i64> =
            (1..=shape.len()).map(|axis| shape[axis..].iter().map(|len| len.max(&1)).product()).collect();
        let description = Description {
            data: with_exposed_provenance_mut(start as usize),
            device: Device::of(location),
            rank: shape.len() as i32,
            dtype: DataType::of(dtype),
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        let managed = M::new(description, delete::<M>);
        let loan = Box::new(Loan { managed, _axes: [shape, strides], _owner: Arc::clone(&self.owner) });
        let pointer = NonNull::from(Box::leak(loan)).cast::<c_void>();
        // SAFETY: the loan lives until it is deleted, once: by the capsule, or by a consumer that has renamed that.
        unsafe {
            PyCapsule::new_with_pointer_and_destructor(py, pointer, M::NAME, Some(delete_unused::<M>))
                .inspect_err(|_| delete::<M>(pointer.cast().as_ptr()))
        }
    }
}

/// # Safety
///
/// `managed` is that of a leaked [`Loan`], which is not used again.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: the caller's contract, and a loan starts with its `managed`.
    drop(unsafe { Box::from_raw(managed.cast::<Loan<M>>()) });
}

/// # Safety
///
/// `capsule` was made by [`Array::capsule`], and is being destroyed.
unsafe extern "C" fn delete_unused<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: while the capsule has its first name, no consumer has taken over the loan.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
            delete::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
        }
    }
}
