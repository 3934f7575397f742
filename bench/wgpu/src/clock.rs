//! Timing by GPU timestamps.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use argreduce_core::{Backend, Tensor};
use argreduce_wgpu::{Wgpu, wgpu};
use harness::Result;

use crate::heater::Heater;

/// A timing is the median of some samples. A sample is one compute pass with up to this many runs, each of which
/// waits for the one before, as in the CUDA benchmark's graphs.
const RUNS: usize = 20;

/// How many samples a timing has, and about how many microseconds each may take.
pub const CAREFUL: (usize, f64) = (5, 4000.0);
pub const QUICK: (usize, f64) = (3, 1500.0);

pub struct Clock {
    gpu: Wgpu,
    effort: (usize, f64),
    heater: Heater,
    /// The least time that the heater's work has taken, in nanoseconds.
    quickest: AtomicU64,
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    stamps: Tensor<u64, Wgpu>,
}

impl Clock {
    pub fn new(gpu: &Wgpu, effort: (usize, f64)) -> Result<Self> {
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let resolved = wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false };
        Ok(Self {
            gpu: gpu.clone(),
            effort,
            heater: Heater::new(gpu)?,
            quickest: AtomicU64::new(u64::MAX),
            queries: gpu.device().create_query_set(&queries),
            resolved: gpu.device().create_buffer(&resolved),
            stamps: Tensor::zeros(&[2], gpu)?,
        })
    }

    /// Does `work` between timings. It then waits until the driver has wiped any memory that was freed, which
    /// disturbs them.
    pub fn aside<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        self.heater.during(|| {
            let result = work()?;
            self.gpu.synchronize()?;
            std::thread::sleep(Duration::from_millis(120));
            Ok(result)
        })
    }

    /// The wait alone.
    pub fn settle(&self) -> Result<()> {
        self.aside(|| Ok(()))
    }

    /// Runs the heater until the GPU is as fast as it has ever been, or else says that it is not.
    pub fn warm_up(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            let work = |encoder: &mut wgpu::CommandEncoder| {
                (0..2).for_each(|_| self.heater.encode(encoder));
                Ok(())
            };
            let time = (self.span(work)? * 1e3) as u64;
            let slowdown = time as f64 / self.quickest.fetch_min(time, Ordering::Relaxed) as f64;
            if slowdown < 1.05 {
                return Ok(());
            }
            if start.elapsed() > Duration::from_secs(3) {
                eprintln!("warning: from here on the GPU is {slowdown:.2} times slower than at its best");
                self.quickest.store(time, Ordering::Relaxed);
                return Ok(());
            }
        }
    }

    /// The microseconds of one run. `encode` records the runs with the given numbers.
    pub fn time(
        &self,
        mut encode: impl FnMut(&mut wgpu::CommandEncoder, Range<usize>) -> Result<()>,
    ) -> Result<f64> {
        let ((samples, sample_time), mut done) = (self.effort, 0);
        let mut sample = |runs: usize| -> Result<f64> {
            done += runs;
            Ok(self.span(|encoder| encode(encoder, done - runs..done))? / runs as f64)
        };
        sample(1)?;
        self.warm_up()?;
        let runs = ((sample_time / sample(1)?) as usize).clamp(1, RUNS);
        Ok(median((0..samples).map(|_| sample(runs)).collect::<Result<_>>()?))
    }

    fn span(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder) -> Result<()>) -> Result<f64> {
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        self.stamp(&mut encoder, 0);
        encode(&mut encoder)?;
        self.stamp(&mut encoder, 1);
        encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, Wgpu::buffer(&self.stamps), 0, 16);
        self.gpu.queue().submit([encoder.finish()]);
        let stamps = self.stamps.to_vec()?;
        let nanoseconds = (stamps[1] - stamps[0]) as f64 * f64::from(self.gpu.queue().get_timestamp_period());
        Ok(nanoseconds / 1e3)
    }

    /// An empty pass, which ends once all work before it has.
    fn stamp(&self, encoder: &mut wgpu::CommandEncoder, query: u32) {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(query),
        });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
