//! The options of the commands.

use std::path::{Path, PathBuf};

use argreduce::{BinaryOp, DType, NanPolicy, Norm, TieBreak};
use clap::{Args, ValueEnum};

use crate::input::NamedType;
use crate::output::Format;

pub(crate) const BACKENDS: [&str; 3] = ["cpu", "cuda", "wgpu"];

#[derive(Args)]
pub(crate) struct Pick {
    #[command(flatten)]
    pub(crate) source: Source,
    /// Which of several equal elements wins
    #[arg(long, default_value = "first")]
    pub(crate) tie: Tie,
    /// The type of the indices
    #[arg(long, default_value = "i64")]
    pub(crate) index: Index,
    /// Also write the winners' values
    #[arg(long, value_name = "OUT.npy")]
    pub(crate) values: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) target: Target,
}

#[derive(Args)]
pub(crate) struct Sample {
    #[command(flatten)]
    pub(crate) tensors: Tensors,
    /// The seed; one number has each row's number mixed in
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    pub(crate) seed: PathBuf,
    /// Which draw of its seed this is, such as the token's position
    #[arg(long, value_name = "N", default_value = "0", allow_hyphen_values = true)]
    pub(crate) step: PathBuf,
    /// What to divide the logits by; 0 gives the argmax
    #[arg(long, value_name = "T", default_value = "1", allow_hyphen_values = true)]
    pub(crate) temperature: PathBuf,
    /// Keep the tokens that have at least this share of the largest probability
    #[arg(long, value_name = "M", default_value = "0", allow_hyphen_values = true)]
    pub(crate) min_p: PathBuf,
    /// Keep so many of the best tokens; 0 keeps all
    #[arg(long, value_name = "K", default_value = "0", allow_hyphen_values = true)]
    pub(crate) top_k: PathBuf,
    /// Keep the fewest best tokens that have this share of the probability that is left
    #[arg(long, value_name = "P", default_value = "1", allow_hyphen_values = true)]
    pub(crate) top_p: PathBuf,
    /// Also write the tokens' log-probabilities, from before the temperature and the filters
    #[arg(long, value_name = "OUT.npy")]
    pub(crate) logprobs: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) kept: Kept,
    #[command(flatten)]
    pub(crate) target: Target,
}

#[derive(Args)]
pub(crate) struct Reduce {
    #[command(flatten)]
    pub(crate) source: Source,
    /// Give the mean of f16 or bf16 as f32
    #[arg(long)]
    pub(crate) widen: bool,
    #[command(flatten)]
    pub(crate) target: Target,
}

/// A sum or a mean.
#[derive(Args)]
pub(crate) struct Fast {
    /// Round floats at each addition, so that the last bits depend on the backend
    #[arg(long)]
    pub(crate) fast: bool,
}

/// A variance or a standard deviation.
#[derive(Args)]
pub(crate) struct Spread {
    #[command(flatten)]
    pub(crate) reduce: Reduce,
    /// What to take from the count: 0 for a population, 1 for a sample
    #[arg(long, value_name = "C", default_value_t = 0.0, allow_negative_numbers = true)]
    pub(crate) correction: f64,
}

/// A sum or a product.
#[derive(Args)]
pub(crate) struct Total {
    #[command(flatten)]
    pub(crate) reduce: Reduce,
    /// Let an integer result wrap around in the input's type or, with --widen, in 64 bits
    #[arg(long)]
    pub(crate) wrap: bool,
}

#[derive(Args)]
pub(crate) struct Map {
    /// The operation
    pub(crate) op: MapOp,
    /// The left side
    #[arg(value_name = "A.npy")]
    pub(crate) left: PathBuf,
    /// The right side: a file of the same type, or an integer that fits it; neg and bitnot have none
    #[arg(value_name = "B.npy|NUMBER", allow_negative_numbers = true)]
    pub(crate) right: Option<PathBuf>,
    /// The left side's tensor, in a file that has several
    #[arg(long, value_name = "NAME")]
    pub(crate) tensor: Option<String>,
    #[command(flatten)]
    pub(crate) target: Target,
}

#[derive(Args)]
pub(crate) struct Verify {
    /// The backend to test
    #[arg(long, default_value = "cpu", value_parser = BACKENDS)]
    pub(crate) backend: String,
    /// The random cases for each family of operations
    #[arg(long, value_name = "N", default_value_t = 2000)]
    pub(crate) cases: usize,
    /// The seed of the random cases
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub(crate) seed: u64,
    /// Skip the cases whose name, operation, options and types don't contain this text
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
}

#[derive(Args)]
pub(crate) struct Info {
    #[command(flatten)]
    pub(crate) tensors: Tensors,
    /// Add the min, max, mean and std of each tensor's finite elements, and count its NaNs, infinities and zeros
    #[arg(long)]
    pub(crate) stats: bool,
    #[command(flatten)]
    pub(crate) printing: Printing,
}

/// A file, and which of its tensors to read as what.
#[derive(Args)]
pub(crate) struct Tensors {
    /// A .npy, .npz or .safetensors file, the index.json of a sharded checkpoint, or - for standard input
    pub(crate) file: PathBuf,
    /// The tensor to read, from a file that has several
    #[arg(long, value_name = "NAME")]
    pub(crate) tensor: Option<String>,
    /// The type of elements that were saved without one, or as integers of its size
    #[arg(long, value_name = "TYPE")]
    pub(crate) dtype: Option<NamedType>,
}

#[derive(Args)]
pub(crate) struct Printing {
    /// How to print the result
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
}

/// What to reduce.
#[derive(Args)]
pub(crate) struct Source {
    #[command(flatten)]
    pub(crate) tensors: Tensors,
    /// The axes to reduce; negative ones count from the end [default: all, or for topk the last]
    #[arg(long, value_name = "A[,B..]", value_delimiter = ',', allow_hyphen_values = true)]
    pub(crate) axis: Vec<isize>,
    /// Keep the reduced axes, with length 1
    #[arg(long)]
    pub(crate) keepdim: bool,
    #[command(flatten)]
    pub(crate) kept: Kept,
    /// Cut the one axis at these ascending offsets, and give each segment a result; not for topk
    #[arg(long, value_name = "OFFSETS.npy", conflicts_with = "lengths")]
    pub(crate) segments: Option<PathBuf>,
}

impl Source {
    /// Every file that is read.
    pub(crate) fn files(&self) -> Vec<&Path> {
        [&*self.tensors.file].into_iter().chain(self.kept.files()).chain(self.segments.as_deref()).collect()
    }
}

/// Which elements count.
#[derive(Args)]
pub(crate) struct Kept {
    /// What NaNs do
    #[arg(long, default_value = "propagate")]
    pub(crate) nan: Nan,
    /// Keep only the elements where this array of bool, broadcast to the input, is true
    #[arg(long, value_name = "M.npy")]
    pub(crate) mask: Option<PathBuf>,
    /// Keep only so many elements of each row along the one axis
    #[arg(long, value_name = "L.npy")]
    pub(crate) lengths: Option<PathBuf>,
}

impl Kept {
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        [&self.mask, &self.lengths].into_iter().filter_map(Option::as_deref)
    }
}

/// Where the work is done, and where its result goes.
#[derive(Args)]
pub(crate) struct Target {
    /// Where to compute
    #[arg(long, default_value = "cpu", value_parser = BACKENDS)]
    pub(crate) backend: String,
    /// Write the result to this file instead of printing it
    #[arg(short, long, value_name = "OUT.npy", conflicts_with = "format")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) printing: Printing,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Nan {
    Propagate,
    Ignore,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Tie {
    First,
    Last,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Ord {
    #[value(name = "1")]
    One,
    #[value(name = "2")]
    Two,
    Inf,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Index {
    I64,
    I32,
    U32,
    U16,
    U8,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum MapOp {
    Add,
    Sub,
    Mul,
    FloorDivide,
    Remainder,
    Bitand,
    Bitor,
    Bitxor,
    Shl,
    Shr,
    Neg,
    Bitnot,
}

impl From<Nan> for NanPolicy {
    fn from(nan: Nan) -> Self {
        match nan {
            Nan::Propagate => Self::Propagate,
            Nan::Ignore => Self::Ignore,
        }
    }
}

impl From<Tie> for TieBreak {
    fn from(tie: Tie) -> Self {
        match tie {
            Tie::First => Self::First,
            Tie::Last => Self::Last,
        }
    }
}

impl From<Ord> for Norm {
    fn from(ord: Ord) -> Self {
        match ord {
            Ord::One => Self::One,
            Ord::Two => Self::Two,
            Ord::Inf => Self::Inf,
        }
    }
}

/// The cause of a usage error and any tip, without the usage that clap puts after them.
pub(crate) fn summary(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let cause = paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more"));
    cause.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("; ")
}

impl From<Index> for DType {
    fn from(index: Index) -> Self {
        match index {
            Index::I64 => Self::I64,
            Index::I32 => Self::I32,
            Index::U32 => Self::U32,
            Index::U16 => Self::U16,
            Index::U8 => Self::U8,
        }
    }
}

impl From<MapOp> for BinaryOp {
    /// `neg` and `bitnot` have a right side of all ones.
    fn from(op: MapOp) -> Self {
        match op {
            MapOp::Add => Self::Add,
            MapOp::Sub => Self::Sub,
            MapOp::Mul | MapOp::Neg => Self::Mul,
            MapOp::FloorDivide => Self::FloorDivide,
            MapOp::Remainder => Self::Remainder,
            MapOp::Bitand => Self::BitAnd,
            MapOp::Bitor => Self::BitOr,
            MapOp::Bitxor | MapOp::Bitnot => Self::BitXor,
            MapOp::Shl => Self::Shl,
            MapOp::Shr => Self::Shr,
        }
    }
}
