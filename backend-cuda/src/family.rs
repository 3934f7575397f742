//! The families of operations: each picks an operator and a shape, and all launch alike.

use argreduce_core::backend::{ArgProblem, ElementwiseProblem, Operands, Prepared, ReduceProblem};
use argreduce_core::{ArgReduce, Element, Elementwise, Integer, Reduce, Result, TopK};

use crate::operator::Operator;
use crate::{Cuda, Handle, Kernel, shape};

impl<T: Element> ArgReduce<T> for Cuda {
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        let target = self.target.indexing(problem.geometry().len(), size_of::<T>());
        let shape = shape::reduction(problem.geometry(), size_of::<T>(), problem.is_masked(), target);
        Kernel::prepare(self, &Operator::arg(problem, target.long)?, &shape, size_of::<T>())
    }

    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, Some(problem.geometry()), operands) }
    }
}

impl<T: Element> TopK<T> for Cuda {
    fn prepare_topk(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        let target = self.target.indexing(problem.geometry().len(), size_of::<T>());
        let shape = shape::topk(problem.geometry(), size_of::<T>(), problem.k(), problem.is_masked(), target);
        Kernel::prepare(self, &Operator::arg(problem, target.long)?, &shape, size_of::<T>())
    }

    unsafe fn launch_topk(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, Some(problem.geometry()), operands) }
    }
}

impl<T: Element> Reduce<T> for Cuda {
    fn prepare_reduce(&self, problem: &ReduceProblem) -> Result<Prepared<Kernel>> {
        let shape = shape::reduction(problem.geometry(), size_of::<T>(), false, self.target);
        Kernel::prepare(self, &Operator::reduce(problem)?, &shape, size_of::<T>())
    }

    unsafe fn launch_reduce(
        &self,
        problem: &ReduceProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, Some(problem.geometry()), operands) }
    }
}

impl<T: Integer> Elementwise<T> for Cuda {
    fn prepare_elementwise(&self, problem: &ElementwiseProblem) -> Result<Prepared<Kernel>> {
        let shape = shape::elementwise(problem.slices(), size_of::<T>());
        Kernel::prepare(self, &Operator::elementwise(problem)?, &shape, size_of::<T>())
    }

    unsafe fn launch_elementwise(
        &self,
        _: &ElementwiseProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { kernel.launch(self, None, operands) }
    }
}
