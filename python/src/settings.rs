//! The settings of a draw, each a number or an array with a value for each row.

use argreduce_core::{Backend, DType, Dyn, Result, Sampling, Setting, TensorView};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt};

use crate::call::Input;
use crate::device::Addressable;
use crate::dlpack::Borrowed;
use crate::options::{WIDE_INTEGERS, natural};

pub(crate) struct Settings {
    seed: Given<u64, Borrowed>,
    step: Given<u64, Borrowed>,
    temperature: Given<f32, Borrowed>,
    min_p: Given<f32, Borrowed>,
    top_k: Given<usize, Borrowed>,
    top_p: Given<f32, Borrowed>,
}

/// One setting: a scalar `S`, or an array `A`.
enum Given<S, A> {
    Scalar(S),
    Array(A),
}

impl Settings {
    pub(crate) fn new<'py>(input: &Input<'py>, values: &[Bound<'py, PyAny>; 6]) -> PyResult<Self> {
        let [seed, step, temperature, min_p, top_k, top_p] = values;
        let integer = |value, name| Given::new(input, value, name, WIDE_INTEGERS, || natural(value, name));
        let real = |value, name| Given::new(input, value, name, &[DType::F32], || value.extract::<f32>());
        let count = || natural(top_k, "top_k").map(|k| k.try_into().unwrap_or(usize::MAX));
        Ok(Self {
            seed: integer(seed, "seed")?,
            step: integer(step, "step")?,
            temperature: real(temperature, "temperature")?,
            min_p: real(min_p, "min_p")?,
            top_k: Given::new(input, top_k, "top_k", WIDE_INTEGERS, count)?,
            top_p: real(top_p, "top_p")?,
        })
    }

    /// Calls `then` with these settings on `device`.
    ///
    /// # Safety
    ///
    /// As for [`Addressable::view`], of each array.
    pub(crate) unsafe fn apply<B: Addressable>(
        &self,
        device: &B,
        then: impl FnOnce(&Sampling<'_, B>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        let view = |array: &Borrowed| unsafe { device.view(&array.elements) };
        let (seed, step, top_k) = (self.seed.map(view)?, self.step.map(view)?, self.top_k.map(view)?);
        let (temperature, min_p, top_p) =
            (self.temperature.map(view)?, self.min_p.map(view)?, self.top_p.map(view)?);
        let sampling = Sampling::new(seed.setting()).step(step.setting()).temperature(temperature.setting());
        then(&sampling.min_p(min_p.setting()).top_k(top_k.setting()).top_p(top_p.setting()))
    }
}

impl<S: Copy> Given<S, Borrowed> {
    fn new<'py>(
        input: &Input<'py>,
        value: &Bound<'py, PyAny>,
        name: &str,
        types: &[DType],
        scalar: impl FnOnce() -> PyResult<S>,
    ) -> PyResult<Self> {
        // NumPy's scalars are numbers too.
        static NUMBER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if value.is_instance_of::<PyInt>()
            || value.is_instance_of::<PyFloat>()
            || value.is_instance(NUMBER.import(value.py(), "numbers", "Real")?)?
        {
            scalar().map(Self::Scalar)
        } else {
            input.argument(value, name, types).map(Self::Array)
        }
    }

    fn map<V>(&self, view: impl FnOnce(&Borrowed) -> Result<V>) -> Result<Given<S, V>> {
        match self {
            Self::Scalar(scalar) => Ok(Given::Scalar(*scalar)),
            Self::Array(array) => view(array).map(Given::Array),
        }
    }
}

impl<S: Copy, B: Backend> Given<S, TensorView<'_, Dyn, B>> {
    fn setting<'a>(&'a self) -> Setting<'a, S, B>
    where
        Setting<'a, S, B>: From<S>,
    {
        match self {
            Self::Scalar(scalar) => (*scalar).into(),
            Self::Array(view) => <Setting<'a, S, B> as From<&TensorView<'_, Dyn, B>>>::from(view),
        }
    }
}
