//! From a problem to a kernel: each operation picks an operator and a shape, and all launch alike.

use argreduce_core::backend::{ArgProblem, Operands, Operation, Prepared, Problem};
use argreduce_core::{ArgReduce, Element, Result};

use crate::operator::Operator;
use crate::{Cuda, Handle, Kernel, shape};

pub(crate) fn prepare(device: &Cuda, problem: &Problem) -> Result<Prepared<Kernel>> {
    let (geometry, size, masked) = (problem.geometry(), problem.dtype().size(), problem.is_masked());
    let indexing = device.target.indexing(geometry.len(), size);
    let (operator, shape) = match problem.operation() {
        Operation::Arg => {
            (Operator::arg(problem, indexing.long)?, shape::reduction(geometry, size, masked, indexing))
        }
        Operation::TopK { k } => {
            (Operator::arg(problem, indexing.long)?, shape::topk(geometry, size, k, masked, indexing))
        }
        Operation::Reduce(op) => {
            (Operator::reduce(op, problem), shape::reduction(geometry, size, masked, device.target))
        }
        Operation::Elementwise(op) => {
            (Operator::elementwise(op, problem), shape::elementwise(geometry.slices(), size))
        }
    };
    Kernel::prepare(device, &operator, &shape, size)
}

impl<T: Element> ArgReduce<T> for Cuda {
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        prepare(self, problem)
    }

    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, problem.geometry(), operands) }
    }
}
