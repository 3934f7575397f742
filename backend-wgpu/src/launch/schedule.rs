//! What the dispatches of every operation on slices share: the loops of its operands, and cutting those to fit.
//!
//! Most runs are one dispatch, or one that spills totals and one that merges them. The rest is for what
//! doesn't fit at once. From the outside in:
//!
//! - *batches* of as many slices as the workspace holds;
//! - *stretches* of positions that fit a binding;
//! - *pieces* of a batch, and of its results, that fit a binding.
//!
//! Stretches depend on the operands' shapes and strides alone, so the order of additions does too.

use argreduce_core::Result;
use argreduce_core::backend::{Geometry, Operand, Operands, Problem};

use crate::choose::teams::Teams;
use crate::choose::{Strategy, Workspace, first_limit};
use crate::launch::dispatch::{Dispatch, Source};
use crate::launch::submit::Launch;
use crate::memory::Memory;
use crate::nest::{Field, Limit, Nest, Offsets};
use crate::params::{ALIGNMENT, Binding, MAX_COUNT, Params, option};
use crate::platform::Access;
use crate::shader::Shader;
use crate::traversal::Traversal;

pub(crate) struct Schedule<'a> {
    pub(super) strategy: &'a Strategy,
    pipelines: &'a [(Shader, wgpu::ComputePipeline)],
    workspace: Workspace,
    pub(super) operands: &'a Operands<'a, Memory>,
    /// What is bound for a stretch, the input first, and what for a slice's results.
    pub(super) reads: Vec<Source<'a>>,
    pub(super) writes: Vec<Source<'a>>,
    /// From one word of a bit mask to the next.
    word_stride: i64,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(
        strategy: &'a Strategy,
        pipelines: &'a [(Shader, wgpu::ComputePipeline)],
        workspace: Workspace,
        operands: &'a Operands<'a, Memory>,
    ) -> Self {
        let (width, params) = (strategy.operation.width(), &strategy.operation.params);
        let (bits, output_size) = (params.has(option::BIT_MASK), u64::from(params.output_size));
        let output = if output_size == 8 { &[Binding::OutputWide] } else { &[Binding::OutputWords] };
        let source = |field, operand: Option<Operand<'a, Memory>>, size, bindings| {
            operand.map(|operand| Source::new(field, operand, size, bindings))
        };
        let reads = [
            source(
                Field::Input,
                Some(operands.input()),
                width,
                &[Binding::InputWords, Binding::InputVectors][..],
            ),
            source(Field::Second, operands.mask(), if bits { 4 } else { 1 }, &[Binding::Second]),
            source(
                Field::Lengths,
                operands.lengths(),
                operands.length_dtype().size() as u64,
                &[Binding::Extra],
            ),
        ];
        let writes = [
            source(Field::Output, Some(operands.output()), output_size, output),
            source(Field::Values, operands.values(), width, &[Binding::Values]),
        ];
        let words = operands.mask().filter(|_| bits).map(|mask| mask.along().inner());
        Self {
            strategy,
            pipelines,
            workspace,
            operands,
            reads: reads.into_iter().flatten().collect(),
            writes: writes.into_iter().flatten().collect(),
            word_stride: words.filter(|words| words.len() > 1).map_or(0, |words| words.stride() as i64),
        }
    }

    pub(crate) fn run(self, problem: &Problem, launch: &mut Launch<'a>) -> Result<()> {
        let geometry = problem.geometry();
        match self.strategy.first.shader.traversal {
            Traversal::Gather => return self.run_gather(geometry, launch),
            Traversal::MergeRuns => return self.merge_shards(geometry, launch),
            _ => {}
        }
        let across = self.across(geometry, &[]);
        let stretches = self.stretches(&across, &self.along(geometry));
        match problem.segments() {
            Some(segments) => self.run_segments(segments as u64, &across, &stretches, launch),
            None if self.strategy.first.shader.traversal == Traversal::Select => {
                self.run_radix(problem, &across, &stretches, launch)
            }
            None => self.run_parts(&across, &stretches, launch),
        }
    }

    /// Lowers the flag of `exact_sum.wgsl`, whose strategy this is, with one workgroup that does nothing else.
    pub(crate) fn lower_flag(&self, launch: &mut Launch<'a>) -> Result<()> {
        let mut dispatch = self.start(&self.strategy.first, &self.params());
        dispatch.params.set(option::LOWERS_FLAG, true);
        dispatch.grid = [1; 3];
        launch.push(dispatch)
    }

    pub(super) fn is_topk(&self) -> bool {
        self.strategy.first.shader.traversal.is_topk()
    }

    /// The loops from slice to slice, of the usual operands and some `others`.
    pub(super) fn across(
        &self,
        geometry: &Geometry,
        others: &[(Field, Option<Operand<'a, Memory>>)],
    ) -> Nest {
        let operands = [
            (Field::Input, Some(self.operands.input())),
            (Field::Second, self.operands.mask()),
            (Field::Lengths, self.operands.lengths()),
            (Field::Output, Some(self.operands.output())),
            (Field::Values, self.operands.values()),
        ];
        Nest::new(
            geometry.slices(),
            operands.iter().chain(others).filter_map(|&(field, each)| Some((field, each?.across()))),
        )
    }

    pub(super) fn along(&self, geometry: &Geometry) -> Nest {
        let bools = self.operands.mask().filter(|_| self.strategy.operation.params.has(option::BOOL_MASK));
        let walks = [
            Some((Field::Input, geometry.along())),
            bools.map(|mask| (Field::Second, mask.along())),
            geometry.indices().map(|(_, walk)| (Field::Index, walk)),
        ];
        let mut along = Nest::new(geometry.len(), walks.into_iter().flatten());
        match geometry.indices() {
            None => {
                along = along.numbered();
                for each in &mut along.loops {
                    each.strides[Field::Index] = std::mem::take(&mut each.strides[Field::Number]);
                }
            }
            Some((first, _)) => along.origin[Field::Index] = first as i64,
        }
        // A top-k breaks ties by position, and segments are cut by it, so they take their one axis in the order of the indices.
        if (self.is_topk() || self.operands.segments().is_some()) && along.inner().strides[Field::Index] < 0 {
            let axis = &mut along.loops[0];
            along.origin = along.origin + axis.strides.times(axis.len as i64 - 1);
            axis.strides = axis.strides.times(-1);
        }
        along
    }

    pub(super) fn room(&self, source: &Source<'_>) -> u64 {
        self.strategy.window / source.size - 1
    }

    pub(super) fn stretches(&self, across: &Nest, along: &Nest) -> Vec<Nest> {
        let mut limits: Vec<_> = self
            .reads
            .iter()
            .map(|source| first_limit(source.field, self.room(source), across, along))
            .collect();
        // A bit mask is addressed by index.
        if let Some(words) = (self.strategy.window / 8).checked_div(self.word_stride.unsigned_abs()) {
            limits.push(Limit { field: Field::Index, room: words.saturating_sub(1) * 32 });
        }
        // One part is kept for what the stretches before have been merged into.
        let most = self.strategy.parts.saturating_sub(1).max(1) * self.strategy.first.chunk;
        let most = match self.strategy.first.shader.traversal {
            Traversal::Gather | Traversal::MergeRuns => MAX_COUNT,
            Traversal::Segments => (self.strategy.blocks + 1) * self.strategy.first.chunk - 1,
            _ => most,
        };
        along.cut(most.clamp(1, MAX_COUNT), &limits)
    }

    /// The lowest offset of `source` within a slice that `inner` reaches, and how far above that it goes.
    fn extent(&self, source: &Source<'_>, inner: &Nest) -> (i64, u64) {
        if source.field != Field::Second || self.word_stride == 0 {
            return (inner.lowest(source.field), inner.reach(source.field));
        }
        let first = inner.lowest(Field::Index);
        let [a, b] =
            [first, first + inner.reach(Field::Index) as i64].map(|index| index / 32 * self.word_stride);
        (a.min(b), a.abs_diff(b))
    }

    /// The parameters that all dispatches of the run have.
    pub(super) fn params(&self) -> Params {
        let (mut params, lengths) = (self.strategy.operation.params, self.operands.length_dtype());
        params.set(option::VALUES, self.operands.values().is_some());
        params.word_stride = self.word_stride as u32;
        (params.length_words, params.length_sign) =
            (lengths.size() as u32 / 4, u32::from(lengths.is_signed_integer()) << 31);
        params
    }

    /// The loop over `len` of a slice's results, from the `first` on.
    pub(super) fn slots(&self, first: u64, len: u64) -> Nest {
        let mut strides = Offsets::default();
        let ranked = [Some(self.operands.output()), self.operands.values().filter(|_| self.is_topk())];
        [strides[Field::Output], strides[Field::Values]] =
            ranked.map(|operand| operand.map_or(0, |operand| operand.along().inner().stride() as i64));
        Nest { origin: strides.times(first as i64), ..Nest::single(len, strides) }.numbered()
    }

    /// A dispatch that writes results, for each piece of the `slots` that fits a binding.
    pub(super) fn finish(
        &self,
        (teams, params): (&Teams, &Params),
        batch: &Nest,
        stretch: Option<&Nest>,
        slots: &Nest,
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let limit = |source: &Source<'_>| first_limit(source.field, self.room(source), batch, slots);
        for slots in slots.cut(MAX_COUNT, &self.writes.iter().map(limit).collect::<Vec<_>>()) {
            self.dispatch((teams, params), batch, stretch, Some(&slots), launch)?;
        }
        Ok(())
    }

    /// Runs over a batch in pieces. It reads a `stretch` or else totals, and writes `slots` or else totals.
    pub(super) fn dispatch(
        &self,
        (teams, params): (&Teams, &Params),
        batch: &Nest,
        stretch: Option<&Nest>,
        slots: Option<&Nest>,
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let sides = [(&self.reads, stretch), (&self.writes, slots)];
        let used = || {
            let sides = sides.iter().filter_map(|&(sources, inner)| Some((sources, inner?)));
            sides.flat_map(|(sources, inner)| {
                sources.iter().map(move |source| (source, self.extent(source, inner)))
            })
        };
        let limits: Vec<_> = used()
            .map(|(source, (_, reach))| Limit {
                field: source.field,
                room: self.room(source).saturating_sub(reach),
            })
            .collect();

        // With segments, each slice has an item for each step of the column.
        for piece in batch.cut(MAX_COUNT / u64::from(params.column.len).max(1), &limits) {
            let mut dispatch = self.start(teams, params);
            let mut origin =
                [stretch, slots].into_iter().flatten().fold(piece.origin, |sum, nest| sum + nest.origin);
            origin[Field::Number] = piece.origin[Field::Number];
            for (source, (lowest, reach)) in used() {
                let field = source.field;
                origin[field] +=
                    dispatch.bind(source, piece.lowest(field) + lowest, piece.reach(field) + reach);
            }
            if let Some(slots) = slots {
                dispatch.params.slots = slots.inner().place();
                dispatch.params.first_slot = slots.origin[Field::Number] as u32;
                self.bind_status(&mut dispatch);
            }
            if let Some(offsets) = self.operands.segments() {
                let source = Source::new(
                    Field::Lengths,
                    offsets,
                    self.operands.length_dtype().size() as u64,
                    &[Binding::Extra],
                );
                let travel = offsets.along().at(params.k as usize) as i64;
                let first = dispatch.bind(&source, travel.min(0), travel.unsigned_abs());
                (dispatch.params.status_at, origin[Field::Lengths]) =
                    (first as u32, origin[Field::Lengths] + first);
            }
            dispatch.lay_out(teams, origin, &piece, stretch);
            launch.push(dispatch)?;
        }
        Ok(())
    }

    fn bind_status(&self, dispatch: &mut Dispatch<'a>) {
        if let Some(operand) = self.operands.status() {
            let source = Source::new(Field::Lengths, operand, 4, &[Binding::Extra]);
            dispatch.params.status_at = dispatch.bind(&source, 0, 0) as u32;
        }
    }

    /// A dispatch that has only the workspace bound. The values take the place of its counters where a dispatch writes any.
    fn start(&self, teams: &Teams, params: &Params) -> Dispatch<'a> {
        let found = self.pipelines.iter().find(|(shader, _)| *shader == teams.shader);
        let (shader, pipeline) = found.expect("a plan has the pipelines of all its strategies' shaders");
        let mut dispatch = Dispatch::new(pipeline, shader.traversal, *params);
        let Some(workspace) = self.operands.workspace() else { return dispatch };
        let (base, Workspace { totals, counters }) = (workspace.base() as u64, self.workspace);
        let halves: [(_, _, &[Binding]); 2] = [
            (base, totals, &[Binding::Spilled]),
            ((base + totals).next_multiple_of(ALIGNMENT), counters, &[Binding::Values]),
        ];
        for (base, bytes, bindings) in halves.into_iter().filter(|&(_, bytes, _)| bytes > 0) {
            let source = Source {
                base,
                if_written: Access::Use,
                ..Source::new(Field::Number, workspace, 1, bindings)
            };
            dispatch.bind(&source, 0, bytes - 1);
        }
        dispatch
    }

    /// Which total of its binding the workspace starts at.
    pub(super) fn first_total(&self) -> u64 {
        let base = self.operands.workspace().map_or(0, |workspace| workspace.base() as u64);
        (base % ALIGNMENT).div_ceil(self.strategy.first.shader.total_bytes())
    }
}
