//! Threads that spin until they are called. No pool can start its threads sooner, so none beats the floor by that.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A counter with a cache line of its own, and the neighbour that is fetched with it.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicUsize);

const STOP: usize = usize::MAX;

/// Stops the team when dropped, so that a panic ends it too.
struct Dismissal<'a>(&'a Counter);

impl Drop for Dismissal<'_> {
    fn drop(&mut self) {
        self.0.0.store(STOP, Ordering::Release);
    }
}

/// Gives `body` a function that calls `work(thread)` on each of `threads` threads, and waits for all. The caller's
/// is thread 0.
pub fn with_team<R>(threads: usize, work: &(dyn Fn(usize) + Sync), body: impl FnOnce(&dyn Fn()) -> R) -> R {
    // The number of the last run that was started, and of the last that each other thread has finished.
    let (started, finished) = (&Counter::default(), Vec::from_iter((1..threads).map(|_| Counter::default())));
    std::thread::scope(|scope| {
        let _dismissal = Dismissal(started);
        for (thread, finished) in (1..).zip(&finished) {
            scope.spawn(move || {
                let mut last = 0;
                loop {
                    match started.0.load(Ordering::Acquire) {
                        STOP => return,
                        run if run == last => spin_loop(),
                        run => {
                            work(thread);
                            finished.0.store(run, Ordering::Release);
                            last = run;
                        }
                    }
                }
            });
        }
        body(&|| {
            let run = started.0.fetch_add(1, Ordering::Release) + 1;
            work(0);
            while finished.iter().any(|finished| finished.0.load(Ordering::Acquire) != run) {
                spin_loop();
            }
        })
    })
}
