//! Handing dispatches to the queue, or to the encoder that this thread is recording into.
//!
//! Parameters live in buffers that are written once and never again, so recorded work can wait any time
//! before it is submitted.

use std::cell::RefCell;
use std::sync::Mutex;

use argreduce_core::Result;

use crate::context::{ALIGNMENT, Context, lock};
use crate::dispatch::Dispatch;
use crate::params::{Binding, Params};

/// The most dispatches in one submission, which bounds the memory that a run takes on the host.
const MAX_BATCH: usize = 1024;

/// A dispatch that owns all that it needs.
pub(crate) struct Command {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    grid: [u32; 3],
}

pub(crate) fn encode(encoder: &mut wgpu::CommandEncoder, commands: &[Command]) {
    let descriptor = wgpu::ComputePassDescriptor { label: Some("argreduce"), timestamp_writes: None };
    let mut pass = encoder.begin_compute_pass(&descriptor);
    for Command { pipeline, bindings, grid: [x, y, z] } in commands {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(*x, *y, *z);
    }
}

thread_local! {
    /// This thread's open recordings, innermost last.
    static RECORDINGS: RefCell<Vec<(wgpu::Device, Vec<Command>)>> = const { RefCell::new(Vec::new()) };
}

/// While this lives, the thread's dispatches on a device are collected and not submitted.
pub(crate) struct Recording(());

impl Recording {
    pub(crate) fn start(device: &wgpu::Device) -> Self {
        RECORDINGS.with_borrow_mut(|open| open.push((device.clone(), Vec::new())));
        Self(())
    }

    pub(crate) fn finish(self) -> Vec<Command> {
        RECORDINGS.with_borrow_mut(|open| {
            open.last_mut().map(|(_, commands)| std::mem::take(commands)).unwrap_or_default()
        })
    }

    pub(crate) fn is_open(device: &wgpu::Device) -> bool {
        RECORDINGS.with_borrow(|open| open.iter().any(|(recorded, _)| recorded == device))
    }

    /// Takes the commands if a recording is open on `device`.
    fn offer(device: &wgpu::Device, commands: &mut Vec<Command>) {
        RECORDINGS.with_borrow_mut(|open| {
            if let Some((_, recorded)) = open.iter_mut().rfind(|(recorded, _)| recorded == device) {
                recorded.append(commands);
            }
        });
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        RECORDINGS.with_borrow_mut(Vec::pop);
    }
}

/// The parameters of a plan's last run. The next is likely to have the same, and then needs no upload.
#[derive(Debug, Default)]
pub(crate) struct LastParams(Mutex<Option<(Vec<Params>, wgpu::Buffer)>>);

/// The dispatches of one run.
pub(crate) struct Launch<'a> {
    context: &'a Context,
    last: &'a LastParams,
    waiting: Vec<Dispatch<'a>>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(context: &'a Context, last: &'a LastParams) -> Self {
        Self { context, last, waiting: Vec::new() }
    }

    pub(crate) fn push(&mut self, dispatch: Dispatch<'a>) -> Result<()> {
        if self.waiting.len() == MAX_BATCH {
            self.flush()?;
        }
        self.waiting.push(dispatch);
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let (Context { device, queue, .. }, params) = (self.context, self.params()?);
        // Checked before any is encoded, so that a bad buffer never spoils the caller's encoder.
        let mut commands = self.context.checked(0, || {
            self.waiting
                .iter()
                .enumerate()
                .map(|(number, each)| self.command(each, &params, number))
                .collect()
        })?;
        self.waiting.clear();
        Recording::offer(device, &mut commands);
        if commands.is_empty() {
            return Ok(());
        }
        self.context.checked(0, || {
            let mut encoder = device.create_command_encoder(&Default::default());
            encode(&mut encoder, &commands);
            queue.submit([encoder.finish()]);
        })
    }

    fn params(&self) -> Result<wgpu::Buffer> {
        let params: Vec<_> = self.waiting.iter().map(|dispatch| dispatch.params).collect();
        let bytes: &[u8] = bytemuck::cast_slice(&params);
        let mut last = lock(&self.last.0);
        match &*last {
            Some((old, buffer)) if bytemuck::cast_slice::<_, u8>(old) == bytes => Ok(buffer.clone()),
            _ => {
                let buffer = self.context.filled_buffer(bytes, wgpu::BufferUsages::UNIFORM)?;
                *last = Some((params, buffer.clone()));
                Ok(buffer)
            }
        }
    }

    fn command(&self, dispatch: &Dispatch<'_>, params: &wgpu::Buffer, number: usize) -> Command {
        let context = self.context;
        let slot = |buffer, number: u64, size: u64| wgpu::BufferBinding {
            buffer,
            offset: number * size,
            size: wgpu::BufferSize::new(size),
        };
        let entry =
            |binding, range| wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) };
        let mut entries = vec![entry(0, slot(params, number as u64, size_of::<Params>() as u64))];
        entries.extend(Binding::ALL.map(|binding| {
            let spare = if binding.is_written() { &context.spare_writable } else { &context.spare_readable };
            entry(
                binding.number(),
                dispatch.window(binding).unwrap_or_else(|| slot(spare, binding as u64, ALIGNMENT)),
            )
        }));
        let descriptor = wgpu::BindGroupDescriptor {
            label: Some("argreduce"),
            layout: &context.layout,
            entries: &entries,
        };
        Command {
            pipeline: dispatch.pipeline.clone(),
            bindings: context.device.create_bind_group(&descriptor),
            grid: dispatch.grid,
        }
    }
}
