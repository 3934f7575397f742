//! A case as a plan of our public API, ready to run on any backend.

use argreduce_core::{
    ArgPlan, ArgReduce, Backend, DType, Direction, Element, Elementwise, ElementwisePlan, Integer, Plan,
    Reduce, ReducePlan, Tensor, TopK, Workspace, bf16, f16,
};

use crate::{Case, Data, Op, Result, check};

/// A case with its plan, its buffers and one or more copies of its input.
pub trait Job {
    /// Queues one run, on the copy `number` of the input, counted round.
    fn run(&mut self, number: usize) -> argreduce_core::Result<()>;

    /// Checks the answer of the last run.
    fn check(&self, case: &Case, data: &Data, rhs: Option<&Data>) -> Result<()>;

    fn kernel(&self) -> &'static str;
}

/// Copies of a case's data on a device. Cases with the same type, pattern and storage can share them.
pub trait Inputs {
    /// Plans `case` on these inputs.
    fn job(&self, case: &Case) -> Result<Box<dyn Job>>;
}

impl<F: Fn(&Case) -> Result<Box<dyn Job>>> Inputs for F {
    fn job(&self, case: &Case) -> Result<Box<dyn Job>> {
        self(case)
    }
}

macro_rules! complete {
    (reduced: $($dtype:ident $type:ty),*; combined: $($int_dtype:ident $int:ty),*) => {
        /// A backend with everything that the cases use.
        pub trait Complete: $(ArgReduce<$type> + TopK<$type> + Reduce<$type> +)* $(Elementwise<$int> +)* {}

        impl<B: $(ArgReduce<$type> + TopK<$type> + Reduce<$type> +)* $(Elementwise<$int> +)*> Complete for B {}

        /// Uploads `copies` copies of the input of `case`.
        pub fn inputs<B: Complete>(
            device: &B,
            case: &Case,
            data: &Data,
            rhs: Option<&Data>,
            copies: usize,
        ) -> Result<Box<dyn Inputs>> {
            let device = device.clone();
            match (case.dtype, rhs) {
                $((DType::$dtype, None) => {
                    let left = upload::<$type, B>(&device, case, data, copies)?;
                    Ok(Box::new(move |case: &Case| reduction(&device, case, views(&left, case)?)))
                })*
                $((DType::$int_dtype, Some(rhs)) => {
                    let (left, rhs) = (upload::<$int, B>(&device, case, data, copies)?, upload(&device, case, rhs, 1)?);
                    Ok(Box::new(move |case: &Case| binary(&device, case, views(&left, case)?, views(&rhs, case)?)))
                })*
                (other, _) => Err(format!("{}: the benchmark has no such case of {other}", case.name).into()),
            }
        }
    };
}

complete!(reduced: F16 f16, Bf16 bf16, F32 f32, F64 f64, I8 i8, I32 i32, I64 i64; combined: I32 i32, I64 i64);

/// Plans `case` on `device`, and uploads `copies` copies of its input.
pub fn job<B: Complete>(
    device: &B,
    case: &Case,
    data: &Data,
    rhs: Option<&Data>,
    copies: usize,
) -> Result<Box<dyn Job>> {
    inputs(device, case, data, rhs, copies)?.job(case)
}

fn upload<T: Element, B: Backend>(
    device: &B,
    case: &Case,
    data: &Data,
    copies: usize,
) -> Result<Vec<Tensor<T, B>>> {
    (0..copies).map(|_| Ok(Tensor::from_bytes(data.bytes(), &[case.storage], device)?)).collect()
}

fn views<T: Element, B: Backend>(copies: &[Tensor<T, B>], case: &Case) -> Result<Vec<Tensor<T, B>>> {
    copies.iter().map(|copy| Ok(copy.as_strided(case.layout.clone())?)).collect()
}

struct Planned<T: 'static, O: 'static, B: Backend, F> {
    inputs: Vec<Tensor<T, B>>,
    output: Tensor<O, B>,
    workspace: Workspace<B>,
    kernel: &'static str,
    run: F,
}

/// What a job starts with that only its plan can give.
struct Buffers<O: 'static, B: Backend>(Tensor<O, B>, Workspace<B>, &'static str);

fn buffers<O: Element, B: Backend>(plan: &Plan<B>) -> Result<Buffers<O, B>> {
    Ok(Buffers(Tensor::zeros(plan.output_shape(), plan.device())?, plan.workspace()?, plan.kernel()))
}

fn planned<T: Element, O: Element, B: Backend>(
    inputs: Vec<Tensor<T, B>>,
    Buffers(output, workspace, kernel): Buffers<O, B>,
    run: impl FnMut(&Tensor<T, B>, &mut Tensor<O, B>, &mut Workspace<B>) -> argreduce_core::Result<()> + 'static,
) -> Result<Box<dyn Job>> {
    Ok(Box::new(Planned { inputs, output, workspace, kernel, run }))
}

impl<T: Element, O: Element, B: Backend, F> Job for Planned<T, O, B, F>
where
    F: FnMut(&Tensor<T, B>, &mut Tensor<O, B>, &mut Workspace<B>) -> argreduce_core::Result<()>,
{
    fn run(&mut self, number: usize) -> argreduce_core::Result<()> {
        (self.run)(&self.inputs[number % self.inputs.len()], &mut self.output, &mut self.workspace)
    }

    fn check(&self, case: &Case, data: &Data, rhs: Option<&Data>) -> Result<()> {
        // A large answer is read only where it is checked.
        let flat = self.output.reshape(&[self.output.len()])?;
        let whole = if flat.len() <= 1 << 22 { flat.to_vec()? } else { Vec::new() };
        let read = |index| flat.select(0, index).and_then(|one| one.item()).expect("the answer can be read");
        check(case, data, rhs, &|index| whole.get(index).copied().unwrap_or_else(|| read(index)).to_raw())
    }

    fn kernel(&self) -> &'static str {
        self.kernel
    }
}

fn reduction<T: Element, B>(device: &B, case: &Case, inputs: Vec<Tensor<T, B>>) -> Result<Box<dyn Job>>
where
    B: ArgReduce<T> + TopK<T> + Reduce<T>,
{
    match case.op {
        Op::Arg(direction) => {
            let plan = ArgPlan::<T, i64, B>::new(device, &case.layout, direction, &case.arg_options())?;
            planned(inputs, buffers(&plan)?, move |x, out, workspace| {
                plan.run(x, &mut out.view_mut()?, workspace)
            })
        }
        Op::TopK(k) => {
            let plan =
                ArgPlan::<T, i64, B>::topk(device, &case.layout, k, Direction::Max, &case.arg_options())?;
            let mut values = Tensor::zeros(plan.output_shape(), device)?;
            planned(inputs, buffers(&plan)?, move |x, out, workspace| {
                plan.run_with_values(x, &mut out.view_mut()?, &mut values.view_mut()?, workspace)
            })
        }
        Op::Reduce(op) => {
            let plan = ReducePlan::<T, T, B>::new(device, &case.layout, op, &case.reduce_options())?;
            planned(inputs, buffers(&plan)?, move |x, out, workspace| {
                plan.run(x, &mut out.view_mut()?, workspace)
            })
        }
        Op::Binary(_) => Err(format!("{}: a right side is missing", case.name).into()),
    }
}

fn binary<T: Integer, B: Elementwise<T>>(
    device: &B,
    case: &Case,
    inputs: Vec<Tensor<T, B>>,
    rhs: Vec<Tensor<T, B>>,
) -> Result<Box<dyn Job>> {
    let Op::Binary(op) = case.op else { return Err(format!("{}: it has no right side", case.name).into()) };
    let plan = ElementwisePlan::new(device, case.layout.shape(), op)?;
    planned(inputs, buffers(&plan)?, move |x, out, workspace| {
        plan.run(x, &rhs[0], &mut out.view_mut()?, workspace)
    })
}
