//! Binding a run's operands to a kernel, and launching it.

mod admit;
mod topk;

use std::ffi::c_void;

use argreduce_core::Result;
use argreduce_core::backend::{Capability, Nest, Operands, Operation, Problem, SampleSetting};
use cudarc::driver::sys;

use crate::choose::{Digits, Tiles, Traversal};
use crate::driver::LaunchShape;
use crate::kernel::Fixed;
use crate::operators::repeated;
use crate::params::{DimTable, Fields, Lists, Settings, flag};
use crate::queue::Entered;
use crate::tiling::Bases;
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
        // SAFETY: the kernel was made for this problem, and the caller vouches for the memory.
        let launched = unsafe { run.all(self, problem, operands, fields) };
        // SAFETY: the operands are live.
        handles().try_for_each(|handle| unsafe { handle.mark_used(&device.queue) }).and(launched)
    }

    fn bind(&self, problem: &Problem, operands: &Operands<'_, Handle>, table: &mut DimTable) -> Fields {
        let (size, length_dtype) = (problem.dtype().size(), operands.length_dtype());
        let is_elementwise = matches!(problem.operation(), Operation::Elementwise(_));
        let mut fields = Fields {
            input: table.locate(Some(operands.input()), size),
            output: table.locate(Some(operands.output()), self.fields.output_size as usize),
            other: table.locate(operands.values().or(operands.rhs().filter(|_| is_elementwise)), size),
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
        if is_elementwise {
            fields.scalar = repeated(operands.scalar(), size);
        }
        if let Some(segments) = problem.segments() {
            let offset =
                |position| operands.output().along().at(position) as i64 * i64::from(fields.output_size);
            let (result, segment) = (offset(1), offset(problem.results()));
            (fields.segments, fields.segment_stride) = (segments as u64, segment);
            fields.output.set_along(result);
        }
        if let Some((_, digits, start)) = self.digits {
            (fields.alarms, fields.alarm_results) =
                (fields.workspace + start as u64, digits.item_results as u64);
        }
        fields
    }
}

impl Run<'_> {
    /// # Safety
    ///
    /// `kernel` was prepared for `problem`, and `fields` has the operands of a launch of that.
    unsafe fn all(
        &mut self,
        kernel: &Kernel,
        problem: &Problem,
        operands: &Operands<'_, Handle>,
        fields: Fields,
    ) -> Result<()> {
        let (size, sides) = (problem.dtype().size(), [fields.input, fields.other, fields.output]);
        let is_dense = || sides.iter().all(|side| side.address == 0 || side.is_dense_and_aligned(size));
        // SAFETY: the caller's contract.
        unsafe {
            match (&kernel.fixed, &kernel.tiled, &kernel.radix) {
                (Some(fixed), tiled, _) if tiled.is_none() || is_dense() => {
                    self.fixed(fixed, problem, operands, fields)?
                }
                (_, Some((function, tiles)), _) => {
                    self.tiled(function.0, tiles, problem, operands, fields)?
                }
                (.., Some((functions, radix))) => {
                    let lists = self.lists(problem, operands);
                    self.radix(*functions, radix, size, in_index_order(problem, fields), lists)?;
                }
                _ => {}
            }
            let Some((function, digits, _)) = &kernel.digits else { return Ok(()) };
            self.digits(function.0, digits, in_index_order(problem, fields))
        }
    }

    fn lists(&mut self, problem: &Problem, operands: &Operands<'_, Handle>) -> Lists {
        let (dtype, index_size) = (problem.dtype(), operands.index_dtype().size());
        let rhs = if problem.operation() == Operation::MergeTopK { dtype } else { dtype.wide() };
        Lists {
            indices: self.table.locate(operands.indices(), index_size),
            rhs: self.table.locate(operands.rhs(), rhs.size()),
            rhs_indices: self.table.locate(operands.rhs_indices(), index_size),
            index_size: index_size as u64,
            k: problem.k() as u64,
            offset: problem.shard_offset(),
            ..Lists::default()
        }
    }

    /// # Safety
    ///
    /// As for [`all`](Self::all), and `fixed` is of that kernel.
    unsafe fn fixed(
        &mut self,
        fixed: &Fixed,
        problem: &Problem,
        operands: &Operands<'_, Handle>,
        fields: Fields,
    ) -> Result<()> {
        let (mut fields, mut lists) = (in_index_order(problem, fields), None);
        match fixed.traversal {
            Traversal::Columns => bind_span(problem, &mut fields),
            Traversal::Sample => {
                let (cells, start) = fixed.cells;
                let settings = Settings {
                    each: SampleSetting::ALL.map(|which| self.table.setting(operands.setting(which))),
                    cells: cells.count as u32,
                    cell_shift: cells.shift,
                    maxima: fields.workspace + start as u64,
                };
                // SAFETY: the caller's contract.
                return unsafe {
                    self.launch(fixed.function.0, fixed.shape, fixed.overlap, &fields, Some(&settings))
                };
            }
            Traversal::TopKInsert | Traversal::TopKFilter => lists = Some(self.lists(problem, operands)),
            Traversal::Gather | Traversal::TopKMerge => {
                let (output, index) = (operands.output(), operands.index_dtype());
                let [across, along] =
                    [output.across(), output.along()].map(|walk| walk.inner().stride().unsigned_abs());
                fields.flags |= if across < along { flag::ABREAST } else { 0 };
                let first_negative = 1 << (8 * index.size() - 1);
                fields.part_len =
                    fields.len.min(if index.is_signed_integer() { first_negative } else { u64::MAX });
                lists = Some(self.lists(problem, operands));
            }
            _ => {}
        }
        // SAFETY: the caller's contract.
        unsafe { self.launch(fixed.function.0, fixed.shape, fixed.overlap, &fields, lists.as_ref()) }
    }

    /// # Safety
    ///
    /// As for [`fixed`](Self::fixed).
    unsafe fn digits(&mut self, function: sys::CUfunction, digits: &Digits, fields: Fields) -> Result<()> {
        let fields = Fields {
            parts: digits.parts as u32,
            team: digits.team as u32,
            step: digits.redoes.into(),
            flags: fields.flags | if digits.abreast { flag::ABREAST } else { 0 },
            workspace: fields.alarms + digits.alarm_bytes() as u64,
            ..fields
        };
        let shape = LaunchShape::split(digits.items, digits.parts, digits.block, digits.shared_bytes());
        // SAFETY: the caller's contract.
        unsafe { self.launch::<()>(function, shape, false, &fields, None) }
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
        let tiling = tiles.tiling(&Nest::new(problem, operands), bases)?;
        let launches = tiles.launches(&tiling);
        (fields.parts, fields.team) = (launches.parts as u32, launches.team as u32);
        fields.part_len = tiling.reduced_tiles.div_ceil(launches.parts as u32).into();

        if let Some((first, walk)) = problem.geometry().indices() {
            (fields.first_index, fields.indices) = (first as u64, self.table.walk(walk, 1));
            fields.flags |= flag::PERMUTED;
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
    /// These are arguments and a shape that the function can run with. It has a `third` if it takes one.
    unsafe fn launch<T>(
        &mut self,
        function: sys::CUfunction,
        shape: LaunchShape,
        overlap: bool,
        fields: &Fields,
        third: Option<&T>,
    ) -> Result<()> {
        let third = third.map_or(std::ptr::null(), std::ptr::from_ref);
        let mut arguments: [*mut c_void; 3] = [
            (&raw const *fields).cast_mut().cast(),
            (&raw mut self.table.dims).cast(),
            third.cast_mut().cast(),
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

/// The fields for a kernel whose positions are indices. If it gets slices that are out of order, they have one axis, which then
/// runs backwards, and is simply read so.
fn in_index_order(problem: &Problem, mut fields: Fields) -> Fields {
    if !problem.geometry().in_order() {
        fields.input.reverse(fields.len);
        if problem.needs(Capability::BoolMask) {
            fields.mask.reverse(fields.len);
        }
    }
    fields
}
