//! Our public API, on a view of the case's data.

use argreduce::{
    ArgPlan, DType, Device, Direction, Element, ElementwisePlan, Integer, Plan, ReducePlan, Tensor, ViewMut,
    Workspace, bf16, f16,
};
use harness::{Op, Result, check};

use crate::Input;
use crate::timing::Timer;

/// Times and checks a one-shot call or, if the output is `reused`, a plan's run.
pub fn time(timer: Timer, input: &Input<'_>, reused: bool) -> Result<f64> {
    let run = Run { timer, input, reused };
    match (input.case.dtype, input.rhs.is_some()) {
        (DType::F16, false) => run.reduction::<f16>(),
        (DType::Bf16, false) => run.reduction::<bf16>(),
        (DType::F32, false) => run.reduction::<f32>(),
        (DType::F64, false) => run.reduction::<f64>(),
        (DType::I8, false) => run.reduction::<i8>(),
        (DType::I32, false) => run.reduction::<i32>(),
        (DType::I64, false) => run.reduction::<i64>(),
        (DType::I32, true) => run.binary::<i32>(),
        (DType::I64, true) => run.binary::<i64>(),
        (other, _) => Err(format!("{}: the benchmark has no such case of {other}", input.case.name).into()),
    }
}

struct Run<'a> {
    timer: Timer,
    input: &'a Input<'a>,
    reused: bool,
}

impl Run<'_> {
    fn reduction<T: Element>(&self) -> Result<f64> {
        let (case, device) = (self.input.case, self.input.device);
        let x = self.input.view::<T>(self.input.data)?;
        let (arg, reduce) = (case.arg_options(), case.reduce_options());
        match (case.op, self.reused) {
            (Op::Arg(Direction::Max), false) => self.one_shot(|| x.argmax_with::<i64>(&arg)),
            (Op::Arg(_), false) => self.one_shot(|| x.argmin_with::<i64>(&arg)),
            (Op::TopK(k), false) => self.one_shot(|| Ok(x.topk(k, &arg)?.1)),
            (Op::Reduce(op), false) => self.one_shot(|| x.reduce::<T>(case.narrow(op), &reduce)),
            (Op::Arg(direction), true) => {
                let plan = ArgPlan::<T, i64, _>::new(device, &case.layout, direction, &arg)?;
                self.planned(&plan, |output, workspace| plan.run(&x, output, workspace))
            }
            (Op::TopK(k), true) => {
                let plan = ArgPlan::<T, i64, _>::topk(device, &case.layout, k, Direction::Max, &arg)?;
                let mut values = Tensor::zeros(plan.output_shape(), device)?;
                self.planned(&plan, |output, workspace| {
                    plan.run_with_values(&x, output, &mut values.view_mut()?, workspace)
                })
            }
            (Op::Reduce(op), true) => {
                let plan = ReducePlan::<T, T, _>::new(device, &case.layout, case.narrow(op), &reduce)?;
                self.planned(&plan, |output, workspace| plan.run(&x, output, workspace))
            }
            (Op::Binary(_), _) => Err(format!("{}: a right side is missing", case.name).into()),
        }
    }

    fn binary<T: Integer>(&self) -> Result<f64> {
        let Input { device, case, data, rhs } = *self.input;
        let (Op::Binary(op), Some(rhs)) = (case.op, rhs) else {
            return Err(format!("{}: it has one side", case.name).into());
        };
        let (x, y) = (self.input.view::<T>(data)?, self.input.view::<T>(rhs)?);
        if !self.reused {
            return self.one_shot(|| x.elementwise(op, &y));
        }
        let plan = ElementwisePlan::new(device, case.layout.shape(), op)?;
        self.planned(&plan, |output, workspace| plan.run(&x, &y, output, workspace))
    }

    fn one_shot<O: Element>(&self, call: impl FnMut() -> argreduce::Result<Tensor<O>>) -> Result<f64> {
        let (microseconds, output) = self.timer.time(call);
        self.check(&output?).map(|()| microseconds)
    }

    fn planned<O: Element>(
        &self,
        plan: &Plan<Device>,
        mut run: impl FnMut(&mut ViewMut<'_, O>, &mut Workspace<Device>) -> argreduce::Result<()>,
    ) -> Result<f64> {
        let (mut output, mut workspace) =
            (Tensor::zeros(plan.output_shape(), plan.device())?, plan.workspace()?);
        let mut view = output.view_mut()?;
        let (microseconds, outcome) = self.timer.time(|| run(&mut view, &mut workspace));
        outcome?;
        self.check(&output).map(|()| microseconds)
    }

    fn check<O: Element>(&self, output: &Tensor<O>) -> Result<()> {
        let flat = output.reshape(&[output.len()])?;
        let read =
            |index| flat.select(0, index).and_then(|one| one.item()).expect("the answer is there").to_raw();
        // A new thread belongs to no pool, so the check has the global one even while one thread is timed.
        let Input { case, data, rhs, .. } = *self.input;
        std::thread::scope(|scope| scope.spawn(|| check(case, data, rhs, &read)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
