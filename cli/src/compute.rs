//! The commands that compute something from files.

use argreduce::{
    ArgOptions, ArgPlan, BinaryOp, DType, Device, Direction, Element, IndexType, Integer, ReduceOp,
    ReduceOptions, Tensor, View, bf16, f16,
};

use crate::Result;
use crate::args::{Index, Map, MapOp, Pick, Reduce};
use crate::arithmetic::{check_divisor, check_totals};
use crate::input::Input;
use crate::output::{Output, check_destinations, deliver, fetch};

/// Calls `function::<T>`, where `T` is the type of `input`.
macro_rules! typed {
    ($input:expr, $function:ident $arguments:tt) => {
        typed!($input, $function $arguments, "elements", f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool)
    };
    ($input:expr, $function:ident $arguments:tt, $kind:literal, $($type:ident)*) => {
        match $input.dtype() {
            $(<$type>::DTYPE => $function::<$type> $arguments,)*
            other => Err(format!("this command needs {}, not {other}", $kind).into()),
        }
    };
}

/// Argmax or argmin or, with a `k`, top-k.
pub(crate) fn pick(args: &Pick, direction: Direction, k: Option<usize>) -> Result<()> {
    let Pick { source, target, .. } = args;
    check_destinations(&[&source.file], target.output.as_deref(), args.values.as_deref())?;
    let input = Input::open(&source.file, source.tensor.as_deref())?;
    let options = match (&source.axis[..], k) {
        ([], Some(_)) => ArgOptions::axis(-1),
        ([], None) => ArgOptions::all(),
        (axes, _) => ArgOptions::axes(axes),
    };
    let options = options.keepdim(source.keepdim).nan(source.nan.into()).tie(args.tie.into());
    let (device, picking) = (Device::open(&target.backend)?, Picking { args, direction, k, options });
    typed!(input, pick_of(&input, &device, &picking))
}

struct Picking<'a> {
    args: &'a Pick,
    direction: Direction,
    k: Option<usize>,
    options: ArgOptions,
}

fn pick_of<T: Element>(input: &Input, device: &Device, picking: &Picking<'_>) -> Result<()> {
    let input = &input.view::<T>(device)?;
    match picking.args.index {
        Index::I64 => pick_as::<T, i64>(input, picking),
        Index::I32 => pick_as::<T, i32>(input, picking),
        Index::U32 => pick_as::<T, u32>(input, picking),
        Index::U16 => pick_as::<T, u16>(input, picking),
        Index::U8 => pick_as::<T, u8>(input, picking),
    }
}

fn pick_as<T: Element, I: IndexType>(input: &View<'_, T>, picking: &Picking<'_>) -> Result<()> {
    let (&Picking { args, direction, k, ref options }, device) = (picking, input.device());
    let plan: ArgPlan<T, I, _> = match k {
        Some(k) => ArgPlan::topk(device, input.layout(), k, direction, options)?,
        None => ArgPlan::new(device, input.layout(), direction, options)?,
    };
    let (mut indices, workspace) = (Tensor::zeros(plan.output_shape(), device)?, &mut plan.workspace()?);
    let path = args.target.output.as_deref();
    if args.values.is_none() {
        plan.run(input, &mut indices.view_mut()?, workspace)?;
        return deliver(&[(&*fetch(&indices)?, path)]);
    }
    let mut values = Tensor::zeros(plan.output_shape(), device)?;
    plan.run_with_values(input, &mut indices.view_mut()?, &mut values.view_mut()?, workspace)?;
    deliver(&[(&*fetch(&indices)?, path), (&*fetch(&values)?, args.values.as_deref())])
}

pub(crate) fn reduce(args: &Reduce, op: ReduceOp, wrap: bool) -> Result<()> {
    let Reduce { source, target, .. } = args;
    check_destinations(&[&source.file], target.output.as_deref(), None)?;
    let input = Input::open(&source.file, source.tensor.as_deref())?;
    if wrap && (input.dtype().is_float() || input.dtype() == DType::Bool) {
        return Err(format!("--wrap is for integers, not {}", input.dtype()).into());
    }
    let options =
        if source.axis.is_empty() { ReduceOptions::all() } else { ReduceOptions::axes(&source.axis) };
    let options = options.keepdim(source.keepdim).nan(source.nan.into());
    let device = Device::open(&target.backend)?;
    let result = typed!(input, reduce_of(&input, &device, args, op, wrap, &options))?;
    deliver(&[(&*result, target.output.as_deref())])
}

fn reduce_of<T: Element>(
    input: &Input,
    device: &Device,
    args: &Reduce,
    op: ReduceOp,
    wrap: bool,
    options: &ReduceOptions,
) -> Result<Box<dyn Output>> {
    let view = input.view::<T>(device)?;
    match op {
        ReduceOp::Any | ReduceOp::All => fetch(&view.reduce::<bool>(op, options)?),
        ReduceOp::Sum | ReduceOp::Prod if !wrap => {
            let totals = view.reduce::<T::Wide>(op, options)?;
            check_totals(input, &view, op, &args.source.axis)?;
            fetch(&totals)
        }
        ReduceOp::Sum | ReduceOp::Prod | ReduceOp::Mean if args.widen => {
            fetch(&view.reduce::<T::Wide>(op, options)?)
        }
        _ => fetch(&view.reduce::<T>(op, options)?),
    }
}

pub(crate) fn map(args: &Map) -> Result<()> {
    if matches!(args.op, MapOp::Neg | MapOp::Bitnot) && args.right.is_some() {
        return Err("this operation takes one file, not two".into());
    }
    let inputs: Vec<_> = [Some(&*args.left), args.right.as_deref()].into_iter().flatten().collect();
    check_destinations(&inputs, args.target.output.as_deref(), None)?;
    let left = Input::open(&args.left, None)?;
    let right = args.right.as_ref().map(|path| Input::open(path, None)).transpose()?;
    if let Some(right) = right.as_ref().filter(|right| right.dtype() != left.dtype()) {
        return Err(
            format!("the files must have one type, not {} and {}", left.dtype(), right.dtype()).into()
        );
    }
    let device = Device::open(&args.target.backend)?;
    let result = typed!(left, map_of(&left, right.as_ref(), &device, args.op), "integers", i8 i16 i32 i64 u8 u16 u32 u64)?;
    deliver(&[(&*result, args.target.output.as_deref())])
}

fn map_of<T: Integer>(
    left: &Input,
    right: Option<&Input>,
    device: &Device,
    op: MapOp,
) -> Result<Box<dyn Output>> {
    let left = left.view::<T>(device)?;
    let op = match op {
        MapOp::Neg => return fetch(&left.neg()?),
        MapOp::Bitnot => return fetch(&left.bitnot()?),
        MapOp::Add => BinaryOp::Add,
        MapOp::Sub => BinaryOp::Sub,
        MapOp::Mul => BinaryOp::Mul,
        MapOp::FloorDivide => BinaryOp::FloorDivide,
        MapOp::Remainder => BinaryOp::Remainder,
        MapOp::Bitand => BinaryOp::BitAnd,
        MapOp::Bitor => BinaryOp::BitOr,
        MapOp::Bitxor => BinaryOp::BitXor,
        MapOp::Shl => BinaryOp::Shl,
        MapOp::Shr => BinaryOp::Shr,
    };
    let right = right.ok_or("this operation needs a second file")?.view::<T>(device)?;
    if matches!(op, BinaryOp::FloorDivide | BinaryOp::Remainder) {
        check_divisor(left.layout(), &right)?;
    }
    fetch(&left.elementwise(op, &right)?)
}
