//! Float sums and means have the same bits everywhere.

use argreduce::{
    DType, Device, ExactSum, Float, Layout, Plan, ReduceOp, ReducePlan, Request, Result, Tensor, bf16,
};
use safetensors::SafeTensors;

use crate::errors::refused;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![
    real_logits,
    order_padding_and_batch_change_no_bit,
    bad_sum_shards,
    no_accumulator_for_each_output
];

fn bits(floats: Tensor<f32>) -> Result<Vec<u32>> {
    Ok(floats.to_vec()?.into_iter().map(f32::to_bits).collect())
}

/// The answers are those of Python's `fractions`: for each row, and then for all.
fn real_logits(device: &Device) -> Result<()> {
    fn check<T: Float>(logits: Tensor<T>, sums: &[u32], means: &[u32]) -> Result<()> {
        for (op, expected) in [(ReduceOp::Sum, sums), (ReduceOp::Mean, means)] {
            assert_eq!(
                [bits(logits.reduce(op, -1)?)?, bits(logits.reduce(op, ..)?)?].concat(),
                expected,
                "{op:?}"
            );
        }
        Ok(())
    }
    let file = include_bytes!("../../samples/logits-f32.npy");
    check(
        Tensor::<f32>::from_bytes(&file[file.len() - 8 * 50_257..], &[2, 50_257], device)?,
        &[0xca7f_759e, 0xca5f_08d3, 0xcaef_3f38],
        &[0xc2a6_8fd0, 0xc291_6ba0, 0xc29b_fdb8],
    )?;
    let file = SafeTensors::deserialize(include_bytes!("../../samples/logits-bf16.safetensors")).unwrap();
    check(
        Tensor::<bf16>::from_bytes(file.tensor("logits").unwrap().data(), &[5, 50_257], device)?,
        &[0xc9ea_39e8, 0xca7f_758a, 0xca5f_08da, 0xca8c_183a, 0xca90_37a8, 0xcb91_8764],
        &[0xc218_b7af, 0xc2a6_8fc3, 0xc291_6ba4, 0xc2b6_af93, 0xc2bc_0fdf, 0xc297_d157],
    )
}

fn order_padding_and_batch_change_no_bit(device: &Device) -> Result<()> {
    const LEN: usize = 30_000;
    // Both signs, and 64 exponents.
    let term = |at: usize| f32::from_bits((at as u32).wrapping_mul(0x9e37_79b9) & 0x9fff_ffff | 0x2000_0000);
    let row =
        |order: &dyn Fn(usize) -> f32, len| Tensor::from_vec((0..len).map(order).collect(), &[len], device);
    let (x, shuffled) = (row(&term, LEN)?, row(&|at| term(at * 7919 % LEN), LEN)?);
    let padded = row(&|at| if at < LEN { term(at) } else { f32::NAN }, LEN + 777)?;
    let (length, batch) =
        (Tensor::from_slice(&[LEN as u32], &[], device)?, row(&term, 64 * LEN)?.reshape(&[64, LEN])?);
    let columns = batch.transpose(0, 1)?.contiguous()?;
    for op in [ReduceOp::Sum, ReduceOp::Mean] {
        let alone = bits(x.reduce(op, 0)?)?[0];
        let others = [
            shuffled.reduce(op, 0)?,
            x.reshape(&[100, 300])?.transpose(0, 1)?.flip(0)?.reduce(op, ..)?,
            padded.masked().lengths(&length).reduce(op, 0)?,
            batch.reduce(op, 1)?,
            columns.reduce(op, 0)?,
        ];
        for (number, other) in others.into_iter().enumerate() {
            assert_eq!(bits(other)?[0], alone, "{op:?} {number}");
        }

        let plan = ReducePlan::<f32, f32>::new(device, batch.layout().batched(), op, 1)?;
        let workspace = &mut plan.workspace()?;
        for rows in [5, 1, 64] {
            let mut results = Tensor::zeros(&[rows], device)?;
            plan.run(&batch.slice(0, ..rows, 1)?, &mut results.view_mut()?, workspace)?;
            assert_eq!(bits(results)?, bits(columns.reduce(op, 0)?)?[..rows], "{op:?} of {rows} rows");
        }
    }
    Ok(())
}

fn bad_sum_shards(device: &Device) -> Result<()> {
    let plan = |dtype, request| Plan::new(device, dtype, &Layout::contiguous(&[2, 3])?, &request);
    refused!(plan(DType::I32, Request::sum_shard(1)), InvalidArgument, "needs floats, not i32");
    refused!(plan(DType::F32, Request::sum_shard(1).output(DType::F32)), InvalidArgument, "gives i64");
    refused!(
        Tensor::<f32>::zeros(&[1; 16], device)?.sum_shard(argreduce::ReduceOptions::all().keepdim(true)),
        RankTooHigh,
        "17"
    );
    refused!(ExactSum::from_words(&[0; 17]), InvalidArgument, "18 words");
    refused!(ExactSum::from_words(&[1; 18]), InvalidArgument, "count");
    Ok(())
}

fn no_accumulator_for_each_output(device: &Device) -> Result<()> {
    const OUTPUTS: usize = 1 << 22;
    for (shape, axis) in [([OUTPUTS, 7], 1), ([7, OUTPUTS], 0)] {
        let plan = ReducePlan::<f64, f64>::new(device, &Layout::contiguous(&shape)?, ReduceOp::Sum, axis)?;
        assert!(plan.workspace_size() <= 8 * OUTPUTS, "{plan:?}");
    }
    Ok(())
}
