//! The dispatches of one run of a reduction or a top-k.
//!
//! Most runs are one dispatch, or one that spills totals and one that merges them. The rest is for what
//! doesn't fit at once. From the outside in:
//!
//! - *batches* of as many slices as the workspace holds;
//! - *rounds* of as many results as a top-k finds at once;
//! - *stretches* of positions that fit a binding. Each spills parts of its own, and whenever the workspace is
//!   full they are merged into one;
//! - *pieces* of a batch, and of its results, that fit a binding.
//!
//! Stretches depend on the operands' shapes and strides alone, so the order of additions does too.

use argreduce_core::Result;
use argreduce_core::backend::{Geometry, Operand, Operands, Problem};

use crate::choose::teams::SEGMENT;
use crate::choose::{Strategy, finishes_apart, first_limit};
use crate::launch::dispatch::{Dispatch, Source};
use crate::launch::submit::Launch;
use crate::memory::Memory;
use crate::nest::{Field, Limit, Nest, Offsets};
use crate::operators::TIE_FIRST;
use crate::params::{ALIGNMENT, Binding, MAX_COUNT, NOWHERE, Params, option};
use crate::shader::Traversal;

pub(crate) struct Schedule<'a> {
    pub(super) strategy: &'a Strategy,
    /// The pipelines of [`Strategy::first`] and [`Strategy::merge`].
    first: &'a wgpu::ComputePipeline,
    merge: Option<&'a wgpu::ComputePipeline>,
    pub(super) operands: &'a Operands<'a, Memory>,
    reads: Vec<Source<'a>>,
    pub(super) writes: Vec<Source<'a>>,
    /// From one word of a bit mask to the next.
    word_stride: i64,
}

/// One round of one batch.
struct Round<'a> {
    batch: &'a Nest,
    slots: Nest,
    params: Params,
    /// Where part 0 of slice 0 is among the totals.
    part_zero: i64,
    part_stride: i64,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(
        strategy: &'a Strategy,
        (first, merge): (&'a wgpu::ComputePipeline, Option<&'a wgpu::ComputePipeline>),
        operands: &'a Operands<'a, Memory>,
    ) -> Self {
        let (width, params) = (strategy.operation.width, &strategy.operation.params);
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
            first,
            merge,
            operands,
            reads: reads.into_iter().flatten().collect(),
            writes: writes.into_iter().flatten().collect(),
            word_stride: words.filter(|words| words.len() > 1).map_or(0, |words| words.stride() as i64),
        }
    }

    pub(crate) fn run(&self, problem: &Problem, launch: &mut Launch<'a>) -> Result<()> {
        let (strategy, geometry) = (self.strategy, problem.geometry());
        let across = self.across(geometry);
        let stretches = self.stretches(&across, &self.along(geometry));
        if let Some(segments) = problem.segments() {
            return self.run_segments(problem.results() as u64, segments as u64, &across, &stretches, launch);
        }
        let direct = matches!(&stretches[..], [only] if strategy.first.parts(only.steps()) == 1)
            && !finishes_apart(&strategy.operation)
            && !self.is_merge_sort();

        let batch = if direct && strategy.ceilings() == 0 { MAX_COUNT } else { strategy.batch };
        for batch in across.cut(batch, &[]).into_iter().map(Nest::numbered) {
            for number in 0..strategy.k.div_ceil(strategy.round) {
                let round = self.round(&batch, number);
                if direct {
                    self.finish(&round, &round.params, Some(&stretches[0]), launch)?;
                } else if self.is_merge_sort() {
                    self.merge_sort(&round, &stretches, launch)?;
                } else {
                    self.spill_and_merge(&round, &stretches, launch)?;
                }
            }
        }
        Ok(())
    }

    fn is_topk(&self) -> bool {
        self.strategy.first.shader.traversal.is_topk()
    }

    fn is_merge_sort(&self) -> bool {
        self.strategy.first.shader.traversal == Traversal::MergeSort
    }

    fn across(&self, geometry: &Geometry) -> Nest {
        let operands = [
            (Field::Input, Some(self.operands.input())),
            (Field::Second, self.operands.mask()),
            (Field::Lengths, self.operands.lengths()),
            (Field::Output, Some(self.operands.output())),
            (Field::Values, self.operands.values()),
        ];
        Nest::new(
            geometry.slices(),
            operands.into_iter().filter_map(|(field, each)| Some((field, each?.across()))),
        )
    }

    fn along(&self, geometry: &Geometry) -> Nest {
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

    fn stretches(&self, across: &Nest, along: &Nest) -> Vec<Nest> {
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
            Traversal::MergeSort => MAX_COUNT,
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

    fn round<'b>(&self, batch: &'b Nest, number: u64) -> Round<'b> {
        let (strategy, mut params) = (self.strategy, self.params());
        let (done, slices) = (number * strategy.round, batch.steps());
        let k = strategy.round.min(strategy.k - done);
        params.k = k as u32;

        let mut strides = Offsets::default();
        let ranked = [Some(self.operands.output()), self.operands.values().filter(|_| self.is_topk())];
        [strides[Field::Output], strides[Field::Values]] =
            ranked.map(|operand| operand.map_or(0, |operand| operand.along().inner().stride() as i64));
        let mut slots = Nest::single(if strategy.operation.gives_pairs() { 2 } else { k }, strides);
        slots.origin = strides.times(done as i64);

        let start = self.workspace().map_or(0, |(_, start)| start);
        let ceilings = |round: u64| (start + round % 2 * slices) as u32;
        params.old_ceilings = if number > 0 { ceilings(number - 1) } else { NOWHERE };
        params.new_ceilings = if done + k < strategy.k { ceilings(number) } else { NOWHERE };

        // A top-k's lists lie end to end with those that win ties first, and other totals side by side.
        let (lists, list) = ((start + strategy.ceilings() * slices) as i64, k as i64);
        let (part_zero, part_stride, slice_stride) = match (self.is_topk(), params.has(option::LAST)) {
            (false, _) => (lists, slices as i64, 1),
            (true, false) => (lists, list, strategy.parts * k),
            (true, true) => (lists + (strategy.parts as i64 - 1) * list, -list, strategy.parts * k),
        };
        (params.part_stride, params.slice_stride) = (part_stride as u32, slice_stride as u32);
        Round { batch, slots: slots.numbered(), params, part_zero, part_stride }
    }

    fn spill_and_merge(&self, round: &Round<'_>, stretches: &[Nest], launch: &mut Launch<'a>) -> Result<()> {
        let mut filled = 0;
        for stretch in stretches {
            let parts = self.strategy.first.parts(stretch.steps());
            if filled + parts > self.strategy.parts {
                let params = round.spilling(self.merging(round, filled), 0);
                self.dispatch(round.batch, &params, None, None, launch)?;
                filled = 1;
            }
            self.dispatch(round.batch, &round.spilling(round.params, filled), Some(stretch), None, launch)?;
            filled += parts;
        }
        self.finish(round, &self.merging(round, filled), None, launch)
    }

    /// The steps of `topk_merge_sort.wgsl`, back and forth between the two halves of the workspace.
    fn merge_sort(&self, round: &Round<'_>, stretches: &[Nest], launch: &mut Launch<'a>) -> Result<()> {
        let [gather, pass, emit] = [0, 1, 2];
        let (len, start) = (self.strategy.list, self.workspace().map_or(0, |(_, start)| start));
        let other_half = start + round.batch.steps() * len;
        let mut params =
            Params { code: gather, spill_at: start as u32, merge_at: other_half as u32, ..round.params };
        for stretch in stretches {
            self.dispatch(round.batch, &params, Some(stretch), None, launch)?;
        }
        for run in (0..len.next_power_of_two().ilog2()).map(|level| 1 << level) {
            std::mem::swap(&mut params.merge_at, &mut params.spill_at);
            (params.code, params.part_stride) = (pass, run as u32);
            params.len = len.div_ceil(SEGMENT.min(2 * run)) as u32;
            self.dispatch(round.batch, &params, None, None, launch)?;
        }
        self.finish(round, &Params { code: emit, merge_at: params.spill_at, ..params }, None, launch)
    }

    /// The parameters of a merge of the first `parts` parts.
    fn merging(&self, round: &Round<'_>, parts: u64) -> Params {
        let mut params = round.params;
        params.merge_at = (round.part_zero + round.part_stride.min(0) * (parts as i64 - 1)) as u32;
        params.len = parts as u32 * params.k;
        params.tie = TIE_FIRST;
        params
    }

    fn finish(
        &self,
        round: &Round<'_>,
        params: &Params,
        stretch: Option<&Nest>,
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let limit =
            |source: &Source<'_>| first_limit(source.field, self.room(source), round.batch, &round.slots);
        for slots in round.slots.cut(MAX_COUNT, &self.writes.iter().map(limit).collect::<Vec<_>>()) {
            self.dispatch(round.batch, params, stretch, Some(&slots), launch)?;
        }
        Ok(())
    }

    /// Runs over a batch in pieces. It reads a `stretch` or else totals, and writes `slots` or else totals.
    pub(super) fn dispatch(
        &self,
        batch: &Nest,
        params: &Params,
        stretch: Option<&Nest>,
        slots: Option<&Nest>,
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let (teams, pipeline) = match (stretch, &self.strategy.merge, self.merge) {
            (None, Some(teams), Some(pipeline)) => (teams, pipeline),
            _ => (&self.strategy.first, self.first),
        };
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
            let mut dispatch = Dispatch::new(pipeline, *params);
            let mut origin =
                [stretch, slots].into_iter().flatten().fold(piece.origin, |sum, nest| sum + nest.origin);
            origin[Field::Number] = piece.origin[Field::Number];
            for (source, (lowest, reach)) in used() {
                let field = source.field;
                origin[field] +=
                    dispatch.bind(source, piece.lowest(field) + lowest, piece.reach(field) + reach);
            }
            if let Some(slots) = slots {
                if self.is_merge_sort() {
                    dispatch.params.len = slots.steps() as u32;
                }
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
            if let Some((workspace, _)) = self.workspace() {
                let source = Source::new(Field::Number, workspace, 1, &[Binding::Spilled]);
                dispatch.bind(&source, 0, self.strategy.workspace() - 1);
            }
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

    /// The workspace, and which total of its binding it starts at.
    pub(super) fn workspace(&self) -> Option<(Operand<'a, Memory>, u64)> {
        let workspace = self.operands.workspace()?;
        Some((
            workspace,
            (workspace.base() as u64 % ALIGNMENT).div_ceil(self.strategy.first.shader.total_bytes()),
        ))
    }
}

impl Round<'_> {
    /// `params`, for a dispatch that writes the parts from `part` on.
    fn spilling(&self, mut params: Params, part: u64) -> Params {
        params.spills = 1;
        params.spill_at = (self.part_zero + part as i64 * self.part_stride) as u32;
        params
    }
}
