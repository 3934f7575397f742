//! Running a request once, into new tensors. This is compiled once for each backend, whatever the types.

use crate::masked::RawInput;
use crate::plan::Entry;
use crate::tensor::RawView;
use crate::{Arguments, Backend, DType, Element, Plan, Request, Result, Sampling, Tensor};

/// The arguments that only a gather, a merge or a draw has.
pub(super) struct Further<'a, B: Backend> {
    pub(super) indices: Option<&'a RawView<B>>,
    pub(super) other: Option<[&'a RawView<B>; 2]>,
    pub(super) sampling: Option<&'a Sampling<'a, B>>,
}

impl<B: Backend> Further<'_, B> {
    pub(super) const NONE: Self = Self { indices: None, other: None, sampling: None };
}

impl<B: Backend> RawInput<'_, B> {
    /// The output of `request`, as `O`.
    pub(super) fn run<O: Element>(self, entry: Entry<B>, request: Request) -> Result<Tensor<O, B>> {
        self.outputs(entry, &request.output(O::DTYPE), false, Further::NONE)
            .map(|(output, _)| Tensor::wrap(output))
    }

    /// The values and the indices of the winners that `request` picks. The input's elements have the type `T`.
    pub(super) fn run_with_values<T, I: Element>(
        self,
        entry: Entry<B>,
        request: Request,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        let (indices, values) = self.outputs(entry, &request.output(I::DTYPE), true, Further::NONE)?;
        Ok((Tensor::wrap(values.expect("they were asked for")), Tensor::wrap(indices)))
    }

    pub(super) fn outputs(
        self,
        entry: Entry<B>,
        request: &Request,
        values: bool,
        Further { indices, other, sampling }: Further<'_, B>,
    ) -> Result<(RawView<B>, Option<RawView<B>>)> {
        let plan = Plan::build(entry, &self.data.device, self.data.dtype, self.layout(), request)?;
        let output = plan.new_output(plan.output_dtype())?;
        let values = values.then(|| plan.new_output(self.data.dtype)).transpose()?;
        plan.run(
            Arguments { values: values.as_ref(), indices, other, sampling, ..Arguments::raw(self, &output) },
            &mut plan.workspace()?,
        )?;
        Ok((output, values))
    }
}

impl<B: Backend> Plan<B> {
    /// Memory for an output of type `dtype`, which the caller has a run fill before anything else sees it.
    pub(crate) fn new_output(&self, dtype: DType) -> Result<RawView<B>> {
        RawView::uninit(dtype, self.output_layout().clone(), self.device())
    }
}
