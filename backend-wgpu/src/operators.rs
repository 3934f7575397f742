//! What a problem computes: which operator, and its constants.

use argreduce_core::backend::{Capability, Problem};
use argreduce_core::{BinaryOp, DType, Direction, Error, NanPolicy, ReduceOp, Result, TieBreak};
use wgpu::Features;

use crate::params::{Keying, Params, option, words};
use crate::shader::{Operator, Shader, Traversal};
use crate::tuning::{BURST, THREADS};

/// The tags of `arg.wgsl` that favour the lowest and the highest ordinal.
pub(crate) const TIE_FIRST: u32 = 0xffff;
const TIE_LAST: u32 = 0x8000;

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) operator: Operator,
    /// The size of an input element, in bytes.
    pub(crate) width: u64,
    bools: bool,
    /// The parameters that are the same in every dispatch.
    pub(crate) params: Params,
}

impl Operation {
    /// Whether a slice has two results: the least and the greatest, a mean and a variance, or a token and the status.
    pub(crate) fn gives_pairs(&self) -> bool {
        self.params.has(option::STATUS)
            || matches!(self.operator, Operator::Extremes { both: true } | Operator::MeanVar { .. })
    }

    fn new(operator: Operator, input: DType, output: DType) -> Self {
        let mut params = Params::new();
        params.output_size = output.size() as u32;
        params.sign = if input.is_signed_integer() { 1 << (8 * input.size().min(4) - 1) } else { 0 };
        params.infinity = words(input.infinity().unwrap_or(0) << (64 - 8 * input.size()))[1];
        Self { operator, width: input.size() as u64, bools: input == DType::Bool, params }
    }

    fn reducing(operator: Operator, problem: &Problem) -> Self {
        let mut operation = Self::new(operator, problem.dtype(), problem.output_dtype());
        for (capability, option) in CAPABILITIES {
            operation.params.set(option, problem.needs(capability));
        }
        operation
    }

    pub(crate) fn shader(&self, traversal: Traversal) -> Shader {
        Shader {
            operator: self.operator,
            traversal,
            width: self.width,
            bools: self.bools,
            threads: THREADS,
            burst: BURST,
        }
    }

    pub(crate) fn arg(problem: &Problem) -> Self {
        let mut operation = Self::reducing(Operator::Arg, problem);
        let (order, params) = (problem.order(), &mut operation.params);
        params.keying = keying(problem.dtype(), order.direction(), order.nan());
        params.tie = match order.tie() {
            TieBreak::First => TIE_FIRST,
            TieBreak::Last => TIE_LAST,
        };
        params.set(option::LAST, order.tie() == TieBreak::Last);
        params.scalar = words(order.direction().worst(problem.dtype()));
        params.shard_offset = problem.shard_offset() as u32;
        operation
    }

    pub(crate) fn reduce(op: ReduceOp, problem: &Problem, features: Features) -> Result<Self> {
        use ReduceOp::{All, Any, Max, Mean, MeanVar, Min, MinMax, Prod, Sum, WrappingProd, WrappingSum};
        let (dtype, nan) = (problem.dtype(), problem.nan());
        let float = Operator::Float { product: op == Prod, brain: dtype == DType::Bf16, may_skip: true };
        let operator = match op {
            Min | Max | MinMax | Any | All => Operator::Extremes { both: op == MinMax },
            Sum | Prod | Mean | MeanVar if dtype == DType::F64 && !features.contains(REAL64) => {
                return Err(Error::Unsupported(format!(
                    "{} of f64 needs the wgpu features SHADER_F64 and SHADER_INT64, which this device lacks",
                    problem.operation()
                )));
            }
            Sum | Prod if dtype.is_float() => float,
            Mean => float,
            MeanVar => Operator::MeanVar { brain: dtype == DType::Bf16 },
            Sum | WrappingSum => Operator::Integer { product: false },
            Prod | WrappingProd => Operator::Integer { product: true },
            _ => return Err(Error::Unsupported(problem.operation().to_string())),
        };
        let mut operation = Self::reducing(operator, problem);
        let params = &mut operation.params;
        params.keying =
            keying(dtype, if matches!(op, Max | Any) { Direction::Max } else { Direction::Min }, nan);
        params.second_keying = keying(dtype, Direction::Max, nan);
        if matches!(op, Any | All) {
            params.keying = magnitude_keying(dtype, op == All);
        }
        params.set(option::TRUTH, matches!(op, Any | All));
        params.set(option::MEAN, op == Mean);
        params.set(option::SKIP_NAN, nan == NanPolicy::Ignore);
        params.scalar = words(match op {
            MeanVar if dtype == DType::F64 => problem.correction().to_bits(),
            MeanVar => (problem.correction() as f32).to_bits().into(),
            _ => dtype.canonical_nan().unwrap_or(0),
        });
        Ok(operation)
    }

    pub(crate) fn binary(op: BinaryOp, dtype: DType) -> Self {
        let operator =
            Operator::Binary { divides: matches!(op, BinaryOp::FloorDivide | BinaryOp::Remainder) };
        let mut operation = Self::new(operator, dtype, dtype);
        // The numbers are the constants of `binary.wgsl`.
        operation.params.code = match op {
            BinaryOp::Add => 0,
            BinaryOp::Sub => 1,
            BinaryOp::Mul => 2,
            BinaryOp::BitAnd => 3,
            BinaryOp::BitOr => 4,
            BinaryOp::BitXor => 5,
            BinaryOp::Shl => 6,
            BinaryOp::Shr => 7,
            BinaryOp::FloorDivide => 8,
            BinaryOp::Remainder => 9,
        };
        operation
    }
}

const CAPABILITIES: [(Capability, u32); 5] = [
    (Capability::Lengths, option::LENGTHS),
    (Capability::BoolMask, option::BOOL_MASK),
    (Capability::BitMask, option::BIT_MASK),
    (Capability::Status, option::STATUS),
    (Capability::Packed, option::PACKED),
];

/// What `real64.wgsl` needs.
pub(crate) const REAL64: Features = Features::SHADER_F64.union(Features::SHADER_INT64);

/// The low and the high word of 64 bits filled with copies of an element.
fn repeated(dtype: DType, element: u64) -> [u32; 2] {
    words(element * (u64::MAX / ones(dtype)))
}

fn ones(dtype: DType) -> u64 {
    u64::MAX >> (64 - 8 * dtype.size())
}

/// The constants with which `keys.wgsl` computes [`Order::key`](argreduce_core::Order::key).
fn keying(dtype: DType, direction: Direction, nan: NanPolicy) -> Keying {
    let smallest = direction == Direction::Min;
    let nan_key = match nan {
        NanPolicy::Propagate => u32::MAX,
        NanPolicy::Ignore => 0,
    };
    let magnitude = ones(dtype) >> 1;
    let sign = if dtype.is_float() || dtype.is_signed_integer() { magnitude + 1 } else { 0 };
    // A float is negated, and an integer inverted.
    let reversal = if dtype.is_float() { sign } else { ones(dtype) };
    let [flip_low, flip] = repeated(dtype, if smallest { sign ^ reversal } else { sign });
    let [lowest_bits, _] = repeated(dtype, 1);
    Keying {
        flip,
        flip_low,
        smallest: lowest_bits * u32::from(smallest),
        signs: lowest_bits * u32::from(dtype.is_float()),
        nan_bias: repeated(dtype, dtype.infinity().map_or(0, |infinity| magnitude - infinity))[1],
        nan_key,
        keep: u32::MAX,
        keep_low: u32::MAX,
    }
}

/// Orders elements as unsigned integers, a float without its sign.
fn magnitude_keying(dtype: DType, smallest: bool) -> Keying {
    let flip = if smallest { u32::MAX } else { 0 };
    let [keep_low, keep] = repeated(dtype, ones(dtype) >> u32::from(dtype.is_float()));
    Keying { flip, flip_low: flip, keep, keep_low, ..Keying::default() }
}
