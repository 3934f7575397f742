//! The integer operations, in `i128`.

use argreduce_core::BinaryOp;

use crate::array::{ones, to_integer, width};
use crate::job::Round;

pub(super) fn elementwise(op: BinaryOp, round: &Round) -> Vec<u64> {
    let (dtype, shape) = (round.input.dtype, round.outputs[0].shape());
    let mut elements = round.input.broadcast(shape);
    let rhs = round.rhs.as_ref().map(|rhs| rhs.broadcast(shape));
    for (at, element) in elements.iter_mut().enumerate() {
        let (a, b) = (*element, rhs.as_ref().map_or(round.scalar, |rhs| rhs[at]));
        *element = apply(op, to_integer(dtype, a), to_integer(dtype, b), width(dtype)) as u64 & ones(dtype);
    }
    elements
}

fn apply(op: BinaryOp, a: i128, b: i128, width: u32) -> i128 {
    let floor = || (a * b.signum()).div_euclid(b.abs());
    let count = if (0..width.into()).contains(&b) { b as u32 } else { width };
    match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::FloorDivide | BinaryOp::Remainder if b == 0 => 0,
        BinaryOp::FloorDivide => floor(),
        BinaryOp::Remainder => a - b * floor(),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::Shr => a >> count,
    }
}
