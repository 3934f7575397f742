//! Calling threads of the pool to help, without waiting for those that don't come.
//!
//! A rayon scope waits until each of its jobs has run. That takes longer than a few megabytes of work if the
//! threads are asleep, and any time at all if the pool is busy. Here the caller starts at once, and queues an
//! *invitation* to its work. When it is done it withdraws that, and a job that starts later finds nothing to do.
//! A waiting caller never runs another job of the pool, so no other work lands on its stack.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

use crate::tuning::{SPINS, UNANSWERED};

/// Calls `own` on this thread, and `help` on each of `helpers` others that arrives before `own` returns. It waits
/// for those, and panics if one of them did.
pub(super) fn with_help(helpers: usize, help: &(dyn Fn() + Sync), own: impl FnOnce()) {
    let Some(ticket) = (helpers > 0).then(ticket).flatten() else { return own() };
    // SAFETY: the reference is reached only through the lock, and `Host` takes it out of there on any exit.
    let lent = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Work>(help) };
    let invitation = Arc::new(Invitation { work: RwLock::new(Some(lent)), panic: Mutex::new(None) });
    let (host, queued) = (Host(&invitation), invitation.clone());
    rayon::spawn(move || {
        drop(ticket);
        queued.answer(helpers - 1);
    });
    own();
    drop(host);
    let panic = invitation.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
    if let Some(panic) = panic {
        resume_unwind(panic);
    }
}

/// The right to queue an invitation, unless [`UNANSWERED`] of them already wait in the queue that it would join.
///
/// A job can't be taken back, so a busy pool would otherwise keep one for every call. The tickets of a queue are
/// the clones of one `Arc`. Each thread of a pool has a queue, and all other threads share that of the global pool.
fn ticket() -> Option<Arc<()>> {
    static GLOBAL: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
    thread_local!(static LOCAL: Arc<()> = Arc::default());
    let ticket = match rayon::current_thread_index() {
        Some(_) => LOCAL.try_with(Arc::clone).ok()?,
        None => GLOBAL.clone(),
    };
    (Arc::strong_count(&ticket) <= 1 + UNANSWERED).then_some(ticket)
}

type Work = &'static (dyn Fn() + Sync);

struct Invitation {
    /// Each helper holds a read lock while it works.
    work: RwLock<Option<Work>>,
    /// What a helper panicked with. Left to rayon, it would abort the process.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Invitation {
    /// The first helper wakes the `others`, so that the caller pays for only one. Their jobs need no ticket, since
    /// a thread empties its own queue before it answers another call.
    fn answer(self: Arc<Self>, others: usize) {
        if let Ok(Some(work)) = self.work.try_read().as_deref() {
            for invitation in (0..others).map(|_| self.clone()) {
                rayon::spawn(move || invitation.answer(0));
            }
            if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
                *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            }
        }
    }
}

/// Withdraws an invitation when dropped, and waits for the helpers that are still at work.
struct Host<'a>(&'a Invitation);

impl Drop for Host<'_> {
    fn drop(&mut self) {
        let work = &self.0.work;
        let lock = (0..SPINS).find_map(|_| work.try_write().inspect_err(|_| std::hint::spin_loop()).ok());
        *lock.unwrap_or_else(|| work.write().unwrap_or_else(PoisonError::into_inner)) = None;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_panic_in_a_helper_reaches_the_caller() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        // The second time shows that the pool still has all of its threads.
        for _ in 0..2 {
            let all_came = Barrier::new(3);
            let help = || {
                all_came.wait();
                panic!("a helper failed");
            };
            let outcome = pool.install(|| catch_unwind(|| with_help(2, &help, || _ = all_came.wait())));
            assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"a helper failed"));
        }
    }
}
