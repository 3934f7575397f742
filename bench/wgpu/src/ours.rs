//! A case as a plan, run on views of wgpu buffers and recorded into the clock's encoder.

use argreduce_core::{
    ArgPlan, DType, Direction, Element, ElementwisePlan, Integer, Layout, Plan, ReducePlan, Tensor,
    TensorView, TensorViewMut, Workspace, bf16, f16,
};
use argreduce_wgpu::{Wgpu, wgpu};
use harness::{Case, Data, Op, Pattern, Result, check};

use crate::clock::Clock;
use crate::inputs::{Bytes, upload};

/// What every case runs with.
pub struct Bench<'a> {
    pub gpu: &'a Wgpu,
    pub clock: &'a Clock,
    /// Room for the largest result, on the device and on the host.
    pub output: &'a Bytes,
    pub mapped: &'a wgpu::Buffer,
}

/// The fewest elements in a slice whose check is put off.
const LONG: usize = 200;

/// Calls a generic method with the element type that a [`DType`] names.
macro_rules! typed {
    ($dtype:expr, [$($name:ident $type:ty),*], $bench:ident.$method:ident $arguments:tt) => {
        match $dtype {
            $(DType::$name => $bench.$method::<$type> $arguments,)*
            other => Err(format!("the benchmark has no such case of {other}").into()),
        }
    };
}

impl Bench<'_> {
    /// Compiles the shaders of a reduction, which several threads can do at once.
    pub fn compile(&self, case: &Case) -> Result<()> {
        typed!(case.dtype, [F16 f16, Bf16 bf16, F32 f32, F64 f64, I8 i8, I32 i32, I64 i64], self.plan(case))
    }

    fn plan<T: Element>(&self, case: &Case) -> Result<()> {
        let (gpu, layout, options) = (self.gpu, &case.layout, case.arg_options());
        match case.op {
            Op::Arg(direction) => drop(ArgPlan::<T, i64, _>::new(gpu, layout, direction, options)?),
            Op::TopK(k) => drop(ArgPlan::<T, i64, _>::topk(gpu, layout, k, Direction::Max, options)?),
            Op::Reduce(op) => {
                drop(ReducePlan::<T, T, _>::new(gpu, layout, case.narrow(op), case.reduce_options())?)
            }
            Op::Binary(_) => {}
        }
        Ok(())
    }

    /// The microseconds of one run, whose answer is then checked. Long slices take long to check, so their small
    /// answer is returned instead, for the caller to check beside others.
    pub fn time(&self, case: &Case, data: &Data, inputs: &[Bytes]) -> Result<(f64, Option<Vec<u8>>)> {
        let rhs = case.rhs();
        let time = match &rhs {
            Some(rhs) => typed!(case.dtype, [I32 i32, I64 i64], self.binary(case, inputs, rhs)),
            None => {
                typed!(case.dtype, [F16 f16, Bf16 bf16, F32 f32, F64 f64, I8 i8, I32 i32, I64 i64], self.reduction(case, inputs))
            }
        }?;
        let unchecked = self.with_answer(case, |answer| {
            if case.reduced_len() >= LONG {
                return Ok(Some(answer.to_vec()));
            }
            check(case, data, rhs.as_ref(), &elements(case, answer)).map(|()| None)
        })?;
        Ok((time, unchecked))
    }

    /// The same with `u32` indices, as burn writes them, for an argmax of slices so short that its output counts.
    pub fn time_u32(&self, case: &Case, data: &Data, inputs: &[Bytes]) -> Result<Option<f64>> {
        if case.op != Op::Arg(Direction::Max) || case.reduced_len() >= LONG || case.name.contains('/') {
            return Ok(None);
        }
        let time = typed!(case.dtype, [F16 f16, Bf16 bf16, F32 f32], self.narrow(case, inputs))?;
        self.with_answer(case, |answer| check(case, data, None, &words(answer, 4)))?;
        Ok(Some(time))
    }

    /// The same for an argmax of rows under a packed mask that has a random half of its bits set.
    pub fn time_masked(&self, case: &Case, data: &Data, inputs: &[Bytes]) -> Result<f64> {
        let (rows, len) = (case.layout.shape()[0], case.reduced_len());
        let words = Data::new(DType::U32, rows * len.div_ceil(32), Pattern::Random, 3);
        let mask = Tensor::from_bytes(words.bytes(), &[rows, len.div_ceil(32)], self.gpu)?;
        let time = typed!(case.dtype, [F16 f16, Bf16 bf16, F32 f32], self.masked(case, inputs, &mask))?;

        let order = case.arg_options().order(Direction::Max);
        let best = |row: usize| {
            let allowed =
                |index: &usize| words.raw(row * len.div_ceil(32) + index / 32) >> (index % 32) & 1 == 1;
            (0..len)
                .rev()
                .filter(allowed)
                .max_by_key(|index| order.key(case.dtype, data.raw(row * len + index)))
        };
        self.with_answer(case, |answer| {
            let answer = elements(case, answer);
            let right = [0, rows - 1].into_iter().all(|row| best(row) == Some(answer(row) as usize));
            if right { Ok(()) } else { Err(format!("{}: the masked answer is wrong", case.name).into()) }
        })?;
        Ok(time)
    }

    fn reduction<T: Element>(&self, case: &Case, inputs: &[Bytes]) -> Result<f64> {
        let (gpu, layout) = (self.gpu, &case.layout);
        match case.op {
            Op::Arg(direction) => {
                let plan = ArgPlan::<T, i64, _>::new(gpu, layout, direction, case.arg_options())?;
                self.repeat(case, inputs, &plan, |x, output, workspace| plan.run(x, output, workspace))
            }
            Op::TopK(k) => {
                let plan = ArgPlan::<T, i64, _>::topk(gpu, layout, k, Direction::Max, case.arg_options())?;
                let mut values = Tensor::zeros(plan.output_shape(), gpu)?;
                self.repeat(case, inputs, &plan, |x, output, workspace| {
                    plan.run_with_values(x, output, &mut values.view_mut()?, workspace)
                })
            }
            Op::Reduce(op) => {
                let plan = ReducePlan::<T, T, _>::new(gpu, layout, case.narrow(op), case.reduce_options())?;
                self.repeat(case, inputs, &plan, |x, output, workspace| plan.run(x, output, workspace))
            }
            Op::Binary(_) => Err(format!("{}: a right side is missing", case.name).into()),
        }
    }

    fn binary<T: Integer>(&self, case: &Case, inputs: &[Bytes], rhs: &Data) -> Result<f64> {
        let Op::Binary(op) = case.op else {
            return Err(format!("{}: it has no right side", case.name).into());
        };
        let (plan, rhs) = (ElementwisePlan::new(self.gpu, case.layout.shape(), op)?, upload(self.gpu, rhs)?);
        self.clock.settle()?;
        let rhs = self.gpu.view::<T>(Wgpu::buffer(&rhs), case.layout.clone())?;
        self.repeat(case, inputs, &plan, |x, output, workspace| plan.run(x, &rhs, output, workspace))
    }

    fn narrow<T: Element>(&self, case: &Case, inputs: &[Bytes]) -> Result<f64> {
        let plan = ArgPlan::<T, u32, _>::argmax(self.gpu, &case.layout, case.arg_options())?;
        self.repeat(case, inputs, &plan, |x, output, workspace| plan.run(x, output, workspace))
    }

    fn masked<T: Element>(&self, case: &Case, inputs: &[Bytes], mask: &Tensor<u32, Wgpu>) -> Result<f64> {
        let plan = ArgPlan::<T, i64, _>::argmax(self.gpu, case.layout.masked().bits(), case.arg_options())?;
        self.repeat(case, inputs, &plan, |x, output, workspace| {
            plan.run(x.masked().bits(mask), output, workspace)
        })
    }

    fn repeat<T: Element, O: Element>(
        &self,
        case: &Case,
        inputs: &[Bytes],
        plan: &Plan<Wgpu>,
        mut run: impl FnMut(
            &TensorView<'_, T, Wgpu>,
            &mut TensorViewMut<'_, O, Wgpu>,
            &mut Workspace<Wgpu>,
        ) -> argreduce_core::Result<()>,
    ) -> Result<f64> {
        let mut output =
            self.gpu.view_mut(Wgpu::buffer(self.output), Layout::contiguous(plan.output_shape())?)?;
        let mut workspace = plan.workspace()?;
        // What an earlier case left must not pass for this one's answer.
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());
        encoder.clear_buffer(Wgpu::buffer(self.output), 0, Some(answer_size(case)));
        self.gpu.queue().submit([encoder.finish()]);
        let views = inputs.iter().map(|input| self.gpu.view(Wgpu::buffer(input), case.layout.clone()));
        let inputs = views.collect::<argreduce_core::Result<Vec<_>>>()?;
        self.clock.time(|encoder, mut runs| {
            let one = |number| run(&inputs[number % inputs.len()], &mut output, &mut workspace);
            Ok(self.gpu.record(encoder, || runs.try_for_each(one))?)
        })
    }

    /// Lends `judge` the bytes of the last result.
    fn with_answer<R>(&self, case: &Case, judge: impl FnOnce(&[u8]) -> Result<R>) -> Result<R> {
        let (device, size) = (self.gpu.device(), answer_size(case));
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(Wgpu::buffer(self.output), 0, self.mapped, 0, size);
        self.gpu.queue().submit([encoder.finish()]);
        self.mapped.map_async(wgpu::MapMode::Read, ..size, drop);
        device.poll(wgpu::PollType::wait_indefinitely())?;

        let verdict = judge(&self.mapped.get_mapped_range(..size)?);
        self.mapped.unmap();
        verdict
    }
}

/// The bits of each element of an answer.
pub fn elements(case: &Case, answer: &[u8]) -> impl Fn(usize) -> u64 {
    words(answer, if matches!(case.op, Op::Arg(_) | Op::TopK(_)) { 8 } else { case.dtype.size() })
}

fn words(answer: &[u8], width: usize) -> impl Fn(usize) -> u64 {
    move |at| answer[at * width..][..width].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub fn answer_size(case: &Case) -> u64 {
    case.output_bytes().next_multiple_of(16) as u64
}
