//! The benchmark's cases, from `cases.tsv`.

use argreduce_core::{
    ArgOptions, BinaryOp, DType, Direction, Layout, NanPolicy, ReduceOp, ReduceOptions, Request,
};

use crate::{Data, Pattern};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// With `i64` indices and no values.
    Arg(Direction),
    /// The largest `k`, with `i64` indices and values.
    TopK(usize),
    /// With a result of the input's type.
    Reduce(ReduceOp),
    /// Of two tensors with the same shape.
    Binary(BinaryOp),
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
    /// The view that is reduced.
    pub layout: Layout,
    /// The elements in the buffer behind the view.
    pub storage: usize,
    pub axes: Vec<usize>,
    pub nan: NanPolicy,
    pub pattern: Pattern,
}

impl Case {
    pub fn arg_options(&self) -> ArgOptions {
        ArgOptions::axes(&self.axes).nan(self.nan)
    }

    pub fn reduce_options(&self) -> ReduceOptions {
        ReduceOptions::axes(&self.axes).nan(self.nan)
    }

    /// Our name for `op` with a result of the input's type, as the peers are asked for too.
    pub fn narrow(&self, op: ReduceOp) -> ReduceOp {
        if op == ReduceOp::Sum && self.dtype.is_integer() { ReduceOp::WrappingSum } else { op }
    }

    pub fn request(&self) -> Request {
        match self.op {
            Op::Arg(direction) => Request::arg(direction, self.arg_options()),
            Op::TopK(k) => Request::topk(k, Direction::Max, self.arg_options()),
            Op::Reduce(op) => Request::reduce(self.narrow(op), self.reduce_options()).output(self.dtype),
            Op::Binary(op) => Request::elementwise(op),
        }
    }

    /// The buffer behind the view.
    pub fn data(&self) -> Data {
        Data::new(self.dtype, self.storage, self.pattern, 1)
    }

    /// The right side of a binary operation.
    pub fn rhs(&self) -> Option<Data> {
        matches!(self.op, Op::Binary(_)).then(|| Data::new(self.dtype, self.storage, Pattern::Divisors, 2))
    }

    /// The elements in one slice.
    pub fn reduced_len(&self) -> usize {
        self.axes.iter().map(|&axis| self.layout.shape()[axis]).product()
    }

    /// The bytes that any implementation must read.
    pub fn input_bytes(&self) -> usize {
        self.layout.len() * self.dtype.size() * if matches!(self.op, Op::Binary(_)) { 2 } else { 1 }
    }

    /// The bytes that any implementation must write.
    pub fn output_bytes(&self) -> usize {
        let per_slice = match self.op {
            Op::Arg(_) => 8,
            Op::TopK(k) => k * (8 + self.dtype.size()),
            Op::Reduce(_) | Op::Binary(_) => self.dtype.size(),
        };
        self.layout.len() / self.reduced_len() * per_slice
    }
}

/// The cases of `cases.tsv`.
pub fn workloads(size: Size) -> Vec<Case> {
    let rows = include_str!("../../cases.tsv").lines().skip(1);
    rows.map(|row| parse(row, size).unwrap_or_else(|| panic!("cases.tsv has a bad row: {row}"))).collect()
}

fn parse(row: &str, size: Size) -> Option<Case> {
    let [name, op, dtype, gpu_shape, axes, view, cpu_shape, _why] = row.split('\t').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let numbers =
        |list: &str| list.split(',').map(|number| number.parse().ok()).collect::<Option<Vec<usize>>>();
    let op = match op {
        "argmax" => Op::Arg(Direction::Max),
        "sum" => Op::Reduce(ReduceOp::Sum),
        "max" => Op::Reduce(ReduceOp::Max),
        "add" => Op::Binary(BinaryOp::Add),
        "floor_divide" => Op::Binary(BinaryOp::FloorDivide),
        _ => Op::TopK(op.strip_prefix("topk")?.parse().ok()?),
    };
    let whole = Layout::contiguous(&numbers(if size == Size::Gpu { gpu_shape } else { cpu_shape })?).ok()?;
    let layout = match view {
        "-" => whole.clone(),
        "last" => whole.select(1, whole.shape()[1] - 1).ok()?,
        "transpose" => whole.transpose(0, 1).ok()?,
        _ => return None,
    };
    Some(Case {
        name: name.into(),
        op,
        dtype: *DType::ALL.iter().find(|known| known.name() == dtype)?,
        layout,
        storage: whole.len(),
        axes: if axes == "-" { Vec::new() } else { numbers(axes)? },
        nan: NanPolicy::Propagate,
        pattern: Pattern::Random,
    })
}
