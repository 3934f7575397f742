//! Writing the host's bytes into buffers.

use argreduce_core::{BinaryOp, DType, Result};
use wgpu::BufferUsages;

use crate::launch::dispatch::Source;
use crate::launch::elementwise;
use crate::launch::submit::{LastParams, Launch, Recording};
use crate::nest::{Field, Nest, Offsets};
use crate::operation::Operation;
use crate::params::option;
use crate::platform::{Access, Call};
use crate::traversal::Traversal;
use crate::{Memory, Wgpu};

/// An upload goes through the driver's memory in pieces of at most this size. The host fills one while the
/// device copies the one before.
const MAX_PIECE: u64 = 8 << 20;

impl Wgpu {
    pub(crate) fn upload(&self, to: &Memory, offset: u64, bytes: &[u8]) -> Result<()> {
        let context = &self.context;
        let end = offset + bytes.len() as u64;
        // The queue writes whole words, and at once, which would be ahead of what is being recorded.
        let by_queue = offset.is_multiple_of(4)
            && (end.is_multiple_of(4) || end == to.len)
            && to.buffer.usage().contains(BufferUsages::COPY_DST)
            && !Recording::is_open(&context.device);
        let step = context.transfer_size(MAX_PIECE);
        // The first piece stands for all: it ends any earlier error, and the others can only add their own.
        let mut access = Access::writing(bytes.len() as u64, to.len);
        for (bytes, offset) in bytes.chunks(step).zip((offset..).step_by(step)) {
            if by_queue {
                let mut call = Call::default();
                call.note(&to.buffer, access);
                context.send(context.stage(&mut call, (&to.buffer, offset), bytes)?.as_ref())?;
                call.end();
            } else {
                self.upload_by_shader((&to.buffer, offset), access, bytes)?;
            }
            access = Access::Write;
        }
        Ok(())
    }

    /// Copies bytes by adding 0 to them, which leaves their neighbours alone.
    fn upload_by_shader(
        &self,
        (to, offset): (&wgpu::Buffer, u64),
        access: Access,
        bytes: &[u8],
    ) -> Result<()> {
        let (from, transfer) = self.context.filled(bytes, BufferUsages::STORAGE)?;
        self.context.send(transfer.as_ref())?;
        let mut operation = Operation::binary(BinaryOp::Add, DType::U8);
        operation.params.set(option::SCALAR, true);
        let pipeline = self.context.pipeline(operation.shader(Traversal::Elementwise))?;
        let source = |field, buffer, base, bindings| Source {
            field,
            buffer,
            base,
            size: 1,
            bindings,
            if_written: access,
        };
        let input = source(Field::Input, &from.buffer, 0, elementwise::LEFT);
        let output = source(Field::Output, to, offset, elementwise::RESULT);
        let mut strides = Offsets::default();
        (strides[Field::Input], strides[Field::Output]) = (1, 1);
        let (nest, last) = (Nest::single(bytes.len() as u64, strides), LastParams::default());
        let mut launch = Launch::new(&self.context, &last);
        elementwise::run(
            (&operation, &pipeline),
            (&[input], output),
            &nest,
            self.tuning.binding,
            &mut launch,
        )?;
        launch.finish()
    }
}
