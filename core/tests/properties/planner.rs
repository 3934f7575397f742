//! Axes are validated, and a geometry visits the right elements, at sizes that no memory could hold.

use std::cell::RefCell;
use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::rc::Rc;

use argreduce_core::backend::{ArgProblem, Geometry, Operands, Prepared};
use argreduce_core::{
    ArgOptions, ArgPlan, ArgReduce, Backend, Error, Layout, Result, TensorView, TensorViewMut, unravel,
};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{axis, config, layout, place, resolve, size};

/// A backend with no memory, which keeps the geometry and the bases of the last launch.
#[derive(Clone, Debug, Default)]
struct Probe(Rc<RefCell<Option<Seen>>>);

#[derive(Debug)]
struct Seen {
    geometry: Geometry,
    input_base: usize,
    /// Where the last slice's result goes.
    last_output: usize,
}

// SAFETY: it has no memory, and refuses to read any.
unsafe impl Backend for Probe {
    type Buffer = ();
    type Handle = ();
    type Kernel = ();

    fn describe(&self) -> String {
        "probe".into()
    }

    fn same_device(&self, _: &Self) -> bool {
        true
    }

    fn alloc(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn handle((): &()) {}

    unsafe fn write(&self, (): &(), _: usize, _: &[u8]) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&self, (): &(), _: usize, _: &mut [MaybeUninit<u8>]) -> Result<()> {
        Err(Error::Unsupported("reading".into()))
    }
}

impl ArgReduce<u8> for Probe {
    fn prepare_arg(&self, _: &ArgProblem) -> Result<Prepared<()>> {
        Ok(Prepared::new("probe", ()))
    }

    unsafe fn launch_arg(&self, problem: &ArgProblem, (): &(), operands: &Operands<'_, ()>) -> Result<()> {
        let geometry = problem.geometry().clone();
        let last_output = operands.output().at(geometry.slices() - 1, 0);
        self.0.replace(Some(Seen { geometry, input_base: operands.input().base(), last_output }));
        Ok(())
    }
}

/// The axes that `named` means, in ascending order, if they are valid. Rank 0 takes the names of one axis.
fn resolve_all(named: &[isize], rank: usize) -> Option<Vec<usize>> {
    let axes: HashSet<_> = named.iter().map(|&axis| resolve(axis, rank.max(1))).collect::<Option<_>>()?;
    let valid = !named.is_empty() && axes.len() == named.len();
    valid.then(|| (0..rank).filter(|axis| axes.contains(axis)).collect())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn axes_are_validated(layout in layout(), named in vec(axis(), 0..4), keepdim: bool) {
        let options = ArgOptions::axes(&named).keepdim(keepdim);
        let plan = ArgPlan::<u8, u32, _>::argmax(&Probe::default(), &layout, &options);
        let Some(axes) = resolve_all(&named, layout.rank()) else {
            prop_assert!(matches!(plan, Err(Error::InvalidAxis(_))));
            return Ok(());
        };
        match axes.iter().map(|&axis| layout.shape()[axis] as u64).product() {
            0 => prop_assert_eq!(plan.unwrap_err(), Error::EmptyReduction),
            1..=0x1_0000_0000 => {
                let len = |(axis, &len)| if axes.contains(&axis) { keepdim.then_some(1) } else { Some(len) };
                let shape: Vec<_> = layout.shape().iter().enumerate().filter_map(len).collect();
                prop_assert_eq!(plan?.output_shape().to_vec(), shape);
            }
            _ => prop_assert!(matches!(plan, Err(Error::IndexTooNarrow { .. })), "{:?}", plan),
        }
    }

    #[test]
    fn a_position_lies_where_its_index_says(layout in layout(), chosen: u16, pick: usize) {
        let (probe, shape) = (Probe::default(), layout.shape());
        let (reduced, kept): (Vec<_>, Vec<_>) = (0..shape.len()).partition(|axis| chosen >> axis & 1 == 1);
        // SAFETY: the probe touches no memory.
        let input = unsafe { TensorView::<u8, _>::from_handle(probe.clone(), (), layout.span().end, layout.clone()) }?;
        let result = input.argmax(ArgOptions::axes(&reduced));
        let Some(Seen { geometry, input_base, last_output }) = probe.0.take() else {
            let no_room = matches!(result, Err(Error::OutOfMemory { .. }));
            prop_assert!(reduced.is_empty() || layout.is_empty() || no_room);
            return Ok(());
        };

        let (slice, position) = (geometry.slices() - 1, pick % geometry.len());
        let mut at = vec![0; shape.len()];
        for (axes, number) in [(&kept, last_output), (&reduced, geometry.index(position))] {
            let lens: Vec<_> = axes.iter().map(|&axis| shape[axis]).collect();
            axes.iter().zip(unravel(number, &lens)?).for_each(|(&axis, coordinate)| at[axis] = coordinate);
        }
        let found = input_base as i128 + geometry.across().at(slice) as i128 + geometry.along().at(position) as i128;
        prop_assert_eq!(found, place(&layout, &at));
        // An argmax doesn't walk the repeats of a broadcast axis.
        let repeats: usize = reduced.iter().filter(|&&axis| layout.strides()[axis] == 0).map(|&axis| shape[axis]).product();
        prop_assert_eq!(geometry.slices() * geometry.len() * repeats, layout.len());
    }

    #[test]
    fn a_view_fits_its_buffer(layout in layout(), len in size()) {
        let needed = layout.span().end;
        for len in [len.min(isize::MAX as usize), needed, needed.saturating_sub(1)] {
            // SAFETY: the probe touches no memory.
            let view = unsafe { TensorView::<u8, _>::from_handle(Probe::default(), (), len, layout.clone()) };
            prop_assert_eq!(view.is_ok(), needed <= len);
        }
    }

    #[test]
    fn no_writable_view_overlaps_itself(axes in vec((1..4_usize, -12..12_isize), 0..4)) {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let layout = Layout::new(&shape, &strides, 100)?;
        let places: HashSet<_> = (0..layout.len()).map(|at| place(&layout, &unravel(at, &shape).unwrap())).collect();
        // SAFETY: the probe touches no memory.
        let writable = |layout| unsafe { TensorViewMut::<u8, _>::from_handle(Probe::default(), (), 200, layout) }.is_ok();
        prop_assert!(places.len() == layout.len() || !writable(layout));
        prop_assert!(writable(Layout::contiguous(&shape)?));
    }
}
