//! Decoding as an engine does it: under masks, and from launch to the token on the host.

use argreduce_core::{ArgPlan, DType, Direction, Element, GreedyPlan, Tensor, bf16, f16};
use argreduce_cuda::Cuda;
use harness::{Case, Data, Pattern, Report, Result, check};

use crate::clock;

pub fn time(cuda: &Cuda, case: &Case, report: &mut Report) -> Result<()> {
    match case.dtype {
        DType::F16 => typed::<f16>(cuda, case, report),
        DType::Bf16 => typed::<bf16>(cuda, case, report),
        _ => typed::<f32>(cuda, case, report),
    }
}

fn typed<T: Element>(cuda: &Cuda, case: &Case, report: &mut Report) -> Result<()> {
    let data = case.data();
    let upload = |_| Ok(Tensor::<T, _>::from_bytes(data.bytes(), case.layout.shape(), cuda)?);
    let logits = (0..clock::copies(case)).map(upload).collect::<Result<Vec<_>>>()?;
    masked(case, &data, &logits, report)?;
    step(case, &data, &logits[0], report)
}

/// A plan under a packed mask with a random half of its bits set, and one under row lengths.
fn masked<T: Element>(
    case: &Case,
    data: &Data,
    logits: &[Tensor<T, Cuda>],
    report: &mut Report,
) -> Result<()> {
    let (cuda, options) = (logits[0].device(), case.arg_options());
    let (rows, len) = (case.layout.shape()[0], case.reduced_len());
    let (per_row, short) = (len.div_ceil(32), len - 100);
    let words = Data::new(DType::U32, rows * per_row, Pattern::Random, 3);
    let bits = Tensor::<u32, _>::from_bytes(words.bytes(), &[rows, per_row], cuda)?;
    let lengths = Tensor::from_slice(&vec![short as u32; rows], &[rows], cuda)?;

    for with_bits in [true, false] {
        let input = |call: usize| {
            let logits = logits[call % logits.len()].masked();
            if with_bits { logits.bits(&bits) } else { logits.lengths(&lengths) }
        };
        let plan = ArgPlan::<T, i64, _>::argmax(cuda, input(0).layout(), &options)?;
        let (mut tokens, mut workspace) = (Tensor::zeros(&[rows], cuda)?, plan.workspace()?);
        let time =
            clock::replayed(cuda, |call| plan.run(input(call), &mut tokens.view_mut()?, &mut workspace))?;
        report.add(&case.name, if with_bits { "argreduce-bits" } else { "argreduce-lengths" }, time);

        let order = options.order(Direction::Max);
        for (row, token) in tokens.to_vec()?.into_iter().enumerate() {
            let bit = |index: usize| words.raw(row * per_row + index / 32) >> (index % 32) & 1 == 1;
            let kept = (0..len).rev().filter(|&index| if with_bits { bit(index) } else { index < short });
            if kept.max_by_key(|index| order.key(T::DTYPE, data.raw(row * len + index)))
                != Some(token as usize)
            {
                return Err(format!("{}: masked row {row} has the wrong answer {token}", case.name).into());
            }
        }
    }
    Ok(())
}

/// A greedy step and the read-back of its pairs, launched plainly and as a graph.
fn step<T: Element>(case: &Case, data: &Data, logits: &Tensor<T, Cuda>, report: &mut Report) -> Result<()> {
    let cuda = logits.device();
    let plan = GreedyPlan::new(cuda, logits.layout(), case.arg_options())?;
    let (status, mut workspace) = (Tensor::zeros(&[], cuda)?, plan.workspace()?);
    let mut pairs = Tensor::zeros(plan.output_shape(), cuda)?;
    let graph = cuda.capture(|| plan.run(logits, &status, &mut pairs.view_mut()?, &mut workspace))?;
    for (implementation, graph) in [("argreduce", None), ("argreduce-graph", Some(&graph))] {
        let mut on_host = Vec::new();
        let time = clock::on_host(|| {
            match graph {
                Some(graph) => graph.launch()?,
                None => plan.run(logits, &status, &mut pairs.view_mut()?, &mut workspace)?,
            }
            on_host = pairs.to_vec()?;
            Ok(())
        })?;
        report.add(&format!("step/{}", case.name), implementation, time);
        check(case, data, None, &|row| on_host[2 * row].into())?;
    }
    Ok(())
}
