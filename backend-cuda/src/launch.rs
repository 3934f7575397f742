//! Binding a run's operands to a kernel, and launching it.

use std::ffi::c_void;

use argreduce_core::Result;
use argreduce_core::backend::{Capability, Nest, Operands, Operation, Problem};
use cudarc::driver::sys;

use crate::choose::{Tiles, Traversal};
use crate::driver::LaunchShape;
use crate::kernel::Fixed;
use crate::operators::repeated;
use crate::params::{DimTable, Fields, SortStep, flag};
use crate::queue::Entered;
use crate::tiling::{Bases, Tiling};
use crate::{Cuda, Handle, Kernel};

/// The stream, taken for the launches of one run.
struct Run<'a> {
    device: &'a Cuda,
    state: Entered<'a>,
    table: DimTable,
}

impl Kernel {
    /// # Safety
    ///
    /// The contract of [`Backend::launch`](argreduce_core::Backend::launch).
    pub(crate) unsafe fn launch(
        &self,
        device: &Cuda,
        problem: &Problem,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        let handles = || operands.iter().map(|operand| operand.handle());
        let mut run = Run { device, state: device.queue.enter_launch(handles())?, table: DimTable::new() };
        let fields = self.bind(problem, operands, &mut run.table);
        let size = problem.dtype().size();
        let sides = [fields.input, fields.other, fields.output];
        let is_dense = || sides.iter().all(|side| side.address == 0 || side.is_dense_and_aligned(size));
        // SAFETY: the kernel was made for this problem, and the caller vouches for the memory.
        let launched = unsafe {
            match (&self.fixed, &self.tiled) {
                (Some(fixed), tiled) if tiled.is_none() || is_dense() => run.fixed(fixed, problem, fields),
                (_, Some((function, tiles))) => run.tiled(function.0, tiles, problem, operands, fields),
                _ => unreachable!("a kernel has a function"),
            }
        };
        // SAFETY: the operands are live.
        handles().try_for_each(|handle| unsafe { handle.mark_used(&device.queue) }).and(launched)
    }

    fn bind(&self, problem: &Problem, operands: &Operands<'_, Handle>, table: &mut DimTable) -> Fields {
        let (size, length_dtype) = (problem.dtype().size(), operands.length_dtype());
        let mut fields = Fields {
            input: table.locate(Some(operands.input()), size),
            output: table.locate(Some(operands.output()), self.fields.output_size as usize),
            other: table.locate(operands.values().or(operands.rhs()), size),
            lengths: table.locate(operands.lengths().or(operands.segments()), length_dtype.size()),
            mask: table.locate(operands.mask(), if problem.needs(Capability::BitMask) { 4 } else { 1 }),
            status: table.locate(operands.status(), 4).address,
            workspace: table.locate(operands.workspace(), 1).address,
            ..self.fields
        };
        let extras =
            operands.values().is_some() || operands.status().is_some() || problem.needs(Capability::Packed);
        for (on, flag) in [
            (extras, flag::EXTRAS),
            (length_dtype.size() == 8, flag::WIDE_LENGTHS),
            (length_dtype.is_signed_integer(), flag::SIGNED_LENGTHS),
        ] {
            fields.flags |= if on { flag } else { 0 };
        }
        if matches!(problem.operation(), Operation::Elementwise(_)) {
            fields.scalar = repeated(operands.scalar(), size);
        }
        fields
    }
}

impl Run<'_> {
    /// # Safety
    ///
    /// `fixed` was prepared for `problem`, and `fields` has the operands of a launch of that.
    unsafe fn fixed(&mut self, fixed: &Fixed, problem: &Problem, mut fields: Fields) -> Result<()> {
        if fixed.traversal == Traversal::Columns {
            bind_span(problem, &mut fields);
        }
        // Only a top-k comes here out of order. It has one axis, which then runs backwards, and is simply read so.
        if !problem.geometry().in_order() {
            fields.input.reverse(fields.len);
            if problem.needs(Capability::BoolMask) {
                fields.mask.reverse(fields.len);
            }
        }
        // SAFETY: the caller's contract.
        let mut launch = |fields: &Fields| unsafe {
            self.launch(fixed.function.0, fixed.shape, fixed.overlap, fields, None)
        };
        if fixed.traversal == Traversal::TopKSort { sort(&fields, launch) } else { launch(&fields) }
    }

    /// # Safety
    ///
    /// As for [`fixed`](Self::fixed).
    unsafe fn tiled(
        &mut self,
        function: sys::CUfunction,
        tiles: &Tiles,
        problem: &Problem,
        operands: &Operands<'_, Handle>,
        mut fields: Fields,
    ) -> Result<()> {
        let second = if operands.rhs().is_some() { fields.other } else { fields.mask };
        let words = operands.mask().filter(|_| problem.needs(Capability::BitMask));
        let bases = Bases {
            addresses: [fields.input.address, second.address, fields.output.address],
            word_stride: words.map(|words| words.along().inner().stride()),
        };
        let tiling = tiles.tiler.plan(&Nest::new(problem, operands), bases);
        let launches = tiles.launches(&tiling);
        (fields.parts, fields.team) = (launches.parts as u32, launches.team as u32);

        if let Some((first, walk)) = problem.geometry().indices() {
            (fields.first_index, fields.indices) = (first as u64, self.table.walk(walk, 1));
            fields.flags |= flag::PERMUTED;
        }
        if let Some(segments) = problem.segments() {
            let offset =
                |position| operands.output().along().at(position) as i64 * i64::from(fields.output_size);
            let (pair, segment) = (offset(1), offset(problem.results()));
            (fields.segments, fields.segment_stride) = (segments as u64, segment);
            fields.output.set_along(pair);
        }
        // SAFETY: the caller's contract, and the tiles were planned for these operands.
        unsafe {
            self.launch(function, launches.first, false, &fields, Some(&tiling))?;
            fields.flags |= flag::MERGING;
            launches.merge.map_or(Ok(()), |shape| self.launch(function, shape, false, &fields, Some(&tiling)))
        }
    }

    /// # Safety
    ///
    /// These are arguments and a shape that the function can run with. It has a `tiling` if it takes one.
    unsafe fn launch(
        &mut self,
        function: sys::CUfunction,
        shape: LaunchShape,
        overlap: bool,
        fields: &Fields,
        tiling: Option<&Tiling>,
    ) -> Result<()> {
        let tiling = tiling.map_or(std::ptr::null(), std::ptr::from_ref);
        let mut arguments: [*mut c_void; 3] = [
            (&raw const *fields).cast_mut().cast(),
            (&raw mut self.table.dims).cast(),
            tiling.cast_mut().cast(),
        ];
        let queue = &self.device.queue;
        // SAFETY: the caller's contract. The driver copies as many arguments as the function takes.
        unsafe { queue.driver.launch(function, shape, overlap, queue.raw(), &mut arguments) }?;
        self.state.own_recording().into_iter().for_each(|recording| recording.launches += 1);
        Ok(())
    }
}

/// Tells the columns kernel which loads stay within the input, and whether they are aligned.
fn bind_span(problem: &Problem, fields: &mut Fields) {
    let (geometry, size) = (problem.geometry(), problem.dtype().size() as i64);
    let (across, along) = (geometry.across().dims(), geometry.along().inner());
    let reaches =
        across.iter().chain([&along]).map(|dim| (dim.len() as i64 - 1) * dim.stride() as i64 * size);
    fields.span_start =
        fields.input.address.wrapping_add_signed(reaches.clone().map(|reach| reach.min(0)).sum());
    fields.span_len = (reaches.map(i64::abs).sum::<i64>() + size) as u64;

    let row_pitch = if fields.flags & flag::FLAT == 0 { along.stride() as i64 } else { 0 };
    let pitches = across[..across.len() - 1].iter().map(|dim| dim.stride() as i64).chain([row_pitch]);
    let aligned = pitches.fold(fields.input.address as i64, |bits, pitch| bits | (pitch * size)) % 16 == 0;
    // An unaligned load covers 24 bytes from the multiple of 8 at or before its address.
    let (start, end) = (fields.span_start, fields.span_start + fields.span_len);
    let (first, past) =
        if aligned { (start, end - 15) } else { (start.next_multiple_of(8), end / 8 * 8 - 16) };
    (fields.wide_start, fields.wide_len) = (first, past.saturating_sub(first));
    fields.flags |= if aligned { flag::ALIGNED } else { 0 };
}

/// The launches of `kernels/topk/sort.cuh`. `part_len` holds k.
fn sort(fields: &Fields, mut launch: impl FnMut(&Fields) -> Result<()>) -> Result<()> {
    let step = |step: SortStep| Fields { op: step as u32, ..*fields };
    let (mut first_index, mut kept) = (0, 0);
    while first_index < fields.len {
        launch(&Fields { first_index, part_len: kept, ..step(SortStep::Fill) })?;
        for run in 1..=fields.width.ilog2() {
            for distance in (0..run).rev() {
                launch(&Fields { run: 1 << run, distance: 1 << distance, ..step(SortStep::Order) })?;
            }
        }
        (first_index, kept) = (first_index + fields.width - kept, fields.part_len);
    }
    launch(&step(SortStep::Emit))
}
