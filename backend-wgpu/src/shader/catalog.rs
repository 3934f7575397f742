//! Every shader that a plan can ask for. The tests and `scripts/shaders/check` give them all to each compiler.
//!
//! A debug build refuses to compile a shader that is missing here, so the suite keeps the catalog complete.

use super::{Operator, Shader, Traversal};
use crate::tuning::{
    BURST, DEEP_BURST, LONE_COLUMN_THREADS, MAX_KEPT, MAX_ROW_THREADS, MAX_TILE_SLICES, THREADS,
};

pub(crate) fn catalog() -> Vec<Shader> {
    let mut shaders = Vec::new();
    for (width, bools) in [(1, true), (1, false), (2, false), (4, false), (8, false)] {
        for operator in operators(width, bools) {
            for traversal in traversals(operator, width) {
                let (sizes, bursts) = sizes_and_bursts(traversal, width);
                for threads in sizes {
                    let shader = |&burst| Shader { operator, traversal, width, bools, threads, burst };
                    // WebGPU's default limits have 16 KiB of workgroup memory, and a thread passes a total through it.
                    shaders.extend(
                        bursts.iter().map(shader).filter(|shader| threads * shader.total_bytes() <= 16 << 10),
                    );
                }
            }
        }
    }
    shaders
}

fn operators(width: u64, bools: bool) -> Vec<Operator> {
    use Operator::*;
    let mut operators = vec![Arg];
    for on in [false, true] {
        operators.extend([Extremes { both: on }, Integer { product: on }]);
        operators.extend((!bools).then_some(Binary { divides: on }));
        operators.extend((width == 2 || width > 2 && !on).then_some(MeanVar { brain: on }));
        for may_skip in [false, true] {
            operators.extend((width > 1).then_some(Float { product: on, brain: false, may_skip }));
            operators.extend((width == 2).then_some(Float { product: on, brain: true, may_skip }));
        }
    }
    operators
}

fn traversals(operator: Operator, width: u64) -> Vec<Traversal> {
    use Traversal::*;
    if matches!(operator, Operator::Binary { .. }) {
        return vec![Elementwise];
    }
    let mut traversals = vec![Scan, Rows { masked: false }, ShortRows { rows: 1 }, ShortRows { rows: 2 }];
    traversals.extend(powers_of_two(2, 16 / width).map(|count| Columns { count }));
    for masked in [false, true] {
        traversals.extend(powers_of_two(1, MAX_TILE_SLICES).map(|slices| Tiles { masked, slices }));
        traversals.extend((!masked || operator != Operator::Arg).then_some(Merge { counted: masked }));
    }
    traversals.push(Segments);
    if operator == Operator::Arg {
        traversals.extend([
            Rows { masked: true },
            Sort { merging: false },
            Sort { merging: true },
            MergeSort,
        ]);
        traversals.extend((2..=MAX_KEPT).map(|kept| Insert { kept }));
    }
    traversals
}

/// The sizes of a workgroup and of a burst that [`teams`](crate::choose::teams) chooses from.
fn sizes_and_bursts(traversal: Traversal, width: u64) -> (Vec<u64>, &'static [u64]) {
    match traversal {
        Traversal::Rows { .. } => (powers_of_two(THREADS, MAX_ROW_THREADS).collect(), &[BURST, DEEP_BURST]),
        Traversal::Columns { .. } if width > 1 => (vec![THREADS, LONE_COLUMN_THREADS], &[BURST, DEEP_BURST]),
        Traversal::Columns { .. } => (vec![THREADS], &[BURST, DEEP_BURST]),
        _ => (vec![THREADS], &[BURST]),
    }
}

fn powers_of_two(least: u64, most: u64) -> impl Iterator<Item = u64> {
    (least.ilog2()..=most.ilog2()).map(|log| 1 << log)
}
