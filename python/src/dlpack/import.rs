//! Borrowing the array in a capsule.

use std::ffi::CStr;
use std::ptr::NonNull;

use argreduce_core::{DType, Error, Layout, MAX_RANK};
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::Elements;
use super::abi::{DataType, Description, UNVERSIONED, Unversioned, VERSIONED, Versioned};
use crate::error::{OrRaise, exception};

/// Stands in for the address of an empty array, which may be null. It is aligned for any access.
const NOWHERE: u64 = 256;

/// Another library's array. The capsule is never taken over, so dropping it gives the array back.
pub(crate) struct Borrowed {
    pub(crate) elements: Elements,
    _capsule: Py<PyAny>,
}

impl Borrowed {
    /// `name` is what errors call the array.
    pub(crate) fn new(capsule: Bound<'_, PyAny>, name: &str) -> PyResult<Self> {
        // SAFETY: the capsule is live, and its producer vouches for what is in it.
        let elements = unsafe { elements(description(&capsule)?.as_ref(), name) }?;
        Ok(Self { elements, _capsule: capsule.unbind() })
    }
}

/// Makes the capsule of an array of uint16 say bfloat16, which NumPy can't export.
#[pyfunction]
pub(crate) fn relabel_as_bfloat16(capsule: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: the capsule is live, and the GIL keeps every other user out.
    let dtype = unsafe { &mut description(&capsule)?.as_mut().dtype };
    if *dtype != DataType::of(DType::U16) {
        return Err(PyTypeError::new_err("only uint16 can be relabelled as bfloat16"));
    }
    *dtype = DataType::of(DType::Bf16);
    Ok(capsule)
}

fn description(capsule: &Bound<'_, PyAny>) -> PyResult<NonNull<Description>> {
    let named = |name: &CStr| {
        let capsule = capsule.cast::<PyCapsule>().ok().filter(|it| it.is_valid_checked(Some(name)))?;
        capsule.pointer_checked(Some(name)).ok()
    };
    // SAFETY: a capsule's name tells the structure that it points to. Every version starts with its number.
    unsafe {
        if let Some(managed) = named(VERSIONED).map(|pointer| pointer.cast::<Versioned>().as_ptr()) {
            return match (*managed).version {
                [1, _] => Ok(NonNull::from(&mut (*managed).description)),
                [major, _] => Err(PyBufferError::new_err(format!("DLPack {major} is newer than DLPack 1"))),
            };
        }
        named(UNVERSIONED)
            .map(|pointer| NonNull::from(&mut pointer.cast::<Unversioned>().as_mut().description))
            .ok_or_else(|| PyBufferError::new_err("`__dlpack__` gave no unused DLPack capsule"))
    }
}

/// # Safety
///
/// As for [`layout`].
unsafe fn elements(description: &Description, name: &str) -> PyResult<Elements> {
    let Description { device, dtype, .. } = *description;
    let location = device.location().ok_or_else(|| {
        let kind = device.kind;
        PyBufferError::new_err(format!(
            "{name} is on DLPack's device type {kind}; move it to the CPU or CUDA"
        ))
    })?;
    let dtype = dtype.dtype().ok_or_else(|| {
        let DataType { code, bits, .. } = dtype;
        PyTypeError::new_err(format!(
            "{name} has DLPack's type code {code} with {bits} bits; convert it to a real float of 16 bits or more, \
             an integer or bool"
        ))
    })?;
    // SAFETY: the caller's contract is the same.
    let layout = unsafe { layout(description, dtype.size() as i64) }?;
    if layout.is_empty() {
        return Ok(Elements { location, dtype, start: NOWHERE, layout });
    }

    let (data, size) = (description.data.expose_provenance() as u64, dtype.size() as u64);
    let first = data.checked_add(description.byte_offset).filter(|_| data != 0);
    let start = first.and_then(|first| first.checked_sub((layout.offset() as u64).checked_mul(size)?));
    match start {
        None | Some(0) => {
            Err(PyBufferError::new_err(format!("{name} has no memory at its elements' places")))
        }
        Some(start) if !start.is_multiple_of(size) => {
            Err(PyValueError::new_err(format!("{name} is not aligned for its type; pass a copy")))
        }
        Some(start) => Ok(Elements { location, dtype, start, layout }),
    }
}

/// The layout that counts from the element at the lowest address. An element has `size` bytes.
///
/// # Safety
///
/// The shape, and the strides unless they are null, have an entry for each axis.
unsafe fn layout(description: &Description, size: i64) -> PyResult<Layout> {
    let rank = description.rank as usize;
    if rank > MAX_RANK {
        return Err(PyValueError::new_err(format!("rank {rank} is above the limit of {MAX_RANK}")));
    }
    let invalid = || exception(Error::InvalidLayout("the array's shape or strides are out of range".into()));
    let (mut shape, mut strides, mut offset) = ([0; MAX_RANK], [0; MAX_RANK], 0_usize);
    let (shape, strides) = (&mut shape[..rank], &mut strides[..rank]);
    for (axis, len) in shape.iter_mut().enumerate() {
        // SAFETY: the caller's contract.
        *len = usize::try_from(unsafe { *description.shape.add(axis) }).map_err(|_| invalid())?;
    }
    if description.strides.is_null() || shape.contains(&0) {
        return Layout::contiguous(shape).or_raise();
    }
    // An axis of length 1 keeps stride 0, so that the same view always finds the same plan.
    for (axis, stride) in strides.iter_mut().enumerate().filter(|&(axis, _)| shape[axis] > 1) {
        // SAFETY: the caller's contract.
        let given = unsafe { *description.strides.add(axis) };
        // CuPy divides a negative stride in bytes as an unsigned number. Wrapping, as addresses do, undoes that.
        *stride = isize::try_from(given.wrapping_mul(size) / size).map_err(|_| invalid())?;
        let below = (*stride).min(0).unsigned_abs().checked_mul(shape[axis] - 1);
        offset = below.and_then(|below| offset.checked_add(below)).ok_or_else(invalid)?;
    }
    Layout::new(shape, strides, offset).or_raise()
}
