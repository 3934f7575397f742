//! From a problem to a kernel: each operation picks an operator and a shape, and all launch alike.

use argreduce_core::backend::{ArgProblem, Operands, Operation, Prepared, Problem};
use argreduce_core::{ArgReduce, Element, Result};

use crate::operator::Operator;
use crate::{Cuda, Handle, Kernel, shape};

pub(crate) fn prepare(device: &Cuda, problem: &Problem) -> Result<Prepared<Kernel>> {
    let (geometry, size, masked) = (problem.geometry(), problem.dtype().size(), problem.is_masked());
    let indexing = device.target.indexing(geometry.len(), size);
    let reduction = |target| shape::reduction(geometry, size, masked, target);
    match problem.operation() {
        Operation::Arg => {
            Kernel::prepare(device, &Operator::arg(problem, indexing.long)?, size, indexing, reduction)
        }
        Operation::TopK { k } => {
            let shape = |target| shape::topk(geometry, size, k, masked, target);
            Kernel::prepare(device, &Operator::arg(problem, indexing.long)?, size, indexing, shape)
        }
        Operation::Reduce(op) => {
            Kernel::prepare(device, &Operator::reduce(op, problem), size, device.target, reduction)
        }
        Operation::Elementwise(op) => {
            let shape = |_| shape::elementwise(geometry.slices(), size);
            Kernel::prepare(device, &Operator::elementwise(op, problem), size, device.target, shape)
        }
    }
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
