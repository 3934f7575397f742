//! The dispatches of an elementwise operation.

use argreduce_core::Result;

use crate::choose::teams::Teams;
use crate::launch::dispatch::{Dispatch, Source};
use crate::launch::submit::Launch;
use crate::nest::{Field, Limit, Nest};
use crate::operation::Operation;
use crate::params::{Binding, MAX_COUNT, option};
use crate::traversal::Traversal;

pub(crate) const LEFT: &[Binding] = &[Binding::InputWords, Binding::InputVectors];
pub(crate) const RIGHT: &[Binding] = &[Binding::Second, Binding::Extra];
pub(crate) const RESULT: &[Binding] = &[Binding::OutputWords];

/// Applies `operation` at each step of `nest`. No operand may span more than `window` bytes in a dispatch.
pub(crate) fn run<'a>(
    (operation, pipeline): (&Operation, &'a wgpu::ComputePipeline),
    (inputs, output): (&[Source<'a>], Source<'a>),
    nest: &Nest,
    window: u64,
    launch: &mut Launch<'a>,
) -> Result<()> {
    let teams = Teams::new(operation.shader(Traversal::Elementwise), 1, 1, 1);
    let room = window / operation.width() - 1;
    let limits = [Field::Input, Field::Second, Field::Output].map(|field| Limit { field, room });
    for piece in nest.cut(MAX_COUNT, &limits) {
        for (piece, dense) in peel(piece, output.base, teams.shader.lanes()) {
            let output = Source { bindings: if dense { &[Binding::OutputWide] } else { RESULT }, ..output };
            let (mut dispatch, mut origin) =
                (Dispatch::new(pipeline, Traversal::Elementwise, operation.params), piece.origin);
            for source in inputs.iter().chain([&output]) {
                origin[source.field] +=
                    dispatch.bind(source, piece.lowest(source.field), piece.reach(source.field));
            }
            dispatch.params.set(option::DENSE, dense);
            dispatch.lay_out(&teams, origin, &piece, None);
            launch.push(dispatch)?;
        }
    }
    Ok(())
}

/// Parts the output into whole, aligned vectors (`true`), and what is left at either end of each row.
fn peel(nest: Nest, base: u64, lanes: u64) -> Vec<(Nest, bool)> {
    let (level, row) = (nest.loops.len() - 1, nest.inner());
    let head = (-(base as i64 + nest.origin[Field::Output])).rem_euclid(lanes as i64) as u64;
    let rows_agree = nest.loops[..level].iter().all(|each| each.strides[Field::Output] % lanes as i64 == 0);
    if row.strides[Field::Output] != 1 || !rows_agree || row.len < head + lanes {
        return vec![(nest, false)];
    }
    let [before, rest] = nest.split(level, head);
    let [body, after] = rest.split(level, (row.len - head) / lanes * lanes);
    [(before, false), (body, true), (after, false)]
        .into_iter()
        .filter(|(piece, _)| piece.steps() > 0)
        .collect()
}
