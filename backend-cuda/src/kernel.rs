//! A prepared kernel, and its launch.

use std::ffi::c_void;

use argreduce_core::backend::{Geometry, Operands, Prepared};
use argreduce_core::{Error, Result};
use cudarc::driver::sys;

use crate::Cuda;
use crate::archive::Module;
use crate::driver::{LaunchShape, Raw};
use crate::memory::Handle;
use crate::operator::{Operator, repeated};
use crate::params::{DimTable, Fields, SortStep, flag};
use crate::shape::{Shape, Target, Traversal};

/// A loaded function, with all of its arguments that don't depend on the operands.
#[derive(Debug)]
pub struct Kernel {
    function: Raw<sys::CUfunction>,
    traversal: Traversal,
    shape: LaunchShape,
    overlap: bool,
    element_size: usize,
    fields: Fields,
}

/// The kernel of a shape.
struct Loaded {
    shape: Shape,
    module: &'static Module,
    function: Raw<sys::CUfunction>,
    overlap: bool,
    /// How many of its threads a multiprocessor runs at once.
    occupancy: usize,
}

impl Loaded {
    /// The context is current.
    fn new(device: &Cuda, operator: &Operator, element_size: usize, shape: Shape) -> Result<Self> {
        let find = |architecture| {
            Module::find(&[shape.traversal.module(), operator.name, operator.element, architecture])
        };
        let newer = find("sm90").ok().filter(|_| device.target.sm90);
        let module = newer.map_or_else(|| find("sm75"), Ok)?;
        let mut modules = device.queue.context.modules();
        let function = modules.load(module)?;
        let occupancy =
            function.occupancy(shape.block, shape.shared_bytes(module.accumulator, element_size))?;
        if occupancy == 0 {
            return Err(Error::Unsupported(format!("a block of {} on this GPU", module.name)));
        }
        Ok(Self { shape, module, function: function.raw, overlap: newer.is_some(), occupancy })
    }
}

impl Kernel {
    /// `shape_for` picks a shape. It is asked again if the device has room for fewer threads of that shape's kernel
    /// than `target` assumes.
    pub(crate) fn prepare(
        device: &Cuda,
        operator: &Operator,
        element_size: usize,
        target: Target,
        shape_for: impl Fn(Target) -> Shape,
    ) -> Result<Prepared<Self>> {
        // Compiling a kernel must not hold up the stream.
        let _visit = device.queue.visit()?;
        drop(device.queue.enter("build a plan")?);
        let mut loaded = Loaded::new(device, operator, element_size, shape_for(target))?;
        if loaded.occupancy < target.occupancy {
            let shape = shape_for(Target { occupancy: loaded.occupancy, ..target });
            loaded = Loaded::new(device, operator, element_size, shape)?;
        }
        let Loaded { shape, module, function, overlap, .. } = loaded;
        let (tiles, parts) = (shape.tiles, shape.parts);
        if tiles.saturating_mul(parts) >= 1 << 31 {
            return Err(Error::Unsupported("a launch of 2^31 blocks or more".into()));
        }
        if parts > 1 && tiles > 65_535 {
            return Err(Error::Unsupported("more than 65,535 slices of over 2^30 elements on CUDA".into()));
        }
        let fields = Fields {
            slices: shape.slices as u64,
            len: shape.len as u64,
            part_len: shape.part_len as u64,
            parts: parts as u32,
            team: shape.team as u32,
            flags: operator.constants.flags | shape.flags,
            width: shape.width as u64,
            tile_rows: shape.tile_rows as u64,
            tile_columns: shape.tile_columns as u64,
            ..operator.constants
        };
        let kernel = Self {
            function,
            traversal: shape.traversal,
            shape: LaunchShape {
                grid: if parts > 1 { [parts as u32, tiles as u32, 1] } else { [tiles as u32, 1, 1] },
                block: [shape.block as u32, 1, 1],
                shared_bytes: shape.shared_bytes(module.accumulator, element_size) as u32,
            },
            overlap,
            element_size,
            fields,
        };
        let (prepared, bytes) =
            (Prepared::new(shape.name(), kernel), shape.workspace_bytes(module.accumulator));
        // Every other workspace is a mailbox, which its launch empties.
        Ok(if shape.traversal == Traversal::TopKSort {
            prepared.uninit_workspace(bytes)
        } else {
            prepared.clean_workspace(bytes)
        })
    }

    /// # Safety
    ///
    /// The contract of [`Backend::launch`](argreduce_core::Backend::launch).
    pub(crate) unsafe fn launch(
        &self,
        device: &Cuda,
        geometry: &Geometry,
        operands: &Operands<'_, Handle>,
    ) -> Result<()> {
        let mut table = DimTable::new();
        let mut fields = self.bind(operands, &mut table);
        match self.traversal {
            Traversal::Elementwise => {
                fields.scalar = repeated(operands.scalar(), self.element_size);
                let sides = [fields.input, fields.other, fields.output];
                let dense = sides
                    .iter()
                    .all(|side| side.address == 0 || side.is_dense_and_aligned(self.element_size));
                fields.flags |= if dense { flag::ALIGNED } else { 0 };
            }
            _ => self.bind_geometry(geometry, &mut fields, &mut table),
        }

        let handles = || operands.iter().map(|operand| operand.handle());
        let mut state = device.queue.enter_launch(handles())?;
        let mut launch = |fields: &Fields| {
            let mut arguments: [*mut c_void; 2] =
                [(&raw const *fields).cast_mut().cast(), (&raw mut table.dims).cast()];
            // SAFETY: the arguments are the two that every kernel takes, and the driver copies them. The shape
            // was made for this problem, and the caller vouches for the memory.
            unsafe {
                device.queue.driver.launch(
                    self.function.0,
                    self.shape,
                    self.overlap,
                    device.queue.raw(),
                    &mut arguments,
                )
            }?;
            state.own_recording().into_iter().for_each(|recording| recording.launches += 1);
            Ok(())
        };
        let launched =
            if self.traversal == Traversal::TopKSort { sort(&fields, launch) } else { launch(&fields) };
        // SAFETY: the operands are live.
        handles().try_for_each(|handle| unsafe { handle.mark_used(&device.queue) }).and(launched)
    }

    fn bind(&self, operands: &Operands<'_, Handle>, table: &mut DimTable) -> Fields {
        let mask_size = if self.fields.flags & flag::BIT_MASK != 0 { 4 } else { 1 };
        let extras = operands.values().is_some()
            || operands.status().is_some()
            || self.fields.flags & flag::PACKED != 0;
        Fields {
            flags: self.fields.flags | if extras { flag::EXTRAS } else { 0 },
            input: table.locate(Some(operands.input()), self.element_size),
            output: table.locate(Some(operands.output()), self.fields.output_size as usize),
            other: table.locate(operands.values().or(operands.rhs()), self.element_size),
            lengths: table.locate(operands.lengths(), 4),
            mask: table.locate(operands.mask(), mask_size),
            status: table.locate(operands.status(), 4).address,
            workspace: table.locate(operands.workspace(), 1).address,
            ..self.fields
        }
    }

    fn bind_geometry(&self, geometry: &Geometry, fields: &mut Fields, table: &mut DimTable) {
        match (self.traversal, geometry.indices()) {
            (Traversal::Columns, _) => self.bind_span(geometry, fields),
            (Traversal::General, Some((first, walk))) => {
                (fields.first_index, fields.indices) = (first as u64, table.walk(walk, 1));
                fields.flags |= flag::PERMUTED;
            }
            // A top-k has one axis, so it is out of order only by running backwards, and is simply read so.
            (_, Some(_)) => {
                fields.input.reverse(fields.len);
                if fields.flags & flag::BIT_MASK == 0 && fields.mask.address != 0 {
                    fields.mask.reverse(fields.len);
                }
            }
            (_, None) => {}
        }
    }

    /// Tells the columns kernel which loads stay within the input, and whether they are aligned.
    fn bind_span(&self, geometry: &Geometry, fields: &mut Fields) {
        let size = self.element_size as i64;
        let (across, along) = (geometry.across().dims(), geometry.along().inner());
        let reaches =
            across.iter().chain([&along]).map(|dim| (dim.len() as i64 - 1) * dim.stride() as i64 * size);
        fields.span_start =
            fields.input.address.wrapping_add_signed(reaches.clone().map(|reach| reach.min(0)).sum());
        fields.span_len = (reaches.map(i64::abs).sum::<i64>() + size) as u64;

        let row_pitch = if fields.flags & flag::FLAT == 0 { along.stride() as i64 } else { 0 };
        let pitches = across[..across.len() - 1].iter().map(|dim| dim.stride() as i64).chain([row_pitch]);
        let aligned =
            pitches.fold(fields.input.address as i64, |bits, pitch| bits | (pitch * size)) % 16 == 0;
        // An unaligned load covers 24 bytes from the multiple of 8 at or before its address.
        let (start, end) = (fields.span_start, fields.span_start + fields.span_len);
        let (first, past) =
            if aligned { (start, end - 15) } else { (start.next_multiple_of(8), end / 8 * 8 - 16) };
        (fields.wide_start, fields.wide_len) = (first, past.saturating_sub(first));
        fields.flags |= if aligned { flag::ALIGNED } else { 0 };
    }
}

/// The launches of `kernels/topk/sort.cuh`. `part_len` holds k.
fn sort(fields: &Fields, mut launch: impl FnMut(&Fields) -> Result<()>) -> Result<()> {
    let step = |step: SortStep| Fields { op: step as u32, ..*fields };
    let (mut first_index, mut kept) = (0, 0);
    while first_index < fields.len {
        launch(&Fields { first_index, part_len: kept, ..step(SortStep::Fill) })?;
        for run in 1..=fields.width.ilog2() {
            for distance in (0..run).rev() {
                launch(&Fields {
                    tile_rows: 1 << run,
                    tile_columns: 1 << distance,
                    ..step(SortStep::Order)
                })?;
            }
        }
        (first_index, kept) = (first_index + fields.width - kept, fields.part_len);
    }
    launch(&step(SortStep::Emit))
}
