//! Handing dispatches to the queue, or to the encoder that this thread is recording into.
//!
//! Parameters live in buffers whose contents never change, so recorded work can wait any time
//! before it is submitted.

use std::cell::RefCell;
use std::mem::take;
use std::sync::Mutex;

use argreduce_core::Result;

use crate::Memory;
use crate::context::Context;
use crate::launch::dispatch::Dispatch;
use crate::params::{Binding, Params, SPARE_BYTES};
use crate::platform::{Access, Call, Transfer, has_failed};
use crate::sync::lock;

/// The most dispatches in one submission, which bounds the memory that a run takes on the host.
const MAX_BATCH: usize = 1024;

/// A dispatch that owns all that it needs.
struct Command {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    grid: [u32; 3],
}

/// Dispatches, and the transfers that bring their parameters.
#[derive(Default)]
pub(crate) struct Batch {
    transfers: Vec<Transfer>,
    commands: Vec<Command>,
}

impl Batch {
    pub(crate) fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        self.transfers.iter().for_each(|transfer| transfer.encode(encoder));
        let descriptor = wgpu::ComputePassDescriptor { label: Some("argreduce"), timestamp_writes: None };
        let mut pass = encoder.begin_compute_pass(&descriptor);
        for Command { pipeline, bindings, grid: [x, y, z] } in &self.commands {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, bindings, &[]);
            pass.dispatch_workgroups(*x, *y, *z);
        }
    }
}

thread_local! {
    /// This thread's open recordings, innermost last.
    static RECORDINGS: RefCell<Vec<(wgpu::Device, Batch, Call)>> = const { RefCell::new(Vec::new()) };
}

/// While this lives, the thread's dispatches on a device are collected and not submitted.
pub(crate) struct Recording(());

impl Recording {
    pub(crate) fn start(device: &wgpu::Device) -> Self {
        RECORDINGS.with_borrow_mut(|open| open.push((device.clone(), Batch::default(), Call::default())));
        Self(())
    }

    pub(crate) fn finish(self) -> (Batch, Call) {
        RECORDINGS.with_borrow_mut(|open| {
            open.last_mut().map(|(_, batch, call)| (take(batch), take(call))).unwrap_or_default()
        })
    }

    pub(crate) fn is_open(device: &wgpu::Device) -> bool {
        RECORDINGS.with_borrow(|open| open.iter().any(|(recorded, ..)| recorded == device))
    }

    /// Takes `batch`, and what `call` has noted so far, if a recording is open on `device`. Else it gives it back.
    fn offer(device: &wgpu::Device, batch: Batch, call: &mut Call) -> Option<Batch> {
        RECORDINGS.with_borrow_mut(|open| {
            let Some((_, recorded, recorded_call)) =
                open.iter_mut().rfind(|(recorded, ..)| recorded == device)
            else {
                return Some(batch);
            };
            recorded.transfers.extend(batch.transfers);
            recorded.commands.extend(batch.commands);
            recorded_call.append_recorded(take(call));
            None
        })
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        RECORDINGS.with_borrow_mut(Vec::pop);
    }
}

/// The parameters of a plan's last run. The next is likely to have the same, and then needs no upload.
#[derive(Debug, Default)]
pub(crate) struct LastParams(Mutex<Option<Uploaded>>);

#[derive(Debug)]
struct Uploaded {
    params: Vec<Params>,
    uniform: Memory,
    /// What fills `uniform`, until that is known to have been submitted.
    transfer: Option<Transfer>,
}

/// The dispatches of one run.
pub(crate) struct Launch<'a> {
    context: &'a Context,
    last: &'a LastParams,
    waiting: Vec<Dispatch<'a>>,
    call: Call,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(context: &'a Context, last: &'a LastParams) -> Self {
        Self { context, last, waiting: Vec::new(), call: Call::default() }
    }

    pub(crate) fn push(&mut self, dispatch: Dispatch<'a>) -> Result<()> {
        if self.waiting.len() == MAX_BATCH {
            self.flush()?;
        }
        self.waiting.push(dispatch);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.call.end();
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let (context, (uniform, transfer)) = (self.context, self.params()?);
        let (call, waiting) = (&mut self.call, take(&mut self.waiting));
        call.note(&uniform.buffer, Access::Read);
        waiting.iter().for_each(|dispatch| dispatch.note_in(call));
        // Checked before any is encoded, so that natively a bad buffer never spoils the caller's encoder.
        let commands = context.checked(call, 0, || {
            waiting
                .iter()
                .enumerate()
                .map(|(number, each)| Command::new(context, each, &uniform.buffer, number))
                .collect()
        })?;
        let batch = Batch { transfers: Vec::from_iter(transfer), commands };
        let Some(batch) = Recording::offer(&context.device, batch, call) else { return Ok(()) };
        context.checked(call, 0, || {
            let mut encoder = context.device.create_command_encoder(&Default::default());
            batch.encode(&mut encoder);
            context.queue.submit([encoder.finish()]);
        })
    }

    /// A buffer for the parameters of the waiting dispatches, and any transfer that must go before them.
    fn params(&self) -> Result<(Memory, Option<Transfer>)> {
        let params: Vec<_> = self.waiting.iter().map(|dispatch| dispatch.params).collect();
        let bytes: &[u8] = bytemuck::cast_slice(&params);
        match &mut *lock(&self.last.0) {
            Some(last)
                if bytemuck::cast_slice::<_, u8>(&last.params) == bytes
                    && !has_failed(&last.uniform.buffer) =>
            {
                // The first run took the transfer along, but into an encoder that may never be submitted.
                self.context.send(last.transfer.as_ref())?;
                last.transfer = None;
                Ok((last.uniform.clone(), None))
            }
            last => {
                let (uniform, transfer) = self.context.filled(bytes, wgpu::BufferUsages::UNIFORM)?;
                *last = Some(Uploaded { params, uniform: uniform.clone(), transfer: transfer.clone() });
                Ok((uniform, transfer))
            }
        }
    }
}

impl Command {
    /// `dispatch`, whose parameters are entry `number` of `params`.
    fn new(context: &Context, dispatch: &Dispatch<'_>, params: &wgpu::Buffer, number: usize) -> Self {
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
                dispatch.window(binding).unwrap_or_else(|| slot(spare, binding as u64, SPARE_BYTES)),
            )
        }));
        let descriptor = wgpu::BindGroupDescriptor {
            label: Some("argreduce"),
            layout: &context.layout,
            entries: &entries,
        };
        Self {
            pipeline: dispatch.pipeline.clone(),
            bindings: context.device.create_bind_group(&descriptor),
            grid: dispatch.grid,
        }
    }
}
