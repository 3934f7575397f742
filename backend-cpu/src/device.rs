//! The device, and its memory.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use argreduce_core::backend::{Capability, HostBackend, Operands, Prepared, Problem};
use argreduce_core::{Backend, Result};

use crate::kernel::Kernel;
use crate::memory::{Buffer, Handle};
use crate::simd::isa::Isa;
use crate::threads::pool_size;
use crate::traverse::Traversal;

/// The host's processor, with the widest vectors that it has.
///
/// A call returns when its work is done. Large work is shared among the threads of the current rayon pool,
/// so [`ThreadPool::install`](rayon::ThreadPool::install) limits them; small work stays on the caller's thread.
#[derive(Clone, Debug)]
pub struct Cpu {
    pub(crate) isa: Isa,
    /// For tests: the traversal to use wherever it is possible.
    pub(crate) traversal: Option<Traversal>,
    /// For tests: whether even small work is cut up for threads.
    pub(crate) always_share: bool,
}

impl Cpu {
    /// Detects the instruction set. This is cheap, and can't fail.
    #[inline]
    pub fn new() -> Self {
        Self { isa: Isa::detect(), traversal: None, always_share: false }
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: `read` is a plain copy, every launch writes each element of its outputs and nothing else, and no
// work outlives its launch.
unsafe impl Backend for Cpu {
    type Buffer = Buffer;
    type Handle = Handle;
    type Kernel = Kernel;

    fn describe(&self) -> String {
        format!("CPU ({}, {} threads)", self.isa.name(), pool_size())
    }

    #[inline]
    fn same_device(&self, _: &Self) -> bool {
        true
    }

    #[inline]
    fn alloc(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(bytes, true)
    }

    #[inline]
    fn alloc_uninit(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(bytes, false)
    }

    #[inline]
    fn handle(buffer: &Buffer) -> Handle {
        buffer.handle()
    }

    #[inline]
    unsafe fn write(&self, to: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller has sole use of the range, so it is not `bytes`.
        unsafe { to.address().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    #[inline]
    unsafe fn read(&self, from: &Handle, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        // SAFETY: the range can be read, and `bytes` is borrowed uniquely.
        unsafe { from.address().add(offset).copy_to_nonoverlapping(bytes.as_mut_ptr().cast(), bytes.len()) };
        Ok(())
    }

    #[inline]
    fn prepare(&self, problem: &Problem) -> Result<Prepared<Kernel>> {
        Ok(Kernel::prepare(self, problem))
    }

    #[inline]
    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self.isa, problem, operands) }
    }

    #[inline]
    fn is_host(&self) -> bool {
        true
    }

    #[inline]
    fn supports(&self, capability: Capability) -> bool {
        use Capability::{BitMask, BoolMask, Lengths, Packed, Status};
        matches!(capability, Lengths | BoolMask | BitMask | Status | Packed)
    }

    fn variants(&self) -> Vec<(String, Self)> {
        let isas = std::iter::successors(self.isa.narrower(), |isa| isa.narrower());
        let isas = isas.map(|isa| (isa.name().to_owned(), Self { isa, ..self.clone() }));
        let traversals = Traversal::ALL
            .map(|traversal| (format!("{traversal:?}"), Self { traversal: Some(traversal), ..self.clone() }));
        let shared = ("threads".to_owned(), Self { always_share: true, ..self.clone() });
        isas.chain(traversals).chain([shared]).collect()
    }
}

// SAFETY: it is a host, and only `Source`, `Sink` and `Matrix` reach an operand, which leave its gaps alone.
unsafe impl HostBackend for Cpu {
    #[inline]
    fn host() -> Self {
        Self::new()
    }

    #[inline]
    fn host_handle(start: NonNull<u8>) -> Handle {
        Handle(start)
    }

    #[inline]
    fn host_address(handle: &Handle) -> Option<NonNull<u8>> {
        Some(handle.0)
    }
}
