//! Running a request once, into new tensors. This is compiled once for each backend, whatever the types.

use crate::masked::RawInput;
use crate::plan::Entry;
use crate::tensor::RawView;
use crate::{Arguments, Backend, DType, Element, Plan, Request, Result, Tensor};

/// The arguments that only a gather or a merge has.
pub(super) struct Lists<'a, B: Backend> {
    pub(super) indices: Option<&'a RawView<B>>,
    pub(super) other: Option<[&'a RawView<B>; 2]>,
}

impl<B: Backend> Lists<'_, B> {
    const NONE: Self = Self { indices: None, other: None };
}

impl<B: Backend> RawInput<'_, B> {
    /// The output of `request`, as `O`.
    pub(super) fn run<O: Element>(self, entry: Entry<B>, request: Request) -> Result<Tensor<O, B>> {
        self.outputs(entry, &request.output(O::DTYPE), false, Lists::NONE)
            .map(|(output, _)| Tensor::wrap(output))
    }

    /// The values and the indices of the winners that `request` picks. The input's elements have the type `T`.
    pub(super) fn run_with_values<T, I: Element>(
        self,
        entry: Entry<B>,
        request: Request,
    ) -> Result<(Tensor<T, B>, Tensor<I, B>)> {
        let (indices, values) = self.outputs(entry, &request.output(I::DTYPE), true, Lists::NONE)?;
        Ok((Tensor::wrap(values.expect("they were asked for")), Tensor::wrap(indices)))
    }

    pub(super) fn outputs(
        self,
        entry: Entry<B>,
        request: &Request,
        values: bool,
        Lists { indices, other }: Lists<'_, B>,
    ) -> Result<(RawView<B>, Option<RawView<B>>)> {
        let plan = Plan::build(entry, &self.data.device, self.data.dtype, self.layout(), request)?;
        let output = plan.new_output(plan.output_dtype())?;
        let values = values.then(|| plan.new_output(self.data.dtype)).transpose()?;
        plan.run(
            Arguments { values: values.as_ref(), indices, other, ..Arguments::raw(self, &output) },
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
