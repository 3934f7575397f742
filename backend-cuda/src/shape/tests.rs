//! Every shape keeps what the kernels assume, for small and large GPUs and at sizes that no test could run.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use argreduce_core::backend::{ArgProblem, Geometry, Operands, Prepared};
use argreduce_core::{ArgOptions, ArgPlan, ArgReduce, Backend, Error, Layout, Result};

use super::*;
use crate::archive::Module;

/// A backend that only keeps the geometry of the last plan.
#[derive(Clone, Debug, Default)]
struct Planner(Arc<Mutex<Option<Geometry>>>);

// SAFETY: it has no memory, and refuses all use of any.
unsafe impl Backend for Planner {
    type Buffer = ();
    type Handle = ();
    type Kernel = ();

    fn describe(&self) -> String {
        "planner".into()
    }

    fn same_device(&self, _: &Self) -> bool {
        true
    }

    fn alloc(&self, _: usize) -> Result<()> {
        refuse()
    }

    fn handle((): &()) {}

    unsafe fn write(&self, (): &(), _: usize, _: &[u8]) -> Result<()> {
        refuse()
    }

    unsafe fn read(&self, (): &(), _: usize, _: &mut [MaybeUninit<u8>]) -> Result<()> {
        refuse()
    }
}

impl ArgReduce<u8> for Planner {
    fn prepare_arg(&self, problem: &ArgProblem) -> Result<Prepared<()>> {
        *self.0.lock().unwrap() = Some(problem.geometry().clone());
        Ok(Prepared::new("none", ()))
    }

    unsafe fn launch_arg(&self, _: &ArgProblem, (): &(), _: &Operands<'_, ()>) -> Result<()> {
        refuse()
    }
}

fn refuse() -> Result<()> {
    Err(Error::Unsupported("anything but planning".into()))
}

/// The middle axis of a tensor whose elements are `step` apart.
fn geometry([outer, len, inner]: [usize; 3], step: usize) -> Geometry {
    let strides = [len * inner * step, inner * step, step].map(|stride| stride as isize);
    let (planner, layout) = (Planner::default(), Layout::new(&[outer, len, inner], &strides, 0).unwrap());
    ArgPlan::<u8, i64, _>::argmax(&planner, &layout, ArgOptions::axis(1)).unwrap();
    planner.0.lock().unwrap().take().unwrap()
}

const H100: Target =
    Target { multiprocessors: 132, occupancy: 1024, sm90: true, long: false, force: Force::Nothing };

/// Calls `check` with each geometry, element size and target.
fn for_each_problem(check: impl Fn(&Geometry, usize, Target)) {
    let lens = [1, 2, 3, 7, 16, 25, 63, 64, 257, 1000, 4097, 16_385, 151_936, 1 << 24, (1 << 33) + 1];
    let counts = [1, 3, 8, 67, 133, 265, 1100, 4225, 1 << 18];
    let forces = Force::ALL.iter().map(|&(_, force)| force).chain([Force::Nothing]);
    let targets: Vec<_> = forces
        .flat_map(|force| {
            [(1, 128), (4, 1024), (40, 256), (132, 1024)].map(|(multiprocessors, occupancy)| Target {
                multiprocessors,
                occupancy,
                force,
                ..H100
            })
        })
        .collect();
    for (outer, inner) in counts.iter().flat_map(|&outer| counts.map(|inner| (outer, inner))) {
        for len in lens.into_iter().filter(|&len| len < (1 << 36) / (outer * inner)) {
            for geometry in [1, 2].map(|step| geometry([outer, len, inner], step)) {
                for size in [1, 2, 4, 8] {
                    targets.iter().for_each(|target| check(&geometry, size, target.indexing(len, size)));
                }
            }
        }
    }
}

fn assert_launchable(shape: Shape, size: usize, target: Target) {
    let operator = if target.long { "longarg" } else { "arg" };
    let module =
        Module::find(&[shape.traversal.module(), operator, &format!("i{}", 8 * size), "sm75"]).unwrap();
    let threads_fit =
        shape.team.is_power_of_two() && shape.team <= shape.block && shape.block <= LARGEST_BLOCK;
    assert!(threads_fit && shape.block.is_multiple_of(32), "{shape:?}");
    assert!(shape.shared_bytes(module.accumulator, size) <= 48 << 10, "{shape:?}");
    if !matches!(shape.traversal, Traversal::Scan | Traversal::TopKSort) {
        assert!(shape.parts * shape.part_len >= shape.len && shape.part_len < 2 * LONGEST_PART, "{shape:?}");
    }
}

#[test]
fn reductions_can_be_launched() {
    for_each_problem(|geometry, size, target| {
        for masked in [false, true] {
            let shape = reduction(geometry, size, masked, target);
            assert_launchable(shape, size, target);
            if shape.traversal == Traversal::MaskedRows && shape.len * size / VECTOR > shape.team {
                assert!((shape.team * VECTOR / size).is_multiple_of(32), "{shape:?}");
            }
            if matches!(shape.traversal, Traversal::Rows | Traversal::MaskedRows) && shape.parts > 1 {
                assert_eq!(shape.team, shape.block, "{shape:?}");
            }
        }
    });
}

#[test]
fn selections_can_be_launched() {
    for_each_problem(|geometry, size, target| {
        for k in [1, 8, 9, 1024, 1025].into_iter().filter(|&k| k <= geometry.len()) {
            let shape = topk(geometry, size, k, false, target);
            assert_launchable(shape, size, target);
            assert!(shape.traversal != Traversal::TopKSelect || shape.block >= k, "{shape:?}");
        }
    });
}

#[test]
fn the_workspace_does_not_grow_with_the_axis() {
    for (outer, inner) in [(1, 1), (64, 1), (1, 8), (1, 1000)] {
        let workspaces = [1 << 27, 1 << 29].map(|len| {
            let geometry = geometry([outer, len, inner], 1);
            [reduction(&geometry, 4, false, H100), topk(&geometry, 4, 50, false, H100)]
                .map(|it| it.workspace_bytes(8))
        });
        for (shorter, longer) in workspaces[0].into_iter().zip(workspaces[1]) {
            // Parts are rounded to whole batches, which moves their number a little.
            assert!(longer <= shorter + shorter / 8, "{outer} by {inner}: {shorter} bytes, then {longer}");
        }
    }
}

#[test]
fn one_wave_has_as_many_blocks_as_the_device_has_room_for() {
    let tall = geometry([1, 1 << 24, 8], 1);
    for occupancy in [256, 512, 1024] {
        let (shape, room) =
            (reduction(&tall, 4, false, Target { occupancy, ..H100 }), 132 * occupancy / BLOCK);
        assert!((room * 9 / 10..=room).contains(&(shape.tiles * shape.parts)), "{occupancy}: {shape:?}");
    }
}

#[test]
fn typical_shapes_get_their_kernels() {
    for (shape, name) in [
        ([1, 151_936, 1], "rows/split"),
        ([256, 151_936, 1], "rows/block"),
        ([65_536, 1000, 1], "rows/warp"),
        ([1 << 24, 3, 1], "scan"),
        ([16, 21, 1 << 18], "planes"),
        ([8, 150, 1 << 18], "columns"),
        ([1, 1 << 24, 8], "columns/flat/split"),
    ] {
        assert_eq!(reduction(&geometry(shape, 1), 4, false, H100).name(), name, "{shape:?}");
    }
}
