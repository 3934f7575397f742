//! The core trait: argmax and argmin of one element type.

use std::ops::Range;

use super::{Backend, Operands, Prepared, Problem};
use crate::{Element, Order, Result};

/// A [`Problem`] whose operation is [`Operation::Arg`](super::Operation::Arg).
pub type ArgProblem = Problem;

/// A backend with argmax and argmin of `T`. The methods and typed plans of those two come here, and every other
/// call goes to [`Backend::prepare`].
pub trait ArgReduce<T: Element>: Backend {
    /// [`Backend::prepare`] for an argmax or argmin of `T`.
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Self::Kernel>>;

    /// [`Backend::launch`] for a kernel of [`prepare_arg`](Self::prepare_arg).
    ///
    /// # Safety
    ///
    /// As for [`Backend::launch`].
    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Self::Kernel,
        operands: &Operands<'_, Self::Handle>,
    ) -> Result<()>;

    /// A shortcut for a host, where planning takes longer than a short row does: the index of the winner among
    /// these contiguous `elements`, of which there is one or more. With `None`, the default, core makes a plan.
    ///
    /// # Safety
    ///
    /// The elements are live, aligned and initialised memory of this device.
    #[inline]
    unsafe fn arg_at_once(
        &self,
        input: &Self::Handle,
        elements: Range<usize>,
        order: Order,
    ) -> Option<usize> {
        let _ = (input, elements, order);
        None
    }
}
