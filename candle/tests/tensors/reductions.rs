//! Selections, sums and statistics.

use argreduce_candle::{ArgOptions, NanPolicy, Norm, ReduceOp, ReduceOptions, TensorExt, TieBreak};
use candle_core::DType::{BF16, F16, F32, F64, I16, I32, I64, U8, U32};
use candle_core::{DType, Device, Result, Tensor};

use crate::support::{assert_holds, assert_near, elements};

on_each_device! {
    views_of_integers_agree_with_candle,
    views_of_floats_agree_with_candle,
    a_top_k_gives_values_and_indices,
    policies_and_several_axes_are_passed_on,
    results_have_the_documented_types,
    a_sum_of_floats_is_exact,
    statistics_are_right,
    indices_are_used_where_they_are,
    rank_0_and_empty_tensors_work,
}

/// Views of a tensor of shape `[4, 5, 6]`: whole, permuted, cropped, broadcast and overlapping.
fn views(x: &Tensor) -> Result<[Tensor; 5]> {
    Ok([
        x.clone(),
        x.permute((2, 0, 1))?,
        x.narrow(0, 1, 3)?.narrow(2, 1, 4)?.t()?,
        x.narrow(1, 2, 1)?.broadcast_as((4, 3, 6))?,
        x.unfold(2, 3, 2)?,
    ])
}

fn views_of_integers_agree_with_candle(device: &Device) -> Result<()> {
    views_agree_with_candle(&[U8, U32, I16, I32, I64], device)
}

fn views_of_floats_agree_with_candle(device: &Device) -> Result<()> {
    views_agree_with_candle(&[BF16, F16, F32, F64], device)
}

fn views_agree_with_candle(dtypes: &[DType], device: &Device) -> Result<()> {
    // Every type holds these exactly.
    let numbers =
        Tensor::from_iter((0..120).map(|at| f64::from(at * 37 % 101)), &Device::Cpu)?.reshape((4, 5, 6))?;
    for &dtype in dtypes {
        let x = numbers.to_dtype(dtype)?.to_device(device)?;
        for (view, reference) in views(&x)?.iter().zip(views(&numbers)?) {
            let reference = reference.contiguous()?;
            for axis in 0..view.rank() {
                let pairs = [
                    (view.argmax_along(axis)?, reference.argmax(axis)?),
                    (view.argmin_along(axis)?, reference.argmin(axis)?),
                    (view.max_along(axis)?, reference.max(axis)?),
                    (view.min_along(axis)?, reference.min(axis)?),
                    (view.sum_along(axis)?, reference.sum(axis)?),
                ];
                for (ours, candles) in pairs {
                    assert!(ours.device().same_device(device));
                    assert_eq!(ours.dims(), candles.dims());
                    assert_eq!(
                        elements(&ours),
                        elements(&candles),
                        "{dtype:?}, {:?}, axis {axis}",
                        view.layout()
                    );
                }
            }
        }
    }
    Ok(())
}

fn a_top_k_gives_values_and_indices(device: &Device) -> Result<()> {
    let x = Tensor::new(&[[3_i32, 8], [9, 8], [5, -1]], device)?.t()?;
    for ((values, indices), shape, expected_values, expected_indices) in [
        (x.topk_along(2, -1)?, &[2, 2][..], &[9.0, 5.0, 8.0, 8.0][..], &[1.0, 2.0, 0.0, 1.0][..]),
        (x.topk_smallest_along(2, -1)?, &[2, 2], &[3.0, 5.0, -1.0, 8.0], &[0.0, 2.0, 2.0, 0.0]),
        (x.max_indexed_along(0)?, &[3], &[8.0, 9.0, 5.0], &[1.0, 0.0, 0.0]),
        (x.min_indexed_along(0)?, &[3], &[3.0, 8.0, -1.0], &[0.0, 1.0, 1.0]),
    ] {
        assert_eq!((values.dims(), indices.dims()), (shape, shape));
        assert_holds(&values, I32, expected_values);
        assert_holds(&indices, U32, expected_indices);
    }
    Ok(())
}

fn policies_and_several_axes_are_passed_on(device: &Device) -> Result<()> {
    let x = Tensor::new(&[[2.0, f32::NAN, 2.0], [1.0, 7.0, 0.0]], device)?;
    assert_holds(&x.argmax_along(-1)?, U32, &[1.0, 1.0]);

    let last =
        x.argmax_along(ArgOptions::axis(-1).nan(NanPolicy::Ignore).tie(TieBreak::Last).keepdim(true))?;
    assert_eq!(last.dims(), [2, 1]);
    assert_holds(&last, U32, &[2.0, 1.0]);
    assert_holds(&x.sum_along(ReduceOptions::axes([0, 1]).nan(NanPolicy::Ignore))?, F32, &[12.0]);
    Ok(())
}

fn results_have_the_documented_types(device: &Device) -> Result<()> {
    let bytes = Tensor::new(&[[200_u8, 100], [0, 9]], device)?;
    assert_holds(&bytes.sum_along(1)?, I64, &[300.0, 9.0]);
    assert_holds(&bytes.prod_along(1)?, I64, &[20_000.0, 0.0]);
    assert_holds(&bytes.mean_along(1)?, F64, &[150.0, 4.5]);
    assert_holds(&bytes.count_nonzero_along(1)?, I64, &[2.0, 1.0]);
    assert_holds(&bytes.any_along(1)?, U8, &[1.0, 1.0]);
    assert_holds(&bytes.all_along(1)?, U8, &[1.0, 0.0]);
    assert_holds(&bytes.reduce_along(ReduceOp::WrappingSum, U8, 1)?, U8, &[44.0, 9.0]);

    let halves = Tensor::new(&[256.0_f32, 1.0], &Device::Cpu)?.to_dtype(BF16)?.to_device(device)?;
    assert_holds(&halves.sum_along(0)?, F32, &[257.0]);
    assert_holds(&halves.reduce_along(ReduceOp::Sum, BF16, 0)?, BF16, &[256.0]);
    Ok(())
}

fn a_sum_of_floats_is_exact(device: &Device) -> Result<()> {
    assert_holds(&Tensor::new(&[1e30_f32, 1.0, -1e30], device)?.sum_along(..)?, F32, &[1.0]);
    Ok(())
}

fn statistics_are_right(device: &Device) -> Result<()> {
    let x = Tensor::new(&[[4.0_f32, 7.0, 13.0, 16.0], [3.0, -4.0, 0.0, 0.0]], device)?;
    assert_near(&x.var_along(1)?, &[22.5, 6.1875]);
    assert_near(&x.std_along(ReduceOptions::axis(1).correction(1))?, &[30.0, 8.25].map(f64::sqrt));
    assert_near(&x.vector_norm_along(Norm::Two, 1)?, &[490.0_f64.sqrt(), 5.0]);
    assert_near(&x.logsumexp_along(..)?, &[elements(&x).iter().map(|x| x.exp()).sum::<f64>().ln()]);

    let ((mean, var), (min, max)) =
        (x.mean_var_along(1)?, x.min_max_along(ReduceOptions::axis(1).keepdim(true))?);
    assert_eq!((mean.dims(), max.dims()), (&[2][..], &[2, 1][..]));
    assert_near(&mean, &[10.0, -0.25]);
    assert_near(&var, &[22.5, 6.1875]);
    assert_holds(&min, F32, &[4.0, -4.0]);
    assert_holds(&max, F32, &[16.0, 3.0]);
    Ok(())
}

fn indices_are_used_where_they_are(device: &Device) -> Result<()> {
    let logits = Tensor::new(&[[7.0_f32, -90.0, 7.0]], device)?;
    let (_, best) = logits.topk_along(2, -1)?;
    assert_near(&logits.log_softmax_at_along(&best, -1)?, &[0.5_f64.ln(); 2]);
    assert_holds(&Tensor::new(&[[10_i64, 11, 12]], device)?.take_along(&best, -1)?, I64, &[10.0, 12.0]);
    Ok(())
}

fn rank_0_and_empty_tensors_work(device: &Device) -> Result<()> {
    let scalar = Tensor::new(5.0_f32, device)?;
    assert_eq!(
        (scalar.argmax_along(-1)?.to_scalar::<u32>()?, scalar.sum_along(..)?.to_scalar::<f32>()?),
        (0, 5.0)
    );

    let empty = Tensor::new(&[[1.0_f32, 2.0]], device)?.narrow(0, 1, 0)?;
    assert_holds(&empty.sum_along(0)?, F32, &[0.0, 0.0]);
    assert_eq!(empty.argmax_along(1)?.dims(), [0]);
    device.synchronize()
}
