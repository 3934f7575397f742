//! Choosing a kernel for each operation, and launching it.

use std::ops::Range;

use argreduce_core::backend::{ArgProblem, Geometry, Operands, Operation, Prepared, Problem};
use argreduce_core::{ArgReduce, Element, Order, ReduceOp, Result};

use crate::memory::Handle;
use crate::operand::{Sink, Source};
use crate::operator::Operator;
use crate::operator::bounds::Bounds;
use crate::operator::float_product::FloatProduct;
use crate::operator::float_total::FloatTotal;
use crate::operator::int_total::IntTotal;
use crate::operator::pick::Pick;
use crate::scratch::{Aligned, Scratch, workspace_size};
use crate::selection::Selection;
use crate::simd::isa::{Isa, named};
use crate::threads::Sharing;
use crate::traverse::{Capacities, Pass, Shape, Traversal};
use crate::tuning::{ON_STACK, THREADS_FROM};
use crate::{Cpu, elementwise, slice, topk};

/// What was chosen for a problem.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    traversal: Traversal,
    sharing: Sharing,
    capacities: Capacities,
    /// The bytes of scratch memory that each thread needs.
    scratch: usize,
}

impl Kernel {
    /// For an operation that has a traversal of its own.
    #[inline]
    fn plain(sharing: Sharing, scratch: usize) -> Self {
        Self { traversal: Traversal::General, sharing, capacities: Capacities::default(), scratch }
    }

    #[inline]
    fn named(self, name: &'static str) -> Prepared<Self> {
        Prepared::new(name, self).uninit_workspace(workspace_size(self.scratch))
    }

    /// Runs `op` over `input`.
    ///
    /// # Safety
    ///
    /// They and the operands are those of a launch of this kernel, which was prepared for `O`.
    #[inline(never)]
    unsafe fn run<O: Operator>(
        &self,
        op: &O,
        input: &Source<'_>,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        let Self { traversal, sharing, capacities, scratch } = *self;
        let mut stack = Aligned::<ON_STACK>::UNINIT;
        // SAFETY: the caller's contract.
        unsafe {
            Pass { op, input, traversal, capacities }
                .run(sharing, Scratch::of_launch(operands, &mut stack, scratch))
        }
    }

    pub(crate) fn prepare(cpu: &Cpu, problem: &Problem) -> Prepared<Self> {
        match problem.operation() {
            Operation::Arg => prepare_arg(cpu, problem),
            Operation::TopK { .. } => prepare_topk(cpu, problem),
            Operation::Reduce(op) => prepare_reduce(cpu, op, problem),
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
    fn traversal<O: Operator>(&self, geometry: &Geometry, size: usize, one_by_one: bool) -> Prepared<Kernel> {
        let isa = self.isa;
        let shape = &Shape { geometry, isa, size, one_by_one };
        let traversal = Traversal::choose(shape, self.traversal);
        let sharing = self.sharing(geometry.slices(), geometry.len().saturating_mul(size).saturating_add(8));
        let name = match traversal {
            Traversal::LongRows => name!(isa, "long-rows", sharing),
            Traversal::Rows => name!(isa, "rows", sharing),
            Traversal::ShortRows => name!(isa, "short-rows", sharing),
            Traversal::Columns => name!(isa, "columns", sharing),
            Traversal::StridedColumns => name!(isa, "strided-columns", sharing),
            Traversal::General => name!(isa, "general", sharing),
        };
        let capacities = Capacities::new(traversal, shape);
        let scratch = capacities.bytes::<O::State>(traversal, shape, sharing);
        Kernel { traversal, sharing, capacities, scratch }.named(name)
    }
}

fn prepare_arg(cpu: &Cpu, problem: &ArgProblem) -> Prepared<Kernel> {
    let geometry = problem.geometry();
    let scattered = geometry.indices().is_some_and(|(_, walk)| walk.linear().is_none());
    cpu.traversal::<Pick<'_>>(geometry, problem.dtype().size(), scattered || problem.is_masked())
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
        kernel.run(&Pick::new(&selection), &selection.input, operands)
    }
}

fn prepare_topk(cpu: &Cpu, problem: &Problem) -> Prepared<Kernel> {
    let (geometry, k) = (problem.geometry(), problem.k());
    let bytes =
        geometry.len().saturating_mul(2 * problem.dtype().size()).saturating_add(k.saturating_mul(256));
    let sharing = cpu.sharing(geometry.slices(), bytes);
    Kernel::plain(sharing, topk::scratch_bytes(problem)).named(name!(cpu.isa, "top-k", sharing))
}

#[inline(never)]
unsafe fn launch_topk(
    isa: Isa,
    problem: &Problem,
    kernel: Kernel,
    operands: &Operands<'_, Handle>,
) -> Result<()> {
    let mut stack = Aligned::<ON_STACK>::UNINIT;
    // SAFETY: the contract of a launch.
    unsafe {
        let scratch = Scratch::of_launch(operands, &mut stack, kernel.scratch);
        topk::run(&Selection::new(isa, problem, operands), kernel.sharing, scratch)
    }
}

fn prepare_reduce(cpu: &Cpu, op: ReduceOp, problem: &Problem) -> Prepared<Kernel> {
    use ReduceOp::{All, Any, Max, Mean, Min, MinMax, Prod, Sum, WrappingProd, WrappingSum};
    let (geometry, size) = (problem.geometry(), problem.dtype().size());
    match (op, problem.dtype().is_float()) {
        (Min | Max | MinMax | Any | All, _) => cpu.traversal::<Bounds<'_>>(geometry, size, false),
        (Sum | Prod, false) | (WrappingSum | WrappingProd, _) => {
            cpu.traversal::<IntTotal<'_>>(geometry, size, false)
        }
        (Prod, true) => cpu.traversal::<FloatProduct<'_>>(geometry, size, false),
        (Sum, true) | (Mean, _) => cpu.traversal::<FloatTotal<'_>>(geometry, size, false),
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
    let geometry = problem.geometry();
    let output = Sink::new(operands.output(), problem.output_dtype().size());
    // SAFETY: the contract of a launch.
    unsafe {
        let input = &Source::new(operands.input(), problem.dtype().size(), geometry.slices(), geometry.len());
        match (op, problem.dtype().is_float()) {
            (Min | Max | MinMax | Any | All, _) => {
                kernel.run(&Bounds::new(isa, op, problem, output), input, operands)
            }
            (Sum | Prod, false) | (WrappingSum | WrappingProd, _) => {
                kernel.run(&IntTotal::new(isa, op, problem, output), input, operands)
            }
            (Prod, true) => kernel.run(&FloatProduct::new(isa, problem, output), input, operands),
            (Sum, true) | (Mean, _) => kernel.run(&FloatTotal::new(isa, problem, output), input, operands),
        }
    }
}

fn prepare_elementwise(cpu: &Cpu, problem: &Problem) -> Prepared<Kernel> {
    let sharing = cpu.sharing(problem.geometry().slices(), 3 * problem.dtype().size());
    Kernel::plain(sharing, 0).named(name!(Isa::Base, "elementwise", sharing))
}
