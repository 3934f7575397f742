//! Our buffers are destroyed when they are dropped, unless the caller may still use them.

use std::task::{Context, Waker};

use argreduce::Tensor;
use argreduce::wgpu::Wgpu;
use wasm_bindgen::prelude::*;

use crate::support::{SCORES, baseline, buffer, encoder, row, scores};
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] = tests![buffers:
    calls_leave_none,
    recorded_work_keeps_its_own,
    a_lent_one_outlives_its_tensor,
    the_callers_are_left_alone,
];

#[wasm_bindgen]
extern "C" {
    /// How many buffers the page has created and not destroyed.
    #[wasm_bindgen(js_name = liveBuffers)]
    fn live_buffers() -> usize;
}

async fn calls_leave_none() -> Outcome {
    let gpu = baseline().await?;
    // The device keeps one buffer for small read-backs.
    scores(&gpu)?.to_vec_async().await?;
    let before = live_buffers();
    for len in [100_000, 100_001] {
        // The input, the workspace and the parameters are destroyed before the GPU has got to them.
        let rising: Vec<u32> = (0..len).collect();
        let peak = Tensor::from_slice(&rising, &[rising.len()], &gpu)?.argmax(0)?;
        assert_eq!(peak.to_vec_async().await?, [i64::from(len) - 1]);

        let large = Tensor::from_slice(&rising, &[rising.len()], &gpu)?;
        let mut abandoned = Box::pin(large.to_vec_async());
        assert!(abandoned.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        drop(abandoned);
        assert_eq!(large.to_vec_async().await?, rising);
    }
    assert_eq!(live_buffers(), before);
    Ok(())
}

async fn recorded_work_keeps_its_own() -> Outcome {
    let gpu = baseline().await?;
    let (earlier, mut encoder) = (scores(&gpu)?, encoder(&gpu));
    let peak = gpu.record(&mut encoder, || scores(&gpu)?.add(&earlier)?.argmax(0))?;
    drop(earlier);
    assert_eq!(scores(&gpu)?.to_vec_async().await?, SCORES);
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(peak.to_vec_async().await?, [1]);
    Ok(())
}

async fn a_lent_one_outlives_its_tensor() -> Outcome {
    let gpu = baseline().await?;
    let lent = Wgpu::buffer(&*scores(&gpu)?).clone();
    assert_eq!(gpu.view::<u32>(&lent, row())?.to_vec_async().await?, SCORES);
    Ok(())
}

async fn the_callers_are_left_alone() -> Outcome {
    let gpu = baseline().await?;
    let buffer = buffer(&gpu);
    assert_eq!(gpu.view::<u32>(&buffer, row())?.argmax(0)?.to_vec_async().await?, [1]);
    assert_eq!(gpu.view::<u32>(&buffer, row())?.to_vec_async().await?, SCORES);
    Ok(())
}
