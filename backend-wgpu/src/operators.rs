//! Every operator, as a row of data. Shaders are composed from these rows, and the catalog is derived from them.

use std::fmt;
use std::hash::{Hash, Hasher};

use argreduce_core::backend::Norm::{Inf, One, Two};
use argreduce_core::backend::ReduceOp::{self, *};

use self::Inputs::{Bits, FloatBits, Floats, IntegerStatistics, Integers};

/// The text of the file of `shaders/` whose path is these pieces.
macro_rules! wgsl {
    ($($piece:literal),*) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $($piece,)* ".wgsl"))
    };
}
pub(crate) use wgsl;

/// The row of the file `shaders/operators/NAME.wgsl`, which may use some files of `shaders/numbers/`, or be the functions of
/// another operator's file.
macro_rules! row {
    ($name:literal $(+ $uses:literal)* $(in $adapter:literal)?, $inputs:expr, $serves:expr) => {
        Operator {
            name: $name,
            source: concat!($(wgsl!("numbers/", $uses),)* wgsl!("operators/", $name), $(wgsl!("operators/", $adapter))?),
            constants: "",
            inputs: $inputs,
            serves: $serves,
            family: Family::Reduction,
            accumulator_bytes: [16; 2],
            fits_nan_policy: false,
            may_not_end: false,
        }
    };
}

pub(crate) const OPERATORS: &[Operator] = &[
    ARG,
    row!("extremes" + "keys", Bits, &[Min, Max, Any, All]).with("const BOTH = false;"),
    row!("extremes" + "keys", Bits, &[MinMax]).with("const BOTH = true;"),
    row!("integer_sum", Integers, &[Sum, WrappingSum]),
    row!("integer_product" in "simple", Integers, &[Prod, WrappingProd]),
    row!("integer_moments" + "moments", IntegerStatistics, &[Mean, Var, Std, MeanVar]).bytes([32, 32]),
    row!("float_sum", Floats, &[Sum, Mean, Norm(One)]).fitting_nan_policy(),
    row!("float_product", Floats, &[Prod]).fitting_nan_policy(),
    row!("variance" + "units" + "moments", Floats, &[Var, Std, MeanVar]).bytes([32, 32]),
    row!("norm_two" + "units", Floats, &[Norm(Two)]),
    row!("norm_inf" in "simple", FloatBits, &[Norm(Inf)]),
    row!("logsumexp", Floats, &[LogSumExp]).bytes([16, 32]),
    row!("count_nonzero", Bits, &[CountNonzero]),
    PROVEN_SUM,
    EXACT_SUM,
    DRAW,
    TAKE,
    LOG_SOFTMAX_AT,
    BINARY,
    DIVISION,
];

// These are not chosen by the reduction alone.
pub(crate) const ARG: Operator = row!("arg" + "keys", Bits, &[]).of(Family::Arg);
pub(crate) const PROVEN_SUM: Operator =
    row!("proven_sum" + "quotient", Floats, &[]).bytes([32, 48]).fitting_nan_policy();
pub(crate) const EXACT_SUM: Operator = row!("exact_sum", FloatBits, &[]).bytes([80, 384]).of(Family::Digits);
pub(crate) const DRAW: Operator = row!("draw", FloatBits, &[]).of(Family::Sample);
pub(crate) const TAKE: Operator = row!("take", Bits, &[]).of(Family::Gather);
pub(crate) const LOG_SOFTMAX_AT: Operator = row!("log_softmax_at", Floats, &[]).of(Family::Gather);
pub(crate) const BINARY: Operator =
    row!("binary", Integers, &[]).with("const DIVIDES = false;").of(Family::Elementwise);
pub(crate) const DIVISION: Operator = BINARY.with("const DIVIDES = true;");

/// What a user's operator starts from. It is in no catalog.
pub(crate) const CUSTOM: Operator = row!("simple", Bits, &[]);

#[derive(Clone, Copy)]
pub(crate) struct Operator {
    pub(crate) name: &'static str,
    pub(crate) source: &'static str,
    /// WGSL that sets this row apart from others with the same source.
    pub(crate) constants: &'static str,
    pub(crate) inputs: Inputs,
    /// The reductions that it does of those inputs.
    pub(crate) serves: &'static [ReduceOp],
    pub(crate) family: Family,
    /// The size of its `Accumulator`, a multiple of 16: for elements of up to 32 bits, and for those of 64.
    pub(crate) accumulator_bytes: [u64; 2],
    /// Whether a large problem that ignores no NaN gets a shader of its own, without the test for one.
    pub(crate) fits_nan_policy: bool,
    /// Whether it has a loop of the user's, which nobody has shown to end.
    pub(crate) may_not_end: bool,
}

/// The element types that an operator takes, and what its shader is given for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inputs {
    /// Every type.
    Bits,
    /// Integers and bools.
    Integers,
    /// The same, with `floats.wgsl` and a `Real` of the output's type.
    IntegerStatistics,
    /// Floats, with `floats.wgsl`.
    FloatBits,
    /// The same, with a `Real` of f64 for f64, and else of f32.
    Floats,
}

/// The traversals that an operator runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    /// All those of a reduction.
    Reduction,
    /// Those and top-k's.
    Arg,
    /// Segments, and tiles that keep its accumulators in the workgroup's memory, since they are too large for registers.
    Digits,
    Sample,
    Gather,
    Elementwise,
}

impl Operator {
    const fn with(self, constants: &'static str) -> Self {
        Self { constants, ..self }
    }

    const fn bytes(self, accumulator_bytes: [u64; 2]) -> Self {
        Self { accumulator_bytes, ..self }
    }

    const fn of(self, family: Family) -> Self {
        Self { family, ..self }
    }

    const fn fitting_nan_policy(self) -> Self {
        Self { fits_nan_policy: true, ..self }
    }
}

impl Inputs {
    /// Whether they include the floats, or else the other types.
    pub(crate) fn include(self, floats: bool) -> bool {
        self == Bits || floats == matches!(self, FloatBits | Floats)
    }
}

impl PartialEq for Operator {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.constants) == (other.name, other.constants)
    }
}

impl Eq for Operator {}

impl Hash for Operator {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, self.constants).hash(state);
    }
}

impl fmt::Debug for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.constants.replace("const ", ",").replace([' ', ';'], ""))
    }
}
