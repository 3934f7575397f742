//! Our public API, on a view of the case's data.

use argreduce::{Arguments, DType, Direction, Element, Integer, Masked, ReduceOp, Tensor, View, bf16, f16};
use harness::{Op, Result, Second, check};

use crate::Input;
use crate::timing::Timer;

/// Times and checks a one-shot call or, if the output is `reused`, a plan's run.
pub fn time(timer: Timer, input: &Input<'_>, reused: bool) -> Result<f64> {
    let run = Run { timer, input, reused };
    match (input.case.dtype, matches!(input.case.op, Op::Binary(_))) {
        (DType::F16, false) => run.reduction::<f16>(),
        (DType::Bf16, false) => run.reduction::<bf16>(),
        (DType::F32, false) if input.case.op == Op::Iamax => run.iamax(),
        (DType::F32, false) => run.reduction::<f32>(),
        (DType::F64, false) => run.reduction::<f64>(),
        (DType::I8, false) => run.reduction::<i8>(),
        (DType::U8, false) => run.reduction::<u8>(),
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
        self.with_input(|x: Masked<'_, T>| self.masked(x))
    }

    fn iamax(&self) -> Result<f64> {
        let (case, options) = (self.input.case, self.input.case.reduce_options());
        let iamax = case.own.as_ref().ok_or("the case has no reduction")?;
        self.with_input(|x| self.one_shot(|| x.reduce_with(iamax, &options)))
    }

    /// Calls `time` with the view, under its mask.
    fn with_input<T: Element>(&self, time: impl FnOnce(Masked<'_, T>) -> Result<f64>) -> Result<f64> {
        let (case, x) = (self.input.case, self.input.view::<T>(self.input.data)?);
        match case.second {
            Second::Bools(_) => time(x.masked().bools(&self.second()?)),
            Second::Bits => time(x.masked().bits(&self.second()?)),
            Second::Lengths => time(x.masked().lengths(&self.second::<u32>()?)),
            Second::Segments { .. } => time(x.masked().segments(&self.second::<u32>()?)),
            Second::None | Second::Rhs(_) => time(x.masked()),
        }
    }

    fn second<S: Element>(&self) -> Result<View<'_, S>> {
        let (data, (_, layout)) =
            self.input.second.zip(self.input.case.second_layout()).ok_or("the case has no second operand")?;
        crate::on(self.input.device, View::from_bytes(data.bytes(), layout)?)
    }

    fn masked<T: Element>(&self, x: Masked<'_, T>) -> Result<f64> {
        let case = self.input.case;
        let arg = case.arg_options();
        match (case.op, self.reused) {
            (Op::Arg(_) | Op::TopK(_), true) => self.planned::<T, i64>(x, None),
            (Op::Arg(Direction::Max), _) => self.one_shot(|| x.argmax(&arg)),
            (Op::Arg(_), _) => self.one_shot(|| x.argmin(&arg)),
            (Op::TopK(k), _) => self.one_shot(|| Ok(x.topk(k, &arg)?.1)),
            (Op::Reduce(op), _) => match case.output {
                same if same == T::DTYPE => self.reduce::<T, T>(x, op),
                DType::I64 => self.reduce::<T, i64>(x, op),
                DType::F64 => self.reduce::<T, f64>(x, op),
                _ => self.reduce::<T, T::Wide>(x, op),
            },
            (Op::Binary(_) | Op::Sample(_) | Op::Iamax, _) => {
                Err(format!("{}: it is no built-in reduction", case.name).into())
            }
        }
    }

    fn reduce<T: Element, O: Element>(&self, x: Masked<'_, T>, op: ReduceOp) -> Result<f64> {
        let (op, options) = (self.input.case.narrow(op), self.input.case.reduce_options());
        if self.reused {
            self.planned::<T, O>(x, None)
        } else {
            self.one_shot(|| x.reduce::<O>(op, &options))
        }
    }

    fn binary<T: Integer>(&self) -> Result<f64> {
        let (x, y) = (self.input.view::<T>(self.input.data)?, self.second::<T>()?);
        match self.input.case.op {
            Op::Binary(op) if !self.reused => self.one_shot(|| x.elementwise(op, &y)),
            _ => self.planned::<T, T>(x.masked(), Some(&y)),
        }
    }

    fn one_shot<O: Element>(&self, call: impl FnMut() -> argreduce::Result<Tensor<O>>) -> Result<f64> {
        let (microseconds, output) = self.timer.time(call);
        self.check(&output?).map(|()| microseconds)
    }

    fn planned<T: Element, O: Element>(&self, x: Masked<'_, T>, rhs: Option<&View<'_, T>>) -> Result<f64> {
        let (case, device) = (self.input.case, self.input.device);
        let plan = harness::plan(device, case)?;
        let (mut output, mut workspace) =
            (Tensor::<O>::zeros(plan.output_shape(), device)?, plan.workspace()?);
        let mut values = matches!(case.op, Op::TopK(_))
            .then(|| Tensor::<T>::zeros(plan.output_shape(), device))
            .transpose()?;
        let (mut view, mut values) = (output.view_mut()?, values.as_mut().map(Tensor::view_mut).transpose()?);
        let (microseconds, outcome) = self.timer.time(|| {
            let arguments = match (Arguments::new(x, &mut view), &mut values, rhs) {
                (arguments, Some(values), _) => arguments.values(values),
                (arguments, _, Some(rhs)) => arguments.rhs(rhs),
                (arguments, ..) => arguments,
            };
            plan.run(arguments, &mut workspace)
        });
        outcome?;
        self.check(&output).map(|()| microseconds)
    }

    fn check<O: Element>(&self, output: &Tensor<O>) -> Result<()> {
        let flat = output.reshape(&[output.len()])?;
        let read =
            |index| flat.select(0, index).and_then(|one| one.item()).expect("the answer is there").to_raw();
        // A new thread belongs to no pool, so the check has the global one even while one thread is timed.
        let Input { case, data, second, .. } = *self.input;
        std::thread::scope(|scope| scope.spawn(|| check(case, data, second, &read)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
