//! One case, as plain data.

use std::fmt;

use argreduce_core::backend::Capability;
use argreduce_core::{ArgOptions, BinaryOp, DType, Direction, NanPolicy, ReduceOp, ReduceOptions, TieBreak};

use crate::array::Array;

/// The families of operations, which a backend can have one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Arg,
    TopK,
    Reduce,
    Elementwise,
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
    /// The right side of an elementwise operation, unless that is the scalar.
    pub(crate) rhs: Option<Array>,
    /// A scalar right side, or the status word of a greedy step.
    pub(crate) scalar: u64,
    /// Blank buffers for the result and, if they are wanted, the winners' values.
    pub(crate) outputs: Vec<Array>,
    /// Whether the input has the first round's elements, so that even a float sum must have its bits.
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
        Self { input, lengths: None, offsets: None, mask: None, rhs: None, scalar: 0, outputs, repeat: false }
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

    fn output_shape(&self, shape: &[usize]) -> Vec<usize> {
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
        options.keepdim(self.over.keepdim).nan(self.over.nan).tie(self.tie)
    }

    pub(crate) fn is_packed(&self) -> bool {
        matches!(self.form, Form::Packed { .. } | Form::Shards { packed: true, .. })
    }

    /// The shapes of the indices and of the values.
    pub(crate) fn output_shapes(&self, input: &[usize]) -> [Vec<usize>; 2] {
        let mut shape = self.over.output_shape(input);
        if let Form::Top(k) = self.form {
            shape = input.to_vec();
            shape[self.over.axis(input.len())] = k;
        }
        let pair: &[usize] = if self.form == Form::Greedy { &[2] } else { &[] };
        [[&shape, pair].concat(), shape]
    }
}

impl Reduction {
    pub(crate) fn options(&self) -> ReduceOptions {
        let options = self.over.axes.as_ref().map_or_else(ReduceOptions::all, ReduceOptions::axes);
        options.keepdim(self.over.keepdim).nan(self.over.nan).correction(self.correction)
    }

    pub(crate) fn output_shape(&self, input: &[usize]) -> Vec<usize> {
        let mut shape = self.over.output_shape(input);
        shape.extend(matches!(self.op, ReduceOp::MinMax | ReduceOp::MeanVar).then_some(2));
        shape
    }

    /// Whether it adds or multiplies, and so rounds floats.
    pub(crate) fn accumulates(&self) -> bool {
        matches!(self.op, ReduceOp::Sum | ReduceOp::Prod | ReduceOp::Mean | ReduceOp::MeanVar)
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
        match self.op {
            Op::Select(Select { form: Form::Top(_), .. }) => Family::TopK,
            Op::Select(_) => Family::Arg,
            Op::Reduce(_) => Family::Reduce,
            Op::Elementwise(_) => Family::Elementwise,
        }
    }

    /// The options that a backend may lack.
    pub(crate) fn capabilities(&self) -> Vec<Capability> {
        let select = if let Op::Select(select) = &self.op { Some(select) } else { None };
        let (round, mask) = (&self.rounds[0], self.rounds[0].mask.as_ref().map(|mask| mask.dtype));
        let mut ranges =
            self.rounds.iter().filter_map(|round| round.lengths.as_ref().or(round.offsets.as_ref()));
        let options = [
            (round.lengths.is_some(), Capability::Lengths),
            (mask == Some(DType::Bool), Capability::BoolMask),
            (mask == Some(DType::U32), Capability::BitMask),
            (round.offsets.is_some(), Capability::Segments),
            (select.is_none() && (mask.is_some() || round.lengths.is_some()), Capability::MaskedReduce),
            (ranges.any(|array| array.dtype != DType::U32), Capability::LengthTypes),
            (select.is_some_and(|select| select.form == Form::Greedy), Capability::Status),
            (select.is_some_and(Select::is_packed), Capability::Packed),
        ];
        options.into_iter().filter_map(|(needed, capability)| needed.then_some(capability)).collect()
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}, called as a {:?}", self.op, self.call)?;
        for (number, round) in self.rounds.iter().enumerate() {
            write!(f, "\nrun {number}:\n  input: {}", round.input)?;
            for (name, array) in [
                ("lengths", &round.lengths),
                ("offsets", &round.offsets),
                ("mask", &round.mask),
                ("rhs", &round.rhs),
            ] {
                array.iter().try_for_each(|array| write!(f, "\n  {name}: {array}"))?;
            }
            if round.scalar != 0 {
                write!(f, "\n  scalar: {:#x}", round.scalar)?;
            }
            round.outputs.iter().try_for_each(|output| write!(f, "\n  output: {output}"))?;
        }
        Ok(())
    }
}
