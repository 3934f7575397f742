//! One trait for each family of operations.

use std::ops::Range;

use super::{ArgProblem, Backend, ElementwiseProblem, Operands, ReduceProblem};
use crate::{Element, Integer, Order, Result};

/// A backend's choice for one problem.
#[derive(Debug)]
pub struct Prepared<K> {
    pub(crate) kernel: K,
    pub(crate) name: &'static str,
    pub(crate) workspace: usize,
}

impl<K> Prepared<K> {
    /// A kernel that needs no workspace. Plans and test reports show its `name`.
    #[inline]
    pub fn new(name: &'static str, kernel: K) -> Self {
        Self { kernel, name, workspace: 0 }
    }

    /// Asks for a workspace of `bytes`, aligned to 16. It holds zeros before the first launch and is never
    /// cleared again: each launch leaves it ready for the next.
    #[inline]
    #[must_use]
    pub fn workspace(self, bytes: usize) -> Self {
        Self { workspace: bytes, ..self }
    }

    /// Wraps the kernel, for a backend that forwards to another.
    #[inline]
    pub fn map<L>(self, wrap: impl FnOnce(K) -> L) -> Prepared<L> {
        Prepared { kernel: wrap(self.kernel), name: self.name, workspace: self.workspace }
    }
}

macro_rules! family {
    ($(#[$doc:meta])* $family:ident<T: $bound:ident>, $problem:ident, $prepare:ident, $launch:ident $(, $more:item)?) => {
        $(#[$doc])*
        pub trait $family<T: $bound>: Backend {
            /// Picks a kernel for `problem`, and does any compiling that it needs. Core calls this only
            /// for a problem with a result that is not empty.
            fn $prepare(&self, problem: &$problem) -> Result<Prepared<Self::Kernel>>;

            /// Queues the work, without allocating, compiling or waiting where the device allows.
            ///
            /// # Safety
            ///
            /// `kernel` was prepared for `problem` by this device. `operands` are those that `problem`
            /// calls for; each of their elements is live, aligned memory of this device; the inputs are
            /// initialised; and the caller has sole use of the outputs and the workspace.
            unsafe fn $launch(
                &self,
                problem: &$problem,
                kernel: &Self::Kernel,
                operands: &Operands<'_, Self::Handle>,
            ) -> Result<()>;

            $($more)?
        }
    };
}

family! {
    /// A backend with argmax and argmin of `T`.
    ///
    /// For each slice it writes the winner's index to position 0 of [`Operands::output`] and, if there is
    /// such an operand, the winner's bits to [`Operands::values`].
    ArgReduce<T: Element>, ArgProblem, prepare_arg, launch_arg,

    /// A shortcut for a host, where planning takes longer than a short row does: the index of the winner among
    /// these contiguous `elements`, of which there is one or more. With `None`, the default, core makes a plan.
    ///
    /// # Safety
    ///
    /// The elements are live, aligned and initialised memory of this device.
    #[inline]
    unsafe fn arg_at_once(&self, input: &Self::Handle, elements: Range<usize>, order: Order) -> Option<usize> {
        let _ = (input, elements, order);
        None
    }
}

family! {
    /// A backend with top-k of `T`.
    ///
    /// It writes what [`ArgReduce`] does for each of the [`k`](ArgProblem::k) best elements of a slice, the
    /// best at position 0.
    TopK<T: Element>, ArgProblem, prepare_topk, launch_topk
}

family! {
    /// A backend with every [`ReduceOp`](super::ReduceOp) of `T`.
    ///
    /// For each slice it writes the result to position 0 of [`Operands::output`].
    Reduce<T: Element>, ReduceProblem, prepare_reduce, launch_reduce
}

family! {
    /// A backend with every [`BinaryOp`](super::BinaryOp) of `T`.
    ///
    /// Each slice is one element: [`Operands::output`] gets [`Operands::input`] combined with
    /// [`Operands::rhs`] or, if there is no such operand, with [`Operands::scalar`].
    Elementwise<T: Integer>, ElementwiseProblem, prepare_elementwise, launch_elementwise
}
