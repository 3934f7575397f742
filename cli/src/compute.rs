//! The commands that compute something from files.

use argreduce::{
    ArgOptions, Arguments, BinaryOp, DType, Device, Direction, Dyn, Layout, Masked, Plan, ReduceOp,
    ReduceOptions, Request, Tensor, View,
};

use crate::Result;
use crate::args::{Map, MapOp, Pick, Reduce};
use crate::arithmetic::{check_divisor, check_totals};
use crate::exclusions::Exclusions;
use crate::input::Input;
use crate::output::{Output, check_destinations, deliver};

/// The options that only a top-k has.
#[derive(Clone, Copy)]
pub(crate) struct Top {
    pub(crate) k: usize,
    pub(crate) unsorted: bool,
}

/// The options that only some reductions to a value have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub(crate) wrap: bool,
    pub(crate) fast: bool,
    pub(crate) correction: f64,
}

/// Argmax, argmin or top-k.
pub(crate) fn pick(args: &Pick, direction: Direction, top: Option<Top>) -> Result<()> {
    let Pick { source, target, .. } = args;
    let (path, values_path) = (target.output.as_deref(), args.values.as_deref());
    check_destinations(&source.files(), path, values_path)?;
    let input = Input::open(&source.file, source.tensor.as_deref())?;
    let options = match (&source.axis[..], top) {
        ([], Some(_)) => ArgOptions::axis(-1),
        ([], None) => ArgOptions::all(),
        (axes, _) => ArgOptions::axes(axes),
    };
    let options = options.keepdim(source.keepdim).nan(source.nan.into()).tie(args.tie.into());
    let request = match top {
        Some(Top { k, unsorted }) => Request::topk(k, direction, options.sorted(!unsorted)),
        None => Request::arg(direction, options),
    };
    let (view, request) = (input.view(&Device::open(&target.backend)?)?, request.output(args.index.into()));
    let exclusions = Exclusions::read(source, view.device())?;
    let masked = exclusions.apply(&view);
    if values_path.is_none() {
        return deliver(&[(&evaluate(&view, masked, &request)?, path)]);
    }

    let plan = Plan::new(view.device(), view.dtype(), masked.layout(), &request)?;
    let mut values = Tensor::zeros_as(view.dtype(), plan.output_shape(), view.device())?;
    let mut indices = Tensor::zeros_as(plan.output_dtype(), plan.output_shape(), view.device())?;
    plan.run(
        Arguments::new(masked, &mut indices.view_mut()?).values(&mut values.view_mut()?),
        &mut plan.workspace()?,
    )?;
    deliver(&[(&Output::fetch(&indices)?, path), (&Output::fetch(&values)?, values_path)])
}

pub(crate) fn reduce(
    args: &Reduce,
    op: ReduceOp,
    Settings { wrap, fast, correction }: Settings,
) -> Result<()> {
    let Reduce { source, target, widen } = args;
    check_destinations(&source.files(), target.output.as_deref(), None)?;
    let input = Input::open(&source.file, source.tensor.as_deref())?;
    if wrap && !input.dtype().is_integer() {
        return Err(format!("--wrap is for integers, not {}", input.dtype()).into());
    }
    let options =
        if source.axis.is_empty() { ReduceOptions::all() } else { ReduceOptions::axes(&source.axis) };
    let options = options.keepdim(source.keepdim).nan(source.nan.into()).fast(fast).correction(correction);
    let request = match (op, wrap, widen) {
        (ReduceOp::Sum, true, false) => Request::reduce(ReduceOp::WrappingSum, options),
        (ReduceOp::Prod, true, false) => Request::reduce(ReduceOp::WrappingProd, options),
        (ReduceOp::Mean, _, true) if input.dtype().is_float() => {
            Request::reduce(op, options).output(input.dtype().wide())
        }
        _ => Request::reduce(op, options),
    };

    let view = input.view(&Device::open(&target.backend)?)?;
    let exclusions = Exclusions::read(source, view.device())?;
    let result = evaluate(&view, exclusions.apply(&view), &request)?;
    if matches!(op, ReduceOp::Sum | ReduceOp::Prod) && !wrap {
        let extremes = || evaluate(&view, view.masked(), &Request::reduce(ReduceOp::MinMax, ..));
        check_totals(&input, &exclusions, op, &source.axis, &extremes)?;
    }
    deliver(&[(&result, target.output.as_deref())])
}

pub(crate) fn map(args: &Map) -> Result<()> {
    let is_unary = matches!(args.op, MapOp::Neg | MapOp::Bitnot);
    if is_unary && args.right.is_some() {
        return Err("this operation takes one file, not two".into());
    }
    let inputs: Vec<_> = [Some(&*args.left), args.right.as_deref()].into_iter().flatten().collect();
    check_destinations(&inputs, args.target.output.as_deref(), None)?;
    let left = Input::open(&args.left, None)?;
    let right = args.right.as_ref().map(|path| Input::open(path, None)).transpose()?;
    let dtype = left.dtype();
    if let Some(right) = right.as_ref().filter(|right| right.dtype() != dtype) {
        return Err(format!("the files must have one type, not {dtype} and {}", right.dtype()).into());
    }
    if !dtype.is_integer() {
        return Err(format!("this command needs integers, not {dtype}").into());
    }

    let (device, op) = (Device::open(&args.target.backend)?, BinaryOp::from(args.op));
    let left = left.view(&device)?;
    let right = match &right {
        Some(right) => right.view(&device)?,
        None if is_unary => all_ones(dtype, &device)?,
        None => return Err("this operation needs a second file".into()),
    };
    if matches!(op, BinaryOp::FloorDivide | BinaryOp::Remainder) && !left.is_empty() {
        check_divisor(&evaluate(&right, right.masked(), &Request::reduce(ReduceOp::All, ..))?)?;
    }
    let shape = argreduce::broadcast_shapes(left.shape(), right.shape())?;
    let plan = Plan::new(&device, dtype, &Layout::contiguous(&shape)?, &Request::elementwise(op))?;
    let mut result = Tensor::zeros_as(dtype, &shape, &device)?;
    plan.run(Arguments::new(&left, &mut result.view_mut()?).rhs(&right), &mut plan.workspace()?)?;
    deliver(&[(&Output::fetch(&result)?, args.target.output.as_deref())])
}

/// The right side with which a multiplication negates, and an exclusive or inverts.
fn all_ones(dtype: DType, device: &Device) -> Result<View<'static, Dyn>> {
    Ok(View::clone(&*Tensor::from_bytes_as(dtype, &[0xff; 8][..dtype.size()], &[], device)?))
}

/// Runs a reduction of the `masked` input that has one output, and brings that to the host.
fn evaluate(input: &View<'_, Dyn>, masked: Masked<'_, Dyn>, request: &Request) -> Result<Output> {
    let plan = Plan::new(input.device(), input.dtype(), masked.layout(), request)?;
    let mut output = Tensor::zeros_as(plan.output_dtype(), plan.output_shape(), input.device())?;
    plan.run(Arguments::new(masked, &mut output.view_mut()?), &mut plan.workspace()?)?;
    Output::fetch(&output)
}
