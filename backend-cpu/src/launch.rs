//! Launching a kernel: putting its traversal and its operator together.

use std::sync::atomic::{AtomicBool, Ordering};

use argreduce_core::backend::{Capability, Operands, Operation, Problem};
use argreduce_core::{Result, TieBreak};

use crate::choose::{Kernel, Method};
use crate::memory::buffer::Handle;
use crate::memory::mask::Exclusions;
use crate::memory::operand::Source;
use crate::memory::output::{Outputs, is_arg};
use crate::memory::scratch::{Scratch, on_stack};
use crate::operators::arg::{Arg, Best};
use crate::operators::{Compiled, Kernels, Launch, binary, custom, with_operator};
use crate::simd::key::{Keying, with_key};
use crate::traversals::rows::{self, ByLeaves, ByRuns, LongRows, RowTraversal};
use crate::traversals::search::{MaskedSearch, Search};
use crate::traversals::tiles::{self, Tiles, Tiling};
use crate::traversals::{Pass, Traversal, elementwise, exact, take};
use crate::tuning::{Forced, TileLimits};
use crate::{sampling, topk};

/// # Safety
///
/// The contract of [`Backend::launch`](argreduce_core::Backend::launch).
pub(crate) unsafe fn launch(
    problem: &Problem,
    kernel: &Kernel,
    operands: &Operands<'_, Handle>,
) -> Result<()> {
    let outputs = Outputs { isa: kernel.isa, problem, operands, unproven: &AtomicBool::new(false) };
    // SAFETY: the caller's contract is the same.
    unsafe {
        match Scratch::of_workspace(operands, kernel.scratch) {
            Some(scratch) => launch_with(kernel, outputs, scratch),
            None => on_stack(kernel.scratch, |scratch| launch_with(kernel, outputs, scratch)),
        }
    }
}

/// # Safety
///
/// As for [`launch`], and `scratch` has the bytes that the kernel asked for.
#[inline]
unsafe fn launch_with<'a>(kernel: &'a Kernel, outputs: Outputs<'a>, mut scratch: Scratch<'a>) -> Result<()> {
    let Outputs { isa, problem, operands, .. } = outputs;
    // SAFETY: the caller's contract is the same.
    unsafe {
        match problem.operation() {
            Operation::TopK { .. } if !is_arg(problem) => {
                topk::run(outputs, kernel.method == Method::Insertion, kernel.sharing, scratch)
            }
            Operation::Arg | Operation::TopK { .. } => Reduction::new(kernel, outputs, scratch).arg(),
            Operation::Reduce(op) => {
                let is_shard = problem.needs(Capability::SumShard);
                if !is_shard {
                    with_operator(isa, op, problem, Reduction::new(kernel, outputs, scratch.lend()))?;
                }
                if is_shard || outputs.unproven.load(Ordering::Relaxed) {
                    exact::run(outputs, kernel.sharing, scratch);
                }
                Ok(())
            }
            Operation::Custom => {
                let kernels = custom::kernels(isa, problem)?;
                Reduction::new(kernel, outputs, scratch).run(kernels, &ByRuns(kernels))
            }
            Operation::Sample => {
                sampling::run(outputs, kernel.sharing, scratch);
                Ok(())
            }
            Operation::MergeTopK => {
                topk::merge::run(outputs, kernel.sharing);
                Ok(())
            }
            Operation::Elementwise(op) => {
                elementwise::run(
                    outputs,
                    binary::kernel(op, problem.dtype(), operands.rhs().is_none()),
                    kernel.sharing,
                    scratch,
                );
                Ok(())
            }
            Operation::Take { .. } | Operation::LogSoftmaxAt { .. } => {
                take::run(outputs, kernel.sharing);
                Ok(())
            }
        }
    }
}

/// The launch of a reduction, which is yet to get its operator.
struct Reduction<'a> {
    kernel: &'a Kernel,
    input: Source<'a>,
    exclusions: Exclusions<'a>,
    outputs: Outputs<'a>,
    scratch: Scratch<'a>,
}

impl Launch for Reduction<'_> {
    type Outcome = Result<()>;

    #[inline(never)]
    fn with<A: Copy + Send + Sync + 'static>(self, kernels: &dyn Kernels<A>) -> Result<()> {
        let long = ByLeaves(self.outputs.isa, kernels);
        self.run(kernels, &long)
    }
}

impl<'a> Reduction<'a> {
    /// # Safety
    ///
    /// All are those of one launch, whose contract holds for as long as this lives.
    #[inline]
    unsafe fn new(kernel: &'a Kernel, outputs: Outputs<'a>, scratch: Scratch<'a>) -> Self {
        let (Outputs { isa, problem, operands, .. }, geometry) = (outputs, outputs.problem.geometry());
        // SAFETY: the caller's contract.
        unsafe {
            let input =
                Source::new(operands.input(), problem.dtype().size(), geometry.slices(), geometry.len());
            Self { kernel, input, exclusions: Exclusions::new(isa, problem, operands), outputs, scratch }
        }
    }

    #[inline(never)]
    fn arg(self) -> Result<()> {
        let (Outputs { isa, problem, .. }, order) = (self.outputs, self.outputs.problem.order());
        let (keying, last_wins) =
            (Keying::new(problem.dtype(), order.direction(), order.nan()), order.tie() == TieBreak::Last);
        let long = MaskedSearch(Search { isa, keying, last_wins }, self.exclusions);
        with_key!(keying, key => self.run::<Best>(&Compiled::new(isa, Arg::new(key, last_wins), problem), &long))
    }

    #[inline(never)]
    fn run<A: Copy + Send + Sync + 'static>(
        self,
        kernels: &dyn Kernels<A>,
        long: &dyn LongRows<A>,
    ) -> Result<()> {
        let Self { kernel, input, exclusions, outputs, .. } = self;
        let (isa, problem) = (outputs.isa, outputs.problem);
        let jobs = kernel.sharing.jobs(problem.rounds());
        if kernel.method == Method::Tiles {
            return self.by_tiles(kernels, jobs);
        }
        let rows = RowTraversal {
            kernels,
            long,
            input,
            exclusions,
            outputs,
            tile: rows::tile_slices(isa, problem, jobs),
        };
        self.pass(&rows, kernels, jobs, rows::capacity(isa, problem))
    }

    #[inline(never)]
    fn by_tiles<A: Copy + Send + Sync + 'static>(self, kernels: &dyn Kernels<A>, jobs: usize) -> Result<()> {
        let limits =
            if self.kernel.forced == Forced::SmallTiles { TileLimits::SMALL } else { TileLimits::USUAL };
        let tiling = Tiling::new(
            self.input,
            self.exclusions,
            self.outputs,
            (self.kernel.widest, kernels.class()),
            limits,
            self.kernel.sharing.fewest_jobs(),
        );
        let capacity = tiles::capacity(self.outputs.problem);
        self.pass(&Tiles(&tiling, kernels), kernels, jobs, capacity)
    }

    #[inline]
    fn pass<A: Copy + Send + Sync + 'static>(
        self,
        traversal: &dyn Traversal<A>,
        kernels: &dyn Kernels<A>,
        jobs: usize,
        capacity: usize,
    ) -> Result<()> {
        let (exclusions, segments, sharing) =
            (self.exclusions, self.outputs.problem.segments(), self.kernel.sharing);
        // SAFETY: the contract of `new`, and `choose` counted the scratch memory.
        unsafe {
            Pass { traversal, kernels, exclusions, segments, sharing, jobs }.run(capacity, self.scratch)
        }
    }
}
