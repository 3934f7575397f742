//! One operation on candle's tensors: it is checked, planned and run once.

use argreduce::{Arguments, Axis, DType, Layout, Plan, Request};
use candle_core::{Device, Tensor};

use crate::bridge::{self, Bridge, CpuBridge};
use crate::error::{Error, Result};
use crate::locks::Locks;
use crate::masked::TypedExclusion;
use crate::unwritten::Unwritten;
use crate::{Masked, Sampling, dtype};

/// A request, and the tensors that it reads.
pub(crate) struct Call<'a> {
    input: Masked<'a>,
    request: Request,
    indices: Option<&'a Tensor>,
    sampling: Option<&'a Sampling<'a>>,
}

/// A second result, which has the shape of the first.
#[derive(Clone, Copy)]
pub(crate) enum Second {
    /// The elements that the indices name.
    Values,
    /// The log-probabilities of the tokens.
    Logprobs,
}

impl<'a> Call<'a> {
    pub(crate) fn new(input: Masked<'a>, request: Request) -> Self {
        Self { input, request, indices: None, sampling: None }
    }

    /// A draw, whose tokens are `u32`.
    pub(crate) fn draw(input: Masked<'a>, request: Request, sampling: &'a Sampling<'a>) -> Self {
        Self { sampling: Some(sampling), ..Self::new(input, request.output(DType::U32)) }
    }

    /// An operation at `indices`. `request` is told how many of them lie along `axis`.
    pub(crate) fn gather(
        input: Masked<'a>,
        indices: &'a Tensor,
        axis: impl Axis,
        request: impl FnOnce(usize) -> Request,
    ) -> Result<Self> {
        let (listed, rank) = (indices.dims(), input.data.rank().max(1));
        if listed.len() != rank {
            return Err(Error::new(format_args!(
                "the indices have shape {listed:?}, but need the {rank} axes of the input; an argmax keeps them with `keepdim`"
            )));
        }
        let count = Layout::contiguous(listed)?.transpose(axis, 0)?.shape()[0];
        Ok(Self { indices: Some(indices), ..Self::new(input, request(count)) })
    }

    pub(crate) fn run(&self) -> candle_core::Result<Tensor> {
        Ok(self.dispatch(None)?.0)
    }

    pub(crate) fn run_with(&self, second: Second) -> candle_core::Result<(Tensor, Tensor)> {
        let (first, second) = self.dispatch(Some(second))?;
        Ok((first, second.expect("it was asked for")))
    }

    fn dispatch(&self, second: Option<Second>) -> Result<(Tensor, Option<Tensor>)> {
        match self.input.data.device() {
            Device::Cpu => self.run_on(&CpuBridge::new(), second),
            #[cfg(feature = "cuda")]
            Device::Cuda(device) => self.run_on(&bridge::CudaBridge::new(device)?, second),
            #[cfg(not(feature = "cuda"))]
            Device::Cuda(_) => Err(Error::new("tensors on CUDA need the `cuda` feature of argreduce-candle")),
            Device::Metal(_) => {
                Err(Error::new("tensors on Metal are unsupported; move this one with `to_device`"))
            }
        }
    }

    /// Every tensor that the call reads, and the type that it is read as. The input is first, and its exclusions next.
    fn operands(&self) -> Result<Vec<(&'a Tensor, DType)>> {
        let data = self.input.data;
        let plain = |(name, tensor): (_, &'a Tensor)| (name, tensor, dtype::from_candle(tensor.dtype()));
        let exclusions = self.input.exclusions.iter();
        [plain(("input", data))]
            .into_iter()
            .chain(exclusions.map(|&(kind, tensor)| (kind.name(), tensor, kind.dtype(tensor.dtype()))))
            .chain(self.indices.map(|indices| plain(("indices", indices))))
            .chain(self.sampling.into_iter().flat_map(Sampling::tensors).map(plain))
            .map(|(name, tensor, dtype)| check_device(name, tensor, data).and(Ok((tensor, dtype?))))
            .collect()
    }

    fn run_on<B: Bridge>(&self, bridge: &B, second: Option<Second>) -> Result<(Tensor, Option<Tensor>)> {
        let (tensors, dtypes): (Vec<_>, Vec<_>) = self.operands()?.into_iter().unzip();
        let locks = Locks::new(&tensors);
        let lent = tensors.iter().zip(dtypes).map(|(tensor, dtype)| {
            // SAFETY: only the plan's run, below, gives the view to the backend.
            unsafe { bridge::input(bridge, &locks, tensor, dtype) }
        });
        let lent = lent.collect::<Result<Vec<_>>>()?;
        // One tensor may be a mask too, and then has another type, so the search starts from the end.
        let view_of = |wanted: &Tensor| {
            let place = tensors.iter().rposition(|tensor| tensor.id() == wanted.id());
            &lent[place.expect("it is an operand")].view
        };

        let data = &lent[0].view;
        let exclusions = self.input.exclusions.iter().zip(&lent[1..]);
        let exclusions = exclusions.map(|(&(kind, _), lent)| TypedExclusion::new(kind, lent.view.view()));
        let exclusions = exclusions.collect::<Result<Vec<_>>>()?;
        let input = exclusions.iter().fold(data.masked(), |input, exclusion| exclusion.apply(input));
        let sampling = self.sampling.map(|sampling| sampling.viewed(view_of));

        let plan = Plan::new(bridge.backend(), data.dtype(), input.layout(), &self.request)?;
        let (first_dtype, layout) = (plan.output_dtype(), Layout::contiguous(plan.output_shape())?);
        let second_dtype = second.map(|second| match second {
            Second::Values => data.dtype(),
            Second::Logprobs => DType::F32,
        });
        check_no_gradient(self.input.data, second_dtype.unwrap_or(first_dtype))?;
        let mut first_result = Unwritten::new(bridge, first_dtype, &layout)?;
        let mut second_result =
            second_dtype.map(|dtype| Unwritten::new(bridge, dtype, &layout)).transpose()?;
        {
            // SAFETY: as for the inputs.
            let (mut first_output, mut second_output) = unsafe {
                (
                    first_result.view(bridge)?,
                    second_result.as_mut().map(|result| result.view(bridge)).transpose()?,
                )
            };
            let mut arguments = Arguments::new(input, &mut first_output.view);
            if let Some(indices) = self.indices {
                arguments = arguments.indices(view_of(indices));
            }
            if let Some(sampling) = &sampling {
                arguments = arguments.sampling(sampling);
            }
            arguments = match second.zip(second_output.as_mut()) {
                Some((Second::Values, output)) => arguments.values(&mut output.view),
                Some((Second::Logprobs, output)) => arguments.logprobs(&mut output.view),
                None => arguments,
            };
            let mut workspace = plan.workspace()?;
            bridge.in_order(|| Ok(plan.run(arguments, &mut workspace)?))?;
        }
        Ok((first_result.into_tensor(), second_result.map(Unwritten::into_tensor)))
    }
}

/// Refuses an operand, called `name`, of another device than the input's. Two devices on one GPU may have different
/// streams.
fn check_device(name: &str, operand: &Tensor, input: &Tensor) -> Result<()> {
    let (found, needed) = (operand.device(), input.device());
    if found.same_device(needed) {
        return Ok(());
    }
    Err(Error::new(format_args!(
        "the device of the {name} is {found:?}, but that of the input is {needed:?}"
    )))
}

/// Refuses to give floats of a tensor whose gradient candle tracks, since training would silently lose that gradient.
fn check_no_gradient(input: &Tensor, result: DType) -> Result<()> {
    if input.track_op() && result.is_float() {
        return Err(Error::new(
            "the input requires a gradient, which this operation lacks; call `detach` first",
        ));
    }
    Ok(())
}
