//! One case, as plain data.

use std::fmt;

use argreduce_core::backend::{Capability, SampleSetting};
use argreduce_core::{ArgOptions, BinaryOp, DType, Direction, NanPolicy, ReduceOp, ReduceOptions, TieBreak};

use crate::array::Array;
use crate::oracle::{is_inexact, shard_words};
use crate::own::AnyOwn;

/// The families of operations, which a backend can have one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Arg,
    TopK,
    Reduce,
    Elementwise,
    Gather,
    Sample,
    Custom,
}

/// An operation, and the arguments to run it on.
pub(crate) struct Job {
    pub(crate) op: Op,
    pub(crate) call: Call,
    /// The inputs all have the same strides and shape, except that later ones may have fewer rows.
    pub(crate) rounds: Vec<Round>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Call {
    /// A method of the tensor, which makes its own outputs. Its indices are `i64`.
    Method,
    /// One plan and one workspace for every round.
    Plan,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Select(Select),
    Reduce(Reduction),
    Gather(Gather),
    Sample(Sample),
    Custom(Custom),
    Elementwise(BinaryOp),
}

/// Argmax, argmin and their relatives.
#[derive(Clone, Debug)]
pub(crate) struct Select {
    pub(crate) form: Form,
    pub(crate) over: Over,
    pub(crate) direction: Direction,
    pub(crate) tie: TieBreak,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    Index,
    Top(usize),
    /// The same elements in the order of their indices.
    Unsorted(usize),
    TopShard {
        k: usize,
        offset: u64,
    },
    /// An axis that starts at `offset` is cut at these indices, and the pieces' lists are merged on the device. Each merge takes
    /// two of the lists that are left, by their numbers, and adds its result as the last.
    TopShards {
        k: usize,
        offset: u64,
        cuts: Vec<usize>,
        merges: Vec<[usize; 2]>,
    },
    /// The input is the values of one top-k list, and the round has its indices and another list.
    Merge,
    Greedy,
    Packed {
        offset: u64,
    },
    /// The axis is cut at these indices, and the pieces' results are merged: packed, or as `Partial`s.
    Shards {
        cuts: Vec<usize>,
        packed: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Reduction {
    pub(crate) op: ReduceOp,
    pub(crate) correction: f64,
    pub(crate) summation: Summation,
    pub(crate) over: Over,
}

/// How a float sum or mean is asked for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Summation {
    Default,
    /// Any other operation may have this too, and must ignore it.
    Fast,
    /// The words of a shard's total.
    Words,
    /// The axis is cut at these indices, and the pieces' words are added up and rounded on the host.
    Shards(Vec<usize>),
}

/// `take_along_axis`, or `log_softmax_at`.
#[derive(Clone, Debug)]
pub(crate) struct Gather {
    pub(crate) log_softmax: bool,
    /// The indices of each slice.
    pub(crate) count: usize,
    pub(crate) over: Over,
}

/// A draw from each row.
#[derive(Clone, Debug)]
pub(crate) struct Sample {
    /// Whether it is a decode step, which pairs each token with the status word.
    pub(crate) has_status: bool,
    pub(crate) over: Over,
}

/// One setting of a draw.
#[derive(Clone)]
pub(crate) enum Setting {
    Scalar(u64),
    PerRow(Array),
}

/// A user's reduction.
#[derive(Clone, Debug)]
pub(crate) struct Custom {
    pub(crate) own: AnyOwn,
    pub(crate) over: Over,
}

/// The options that every reduction has.
#[derive(Clone, Debug)]
pub(crate) struct Over {
    /// `None` is all of them.
    pub(crate) axes: Option<Vec<isize>>,
    pub(crate) keepdim: bool,
    pub(crate) nan: NanPolicy,
    /// How many the one axis is cut into.
    pub(crate) segments: Option<usize>,
}

/// The arguments of one run.
#[derive(Clone)]
pub(crate) struct Round {
    pub(crate) input: Array,
    pub(crate) lengths: Option<Array>,
    /// Those of the segments.
    pub(crate) offsets: Option<Array>,
    /// Of `bool`, or of `u32` words.
    pub(crate) mask: Option<Array>,
    /// The right side of an elementwise operation, unless that is the scalar, or the values of a merge's second list.
    pub(crate) rhs: Option<Array>,
    /// Those of a gather, or of a merge's first list.
    pub(crate) indices: Option<Array>,
    pub(crate) rhs_indices: Option<Array>,
    /// Those of a draw, in the order of `SampleSetting::ALL`.
    pub(crate) settings: Vec<Setting>,
    /// A scalar right side, or the status word of a decode step.
    pub(crate) scalar: u64,
    /// Blank buffers for the result and, if they are wanted, the winners' values.
    pub(crate) outputs: Vec<Array>,
    /// Whether the input has the first round's elements, so that even an inexact result must have its bits.
    pub(crate) repeat: bool,
}

/// What a device made of a job.
pub(crate) struct Outcome {
    pub(crate) kernel: &'static str,
    /// Each round's outputs, in their whole buffers.
    pub(crate) rounds: Vec<Vec<Array>>,
}

impl Round {
    pub(crate) fn new(input: Array, outputs: Vec<Array>) -> Self {
        Self {
            input,
            lengths: None,
            offsets: None,
            mask: None,
            rhs: None,
            indices: None,
            rhs_indices: None,
            settings: Vec::new(),
            scalar: 0,
            outputs,
            repeat: false,
        }
    }
}

impl Op {
    /// Whether it is a decode step.
    pub(crate) fn has_status(&self) -> bool {
        matches!(
            self,
            Self::Select(Select { form: Form::Greedy, .. }) | Self::Sample(Sample { has_status: true, .. })
        )
    }
}

impl Over {
    /// For each axis, whether it is reduced.
    pub(crate) fn reduced(&self, rank: usize) -> Vec<bool> {
        let Some(axes) = &self.axes else { return vec![true; rank] };
        (0..rank as isize)
            .map(|axis| axes.contains(&axis) || axes.contains(&(axis - rank as isize)))
            .collect()
    }

    /// The reduced axis, where there is just one.
    pub(crate) fn axis(&self, rank: usize) -> usize {
        self.reduced(rank).iter().position(|&reduced| reduced).expect("an axis is reduced")
    }

    /// The number of elements in each slice of `shape`.
    pub(crate) fn len(&self, shape: &[usize]) -> usize {
        shape
            .iter()
            .zip(self.reduced(shape.len()))
            .map(|(&len, reduced)| if reduced { len } else { 1 })
            .product()
    }

    pub(crate) fn options(&self) -> ReduceOptions {
        let options = self.axes.as_ref().map_or_else(ReduceOptions::all, ReduceOptions::axes);
        options.keepdim(self.keepdim).nan(self.nan)
    }

    /// `shape` with another length for the one reduced axis.
    pub(crate) fn resized(&self, shape: &[usize], len: usize) -> Vec<usize> {
        let axis = self.axis(shape.len());
        [&shape[..axis], &[len], &shape[axis + 1..]].concat()
    }

    pub(crate) fn output_shape(&self, shape: &[usize]) -> Vec<usize> {
        let axes = shape.iter().zip(self.reduced(shape.len()));
        axes.filter_map(
            |(&len, reduced)| if reduced { self.segments.or(self.keepdim.then_some(1)) } else { Some(len) },
        )
        .collect()
    }
}

impl Select {
    pub(crate) fn options(&self) -> ArgOptions {
        let options = self.over.axes.as_ref().map_or_else(ArgOptions::all, ArgOptions::axes);
        options
            .keepdim(self.over.keepdim)
            .nan(self.over.nan)
            .tie(self.tie)
            .sorted(!matches!(self.form, Form::Unsorted(_)))
    }

    /// The length of the lists, if this is a top-k.
    pub(crate) fn k(&self, input: &[usize]) -> Option<usize> {
        match self.form {
            Form::Top(k) | Form::Unsorted(k) | Form::TopShard { k, .. } | Form::TopShards { k, .. } => {
                Some(k)
            }
            Form::Merge => Some(self.over.len(input)),
            Form::Index | Form::Greedy | Form::Packed { .. } | Form::Shards { .. } => None,
        }
    }

    /// The global index of the axis's first element.
    pub(crate) fn offset(&self) -> u64 {
        match self.form {
            Form::Packed { offset } | Form::TopShard { offset, .. } | Form::TopShards { offset, .. } => {
                offset
            }
            _ => 0,
        }
    }

    pub(crate) fn is_top_shard(&self) -> bool {
        matches!(self.form, Form::TopShard { .. } | Form::TopShards { .. })
    }

    pub(crate) fn is_packed(&self) -> bool {
        matches!(self.form, Form::Packed { .. } | Form::Shards { packed: true, .. })
    }

    /// The shapes of the indices and of the values.
    pub(crate) fn output_shapes(&self, input: &[usize]) -> [Vec<usize>; 2] {
        let shape =
            self.k(input).map_or_else(|| self.over.output_shape(input), |k| self.over.resized(input, k));
        let pair: &[usize] = if self.form == Form::Greedy { &[2] } else { &[] };
        [[&shape, pair].concat(), shape]
    }
}

impl Reduction {
    pub(crate) fn options(&self) -> ReduceOptions {
        self.over.options().correction(self.correction).fast(self.summation == Summation::Fast)
    }

    pub(crate) fn output_shape(&self, dtype: DType, input: &[usize]) -> Vec<usize> {
        let mut shape = self.over.output_shape(input);
        shape.extend(matches!(self.op, ReduceOp::MinMax | ReduceOp::MeanVar).then_some(2));
        shape.extend((self.summation == Summation::Words).then(|| shard_words(dtype)));
        shape
    }

    pub(crate) fn is_float_sum(&self, dtype: DType) -> bool {
        dtype.is_float() && matches!(self.op, ReduceOp::Sum | ReduceOp::Mean)
    }
}

impl Gather {
    /// As the caller names it.
    pub(crate) fn axis(&self) -> isize {
        self.over.axes.as_ref().expect("a gather names its axis")[0]
    }
}

impl Sample {
    /// The shape of the input without its axis.
    pub(crate) fn rows(&self, input: &[usize]) -> Vec<usize> {
        Over { keepdim: false, ..self.over.clone() }.output_shape(input)
    }
}

impl Job {
    pub(crate) fn input(&self) -> &Array {
        &self.rounds[0].input
    }

    pub(crate) fn output(&self) -> &Array {
        &self.rounds[0].outputs[0]
    }

    pub(crate) fn family(&self) -> Family {
        match &self.op {
            Op::Select(select) if select.k(self.input().shape()).is_some() => Family::TopK,
            Op::Select(_) => Family::Arg,
            Op::Reduce(_) => Family::Reduce,
            Op::Gather(_) => Family::Gather,
            Op::Sample(_) => Family::Sample,
            Op::Custom(_) => Family::Custom,
            Op::Elementwise(_) => Family::Elementwise,
        }
    }

    /// The operation with its options, and the types. It is the first line of a failure.
    pub(crate) fn summary(&self) -> String {
        format!(
            "{:?}, {} to {}, called as a {:?}",
            self.op,
            self.input().dtype,
            self.output().dtype,
            self.call
        )
    }

    /// The options that a backend may lack.
    pub(crate) fn capabilities(&self) -> Vec<Capability> {
        let select = if let Op::Select(select) = &self.op { Some(select) } else { None };
        let (round, mask) = (&self.rounds[0], self.rounds[0].mask.as_ref().map(|mask| mask.dtype));
        let mut ranges =
            self.rounds.iter().filter_map(|round| round.lengths.as_ref().or(round.offsets.as_ref()));
        let sum = match &self.op {
            Op::Reduce(reduction) if reduction.is_float_sum(round.input.dtype) => Some(&reduction.summation),
            _ => None,
        };
        let options = [
            (round.lengths.is_some(), Capability::Lengths),
            (mask == Some(DType::Bool), Capability::BoolMask),
            (mask == Some(DType::U32), Capability::BitMask),
            (round.offsets.is_some(), Capability::Segments),
            (
                select.is_none()
                    && self.family() != Family::Sample
                    && (mask.is_some() || round.lengths.is_some()),
                Capability::MaskedReduce,
            ),
            (ranges.any(|array| array.dtype != DType::U32), Capability::LengthTypes),
            (self.op.has_status(), Capability::Status),
            (select.is_some_and(Select::is_packed), Capability::Packed),
            (select.is_some_and(|select| matches!(select.form, Form::Unsorted(_))), Capability::Unsorted),
            (select.is_some_and(Select::is_top_shard), Capability::TopKShard),
            (sum.is_some() && !is_inexact(self), Capability::ExactSum),
            (matches!(sum, Some(Summation::Words | Summation::Shards(_))), Capability::SumShard),
            (matches!(self.op, Op::Gather(Gather { log_softmax: true, .. })), Capability::SplitLogSumExp),
        ];
        options.into_iter().filter_map(|(needed, capability)| needed.then_some(capability)).collect()
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        for (number, round) in self.rounds.iter().enumerate() {
            write!(f, "\nrun {number}:\n  input: {}", round.input)?;
            for (name, array) in [
                ("lengths", &round.lengths),
                ("offsets", &round.offsets),
                ("mask", &round.mask),
                ("indices", &round.indices),
                ("rhs", &round.rhs),
                ("rhs indices", &round.rhs_indices),
            ] {
                array.iter().try_for_each(|array| write!(f, "\n  {name}: {array}"))?;
            }
            for (which, setting) in SampleSetting::ALL.iter().zip(&round.settings) {
                match setting {
                    Setting::Scalar(bits) => write!(f, "\n  {which:?}: {bits:#x}")?,
                    Setting::PerRow(array) => write!(f, "\n  {which:?}: {array}")?,
                }
            }
            if round.scalar != 0 {
                write!(f, "\n  scalar: {:#x}", round.scalar)?;
            }
            round.outputs.iter().try_for_each(|output| write!(f, "\n  output: {output}"))?;
        }
        Ok(())
    }
}
