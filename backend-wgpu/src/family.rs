//! The four families. Their typed impls forward to code that is keyed by `DType`.

use argreduce_core::backend::{ArgProblem, ElementwiseProblem, Geometry, Operands, Prepared, ReduceProblem};
use argreduce_core::{ArgReduce, Element, Elementwise, Error, Integer, Reduce, Result, TopK};

use crate::dispatch::Source;
use crate::memory::{Memory, check_fits};
use crate::nest::{Field, Nest};
use crate::operator::Operation;
use crate::params::{option, words};
use crate::schedule::Schedule;
use crate::shader::Traversal;
use crate::strategy::Strategy;
use crate::submit::{LastParams, Launch};
use crate::{Wgpu, elementwise};

/// What a plan keeps: its strategy, and every pipeline that any of its runs can need.
#[derive(Debug)]
pub struct Kernel {
    work: Box<Work>,
    first: wgpu::ComputePipeline,
    merge: Option<wgpu::ComputePipeline>,
    last: LastParams,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "both are mostly parameters, and a plan has one")]
enum Work {
    Reduction(Strategy),
    Elementwise(Operation),
}

impl Wgpu {
    fn prepare(
        &self,
        operation: Operation,
        geometry: &Geometry,
        k: Option<usize>,
    ) -> Result<Prepared<Kernel>> {
        let strategy = Strategy::new(operation, geometry, k, &self.tuning)?;
        let first = self.context.pipeline(strategy.first.shader)?;
        let merge = strategy.merge.map(|teams| self.context.pipeline(teams.shader)).transpose()?;
        let (name, workspace) = (strategy.name, strategy.workspace() as usize);
        let kernel =
            Kernel { work: Box::new(Work::Reduction(strategy)), first, merge, last: LastParams::default() };
        Ok(Prepared::new(name, kernel).workspace(workspace))
    }

    fn prepare_binary(&self, problem: &ElementwiseProblem) -> Result<Prepared<Kernel>> {
        let operation = Operation::binary(problem.op(), problem.dtype())?;
        check_fits(problem.slices() as u128 * u128::from(operation.width), self.tuning.buffer)?;
        let first = self.context.pipeline(operation.shader(Traversal::Elementwise))?;
        let work = Box::new(Work::Elementwise(operation));
        Ok(Prepared::new("elementwise", Kernel { work, first, merge: None, last: LastParams::default() }))
    }

    fn launch(&self, geometry: &Geometry, kernel: &Kernel, operands: &Operands<'_, Memory>) -> Result<()> {
        let Work::Reduction(strategy) = &*kernel.work else { return Err(wrong_family()) };
        let mut launch = Launch::new(&self.context, &kernel.last);
        Schedule::new(strategy, (&kernel.first, kernel.merge.as_ref()), operands)
            .run(geometry, &mut launch)?;
        launch.finish()
    }

    fn launch_binary(&self, steps: usize, kernel: &Kernel, operands: &Operands<'_, Memory>) -> Result<()> {
        let Work::Elementwise(operation) = &*kernel.work else { return Err(wrong_family()) };
        let mut operation = operation.clone();
        operation.params.scalar = words(operands.scalar());
        operation.params.set(option::SCALAR, operands.rhs().is_none());

        let sides = [
            Some((Field::Output, operands.output(), elementwise::RESULT)),
            Some((Field::Input, operands.input(), elementwise::LEFT)),
            operands.rhs().map(|rhs| (Field::Second, rhs, elementwise::RIGHT)),
        ];
        let sides = sides.into_iter().flatten();
        let nest = Nest::new(steps, sides.clone().map(|(field, operand, _)| (field, operand.across())));
        let sources: Vec<_> = sides
            .map(|(field, operand, bindings)| Source::new(field, operand, operation.width, bindings))
            .collect();
        let mut launch = Launch::new(&self.context, &kernel.last);
        let sources = (&sources[1..], sources[0]);
        let window = self.tuning.window((steps as u64).saturating_mul(operation.width));
        elementwise::run((&operation, &kernel.first), sources, &nest, window, &mut launch)?;
        launch.finish()
    }
}

fn wrong_family() -> Error {
    Error::InvalidArgument("the kernel was prepared for another family of operations".into())
}

impl<T: Element> ArgReduce<T> for Wgpu {
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        self.prepare(Operation::arg(problem)?, problem.geometry(), None)
    }

    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        self.launch(problem.geometry(), kernel, operands)
    }
}

impl<T: Element> TopK<T> for Wgpu {
    fn prepare_topk(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        // The best one is an argmax.
        self.prepare(Operation::arg(problem)?, problem.geometry(), Some(problem.k()).filter(|&k| k > 1))
    }

    unsafe fn launch_topk(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        self.launch(problem.geometry(), kernel, operands)
    }
}

impl<T: Element> Reduce<T> for Wgpu {
    fn prepare_reduce(&self, problem: &ReduceProblem) -> Result<Prepared<Kernel>> {
        self.prepare(Operation::reduce(problem, self.context.features)?, problem.geometry(), None)
    }

    unsafe fn launch_reduce(
        &self,
        problem: &ReduceProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        self.launch(problem.geometry(), kernel, operands)
    }
}

impl<T: Integer> Elementwise<T> for Wgpu {
    fn prepare_elementwise(&self, problem: &ElementwiseProblem) -> Result<Prepared<Kernel>> {
        self.prepare_binary(problem)
    }

    unsafe fn launch_elementwise(
        &self,
        problem: &ElementwiseProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        self.launch_binary(problem.slices(), kernel, operands)
    }
}
