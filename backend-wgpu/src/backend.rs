//! [`Wgpu`] as a [`Backend`].

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use argreduce_core::backend::{Capability, Operands, Prepared, Problem};
use argreduce_core::{Backend, Result};
use wgpu::BufferUsages;

use crate::open::{block_on, describe};
use crate::platform::Waiting;
use crate::{Kernel, Memory, Wgpu};

// SAFETY: `read` fills its destination or fails, shaders write only their outputs and bools only as 0 or 1, no
// operand is host memory, and wgpu keeps a dropped buffer alive for the work that uses it.
unsafe impl Backend for Wgpu {
    type Buffer = Memory;
    type Handle = Memory;
    type Kernel = Kernel;

    fn describe(&self) -> String {
        describe(&self.context.device.adapter_info())
    }

    fn same_device(&self, other: &Self) -> bool {
        self.context.device == other.context.device
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.context.alloc(bytes as u64, usage)
    }

    fn handle(buffer: &Memory) -> Memory {
        buffer.clone()
    }

    unsafe fn write(&self, to: &Memory, offset: usize, bytes: &[u8]) -> Result<()> {
        self.upload(to, offset as u64, bytes)
    }

    unsafe fn read(&self, from: &Memory, offset: usize, bytes: &mut [MaybeUninit<u8>]) -> Result<()> {
        block_on(self.context.read(&from.buffer, offset as u64, bytes, Waiting::Block))
    }

    async unsafe fn read_async(
        &self,
        from: &Memory,
        offset: usize,
        bytes: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        self.context.read(&from.buffer, offset as u64, bytes, Waiting::Yield).await
    }

    fn prepare(&self, problem: &Problem) -> Result<Prepared<Kernel>> {
        Kernel::prepare(self, problem)
    }

    unsafe fn launch(
        &self,
        problem: &Problem,
        kernel: &Kernel,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        kernel.launch(self, problem, operands)
    }

    fn synchronize(&self) -> Result<()> {
        block_on(self.context.finish())
    }

    /// WebGPU tracks usage by whole buffers, so ranges that don't meet conflict too.
    fn overlaps((output, _): (&Memory, Range<usize>), (other, _): (&Memory, Range<usize>)) -> bool {
        output.buffer == other.buffer
    }

    fn supports(&self, _: Capability) -> bool {
        true
    }

    fn variants(&self) -> Vec<(String, Self)> {
        let baseline = self.context.baseline.get_or_init(|| {
            let adapter = self.context.adapter.clone()?;
            block_on(Self::open(adapter, wgpu::Features::empty(), wgpu::Limits::defaults()))
                .ok()
                .map(|opened| opened.context)
        });
        let tuned = self.tuning.variants().map(|(name, tuning)| {
            (name.to_owned(), Self { context: Arc::clone(&self.context), tuning: Arc::new(tuning) })
        });
        let baseline =
            baseline.iter().map(|context| ("WebGPU defaults".to_owned(), Self::of(Arc::clone(context))));
        baseline.chain(tuned).collect()
    }
}
