//! What a backend answers when it accepts a problem.

/// A backend's choice for one problem: a kernel, its name, and the workspace that it needs.
#[derive(Debug)]
pub struct Prepared<K> {
    pub(crate) kernel: K,
    pub(crate) name: &'static str,
    pub(crate) workspace: usize,
    pub(crate) contents: Contents,
}

/// What a kernel needs its workspace to hold when a launch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    /// Zeros at first, and then what its own last launch left.
    Own,
    Zeros,
    Anything,
}

impl<K> Prepared<K> {
    /// A kernel that needs no workspace. Plans and test reports show its `name`.
    #[inline]
    pub fn new(name: &'static str, kernel: K) -> Self {
        Self { kernel, name, workspace: 0, contents: Contents::Own }
    }

    /// Asks for a workspace of `bytes`, aligned to 16. It holds zeros before the first launch and is never
    /// cleared again: each launch leaves it ready for the next.
    #[inline]
    #[must_use]
    pub fn workspace(self, bytes: usize) -> Self {
        Self { workspace: bytes, contents: Contents::Own, ..self }
    }

    /// Asks for a [workspace](Self::workspace) that each launch leaves as it found it, all zeros. A
    /// [batched](crate::Layout::batched) plan, which has a kernel for each number of rows, gives all such kernels the
    /// same one.
    #[inline]
    #[must_use]
    pub fn clean_workspace(self, bytes: usize) -> Self {
        Self { workspace: bytes, contents: Contents::Zeros, ..self }
    }

    /// Asks for a [workspace](Self::workspace) that each launch writes before it reads. Such kernels can share one
    /// too, and a one-off call need not clear it.
    #[inline]
    #[must_use]
    pub fn uninit_workspace(self, bytes: usize) -> Self {
        Self { workspace: bytes, contents: Contents::Anything, ..self }
    }

    /// Wraps the kernel, for a backend that forwards to another.
    #[inline]
    pub fn map<L>(self, wrap: impl FnOnce(K) -> L) -> Prepared<L> {
        let Self { kernel, name, workspace, contents } = self;
        Prepared { kernel: wrap(kernel), name, workspace, contents }
    }
}
