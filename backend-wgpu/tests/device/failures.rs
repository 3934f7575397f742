//! What wgpu would answer with a panic comes back as an error, and the device goes on working.

use argreduce_core::{ArgOptions, ArgPlan, Backend, Error, Layout, Tensor};
use argreduce_wgpu::Wgpu;
use argreduce_wgpu::wgpu::{self, BufferUsages};

use crate::support::{USUAL, assert_error, baseline, buffer, contents, open, small_argmax, with_limits};
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] =
    tests![wrong_usages, short_buffers, aliasing, unusable_buffers, another_devices_queue, a_lost_device];

const SCORES: [f32; 4] = [0.5, 2.0, 1.0, 0.0];

fn row(len: usize) -> Layout {
    Layout::contiguous(&[len]).expect("it fits")
}

fn wrong_usages() -> Outcome {
    let gpu = baseline()?;
    let vertices = buffer(&gpu, &SCORES, BufferUsages::VERTEX | BufferUsages::COPY_SRC);
    assert_error!(gpu.view::<f32>(&vertices, row(4)), Error::InvalidArgument(_), "STORAGE");
    assert_error!(gpu.view_mut::<f32>(&vertices, row(4)), Error::InvalidArgument(_), "STORAGE");

    let storage = buffer(&gpu, &SCORES, BufferUsages::STORAGE);
    let view = gpu.view::<f32>(&storage, row(4))?;
    assert_error!(view.to_vec(), Error::InvalidArgument(_), "COPY_SRC");
    assert_eq!(view.argmax(0)?.item()?, 1);
    Ok(())
}

fn short_buffers() -> Outcome {
    let gpu = baseline()?;
    let scores = buffer(&gpu, &SCORES, USUAL);
    assert_error!(gpu.view::<f32>(&scores, row(5)), Error::BufferTooShort { .. }, "holds 4 elements, but 5");
    assert_error!(gpu.view::<f64>(&scores, row(3)), Error::BufferTooShort { .. }, "holds 2 elements, but 3");
    let past_the_end = Layout::new(&[], &[], 4)?;
    assert_error!(gpu.view_mut::<u32>(&scores, past_the_end), Error::BufferTooShort { .. }, "but 5");

    // Shaders can't reach the bytes after the last whole word.
    let ragged = wgpu::BufferDescriptor { label: None, size: 7, usage: USUAL, mapped_at_creation: false };
    let ragged = gpu.device().create_buffer(&ragged);
    assert_error!(gpu.view::<u8>(&ragged, row(7)), Error::BufferTooShort { .. }, "holds 4 elements");
    Ok(())
}

fn aliasing() -> Outcome {
    let gpu = baseline()?;
    let (shared, other) = (buffer(&gpu, &[7_u32; 256], USUAL), buffer(&gpu, &[7_u32; 256], USUAL));
    let input = gpu.view::<u32>(&shared, row(4))?;
    let plan = ArgPlan::<u32, u32, _>::argmax(&gpu, input.layout(), ArgOptions::axis(0))?;
    let (mut workspace, slot) =
        (plan.workspace()?, |buffer, at| gpu.view_mut(buffer, Layout::new(&[], &[], at)?));
    for at in [2, 200] {
        assert_error!(plan.run(&input, &mut slot(&shared, at)?, &mut workspace), Error::Overlap(_), "output");
    }
    let both = plan.run_with_values(&input, &mut slot(&other, 0)?, &mut slot(&other, 0)?, &mut workspace);
    assert_error!(both, Error::Overlap(_), "values");
    assert_eq!([contents::<u32>(&gpu, &shared)?, contents(&gpu, &other)?], [[7; 256]; 2]);
    Ok(())
}

fn unusable_buffers() -> Outcome {
    let gpu = baseline()?;
    let destroyed = buffer(&gpu, &SCORES, USUAL);
    destroyed.destroy();
    let mapped = wgpu::BufferDescriptor { label: None, size: 16, usage: USUAL, mapped_at_creation: true };
    let mapped = gpu.device().create_buffer(&mapped);
    let foreign = buffer(&with_limits(wgpu::Limits::defaults())?, &SCORES, USUAL);
    for (buffer, words) in [(&destroyed, "destroyed"), (&mapped, "mapped"), (&foreign, "Device")] {
        let view = gpu.view::<f32>(buffer, row(4))?;
        assert_error!(view.argmax(0), Error::Device(_), words);
        assert_error!(view.to_vec(), Error::Device(_), words);
        assert_eq!(small_argmax(&gpu)?, 1);
    }

    // The caller's encoder is still good afterwards.
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let view = gpu.view::<f32>(&destroyed, row(4))?;
    assert_error!(gpu.record(&mut encoder, || view.argmax(0)), Error::Device(_), "destroyed");
    let peak = gpu.record(&mut encoder, || Tensor::from_slice(&SCORES, &[4], &gpu)?.argmax(0))?;
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(peak.item()?, 1);
    Ok(())
}

fn another_devices_queue() -> Outcome {
    let (_, queue) = open(wgpu::Limits::defaults(), Default::default())?;
    assert_error!(Wgpu::from_device(baseline()?.device().clone(), queue), Error::WrongDevice(_), "queue");
    Ok(())
}

/// Our own device tells us through its callback, and the caller's doesn't.
fn a_lost_device() -> Outcome {
    for gpu in [Wgpu::new()?, with_limits(wgpu::Limits::defaults())?] {
        let scores = Tensor::from_slice(&SCORES, &[4], &gpu)?;
        let peak = scores.argmax(0)?;
        assert_eq!(peak.item()?, 1);
        gpu.device().destroy();
        assert_error!(peak.item(), Error::Device(_), "lost");
        assert_error!(pollster::block_on(peak.to_vec_async()), Error::Device(_), "lost");
        assert_error!(gpu.synchronize(), Error::Device(_), "lost");
        assert_error!(scores.argmax(0).and_then(|peak| peak.item()), Error::Device(_), "lost");
        assert_error!(scores.sum(0).and_then(|sum| sum.item()), Error::Device(_), "lost");
        assert_error!(small_argmax(&gpu), Error::Device(_), "lost");
    }
    assert_eq!(small_argmax(&Wgpu::new()?)?, 1);
    Ok(())
}
