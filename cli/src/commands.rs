//! The commands, and what each runs.

use argreduce::{Direction, ReduceOp};
use clap::Parser;

use crate::args::{Fast, Info, Map, Ord, Pick, Printing, Reduce, Sample, Spread, Total, Verify};
use crate::compute::{self, Settings, Top};
use crate::{Result, hardware, info, sample};

/// Reductions of .npy, .npz and .safetensors files, on CPU, CUDA or wgpu.
///
/// Answers have the same bits on all three, but for the last bits of float products, `--fast`, var, std, the 1- and 2-norms,
/// logsumexp, log-probabilities and means of integers.
#[derive(Parser)]
#[command(name = "argreduce", version)]
pub(crate) enum Command {
    /// List a file's tensors, with their types, shapes and statistics
    Info(Info),
    /// The index of the largest element
    Argmax(Pick),
    /// The index of the smallest element
    Argmin(Pick),
    /// The indices of the k largest elements along one axis, best first
    Topk {
        #[command(flatten)]
        pick: Pick,
        /// How many elements to pick
        #[arg(short, allow_negative_numbers = true)]
        k: usize,
        /// Pick the smallest instead
        #[arg(long)]
        smallest: bool,
        /// Give the same elements in the order of their indices
        #[arg(long)]
        unsorted: bool,
    },
    /// Draw a token from each row of logits, along the last axis
    ///
    /// Each setting is a number, or a .npy with a value for each row.
    Sample(Sample),
    /// The sum, as i64, u64, or at least f32
    Sum {
        #[command(flatten)]
        total: Total,
        #[command(flatten)]
        fast: Fast,
    },
    /// The product, as i64, u64, or at least f32
    Prod(Total),
    /// The mean; that of integers is an f64
    Mean {
        #[command(flatten)]
        reduce: Reduce,
        #[command(flatten)]
        fast: Fast,
    },
    /// The variance
    Var(Spread),
    /// The standard deviation
    Std(Spread),
    /// A norm of floats
    Norm {
        #[command(flatten)]
        reduce: Reduce,
        /// Which: the sum of the magnitudes, the root of the sum of the squares, or the greatest magnitude
        #[arg(long, default_value = "2")]
        ord: Ord,
    },
    /// The logarithm of the sum of the exponentials of floats
    Logsumexp(Reduce),
    /// How many elements differ from 0
    CountNonzero(Reduce),
    /// The smallest value
    Min(Reduce),
    /// The largest value
    Max(Reduce),
    /// Whether any element differs from 0
    Any(Reduce),
    /// Whether every element differs from 0
    All(Reduce),
    /// An elementwise operation on integers, with NumPy's broadcasting
    Map(Map),
    /// List each backend's devices
    Devices(Printing),
    /// Run the conformance suite on this machine
    Verify(Verify),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        let usual = Settings::default();
        let (op, reduce, settings) = match self {
            Self::Argmax(pick) => return compute::pick(&pick, Direction::Max, None),
            Self::Argmin(pick) => return compute::pick(&pick, Direction::Min, None),
            Self::Topk { pick, k, smallest, unsorted } => {
                let direction = if smallest { Direction::Min } else { Direction::Max };
                return compute::pick(&pick, direction, Some(Top { k, unsorted }));
            }
            Self::Sample(args) => return sample::sample(&args),
            Self::Map(map) => return compute::map(&map),
            Self::Info(args) => return info::info(&args),
            Self::Devices(printing) => return hardware::devices(printing.format),
            Self::Verify(verify) => return hardware::verify(&verify),

            Self::Sum { total: Total { reduce, wrap }, fast: Fast { fast } } => {
                (ReduceOp::Sum, reduce, Settings { wrap, fast, ..usual })
            }
            Self::Prod(Total { reduce, wrap }) => (ReduceOp::Prod, reduce, Settings { wrap, ..usual }),
            Self::Mean { reduce, fast: Fast { fast } } => {
                (ReduceOp::Mean, reduce, Settings { fast, ..usual })
            }
            Self::Var(Spread { reduce, correction }) => {
                (ReduceOp::Var, reduce, Settings { correction, ..usual })
            }
            Self::Std(Spread { reduce, correction }) => {
                (ReduceOp::Std, reduce, Settings { correction, ..usual })
            }
            Self::Norm { reduce, ord } => (ReduceOp::Norm(ord.into()), reduce, usual),
            Self::Logsumexp(reduce) => (ReduceOp::LogSumExp, reduce, usual),
            Self::CountNonzero(reduce) => (ReduceOp::CountNonzero, reduce, usual),
            Self::Min(reduce) => (ReduceOp::Min, reduce, usual),
            Self::Max(reduce) => (ReduceOp::Max, reduce, usual),
            Self::Any(reduce) => (ReduceOp::Any, reduce, usual),
            Self::All(reduce) => (ReduceOp::All, reduce, usual),
        };
        compute::reduce(&reduce, op, settings)
    }
}
