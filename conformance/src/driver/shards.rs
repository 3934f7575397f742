//! Reducing each shard of an axis alone, and merging the results as a caller would.

use std::ops::Range;

use argreduce_core::{
    Arguments, Backend, DType, Element, ExactSum, Order, Partial, ReduceOp, Result, Tensor, bf16, f16,
};

use super::methods::lists;
use super::transfer::{Inputs, all, download};
use super::{Planner, Started};
use crate::array::Array;
use crate::job::{Form, Op, Outcome, Over, Reduction, Round, Select};

/// A shard's place in the whole axis, and its output and values.
type Shard = (Range<u64>, Vec<Array>);

/// Each shard, after the index of its first element. The first shard comes last, since merging must not depend on the order.
fn cut<B: Backend>(device: &B, round: &Round, over: &Over, cuts: &[usize]) -> Result<Vec<(u64, Inputs<B>)>> {
    let (whole, shape) = (Inputs::upload(device, round)?, round.input.shape());
    let (axis, bounds) = (over.axis(shape.len()), [&[0], cuts, &[over.len(shape)]].concat());
    let shard =
        |number: usize| Ok((bounds[number] as u64, whole.shard(axis, bounds[number]..bounds[number + 1])?));
    (1..=cuts.len()).chain([0]).map(shard).collect()
}

pub(super) fn topk<T: Element, B: Backend>(
    device: &B,
    round: &Round,
    select: &Select,
    cuts: &[usize],
    merges: &[[usize; 2]],
) -> Started {
    let (k, mut left) = (select.k(round.input.shape()).expect("it is a top-k"), Vec::new());
    for (start, shard) in cut(device, round, &select.over, cuts)? {
        let (data, offset) = (shard.data.clone().into_typed::<T>()?, select.offset() + start);
        left.push(shard.masked(&data).topk_shard(offset, k, select.direction, select.options())?);
    }
    for merge in merges {
        let [first, second] = merge.map(|number| left.remove(number));
        left.push(first.merge(&second)?);
    }
    let downloads =
        lists(&left[0]).iter().map(|output| download(output, output.len())).collect::<Result<_>>()?;
    Ok(Box::pin(async move { Ok(Outcome { kernel: "(shards)", rounds: vec![all(downloads).await?] }) }))
}

/// Adds up the shards' words, as an all-reduce would, and rounds them.
pub(super) fn sum<B: Backend>(device: &B, round: &Round, reduction: &Reduction, cuts: &[usize]) -> Started {
    let (dtype, mut downloads) = (round.input.dtype, Vec::new());
    for (_, shard) in cut(device, round, &reduction.over, cuts)? {
        let words = dispatch!(T = dtype, in floats => {
            shard.masked(&shard.data.clone().into_typed::<T>()?).sum_shard(reduction.options())?.into_dyn()
        });
        downloads.push(download(&words, words.len())?);
    }
    let (op, output, shape) = (reduction.op, round.outputs[0].dtype, round.outputs[0].shape().to_vec());
    Ok(Box::pin(async move {
        let shards = all(downloads).await?;
        let added = |at| shards.iter().map(|words| words.get(at).cast_signed()).fold(0, i64::wrapping_add);
        let words: Vec<_> = (0..shards[0].layout.len()).map(added).collect();
        let totals: Vec<_> =
            words.chunks(ExactSum::word_count(dtype)).map(ExactSum::from_words).collect::<Result<_>>()?;
        let rounded = |at: usize| {
            dispatch!(O = output, in floats => {
                if op == ReduceOp::Mean { totals[at].mean::<O>() } else { totals[at].sum() }.to_raw()
            })
        };
        Ok(Outcome { kernel: "(shards)", rounds: vec![vec![Array::from_fn(output, &shape, rounded)]] })
    }))
}

pub(super) fn arg<B: Backend>(
    device: &B,
    planner: Planner<B>,
    round: &Round,
    select: &Select,
    cuts: &[usize],
    packed: bool,
) -> Started {
    let (dtype, mut ranges, mut downloads) = (round.input.dtype, Vec::new(), Vec::new());
    for (start, shard) in cut(device, round, &select.over, cuts)? {
        if !packed && shard.data.is_empty() {
            continue;
        }
        let input = shard.masked(&shard.data);
        let form = if packed { Form::Packed { offset: start } } else { Form::Index };
        let plan = planner(
            device,
            &Op::Select(Select { form, ..select.clone() }),
            input.layout(),
            [dtype, DType::I64],
        )?;
        let blank = |dtype| Tensor::zeros_as(dtype, plan.output_shape(), device);
        let (mut output, mut values) = (blank(DType::I64)?, blank(dtype)?);
        let (to, values_to) = (&mut output.view_mut()?, &mut values.view_mut()?);
        plan.run(Arguments::new(input, to).values(values_to), &mut plan.workspace()?)?;
        ranges.push(start..start + select.over.len(shard.data.shape()) as u64);
        downloads.push(
            Box::pin(all(vec![download(&output, output.len())?, download(&values, values.len())?])) as _,
        );
    }

    let (shape, order) = (round.outputs[0].shape().to_vec(), select.options().order(select.direction));
    Ok(Box::pin(async move {
        let shards: Vec<Shard> = ranges.into_iter().zip(all(downloads).await?).collect();
        let outputs = if packed {
            let maximum = |at| shards.iter().map(|(_, outputs)| outputs[0].get(at).cast_signed()).max();
            vec![Array::from_fn(DType::I64, &shape, |at| {
                maximum(at).expect("there is a shard").cast_unsigned()
            })]
        } else {
            dispatch!(T = dtype, in elements => merge_partials::<T>(&shards, &shape, order)?)
        };
        Ok(Outcome { kernel: "(shards)", rounds: vec![outputs] })
    }))
}

/// The indices and the values of the whole axis.
fn merge_partials<T: Element>(shards: &[Shard], shape: &[usize], order: Order) -> Result<Vec<Array>> {
    let mut partials = vec![Partial::EMPTY; shape.iter().product()];
    for (range, outputs) in shards {
        for (at, partial) in partials.iter_mut().enumerate() {
            let own = Partial::new(
                range.clone(),
                outputs[0].get(at).cast_signed(),
                T::from_raw(outputs[1].get(at)),
            )?;
            *partial = partial.merge(own, order);
        }
    }
    let worst = order.direction().worst(T::DTYPE);
    Ok(vec![
        Array::from_fn(DType::I64, shape, |at| partials[at].index().unwrap_or(!0)),
        Array::from_fn(T::DTYPE, shape, |at| partials[at].value().map_or(worst, T::to_raw)),
    ])
}
