//! The CPU, and its threads across a fork.

use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicBool, Ordering};

use argreduce_core::Result;
use argreduce_core::backend::HostBackend;
use argreduce_cpu::{Cpu, Handle};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::Addressable;
use crate::cache::Cache;

pub(super) static PLANS: Cache<Cpu> = Cache::new();

/// Whether a call has run on the CPU, and so may have started rayon's global pool.
static USED: AtomicBool = AtomicBool::new(false);

/// Whether this process was forked after that. It then has the pool but not its threads, and would wait for them for ever.
static THREADS_LOST: AtomicBool = AtomicBool::new(false);

impl Addressable for Cpu {
    fn handle_at(&self, address: u64) -> Result<Handle> {
        let start = NonNull::new(with_exposed_provenance_mut(address as usize));
        Ok(Self::host_handle(start.expect("no array starts at 0")))
    }
}

/// For `os.register_at_fork`, in the child.
#[pyfunction]
pub(crate) fn after_fork() {
    THREADS_LOST.store(USED.load(Ordering::Relaxed), Ordering::Relaxed);
}

/// If the global pool has lost its threads, makes this thread a pool of its own for good.
pub(super) fn avoid_lost_threads() -> PyResult<()> {
    USED.store(true, Ordering::Relaxed);
    if THREADS_LOST.load(Ordering::Relaxed) && rayon::current_thread_index().is_none() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        std::mem::forget(pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    }
    Ok(())
}
