//! Every shader that a plan can ask for. The tests and `scripts/shaders/check` give them all to each compiler.
//!
//! A debug build refuses to compile a shader that is missing here, so the suite keeps the catalog complete.

use std::collections::HashSet;
use std::sync::LazyLock;

use argreduce_core::DType;

use super::{Element, Shader, Traversal, WORKGROUP_BYTES};
use crate::operators::{Family, Inputs, OPERATORS, Operator};
use crate::tuning::{
    BURST, DEEP_BURST, LONE_COLUMN_THREADS, MAX_KEPT, MAX_ROW_THREADS, MAX_TILE_SLICES, SHORT_SAMPLE_THREADS,
    THREADS,
};

pub(crate) fn catalog() -> &'static [Shader] {
    static CATALOG: LazyLock<Vec<Shader>> = LazyLock::new(|| {
        let mut shaders = Vec::new();
        for operator in OPERATORS {
            for element in elements(operator) {
                for traversal in traversals(operator.family, element.width) {
                    shaders.extend(fittings(Shader::new(operator, traversal, element)));
                }
            }
        }
        shaders
    });
    &CATALOG
}

fn elements(operator: &Operator) -> Vec<Element> {
    let mut elements = Vec::new();
    for &input in DType::ALL.iter().filter(|input| operator.inputs.include(input.is_float())) {
        let outputs: &[DType] =
            if operator.inputs == Inputs::IntegerStatistics { &[DType::F32, DType::F64] } else { &[input] };
        elements.extend(outputs.iter().map(|&output| Element::new(operator.inputs, input, output)));
    }
    let mut seen = HashSet::new();
    elements.retain(|&element| {
        seen.insert(element)
            && !(element.bools && operator.family == Family::Elementwise)
            && !(element.width == 8 && operator.family == Family::Sample)
    });
    elements
}

fn traversals(family: Family, width: u64) -> Vec<Traversal> {
    use Traversal::*;
    match family {
        Family::Elementwise => return vec![Elementwise],
        Family::Sample => return vec![Collect, Sample],
        Family::Gather => return vec![Gather],
        Family::Digits => return vec![Tiles { masked: true, slices: 1 }, Merge { counted: true }, Segments],
        Family::Reduction | Family::Arg => {}
    }
    let mut traversals = vec![Scan, Rows { masked: false }, ShortRows { rows: 1 }, ShortRows { rows: 2 }];
    traversals.extend(powers_of_two(2, 16 / width).map(|count| Columns { count }));
    for masked in [false, true] {
        traversals.extend(powers_of_two(1, MAX_TILE_SLICES).map(|slices| Tiles { masked, slices }));
        traversals.extend((!masked || family != Family::Arg).then_some(Merge { counted: masked }));
    }
    traversals.push(Segments);
    if family == Family::Arg {
        traversals.extend([Rows { masked: true }, Select, SortRuns, MergeRuns]);
        traversals.extend([false, true].map(|merging| Filter { merging }));
        traversals.extend((2..=MAX_KEPT).map(|kept| Insert { kept }));
    }
    traversals
}

/// What [`teams`](crate::choose::teams) may make of a `plain` shader, itself included.
fn fittings(plain: Shader) -> Vec<Shader> {
    let (sizes, bursts): (Vec<u64>, &[u64]) = match plain.traversal {
        Traversal::Rows { .. } => (powers_of_two(THREADS, MAX_ROW_THREADS).collect(), &[BURST, DEEP_BURST]),
        Traversal::Columns { .. } if plain.element.width > 1 => {
            (vec![THREADS, LONE_COLUMN_THREADS], &[BURST, DEEP_BURST])
        }
        Traversal::Columns { .. } => (vec![THREADS], &[BURST, DEEP_BURST]),
        Traversal::Sample => (vec![SHORT_SAMPLE_THREADS, THREADS], &[BURST]),
        _ => (vec![plain.threads], &[BURST]),
    };
    let is_fitted = !matches!(plain.traversal, Traversal::Merge { .. } | Traversal::Segments);
    let skips: &[bool] = if plain.operator.fits_nan_policy && is_fitted { &[true, false] } else { &[true] };
    let mut shaders = Vec::new();
    // Each thread passes a total through the workgroup's memory.
    for threads in sizes.into_iter().filter(|threads| threads * plain.total_bytes() <= WORKGROUP_BYTES) {
        for &burst in bursts {
            shaders.extend(skips.iter().map(|&may_skip| Shader { threads, burst, may_skip, ..plain }));
        }
    }
    shaders
}

fn powers_of_two(least: u64, most: u64) -> impl Iterator<Item = u64> {
    (least.ilog2()..=most.ilog2()).map(|log| 1 << log)
}
