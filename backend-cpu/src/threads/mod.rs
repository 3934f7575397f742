//! Sharing work among the threads of the current rayon pool.

mod pool;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use argreduce_core::{Error, Result};

pub(crate) use pool::pool_size;

use crate::memory::scratch::{self, Scratch, filled};
use crate::tuning::{
    BYTES_PER_THREAD, FEWEST_JOBS, JOBS, JOBS_PER_THREAD, SHARES_PER_THREAD, SPIN, THREADS_FROM,
};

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
        pool_size();
        Self::Among((bytes / BYTES_PER_THREAD).try_into().unwrap_or(u16::MAX))
    }

    #[inline]
    pub(crate) fn threads(self) -> usize {
        match self {
            Self::Never => 1,
            Self::Among(most) => pool_size().min(most.into()),
            Self::Forced => pool_size(),
        }
    }

    /// How many jobs keep the threads busy. If the result `rounds`, that must not depend on their number.
    #[inline]
    pub(crate) fn jobs(self, rounds: bool) -> usize {
        match self {
            Self::Never => 1,
            Self::Among(most) if rounds => JOBS.min(most.into()),
            Self::Among(_) if self.threads() == 1 => 1,
            Self::Among(_) => self.threads() * JOBS_PER_THREAD,
            Self::Forced => JOBS,
        }
    }

    /// The fewest jobs that it is worth making tiles narrower for, on any number of threads.
    #[inline]
    pub(crate) fn fewest_jobs(self) -> usize {
        if let Self::Among(most) = self { FEWEST_JOBS.min(most.into()) } else { 1 }
    }
}

/// The jobs that one thread claims, some at a time.
pub(crate) type Jobs<'a> = &'a mut dyn Iterator<Item = Range<usize>>;

/// Calls `work` on each of up to `threads` threads, whose jobs together are `0..jobs`. The caller's thread works in
/// `scratch`, and each other one in as much of its own.
#[inline]
pub(crate) fn spread(
    threads: usize,
    jobs: usize,
    scratch: Scratch<'_>,
    work: &(dyn Fn(Jobs<'_>, Scratch<'_>) + Sync),
) {
    let threads = threads.min(jobs);
    if threads <= 1 {
        return work(&mut std::iter::once(0..jobs), scratch);
    }
    let next = AtomicUsize::new(0);
    // Shares shrink with what is left, so that the threads finish together.
    let share = |start: usize| start..start + (jobs - start).div_ceil(threads * SHARES_PER_THREAD);
    let claim = || {
        next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |start| {
            (start < jobs).then(|| share(start).end)
        })
    };
    on_each(threads, scratch, &|scratch| work(&mut std::iter::from_fn(|| claim().ok().map(share)), scratch));
}

/// Calls `work(job, results, scratch)` for each of `jobs` jobs, which each have `each` results of their own.
pub(crate) fn collect<T: Copy + Send + Sync>(
    threads: usize,
    (jobs, each): (usize, usize),
    blank: T,
    scratch: Scratch<'_>,
    work: impl Fn(usize, &mut [T], Scratch<'_>) + Sync,
) -> Result<Vec<T>> {
    let (len, mut results) = (jobs.saturating_mul(each), Vec::new());
    let bytes = len as u128 * size_of::<T>() as u128;
    results.try_reserve_exact(len).map_err(|_| Error::out_of_memory(bytes, None))?;
    let unclaimed = Mutex::new(results.spare_capacity_mut()[..len].chunks_mut(each).enumerate());
    let claim = || unclaimed.lock().unwrap_or_else(PoisonError::into_inner).next();
    on_each(threads.min(jobs), scratch, &|mut scratch| {
        while let Some((job, memory)) = claim() {
            work(job, filled(memory, each, blank), scratch.lend());
        }
    });
    // SAFETY: this thread went on until every job was claimed, and then waited for them. Each filled its memory.
    unsafe { results.set_len(len) };
    Ok(results)
}

/// Calls `work` on this thread, and on each of the other `threads` that arrives before that call ends and has the memory.
fn on_each(threads: usize, scratch: Scratch<'_>, work: &(dyn Fn(Scratch<'_>) + Sync)) {
    if threads <= 1 {
        return work(scratch);
    }
    let bytes = scratch.len();
    let (helping, is_done) = (&AtomicUsize::new(1), &AtomicBool::new(false));
    let help = &|| {
        if !is_done.load(Ordering::Relaxed) {
            scratch::with_own(bytes, work);
        }
        helping.fetch_sub(1, Ordering::Relaxed);
    };
    rayon::in_place_scope(|scope| {
        // The first helper wakes the others, so that the caller pays for only one.
        scope.spawn(move |scope| {
            for _ in (2..threads).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                helping.fetch_add(1, Ordering::Relaxed);
                scope.spawn(move |_| help());
            }
            help();
        });
        work(scratch);
        is_done.store(true, Ordering::Relaxed);
        // The scope would put a thread from outside the pool to sleep at once, and it takes long to wake.
        if rayon::current_thread_index().is_none() {
            let start = Instant::now();
            while helping.load(Ordering::Relaxed) > 0 && start.elapsed() < SPIN {
                std::hint::spin_loop();
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn a_panic_in_a_helper_reaches_the_caller() {
        let both = std::sync::Barrier::new(2);
        let work = |_: Scratch<'_>| {
            both.wait();
            assert!(rayon::current_thread_index().is_none(), "a helper failed");
        };
        let outcome = catch_unwind(|| on_each(2, Scratch::default(), &work));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"a helper failed"));
    }
}
