//! Destroying our buffers when they are dropped. A browser would free them only at some garbage collection,
//! and feels no need for one when it is the GPU's memory that runs out.
//!
//! Submitted work keeps the buffers that are destroyed under it, but work that is submitted later fails. So a
//! buffer that the caller may still use, directly or through an encoder, is left to the garbage collector.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;

use super::{Call, Id};
use crate::platform::Access;

thread_local! {
    /// The live buffers that nobody but us can refer to.
    static PRIVATE: RefCell<HashSet<Id>> = RefCell::default();
}

/// Destroys a buffer when its last clone is dropped, unless the buffer has been lent.
#[derive(Clone, Debug)]
pub(crate) struct Owner {
    _shared: Arc<Destroyer>,
}

impl Owner {
    #[allow(clippy::arc_with_non_send_sync, reason = "a feature of wgpu makes its buffers `Send`")]
    pub(crate) fn of(buffer: &wgpu::Buffer) -> Self {
        PRIVATE.with_borrow_mut(|private| private.insert(Id::of(buffer)));
        Self { _shared: Arc::new(Destroyer(buffer.clone())) }
    }
}

#[derive(Debug)]
struct Destroyer(wgpu::Buffer);

impl Drop for Destroyer {
    fn drop(&mut self) {
        if PRIVATE.with_borrow_mut(|private| private.remove(&Id::of(&self.0))) {
            self.0.destroy();
            // This forgets any error that it has, once the calls before have passed that on.
            let mut call = Call::default();
            call.note(&self.0, Access::Overwrite);
            call.end();
        }
    }
}

/// Notes that the caller can refer to `buffer` from now on.
pub(crate) fn lend(buffer: &wgpu::Buffer) {
    lend_by_id(Id::of(buffer));
}

pub(super) fn lend_by_id(id: Id) {
    PRIVATE.with_borrow_mut(|private| private.remove(&id));
}
