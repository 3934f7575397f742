//! The four families of operations. Their typed methods forward to code that is keyed by `DType`.

use std::ops::Range;

use argreduce_core::backend::{ArgProblem, ElementwiseProblem, Geometry, Operands, Prepared, ReduceProblem};
use argreduce_core::{
    ArgReduce, BinaryOp, Element, Elementwise, Error, Integer, Order, Reduce, ReduceOp, Result, TopK,
};

use crate::memory::Handle;
use crate::operand::{Sink, Source};
use crate::operator::bounds::Bounds;
use crate::operator::float_product::FloatProduct;
use crate::operator::float_total::FloatTotal;
use crate::operator::int_total::IntTotal;
use crate::operator::pick::Pick;
use crate::selection::Selection;
use crate::simd::isa::{Isa, named};
use crate::threads::Sharing;
use crate::traverse::{Pass, Shape, Traversal};
use crate::tuning::THREADS_FROM;
use crate::{Cpu, elementwise, slice, topk};

/// What was chosen for a problem.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    traversal: Traversal,
    sharing: Sharing,
}

macro_rules! family {
    ($family:ident<$bound:ident>, $problem:ident, $prepare:ident, $launch:ident $(, $more:item)?) => {
        impl<T: $bound> $family<T> for Cpu {
            $($more)?

            #[inline]
            fn $prepare(&self, problem: &$problem) -> Result<Prepared<Kernel>> {
                $prepare(self, problem)
            }

            #[inline]
            unsafe fn $launch(
                &self,
                problem: &$problem,
                kernel: &Kernel,
                operands: &Operands<'_, Handle>,
            ) -> Result<()> {
                // SAFETY: the caller's contract is the same.
                unsafe { $launch(self.isa, problem, *kernel, operands) }
            }
        }
    };
}

family!(
    ArgReduce<Element>,
    ArgProblem,
    prepare_arg,
    launch_arg,
    #[inline]
    unsafe fn arg_at_once(&self, input: &Handle, elements: Range<usize>, order: Order) -> Option<usize> {
        let (start, len) = (elements.start * size_of::<T>(), elements.len() * size_of::<T>());
        (len < THREADS_FROM && self.traversal.is_none() && !self.always_share).then(|| {
            // SAFETY: the caller vouches for the elements.
            let bytes = unsafe { std::slice::from_raw_parts(input.address().add(start), len) };
            slice::winner(self.isa, T::DTYPE, bytes, order)
        })
    }
);
family!(TopK<Element>, ArgProblem, prepare_topk, launch_topk);
family!(Reduce<Element>, ReduceProblem, prepare_reduce, launch_reduce);
family!(Elementwise<Integer>, ElementwiseProblem, prepare_elementwise, launch_elementwise);

/// A kernel's name: its instruction set, its kind, and whether it is shared among threads.
macro_rules! name {
    ($isa:expr, $kind:literal, $sharing:expr) => {
        if $sharing == Sharing::Never {
            named!($isa, "/", $kind)
        } else {
            named!($isa, "/", $kind, "/threads")
        }
    };
}

impl Cpu {
    /// For `count` elements that each take as long as reading `bytes` does.
    #[inline]
    fn sharing(&self, count: usize, bytes: usize) -> Sharing {
        if self.always_share { Sharing::Forced } else { Sharing::for_bytes(count.saturating_mul(bytes)) }
    }

    #[inline]
    fn traversal(&self, geometry: &Geometry, size: usize, one_by_one: bool) -> Prepared<Kernel> {
        let isa = self.isa;
        let traversal = Traversal::choose(&Shape { geometry, isa, size, one_by_one }, self.traversal);
        let sharing = self.sharing(geometry.slices(), geometry.len().saturating_mul(size).saturating_add(8));
        let name = match traversal {
            Traversal::LongRows => name!(isa, "long-rows", sharing),
            Traversal::Rows => name!(isa, "rows", sharing),
            Traversal::ShortRows => name!(isa, "short-rows", sharing),
            Traversal::Columns => name!(isa, "columns", sharing),
            Traversal::StridedColumns => name!(isa, "strided-columns", sharing),
            Traversal::General => name!(isa, "general", sharing),
        };
        Prepared::new(name, Kernel { traversal, sharing })
    }
}

fn prepare_arg(cpu: &Cpu, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
    let geometry = problem.geometry();
    let scattered = geometry.indices().is_some_and(|(_, walk)| walk.linear().is_none());
    Ok(cpu.traversal(geometry, problem.dtype().size(), scattered || problem.is_masked()))
}

unsafe fn launch_arg(
    isa: Isa,
    problem: &ArgProblem,
    kernel: Kernel,
    operands: &Operands<'_, Handle>,
) -> Result<()> {
    // SAFETY: the contract of a launch.
    unsafe {
        let selection = Selection::new(isa, problem, operands);
        let (op, input) = (&Pick::new(&selection), &selection.input);
        Pass { op, input, traversal: kernel.traversal }.run(kernel.sharing)
    }
}

fn prepare_topk(cpu: &Cpu, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
    let (geometry, k) = (problem.geometry(), problem.k());
    let bytes =
        geometry.len().saturating_mul(2 * problem.dtype().size()).saturating_add(k.saturating_mul(256));
    let sharing = cpu.sharing(geometry.slices(), bytes);
    let prepared =
        Prepared::new(name!(cpu.isa, "top-k", sharing), Kernel { traversal: Traversal::General, sharing });
    Ok(prepared.workspace(topk::capacity(k, geometry.len()).saturating_mul(size_of::<topk::Entry>())))
}

unsafe fn launch_topk(
    isa: Isa,
    problem: &ArgProblem,
    kernel: Kernel,
    operands: &Operands<'_, Handle>,
) -> Result<()> {
    let workspace = operands.workspace().expect("top-k asks for a workspace");
    let capacity = topk::capacity(problem.k(), problem.geometry().len());
    // SAFETY: the contract of a launch, by which the workspace is aligned, initialised and the caller's alone.
    unsafe {
        let entries = std::slice::from_raw_parts_mut(
            workspace.handle().address().add(workspace.base()).cast(),
            capacity,
        );
        topk::run(&Selection::new(isa, problem, operands), kernel.sharing, entries)
    }
}

fn is_total(problem: &ReduceProblem) -> bool {
    matches!(problem.op(), ReduceOp::Sum | ReduceOp::Prod | ReduceOp::Mean)
}

fn prepare_reduce(cpu: &Cpu, problem: &ReduceProblem) -> Result<Prepared<Kernel>> {
    use ReduceOp::{All, Any, Max, Min, MinMax};
    if !is_total(problem) && !matches!(problem.op(), Min | Max | MinMax | Any | All) {
        return Err(Error::Unsupported(format!("the CPU backend has no {:?}", problem.op())));
    }
    Ok(cpu.traversal(problem.geometry(), problem.dtype().size(), false))
}

unsafe fn launch_reduce(
    isa: Isa,
    problem: &ReduceProblem,
    kernel: Kernel,
    operands: &Operands<'_, Handle>,
) -> Result<()> {
    let (geometry, Kernel { traversal, sharing }) = (problem.geometry(), kernel);
    let output = Sink::new(operands.output(), problem.output_dtype().size());
    // SAFETY: the contract of a launch.
    unsafe {
        let input = &Source::new(operands.input(), problem.dtype().size(), geometry.slices(), geometry.len());
        match (is_total(problem), problem.dtype().is_float()) {
            (false, _) => Pass { op: &Bounds::new(isa, problem, output), input, traversal }.run(sharing),
            (true, false) => Pass { op: &IntTotal::new(isa, problem, output), input, traversal }.run(sharing),
            (true, true) if problem.op() == ReduceOp::Prod => {
                Pass { op: &FloatProduct::new(isa, problem, output), input, traversal }.run(sharing)
            }
            (true, true) => {
                Pass { op: &FloatTotal::new(isa, problem, output), input, traversal }.run(sharing)
            }
        }
    }
}

fn unknown(op: BinaryOp) -> Error {
    Error::Unsupported(format!("the CPU backend has no {op:?}"))
}

fn prepare_elementwise(cpu: &Cpu, problem: &ElementwiseProblem) -> Result<Prepared<Kernel>> {
    elementwise::kernel(problem.op(), problem.dtype(), false).ok_or_else(|| unknown(problem.op()))?;
    let sharing = cpu.sharing(problem.slices(), 3 * problem.dtype().size());
    Ok(Prepared::new(
        name!(Isa::Base, "elementwise", sharing),
        Kernel { traversal: Traversal::General, sharing },
    ))
}

unsafe fn launch_elementwise(
    _: Isa,
    problem: &ElementwiseProblem,
    kernel: Kernel,
    operands: &Operands<'_, Handle>,
) -> Result<()> {
    let apply = elementwise::kernel(problem.op(), problem.dtype(), operands.rhs().is_none());
    // SAFETY: the contract of a launch.
    unsafe {
        elementwise::run(problem, operands, apply.ok_or_else(|| unknown(problem.op()))?, kernel.sharing)
    };
    Ok(())
}
