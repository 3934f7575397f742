//! Every shape keeps what the kernels assume, for small and large GPUs and at sizes that no test could run.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use argreduce_core::backend::{Nest, Operands, Prepared, Problem};
use argreduce_core::{Backend, DType, Direction, Error, Layout, Plan, Request, Result, Tensor};

use super::*;
use crate::archive::Module;
use crate::tiling::Bases;

/// A backend that only keeps the problem of the last plan, and the loops of the last launch.
#[derive(Clone, Debug, Default)]
struct Planner {
    problem: Arc<Mutex<Option<Problem>>>,
    nest: Arc<Mutex<Option<Nest>>>,
}

// SAFETY: it has no memory, and refuses to read any.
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
        Ok(())
    }

    fn handle((): &()) {}

    unsafe fn write(&self, (): &(), _: usize, _: &[u8]) -> Result<()> {
        Ok(())
    }

    unsafe fn read(&self, (): &(), _: usize, _: &mut [MaybeUninit<u8>]) -> Result<()> {
        Err(Error::Unsupported("reading".into()))
    }

    fn prepare(&self, problem: &Problem) -> Result<Prepared<()>> {
        *self.problem.lock().unwrap() = Some(problem.clone());
        Ok(Prepared::new("none", ()))
    }

    unsafe fn launch(&self, problem: &Problem, (): &(), operands: &Operands<'_, ()>) -> Result<()> {
        *self.nest.lock().unwrap() = Some(Nest::new(problem, operands));
        Ok(())
    }

    fn supports(&self, _: argreduce_core::backend::Capability) -> bool {
        true
    }
}

/// An argmax, or with a `k` a top-k, along the middle axis of a tensor whose elements are `step` apart.
fn problem(
    [outer, len, inner]: [usize; 3],
    step: usize,
    dtype: DType,
    k: Option<usize>,
    masked: bool,
) -> Problem {
    let strides = [len * inner * step, inner * step, step].map(|stride| stride as isize);
    let (planner, layout) = (Planner::default(), Layout::new(&[outer, len, inner], &strides, 0).unwrap());
    let request = k.map_or(Request::arg(Direction::Max, 1), |k| Request::topk(k, Direction::Max, 1));
    Plan::new(&planner, dtype, if masked { layout.masked().bits() } else { layout.masked() }, &request)
        .unwrap();
    planner.problem.lock().unwrap().take().unwrap()
}

const H100: Target = Target {
    multiprocessors: 132,
    occupancy: 1024,
    sm90: true,
    long: false,
    accumulator: 8,
    force: Force::Nothing,
};

/// Calls `check` with the shape of each problem on each target, and the element's size, unless it goes by tiles.
fn for_each_shape(k: Option<usize>, masked: bool, check: impl Fn(Shape, usize)) {
    use DType::{I8, I16, I32, I64};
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
        for len in lens.into_iter().filter(|&len| len < (1 << 36) / (outer * inner) && Some(len) >= k) {
            for (step, dtype) in
                [1, 2].into_iter().flat_map(|step| [I8, I16, I32, I64].map(|dtype| (step, dtype)))
            {
                let problem = problem([outer, len, inner], step, dtype, k, masked);
                for target in targets.iter().map(|target| target.of(&problem)) {
                    let Some(shape) = shape(&problem, target) else { continue };
                    assert_launchable(shape, dtype.size(), target);
                    check(shape, dtype.size());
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
    if shape.traversal != Traversal::Scan {
        assert!(shape.parts * shape.part_len >= shape.len && shape.part_len < 2 * LONGEST_PART, "{shape:?}");
    }
}

#[test]
fn reductions_can_be_launched() {
    for masked in [false, true] {
        for_each_shape(None, masked, |shape, size| {
            if shape.traversal == Traversal::MaskedRows && shape.len * size / VECTOR > shape.team {
                assert!((shape.team * VECTOR / size).is_multiple_of(32), "{shape:?}");
            }
            if matches!(shape.traversal, Traversal::Rows | Traversal::MaskedRows) && shape.parts > 1 {
                assert_eq!(shape.team, shape.block, "{shape:?}");
            }
            assert!(shape.traversal != Traversal::Scan || shape.width > 0, "{shape:?}");
        });
    }
}

#[test]
fn selections_can_be_launched() {
    for k in [1, 8, 9, 1024, 1025] {
        for_each_shape(Some(k), false, |shape, _| {
            assert!(shape.traversal != Traversal::TopKFilter || shape.block >= k, "{shape:?}");
        });
    }
}

#[test]
fn the_workspace_does_not_grow_with_the_axis() {
    for (outer, inner) in [(1, 1), (64, 1), (1, 8), (1, 1000)] {
        for k in [None, Some(50)] {
            let [shorter, longer] = [1 << 27, 1 << 29].map(|len| {
                let problem = problem([outer, len, inner], 1, DType::F32, k, false);
                let tiled = || Tiles::new(&problem, 8, H100).workspace_bytes();
                shape(&problem, H100).map_or_else(tiled, |shape| shape.workspace_bytes(8))
            });
            // Parts are rounded to whole batches, which moves their number a little.
            assert!(longer <= shorter + shorter / 8, "{outer} by {inner}: {shorter} bytes, then {longer}");
        }
    }
}

#[test]
fn a_large_k_needs_a_small_multiple_of_its_output_as_workspace() {
    for (slices, len) in
        [(1, 1 << 29), (8, 268_800), (64, 131_072), (200, 1 << 20), (4096, 8192), (1 << 20, 300)]
    {
        for (k, dtype) in [200, 2048, 2049, len / 2, len]
            .into_iter()
            .flat_map(|k| [DType::Bf16, DType::F64].map(|dtype| (k.min(len), dtype)))
        {
            let target = Target { accumulator: 8.max(2 * dtype.size()), ..H100 };
            let radix = Radix::new(&problem([slices, len, 1], 1, dtype, Some(k), false), target);
            let output = slices * k * (8 + dtype.size());
            assert!(radix.workspace <= 4 * output + (32 << 20), "{k} of {slices} by {len}: {radix:?}");
            assert!(
                radix.sort.is_some_and(|sort| sort.shared_bytes <= 48 << 10 && sort.block <= 512),
                "{radix:?}"
            );
        }
    }
}

#[test]
fn typical_shapes_get_their_kernels() {
    for (dims, name) in [
        ([1, 151_936, 1], Some("rows/split")),
        ([256, 151_936, 1], Some("rows/block")),
        ([65_536, 1000, 1], Some("rows/warp")),
        ([1 << 24, 3, 1], Some("scan")),
        ([16, 21, 1 << 18], Some("planes")),
        ([1, 1 << 24, 8], Some("columns/split")),
        ([1 << 16, 64, 3], None),
    ] {
        let shape = shape(&problem(dims, 1, DType::F32, None, false), H100);
        assert_eq!(shape.map(|shape| shape.name()), name, "{dims:?}");
    }
}

#[test]
fn large_problems_merge_their_shares_seldom() {
    // The shares and the tiles of each item, in the maximum over the first and last axes.
    let tiles_of = |shape: [usize; 3]| {
        let planner = Planner::default();
        Tensor::<f32, _>::zeros(&shape, &planner).unwrap().max([0, 2]).unwrap();
        let (problem, nest) = (planner.problem.lock().unwrap().take(), planner.nest.lock().unwrap().take());
        let tiles = Tiles::new(&problem.unwrap(), 8, Target { occupancy: 512, ..H100 });
        let bases = Bases { addresses: [1 << 40, 0, 1 << 41], word_stride: None };
        let tiling = tiles.tiling(&nest.unwrap(), bases).unwrap();
        (tiling.shares(), tiling.reduced_tiles as usize / tiles.launches(&tiling).parts)
    };
    let (shares, turns) = tiles_of([6, 16_000, 256]);
    assert!(shares <= 32 && turns >= 4, "{shares} shares, merged after {turns} tiles");
    // A small problem is planned once, and one long slice needs all its shares.
    assert_eq!(tiles_of([6, 1000, 256]), (128, 1));
    assert_eq!(tiles_of([6, 1, 1 << 22]).0, 512);
}
