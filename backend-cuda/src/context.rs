//! What all the streams of one CUDA context share: its loaded kernels and its memory pool.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use argreduce_core::Result;
use cudarc::driver::CudaContext;

use crate::driver::Driver;
use crate::modules::Modules;
use crate::pool::Pool;

/// By the address of the context's handle.
static CONTEXTS: Mutex<BTreeMap<usize, Arc<Context>>> = Mutex::new(BTreeMap::new());

#[derive(Debug)]
pub(crate) struct Context {
    /// The driver reuses the handle of a destroyed context, but never its id.
    id: u64,
    modules: Mutex<Modules>,
    /// The streams own it, so its idle memory goes back to the driver with the last of them.
    pool: Mutex<Weak<Pool>>,
}

impl Context {
    pub(crate) fn of(context: &CudaContext, driver: &Driver) -> Result<Arc<Self>> {
        let id = driver.context_id(context)?;
        let new = || Arc::new(Self { id, modules: Mutex::default(), pool: Mutex::default() });
        let mut contexts = lock(&CONTEXTS);
        let shared = contexts.entry(context.cu_ctx().addr()).or_insert_with(new);
        if shared.id != id {
            *shared = new();
        }
        Ok(Arc::clone(shared))
    }

    pub(crate) fn modules(&self) -> MutexGuard<'_, Modules> {
        lock(&self.modules)
    }

    /// `None` where the device has no pools. `context` is this one, and is current.
    pub(crate) fn pool(&self, context: &CudaContext) -> Result<Option<Arc<Pool>>> {
        if !context.has_async_alloc() {
            return Ok(None);
        }
        let mut shared = lock(&self.pool);
        let pool = shared.upgrade().map_or_else(|| Pool::new(context).map(Arc::new), Ok)?;
        *shared = Arc::downgrade(&pool);
        Ok(Some(pool))
    }
}

/// No panic leaves what this crate's mutexes guard half changed, so a poisoned one is still good.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
