//! A framework's own arrays, whose element type is known only at run time, reduced with no copy:
//! `cargo run --example framework`.

use argreduce::{
    Arguments, DType, Device, Direction, Layout, Plan, ReduceOp, Request, Result, View, ViewMut,
};

/// The framework's array. Its buffer is made of words so that it is aligned for any type.
struct Array {
    dtype: DType,
    layout: Layout,
    buffer: Vec<u64>,
}

impl Array {
    fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        Ok(Self { dtype, buffer: vec![0; (layout.len() * dtype.size()).div_ceil(8)], layout })
    }

    /// Any reduction of any type. A framework that repeats a call would keep its plan and workspace.
    fn reduce(&self, request: &Request) -> Result<Self> {
        let plan = Plan::new(&Device::cpu(), self.dtype, &self.layout, request)?;
        let mut result = Self::zeros(plan.output_dtype(), plan.output_shape())?;

        let input = View::from_bytes_as(self.dtype, bytemuck::cast_slice(&self.buffer), self.layout.clone())?;
        let bytes = bytemuck::cast_slice_mut(&mut result.buffer);
        let mut output = ViewMut::from_bytes_as(result.dtype, bytes, result.layout.clone())?;
        plan.run(Arguments::new(&input, &mut output), &mut plan.workspace()?)?;
        Ok(result)
    }
}

fn main() -> Result<()> {
    let mut image = Array::zeros(DType::U8, &[2, 4])?;
    image.buffer = vec![u64::from_ne_bytes([200, 250, 100, 0, 1, 2, 9, 3])];

    let sums = image.reduce(&Request::reduce(ReduceOp::Sum, -1))?;
    let peaks = image.reduce(&Request::arg(Direction::Max, -1))?;
    println!("sums {:?} as {}, peaks at {:?}", sums.buffer, sums.dtype, peaks.buffer);
    assert_eq!((sums.dtype, sums.buffer, peaks.buffer), (DType::U64, vec![550, 15], vec![1, 2]));
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
