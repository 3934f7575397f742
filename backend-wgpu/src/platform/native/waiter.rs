//! Driving a map to its end. Native wgpu calls back only from a poll of the device.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, mpsc};
use std::task::Poll;
use std::thread::{self, JoinHandle};

use crate::platform::{Mapping, Waiting};
use crate::sync::lock;

/// How often the device is polled before a thread sleeps on it. A driver is slow to wake a thread: on an H100, a
/// decode step takes 57 µs when polled and 90 µs when waited for.
const SPINS: usize = 256;

/// A thread that sleeps on the device in place of futures, which must not. The first long wait starts it.
#[derive(Default)]
pub(crate) struct Waiter(Mutex<Option<(mpsc::Sender<Mapping>, JoinHandle<()>)>>);

impl Waiter {
    /// Sees to it that `mapping` finishes.
    pub(crate) async fn drive(&self, device: &wgpu::Device, mapping: &Mapping, waiting: Waiting) {
        for _ in 0..SPINS {
            poll(device, mapping, wgpu::PollType::Poll);
            if mapping.mapped.is_set() {
                return;
            }
            if waiting == Waiting::Yield {
                yield_to_other_tasks().await;
            }
        }
        if waiting == Waiting::Block || self.hand_over(device, mapping).is_none() {
            sleep_until_finished(device, mapping);
        }
    }

    /// `None` if the system has no thread to give.
    fn hand_over(&self, device: &wgpu::Device, mapping: &Mapping) -> Option<()> {
        let mut running = lock(&self.0);
        if running.is_none() {
            let (device, (sender, mappings)) = (device.clone(), mpsc::channel());
            let serve = move || mappings.iter().for_each(|mapping| sleep_until_finished(&device, &mapping));
            *running =
                Some((sender, thread::Builder::new().name("argreduce-wgpu".into()).spawn(serve).ok()?));
        }
        running.as_ref()?.0.send(mapping.clone()).ok()
    }
}

impl Drop for Waiter {
    /// Joins the thread, which must not be left to close the device while the process exits.
    fn drop(&mut self) {
        let Some((sender, waiter)) = lock(&self.0).take() else { return };
        drop(sender);
        // A waker that the thread calls may drop its task, and the device with it.
        if waiter.thread().id() != thread::current().id() {
            _ = waiter.join();
        }
    }
}

fn sleep_until_finished(device: &wgpu::Device, mapping: &Mapping) {
    // It takes a second trip only if another thread's poll is about to call back.
    while !mapping.mapped.is_set() {
        let submission_index = mapping.submission.clone();
        poll(device, mapping, wgpu::PollType::Wait { submission_index, timeout: None });
    }
}

/// Polls the device, and fails `mapping` if that fails.
fn poll(device: &wgpu::Device, mapping: &Mapping, how: wgpu::PollType) {
    // wgpu panics if the driver reports a loss during a poll.
    if !matches!(catch_unwind(AssertUnwindSafe(|| device.poll(how))), Ok(Ok(_))) {
        mapping.mapped.set(false);
    }
}

async fn yield_to_other_tasks() {
    let mut yielded = false;
    std::future::poll_fn(|task| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
