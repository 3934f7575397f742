//! The dispatches of a draw. `shaders/sampling/sample.wgsl` has the algorithm.
//!
//! A draw has more operands than a dispatch has bindings. So the first one or two collect each row's settings, its length and the status word
//! into its *record* in the workspace.

use argreduce_core::backend::{Operand, Operands, Problem, SampleSetting, SettingValue};
use argreduce_core::{DType, Error, Result};

use super::dispatch::{Dispatch, Source};
use super::submit::Launch;
use crate::choose::sample::Draw;
use crate::choose::teams::Teams;
use crate::memory::Memory;
use crate::nest::{Field, Limit, Nest};
use crate::params::{Binding, MAX_COUNT, Params, option, words};
use crate::platform::Access;
use crate::shader::Shader;
use crate::tuning::Tuning;

/// Where `collect.wgsl` finds the operands of one dispatch.
const COLLECTED: [(Field, &[Binding]); 4] = [
    (Field::Input, &[Binding::InputWords]),
    (Field::Values, &[Binding::InputVectors]),
    (Field::Second, &[Binding::Second]),
    (Field::Lengths, &[Binding::Extra]),
];

/// An operand, how shaders see it, and the lowest offset and the reach of its elements within a row.
type Bound<'a> = (Operand<'a, Memory>, Source<'a>, (i64, u64));

pub(super) struct Run<'a> {
    pub(super) draw: &'a Draw,
    pub(super) pipelines: &'a [(Shader, wgpu::ComputePipeline)],
    pub(super) tuning: &'a Tuning,
    pub(super) problem: &'a Problem,
    pub(super) operands: &'a Operands<'a, Memory>,
}

impl<'a> Run<'a> {
    pub(super) fn launch(&self, launch: &mut Launch<'a>) -> Result<()> {
        self.collect(launch)?;
        let (operands, mut params, width) = (self.operands, self.draw.params, self.problem.dtype().size());
        let stride = |operand: Operand<'_, Memory>| operand.along().inner().stride() as u32;
        let mask_stride = operands.mask().map_or(0, stride);
        params.along.offsets[Field::Input as usize] = stride(operands.input());
        params.along.offsets[Field::Second as usize] =
            if params.has(option::BIT_MASK) { 0 } else { mask_stride };
        params.along.offsets[Field::Index as usize] = 1;
        params.slots.offsets[Field::Output as usize] = stride(operands.output());
        params.word_stride = mask_stride;
        params.length_sign = u32::from(operands.length_dtype().is_signed_integer()) << 31;
        params.set(option::VALUES, operands.values().is_some());

        let mask_size = if params.has(option::BIT_MASK) { 4 } else { 1 };
        let all: [(_, _, _, &[Binding]); 4] = [
            (Field::Input, Some(operands.input()), width, &[Binding::InputWords, Binding::InputVectors]),
            (Field::Second, operands.mask(), mask_size, &[Binding::Second]),
            (Field::Output, Some(operands.output()), params.output_size as usize, &[Binding::OutputWords]),
            (Field::Values, operands.values(), width, &[Binding::Values]),
        ];
        let bound: Vec<_> = all
            .into_iter()
            .filter_map(|(field, operand, size, bindings)| Some(bound(field, operand?, size, bindings)))
            .collect();
        if let Some(teams) = &self.draw.parts {
            self.dispatch(teams, Params { spills: 1, ..params }, &bound, launch)?;
        }
        self.dispatch(&self.draw.finish, params, &bound, launch)
    }

    fn collect(&self, launch: &mut Launch<'a>) -> Result<()> {
        let (operands, mut scalars, mut tensors) = (self.operands, [0; 6], Vec::new());
        for (place, which) in SampleSetting::ALL.into_iter().enumerate() {
            match operands.setting(which) {
                SettingValue::Scalar(bits) => scalars[place] = bits,
                SettingValue::PerSlice(operand, dtype) => tensors.push((place, operand, dtype)),
            }
        }
        tensors.extend(operands.lengths().map(|lengths| (6, lengths, operands.length_dtype())));
        tensors.extend(operands.status().map(|status| (7, status, DType::U32)));

        let [seed, step, k, temperature, min_p, top_p] = scalars.map(words);
        let k = if k[1] == 0 { k[0] } else { 0 };
        let constants = [seed[0], seed[1], step[0], step[1], k, temperature[0], min_p[0], top_p[0]];
        for turn in 0..tensors.len().div_ceil(COLLECTED.len()).max(1) {
            let (mut params, mut all) =
                (Params { constants, code: turn as u32, ..self.draw.params }, Vec::new());
            let own = tensors.iter().skip(turn * COLLECTED.len()).zip(COLLECTED);
            for (number, (&(place, operand, dtype), (field, bindings))) in own.enumerate() {
                let kind = if dtype.size() == 8 { 3 } else { 1 + u32::from(dtype == DType::I32) };
                params.sources |= (kind << 4 | place as u32) << (8 * number);
                all.push(bound(field, operand, dtype.size(), bindings));
            }
            self.dispatch(&self.draw.collect, params, &all, launch)?;
        }
        Ok(())
    }

    /// Runs over all rows, in pieces that fit the bindings. [`Field::Index`] is a row's number, and [`Field::Number`] its record.
    fn dispatch(
        &self,
        teams: &Teams,
        params: Params,
        bound: &[Bound<'a>],
        launch: &mut Launch<'a>,
    ) -> Result<()> {
        let (rows, record) = (self.problem.geometry().slices(), self.draw.record_words);
        // The status word is the same for all rows.
        let walks = bound.iter().map(|(operand, source, _)| (source.field, operand.across()));
        let walks = walks.filter(|(_, walk)| walk.dims().iter().any(|dim| dim.stride() != 0));
        let mut across = Nest::new(rows, walks).numbered();
        for each in &mut across.loops {
            (each.strides[Field::Index], each.strides[Field::Number]) =
                (each.strides[Field::Number], each.strides[Field::Number] * record as i64);
        }
        let workspace = self.operands.workspace().expect("a draw has a workspace");
        let records = Source::new(Field::Number, workspace, 4, &[Binding::Spilled]);
        let records = Source { base: workspace.base() as u64 / 4, if_written: Access::Use, ..records };
        let sources =
            || bound.iter().map(|&(_, source, extent)| (source, extent)).chain([(records, (0, record - 1))]);

        let window = self.tuning.window((rows * self.problem.geometry().len()) as u64);
        let limit = |(source, (_, reach)): (Source<'_>, (i64, u64))| match (reach + 1) * source.size {
            span if span > self.tuning.binding => Err(Error::Unsupported(format!(
                "a row that is sampled spans {span} bytes, but a binding of this wgpu device has {}",
                self.tuning.binding
            ))),
            span => Ok(Limit { field: source.field, room: window.saturating_sub(span) / source.size }),
        };
        let (_, pipeline) = self
            .pipelines
            .iter()
            .find(|(shader, _)| *shader == teams.shader)
            .expect("a plan has its pipelines");
        for piece in across.cut(MAX_COUNT, &sources().map(limit).collect::<Result<Vec<_>>>()?) {
            let (mut dispatch, mut origin) =
                (Dispatch::new(pipeline, teams.shader.traversal, params), piece.origin);
            for (source, (lowest, reach)) in sources() {
                let field = source.field;
                origin[field] +=
                    dispatch.bind(&source, piece.lowest(field) + lowest, piece.reach(field) + reach);
            }
            dispatch.lay_out(teams, origin, &piece, None);
            launch.push(dispatch)?;
        }
        Ok(())
    }
}

fn bound<'a>(
    field: Field,
    operand: Operand<'a, Memory>,
    size: usize,
    bindings: &'static [Binding],
) -> Bound<'a> {
    let along = operand.along().inner();
    let travel = along.stride() as i64 * (along.len() as i64 - 1);
    (operand, Source::new(field, operand, size as u64, bindings), (travel.min(0), travel.unsigned_abs()))
}
