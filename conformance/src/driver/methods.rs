//! Running a round through the methods of tensors, which make their own outputs.

use argreduce_core::{ArgReduce, Backend, DType, Direction, Dyn, Element, Result, Rhs, Tensor, bf16, f16};

use super::transfer::Inputs;
use crate::job::{Form, Op, Round, Select};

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
    let Op::Elementwise(op) = *op else {
        return dispatch!(T = round.input.dtype, in elements => reduce::<T, B>(op, round, inputs));
    };
    dispatch!(T = round.input.dtype, in integers => {
        let rhs = inputs.rhs.clone().map(Tensor::into_typed::<T>).transpose()?;
        let rhs = rhs.as_ref().map_or(Rhs::from(T::from_raw(round.scalar)), Rhs::from);
        Ok(vec![inputs.data.clone().into_typed::<T>()?.elementwise(op, rhs)?.into_dyn()])
    })
}

fn reduce<T: Element, B: Backend>(op: &Op, round: &Round, inputs: &Inputs<B>) -> Result<Vec<Tensor<Dyn, B>>> {
    let data = inputs.data.clone().into_typed::<T>()?;
    let input = inputs.masked(&data);
    match op {
        Op::Select(select @ Select { form: Form::Top(k), .. }) => {
            let (values, indices) = input.topk_with::<i64>(*k, select.direction, select.options())?;
            Ok(vec![indices.into_dyn(), values.into_dyn()])
        }
        Op::Reduce(reduction) => {
            let (op, options) = (reduction.op, reduction.options());
            Ok(vec![match round.outputs[0].dtype {
                DType::Bool => input.reduce::<bool>(op, options)?.into_dyn(),
                same if same == T::DTYPE => input.reduce::<T>(op, options)?.into_dyn(),
                _ => input.reduce::<T::Wide>(op, options)?.into_dyn(),
            }])
        }
        _ => unreachable!("the job is of another family"),
    }
}
