//! One dispatch: its loops, its grid, and the windows of buffers that it binds.

use std::ops::Range;

use argreduce_core::backend::Operand;

use crate::context::ALIGNMENT;
use crate::memory::Memory;
use crate::nest::{Field, Loop, Nest, Offsets};
use crate::params::{Binding, Params};
use crate::platform::{Access, Call};
use crate::shader::Traversal;
use crate::teams::Teams;

/// The most workgroups along one side of a grid.
const MAX_GRID: u64 = 65_535;

/// An operand's memory, and how shaders see it.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) field: Field,
    pub(crate) buffer: &'a wgpu::Buffer,
    /// The offset of the first element, in elements.
    pub(crate) base: u64,
    /// The size of an element, in bytes.
    pub(crate) size: u64,
    pub(crate) bindings: &'static [Binding],
    /// Whether a run that writes the operand writes all of the buffer.
    pub(crate) if_written: Access,
}

impl<'a> Source<'a> {
    pub(crate) fn new(
        field: Field,
        operand: Operand<'a, Memory>,
        size: u64,
        bindings: &'static [Binding],
    ) -> Self {
        let (memory, dims) = (operand.handle(), operand.across().dims().iter().chain(operand.along().dims()));
        let bytes = dims.fold(size, |bytes, dim| bytes.saturating_mul(dim.len() as u64));
        let if_written = Access::writing(bytes, memory.len);
        Self { field, buffer: &memory.buffer, base: operand.base() as u64, size, bindings, if_written }
    }
}

pub(crate) struct Dispatch<'a> {
    pub(crate) pipeline: &'a wgpu::ComputePipeline,
    pub(crate) params: Params,
    pub(crate) grid: [u32; 3],
    /// The bytes behind each [`Binding`], and what the run does with their buffer.
    windows: [Option<(&'a wgpu::Buffer, Range<u64>, Access)>; Binding::ALL.len()],
    elementwise: bool,
}

impl<'a> Dispatch<'a> {
    pub(crate) fn new(pipeline: &'a wgpu::ComputePipeline, params: Params) -> Self {
        Self { pipeline, params, grid: [0; 3], windows: Default::default(), elementwise: false }
    }

    /// Binds the elements from `lowest` to `lowest + reach`, counted from the operand's base, and returns where
    /// that base is in the binding. It may lie outside.
    pub(crate) fn bind(&mut self, source: &Source<'a>, lowest: i64, reach: u64) -> i64 {
        let (buffer, base) = (source.buffer, source.base as i64);
        let first = (base + lowest) as u64;
        let start = first * source.size / ALIGNMENT * ALIGNMENT;
        // The buffer is the tighter bound only for an empty operand, or one that ends inside a vector.
        let end = ((first + reach + 1) * source.size).next_multiple_of(16).min(buffer.size() / 4 * 4);
        for &binding in source.bindings {
            let access = match binding {
                Binding::Partials => Access::Use,
                _ if binding.is_written() => source.if_written,
                _ => Access::Read,
            };
            self.windows[binding as usize] = Some((buffer, start..end, access));
        }
        base - (start / source.size) as i64
    }

    /// What to bind, unless the dispatch has no use for `binding`.
    pub(crate) fn window(&self, binding: Binding) -> Option<wgpu::BufferBinding<'a>> {
        let (buffer, bytes, _) = self.windows[binding as usize].clone()?;
        let size =
            bytes.end.checked_sub(bytes.start).filter(|&size| size >= binding.granule(self.elementwise))?;
        Some(wgpu::BufferBinding { buffer, offset: bytes.start, size: wgpu::BufferSize::new(size) })
    }

    /// Tells `call` what this dispatch works on: what it reads first, as that is the order of the bindings.
    pub(crate) fn note_in(&self, call: &mut Call) {
        call.note(self.pipeline, Access::Use);
        self.windows.iter().flatten().for_each(|&(buffer, _, access)| call.note(buffer, access));
    }

    /// Sets the loops, and a grid that has a team for each part of each item.
    pub(crate) fn lay_out(&mut self, teams: &Teams, origin: Offsets, across: &Nest, along: Option<&Nest>) {
        let (params, shader) = (&mut self.params, teams.shader);
        self.elementwise = shader.traversal == Traversal::Elementwise;
        let (mut items, mut outer) = (across.steps(), &across.loops[..]);
        if let Some(columns) = shader.columns() {
            let column = across.inner();
            params.column = column.place();
            items = items / column.len * column.len.div_ceil(columns);
            outer = &outer[..outer.len() - 1];
        }
        let mut inner = params.inner.iter_mut();
        let mut nest = |loops: &[Loop]| {
            let Some((outermost, rest)) = loops.split_first() else { return Default::default() };
            rest.iter().zip(&mut inner).for_each(|(each, place)| *place = each.place());
            (outermost.place(), rest.len() as u32)
        };
        (params.across, params.inner_across) = nest(outer);
        if let Some(along) = along {
            (params.along, params.inner_along) = nest(&along.loops);
            params.len = along.steps() as u32;
        }
        params.origin = origin.place(0);
        params.items = items as u32;
        params.lanes_log2 = teams.lanes.ilog2();
        params.gap_log2 = teams.gap.ilog2();
        params.chunk = teams.chunk as u32;

        let per_group = match shader.traversal {
            Traversal::ShortRows { rows } => shader.threads * rows,
            _ => shader.threads / teams.lanes,
        };
        let groups = items.div_ceil(per_group);
        let rows = groups.div_ceil(MAX_GRID);
        self.grid = [groups.div_ceil(rows), rows, teams.parts(params.len.into())].map(|side| side as u32);
    }
}
