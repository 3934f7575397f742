//! Sharing work among the threads of the current rayon pool.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use argreduce_core::{Error, Result};

use crate::tuning::{BYTES_PER_THREAD, SHARES_PER_THREAD, THREADS_FROM};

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
///
/// The caller's thread is one of them, so work starts before any other has woken.
pub(crate) fn spread(threads: usize, jobs: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
    let threads = threads.min(jobs);
    if threads <= 1 {
        return work(0..jobs);
    }
    let next = AtomicUsize::new(0);
    let take_shares = || {
        // Shares shrink with what is left, so that the threads finish together.
        let share = |start: usize| start..start + (jobs - start).div_ceil(threads * SHARES_PER_THREAD);
        let claim = |start| (start < jobs).then(|| share(start).end);
        while let Ok(start) = next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim) {
            work(share(start));
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|_| take_shares());
        }
        take_shares();
    });
}

/// Calls `work(job, results)` for each of `jobs` jobs, which each have `each` results of their own.
pub(crate) fn collect<T: Copy + Send>(
    threads: usize,
    (jobs, each): (usize, usize),
    blank: T,
    work: impl Fn(usize, &mut [T]) + Sync,
) -> Result<Vec<T>> {
    let mut results = allocate(jobs.saturating_mul(each), blank)?;
    let unclaimed = std::sync::Mutex::new(results.chunks_mut(each).enumerate());
    let claim = || unclaimed.lock().ok()?.next();
    spread(threads, threads.min(jobs), &|_| {
        std::iter::from_fn(claim).for_each(|(job, results)| work(job, results))
    });
    Ok(results)
}

/// `vec![value; len]`, but an error if there is no memory.
pub(crate) fn allocate<T: Copy>(len: usize, value: T) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector
        .try_reserve_exact(len)
        .map_err(|_| Error::out_of_memory(len as u128 * size_of::<T>() as u128, None))?;
    vector.resize(len, value);
    Ok(vector)
}
