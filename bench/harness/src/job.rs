//! A case as a plan of our public API, ready to run on any backend.

use std::cell::RefCell;
use std::collections::HashMap;

use argreduce_core::{Arguments, Backend, DType, Dyn, Plan, Tensor, Workspace};
use argreduce_cpu::Cpu;

use crate::draws::{Drawn, Draws};
use crate::{Case, Data, Op, Result, Second, check};

/// The elements of an answer that are read back at a time. A large one is read only where it is checked.
const PAGE: usize = 1 << 12;

/// Copies of a case's data on a device. Cases with the same type, pattern and storage can share them.
pub struct Inputs<B: Backend> {
    pub data: Data,
    copies: Vec<Tensor<Dyn, B>>,
}

/// A second operand on the device.
enum Operand<B: Backend> {
    None,
    Rhs(Tensor<Dyn, B>),
    Bools(Tensor<bool, B>),
    Words(Tensor<u32, B>),
}

impl<B: Backend> Inputs<B> {
    /// Uploads `copies` copies of the input of `case`.
    pub fn new(device: &B, case: &Case, copies: usize) -> Result<Self> {
        let data = case.data();
        let upload = |_| Tensor::from_bytes_as(case.dtype, data.bytes(), &[case.storage], device);
        Ok(Self { copies: (0..copies).map(upload).collect::<argreduce_core::Result<_>>()?, data })
    }

    /// Plans `case` on `copies` of these inputs, for a device that has their memory.
    pub fn job(&self, case: &Case, copies: usize) -> Result<Job<B>> {
        let view = |buffer: &Tensor<Dyn, B>| buffer.as_strided(case.layout.clone());
        let (device, second_data) = (self.copies[0].device(), case.second());
        let plan = plan(device, case)?;
        let second = match (case.second_layout(), &second_data) {
            (Some((dtype, layout)), Some(data)) => {
                let (bytes, shape) = (data.bytes(), &[data.len()]);
                match (&case.second, dtype) {
                    (Second::Rhs(_), _) => {
                        Operand::Rhs(Tensor::from_bytes_as(dtype, bytes, shape, device)?.as_strided(layout)?)
                    }
                    (_, DType::Bool) => {
                        Operand::Bools(Tensor::from_bytes(bytes, shape, device)?.as_strided(layout)?)
                    }
                    _ => Operand::Words(Tensor::from_bytes(bytes, shape, device)?.as_strided(layout)?),
                }
            }
            _ => Operand::None,
        };
        let blank = |dtype| Tensor::zeros_as(dtype, plan.output_shape(), device);
        Ok(Job {
            case: case.clone(),
            inputs: self.copies.iter().take(copies).map(view).collect::<argreduce_core::Result<_>>()?,
            second,
            second_data,
            output: blank(plan.output_dtype())?,
            values: matches!(case.op, Op::TopK(_)).then(|| blank(case.dtype)).transpose()?,
            draws: case.draw().map(|draw| Draws::new(device, case.slices(), draw)).transpose()?,
            last_run: 0,
            workspace: plan.workspace()?,
            plan,
        })
    }
}

/// The plan of a case. Making it compiles its kernels.
pub fn plan<B: Backend>(device: &B, case: &Case) -> Result<Plan<B>> {
    Ok(Plan::new(device, case.dtype, case.masked_layout(), &case.request())?)
}

/// A case with its plan, its buffers and one or more copies of its input.
pub struct Job<B: Backend> {
    case: Case,
    pub plan: Plan<B>,
    inputs: Vec<Tensor<Dyn, B>>,
    second: Operand<B>,
    second_data: Option<Data>,
    output: Tensor<Dyn, B>,
    values: Option<Tensor<Dyn, B>>,
    draws: Option<Draws<B>>,
    last_run: usize,
    workspace: Workspace<B>,
}

impl<B: Backend> Job<B> {
    /// Queues one run, on the copy `number` of the input, counted round.
    pub fn run(&mut self, number: usize) -> argreduce_core::Result<()> {
        self.last_run = number;
        let input = &self.inputs[number % self.inputs.len()];
        if let Some(draws) = &mut self.draws {
            return draws.run(&self.plan, number, input, &mut self.output, &mut self.workspace);
        }
        let (mut output, mut values) =
            (self.output.view_mut()?, self.values.as_mut().map(Tensor::view_mut).transpose()?);
        let input = match (input.masked(), &self.second, &self.case.second) {
            (input, Operand::Bools(mask), _) => input.bools(mask),
            (input, Operand::Words(words), Second::Bits) => input.bits(words),
            (input, Operand::Words(lengths), Second::Lengths) => input.lengths(lengths),
            (input, Operand::Words(offsets), _) => input.segments(offsets),
            (input, ..) => input,
        };
        let mut arguments = Arguments::new(input, &mut output);
        if let Some(values) = &mut values {
            arguments = arguments.values(values);
        }
        if let Operand::Rhs(rhs) = &self.second {
            arguments = arguments.rhs(rhs);
        }
        self.plan.run(arguments, &mut self.workspace)
    }

    /// Checks the answer of the last run, whose input had `data`.
    pub fn check(&self, data: &Data) -> Result<()> {
        if self.draws.is_some() {
            return self.check_draws();
        }
        let (flat, size) = (self.output.reshape(&[self.output.len()])?, self.output.dtype().size());
        // The places of one slice's top-k can lie all over the output.
        let page = if matches!(self.case.op, Op::TopK(_)) { 16 * PAGE } else { PAGE };
        let pages = RefCell::new(HashMap::new());
        check(&self.case, data, self.second_data.as_ref(), &|index| {
            let (start, mut pages) = (index / page * page, pages.borrow_mut());
            let bytes = pages.entry(start).or_insert_with(|| {
                let read =
                    flat.slice(0, start..flat.len().min(start + page), 1).and_then(|page| page.to_bytes());
                read.expect("the answer can be read")
            });
            bytes[(index - start) * size..][..size].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
        })
    }

    /// Holds the last run to the same one on the CPU. That has its narrowest vectors, so it also checks the CPU's widest.
    fn check_draws(&self) -> Result<()> {
        let narrowest =
            Cpu::new().variants().into_iter().find(|(name, _)| name == "sse2" || name == "portable");
        let cpu = narrowest.map_or_else(Cpu::new, |(_, cpu)| cpu);
        let mut reference = Inputs::new(&cpu, &self.case, 1)?.job(&self.case, 1)?;
        reference.run(self.last_run)?;
        self.drawn()?.check(&self.case.name, &reference.drawn()?)
    }

    fn drawn(&self) -> Result<Drawn> {
        self.draws.as_ref().ok_or("the case draws nothing")?.read(&self.output)
    }
}
