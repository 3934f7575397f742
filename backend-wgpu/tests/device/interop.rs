//! The caller's own device, buffers and encoder.

use argreduce_core::{ArgOptions, ArgPlan, Backend, Error, GreedyPlan, Layout, Tensor};
use argreduce_wgpu::{Wgpu, wgpu};

use crate::support::{USUAL, assert_error, baseline, buffer, contents, small_argmax, with_limits};
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] = tests![
    a_view_sees_later_writes,
    recorded_runs_fill_their_slots,
    recorded_runs_follow_the_callers_commands,
    recorded_work_outlives_its_plan,
    a_plan_outlives_a_dropped_encoder,
    a_failed_recording_encodes_nothing,
    a_recording_leaves_other_threads_alone,
    narrow_results_leave_their_neighbours,
    a_tensor_lends_its_buffer,
    async_forms,
    a_long_wait_stops_polling,
];

/// Three rows whose peaks are at 1, 3 and 0.
const ROWS: [f32; 12] = [0.0, 9.0, 1.0, 2.0, 5.0, 4.0, 3.0, 8.0, 7.0, 6.0, 0.0, 1.0];

fn encoder(gpu: &Wgpu) -> wgpu::CommandEncoder {
    gpu.device().create_command_encoder(&Default::default())
}

fn a_view_sees_later_writes() -> Outcome {
    let gpu = baseline()?;
    let scores = buffer(&gpu, &ROWS, USUAL | wgpu::BufferUsages::COPY_DST);
    let view = gpu.view::<f32>(&scores, Layout::contiguous(&[3, 4])?)?;
    assert_eq!(view.argmax(1)?.to_vec()?, [1, 3, 0]);
    gpu.queue().write_buffer(&scores, 40, &f32::NAN.to_ne_bytes());
    assert_eq!(view.argmax(1)?.to_vec()?, [1, 3, 2]);
    Ok(())
}

fn recorded_runs_fill_their_slots() -> Outcome {
    let gpu = baseline()?;
    let (scores, tokens) = (buffer(&gpu, &ROWS, USUAL), buffer(&gpu, &[77_u32; 200], USUAL));
    let plan = ArgPlan::<f32, u32, _>::argmax(&gpu, &Layout::contiguous(&[4])?, ArgOptions::axis(0))?;
    let (mut encoder, mut workspace, mut expected) = (encoder(&gpu), plan.workspace()?, [77; 200]);
    for (row, slot, peak) in [(0, 0, 1), (1, 65, 3), (2, 199, 0)] {
        let row = gpu.view(&scores, Layout::new(&[4], &[1], 4 * row)?)?;
        let mut token = gpu.view_mut(&tokens, Layout::new(&[], &[], slot)?)?;
        gpu.record(&mut encoder, || plan.run(&row, &mut token, &mut workspace))?;
        expected[slot] = peak;
    }
    assert_eq!(contents::<u32>(&gpu, &tokens)?, [77; 200], "nothing runs before the caller submits");
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(contents::<u32>(&gpu, &tokens)?, expected);
    Ok(())
}

/// A decode step: the caller's commands make the logits and the status, and copy the result away.
fn recorded_runs_follow_the_callers_commands() -> Outcome {
    let (gpu, len) = (baseline()?, 50_257);
    let usage = USUAL | wgpu::BufferUsages::COPY_DST;
    let (logits, status) = (buffer(&gpu, &vec![0_f32; len], usage), buffer(&gpu, &[0_u32], usage));
    let (pair, history) = (buffer(&gpu, &[0_u32; 2], usage), buffer(&gpu, &[0_u32; 6], usage));
    let rising = buffer(&gpu, &[1_u32, 2, 3], usage);
    let view = gpu.view::<f32>(&logits, Layout::contiguous(&[len])?)?;
    let word = gpu.view::<u32>(&status, Layout::contiguous(&[])?)?;
    let plan = GreedyPlan::new(&gpu, view.layout(), ArgOptions::axis(0))?;
    let mut output = gpu.view_mut(&pair, Layout::contiguous(plan.output_shape())?)?;
    let (mut encoder, mut workspace) = (encoder(&gpu), plan.workspace()?);
    for (step, token) in (0..).zip([50_256, 7, 31_000]) {
        // As floats these are subnormal, so a shader that flushed them would see no peak.
        encoder.copy_buffer_to_buffer(&rising, 4 * step, &logits, 4 * token, 4);
        encoder.copy_buffer_to_buffer(&rising, 4 * step, &status, 0, 4);
        gpu.record(&mut encoder, || plan.run(&view, &word, &mut output, &mut workspace))?;
        encoder.copy_buffer_to_buffer(&pair, 0, &history, 8 * step, 8);
    }
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(contents::<u32>(&gpu, &history)?, [50_256, 1, 7, 2, 31_000, 3]);
    Ok(())
}

fn recorded_work_outlives_its_plan() -> Outcome {
    let gpu = baseline()?;
    let mut encoder = encoder(&gpu);
    let peaks = gpu.record(&mut encoder, || Tensor::from_slice(&ROWS, &[3, 4], &gpu)?.argmax(1))?;
    assert_eq!(small_argmax(&gpu)?, 1);
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(peaks.to_vec()?, [1, 3, 0]);
    Ok(())
}

/// The second run finds its parameters in the plan, although the first one's upload never took place.
fn a_plan_outlives_a_dropped_encoder() -> Outcome {
    let gpu = baseline()?;
    let scores = Tensor::from_slice(&ROWS, &[3, 4], &gpu)?;
    let plan = ArgPlan::<f32, u32, _>::argmax(&gpu, scores.layout(), ArgOptions::axis(1))?;
    let (mut peaks, mut workspace) = (Tensor::zeros(&[3], &gpu)?, plan.workspace()?);
    gpu.record(&mut encoder(&gpu), || plan.run(&scores, &mut peaks.view_mut()?, &mut workspace))?;
    plan.run(&scores, &mut peaks.view_mut()?, &mut workspace)?;
    assert_eq!(peaks.to_vec()?, [1, 3, 0]);
    Ok(())
}

fn a_failed_recording_encodes_nothing() -> Outcome {
    let gpu = baseline()?;
    let (scores, tokens) = (Tensor::from_slice(&ROWS, &[3, 4], &gpu)?, buffer(&gpu, &[77_u32; 3], USUAL));
    let plan = ArgPlan::<f32, u32, _>::argmax(&gpu, scores.layout(), ArgOptions::axis(1))?;
    let (mut output, mut workspace) = (gpu.view_mut(&tokens, Layout::contiguous(&[3])?)?, plan.workspace()?);
    let mut encoder = encoder(&gpu);
    let read = gpu.record(&mut encoder, || {
        plan.run(&scores, &mut output, &mut workspace)?;
        output.view().to_vec()
    });
    assert_error!(read, Error::InvalidArgument(_), "inside `Wgpu::record`");
    assert_error!(gpu.record(&mut encoder, || gpu.synchronize()), Error::InvalidArgument(_), "record");
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(contents::<u32>(&gpu, &tokens)?, [77; 3]);
    Ok(())
}

fn a_recording_leaves_other_threads_alone() -> Outcome {
    let gpu = baseline()?;
    let elsewhere =
        || std::thread::scope(|scope| scope.spawn(|| small_argmax(&gpu)).join().expect("no panic"));
    assert_eq!(gpu.record(&mut encoder(&gpu), elsewhere)?, 1);
    Ok(())
}

fn narrow_results_leave_their_neighbours() -> Outcome {
    let gpu = baseline()?;
    let (scores, bytes) = (Tensor::from_slice(&ROWS, &[3, 4], &gpu)?, buffer(&gpu, &[77_u8; 8], USUAL));
    let plan = ArgPlan::<f32, u8, _>::argmax(&gpu, scores.layout(), ArgOptions::axis(1))?;
    plan.run(&scores, &mut gpu.view_mut(&bytes, Layout::new(&[3], &[-2], 5)?)?, &mut plan.workspace()?)?;
    assert_eq!(contents::<u8>(&gpu, &bytes)?, [77, 0, 77, 3, 77, 1, 77, 77]);
    // The buffer lacks `COPY_DST`, and these bytes fill no word.
    gpu.view_mut(&bytes, Layout::new(&[2], &[1], 3)?)?.copy_from_slice(&[8_u8, 9])?;
    assert_eq!(contents::<u8>(&gpu, &bytes)?, [77, 0, 77, 8, 9, 1, 77, 77]);
    Ok(())
}

fn a_tensor_lends_its_buffer() -> Outcome {
    let gpu = baseline()?;
    let peaks = Tensor::from_slice(&ROWS, &[3, 4], &gpu)?.argmax(1)?;
    let copy = buffer(&gpu, &[77_i64; 3], USUAL | wgpu::BufferUsages::COPY_DST);
    let mut encoder = encoder(&gpu);
    encoder.copy_buffer_to_buffer(Wgpu::buffer(&peaks), 0, &copy, 0, 24);
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(contents::<i64>(&gpu, &copy)?, [1, 3, 0]);
    Ok(())
}

fn async_forms() -> Outcome {
    pollster::block_on(async {
        let gpu = Wgpu::new_async().await?;
        let peaks = Tensor::from_slice(&ROWS, &[3, 4], &gpu)?.argmax(1)?;
        // A read that is given up halfway leaves the device in order.
        let mut abandoned = Box::pin(peaks.to_vec_async());
        let _ = abandoned.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
        drop(abandoned);
        assert_eq!(peaks.to_vec_async().await?, [1, 3, 0]);

        if gpu.device().adapter_info().device_type == wgpu::DeviceType::Cpu {
            assert_error!(Wgpu::hardware_async().await, Error::Unavailable(_), "software");
        } else {
            assert_eq!(Wgpu::hardware_async().await?.describe(), gpu.describe());
        }
        assert!(Wgpu::adapters().contains(&gpu.describe()));
        Ok(())
    })
}

fn a_long_wait_stops_polling() -> Outcome {
    let gpu = with_limits(wgpu::Limits::defaults())?;
    let peak = Tensor::from_slice(&ROWS, &[12], &gpu)?.broadcast(&[1 << 19, 12])?.argmax(ArgOptions::all())?;
    let (mut read, mut polls) = (std::pin::pin!(peak.to_vec_async()), 0);
    let peak = pollster::block_on(std::future::poll_fn(|task| {
        polls += 1;
        read.as_mut().poll(task)
    }))?;
    assert_eq!(peak, [1]);
    assert!(polls < 300, "the future was polled {polls} times");
    Ok(())
}
