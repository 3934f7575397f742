//! Running out of memory, and not leaking it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use argreduce_core::{Backend, Error, Tensor};
use argreduce_wgpu::{Wgpu, wgpu};
use libtest_mimic::Failed;

use crate::support::{assert_error, baseline, open, small_argmax};
use crate::{Outcome, Test, tests};

pub(crate) const TESTS: &[Test] = tests![too_large_for_a_buffer, many_calls_leak_nothing];
pub(crate) const EXHAUSTION: Test = ("memory::exhaustion", exhaustion);

fn too_large_for_a_buffer() -> Outcome {
    let gpu = baseline()?;
    let message = "1073741824 bytes are needed, and the device can give 268435456";
    assert_error!(Tensor::<f32, _>::zeros(&[1 << 28], &gpu), Error::OutOfMemory { .. }, message);
    // Here it is the result that doesn't fit.
    let rows = Tensor::from_slice(&[0.0_f32, 1.0], &[2], &gpu)?.broadcast(&[1 << 27, 2])?;
    assert_error!(rows.argmax(1), Error::OutOfMemory { .. }, message);
    assert_eq!(small_argmax(&gpu)?, 1);
    Ok(())
}

/// A device that refuses to take more than a twentieth of the adapter's memory, if wgpu can tell how much that is.
fn on_a_budget() -> Result<(wgpu::Device, wgpu::Queue), Failed> {
    let budget = wgpu::MemoryBudgetThresholds { for_resource_creation: Some(5), for_device_loss: None };
    open(wgpu::Limits::defaults(), budget)
}

/// A software adapter's memory is the host's, which a test must not use up.
pub(crate) fn has_a_budget() -> bool {
    on_a_budget().is_ok_and(|(device, _)| {
        let info = device.adapter_info();
        info.device_type == wgpu::DeviceType::DiscreteGpu && info.backend != wgpu::Backend::Metal
    })
}

fn exhaustion() -> Outcome {
    let (device, queue) = on_a_budget()?;
    let (gpu, mut hoard) = (Wgpu::from_device(device, queue)?, Vec::new());
    let filled =
        (0..256).try_for_each(|_| Tensor::<u8, _>::zeros(&[1 << 27], &gpu).map(|more| hoard.push(more)));
    assert_error!(filled, Error::OutOfMemory { .. }, "134217728 bytes");
    drop(hoard);
    assert_eq!(small_argmax(&gpu)?, 1);
    Ok(())
}

/// `ARGREDUCE_CALLS` sets the number of rounds.
fn many_calls_leak_nothing() -> Outcome {
    let rounds = std::env::var("ARGREDUCE_CALLS").map_or(Ok(1000), |rounds| rounds.parse())?;
    // A device of its own, so that no other thread frees what this one allocates.
    let gpu = Wgpu::new()?;
    let in_use_after = |rounds: usize| -> Result<_, Failed> {
        for round in 0..rounds {
            // The shape and the peak change, so that no cache can hide behind a repeated call.
            let len = 64 + round % 1000 * 4;
            let scores: Vec<_> = (0..len).map(|at| f32::from(at == round % len)).collect();
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            let scores = Tensor::from_slice(&scores, &[len], &gpu)?;
            let recorded = gpu.record(&mut encoder, || scores.argmax(0))?;
            gpu.queue().submit([encoder.finish()]);
            assert_eq!([scores.argmax(0)?.item()?, recorded.item()?], [(round % len) as i64; 2]);
        }
        gpu.synchronize()?;
        let on_device = gpu.device().generate_allocator_report().map(|report| report.total_allocated_bytes);
        Ok((IN_USE.get(), on_device))
    };
    let (before, after) = (in_use_after(1000)?, in_use_after(rounds)?);
    println!("bytes on the host and on the device: {before:?}, and after {rounds} more rounds {after:?}");
    assert!(after.0 <= before.0 + 4096 && after.1 <= before.1, "{before:?} grew to {after:?}");
    Ok(())
}

thread_local! {
    /// The bytes that this thread has allocated, less those that it has freed.
    static IN_USE: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it forwards every call to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        IN_USE.set(IN_USE.get() + layout.size() as isize);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.set(IN_USE.get() - layout.size() as isize);
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}
