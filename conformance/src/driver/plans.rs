//! Running a job's rounds on one plan and one workspace.

use argreduce_core::{
    Arguments, Backend, DType, Element, Layout, MaskedLayout, Plan, Result, Tensor, Workspace,
};

use super::methods::Method;
use super::transfer::{Download, Inputs, all, download, upload};
use super::{Planner, Started};
use crate::array::Array;
use crate::job::{Job, Op, Outcome, Round};

/// With a `method`, that runs each round, and the plan only names the kernel that it uses.
pub(super) fn run<B: Backend>(
    device: &B,
    planner: Planner<B>,
    job: &Job,
    method: Option<Method<B>>,
) -> Started {
    let result = Layout::contiguous(job.output().shape())?;
    let layout = if matches!(job.op, Op::Elementwise(_)) { result.masked() } else { input_layout(job) };
    let plan = planner(device, &job.op, layout, [job.input().dtype, job.output().dtype])?;
    let (kernel, mut workspace) = (plan.kernel(), plan.workspace()?);

    let mut rounds: Vec<Download<_>> = Vec::new();
    for round in &job.rounds {
        let inputs = Inputs::upload(device, round)?;
        let outputs = match method {
            Some(method) => {
                let outputs = method(&job.op, round, &inputs)?;
                outputs.iter().map(|output| download(output, output.len())).collect()
            }
            None => run_round(&plan, &job.op, round, &inputs, &mut workspace),
        };
        rounds.push(Box::pin(all(outputs?)));
    }
    Ok(Box::pin(async move { Ok(Outcome { kernel, rounds: all(rounds).await? }) }))
}

fn input_layout(job: &Job) -> MaskedLayout<'_> {
    let Round { input, lengths, offsets, mask, .. } = &job.rounds[0];
    let varies = job.rounds.iter().any(|round| round.input.shape() != input.shape());
    let layout = if varies { input.layout.batched() } else { input.layout.masked() };
    let layout = if lengths.is_some() { layout.lengths() } else { layout };
    let layout = offsets.iter().fold(layout, |layout, offsets| layout.segments(offsets.layout.len() - 1));
    match mask {
        Some(mask) if mask.dtype == DType::Bool => layout.bools(),
        Some(_) => layout.bits(),
        None => layout,
    }
}

/// Writes into the round's blank outputs, and reads their whole buffers back.
fn run_round<B: Backend>(
    plan: &Plan<B>,
    op: &Op,
    round: &Round,
    inputs: &Inputs<B>,
    workspace: &mut Workspace<B>,
) -> Result<Vec<Download<Array>>> {
    let device = plan.device();
    let mut outputs = round.outputs.iter().map(|blank| upload(device, blank)).collect::<Result<Vec<_>>>()?;
    let mut views = outputs.iter_mut().map(Tensor::view_mut).collect::<Result<Vec<_>>>()?;
    let (output, values) = views.split_first_mut().expect("a round has an output");

    let (status, sampling);
    let mut arguments = Arguments::new(inputs.masked(&inputs.data), output);
    if let [values] = values {
        arguments = arguments.values(values);
    }
    if let Some(indices) = &inputs.indices {
        arguments = arguments.indices(indices);
    }
    if let (Some(values), Some(indices)) = (&inputs.rhs, &inputs.rhs_indices) {
        arguments = arguments.other(values, indices);
    }
    if let Op::Sample(_) = op {
        sampling = inputs.sampling(round);
        arguments = arguments.sampling(&sampling);
    }
    arguments = match (op, &inputs.rhs) {
        _ if op.has_status() => {
            let word = round.scalar as u32;
            status = Tensor::from_slice(&[!word, word, !word], &[3], device)?.select(0, 1)?;
            arguments.status(&status)
        }
        (Op::Elementwise(_), Some(rhs)) => arguments.rhs(rhs),
        (Op::Elementwise(_), None) => {
            dispatch!(T = round.input.dtype, in integers => arguments.rhs(T::from_raw(round.scalar)))
        }
        _ => arguments,
    };
    plan.run(arguments, workspace)?;
    outputs.iter().zip(&round.outputs).map(|(output, blank)| download(output, blank.capacity())).collect()
}
