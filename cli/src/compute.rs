//! The commands that compute something from files.

use std::path::{Path, PathBuf};

use argreduce::{
    ArgOptions, Arguments, BinaryOp, Device, Direction, Dyn, Layout, Masked, Plan, ReduceOp, ReduceOptions,
    Request, Tensor, View,
};

use crate::Result;
use crate::args::{Map, MapOp, Pick, Reduce, Tensors};
use crate::arithmetic::{check_divisor, check_totals};
use crate::exclusions::Exclusions;
use crate::input::{Catalog, Input, is_standard_input};
use crate::operand::{Operand, Scalar};
use crate::output::{Answer, Flagged, Format, Output, check_destinations, deliver};
use crate::progress::Progress;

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
    let input = open(&source.tensors, &source.files(), path, values_path.map(|path| ("--values", path)))?;
    let options = match (&source.axis[..], top) {
        ([], Some(_)) => ArgOptions::axis(-1),
        ([], None) => ArgOptions::all(),
        (axes, _) => ArgOptions::axes(axes),
    };
    let options = options.keepdim(source.keepdim).nan(source.kept.nan.into()).tie(args.tie.into());
    let request = match top {
        Some(Top { k, unsorted }) => Request::topk(k, direction, options.sorted(!unsorted)),
        None => Request::arg(direction, options),
    };
    let (device, request) = (Device::open(&target.backend)?, request.output(args.index.into()));
    let exclusions = Exclusions::read(&source.kept, source.segments.as_deref(), &device)?;
    let progress = Progress::spinner("computing");
    let (view, format) = (input.view(&device)?, target.printing.format);
    let masked = exclusions.apply(&view);
    if values_path.is_none() && format == Format::Text {
        let indices = evaluate(&view, masked, &request)?;
        drop(progress);
        return deliver(Answer::of(&indices), format, path, None);
    }

    let plan = Plan::new(view.device(), view.dtype(), masked.layout(), &request)?;
    let mut values = Tensor::zeros_as(view.dtype(), plan.output_shape(), view.device())?;
    let mut indices = Tensor::zeros_as(plan.output_dtype(), plan.output_shape(), view.device())?;
    plan.run(
        Arguments::new(masked, &mut indices.view_mut()?).values(&mut values.view_mut()?),
        &mut plan.workspace()?,
    )?;
    let (indices, values) = (Output::fetch(&indices)?, Output::fetch(&values)?);
    drop(progress);
    deliver(Answer { indices: Some(&indices), values: &values }, format, path, values_path)
}

pub(crate) fn reduce(
    args: &Reduce,
    op: ReduceOp,
    Settings { wrap, fast, correction }: Settings,
) -> Result<()> {
    let Reduce { source, target, widen } = args;
    let input = open(&source.tensors, &source.files(), target.output.as_deref(), None)?;
    if wrap && !input.dtype().is_integer() {
        return Err(format!("--wrap is for integers, not {}", input.dtype()).into());
    }
    let options =
        if source.axis.is_empty() { ReduceOptions::all() } else { ReduceOptions::axes(&source.axis) };
    let options =
        options.keepdim(source.keepdim).nan(source.kept.nan.into()).fast(fast).correction(correction);
    let request = match (op, wrap, widen) {
        (ReduceOp::Sum, true, false) => Request::reduce(ReduceOp::WrappingSum, options),
        (ReduceOp::Prod, true, false) => Request::reduce(ReduceOp::WrappingProd, options),
        (ReduceOp::Mean, _, true) if input.dtype().is_float() => {
            Request::reduce(op, options).output(input.dtype().wide())
        }
        _ => Request::reduce(op, options),
    };

    let device = Device::open(&target.backend)?;
    let exclusions = Exclusions::read(&source.kept, source.segments.as_deref(), &device)?;
    let progress = Progress::spinner("computing");
    let view = input.view(&device)?;
    let result = evaluate(&view, exclusions.apply(&view), &request)?;
    if matches!(op, ReduceOp::Sum | ReduceOp::Prod) && !wrap {
        let extremes = || evaluate(&view, view.masked(), &Request::reduce(ReduceOp::MinMax, ..));
        check_totals(&input, &exclusions, op, &source.axis, &extremes)?;
    }
    drop(progress);
    deliver(Answer::of(&result), target.printing.format, target.output.as_deref(), None)
}

pub(crate) fn map(args: &Map) -> Result<()> {
    let right = match (args.right.as_deref(), matches!(args.op, MapOp::Neg | MapOp::Bitnot)) {
        (Some(right), false) => Operand::parse(right)?,
        (None, true) => Operand::Scalar(Scalar::AllOnes),
        (Some(_), true) => return Err("this operation takes one file, and no right side".into()),
        (None, false) => return Err("this operation needs a second file, or a number".into()),
    };
    let inputs: Vec<_> = [Some(&*args.left), right.path()].into_iter().flatten().collect();
    let tensors = Tensors { file: args.left.clone(), tensor: args.tensor.clone(), dtype: None };
    let left = open(&tensors, &inputs, args.target.output.as_deref(), None)?;
    let dtype = left.dtype();
    if !dtype.is_integer() {
        return Err(format!("this command needs integers, not {dtype}").into());
    }

    let (device, op) = (Device::open(&args.target.backend)?, BinaryOp::from(args.op));
    let file;
    let right = match right {
        Operand::Scalar(scalar) => scalar.view(dtype, &device)?,
        Operand::File(path) => {
            file = Input::open(path)?;
            if file.dtype() != dtype {
                return Err(format!("the files must have one type, not {dtype} and {}", file.dtype()).into());
            }
            file.view(&device)?
        }
    };
    let progress = Progress::spinner("computing");
    let left = left.view(&device)?;
    if matches!(op, BinaryOp::FloorDivide | BinaryOp::Remainder) && !left.is_empty() {
        check_divisor(&evaluate(&right, right.masked(), &Request::reduce(ReduceOp::All, ..))?)?;
    }
    let shape = argreduce::broadcast_shapes(left.shape(), right.shape())?;
    let plan = Plan::new(&device, dtype, &Layout::contiguous(&shape)?, &Request::elementwise(op))?;
    let mut result = Tensor::zeros_as(dtype, &shape, &device)?;
    plan.run(Arguments::new(&left, &mut result.view_mut()?).rhs(&right), &mut plan.workspace()?)?;
    let result = Output::fetch(&result)?;
    drop(progress);
    deliver(Answer::of(&result), args.target.printing.format, args.target.output.as_deref(), None)
}

/// Opens a command's main input, given that no output would overwrite it or the other `inputs`.
pub(crate) fn open(
    tensors: &Tensors,
    inputs: &[&Path],
    output: Option<&Path>,
    values: Option<Flagged<'_>>,
) -> Result<Input> {
    Input::read(list(tensors, inputs, output, values)?.only("choose a tensor with --tensor")?)
}

/// The same, as far as the list of its tensors.
pub(crate) fn list(
    tensors: &Tensors,
    inputs: &[&Path],
    output: Option<&Path>,
    values: Option<Flagged<'_>>,
) -> Result<Catalog> {
    if inputs.iter().filter(|path| is_standard_input(path)).count() > 1 {
        return Err("standard input can be read only once, so only one file may be -".into());
    }
    check_destinations(inputs, output, values)?;
    let catalog = Catalog::open(&tensors.file, tensors.tensor.as_deref(), tensors.dtype)?;
    if !catalog.shards.is_empty() {
        check_destinations(&Vec::from_iter(catalog.shards.iter().map(PathBuf::as_path)), output, values)?;
    }
    Ok(catalog)
}

/// Runs a reduction of the `masked` input that has one output, and brings that to the host.
pub(crate) fn evaluate(input: &View<'_, Dyn>, masked: Masked<'_, Dyn>, request: &Request) -> Result<Output> {
    let plan = Plan::new(input.device(), input.dtype(), masked.layout(), request)?;
    let mut output = Tensor::zeros_as(plan.output_dtype(), plan.output_shape(), input.device())?;
    plan.run(Arguments::new(masked, &mut output.view_mut()?), &mut plan.workspace()?)?;
    Output::fetch(&output)
}
