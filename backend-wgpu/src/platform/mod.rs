//! What differs between native wgpu and a browser's WebGPU. Both modules have the same items.
//!
//! |                    | Native                       | Browser                                     |
//! |--------------------|------------------------------|---------------------------------------------|
//! | An error is known  | at once                      | later, and is then kept for what it spoiled |
//! | A buffer is freed  | after its last use           | when it is destroyed or garbage collected   |
//! | Bytes are uploaded | through a buffer of our own  | by the queue                                |
//! | A map finishes     | when the device is polled    | by itself                                   |

#[cfg_attr(target_family = "wasm", path = "browser/mod.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native/mod.rs")]
mod current;

pub(crate) use current::{Call, Owner, Transfer, Waiter, copy_mapped, has_failed, lend, stage};

use crate::sync::Signal;

/// What a [`Call`] does with a buffer or a pipeline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// It must exist, but what it holds doesn't matter: a pipeline, or scratch memory.
    Use,
    Read,
    /// Some of it is written, or may be.
    Write,
    /// It is created, or all of it is written.
    Overwrite,
}

impl Access {
    /// The access of a write of `bytes` to a buffer that has `len`.
    pub(crate) fn writing(bytes: u64, len: u64) -> Self {
        if bytes == len { Self::Overwrite } else { Self::Write }
    }
}

/// Whether a wait may put its thread to sleep.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Waiting {
    Block,
    Yield,
}

/// A map that is under way.
#[derive(Clone)]
pub(crate) struct Mapping {
    /// The work that it waits for.
    #[cfg_attr(target_family = "wasm", expect(dead_code))]
    pub(crate) submission: Option<wgpu::SubmissionIndex>,
    /// Whether it succeeded.
    pub(crate) mapped: Signal<bool>,
}
