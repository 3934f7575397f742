//! Keeping candle's in-place operations off the tensors that a call reads.

use candle_core::{Storage, StorageRef, Tensor, TensorId};

/// Read locks on the storage of some tensors.
///
/// Views of one tensor share their storage, and it is locked only once. A second lock would queue behind a writer on
/// another thread, which waits for the first.
pub(crate) struct Locks<'a> {
    held: Vec<StorageRef<'a>>,
    /// Where in `held` each tensor's storage is.
    places: Vec<(TensorId, usize)>,
}

impl<'a> Locks<'a> {
    pub(crate) fn new(tensors: &[&'a Tensor]) -> Self {
        // candle shows a storage only under its lock, so the addresses are taken before any lock is kept.
        let addresses: Vec<*const Storage> =
            tensors.iter().map(|tensor| std::ptr::from_ref(&*tensor.storage_and_layout().0)).collect();
        let mut locks = Self { held: Vec::new(), places: Vec::new() };
        for (tensor, address) in tensors.iter().zip(addresses) {
            let known = locks.held.iter().position(|held| std::ptr::eq(&**held, address));
            locks.places.push((tensor.id(), known.unwrap_or(locks.held.len())));
            if known.is_none() {
                locks.held.push(tensor.storage_and_layout().0);
            }
        }
        locks
    }

    /// The storage of `tensor`, which is one of those that were locked.
    pub(crate) fn storage(&self, tensor: &Tensor) -> &Storage {
        let found = self.places.iter().find(|(id, _)| *id == tensor.id());
        &self.held[found.expect("a call locks every tensor that it reads").1]
    }
}
