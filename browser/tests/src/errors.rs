//! A browser reports an error late. It must still reach the results that it spoiled, and no others.

use std::pin::pin;
use std::task::Poll;

use argreduce::wgpu::{Wgpu, wgpu};
use argreduce::{ArgPlan, Error, Layout, Tensor};

use crate::support::{SCORES, assert_error, baseline, buffer, encoder, row, scores};
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] = tests![errors:
    each_task_gets_its_own,
    results_inherit_it,
    only_a_whole_write_ends_it,
    the_callers_buffer_keeps_it,
    recorded_results_get_it,
    a_lost_device,
];

/// A buffer that fails any run that reads it.
fn destroyed(gpu: &Wgpu) -> wgpu::Buffer {
    let buffer = buffer(gpu);
    buffer.destroy();
    buffer
}

/// The result of a run that fails.
fn spoiled(gpu: &Wgpu) -> argreduce::Result<Tensor<u32, Wgpu>> {
    gpu.view::<u32>(&destroyed(gpu), row())?.add(1)
}

macro_rules! assert_spoiled {
    ($tensor:expr) => {
        assert_error!($tensor.to_vec_async().await, Error::Device(_), "destroyed")
    };
}

async fn each_task_gets_its_own() -> Outcome {
    let gpu = baseline().await?;
    let (bad, good) = (spoiled(&gpu)?, scores(&gpu)?.argmax(0)?);

    // All three reads are under way at once, and the sound one starts first.
    let (mut first, mut second) = (pin!(good.to_vec_async()), pin!(bad.to_vec_async()));
    std::future::poll_fn(|task| {
        assert!(first.as_mut().poll(task).is_pending() && second.as_mut().poll(task).is_pending());
        Poll::Ready(())
    })
    .await;
    assert_spoiled!(bad);
    assert_eq!(first.await?, [1]);
    assert_error!(second.await, Error::Device(_), "destroyed");

    // Reporting it has not used it up, nor passed it on.
    assert_spoiled!(bad);
    assert_eq!(scores(&gpu)?.to_vec_async().await?, SCORES);
    Ok(())
}

async fn results_inherit_it() -> Outcome {
    let gpu = baseline().await?;
    let (bad, good) = (spoiled(&gpu)?, scores(&gpu)?);
    // Before the browser has reported the error, and after.
    for _ in 0..2 {
        let (values, indices) = bad.topk(2, 0)?;
        let right_side = good.add(&bad)?;
        let lengths = bad.select(0, 0)?;
        let cut_short = good.masked().lengths(&lengths).argmax(0)?;
        // Each tensor on the way is dropped at once.
        let far = (0..100).try_fold(bad.clone(), |tensor, _| tensor.add(1))?;
        assert_spoiled!(values);
        assert_spoiled!(indices);
        assert_spoiled!(right_side);
        assert_spoiled!(cut_short);
        assert_spoiled!(far);
    }
    assert_eq!(good.argmax(0)?.to_vec_async().await?, [1]);
    Ok(())
}

async fn only_a_whole_write_ends_it() -> Outcome {
    let gpu = baseline().await?;
    let (mut bad, good) = (spoiled(&gpu)?, scores(&gpu)?);
    let plan = ArgPlan::<u32, u32, _>::argmax(&gpu, &row(), 0)?;
    let (mut token, mut workspace) = (Tensor::zeros(&[], &gpu)?, plan.workspace()?);

    // A decode loop recovers from one bad step, with the same plan, output and workspace.
    plan.run(&bad, &mut token.view_mut()?, &mut workspace)?;
    let before = token.add(1)?;
    plan.run(&good, &mut token.view_mut()?, &mut workspace)?;
    assert_eq!(token.to_vec_async().await?, [1]);
    assert_spoiled!(before);

    plan.run(&good, &mut bad.view_mut()?.select(0, 2)?, &mut workspace)?;
    bad.view_mut()?.slice(0, ..2, 1)?.copy_from_slice(&[7, 7])?;
    assert_spoiled!(bad);
    bad.view_mut()?.copy_from_slice(&SCORES)?;
    assert_eq!(bad.to_vec_async().await?, SCORES);
    Ok(())
}

async fn the_callers_buffer_keeps_it() -> Outcome {
    let gpu = baseline().await?;
    let (input, output) = (destroyed(&gpu), buffer(&gpu));
    let plan = ArgPlan::<u32, u32, _>::argmax(&gpu, &row(), 0)?;
    let mut slot = gpu.view_mut(&output, Layout::new(&[], &[], 2)?)?;
    plan.run(&gpu.view(&input, row())?, &mut slot, &mut plan.workspace()?)?;

    let same_device = Wgpu::from_device(gpu.device().clone(), gpu.queue().clone())?;
    assert_spoiled!(same_device.view::<u32>(&output, row())?);
    gpu.view_mut(&output, row())?.copy_from_slice(&[9_u32; 4])?;
    assert_eq!(gpu.view::<u32>(&output, row())?.to_vec_async().await?, [9; 4]);
    Ok(())
}

async fn recorded_results_get_it() -> Outcome {
    let gpu = baseline().await?;
    let (bad, mut first) = (spoiled(&gpu)?, encoder(&gpu));
    let peak = gpu.record(&mut first, || bad.add(1)?.argmax(0))?;
    gpu.queue().submit([first.finish()]);
    assert_spoiled!(peak);

    // Another device's buffer fails the whole pass, so the sound run in it never takes place.
    let (foreign, mut second) = (buffer(&baseline().await?), encoder(&gpu));
    let (sound, _) = gpu.record(&mut second, || {
        Ok((scores(&gpu)?.argmax(0)?, gpu.view::<u32>(&foreign, row())?.argmax(0)?))
    })?;
    gpu.queue().submit([second.finish()]);
    assert_error!(sound.to_vec_async().await, Error::Device(_), "Device");
    Ok(())
}

async fn a_lost_device() -> Outcome {
    for gpu in [Wgpu::new_async().await?, baseline().await?] {
        let scores = scores(&gpu)?;
        assert_eq!(scores.to_vec_async().await?, SCORES);
        gpu.device().destroy();
        assert_error!(scores.to_vec_async().await, Error::Device(_), "lost");
        assert_error!(async { scores.argmax(0)?.to_vec_async().await }.await, Error::Device(_), "lost");
    }
    Ok(())
}
