//! Choosing a kernel for each operation, and launching it.

use std::ops::Range;

use argreduce_core::backend::{ArgProblem, Geometry, Operands, Operation, Prepared, Problem};
use argreduce_core::{ArgReduce, Element, Order, ReduceOp, Result};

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

impl Kernel {
    pub(crate) fn prepare(cpu: &Cpu, problem: &Problem) -> Prepared<Self> {
        match problem.operation() {
            Operation::Arg => prepare_arg(cpu, problem),
            Operation::TopK { .. } => prepare_topk(cpu, problem),
            Operation::Reduce(_) => cpu.traversal(problem.geometry(), problem.dtype().size(), false),
            Operation::Elementwise(_) => prepare_elementwise(cpu, problem),
        }
    }

    /// # Safety
    ///
    /// The contract of [`Backend::launch`](argreduce_core::Backend::launch).
    pub(crate) unsafe fn launch(
        self,
        isa: Isa,
        problem: &Problem,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe {
            match problem.operation() {
                Operation::Arg => launch_arg(isa, problem, self, operands),
                Operation::TopK { .. } => launch_topk(isa, problem, self, operands),
                Operation::Reduce(op) => launch_reduce(isa, op, problem, self, operands),
                Operation::Elementwise(op) => {
                    let apply = elementwise::kernel(op, problem.dtype(), operands.rhs().is_none());
                    elementwise::run(problem, operands, apply, self.sharing);
                    Ok(())
                }
            }
        }
    }
}

impl<T: Element> ArgReduce<T> for Cpu {
    #[inline]
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<Kernel>> {
        Ok(prepare_arg(self, problem))
    }

    #[inline]
    unsafe fn launch_arg(
        &self,
        problem: &ArgProblem,
        kernel: &Kernel,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { launch_arg(self.isa, problem, *kernel, operands) }
    }

    #[inline]
    unsafe fn arg_at_once(&self, input: &Handle, elements: Range<usize>, order: Order) -> Option<usize> {
        let (start, len) = (elements.start * size_of::<T>(), elements.len() * size_of::<T>());
        (len < THREADS_FROM && self.traversal.is_none() && !self.always_share).then(|| {
            // SAFETY: the caller vouches for the elements.
            let bytes = unsafe { std::slice::from_raw_parts(input.address().add(start), len) };
            slice::winner(self.isa, T::DTYPE, bytes, order)
        })
    }
}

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

fn prepare_arg(cpu: &Cpu, problem: &ArgProblem) -> Prepared<Kernel> {
    let geometry = problem.geometry();
    let scattered = geometry.indices().is_some_and(|(_, walk)| walk.linear().is_none());
    cpu.traversal(geometry, problem.dtype().size(), scattered || problem.is_masked())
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

fn prepare_topk(cpu: &Cpu, problem: &Problem) -> Prepared<Kernel> {
    let (geometry, k) = (problem.geometry(), problem.k());
    let bytes =
        geometry.len().saturating_mul(2 * problem.dtype().size()).saturating_add(k.saturating_mul(256));
    let sharing = cpu.sharing(geometry.slices(), bytes);
    let prepared =
        Prepared::new(name!(cpu.isa, "top-k", sharing), Kernel { traversal: Traversal::General, sharing });
    prepared.workspace(topk::capacity(k, geometry.len()).saturating_mul(size_of::<topk::Entry>()))
}

unsafe fn launch_topk(
    isa: Isa,
    problem: &Problem,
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

unsafe fn launch_reduce(
    isa: Isa,
    op: ReduceOp,
    problem: &Problem,
    kernel: Kernel,
    operands: &Operands<'_, Handle>,
) -> Result<()> {
    use ReduceOp::{All, Any, Max, Mean, Min, MinMax, Prod, Sum, WrappingProd, WrappingSum};
    let (geometry, Kernel { traversal, sharing }) = (problem.geometry(), kernel);
    let output = Sink::new(operands.output(), problem.output_dtype().size());
    // SAFETY: the contract of a launch.
    unsafe {
        let input = &Source::new(operands.input(), problem.dtype().size(), geometry.slices(), geometry.len());
        match (op, problem.dtype().is_float()) {
            (Min | Max | MinMax | Any | All, _) => {
                Pass { op: &Bounds::new(isa, op, problem, output), input, traversal }.run(sharing)
            }
            (Sum | Prod, false) | (WrappingSum | WrappingProd, _) => {
                Pass { op: &IntTotal::new(isa, op, problem, output), input, traversal }.run(sharing)
            }
            (Prod, true) => {
                Pass { op: &FloatProduct::new(isa, problem, output), input, traversal }.run(sharing)
            }
            (Sum, true) | (Mean, _) => {
                Pass { op: &FloatTotal::new(isa, problem, output), input, traversal }.run(sharing)
            }
        }
    }
}

fn prepare_elementwise(cpu: &Cpu, problem: &Problem) -> Prepared<Kernel> {
    let sharing = cpu.sharing(problem.geometry().slices(), 3 * problem.dtype().size());
    Prepared::new(name!(Isa::Base, "elementwise", sharing), Kernel { traversal: Traversal::General, sharing })
}
