//! One dispatch: its loops, its grid, and the windows of buffers that it binds.

use std::ops::Range;

use argreduce_core::backend::Operand;

use crate::choose::teams::Teams;
use crate::memory::Memory;
use crate::nest::{Field, Loop, Nest, Offsets};
use crate::operators::Family;
use crate::params::{ALIGNMENT, Binding, Params, option};
use crate::platform::{Access, Call};
use crate::traversal::Traversal;
use crate::tuning::{MAX_PART_TILES, MAX_TURNS, TILE_GROUPS, max_digit_turns};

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
    traversal: Traversal,
}

impl<'a> Dispatch<'a> {
    pub(crate) fn new(pipeline: &'a wgpu::ComputePipeline, traversal: Traversal, params: Params) -> Self {
        Self { pipeline, params, grid: [0; 3], windows: Default::default(), traversal }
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
            let access = if binding.is_written() { source.if_written } else { Access::Read };
            self.windows[binding as usize] = Some((buffer, start..end, access));
        }
        base - (start / source.size) as i64
    }

    /// What to bind, unless the dispatch has no use for `binding`.
    pub(crate) fn window(&self, binding: Binding) -> Option<wgpu::BufferBinding<'a>> {
        let (buffer, bytes, _) = self.windows[binding as usize].clone()?;
        let size =
            bytes.end.checked_sub(bytes.start).filter(|&size| size >= binding.granule(self.traversal))?;
        Some(wgpu::BufferBinding { buffer, offset: bytes.start, size: wgpu::BufferSize::new(size) })
    }

    /// Tells `call` what this dispatch works on: what it reads first, as that is the order of the bindings.
    pub(crate) fn note_in(&self, call: &mut Call) {
        call.note(self.pipeline, Access::Use);
        self.windows.iter().flatten().for_each(|&(buffer, _, access)| call.note(buffer, access));
    }

    /// Sets the loops, and a grid that has a team for each part of each item.
    pub(crate) fn lay_out(&mut self, teams: &Teams, origin: Offsets, across: &Nest, along: Option<&Nest>) {
        self.params.origin = origin.place(0);
        let (groups, parts) = match teams.shader.traversal {
            Traversal::Elementwise => (self.lay_out_vectors(teams, across), 1),
            Traversal::Tiles { .. } => self.lay_out_tiles(teams, across, along),
            _ => self.lay_out_teams(teams, across, along),
        };
        let rows = groups.div_ceil(MAX_GRID);
        self.grid = [groups.div_ceil(rows), rows, parts].map(|side| side as u32);
    }

    /// An elementwise operation, whose tiles have a vector of the innermost loop in each slot. It gives the workgroups.
    fn lay_out_vectors(&mut self, teams: &Teams, across: &Nest) -> u64 {
        let (mut vectors, column, lanes) = (across.clone(), across.inner(), teams.shader.lanes());
        let mut strides = column.strides.times(lanes as i64);
        strides[Field::Index] = lanes as i64;
        vectors.loops.pop();
        vectors.loops.push(Loop { len: column.len.div_ceil(lanes), strides });
        let tiling = teams.tiling(&vectors, None, teams.shader.element.width, teams.shader.element.width);
        tiling.describe(&mut self.params);
        (self.params.column, self.params.items) = (column.place(), tiling.tiles(false) as u32);
        tiling.tiles(false)
    }

    /// It gives the workgroups for each part, and the parts.
    fn lay_out_tiles(&mut self, teams: &Teams, across: &Nest, along: Option<&Nest>) -> (u64, u64) {
        let params = &mut self.params;
        let tiling =
            teams.tiling(across, along, params.has(option::BOOL_MASK).into(), params.output_size.into());
        tiling.describe(params);
        let (items, tiles, parts) =
            (tiling.tiles(false), tiling.tiles(true), teams.parts(along.map_or(0, Nest::steps)));
        let (groups, most) = match teams.shader.operator.family {
            Family::Digits => (
                TILE_GROUPS,
                max_digit_turns(teams.shader.total_bytes()).min(MAX_PART_TILES / tiles.div_ceil(parts)),
            ),
            _ => (4 * TILE_GROUPS, MAX_TURNS / tiles.div_ceil(parts)),
        };
        let turns = (items * parts / groups).clamp(1, most.max(1));
        [params.items, params.len, params.chunk, params.turns] =
            [items, tiles, tiles.div_ceil(parts), turns].map(|count| count as u32);
        (items.div_ceil(turns), parts)
    }

    /// It gives the workgroups for each part, and the parts.
    fn lay_out_teams(&mut self, teams: &Teams, across: &Nest, along: Option<&Nest>) -> (u64, u64) {
        let (params, shader) = (&mut self.params, teams.shader);
        let (mut items, mut outer) = (across.steps(), &across.loops[..]);
        if let Some(columns) = shader.columns() {
            let column = across.inner();
            params.column = column.place();
            items = items / column.len * column.len.div_ceil(columns);
            outer = &outer[..outer.len() - 1];
        }
        if let Some((outermost, rest)) = outer.split_first() {
            rest.iter().zip(&mut params.inner).for_each(|(each, place)| *place = each.place());
            (params.across, params.inner_across) = (outermost.place(), rest.len() as u32);
        }
        if let Some(along) = along {
            params.along = along.inner().place();
            params.len = along.steps() as u32;
        }
        if shader.traversal == Traversal::SortRuns {
            // A shard may have more places than elements.
            params.len = params.len.max(params.k);
        }
        let mut parts = teams.parts(params.len.into());
        if shader.traversal == Traversal::Segments {
            (params.tile_slices, params.regroups) = (items as u32, (teams.gap > 1).into());
            (items, parts) = (items * u64::from(params.column.len), 1);
        }
        params.items = items as u32;
        params.lanes_log2 = teams.lanes.ilog2();
        params.gap_log2 = teams.gap.ilog2();
        params.chunk = teams.chunk as u32;

        let per_group = match shader.traversal {
            Traversal::ShortRows { rows } => shader.threads * rows,
            _ => shader.threads / teams.lanes,
        };
        (items.div_ceil(per_group), parts)
    }
}
