//! Sharing work among the threads of the current rayon pool.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Instant;

use argreduce_core::{Error, Result};

use crate::scratch::filled;
use crate::tuning::{BYTES_PER_THREAD, SHARES_PER_THREAD, SPIN, THREADS_FROM};

/// Whether a problem is shared among threads. Its size decides, and never the pool's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// It stays on the caller's thread, and rayon is not touched.
    Never,
    /// It is large enough for up to this many threads.
    Among(u16),
    /// For tests: it is cut into small jobs, whatever its size.
    Forced,
}

impl Sharing {
    /// For work that takes as long as reading `bytes` does.
    #[inline]
    pub(crate) fn for_bytes(bytes: usize) -> Self {
        if bytes < THREADS_FROM {
            return Self::Never;
        }
        // The first use of the global pool allocates, which a run must not.
        rayon::current_num_threads();
        Self::Among((bytes / BYTES_PER_THREAD).try_into().unwrap_or(u16::MAX))
    }

    #[inline]
    pub(crate) fn threads(self) -> usize {
        match self {
            Self::Never => 1,
            Self::Among(most) => rayon::current_num_threads().min(most.into()),
            Self::Forced => rayon::current_num_threads(),
        }
    }
}

/// Calls `work` with ranges that together cover `0..jobs` once, on up to `threads` threads.
pub(crate) fn spread(threads: usize, jobs: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let threads = threads.min(jobs);
    if threads <= 1 {
        return work(0..jobs);
    }
    let next = AtomicUsize::new(0);
    with_help(threads - 1, &|| {
        // Shares shrink with what is left, so that the threads finish together.
        let share = |start: usize| start..start + (jobs - start).div_ceil(threads * SHARES_PER_THREAD);
        let claim = |start| (start < jobs).then(|| share(start).end);
        while let Ok(start) = next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim) {
            work(share(start));
        }
    });
}

/// Calls `work` on this thread, and on each of `helpers` others that arrives before that call ends.
///
/// A rayon scope would wait for them all, which takes longer than a few megabytes of work if they are asleep,
/// and any time at all if the pool is busy.
fn with_help(helpers: usize, work: &(dyn Fn() + Sync)) {
    if helpers == 0 {
        return work();
    }
    // SAFETY: the reference is reached only through the lock, and `Host` takes it out of there on any exit.
    let lent = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Work>(work) };
    let host = Host(Arc::new(Invitation { work: RwLock::new(Some(lent)), answered: AtomicBool::new(false) }));
    let invitation = host.0.clone();
    rayon::spawn(move || invitation.answer(helpers - 1));
    work();
}

type Work = &'static (dyn Fn() + Sync);

struct Invitation {
    /// Each helper holds a read lock while it works.
    work: RwLock<Option<Work>>,
    answered: AtomicBool,
}

impl Invitation {
    /// The first helper wakes the `others`, so that the caller pays for only one.
    fn answer(self: Arc<Self>, others: usize) {
        self.answered.store(true, Ordering::Relaxed);
        if let Ok(Some(work)) = self.work.try_read().as_deref() {
            for invitation in (0..others).map(|_| self.clone()) {
                rayon::spawn(move || invitation.answer(0));
            }
            work();
        }
    }
}

/// Withdraws its invitation when dropped, and waits for the helpers that are still at work.
struct Host(Arc<Invitation>);

impl Drop for Host {
    fn drop(&mut self) {
        let (Invitation { work, answered }, start) = (&*self.0, Instant::now());
        let mut lock = work.try_write().ok();
        while lock.is_none() && start.elapsed() < SPIN {
            std::hint::spin_loop();
            lock = work.try_write().ok();
        }
        *lock.unwrap_or_else(|| work.write().unwrap_or_else(PoisonError::into_inner)) = None;
        if !answered.load(Ordering::Relaxed) {
            // In a busy pool, a thread's own queue would fill with invitations that nobody takes.
            rayon::yield_local();
        }
    }
}

/// Calls `work(job, results)` for each of `jobs` jobs, which each have `each` results of their own.
pub(crate) fn collect<T: Copy + Send + Sync>(
    threads: usize,
    (jobs, each): (usize, usize),
    blank: T,
    work: impl Fn(usize, &mut [T]) + Sync,
) -> Result<Vec<T>> {
    let len = jobs.saturating_mul(each);
    let mut results = reserve(len)?;
    let unclaimed = Mutex::new(results.spare_capacity_mut()[..len].chunks_mut(each).enumerate());
    let claim = || unclaimed.lock().unwrap_or_else(PoisonError::into_inner).next();
    with_help(threads.min(jobs) - 1, &|| {
        std::iter::from_fn(claim).for_each(|(job, room)| work(job, filled(room, each, blank)));
    });
    // SAFETY: this thread went on until every job was claimed, and then waited for them. Each filled its room.
    unsafe { results.set_len(len) };
    Ok(results)
}

/// `vec![value; len]`, but an error if there is no memory.
pub(crate) fn allocate<T: Copy>(len: usize, value: T) -> Result<Vec<T>> {
    let mut vector = reserve(len)?;
    vector.resize(len, value);
    Ok(vector)
}

fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let (mut vector, bytes) = (Vec::new(), len as u128 * size_of::<T>() as u128);
    vector.try_reserve_exact(len).map_err(|_| Error::out_of_memory(bytes, None))?;
    Ok(vector)
}
