//! Reducing each shard of an axis alone, and merging the results as a caller would.

use std::ops::Range;

use argreduce_core::{Arguments, Backend, DType, Element, Order, Partial, Result, Tensor, bf16, f16};

use super::transfer::{Inputs, all, download};
use super::{Planner, Started};
use crate::array::Array;
use crate::job::{Form, Op, Outcome, Round, Select};

/// A shard's place in the whole axis, and its output and values.
type Shard = (Range<u64>, Vec<Array>);

pub(super) fn run<B: Backend>(
    device: &B,
    planner: Planner<B>,
    round: &Round,
    select: &Select,
    cuts: &[usize],
    packed: bool,
) -> Started {
    let Inputs { data, bools, .. } = Inputs::upload(device, round)?;
    let bools = bools.map(|bools| bools.broadcast(data.shape())).transpose()?;
    let (axis, dtype) = (select.over.axis(data.rank()), data.dtype());
    let bounds = [&[0], cuts, &[data.shape()[axis]]].concat();

    // The first shard comes last, since merging must not depend on the order.
    let (mut ranges, mut downloads) = (Vec::new(), Vec::new());
    for number in (1..=cuts.len()).chain([0]) {
        let (start, end) = (bounds[number], bounds[number + 1]);
        let data = data.slice(axis, start..end, 1)?;
        let bools = bools.as_ref().map(|bools| bools.slice(axis, start..end, 1)).transpose()?;
        let input = bools.as_ref().map_or(data.masked(), |bools| data.masked().bools(bools));
        if !packed && data.is_empty() {
            continue;
        }
        let form = if packed { Form::Packed { offset: start as u64 } } else { Form::Index };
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
        ranges.push(start as u64..end as u64);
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
