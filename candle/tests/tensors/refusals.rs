//! Bad input gives an error that names the cause.

use argreduce_candle::{Sampling, TensorExt};
use candle_core::{DType, Device, Result, Tensor, Var};

use crate::support::{assert_holds, assert_refused, gpu};

on_each_device!(bad_arguments_are_refused, bad_types_are_refused, a_gradient_is_never_lost);

fn bad_arguments_are_refused(device: &Device) -> Result<()> {
    let x = Tensor::new(&[[1.0_f32, 2.0, 3.0]], device)?;
    let (mask, indices) = (Tensor::new(&[1_u8, 0, 1], device)?, Tensor::new(&[0_u32, 1], device)?);
    assert_refused(x.argmax_along(2), "axis 2 is out of range");
    assert_refused(x.narrow(1, 0, 0)?.argmax_along(1), "the reduced axis is empty");
    assert_refused(x.topk_along(4, 1), "k is 4");
    assert_refused(x.take_along(&indices, 1), "need the 2 axes of the input");
    assert_refused(x.take_along(&indices.unsqueeze(0)?, 2), "axis 2 is out of range");
    assert_refused(x.masked().bools(&mask).bools(&mask).sum_along(1), "two masks");
    assert_refused(x.sample_along(&Sampling::new(7).temperature(-1.0), 1), "the temperature is -1");
    assert_refused(x.sample_along(&Sampling::new(&indices), 1), "the shape of the seed is [2]");

    // None of that has harmed the device.
    assert_holds(&x.argmax_along(1)?, DType::U32, &[2.0]);
    Ok(())
}

fn bad_types_are_refused(device: &Device) -> Result<()> {
    let (x, doubles) = (Tensor::new(&[1.0_f32, 2.0], device)?, Tensor::new(1.0_f64, device)?);
    assert_refused(Tensor::zeros(2, DType::F8E4M3, device)?.argmax_along(0), "f8e4m3 are unsupported");
    assert_refused(x.masked().bools(&x).sum_along(0), "the type of the mask is f32, but u8 is needed");
    assert_refused(x.masked().bits(&x).sum_along(0), "the type of the bit mask is f32");
    assert_refused(x.masked().lengths(&doubles).sum_along(0), "the type of the lengths is f64");
    assert_refused(x.sample_along(&Sampling::new(7).top_p(&doubles), 0), "the type of the top-p is f64");
    assert_refused(doubles.sample_along(&Sampling::new(7), 0), "needs logits of f16, bf16 or f32");
    Ok(())
}

fn a_gradient_is_never_lost(device: &Device) -> Result<()> {
    let weights = Var::new(&[1.0_f32, 2.0], device)?;
    assert_refused(weights.sum_along(0), "call `detach`");
    assert_refused(weights.unsqueeze(0)?.topk_along(1, 1), "call `detach`");
    assert_holds(&weights.detach().sum_along(0)?, DType::F32, &[3.0]);
    assert_holds(&weights.argmax_along(0)?, DType::U32, &[1.0]);
    Ok(())
}

#[test]
fn a_result_past_any_memory_is_refused() -> Result<()> {
    let x = Tensor::new(&[1_u8, 2], &Device::Cpu)?.broadcast_left(1 << 61)?;
    assert_refused(x.max_along(1), "out of memory");
    // The bytes of this one can't even be counted in a `usize`.
    assert_refused(x.sum_along(1), "out of memory");
    Ok(())
}

#[test]
#[ignore = "needs a GPU and the feature `cuda`"]
fn tensors_of_two_devices_are_refused() -> Result<()> {
    let device = gpu();
    let x = Tensor::new(&[1.0_f32, 2.0], &device)?;
    for other in [Device::Cpu, Device::new_cuda_with_stream(0)?] {
        let seed = Tensor::new(7_u32, &other)?;
        assert_refused(x.sample_along(&Sampling::new(&seed), 0), "the device of the seed");
    }
    Ok(())
}
