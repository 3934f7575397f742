//! What a backend implements, and what it is handed.
//!
//! A backend is a [`Backend`], which moves bytes, and has argmax and argmin through [`ArgReduce`]. Every other
//! operation comes through two more methods of `Backend`. *Prepare* gets a [`Problem`], already checked and
//! simplified, and picks a kernel. *Launch* gets the problem again, with its [`Operands`], and does the work.
//!
//! Every operand is addressed alike, as a number of *slices* of some *positions* each: see [`Geometry`].

mod arg;
mod custom;
mod geometry;
mod nest;
mod operand;
mod operation;
mod prepared;
mod problem;
mod setting;
mod tile;

use std::fmt;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;

pub use crate::layout::{Dim, Walk};
pub use arg::{ArgProblem, ArgReduce};
pub use custom::{Custom, Version};
pub use geometry::{Class, Geometry};
// The planner of loops and tiles that our backends share. It changes as they are tuned, so it is no promise to others.
#[doc(hidden)]
pub use nest::{Loop, Nest, Offsets};
pub use operand::{Operand, Operands};
pub use operation::{BinaryOp, Norm, Operation, ReduceOp};
pub use prepared::Prepared;
pub use problem::{Capability, Problem};
pub use setting::{SampleSetting, SettingValue};
#[doc(hidden)]
pub use tile::{Budget, Side, Sizes, Tile};

pub(crate) use crate::layout::Dims;
pub(crate) use geometry::Needs;
pub(crate) use operand::{Bound, Role};
pub(crate) use prepared::Contents;
pub(crate) use problem::Capabilities;

use crate::Result;

/// A device that holds tensors. A clone is the same device, and is cheap.
///
/// Transfers and launches take effect in the order of the calls, although they may finish later.
///
/// # Safety
///
/// Core's safe functions rely on these:
/// - [`read`](Self::read) initialises all of its destination when it returns `Ok`;
/// - a launch writes every element of its outputs, only 0 or 1 to a `bool`, and nothing else but the
///   workspace;
/// - no host memory that an operand borrows is touched after the launch returns, and dropping a
///   [`Buffer`](Self::Buffer) doesn't free it under work that is still queued.
pub unsafe trait Backend: Clone + fmt::Debug + 'static {
    /// An allocation, freed on drop. It doesn't move while a handle to it is in use.
    type Buffer;

    /// Names the memory of a [`Buffer`](Self::Buffer) or of a caller, with no lifetime. Cloning it doesn't
    /// allocate.
    type Handle: Clone;

    /// What a plan keeps from *prepare* for each *launch*.
    type Kernel;

    /// One line that names the device.
    fn describe(&self) -> String;

    /// Whether the two can use each other's buffers with no further ordering.
    fn same_device(&self, other: &Self) -> bool;

    /// Allocates `bytes` zeros, which may be none, aligned for any element.
    fn alloc(&self, bytes: usize) -> Result<Self::Buffer>;

    /// Allocates memory that will be written in full before it is read.
    fn alloc_uninit(&self, bytes: usize) -> Result<Self::Buffer> {
        self.alloc(bytes)
    }

    /// A handle to all of `buffer`, good for both reads and writes.
    fn handle(buffer: &Self::Buffer) -> Self::Handle;

    /// Copies `bytes`, which is not empty, from the host to `offset` bytes into `to`.
    ///
    /// # Safety
    ///
    /// That range of `to` is live memory of this device, and the caller has sole use of it.
    unsafe fn write(&self, to: &Self::Handle, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Fills `bytes`, which is not empty, from `offset` bytes into `from`, and waits until it is there.
    ///
    /// # Safety
    ///
    /// That range of `from` is live, initialised memory of this device.
    unsafe fn read(&self, from: &Self::Handle, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()>;

    /// [`read`](Self::read) for where nothing may block, such as a browser.
    ///
    /// # Safety
    ///
    /// As for [`read`](Self::read), until the future is finished or dropped.
    unsafe fn read_async(
        &self,
        from: &Self::Handle,
        offset: usize,
        bytes: &mut [MaybeUninit<u8>],
    ) -> impl Future<Output = Result<()>> {
        // SAFETY: the caller's contract is the same.
        std::future::ready(unsafe { self.read(from, offset, bytes) })
    }

    /// Picks a kernel for `problem`, and does any compiling that it needs. Core calls this only for a problem with
    /// a result that is not empty. The default refuses every operation as [unsupported](Problem::unsupported_by).
    ///
    /// An argmax or argmin comes here, and not to [`ArgReduce`], if its type is known only at run time.
    fn prepare(&self, problem: &Problem) -> Result<Prepared<Self::Kernel>> {
        Err(problem.unsupported_by(self))
    }

    /// Queues the work, without allocating, compiling or waiting where the device allows. [`Operation`] says what
    /// it writes.
    ///
    /// # Safety
    ///
    /// `kernel` was prepared for `problem` by this device. `operands` are those that `problem` calls for; each of
    /// their elements is live, aligned memory of this device; the inputs are initialised; and the caller has sole
    /// use of the outputs and the workspace.
    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Self::Kernel,
        operands: &Operands<'_, Self::Handle>,
    ) -> Result<()> {
        let _ = (kernel, operands);
        Err(problem.unsupported_by(self))
    }

    /// Waits for all queued work, and reports any failure of it.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    /// Whether the memory is the host's. Core then reads a strided view run by run and never touches its
    /// gaps; otherwise it reads the view's whole span in one transfer.
    fn is_host(&self) -> bool {
        false
    }

    /// Whether one launch may not write a byte range of `output` while it uses one of `other`.
    ///
    /// Rust's borrows already keep host memory and tensors apart. Override this if handles can be made in
    /// a way that the borrow checker doesn't see.
    fn overlaps(output: (&Self::Handle, Range<usize>), other: (&Self::Handle, Range<usize>)) -> bool {
        let _ = (output, other);
        false
    }

    /// Whether this backend honours an option that changes answers, in every problem that it accepts. Core refuses
    /// a problem that needs any other, so an option added later is never silently ignored.
    fn supports(&self, capability: Capability) -> bool {
        let _ = capability;
        false
    }

    /// For tests: named copies of this device that each force an instruction set, a limit, or a kernel
    /// wherever it applies. They give the same answers. Their names and number are unstable.
    fn variants(&self) -> Vec<(String, Self)> {
        Vec::new()
    }
}

/// A backend that works on the host's memory in place, so that views can borrow slices.
///
/// # Safety
///
/// The device that [`host`](Self::host) returns is [`is_host`](Backend::is_host). Every device that is so takes
/// the handles of [`host_handle`](Self::host_handle), has finished its work when a call returns, and reads and
/// writes only the elements of its operands, never the gaps between them.
pub unsafe trait HostBackend: Backend {
    /// The device that borrowed slices are reduced on.
    fn host() -> Self;

    /// A handle to the memory that starts at `start`.
    fn host_handle(start: NonNull<u8>) -> Self::Handle;

    /// Where the memory of `handle` starts, if that is the host's.
    fn host_address(handle: &Self::Handle) -> Option<NonNull<u8>>;
}
