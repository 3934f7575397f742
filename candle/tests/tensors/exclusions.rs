//! Masks, lengths and segments.

use argreduce_candle::{Sampling, TensorExt};
use candle_core::DType::{F32, I32, I64, U32};
use candle_core::{Device, Result, Tensor};

use crate::support::assert_holds;

on_each_device!(
    masks_exclude_elements,
    lengths_and_offsets_have_any_of_three_types,
    a_tensor_can_be_its_own_mask
);

const NO_INDEX: f64 = u32::MAX as f64;

fn masks_exclude_elements(device: &Device) -> Result<()> {
    let logits = Tensor::new(&[[9.0_f32, 1.0, 2.0, 7.0]; 2], device)?;
    // Any byte but 0 keeps its element.
    let mask = Tensor::new(&[0_u8, 1, 255, 0], device)?;
    assert_holds(&logits.masked().bools(&mask).sum_along(1)?, F32, &[3.0, 3.0]);

    let vocabulary = Tensor::new(3_u32, device)?;
    for grammar in [Tensor::new(&[[0b1110_u32], [0]], device)?, Tensor::new(&[[-2_i32], [0]], device)?] {
        let allowed = logits.masked().bits(&grammar).lengths(&vocabulary);
        assert_holds(&allowed.argmax_along(-1)?, U32, &[2.0, NO_INDEX]);
        assert_holds(&allowed.sample_along(&Sampling::new(7).top_k(1), -1)?, U32, &[2.0, NO_INDEX]);
    }
    Ok(())
}

fn lengths_and_offsets_have_any_of_three_types(device: &Device) -> Result<()> {
    let x = Tensor::new(&[[1.0_f32, 3.0, 8.0], [2.0, 4.0, 6.0]], device)?;
    for dtype in [U32, I32, I64] {
        let counts = |numbers: &[u32]| Tensor::new(numbers, &Device::Cpu)?.to_dtype(dtype)?.to_device(device);
        assert_holds(&x.masked().lengths(&counts(&[2, 3])?).mean_along(1)?, F32, &[2.0, 4.0]);
        assert_holds(&x.masked().segments(&counts(&[0, 1, 3])?).sum_along(1)?, F32, &[1.0, 11.0, 2.0, 10.0]);
    }
    Ok(())
}

fn a_tensor_can_be_its_own_mask(device: &Device) -> Result<()> {
    let x = Tensor::new(&[0_u8, 9, 4], device)?;
    assert_holds(&x.masked().bools(&x).prod_along(0)?, I64, &[36.0]);
    Ok(())
}
