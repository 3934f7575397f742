//! The least time that a case can take: that of a shader which only moves its bytes.

use std::collections::HashMap;

use argreduce_core::{DType, Tensor};
use argreduce_wgpu::{Wgpu, wgpu};
use harness::{Case, Data, Pattern, Result};

use crate::clock::Clock;

type Bytes = Tensor<u8, Wgpu>;

/// Inputs from 16 MiB up rotate over copies that total 512 MiB or more, so that no cache holds them.
pub fn copies(case: &Case) -> usize {
    if case.input_bytes() < 16 << 20 { 1 } else { (512_usize << 20).div_ceil(case.input_bytes()) }
}

/// The vectors that a thread reads, in each of the grids that are tried.
const LOADS: [u64; 3] = [4, 16, 64];

const BLOCK: usize = 16 << 20;

pub struct Floor<'a> {
    gpu: &'a Wgpu,
    clock: &'a Clock,
    pipelines: [wgpu::ComputePipeline; LOADS.len()],
    input: Bytes,
    output: Bytes,
    /// The times so far, by the bytes read and written.
    known: HashMap<[u64; 2], f64>,
}

impl<'a> Floor<'a> {
    pub fn new(gpu: &'a Wgpu, clock: &'a Clock, cases: &[Case]) -> Result<Self> {
        let module = gpu.device().create_shader_module(wgpu::include_wgsl!("floor.wgsl"));
        let pipelines = LOADS.map(|loads| {
            gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("floor"),
                layout: None,
                module: &module,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[("LOADS", loads as f64)],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            })
        });
        // Copies of one block, which is quicker than uploading it all.
        let block =
            Bytes::from_bytes(Data::new(DType::I64, BLOCK / 8, Pattern::Random, 3).bytes(), &[BLOCK], gpu)?;
        let written = cases.iter().map(Case::output_bytes).max().ok_or("no case has such a name")?;
        let output = Bytes::zeros(&[written.next_multiple_of(16)], gpu)?;
        let size = cases.iter().map(|case| case.input_bytes().next_multiple_of(256) * copies(case)).max();
        let input = Bytes::zeros(&[size.unwrap_or(0).next_multiple_of(BLOCK)], gpu)?;
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        for at in (0..input.len() as u64).step_by(BLOCK) {
            encoder.copy_buffer_to_buffer(Wgpu::buffer(&block), 0, Wgpu::buffer(&input), at, BLOCK as u64);
        }
        gpu.queue().submit([encoder.finish()]);
        Ok(Self { gpu, clock, pipelines, input, output, known: HashMap::new() })
    }

    /// The microseconds of the best grid.
    pub fn time(&mut self, case: &Case) -> Result<f64> {
        let bytes @ [input, output] = [case.input_bytes(), case.output_bytes()].map(|bytes| bytes as u64);
        if let Some(&time) = self.known.get(&bytes) {
            return Ok(time);
        }
        let windows = input
            .max(output)
            .div_ceil(self.gpu.device().limits().max_storage_buffer_binding_size / 256 * 256);
        let [read, written] = [input, output].map(|bytes| (bytes / windows / 16).max(1) * 16);
        let mut best = f64::INFINITY;
        for (pipeline, loads) in self.pipelines.iter().zip(LOADS) {
            let groups = read.div_ceil(16 * 256 * loads) as u32;
            let rows = groups.div_ceil(65_535);
            best = best.min(self.clock.time(|encoder, runs| {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(pipeline);
                for (run, window) in runs.flat_map(|run| (0..windows).map(move |window| (run, window))) {
                    let copy = (run % copies(case)) as u64 * input.next_multiple_of(256);
                    let ranges = [(copy + window * read, read), (window * written, written)];
                    pass.set_bind_group(0, &self.bind(pipeline, ranges), &[]);
                    pass.dispatch_workgroups(groups.div_ceil(rows), rows, 1);
                }
                Ok(())
            })?);
        }
        self.known.insert(bytes, best);
        Ok(best)
    }

    fn bind(&self, pipeline: &wgpu::ComputePipeline, ranges: [(u64, u64); 2]) -> wgpu::BindGroup {
        let entries = [(0, &self.input), (1, &self.output)].map(|(binding, tensor)| {
            let (offset, size) = ranges[binding as usize];
            let (buffer, offset, size) =
                (Wgpu::buffer(tensor), offset / 256 * 256, wgpu::BufferSize::new(size));
            wgpu::BindGroupEntry {
                binding,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size }),
            }
        });
        let layout = pipeline.get_bind_group_layout(0);
        self.gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        })
    }
}
