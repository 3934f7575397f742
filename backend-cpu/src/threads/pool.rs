//! The size of the current rayon pool, where there may be no pool to be had.

use std::error::Error;
use std::panic::catch_unwind;
use std::sync::LazyLock;

/// The threads of the current pool. It is 1 if that is the global pool and its threads can't be started, and then
/// nothing else may touch rayon, which would panic.
#[inline]
pub(crate) fn pool_size() -> usize {
    static GLOBAL: LazyLock<usize> = LazyLock::new(start_global_pool);
    if rayon::current_thread_index().is_some() { rayon::current_num_threads() } else { *GLOBAL }
}

/// Starts the global pool as its first use would, unless the program has already, and gives its size.
fn start_global_pool() -> usize {
    // WebAssembly has no threads to start. Rayon's first use then makes a pool of the caller's thread, which a
    // failed `build_global` would deny to the whole program.
    if !cfg!(target_family = "wasm")
        && let Err(error) = rayon::ThreadPoolBuilder::new().build_global()
        && error.source().is_some()
    {
        return 1;
    }
    // If it was the program's own attempt that failed, rayon tells only by a panic.
    catch_unwind(rayon::current_num_threads).unwrap_or(1)
}
