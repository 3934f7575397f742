//! Sums and products are wide unless their name says that they wrap.

use argreduce::{DType, Device, Layout, Plan, ReduceOp, ReducePlan, Request, Result, Tensor, bf16, f16};

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![totals_are_wide, narrow_totals_are_refused, output_types];

fn totals_are_wide(device: &Device) -> Result<()> {
    let bytes = Tensor::from_slice(&[200_u8; 3], &[3], device)?;
    assert_eq!((bytes.sum(0)?.item()?, bytes.wrapping_sum(0)?.item()?), (600_u64, 88_u8));
    let sizes = Tensor::from_slice(&[4096, 2048, 768], &[3], device)?;
    assert_eq!((sizes.prod(0)?.item()?, sizes.wrapping_prod(0)?.item()?), (6_442_450_944_i64, i32::MIN));
    let mask = Tensor::from_slice(&[true, false, true], &[3], device)?;
    assert_eq!((mask.sum(0)?.item()?, mask.prod(0)?.item()?), (2_i64, 0_i64));
    assert_eq!(Tensor::from_slice(&[f16::from_f32(100.0); 700], &[700], device)?.sum(0)?.item()?, 70_000_f32);
    assert_eq!(Tensor::from_slice(&[bf16::ONE; 1001], &[1001], device)?.sum(0)?.item()?, 1001_f32);
    assert_eq!(Tensor::from_slice(&[1_i64 << 62; 2], &[2], device)?.sum(0)?.item()?, i64::MIN);
    Ok(())
}

fn narrow_totals_are_refused(device: &Device) -> Result<()> {
    let (x, mask) = (Tensor::<u8>::zeros(&[2], device)?, Tensor::<bool>::zeros(&[2], device)?);
    refused!(
        x.reduce::<u8>(ReduceOp::Sum, 0),
        InvalidArgument,
        "use `wrapping_sum` or `ReduceOp::WrappingSum`"
    );
    refused!(
        ReducePlan::<i32, i32>::new(device, x.layout(), ReduceOp::Prod, 0),
        InvalidArgument,
        "`wrapping_prod`"
    );
    refused!(x.reduce::<u64>(ReduceOp::WrappingSum, 0), InvalidArgument, "can't give u64");
    refused!(mask.reduce::<bool>(ReduceOp::Sum, 0), InvalidArgument, "sum of bool can't give bool");
    refused!(mask.reduce::<bool>(ReduceOp::WrappingSum, 0), InvalidArgument, "needs integers, not bool");
    Ok(())
}

/// For each operation, its default type and then the others, for an input of `f16`, `f32`, `i8`, `u32` and `bool`.
fn output_types(device: &Device) -> Result<()> {
    use DType::{Bool, F16, F32, F64, I8, I64, U32, U64};
    let table: [(ReduceOp, [&[DType]; 5]); 8] = [
        (ReduceOp::Sum, [&[F32, F16], &[F32, F64], &[I64], &[U64], &[I64]]),
        (ReduceOp::WrappingProd, [&[], &[], &[I8], &[U32], &[]]),
        (ReduceOp::Mean, [&[F16, F32], &[F32, F64], &[F64, F32], &[F64, F32], &[F64, F32]]),
        (ReduceOp::Std, [&[F32, F16], &[F32], &[F64, F32], &[F64, F32], &[F64, F32]]),
        (ReduceOp::LogSumExp, [&[F32, F16], &[F32], &[], &[], &[]]),
        (ReduceOp::CountNonzero, [&[I64]; 5]),
        (ReduceOp::Max, [&[F16], &[F32], &[I8], &[U32], &[Bool]]),
        (ReduceOp::Any, [&[Bool]; 5]),
    ];
    // No kernel is compiled for an empty result.
    let layout = Layout::contiguous(&[0, 2])?;
    for (op, outputs) in table {
        for (input, outputs) in [F16, F32, I8, U32, Bool].into_iter().zip(outputs) {
            let gives =
                |request| Plan::new(device, input, &layout, &request).ok().map(|plan| plan.output_dtype());
            assert_eq!(gives(Request::reduce(op, 1)), outputs.first().copied(), "{op:?} of {input}");
            for &output in DType::ALL {
                let expected = outputs.contains(&output).then_some(output);
                assert_eq!(gives(Request::reduce(op, 1).output(output)), expected, "{op:?} of {input}");
            }
        }
    }
    Ok(())
}
