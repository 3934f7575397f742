//! From a problem to the operator that a kernel is built on, and that operator's run-time constants.

use argreduce_core::backend::{Capability, Operation, Problem};
use argreduce_core::{BinaryOp, DType, Direction, Error, NanPolicy, Norm, ReduceOp, Result, TieBreak};

use crate::archive::Module;
use crate::choose::Traversal;
use crate::custom::Functor;
use crate::driver::Driver;
use crate::params::{Fields, flag};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operator<'a> {
    /// A kernel is named by its traversal, this, and `element`.
    pub(crate) name: &'static str,
    pub(crate) element: &'static str,
    pub(crate) constants: Fields,
    /// The source of a user's operator, which has no kernels in the archive.
    pub(crate) custom: Option<Functor<'a>>,
}

impl<'a> Operator<'a> {
    /// With `long`, an index has 64 bits of its own.
    pub(crate) fn of(problem: &'a Problem, long: bool) -> Result<Self> {
        let mut operator = match problem.operation() {
            Operation::Arg | Operation::TopK { .. } | Operation::MergeTopK => Self::arg(problem, long)?,
            Operation::Reduce(op) => Self::reduce(op, problem),
            Operation::Custom => Self::custom(problem)?,
            Operation::Sample => Self::new(
                "draw",
                problem.dtype().name(),
                constants(problem.dtype(), problem.output_dtype(), problem.nan()),
            ),
            Operation::Take { .. } => Self::gather("take", unsigned(problem.dtype()), problem),
            Operation::LogSoftmaxAt { .. } => Self::gather("logsoftmaxat", problem.dtype().name(), problem),
            Operation::Elementwise(op) => Self::elementwise(op, problem),
        };
        for (capability, flag) in [
            (Capability::BitMask, flag::BIT_MASK),
            (Capability::Packed, flag::PACKED),
            (Capability::Unsorted, flag::UNSORTED),
        ] {
            operator.constants.flags |= if problem.needs(capability) { flag } else { 0 };
        }
        Ok(operator)
    }

    fn new(name: &'static str, element: &'static str, constants: Fields) -> Self {
        Self { name, element, constants, custom: None }
    }

    fn custom(problem: &'a Problem) -> Result<Self> {
        let functor = Functor::of(problem)?;
        let [flip, tie, infinity, scalar] = functor.constants();
        let output_size = problem.output_dtype().size() as u32;
        let constants = Fields { flip, tie, infinity, scalar, output_size, ..Fields::default() };
        Ok(Self { custom: Some(functor), ..Self::new("custom", problem.dtype().name(), constants) })
    }

    /// The size of its `Accumulator`, if it has tiles. Any other needs no size to choose a launch.
    pub(crate) fn accumulator_bytes(&self, driver: &Driver) -> Result<usize> {
        match self.custom {
            Some(functor) => functor.state_bytes(driver),
            None => Ok(self.archived(Traversal::Tiles, "sm75").map_or(0, |module| module.accumulator)),
        }
    }

    pub(crate) fn archived(&self, traversal: Traversal, architecture: &str) -> Result<&'static Module> {
        Module::find(&[traversal.module(), self.name, self.element, architecture])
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
        let integer = ["i8", "i16", "i32", "i64"][dtype.size().ilog2() as usize];
        let element = if dtype.is_float() || dtype == DType::Bool { dtype.name() } else { integer };
        Ok(Self::new(if long { "longarg" } else { "arg" }, element, constants))
    }

    fn reduce(reduction: ReduceOp, problem: &Problem) -> Self {
        use ReduceOp::*;
        let (dtype, is_float) = (problem.dtype(), problem.dtype().is_float());
        let mut constants = constants(dtype, problem.output_dtype(), problem.nan());
        // An operator is built for each type of float, or for each width. Its `scalar` is the bits of an element that count, or
        // a correction.
        let (format, width, correction) = (dtype.name(), unsigned(dtype), problem.correction().to_bits());
        let (all, magnitude) = (!0, if is_float { !constants.flip } else { !0 });
        let (name, element, scalar) = match reduction {
            Sum | Mean if problem.needs(Capability::ExactSum) => ("exactsum", format, all),
            Sum | Mean if is_float => ("floatsum", format, all),
            Prod if is_float => ("floatproduct", format, all),
            Var | Std | MeanVar if is_float => ("meanvar", format, correction),
            Sum | WrappingSum => ("integersum", width, all),
            Prod | WrappingProd => ("integerproduct", width, all),
            Mean | Var | Std | MeanVar => ("integermoments", width, correction),
            Norm(self::Norm::One) => ("floatsum", format, magnitude),
            Norm(self::Norm::Two) => ("norm2", format, all),
            Norm(self::Norm::Inf) => ("norminf", width, all),
            LogSumExp => ("logsumexp", format, all),
            CountNonzero => ("countnonzero", width, magnitude),
            Min | Max | MinMax => ("extremes", width, all),
            Any | All => ("extremes", width, magnitude),
        };
        // The numbers are `ReduceOp` of kernels/operators/operator.cuh.
        constants.op = match reduction {
            Mean => 1,
            Min | All => 2,
            Max | Any => 3,
            MinMax => 4,
            Var => 5,
            Std => 6,
            MeanVar => 7,
            _ if problem.needs(Capability::SplitLogSumExp) => 8,
            _ if problem.needs(Capability::SumShard) => 9,
            _ => 0,
        };
        if matches!(reduction, Any | All) {
            (constants.flip, constants.infinity) = (0, 0);
            constants.flags |= flag::TRUTH;
        }
        Self::new(name, element, Fields { scalar, ..constants })
    }

    /// Its `scalar` is what an index that is out of range gives.
    fn gather(name: &'static str, element: &'static str, problem: &Problem) -> Self {
        let output = problem.output_dtype();
        let scalar = output.canonical_nan().unwrap_or(if output == DType::Bool { 0 } else { !0 });
        Self::new(name, element, Fields { scalar, ..constants(problem.dtype(), output, problem.nan()) })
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
        Self::new("binary", unsigned(problem.dtype()), constants)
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
