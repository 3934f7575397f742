//! The operations that are given indices.

use argreduce::{ArgOptions, Arguments, DType, Device, Plan, Request, Result, Tensor};

use crate::errors::refused;
use crate::statistics::assert_near;
use crate::{Test, tests};

pub(crate) const TESTS: &[Test] = tests![indices_stay_on_the_device, batched_log_probabilities, bad_indices];

fn indices_stay_on_the_device(device: &Device) -> Result<()> {
    let scores = Tensor::from_slice(&[0.1_f32, 0.9, 0.5, 0.7, 0.2, 0.3], &[2, 3], device)?;
    let (ids, lengths) =
        (Tensor::from_slice(&[70_u32, 0, 90], &[1, 3], device)?, Tensor::from_slice(&[3, 1], &[2], device)?);
    let (_, top) = scores.masked().lengths(&lengths).topk(2, 1)?;
    assert_eq!(ids.take_along_axis(&top, 1)?.to_vec()?, [0, 90, 70, u32::MAX]);
    let best = scores.argmax_with::<u8>(ArgOptions::axis(0).keepdim(true))?;
    assert_eq!(scores.take_along_axis(&best, 0)?.to_vec()?, [0.7, 0.9, 0.5]);
    Ok(())
}

/// Row `r` has `r + 2` equal logits, and then padding.
fn batched_log_probabilities(device: &Device) -> Result<()> {
    let logits = Tensor::from_slice(&[5.0_f32; 4 * 20_000], &[4, 20_000], device)?;
    let (lengths, tokens) =
        (Tensor::from_slice(&[2, 3, 4, 5], &[4], device)?, Tensor::from_slice(&[2_u16], &[1, 1], device)?);
    let plan =
        Plan::new(device, DType::F32, logits.layout().batched().lengths(), &Request::log_softmax_at(1, -1))?;
    let workspace = &mut plan.workspace()?;
    for rows in [2, 4, 0, 1, 3] {
        let (batch, lengths) = (logits.slice(0, ..rows, 1)?, lengths.slice(0, ..rows, 1)?);
        let mut logprobs = Tensor::<f32>::zeros(&[rows, 1], device)?;
        plan.run(
            Arguments::new(batch.masked().lengths(&lengths), &mut logprobs.view_mut()?).indices(&tokens),
            workspace,
        )?;
        assert_near(logprobs, &[0.0, 1.0 / 3.0, 0.25, 0.2].map(f64::ln)[..rows])?;
    }
    Ok(())
}

fn bad_indices(device: &Device) -> Result<()> {
    let (x, indices) =
        (Tensor::<f32>::zeros(&[2, 3], device)?, |shape: &[usize]| Tensor::<i64>::zeros(shape, device));
    let (column, offsets) = (indices(&[2, 1])?, indices(&[2])?);
    refused!(x.take_along_axis(&x.argmax(1)?, 1), InvalidArgument, "`keepdim`");
    refused!(x.take_along_axis(&column, 2), InvalidAxis, "out of range");
    refused!(x.take_along_axis(&indices(&[3, 1])?, 1), ShapeMismatch, "indices");
    refused!(x.masked().lengths(&offsets).take_along_axis(&column, 1), InvalidArgument, "takes no mask");
    refused!(x.masked().segments(&offsets).log_softmax_at(&column, 1), InvalidArgument, "takes no segments");
    refused!(x.log_softmax_at(&column, ..), InvalidAxis, "exactly one axis");
    refused!(
        Plan::new(device, DType::I32, x.layout(), &Request::log_softmax_at(1, 1)),
        InvalidArgument,
        "needs floats"
    );

    let plan = Plan::new(device, DType::F32, x.layout(), &Request::log_softmax_at(1, 1))?;
    let (mut output, workspace) = (Tensor::<f32>::zeros(&[2, 1], device)?, &mut plan.workspace()?);
    let (output, floats) = (&mut output.view_mut()?, Tensor::<f32>::zeros(&[2, 1], device)?);
    refused!(plan.run(Arguments::new(&x, output), workspace), InvalidArgument, "needs a tensor of indices");
    refused!(plan.run(Arguments::new(&x, output).indices(&floats), workspace), InvalidArgument, "not f32");
    refused!(
        plan.run(Arguments::new(&x, output).indices(&indices(&[2, 2])?), workspace),
        ShapeMismatch,
        "indices"
    );
    let foreign =
        &mut Plan::new(device, DType::F32, x.layout(), &Request::log_softmax_at(1, 1))?.workspace()?;
    refused!(plan.run(Arguments::new(&x, output).indices(&column), foreign), WrongDevice, "another plan");
    Ok(())
}
