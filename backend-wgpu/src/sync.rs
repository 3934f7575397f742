//! Values that threads and tasks share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

/// Our locks guard caches, which a panic elsewhere leaves in order.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value that a callback sets and one task awaits. Clones share it.
#[derive(Clone)]
pub(crate) struct Signal<T>(Arc<Mutex<State<T>>>);

enum State<T> {
    Unset(Waker),
    Set(T),
}

impl<T> Default for Signal<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(State::Unset(Waker::noop().clone()))))
    }
}

impl<T: Clone> Signal<T> {
    pub(crate) fn set(&self, value: T) {
        let before = std::mem::replace(&mut *lock(&self.0), State::Set(value));
        if let State::Unset(waker) = before {
            waker.wake();
        }
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn is_set(&self) -> bool {
        matches!(*lock(&self.0), State::Set(_))
    }

    pub(crate) async fn get(&self) -> T {
        std::future::poll_fn(|task| match &mut *lock(&self.0) {
            State::Set(value) => Poll::Ready(value.clone()),
            State::Unset(waker) => {
                waker.clone_from(task.waker());
                Poll::Pending
            }
        })
        .await
    }
}
