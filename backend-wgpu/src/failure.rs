//! Catching wgpu's errors, which would otherwise be panics, and turning them into ours.

use std::sync::{Arc, OnceLock};

use argreduce_core::Error;

/// One error scope of each kind, innermost first, which is the order they must be popped or dropped in.
pub(crate) struct Scopes([wgpu::ErrorScopeGuard; 3]);

impl Scopes {
    pub(crate) fn push(device: &wgpu::Device) -> Self {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let mut scopes = [Internal, Validation, OutOfMemory].map(|filter| device.push_error_scope(filter));
        scopes.reverse();
        Self(scopes)
    }

    /// Closes the scopes now. The future gives what they caught; a lack of memory goes first, since it causes
    /// other errors. Native wgpu answers at once, and a browser later.
    pub(crate) fn pop(self) -> impl Future<Output = Option<wgpu::Error>> {
        let answers = self.0.map(wgpu::ErrorScopeGuard::pop);
        async {
            for answer in answers {
                if let Some(error) = answer.await {
                    return Some(error);
                }
            }
            None
        }
    }
}

/// Our error for one that was caught around calls that allocate about `bytes`.
pub(crate) fn translate(error: &wgpu::Error, bytes: u64) -> Error {
    match error {
        wgpu::Error::OutOfMemory { .. } if bytes > 0 => Error::out_of_memory(bytes.into(), None),
        _ => Error::Device(format!("wgpu: {}", one_line(error))),
    }
}

pub(crate) fn one_line(message: &impl std::fmt::Display) -> String {
    message.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A failure that only a lost device explains.
pub(crate) struct Lost;

/// Why a device was lost, once wgpu has said so.
#[derive(Clone, Default)]
pub(crate) struct Loss(Arc<OnceLock<String>>);

impl Loss {
    /// Takes the device's one callback for this, so it is not for a device of the caller's.
    pub(crate) fn watch(device: &wgpu::Device) -> Self {
        let loss = Self::default();
        let cause = Arc::clone(&loss.0);
        device.set_device_lost_callback(move |reason, message| {
            cause.get_or_init(|| format!("{reason:?} {message}").trim_end().to_owned());
        });
        loss
    }

    pub(crate) fn is_reported(&self) -> bool {
        self.0.get().is_some()
    }

    /// The error for what only a lost device explains, such as a sound buffer that can't be mapped.
    pub(crate) fn error(&self) -> Error {
        let cause = self.0.get().map_or_else(String::new, |cause| format!(": {cause}"));
        Error::Device(format!("the wgpu device was lost{cause}"))
    }
}
