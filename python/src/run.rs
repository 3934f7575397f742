//! Running a call on one backend.

use argreduce_core::{Arguments, DType, Dyn, Error, Masked, Result, Sampling, TensorViewMut};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::cache::{Cache, Entry, Key};
use crate::call::{Call, Returns};
use crate::device::Addressable;
use crate::dlpack::Elements;
use crate::error::{OrRaise, exception};
use crate::output::Output;

/// Work on the CPU of fewer elements keeps the GIL. It takes microseconds, and getting the GIL back can take milliseconds.
const LONG_FROM: usize = 1 << 14;

/// What a run has written, or has queued the writing of.
pub(crate) struct Outputs<'py> {
    output: Output<'py>,
    /// The values or the log-probabilities.
    extra: Option<Output<'py>>,
}

impl<'py> Outputs<'py> {
    /// What the caller gets: an array, or a tuple of two.
    pub(crate) fn finish(self, call: &Call<'_, 'py>) -> PyResult<Bound<'py, PyAny>> {
        let library = &call.input.library;
        let (first, second) = match (call.returns, self.extra) {
            (Returns::ValuesAndOutput, Some(values)) => (values, self.output),
            (_, Some(logprobs)) => (self.output, logprobs),
            (Returns::Pair, None) => (self.output.half(0)?, self.output.half(1)?),
            (_, None) => return self.output.finish(library),
        };
        Ok((first.finish(library)?, second.finish(library)?).into_pyobject(library.py())?.into_any())
    }
}

/// Runs `call` with a plan from `cache`, or a new one that then goes there.
///
/// # Safety
///
/// The call's arrays, and those that its library allocates, can be viewed on `device`: see [`Addressable::view`].
pub(crate) unsafe fn run<'py, B: Addressable>(
    call: &Call<'_, 'py>,
    device: &B,
    cache: &Cache<B>,
) -> PyResult<Outputs<'py>> {
    let (py, input) = (call.input.library.py(), &call.input.array.elements);
    let mut entry = match cache.take(call) {
        Some(entry) => entry,
        None => {
            // A GPU may compile a kernel.
            let key = Key::of(call);
            let built = detach_if(py, !device.is_host(), || Entry::new(device, key));
            built.map_err(|error| refusal(error, input.dtype))?
        }
    };
    let outputs = allocate(call, &entry)?;

    let is_long = input.layout.len().max(outputs.output.elements.layout.len()) >= LONG_FROM;
    let &Call { returns, masks, indices, settings, .. } = call;
    let (output, extra) = (&outputs.output.elements, outputs.extra.as_ref().map(|extra| &extra.elements));
    // SAFETY: the caller vouches for every array, and nothing else has the new outputs.
    let launched = detach_if(py, is_long || !device.is_host(), || unsafe {
        let input = device.view(input)?;
        let indices = indices.map(|indices| device.view(&indices.elements)).transpose()?;
        let mut output = output_view(device, output, returns)?;
        let mut extra = extra.map(|extra| device.view_mut(extra)).transpose()?;
        let mut launch = |input: Masked<'_, Dyn, B>, sampling: Option<&Sampling<'_, B>>| {
            let arguments = indices.iter().fold(Arguments::new(input, &mut output), Arguments::indices);
            let arguments = match (&mut extra, returns) {
                (Some(values), Returns::ValuesAndOutput) => arguments.values(values),
                (Some(logprobs), _) => arguments.logprobs(logprobs),
                (None, _) => arguments,
            };
            entry.plan.run(sampling.into_iter().fold(arguments, Arguments::sampling), &mut entry.workspace)
        };
        let mut with_settings = |input: Masked<'_, Dyn, B>| match settings {
            Some(settings) => settings.apply(device, |sampling| launch(input, Some(sampling))),
            None => launch(input, None),
        };
        match masks {
            Some(masks) => masks.apply(&input, with_settings),
            None => with_settings(input.masked()),
        }
    });
    // A run that failed halfway may have left its workspace unclean, so that entry is dropped.
    launched.or_raise()?;
    cache.put(entry);
    Ok(outputs)
}

fn allocate<'py, B: Addressable>(call: &Call<'_, 'py>, entry: &Entry<B>) -> PyResult<Outputs<'py>> {
    let (dtype, shape) = (entry.plan.output_dtype(), entry.plan.output_shape());
    let new = |dtype, shape: &[usize]| Output::new(call.input, dtype, shape);
    let (output, extra) = match call.returns {
        Returns::Output => (new(dtype, shape)?, None),
        // The axis of the pairs is allocated first, so that each half is contiguous.
        Returns::Pair => (new(dtype, &[&[2], &shape[..shape.len() - 1]].concat())?, None),
        Returns::ValuesAndOutput => (new(dtype, shape)?, Some(new(call.input.array.elements.dtype, shape)?)),
        Returns::OutputAndLogprobs => (new(dtype, shape)?, Some(new(DType::F32, shape)?)),
    };
    Ok(Outputs { output, extra })
}

/// The output with its axes in the plan's order.
///
/// # Safety
///
/// As for [`Addressable::view_mut`].
unsafe fn output_view<'a, B: Addressable>(
    device: &B,
    output: &Elements,
    returns: Returns,
) -> Result<TensorViewMut<'a, Dyn, B>> {
    // SAFETY: the caller's contract is the same.
    let view = unsafe { device.view_mut(output) }?;
    if returns != Returns::Pair {
        return Ok(view);
    }
    view.permute(&(1..output.layout.rank()).chain([0]).collect::<Vec<_>>())
}

/// Why a plan was refused. The library has no error of its own for a type that an operation lacks, but names that type.
#[cold]
fn refusal(error: Error, input: DType) -> PyErr {
    match error {
        Error::InvalidArgument(cause) if cause.contains(input.name()) => PyTypeError::new_err(cause),
        error => exception(error),
    }
}

fn detach_if<T: Send>(py: Python<'_>, is_long: bool, work: impl FnOnce() -> T + Send) -> T {
    if is_long { py.detach(work) } else { work() }
}
