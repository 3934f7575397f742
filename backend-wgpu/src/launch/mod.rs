//! Preparing the pipelines of a problem, and launching them.

pub(crate) mod dispatch;
pub(crate) mod elementwise;
mod schedule;
mod segments;
pub(crate) mod submit;

use argreduce_core::backend::{self, ArgProblem, Operands, Prepared, Problem};
use argreduce_core::{ArgReduce, Element, Result};

use crate::Wgpu;
use crate::choose::Strategy;
use crate::launch::dispatch::Source;
use crate::launch::schedule::Schedule;
use crate::launch::submit::{LastParams, Launch};
use crate::memory::{Memory, check_fits};
use crate::nest::{Field, Nest};
use crate::operators::Operation;
use crate::params::{option, words};
use crate::shader::Traversal;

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

impl Kernel {
    pub(crate) fn prepare(device: &Wgpu, problem: &Problem) -> Result<Prepared<Self>> {
        let Wgpu { context, tuning } = device;
        let (operation, k) = match problem.operation() {
            // The best one is an argmax.
            backend::Operation::Arg | backend::Operation::TopK { k: 1 } => (Operation::arg(problem), None),
            backend::Operation::TopK { k } => (Operation::arg(problem), Some(k)),
            backend::Operation::Reduce(op) => (Operation::reduce(op, problem, context.features)?, None),
            backend::Operation::Elementwise(op) => {
                let operation = Operation::binary(op, problem.dtype());
                check_fits(problem.geometry().slices() as u128 * u128::from(operation.width), tuning.buffer)?;
                let first = context.pipeline(operation.shader(Traversal::Elementwise))?;
                let work = Box::new(Work::Elementwise(operation));
                return Ok(Prepared::new(
                    "elementwise",
                    Self { work, first, merge: None, last: LastParams::default() },
                ));
            }
            _ => return Err(problem.unsupported_by(device)),
        };
        let strategy = Strategy::new(operation, problem, k, tuning)?;
        let first = context.pipeline(strategy.first.shader)?;
        let merge = strategy.merge.map(|teams| context.pipeline(teams.shader)).transpose()?;
        let (name, workspace) = (strategy.name, strategy.workspace() as usize);
        let kernel =
            Self { work: Box::new(Work::Reduction(strategy)), first, merge, last: LastParams::default() };
        Ok(Prepared::new(name, kernel).uninit_workspace(workspace))
    }

    pub(crate) fn launch(
        &self,
        device: &Wgpu,
        problem: &Problem,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        match &*self.work {
            Work::Reduction(strategy) => {
                let mut launch = Launch::new(&device.context, &self.last);
                Schedule::new(strategy, (&self.first, self.merge.as_ref()), operands)
                    .run(problem, &mut launch)?;
                launch.finish()
            }
            Work::Elementwise(operation) => {
                self.launch_binary(device, operation, problem.geometry().slices(), operands)
            }
        }
    }

    fn launch_binary(
        &self,
        device: &Wgpu,
        operation: &Operation,
        steps: usize,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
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
        let mut launch = Launch::new(&device.context, &self.last);
        let sources = (&sources[1..], sources[0]);
        let window = device.tuning.window((steps as u64).saturating_mul(operation.width));
        elementwise::run((&operation, &self.first), sources, &nest, window, &mut launch)?;
        launch.finish()
    }
}

impl<T: Element> ArgReduce<T> for Wgpu {
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        Kernel::prepare(self, problem)
    }

    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        kernel.launch(self, problem, operands)
    }
}
