//! Preparing the pipelines of a problem, and launching them.

pub(crate) mod dispatch;
pub(crate) mod elementwise;
mod gather;
mod parts;
mod sample;
mod schedule;
mod segments;
pub(crate) mod submit;
mod topk;

use argreduce_core::backend::{self, ArgProblem, Capability, Operands, Prepared, Problem};
use argreduce_core::{ArgReduce, Element, ReduceOp, Result};

use crate::Wgpu;
use crate::choose::sample::Draw;
use crate::choose::{Strategy, Workspace};
use crate::launch::dispatch::Source;
use crate::launch::schedule::Schedule;
use crate::launch::submit::{LastParams, Launch};
use crate::memory::{Memory, check_fits};
use crate::nest::{Field, Nest};
use crate::operation::Operation;
use crate::operators;
use crate::params::{option, words};
use crate::shader::Shader;
use crate::traversal::Traversal;

/// What a plan keeps: its strategy, and every pipeline that any of its runs can need.
#[derive(Debug)]
pub struct Kernel {
    work: Work,
    pipelines: Vec<(Shader, wgpu::ComputePipeline)>,
    last: LastParams,
}

#[derive(Debug)]
enum Work {
    /// One strategy or, for an exact sum, one that proves its results and one for when it can't.
    Slices(Vec<Strategy>, Workspace),
    Sample(Box<Draw>),
    Elementwise(Box<Operation>),
}

/// The operations that a run does in turn.
fn operations(device: &Wgpu, problem: &Problem) -> Result<Vec<Operation>> {
    let operation = match problem.operation() {
        backend::Operation::Arg | backend::Operation::TopK { .. } | backend::Operation::MergeTopK => {
            Operation::arg(problem)
        }
        backend::Operation::Custom => return Ok(vec![Operation::custom(problem, device.context.features)?]),
        backend::Operation::Sample => Operation::reducing(&operators::DRAW, problem),
        backend::Operation::Take { .. } => Operation::gather(&operators::TAKE, problem),
        backend::Operation::LogSoftmaxAt { .. } => Operation::gather(&operators::LOG_SOFTMAX_AT, problem),
        backend::Operation::Reduce(op) if problem.needs(Capability::ExactSum) => {
            return Ok(exact_sum(device, op, problem));
        }
        backend::Operation::Reduce(op) => {
            let operator =
                Operation::serving(op, problem.dtype()).ok_or_else(|| problem.unsupported_by(device))?;
            Operation::reduce(operator, op, problem)
        }
        backend::Operation::Elementwise(op) => Operation::binary(op, problem.dtype()),
    };
    operation.check(problem, device.context.features)?;
    Ok(vec![operation])
}

/// The proven sum goes first where it can give the result, and the problem is worth its further dispatches.
fn exact_sum(device: &Wgpu, op: ReduceOp, problem: &Problem) -> Vec<Operation> {
    let [proven, mut exact] =
        [&operators::PROVEN_SUM, &operators::EXACT_SUM].map(|row| Operation::reduce(row, op, problem));
    let elements = (problem.geometry().slices() as u64).saturating_mul(problem.geometry().len() as u64);
    let is_wider =
        problem.needs(Capability::SumShard) || problem.output_dtype().size() > problem.dtype().size().max(4);
    if elements < device.tuning.large || is_wider || proven.check(problem, device.context.features).is_err() {
        return vec![exact];
    }
    exact.params.set(option::AFTER_PROOF, true);
    vec![proven, exact]
}

impl Kernel {
    pub(crate) fn prepare(device: &Wgpu, problem: &Problem) -> Result<Prepared<Self>> {
        let Wgpu { context, tuning } = device;
        let mut operations = operations(device, problem)?;
        let (name, shaders, bytes, work) = if let backend::Operation::Elementwise(_) = problem.operation() {
            let operation = operations.remove(0);
            check_fits(problem.geometry().slices() as u128 * u128::from(operation.width()), tuning.buffer)?;
            (
                "elementwise",
                vec![operation.shader(Traversal::Elementwise)],
                0,
                Work::Elementwise(operation.into()),
            )
        } else if problem.operation() == backend::Operation::Sample {
            let is_software = context.device.adapter_info().device_type == wgpu::DeviceType::Cpu;
            let draw = Draw::new(&operations[0], problem, tuning, is_software)?;
            let (shaders, bytes) = (
                vec![draw.collect.shader, draw.finish.shader],
                draw.workspace_bytes(problem.geometry().slices()),
            );
            (draw.name(), shaders, bytes, Work::Sample(draw.into()))
        } else {
            let strategies =
                operations.into_iter().map(|operation| Strategy::new(operation, problem, tuning));
            let strategies = strategies.collect::<Result<Vec<_>>>()?;
            // A proven sum's flag is a counter.
            let flag = Workspace { totals: 0, counters: if strategies.len() > 1 { 4 } else { 0 } };
            let workspace = strategies.iter().map(Strategy::workspace).fold(flag, Workspace::or);
            let shaders = strategies.iter().flat_map(Strategy::shaders).collect();
            (strategies[0].name, shaders, workspace.bytes(), Work::Slices(strategies, workspace))
        };
        let pipelines = shaders.into_iter().map(|shader| Ok((shader, context.pipeline(shader)?)));
        let kernel = Self { work, pipelines: pipelines.collect::<Result<_>>()?, last: LastParams::default() };
        Ok(Prepared::new(name, kernel).uninit_workspace(bytes as usize))
    }

    pub(crate) fn launch(
        &self,
        device: &Wgpu,
        problem: &Problem,
        operands: &Operands<'_, Memory>,
    ) -> Result<()> {
        match &self.work {
            Work::Slices(strategies, workspace) => {
                let mut launch = Launch::new(&device.context, &self.last);
                let schedule = |strategy| Schedule::new(strategy, &self.pipelines, *workspace, operands);
                if let [_, exact] = &strategies[..] {
                    schedule(exact).lower_flag(&mut launch)?;
                }
                strategies.iter().try_for_each(|strategy| schedule(strategy).run(problem, &mut launch))?;
                launch.finish()
            }
            Work::Sample(draw) => {
                let mut launch = Launch::new(&device.context, &self.last);
                sample::Run { draw, pipelines: &self.pipelines, tuning: &device.tuning, problem, operands }
                    .launch(&mut launch)?;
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
            .map(|(field, operand, bindings)| Source::new(field, operand, operation.width(), bindings))
            .collect();
        let mut launch = Launch::new(&device.context, &self.last);
        let sources = (&sources[1..], sources[0]);
        let window = device.tuning.window((steps as u64).saturating_mul(operation.width()));
        elementwise::run((&operation, &self.pipelines[0].1), sources, &nest, window, &mut launch)?;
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
