//! [`Cuda`] as a [`Backend`].

use std::mem::MaybeUninit;
use std::ops::Range;

use argreduce_core::backend::{ArgProblem, Capability, Operands, Prepared, Problem};
use argreduce_core::{ArgReduce, Backend, Element, Result};
use cudarc::driver::{result, sys};

use crate::choose::{Force, Target};
use crate::device::{Cuda, describe};
use crate::driver::DriverResult;
use crate::kernel::Kernel;
use crate::memory::{Buffer, Handle};

// SAFETY: `read` waits for its copy, the kernels write exactly their outputs, no launch touches the host's
// memory, and buffers are freed in stream order.
unsafe impl Backend for Cuda {
    type Buffer = Buffer;
    type Handle = Handle;
    type Kernel = Kernel;

    fn describe(&self) -> String {
        describe(self.stream().context().ordinal()).unwrap_or_else(|error| error.to_string())
    }

    fn same_device(&self, other: &Self) -> bool {
        self.stream() == other.stream()
    }

    fn alloc(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.queue, bytes, true)
    }

    fn alloc_uninit(&self, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.queue, bytes, false)
    }

    fn handle(buffer: &Buffer) -> Handle {
        buffer.handle()
    }

    unsafe fn write(&self, to: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
        let _stream = self.queue.enter("copy from the host")?;
        // SAFETY: the caller vouches for the destination.
        unsafe {
            result::memcpy_htod_async(to.address + offset as u64, bytes, self.queue.raw())
                .or_failed("copy to the device")?;
            to.mark_used(&self.queue)?;
        }
        // The driver reads page-locked memory later, and `bytes` may be such.
        self.queue.wait("copy to the device")
    }

    unsafe fn read(&self, from: &Handle, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        let _stream = self.queue.enter("copy to the host")?;
        let (to, from) = (bytes.as_mut_ptr().cast(), from.address + offset as u64);
        // SAFETY: the caller vouches for the source, and `bytes` stays borrowed until the copy is done.
        let queued = unsafe { sys::cuMemcpyDtoHAsync_v2(to, from, bytes.len(), self.queue.raw()) };
        queued.or_failed("copy to the host").and(self.queue.wait("copy to the host"))
    }

    fn prepare(&self, problem: &Problem) -> Result<Prepared<Kernel>> {
        Kernel::prepare(self, problem)
    }

    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, problem, operands) }
    }

    fn synchronize(&self) -> Result<()> {
        let _stream = self.queue.enter("synchronise")?;
        self.queue.wait("finish its work")
    }

    fn overlaps((a, in_a): (&Handle, Range<usize>), (b, in_b): (&Handle, Range<usize>)) -> bool {
        a.address + (in_a.start as u64) < b.address + in_b.end as u64
            && b.address + (in_b.start as u64) < a.address + in_a.end as u64
    }

    fn supports(&self, capability: Capability) -> bool {
        use Capability::*;
        match capability {
            Lengths | BoolMask | BitMask | Segments | MaskedReduce | LengthTypes | Status | Packed
            | Unsorted | TopKShard | SplitLogSumExp | ExactSum | SumShard => true,
        }
    }

    fn variants(&self) -> Vec<(String, Self)> {
        let forced = Force::ALL.iter().map(|&(name, force)| (name, Target { force, ..self.target }));
        let oldest = self.target.sm90.then_some(("sm_75", Target { sm90: false, ..self.target }));
        forced
            .chain(oldest)
            .chain([("long", Target { long: true, ..self.target })])
            .map(|(name, target)| (name.into(), Self { target, ..self.clone() }))
            .collect()
    }
}

impl<T: Element> ArgReduce<T> for Cuda {
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        Kernel::prepare(self, problem)
    }

    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, problem, operands) }
    }
}
