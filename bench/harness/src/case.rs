//! One thing to time: an operation on a view, and the bytes that it must move.

use argreduce_core::{
    ArgOptions, BinaryOp, DType, Direction, Layout, MaskedLayout, NanPolicy, Norm, ReduceOp, ReduceOptions,
    Reduction, Request,
};

use crate::walks::touched;
use crate::{Data, Draw, Pattern, sampling};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// With no values.
    Arg(Direction),
    /// The largest `k`, with their values.
    TopK(usize),
    Reduce(ReduceOp),
    Binary(BinaryOp),
    /// A decode step, which writes a token and a status for each row.
    Sample(Draw),
    /// The index of the largest magnitude, as a user's own reduction.
    Iamax,
}

/// The names of the operations that have no settings, in the tables of cases and in `operations.py`.
const NAMES: [(&str, Op); 16] = [
    ("argmax", Op::Arg(Direction::Max)),
    ("argmin", Op::Arg(Direction::Min)),
    ("iamax", Op::Iamax),
    ("sum", Op::Reduce(ReduceOp::Sum)),
    ("mean", Op::Reduce(ReduceOp::Mean)),
    ("max", Op::Reduce(ReduceOp::Max)),
    ("mean_var", Op::Reduce(ReduceOp::MeanVar)),
    ("var", Op::Reduce(ReduceOp::Var)),
    ("std", Op::Reduce(ReduceOp::Std)),
    ("norm1", Op::Reduce(ReduceOp::Norm(Norm::One))),
    ("norm2", Op::Reduce(ReduceOp::Norm(Norm::Two))),
    ("norm_inf", Op::Reduce(ReduceOp::Norm(Norm::Inf))),
    ("logsumexp", Op::Reduce(ReduceOp::LogSumExp)),
    ("count_nonzero", Op::Reduce(ReduceOp::CountNonzero)),
    ("add", Op::Binary(BinaryOp::Add)),
    ("floor_divide", Op::Binary(BinaryOp::FloorDivide)),
];

impl Op {
    pub(crate) fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|known| known.0 == name).map(|known| known.1)
    }

    pub(crate) fn name(self) -> &'static str {
        let with_settings = if let Self::Sample(_) = self { "sample" } else { "topk" };
        NAMES.iter().find(|known| known.1 == self).map_or(with_settings, |known| known.0)
    }
}

/// What a case reads besides its input. Each has a buffer of its own, which [`Case::second`] fills.
#[derive(Clone, Debug, PartialEq)]
pub enum Second {
    None,
    /// The right side of a binary operation, broadcast to the input's shape.
    Rhs(Layout),
    /// A mask that keeps a random half, broadcast to the input's shape.
    Bools(Layout),
    /// The same as packed bits, of the rows of a matrix.
    Bits,
    /// For each index of the first kept axis, a length from half of the reduced axis to all of it.
    Lengths,
    /// Offsets at random cuts, or else segments of length 1 and then one `giant`.
    Segments {
        count: usize,
        giant: bool,
    },
}

/// Which of a workload's two shapes to take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Gpu,
    Cpu,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub op: Op,
    pub dtype: DType,
    pub output: DType,
    /// The view that is reduced.
    pub layout: Layout,
    /// The elements in the buffer behind the view.
    pub storage: usize,
    pub axes: Vec<usize>,
    pub second: Second,
    pub nan: NanPolicy,
    pub pattern: Pattern,
    /// Of a top-k.
    pub sorted: bool,
    /// Of a float sum or mean.
    pub fast: bool,
    /// Of [`Op::Iamax`].
    pub own: Option<Reduction<f32, i64>>,
}

impl Case {
    /// On random data, with `i64` indices, a sum of the input's type, or any other result's default type.
    pub fn new(name: String, op: Op, dtype: DType, layout: Layout, axes: Vec<usize>) -> Self {
        let output = match op {
            Op::Arg(_) | Op::TopK(_) | Op::Iamax | Op::Reduce(ReduceOp::CountNonzero) => DType::I64,
            Op::Sample(_) => DType::U32,
            Op::Reduce(ReduceOp::Sum | ReduceOp::Max) | Op::Binary(_) => dtype,
            Op::Reduce(_) if !dtype.is_float() => DType::F64,
            Op::Reduce(ReduceOp::Mean) => dtype,
            Op::Reduce(_) => dtype.wide(),
        };
        let (storage, second) = (layout.span().end, Second::None);
        Self {
            name,
            op,
            dtype,
            output,
            layout,
            storage,
            axes,
            second,
            nan: NanPolicy::Propagate,
            pattern: Pattern::Random,
            sorted: true,
            fast: false,
            own: None,
        }
    }

    /// Its settings, if it samples.
    pub fn draw(&self) -> Option<Draw> {
        if let Op::Sample(draw) = self.op { Some(draw) } else { None }
    }

    pub fn is_float_sum(&self) -> bool {
        self.dtype.is_float() && matches!(self.op, Op::Reduce(ReduceOp::Sum | ReduceOp::Mean))
    }

    /// Whether it is a variance, a norm, a logsumexp, a count, or the mean of integers.
    pub fn is_statistic(&self) -> bool {
        matches!(self.op, Op::Reduce(op) if op != ReduceOp::Sum && op != ReduceOp::Max)
            && !self.is_float_sum()
    }

    /// The ways in which we are timed on this case, by the names that the results have.
    pub fn forms(&self) -> Vec<(&'static str, Self)> {
        let has_plain_sum = self.is_float_sum() && self.pattern == Pattern::Random;
        let fast = has_plain_sum.then(|| ("argreduce-fast", Self { fast: true, ..self.clone() }));
        let argmax = matches!(self.op, Op::Sample(_) | Op::Iamax).then(|| {
            ("argreduce-argmax", Self { op: Op::Arg(Direction::Max), output: DType::I64, ..self.clone() })
        });
        let logprobs = self.draw().into_iter().flat_map(|draw| sampling::with_logprobs(self, draw));
        [("argreduce", self.clone())].into_iter().chain(fast).chain(argmax).chain(logprobs).collect()
    }

    pub fn arg_options(&self) -> ArgOptions {
        ArgOptions::axes(&self.axes).nan(self.nan).sorted(self.sorted)
    }

    pub fn reduce_options(&self) -> ReduceOptions {
        ReduceOptions::axes(&self.axes).nan(self.nan).fast(self.fast)
    }

    /// Our name for `op` with the case's type of result, which the peers are asked for too.
    pub fn narrow(&self, op: ReduceOp) -> ReduceOp {
        if op == ReduceOp::Sum && self.dtype.is_integer() && self.output == self.dtype {
            ReduceOp::WrappingSum
        } else {
            op
        }
    }

    pub fn request(&self) -> Request {
        let request = match self.op {
            Op::Arg(direction) => Request::arg(direction, self.arg_options()),
            Op::TopK(k) => Request::topk(k, Direction::Max, self.arg_options()),
            Op::Reduce(op) => Request::reduce(self.narrow(op), self.reduce_options()),
            Op::Binary(op) => Request::elementwise(op),
            Op::Sample(draw) => {
                draw.logprobs.into_iter().fold(Request::sample_step(self.reduce_options()), Request::logprobs)
            }
            Op::Iamax => {
                Request::custom(self.own.as_ref().expect("it has its reduction"), self.reduce_options())
            }
        };
        request.output(self.output)
    }

    pub fn masked_layout(&self) -> MaskedLayout<'_> {
        match (&self.second, self.layout.masked()) {
            (Second::Bools(_), layout) => layout.bools(),
            (Second::Bits, layout) => layout.bits(),
            (Second::Lengths, layout) => layout.lengths(),
            (Second::Segments { count, .. }, layout) => layout.segments(*count),
            (Second::None | Second::Rhs(_), layout) => layout,
        }
    }

    /// The buffer behind the view.
    pub fn data(&self) -> Data {
        Data::new(self.dtype, self.storage, self.pattern, 1)
    }

    /// Whether [`data`](Self::data) is the same for both.
    pub fn shares_data(&self, other: &Self) -> bool {
        (self.dtype, self.storage, self.pattern) == (other.dtype, other.storage, other.pattern)
    }

    /// The type and the view of the second operand.
    pub fn second_layout(&self) -> Option<(DType, Layout)> {
        let contiguous = |shape: &[usize]| Layout::contiguous(shape).expect("it fits");
        let kept = || {
            (0..self.layout.rank())
                .filter(|axis| !self.axes.contains(axis))
                .map(|axis| self.layout.shape()[axis])
        };
        Some(match &self.second {
            Second::None => return None,
            Second::Rhs(layout) => (self.dtype, layout.clone()),
            Second::Bools(layout) => (DType::Bool, layout.clone()),
            Second::Bits => (DType::U32, contiguous(&[self.slices(), self.reduced_len().div_ceil(32)])),
            Second::Lengths => {
                let shape: Vec<_> =
                    kept().enumerate().map(|(axis, len)| if axis == 0 { len } else { 1 }).collect();
                (DType::U32, contiguous(&shape))
            }
            Second::Segments { count, .. } => (DType::U32, contiguous(&[count + 1])),
        })
    }

    /// The buffer behind the second operand.
    pub fn second(&self) -> Option<Data> {
        let ((dtype, layout), len) = (self.second_layout()?, self.reduced_len());
        let pattern = match self.second {
            Second::Rhs(_) => Pattern::Between(1, 1000),
            Second::Bools(_) => Pattern::Between(0, 1),
            Second::Lengths => Pattern::Between(len.div_ceil(2), len),
            Second::Segments { count, giant } => return Some(Data::offsets(count, len, giant)),
            Second::None | Second::Bits => Pattern::Random,
        };
        Some(Data::new(dtype, layout.span().end, pattern, 2))
    }

    /// The elements in one slice.
    pub fn reduced_len(&self) -> usize {
        self.axes.iter().map(|&axis| self.layout.shape()[axis]).product()
    }

    pub fn slices(&self) -> usize {
        self.layout.len() / self.reduced_len()
    }

    /// The segments of each slice.
    pub fn segments(&self) -> usize {
        if let Second::Segments { count, .. } = self.second { count } else { 1 }
    }

    /// The results of each segment in the output.
    pub fn results(&self) -> usize {
        match self.op {
            Op::TopK(k) => k,
            Op::Reduce(ReduceOp::MeanVar) | Op::Sample(_) => 2,
            _ => 1,
        }
    }

    /// Where a result of a slice or segment lies in the output. A top-k's places run along the reduced axis.
    pub fn place(&self, group: usize, result: usize) -> usize {
        let inner = self.interleaved();
        (group / inner * self.results() + result) * inner + group % inner
    }

    /// How many slices have their results side by side.
    pub fn interleaved(&self) -> usize {
        if let Op::TopK(_) = self.op { self.layout.shape()[self.axes[0] + 1..].iter().product() } else { 1 }
    }

    /// The bytes of the cache lines that the view touches, and of those that the second operand does.
    pub fn touched_bytes(&self) -> [usize; 2] {
        let second = self.second_layout().map_or(0, |(dtype, layout)| touched(&layout, dtype.size()));
        [touched(&self.layout, self.dtype.size()), second]
    }

    /// The bytes that the floor reads.
    pub fn input_bytes(&self) -> usize {
        self.touched_bytes().iter().sum()
    }

    /// The bytes that any implementation must write.
    pub fn output_bytes(&self) -> usize {
        let values = if matches!(self.op, Op::TopK(_)) { self.dtype.size() } else { 0 };
        self.slices() * self.segments() * self.results() * (self.output.size() + values)
    }

    /// The fields of the `Case` of `operations.py`, as those of a JSON object.
    pub fn json_fields(&self) -> String {
        let (op, sorted) = (self.op.name(), self.sorted);
        let k = if let Op::TopK(k) = self.op { k } else { 1 };
        let view = |dtype: DType, layout: &Layout| {
            let (shape, strides, offset) = (layout.shape(), layout.strides(), layout.offset());
            format!(
                r#"{{"dtype": "{dtype}", "shape": {shape:?}, "strides": {strides:?}, "offset": {offset}}}"#
            )
        };
        let kind = match self.second {
            Second::None => "none",
            Second::Rhs(_) => "rhs",
            Second::Bools(_) => "bools",
            Second::Bits => "bits",
            Second::Lengths => "lengths",
            Second::Segments { giant, .. } => {
                if giant {
                    "giant"
                } else {
                    "segments"
                }
            }
        };
        let (input, output, axes) = (view(self.dtype, &self.layout), self.output, &self.axes);
        let second = self.second_layout().map_or("null".into(), |(dtype, layout)| view(dtype, &layout));
        let draw = self.draw().map_or("null".into(), |Draw { temperature, top_k, top_p, .. }| {
            format!(r#"{{"temperature": {temperature:?}, "top_k": {top_k}, "top_p": {top_p:?}}}"#)
        });
        format!(
            r#""op": "{op}", "k": {k}, "sorted": {sorted}, "input": {input}, "output": "{output}", "axes": {axes:?}, "kind": "{kind}", "second": {second}, "draw": {draw}"#
        )
    }
}
