//! From a problem to the operator that a kernel is built on, and that operator's run-time constants.

use argreduce_core::backend::{Capability, Operation, Problem};
use argreduce_core::{BinaryOp, DType, Direction, Error, NanPolicy, ReduceOp, Result, TieBreak};

use crate::params::{Fields, flag};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operator {
    /// A kernel is named by its traversal, this, and `element`.
    pub(crate) name: &'static str,
    pub(crate) element: &'static str,
    pub(crate) constants: Fields,
}

impl Operator {
    /// With `long`, an index has 64 bits of its own.
    pub(crate) fn of(problem: &Problem, long: bool) -> Result<Self> {
        let mut operator = match problem.operation() {
            Operation::Arg | Operation::TopK { .. } => Self::arg(problem, long)?,
            Operation::Reduce(op) => Self::reduce(op, problem),
            _ => return Err(Error::Unsupported(problem.operation().to_string())),
            Operation::Elementwise(op) => Self::elementwise(op, problem),
        };
        for (capability, flag) in [(Capability::BitMask, flag::BIT_MASK), (Capability::Packed, flag::PACKED)]
        {
            operator.constants.flags |= if problem.needs(capability) { flag } else { 0 };
        }
        Ok(operator)
    }

    fn arg(problem: &Problem, long: bool) -> Result<Self> {
        let (dtype, order) = (problem.dtype(), problem.order());
        // Beside a key of 16 bits, a rank has 48.
        if problem.geometry().index_end() as u64 >= (1 << 48) - 1 {
            return Err(Error::Unsupported("an index over 2^48 elements or more on CUDA".into()));
        }
        let mut constants = constants(dtype, problem.output_dtype(), order.nan());
        constants.flip = match order.direction() {
            Direction::Max if dtype.is_float() => 0,
            Direction::Min if dtype.is_float() => constants.flip,
            Direction::Max => constants.flip,
            Direction::Min => !constants.flip,
        };
        constants.tie = match order.tie() {
            TieBreak::First => !0,
            TieBreak::Last => 0,
        };
        constants.op = problem.shard_offset() as u32;
        constants.scalar = order.direction().worst(dtype);
        constants.k = problem.k() as u32;
        let integer = ["i8", "i16", "i32", "i64"][dtype.size().ilog2() as usize];
        let element = if dtype.is_float() || dtype == DType::Bool { dtype.name() } else { integer };
        Ok(Self { name: if long { "longarg" } else { "arg" }, element, constants })
    }

    fn reduce(reduction: ReduceOp, problem: &Problem) -> Self {
        let dtype = problem.dtype();
        let mut constants = constants(dtype, problem.output_dtype(), problem.nan());
        constants.scalar = if reduction == ReduceOp::MeanVar { problem.correction().to_bits() } else { !0 };
        // The numbers are `ReduceOp` of kernels/operators/operator.cuh.
        let (name, op) = match reduction {
            ReduceOp::Sum if dtype.is_float() => ("floatsum", 0),
            ReduceOp::Mean => ("floatsum", 1),
            ReduceOp::MeanVar => ("meanvar", 0),
            ReduceOp::Prod if dtype.is_float() => ("floatproduct", 0),
            ReduceOp::Sum | ReduceOp::WrappingSum => ("integersum", 0),
            ReduceOp::Prod | ReduceOp::WrappingProd => ("integerproduct", 0),
            ReduceOp::Min | ReduceOp::All => ("extremes", 2),
            ReduceOp::Max | ReduceOp::Any => ("extremes", 3),
            ReduceOp::MinMax => ("extremes", 4),
            _ => ("none", 0),
        };
        constants.op = op;
        if matches!(reduction, ReduceOp::Any | ReduceOp::All) {
            constants.scalar = if dtype.is_float() { !constants.flip } else { !0 };
            (constants.flip, constants.infinity) = (0, 0);
            constants.flags |= flag::TRUTH;
        }
        let element =
            if name.starts_with("float") || name == "meanvar" { dtype.name() } else { unsigned(dtype) };
        Self { name, element, constants }
    }

    fn elementwise(op: BinaryOp, problem: &Problem) -> Self {
        // The numbers are `BinaryOp` of kernels/operators/binary.cuh.
        let op = match op {
            BinaryOp::Add => 0,
            BinaryOp::Sub => 1,
            BinaryOp::Mul => 2,
            BinaryOp::FloorDivide => 3,
            BinaryOp::Remainder => 4,
            BinaryOp::BitAnd => 5,
            BinaryOp::BitOr => 6,
            BinaryOp::BitXor => 7,
            BinaryOp::Shl => 8,
            BinaryOp::Shr => 9,
        };
        let constants = Fields { op, ..constants(problem.dtype(), problem.dtype(), NanPolicy::Propagate) };
        Self { name: "binary", element: unsigned(problem.dtype()), constants }
    }
}

/// What every operator has. `flip` is the sign bit of each element in 64 bits, for a type that has one.
fn constants(dtype: DType, output: DType, nan: NanPolicy) -> Fields {
    let sign = if dtype.is_float() || dtype.is_signed_integer() { 1 << (8 * dtype.size() - 1) } else { 0 };
    let nan = match nan {
        NanPolicy::Propagate => 0,
        NanPolicy::Ignore => flag::IGNORE_NAN,
    };
    Fields {
        flip: repeated(sign, dtype.size()),
        infinity: dtype.infinity().unwrap_or(0),
        flags: nan | if dtype == DType::Bool { flag::TRUTH } else { 0 },
        output_size: output.size() as u32,
        ..Fields::default()
    }
}

/// An element of `size` bytes, repeated to fill 64 bits.
pub(crate) fn repeated(bits: u64, size: usize) -> u64 {
    bits * (u64::MAX / (u64::MAX >> (64 - 8 * size)))
}

fn unsigned(dtype: DType) -> &'static str {
    ["u8", "u16", "u32", "u64"][dtype.size().ilog2() as usize]
}
