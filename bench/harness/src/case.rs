//! One thing to time: an operation on a view, and the bytes that it must move.

use argreduce_core::{
    ArgOptions, BinaryOp, DType, Direction, Layout, MaskedLayout, NanPolicy, ReduceOp, ReduceOptions, Request,
};

use crate::{Data, Pattern};

/// The bytes of a cache line, which is the least that memory delivers.
const LINE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// With no values.
    Arg(Direction),
    /// The largest `k`, with their values.
    TopK(usize),
    Reduce(ReduceOp),
    Binary(BinaryOp),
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
}

impl Case {
    /// On random data, with `i64` indices or a result of the input's type.
    pub fn new(name: String, op: Op, dtype: DType, layout: Layout, axes: Vec<usize>) -> Self {
        let output = match op {
            Op::Arg(_) | Op::TopK(_) => DType::I64,
            Op::Reduce(ReduceOp::MeanVar) => dtype.wide(),
            Op::Reduce(_) | Op::Binary(_) => dtype,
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
        }
    }

    pub fn arg_options(&self) -> ArgOptions {
        ArgOptions::axes(&self.axes).nan(self.nan)
    }

    pub fn reduce_options(&self) -> ReduceOptions {
        ReduceOptions::axes(&self.axes).nan(self.nan)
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
            Op::Reduce(ReduceOp::MeanVar) => 2,
            _ => 1,
        }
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
        let (op, k) = match self.op {
            Op::Arg(direction) => (if direction == Direction::Max { "argmax" } else { "argmin" }.into(), 1),
            Op::TopK(k) => ("topk".into(), k),
            Op::Reduce(op) => (format!("{op:?}").to_lowercase(), 1),
            Op::Binary(op) => (format!("{op:?}").to_lowercase(), 1),
        };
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
        format!(
            r#""op": "{op}", "k": {k}, "input": {input}, "output": "{output}", "axes": {axes:?}, "kind": "{kind}", "second": {second}"#
        )
    }
}

/// The bytes of the cache lines that a view touches. Where its runs start anywhere in a line, that is on average.
fn touched(layout: &Layout, size: usize) -> usize {
    let each =
        layout.strides().iter().zip(layout.shape()).map(|(stride, &len)| (stride.unsigned_abs() * size, len));
    let mut dims: Vec<_> = each.filter(|&(stride, len)| stride > 0 && len > 1).collect();
    dims.sort_unstable();
    // Dimensions whose gaps hold no whole line make one run.
    let (mut run, mut outer) = (size, &dims[..]);
    while let [(stride, len), rest @ ..] = outer
        && *stride < run + LINE
    {
        (run, outer) = (run + stride * (len - 1), rest);
    }
    let each = match outer.iter().all(|(stride, _)| stride.is_multiple_of(LINE)) {
        true => (layout.span().start * size % LINE + run).next_multiple_of(LINE),
        false => run + LINE - size,
    };
    (each * outer.iter().map(|(_, len)| len).product::<usize>()).min(layout.span().len() * size)
}
