//! What a problem computes: which operator, and its constants.

use argreduce_core::backend::{Capability, Problem};
use argreduce_core::{BinaryOp, DType, Direction, Error, NanPolicy, ReduceOp, Result, TieBreak};
use wgpu::Features;

use crate::custom;
use crate::operators::{self, Inputs, OPERATORS, Operator};
use crate::params::{Keying, Params, option, words};
use crate::shader::{Element, Shader};
use crate::traversal::Traversal;

/// The tags of `arg.wgsl` that favour the lowest and the highest ordinal.
pub(crate) const TIE_FIRST: u32 = 0xffff;
const TIE_LAST: u32 = 0x8000;

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) operator: &'static Operator,
    pub(crate) element: Element,
    /// The parameters that are the same in every dispatch.
    pub(crate) params: Params,
}

impl Operation {
    fn new(operator: &'static Operator, input: DType, output: DType) -> Self {
        let mut params = Params::new();
        params.output_size = output.size() as u32;
        params.sign = sign_bit(input);
        params.infinity = words(input.infinity().unwrap_or(0) << (64 - 8 * input.size()))[1];
        params.fraction_bits = output.infinity().map_or(0, u64::trailing_zeros);
        Self { operator, element: Element::new(operator.inputs, input, output), params }
    }

    pub(crate) fn reducing(operator: &'static Operator, problem: &Problem) -> Self {
        let mut operation = Self::new(operator, problem.dtype(), problem.output_dtype());
        for (capability, option) in CAPABILITIES {
            operation.params.set(option, problem.needs(capability));
        }
        operation.params.set(option::SKIP_NAN, problem.nan() == NanPolicy::Ignore);
        operation
    }

    pub(crate) fn shader(&self, traversal: Traversal) -> Shader {
        Shader::new(self.operator, traversal, self.element)
    }

    /// The size of an input element, in bytes.
    pub(crate) fn width(&self) -> u64 {
        self.element.width
    }

    /// Refuses an operation that needs arithmetic on f64, if the device has none.
    pub(crate) fn check(&self, problem: &Problem, features: Features) -> Result<()> {
        if !self.element.real64 || features.contains(REAL64) {
            return Ok(());
        }
        let (operation, dtype) = (problem.operation(), problem.dtype());
        let advice = if self.operator.inputs == Inputs::Floats { "" } else { "; ask for an f32 result" };
        Err(Error::Unsupported(format!(
            "{operation} of {dtype} needs the wgpu features SHADER_F64 and SHADER_INT64, which this device lacks{advice}"
        )))
    }

    /// Argmax, argmin, a top-k or a merge of top-ks.
    pub(crate) fn arg(problem: &Problem) -> Self {
        let mut operation = Self::reducing(&operators::ARG, problem);
        let (order, params) = (problem.order(), &mut operation.params);
        params.keying = keying(problem.dtype(), order.direction(), order.nan());
        params.tie = match order.tie() {
            TieBreak::First => TIE_FIRST,
            TieBreak::Last => TIE_LAST,
        };
        params.set(option::LAST, order.tie() == TieBreak::Last);
        params.scalar = words(order.direction().worst(problem.dtype()));
        params.shard_offset = words(problem.shard_offset());
        operation
    }

    /// The operator that the table has for a reduction, if any.
    pub(crate) fn serving(op: ReduceOp, dtype: DType) -> Option<&'static Operator> {
        OPERATORS.iter().find(|row| row.serves.contains(&op) && row.inputs.include(dtype.is_float()))
    }

    pub(crate) fn reduce(operator: &'static Operator, op: ReduceOp, problem: &Problem) -> Self {
        use ReduceOp::{All, Any, Max, Mean, MeanVar, Norm, Std, Var};
        let (dtype, nan) = (problem.dtype(), problem.nan());
        let mut operation = Self::reducing(operator, problem);
        let params = &mut operation.params;
        params.keying = match op {
            Any | All | Norm(_) => magnitude_keying(dtype, op == All),
            _ => keying(dtype, if op == Max { Direction::Max } else { Direction::Min }, nan),
        };
        params.second_keying = keying(dtype, Direction::Max, nan);
        params.set(option::TRUTH, matches!(op, Any | All));
        params.set(option::MEAN, matches!(op, Mean | MeanVar));
        params.set(option::VARIANCE, matches!(op, Var | Std | MeanVar));
        params.set(option::ROOT, op == Std);
        params.scalar = words(dtype.canonical_nan().unwrap_or(0));
        if params.has(option::VARIANCE) {
            params.correction = problem.correction().ceil() as u32;
            let rest = (f64::from(params.correction) - problem.correction()).max(0.0);
            params.scalar =
                words(if operation.element.real64 { rest.to_bits() } else { (rest as f32).to_bits().into() });
        }
        operation
    }

    /// A user's reduction.
    pub(crate) fn custom(problem: &Problem, features: Features) -> Result<Self> {
        let custom = problem.custom().expect("the operation is a user's");
        let (operator, real64) = custom::operator(custom, problem.rounds())?;
        if real64 && !features.contains(REAL64) {
            return Err(Error::Unsupported(format!(
                "the 64-bit types of {custom} need the wgpu features SHADER_F64 and SHADER_INT64, which this device lacks"
            )));
        }
        let mut operation = Self::reducing(operator, problem);
        (operation.element.real64, operation.params.constants) = (real64, custom.constants());
        Ok(operation)
    }

    pub(crate) fn gather(operator: &'static Operator, problem: &Problem) -> Self {
        let (mut operation, output) = (Self::reducing(operator, problem), problem.output_dtype());
        let missing = if output == DType::Bool { 0 } else { output.canonical_nan().unwrap_or(u64::MAX) };
        operation.params.scalar = words(missing);
        operation
    }

    pub(crate) fn binary(op: BinaryOp, dtype: DType) -> Self {
        let divides = matches!(op, BinaryOp::FloorDivide | BinaryOp::Remainder);
        let operator = if divides { &operators::DIVISION } else { &operators::BINARY };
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

const CAPABILITIES: [(Capability, u32); 7] = [
    (Capability::Lengths, option::LENGTHS),
    (Capability::BoolMask, option::BOOL_MASK),
    (Capability::BitMask, option::BIT_MASK),
    (Capability::Status, option::STATUS),
    (Capability::Packed, option::PACKED),
    (Capability::SplitLogSumExp, option::APART),
    (Capability::SumShard, option::SUM_SHARD),
];

/// What `real64.wgsl` needs.
pub(crate) const REAL64: Features = Features::SHADER_F64.union(Features::SHADER_INT64);

/// The sign bit of a signed integer, in its top word, and else 0.
pub(crate) fn sign_bit(dtype: DType) -> u32 {
    u32::from(dtype.is_signed_integer()) << (8 * dtype.size().min(4) - 1)
}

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
