//! Plans whose types are known at run time, and plans whose batch varies.

use argreduce::{
    ArgPlan, Arguments, Backend, BinaryOp, DType, Device, Direction, Dyn, GreedyPlan, Layout, Plan, ReduceOp,
    Request, Result, Tensor, bf16,
};

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![run_time_types, wrong_arguments, a_batch_that_varies, bad_batches];

/// All that a framework needs of a backend is this one bound.
fn evaluate<B: Backend>(input: &Tensor<Dyn, B>, request: &Request) -> Result<Tensor<Dyn, B>> {
    let plan = argreduce::Plan::new(input.device(), input.dtype(), input.layout(), request)?;
    let mut output = Tensor::zeros_as(plan.output_dtype(), plan.output_shape(), input.device())?;
    plan.run(Arguments::new(input, &mut output.view_mut()?), &mut plan.workspace()?)?;
    Ok(output)
}

fn run_time_types(device: &Device) -> Result<()> {
    let bytes = [1.0, 3.0, 2.0, 9.0, -4.0, 9.0].map(|x| bf16::from_f32(x).to_ne_bytes());
    let x = Tensor::from_bytes_as(DType::Bf16, bytes.as_flattened(), &[2, 3], device)?.flip(0)?;
    let results = [
        (Request::arg(Direction::Max, -1), DType::I64, "[0, 1]"),
        (Request::arg(Direction::Min, ..).output(DType::U8), DType::U8, "1"),
        (Request::topk(2, Direction::Max, 1), DType::I64, "[[0, 2],\n [1, 2]]"),
        (Request::reduce(ReduceOp::Sum, 0), DType::F32, "[10.0, -1.0, 11.0]"),
        (Request::reduce(ReduceOp::All, 1), DType::Bool, "[true, true]"),
    ];
    for (request, dtype, printed) in results {
        let result = evaluate(&x, &request)?;
        assert_eq!((result.dtype(), &*result.to_string()), (dtype, printed), "{request:?}");
    }
    assert_eq!(x.select(0, 1)?.to_bytes()?, bytes[..3].as_flattened());
    assert_eq!(x.clone().into_typed::<bf16>()?.argmax(1)?.into_dyn().into_typed::<i64>()?.to_vec()?, [0, 1]);
    refused!(x.into_typed::<u16>(), TypeMismatch, "the tensor is bf16, but u16");
    Ok(())
}

fn wrong_arguments(device: &Device) -> Result<()> {
    let (x, word) = (Tensor::<i32>::zeros(&[2], device)?, Tensor::<u32>::zeros(&[], device)?);
    let (mut wide, mut narrow) = (Tensor::<i64>::zeros(&[], device)?, Tensor::<i32>::zeros(&[], device)?);
    let (mut pair, mut sums) = (Tensor::<u32>::zeros(&[2], device)?, Tensor::<i32>::zeros(&[2], device)?);
    let (wide, narrow) = (&mut wide.view_mut()?, &mut narrow.view_mut()?);
    let (pair, sums) = (&mut pair.view_mut()?, &mut sums.view_mut()?);
    let run = |dtype, request: &Request, arguments: Arguments<'_, Device>| {
        let plan = Plan::new(device, dtype, x.layout(), request)?;
        plan.run(arguments, &mut plan.workspace()?)
    };

    let (arg, sum) = (&Request::arg(Direction::Max, 0), &Request::reduce(ReduceOp::Sum, 0));
    run(DType::I32, arg, Arguments::new(&x, wide).values(narrow))?;
    refused!(run(DType::F32, arg, Arguments::new(&x, wide)), TypeMismatch, "the input is i32, but f32");
    refused!(run(DType::I32, arg, Arguments::new(&x, narrow)), TypeMismatch, "the output is i32, but i64");
    refused!(run(DType::I32, arg, Arguments::new(&x, wide).values(pair)), TypeMismatch, "values is u32");
    refused!(run(DType::I32, arg, Arguments::new(&x, wide).status(&word)), InvalidArgument, "no status word");
    refused!(
        run(DType::I32, sum, Arguments::new(&x, wide).values(narrow)),
        InvalidArgument,
        "sum takes no values"
    );
    refused!(run(DType::I32, sum, Arguments::new(&x, wide).rhs(1)), InvalidArgument, "no right side");

    let (greedy, add) = (&Request::greedy_step(0), &Request::elementwise(BinaryOp::Add));
    refused!(run(DType::I32, greedy, Arguments::new(&x, pair)), InvalidArgument, "needs a status word");
    refused!(
        run(DType::I32, &greedy.clone().output(DType::I64), Arguments::new(&x, wide)),
        InvalidArgument,
        "u32"
    );
    refused!(run(DType::I32, add, Arguments::new(&x, sums)), InvalidArgument, "needs a right side");
    refused!(run(DType::I32, add, Arguments::new(&x, sums).rhs(1_i8)), TypeMismatch, "right side is i8");
    refused!(run(DType::I32, add, Arguments::new(&x, sums).rhs(&word)), TypeMismatch, "right side is u32");
    refused!(run(DType::F32, add, Arguments::new(&x, sums).rhs(1)), InvalidArgument, "needs integers");
    Ok(())
}

/// Row `r` has its peak at `1000 * r` and its second best at `r + 1`, and the mask forbids the peak of odd rows.
fn a_batch_that_varies(device: &Device) -> Result<()> {
    const ROWS: usize = 8;
    const LEN: usize = 40_000;
    let (mut data, mut words) = (vec![0.0_f32; ROWS * LEN], vec![u32::MAX; ROWS * LEN / 32]);
    for row in 0..ROWS {
        (data[row * LEN + 1000 * row], data[row * LEN + row + 1]) = (2.0, 1.0);
        words[(row * LEN + 1000 * row) / 32] ^= (row as u32 % 2) << (1000 * row % 32);
    }
    let logits = Tensor::from_slice(&data, &[ROWS, LEN], device)?;
    let (mask, status) =
        (Tensor::from_slice(&words, &[ROWS, LEN / 32], device)?, Tensor::from_slice(&[7], &[], device)?);

    let plan = GreedyPlan::new(device, logits.layout().batched().bits(), -1)?;
    let workspace = &mut plan.workspace()?;
    for rows in [3, 8, 1, 0, 5, 8, 2] {
        let mut pairs = Tensor::zeros(plan.output_shape(), device)?;
        let (batch, grammar) = (logits.slice(0, ..rows, 1)?, mask.slice(0, ..rows, 1)?);
        plan.run(
            batch.masked().bits(&grammar),
            &status,
            &mut pairs.view_mut()?.slice(0, ..rows, 1)?,
            workspace,
        )?;
        let pair = |row: u32| {
            if row as usize >= rows { [0, 0] } else { [[1000 * row, row + 1][row as usize % 2], 7] }
        };
        assert_eq!(pairs.to_vec()?, (0..ROWS as u32).flat_map(pair).collect::<Vec<_>>(), "{rows} rows");
    }
    Ok(())
}

fn bad_batches(device: &Device) -> Result<()> {
    let (x, tall) = (Tensor::<f32>::zeros(&[5, 3], device)?, Layout::contiguous(&[4097, 3])?);
    let plan = |layout: &Layout, axis| ArgPlan::<f32, i64>::argmax(device, layout.batched(), axis);
    refused!(plan(x.layout(), 0), InvalidAxis, "an axis 0 that is not reduced");
    refused!(plan(&Layout::contiguous(&[])?, 0), InvalidAxis, "an axis 0");
    refused!(plan(&tall, 1), InvalidArgument, "at most 4096 rows, not 4097");

    let (plan, mut output) = (plan(x.slice(0, ..4, 1)?.layout(), 1)?, Tensor::zeros(&[2], device)?);
    let (output, workspace) = (&mut output.view_mut()?, &mut plan.workspace()?);
    plan.run(&x.slice(0, 3.., 1)?, output, workspace)?;
    refused!(
        plan.run(&x, output, workspace),
        InvalidArgument,
        "5 rows, but the plan was built for at most 4"
    );
    refused!(plan.run(&x.slice(0, ..3, 1)?, output, workspace), ShapeMismatch, "output is [2], but [3]");
    refused!(plan.run(&x.slice(0, ..4, 2)?, output, workspace), InvalidLayout, "strides [6, 1]");
    refused!(
        plan.run(&x.slice(0, ..2, 1)?.slice(1, 1.., 1)?, output, workspace),
        ShapeMismatch,
        "[2, 2], but [2, 3]"
    );
    Ok(())
}
