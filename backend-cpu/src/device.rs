//! The device, and its memory.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;

use argreduce_core::backend::{ArgProblem, Capability, HostBackend, Operands, Prepared, Problem};
use argreduce_core::{ArgReduce, Backend, Element, Order, Result};

use crate::choose::{Kernel, choose};
use crate::launch::launch;
use crate::memory::buffer::{Buffer, Handle};
use crate::operators::custom;
use crate::simd::isa::Isa;
use crate::slice;
use crate::threads::pool_size;
use crate::tuning::{Forced, THREADS_FROM};

/// The host's processor, with the widest vectors that it has.
///
/// A call returns when its work is done. Large work is shared among the threads of the current rayon pool,
/// so [`ThreadPool::install`](rayon::ThreadPool::install) limits them; small work stays on the caller's thread.
#[derive(Clone, Debug)]
pub struct Cpu {
    isa: Isa,
    forced: Forced,
}

impl Cpu {
    /// Detects the instruction set. This is cheap, and can't fail.
    #[inline]
    pub fn new() -> Self {
        Self { isa: Isa::detect(), forced: Forced::Nothing }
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
        if problem.custom().is_some() {
            custom::kernels(self.isa, problem)?;
        }
        Ok(choose(self.isa, self.forced, problem))
    }

    #[inline]
    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { launch(problem, kernel, operands) }
    }

    #[inline]
    fn is_host(&self) -> bool {
        true
    }

    #[inline]
    fn supports(&self, _: Capability) -> bool {
        true
    }

    fn variants(&self) -> Vec<(String, Self)> {
        let isas = std::iter::successors(self.isa.narrower(), |isa| isa.narrower());
        let isas = isas.map(|isa| (isa.name().to_owned(), Self { isa, ..self.clone() }));
        let forced = [
            ("rows", Forced::Rows),
            ("tiles", Forced::Tiles),
            ("small tiles", Forced::SmallTiles),
            ("threads", Forced::Threads),
        ];
        isas.chain(forced.map(|(name, forced)| (name.to_owned(), Self { forced, ..self.clone() }))).collect()
    }
}

impl<T: Element> ArgReduce<T> for Cpu {
    #[inline]
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        self.prepare(problem)
    }

    #[inline]
    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.launch(problem, kernel, operands) }
    }

    #[inline]
    unsafe fn arg_at_once(&self, input: &Handle, elements: Range<usize>, order: Order) -> Option<usize> {
        let (start, len) = (elements.start * size_of::<T>(), elements.len() * size_of::<T>());
        (len < THREADS_FROM && self.forced == Forced::Nothing).then(|| {
            // SAFETY: the caller vouches for the elements.
            let bytes = unsafe { std::slice::from_raw_parts(input.address().add(start), len) };
            slice::winner(self.isa, T::DTYPE, bytes, order)
        })
    }
}

// SAFETY: it is a host, and no traversal reads or writes a gap between an operand's elements.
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
