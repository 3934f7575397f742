//! Data on the host and on the device. It is made and uploaded once for all the cases that can share it.

use argreduce_core::Tensor;
use argreduce_wgpu::Wgpu;
use harness::{Case, Data, Pattern, Result};

use crate::clock::Clock;

/// Bytes on the device, to be viewed as any type.
pub type Bytes = Tensor<u8, Wgpu>;

/// Inputs from 16 MiB up rotate over copies that total 512 MiB or more, so that no cache holds them.
pub fn copies(case: &Case) -> usize {
    if case.input_bytes() < 16 << 20 { 1 } else { (512_usize << 20).div_ceil(case.input_bytes()) }
}

/// Whether the data of the smaller case is the start of the larger one's.
pub fn can_share(a: &Case, b: &Case) -> bool {
    (a.dtype, a.pattern) == (b.dtype, b.pattern)
        && (a.pattern != Pattern::Ascending || a.storage == b.storage)
}

pub fn upload(gpu: &Wgpu, data: &Data) -> Result<Bytes> {
    Ok(Tensor::from_bytes(data.bytes(), &[data.bytes().len()], gpu)?)
}

pub struct Inputs {
    pub data: Data,
    whole: Bytes,
    /// The copies that the last case needed.
    copies: Vec<Bytes>,
}

impl Inputs {
    pub fn new(gpu: &Wgpu, cases: &[&Case]) -> Result<Self> {
        let data = cases.iter().max_by_key(|case| case.storage).ok_or("there is no case")?.data();
        Ok(Self { whole: upload(gpu, &data)?, data, copies: Vec::new() })
    }

    /// The buffers that the runs of `case` take in turn.
    pub fn of(&mut self, case: &Case, clock: &Clock) -> Result<Vec<Bytes>> {
        let (gpu, size) = (self.whole.device(), (case.storage * case.dtype.size()).next_multiple_of(4));
        if self.copies.first().is_some_and(|copy| copy.len() != size) {
            self.copies.clear();
            clock.settle()?;
        }
        while self.copies.len() + 1 < copies(case) {
            let (copy, mut encoder) =
                (Bytes::zeros(&[size], gpu)?, gpu.device().create_command_encoder(&Default::default()));
            encoder.copy_buffer_to_buffer(Wgpu::buffer(&self.whole), 0, Wgpu::buffer(&copy), 0, size as u64);
            gpu.queue().submit([encoder.finish()]);
            self.copies.push(copy);
        }
        Ok([&self.whole].into_iter().chain(&self.copies).take(copies(case)).cloned().collect())
    }
}
