//! candle, whose reductions on the CPU use one thread. Its elementwise operations use a pool of its own on all cores.

use argreduce::{BinaryOp, DType, Direction, ReduceOp};
use candle_core::{DType as Candle, Device, Tensor};
use harness::{Case, Data, Op};

use super::Outcome;
use crate::Input;
use crate::timing::Timer;

pub fn run<const PARALLEL: bool>(timer: Timer, input: &Input<'_>) -> Option<Outcome> {
    let case = input.case;
    if matches!(case.op, Op::Binary(_)) != PARALLEL {
        return None;
    }
    let x = tensor(case, input.data)?;
    let axis = case.axes.first().copied().unwrap_or(0);
    let (microseconds, answer) = match case.op {
        Op::Arg(Direction::Max) => timer.time(|| x.flatten(axis, axis + case.axes.len() - 1)?.argmax(axis)),
        Op::Reduce(ReduceOp::Sum) => timer.time(|| x.sum(case.axes.clone())),
        Op::Reduce(ReduceOp::Max) if case.axes.len() == 1 => timer.time(|| x.max(axis)),
        Op::Binary(BinaryOp::Add) => {
            let y = tensor(case, input.second?)?;
            timer.time(|| x.add(&y))
        }
        _ => return None,
    };
    let answer = answer.inspect_err(|error| eprintln!("candle: {}: {error}", case.name)).ok()?;
    let (size, mut bytes) = (answer.dtype().size_in_bytes(), Vec::new());
    answer.write_bytes(&mut bytes).ok()?;
    Some((microseconds, super::from_bytes(bytes, size)))
}

pub(super) fn tensor(case: &Case, data: &Data) -> Option<Tensor> {
    let dtype = match case.dtype {
        DType::F16 => Candle::F16,
        DType::Bf16 => Candle::BF16,
        DType::F32 => Candle::F32,
        DType::F64 => Candle::F64,
        DType::I32 => Candle::I32,
        DType::I64 => Candle::I64,
        _ => return None,
    };
    let (layout, whole) =
        (&case.layout, Tensor::from_raw_buffer(data.bytes(), dtype, &[case.storage], &Device::Cpu).ok()?);
    let view = match (layout.shape(), layout.strides()) {
        (shape, _) if layout.is_contiguous() => {
            whole.narrow(0, layout.offset(), layout.len()).ok()?.reshape(shape)
        }
        (&[rows, columns], &[1, _]) => whole.reshape((columns, rows)).ok()?.t(),
        (&[rows, columns], &[_, 1]) => whole.reshape((rows, ())).ok()?.narrow(1, layout.offset(), columns),
        _ => return None,
    };
    view.ok()
}
