//! What the tests share.

use std::fmt::Debug;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use candle_core::{DType, Device, Result, Tensor};

/// candle's default CUDA device. Tests take turns, because one of them holds up the GPU.
pub(crate) fn gpu() -> MutexGuard<'static, Device> {
    static GPU: LazyLock<Mutex<Device>> = LazyLock::new(|| Mutex::new(Device::new_cuda(0).unwrap()));
    GPU.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The elements of any tensor, in row-major order.
pub(crate) fn elements(tensor: &Tensor) -> Vec<f64> {
    let on_host = tensor.to_device(&Device::Cpu).unwrap();
    on_host.to_dtype(DType::F64).unwrap().flatten_all().unwrap().to_vec1().unwrap()
}

#[track_caller]
pub(crate) fn assert_holds(tensor: &Tensor, dtype: DType, expected: &[f64]) {
    assert_eq!((tensor.dtype(), elements(tensor).as_slice()), (dtype, expected));
}

/// Asserts that the elements are within 10<sup>-5</sup> of `expected`, or that share of it.
#[track_caller]
pub(crate) fn assert_near(tensor: &Tensor, expected: &[f64]) {
    let found = elements(tensor);
    let is_near =
        |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-5 * expected.abs().max(1.0);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} is not {expected:?}"
    );
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} lacks {cause:?}");
}
