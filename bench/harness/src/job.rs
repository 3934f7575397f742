//! A case as a plan of our public API, ready to run on any backend.

use argreduce_core::{Arguments, Backend, Dyn, Plan, Tensor, Workspace};

use crate::{Case, Data, Op, Result, check};

/// Copies of a case's data on a device. Cases with the same type, pattern and storage can share them.
pub struct Inputs<B: Backend> {
    copies: Vec<Tensor<Dyn, B>>,
    rhs: Option<Tensor<Dyn, B>>,
}

impl<B: Backend> Inputs<B> {
    /// Uploads `copies` copies of the input of `case`, and one of its right side.
    pub fn new(device: &B, case: &Case, data: &Data, rhs: Option<&Data>, copies: usize) -> Result<Self> {
        let upload = |data: &Data| Tensor::from_bytes_as(case.dtype, data.bytes(), &[case.storage], device);
        let copies = (0..copies).map(|_| upload(data)).collect::<argreduce_core::Result<_>>()?;
        Ok(Self { copies, rhs: rhs.map(upload).transpose()? })
    }

    /// Plans `case` on these inputs.
    pub fn job(&self, case: &Case) -> Result<Job<B>> {
        let view = |buffer: &Tensor<Dyn, B>| buffer.as_strided(case.layout.clone());
        let device = self.copies[0].device();
        let plan = Plan::new(device, case.dtype, &case.layout, &case.request())?;
        let blank = |dtype| Tensor::zeros_as(dtype, plan.output_shape(), device);
        Ok(Job {
            inputs: self.copies.iter().map(view).collect::<argreduce_core::Result<_>>()?,
            rhs: self.rhs.as_ref().map(view).transpose()?,
            output: blank(plan.output_dtype())?,
            values: matches!(case.op, Op::TopK(_)).then(|| blank(case.dtype)).transpose()?,
            workspace: plan.workspace()?,
            plan,
        })
    }
}

/// A case with its plan, its buffers and one or more copies of its input.
pub struct Job<B: Backend> {
    plan: Plan<B>,
    inputs: Vec<Tensor<Dyn, B>>,
    rhs: Option<Tensor<Dyn, B>>,
    output: Tensor<Dyn, B>,
    values: Option<Tensor<Dyn, B>>,
    workspace: Workspace<B>,
}

impl<B: Backend> Job<B> {
    /// Queues one run, on the copy `number` of the input, counted round.
    pub fn run(&mut self, number: usize) -> argreduce_core::Result<()> {
        let (mut output, mut values) =
            (self.output.view_mut()?, self.values.as_mut().map(Tensor::view_mut).transpose()?);
        let mut arguments = Arguments::new(&self.inputs[number % self.inputs.len()], &mut output);
        if let Some(values) = &mut values {
            arguments = arguments.values(values);
        }
        if let Some(rhs) = &self.rhs {
            arguments = arguments.rhs(rhs);
        }
        self.plan.run(arguments, &mut self.workspace)
    }

    /// Checks the answer of the last run.
    pub fn check(&self, case: &Case, data: &Data, rhs: Option<&Data>) -> Result<()> {
        // A large answer is read only where it is checked.
        let (flat, size) = (self.output.reshape(&[self.output.len()])?, self.output.dtype().size());
        let whole = if flat.len() <= 1 << 22 { flat.to_bytes()? } else { Vec::new() };
        let read =
            |index| flat.select(0, index).and_then(|one| one.to_bytes()).expect("the answer can be read");
        check(case, data, rhs, &|index| {
            let bytes =
                whole.get(index * size..(index + 1) * size).map_or_else(|| read(index), <[u8]>::to_vec);
            bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
        })
    }
}
