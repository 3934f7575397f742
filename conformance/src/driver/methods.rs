//! Running a round through the methods of tensors, which make their own outputs.

use argreduce_core::{
    ArgReduce, Backend, Direction, Dyn, Element, Float, Result, Rhs, Tensor, TopK, bf16, f16,
};

use super::transfer::Inputs;
use crate::job::{Form, Gather, Op, Reduction, Round, Select, Summation};

/// Gives the output and, if the round wants them, the winners' values.
pub(super) type Method<B> = fn(&Op, &Round, &Inputs<B>) -> Result<Vec<Tensor<Dyn, B>>>;

pub(super) fn arg<T: Element, B: ArgReduce<T>>(
    op: &Op,
    round: &Round,
    inputs: &Inputs<B>,
) -> Result<Vec<Tensor<Dyn, B>>> {
    let Op::Select(select) = op else { unreachable!("the job is of another family") };
    let (data, options) = (inputs.data.clone().into_typed::<T>()?, select.options());
    let input = inputs.masked(&data);
    let (values, indices) = match (select.direction, round.outputs.len()) {
        (Direction::Max, 1) => return Ok(vec![input.argmax(options)?.into_dyn()]),
        (Direction::Min, 1) => return Ok(vec![input.argmin(options)?.into_dyn()]),
        (Direction::Max, _) => input.max_indexed(options)?,
        (Direction::Min, _) => input.min_indexed(options)?,
    };
    Ok(vec![indices.into_dyn(), values.into_dyn()])
}

/// The methods that need no more than [`Backend`].
pub(super) fn general<B: Backend>(op: &Op, round: &Round, inputs: &Inputs<B>) -> Result<Vec<Tensor<Dyn, B>>> {
    let op = match op {
        Op::Elementwise(op) => *op,
        Op::Gather(Gather { log_softmax: true, .. })
        | Op::Sample(_)
        | Op::Reduce(Reduction { summation: Summation::Words, .. }) => {
            return dispatch!(T = round.input.dtype, in floats => of_floats::<T, B>(op, round, inputs));
        }
        _ => return dispatch!(T = round.input.dtype, in elements => of_elements::<T, B>(op, round, inputs)),
    };
    dispatch!(T = round.input.dtype, in integers => {
        let rhs = inputs.rhs.clone().map(Tensor::into_typed::<T>).transpose()?;
        let rhs = rhs.as_ref().map_or(Rhs::from(T::from_raw(round.scalar)), Rhs::from);
        Ok(vec![inputs.data.clone().into_typed::<T>()?.elementwise(op, rhs)?.into_dyn()])
    })
}

fn of_floats<T: Float, B: Backend>(
    op: &Op,
    round: &Round,
    inputs: &Inputs<B>,
) -> Result<Vec<Tensor<Dyn, B>>> {
    let data = inputs.data.clone().into_typed::<T>()?;
    let input = inputs.masked(&data);
    Ok(vec![match op {
        Op::Gather(gather) => input.log_softmax_at(&indices(inputs)?, gather.over.options())?.into_dyn(),
        Op::Sample(sample) => input.sample(&inputs.sampling(round), sample.over.options())?.into_dyn(),
        Op::Reduce(sum) => input.sum_shard(sum.options())?.into_dyn(),
        _ => unreachable!("the job is of another family"),
    }])
}

fn indices<B: Backend>(inputs: &Inputs<B>) -> Result<Tensor<i64, B>> {
    inputs.indices.clone().expect("a gather has indices").into_typed()
}

fn of_elements<T: Element, B: Backend>(
    op: &Op,
    round: &Round,
    inputs: &Inputs<B>,
) -> Result<Vec<Tensor<Dyn, B>>> {
    let data = inputs.data.clone().into_typed::<T>()?;
    let input = inputs.masked(&data);
    match op {
        Op::Select(select @ Select { form: Form::Top(k) | Form::Unsorted(k), .. }) => {
            let (values, indices) = input.topk_with::<i64>(*k, select.direction, select.options())?;
            Ok(vec![indices.into_dyn(), values.into_dyn()])
        }
        Op::Select(select @ Select { form: Form::TopShard { k, offset }, .. }) => {
            Ok(lists(&input.topk_shard(*offset, *k, select.direction, select.options())?).into())
        }
        Op::Gather(gather) => Ok(vec![input.take_along_axis(&indices(inputs)?, gather.axis())?.into_dyn()]),
        Op::Reduce(reduction) => {
            let (op, options) = (reduction.op, reduction.options());
            Ok(vec![match round.outputs[0].dtype {
                same if same == T::DTYPE => input.reduce::<T>(op, options)?.into_dyn(),
                other => {
                    dispatch!(O = other, in [bool f32 f64 i64 u64] => input.reduce::<O>(op, options)?.into_dyn())
                }
            }])
        }
        _ => unreachable!("the job is of another family"),
    }
}

/// The indices and the values.
pub(super) fn lists<T: Element, B: Backend>(top: &TopK<T, B>) -> [Tensor<Dyn, B>; 2] {
    [top.indices().clone().into_dyn(), top.values().clone().into_dyn()]
}
