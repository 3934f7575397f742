//! From a problem to a loaded kernel. `launch/` runs it.

use argreduce_core::backend::{Operation, Prepared, Problem};
use argreduce_core::{Error, ReduceOp, Result};
use cudarc::driver::sys;

use crate::archive::Module;
use crate::choose::{self, Cells, Digits, Radix, Shape, Target, Tiles, Traversal};
use crate::driver::{LaunchShape, Raw};
use crate::operators::Operator;
use crate::params::Fields;
use crate::tiling::{SHARED_BYTES, TILE_THREADS};
use crate::{Cuda, tuning};

/// A problem's functions, with all of their arguments that don't depend on the operands.
///
/// Usually just one of `fixed`, `tiled` and `radix` is set. An elementwise operation has the first two, since its strides come
/// only with each launch, and an exact sum has `digits` after one of those, or alone.
#[derive(Debug)]
pub struct Kernel {
    pub(crate) fixed: Option<Fixed>,
    pub(crate) tiled: Option<(Raw<sys::CUfunction>, Tiles)>,
    /// The functions that select and that sort, as far as they are needed.
    pub(crate) radix: Option<([Option<Raw<sys::CUfunction>>; 2], Radix)>,
    /// With where its part of the workspace starts.
    pub(crate) digits: Option<(Raw<sys::CUfunction>, Digits, usize)>,
    pub(crate) fields: Fields,
}

/// A function whose grid is fixed by the problem.
#[derive(Debug)]
pub(crate) struct Fixed {
    pub(crate) function: Raw<sys::CUfunction>,
    pub(crate) traversal: Traversal,
    pub(crate) shape: LaunchShape,
    /// Whether it may start before the kernel ahead of it has ended.
    pub(crate) overlap: bool,
    /// In a draw: the cells of a row, and where their maxima are in the workspace.
    pub(crate) cells: (Cells, usize),
}

struct Loaded {
    module: &'static Module,
    function: Raw<sys::CUfunction>,
    overlap: bool,
    /// How many of its threads a multiprocessor runs at once.
    occupancy: usize,
}

impl Loaded {
    /// For blocks of `block` threads, whose dynamic shared memory follows from the accumulator's size. The context is
    /// current.
    fn new(
        device: &Cuda,
        (traversal, operator): (Traversal, &Operator<'_>),
        block: usize,
        shared_bytes: impl Fn(usize) -> usize,
    ) -> Result<Self> {
        let newer = operator.archived(traversal, "sm90").ok().filter(|_| device.target.sm90);
        let module = match (newer, operator.custom) {
            (Some(module), _) => module,
            (_, Some(functor)) => functor.module(device.queue.driver, traversal, device.architecture)?,
            _ => operator.archived(traversal, "sm75")?,
        };
        let mut modules = device.queue.context.modules();
        let function = modules.load(module)?;
        let occupancy = function.occupancy(block, shared_bytes(module.accumulator))?;
        if occupancy == 0 {
            return Err(Error::Unsupported(format!("a block of {} on this GPU", module.name)));
        }
        Ok(Self { module, function: function.raw, overlap: newer.is_some(), occupancy })
    }
}

impl Kernel {
    pub(crate) fn prepare(device: &Cuda, problem: &Problem) -> Result<Prepared<Self>> {
        if problem.geometry().slices() as u64 * problem.geometry().len() as u64 >= 1 << 61 {
            return Err(Error::Unsupported("reducing 2^61 elements or more on CUDA".into()));
        }
        if problem.operation() == Operation::Reduce(ReduceOp::Mean)
            && !problem.rounds()
            && problem.geometry().len() as u64 >= 1 << 40
        {
            return Err(Error::Unsupported("an exact mean of 2^40 elements or more on CUDA".into()));
        }
        let target = device.target.of(problem);
        let operator = Operator::of(problem, target.long)?;
        let target = Target { accumulator: operator.accumulator_bytes(device.queue.driver)?, ..target };
        // Compiling a kernel must not hold up the stream.
        let _visit = device.queue.visit()?;
        drop(device.queue.enter("build a plan")?);

        let mut kernel =
            Self { fixed: None, tiled: None, radix: None, digits: None, fields: operator.constants };
        (kernel.fields.slices, kernel.fields.len) =
            (problem.geometry().slices() as u64, problem.geometry().len() as u64);
        if let Some(digits) = Digits::new(problem, target) {
            let loaded =
                Loaded::new(device, (Traversal::Digits, &operator), digits.block, |_| digits.shared_bytes())?;
            kernel.digits = Some((loaded.function, digits, 0));
            if !digits.redoes {
                return Ok(kernel.prepared("digits", 0, true));
            }
        }
        let shape = choose::shape(problem, target);
        if shape.is_none() && matches!(problem.operation(), Operation::TopK { .. }) {
            return kernel.with_radix(device, Radix::new(problem, target), &operator);
        }
        if shape.is_none() || matches!(problem.operation(), Operation::Elementwise(_)) {
            let traversal = choose::tiled_traversal(problem);
            let loaded = Loaded::new(device, (traversal, &operator), TILE_THREADS, |_| SHARED_BYTES)?;
            let occupancy = loaded.occupancy.min(tuning::TILE_BLOCKS * TILE_THREADS);
            let tiles = Tiles::new(problem, loaded.module.accumulator, Target { occupancy, ..target });
            kernel.tiled = Some((loaded.function, tiles));
            if shape.is_none() {
                return Ok(kernel.prepared(traversal.name(), tiles.workspace_bytes(), false));
            }
        }
        kernel.with_shape(device, problem, &operator, target)
    }

    /// With a workspace of `bytes`, and then what the digits need. It is `clean` if it must start as zeros and is left so.
    fn prepared(mut self, name: &'static str, mut bytes: usize, clean: bool) -> Prepared<Self> {
        if let Some((_, digits, start)) = &mut self.digits {
            *start = bytes.next_multiple_of(16);
            bytes = *start + digits.workspace_bytes();
        }
        let prepared = Prepared::new(name, self);
        if clean { prepared.clean_workspace(bytes) } else { prepared.uninit_workspace(bytes) }
    }

    fn with_radix(mut self, device: &Cuda, radix: Radix, operator: &Operator<'_>) -> Result<Prepared<Self>> {
        let (slices, parts) =
            (self.fields.slices as usize, radix.selection.map_or(1, |selection| selection.parts));
        check_grid(slices, parts)?;
        check_grid(slices.saturating_mul(radix.sort.map_or(1, |sort| sort.runs)), 1)?;
        let load = |traversal, block, bytes| {
            Loaded::new(device, (traversal, operator), block, |_| bytes).map(|loaded| loaded.function)
        };
        let selects = radix.selection.map(|each| load(Traversal::TopKRadix, each.block, each.shared_bytes()));
        let sorts = radix.sort.map(|sort| load(Traversal::TopKSort, sort.block, sort.shared_bytes));
        self.radix = Some(([selects.transpose()?, sorts.transpose()?], radix));
        Ok(self.prepared(radix.name(), radix.workspace, false))
    }

    /// Adds the function of the problem's [`choose::shape`]. That is chosen again if the device has room for fewer
    /// threads of the function than `target` assumes.
    fn with_shape(
        mut self,
        device: &Cuda,
        problem: &Problem,
        operator: &Operator<'_>,
        target: Target,
    ) -> Result<Prepared<Self>> {
        let size = problem.dtype().size();
        let load = |target| -> Result<(Shape, Loaded)> {
            let shape =
                choose::shape(problem, target).expect("whether there is one doesn't depend on the occupancy");
            let shared_bytes = |accumulator| shape.shared_bytes(accumulator, size);
            Ok((shape, Loaded::new(device, (shape.traversal, operator), shape.block, shared_bytes)?))
        };
        let (mut shape, mut loaded) = load(target)?;
        if loaded.occupancy < target.occupancy {
            (shape, loaded) = load(Target { occupancy: loaded.occupancy, ..target })?;
        }
        let (Shape { traversal, groups, parts, .. }, accumulator) = (shape, loaded.module.accumulator);
        check_grid(groups, parts)?;
        self.fields = Fields {
            part_len: shape.part_len as u64,
            parts: parts as u32,
            team: shape.team as u32,
            flags: self.fields.flags | shape.flags,
            width: shape.width as u64,
            block_rows: shape.block_rows as u64,
            block_columns: shape.block_columns as u64,
            ..self.fields
        };
        let launch = LaunchShape::split(groups, parts, shape.block, shape.shared_bytes(accumulator, size));
        self.fixed = Some(Fixed {
            function: loaded.function,
            traversal,
            shape: launch,
            overlap: loaded.overlap,
            cells: (shape.cells, shape.mailbox_bytes(accumulator)),
        });
        // The workspace is a mailbox, which its launch empties.
        let bytes = shape.workspace_bytes(accumulator);
        Ok(self.prepared(shape.name(), bytes, bytes > 0))
    }
}

fn check_grid(groups: usize, parts: usize) -> Result<()> {
    if groups.saturating_mul(parts) >= 1 << 31 {
        return Err(Error::Unsupported("a launch of 2^31 blocks or more".into()));
    }
    if parts > 1 && groups > 65_535 {
        return Err(Error::Unsupported("more than 65,535 slices of over 2^30 elements on CUDA".into()));
    }
    Ok(())
}
