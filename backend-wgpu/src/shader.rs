//! Composing a shader from an operator's file, a traversal's file, and the constants that specialise them.
//!
//! Only what changes an inner loop is a constant. The rest is in [`Params`](crate::params::Params), because
//! each distinct shader costs a driver compile.

#[cfg(test)]
pub(crate) mod bounds;
mod catalog;

use argreduce_core::DType;
use wgpu::Features;

use self::catalog::catalog;
use crate::operators::{CUSTOM, Family, Inputs, Operator, wgsl};
use crate::params::TILE_STEPS;
use crate::traversal::Traversal;
use crate::tuning::{BURST, THREADS};

/// The bytes of workgroup memory that WebGPU promises.
const WORKGROUP_BYTES: u64 = 16 << 10;

/// What a shader knows of its types. All types that an operator treats alike share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Element {
    /// The size of an input element, in bytes.
    pub(crate) width: u64,
    bools: bool,
    brain: bool,
    /// Whether it does arithmetic on f64.
    pub(crate) real64: bool,
}

impl Element {
    pub(crate) fn new(inputs: Inputs, input: DType, output: DType) -> Self {
        Self {
            width: input.size() as u64,
            bools: input == DType::Bool,
            brain: input == DType::Bf16 && inputs != Inputs::Bits,
            real64: matches!(inputs, Inputs::Floats | Inputs::IntegerStatistics) && output == DType::F64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shader {
    pub(crate) operator: &'static Operator,
    pub(crate) traversal: Traversal,
    pub(crate) element: Element,
    /// Whether it can leave NaNs out.
    pub(crate) may_skip: bool,
    /// The size of a workgroup.
    pub(crate) threads: u64,
    /// The loads that a thread issues before it uses any, to hide their latency. It divides 32.
    pub(crate) burst: u64,
}

macro_rules! files {
    ($($file:literal),*) => { concat!($(wgsl!($file)),*) };
}

impl Shader {
    /// It has the usual workgroup, or the largest that has room for a total for each thread.
    pub(crate) fn new(operator: &'static Operator, traversal: Traversal, element: Element) -> Self {
        let shader = Self { operator, traversal, element, may_skip: true, threads: THREADS, burst: BURST };
        // A few more bytes are needed beside the totals.
        Self { threads: THREADS.min(1 << ((WORKGROUP_BYTES - 64) / shader.total_bytes()).ilog2()), ..shader }
    }

    /// The elements in a vector.
    pub(crate) fn lanes(self) -> u64 {
        16 / self.element.width
    }

    /// The neighbouring slices that one thread takes, where it takes several.
    pub(crate) fn columns(self) -> Option<u64> {
        match self.traversal {
            Traversal::Columns { count } => Some(count),
            Traversal::Elementwise => Some(self.lanes()),
            _ => None,
        }
    }

    /// The slices that one thread takes, neighbours or not.
    fn slices(self) -> u64 {
        match self.traversal {
            Traversal::ShortRows { rows: slices } | Traversal::Tiles { slices, .. } => slices,
            _ => self.columns().unwrap_or(1),
        }
    }

    /// Whether its totals have a count. An index shows by itself whether any element was left.
    pub(crate) fn counts(self) -> bool {
        use Traversal::{Merge, Segments, Tiles};
        matches!(self.traversal, Tiles { masked: true, .. } | Segments | Merge { counted: true })
            && self.operator.family != Family::Arg
    }

    pub(crate) fn accumulator_bytes(self) -> u64 {
        self.operator.accumulator_bytes[usize::from(self.element.width == 8)]
    }

    /// The size of a total in the workspace.
    pub(crate) fn total_bytes(self) -> u64 {
        self.accumulator_bytes() + if self.counts() { 16 } else { 0 }
    }

    pub(crate) fn source(self, features: Features) -> String {
        debug_assert!(
            self.operator.name == CUSTOM.name || catalog().contains(&self),
            "{self:?} is missing from shader/catalog.rs"
        );
        let Self { operator, traversal, element, .. } = self;
        let mut source = String::from(if element.real64 { "enable wgpu_f64;\n" } else { "" });
        source += &self.constants();
        source += files!("common/params", "memory/elements", "numbers/wide");
        source += match operator.inputs {
            Inputs::Bits | Inputs::Integers => "",
            Inputs::FloatBits => files!("numbers/floats"),
            _ if element.real64 => files!("numbers/floats", "numbers/real", "numbers/real64"),
            _ => files!("numbers/floats", "numbers/real", "numbers/real32"),
        };
        source += operator.source;
        source += match operator.family {
            Family::Elementwise if features.contains(Features::SHADER_INT64) => {
                files!("memory/vectors", "device/divide_native")
            }
            Family::Elementwise => files!("memory/vectors", "device/divide_emulated"),
            Family::Gather => files!("memory/mask"),
            Family::Sample => "",
            _ if self.counts() => {
                files!("memory/vectors", "memory/mask", "traversals/counted", "traversals/teams")
            }
            _ => files!("memory/vectors", "memory/mask", "traversals/uncounted", "traversals/teams"),
        };
        if !matches!(operator.family, Family::Elementwise | Family::Gather | Family::Sample) {
            source.extend(defaults(files!("operators/defaults"), operator));
        }
        source += match traversal {
            Traversal::Scan => files!("traversals/scan"),
            Traversal::Rows { .. } => files!("traversals/rows"),
            Traversal::ShortRows { .. } => files!("traversals/short_rows"),
            Traversal::Columns { .. } => files!("traversals/columns"),
            Traversal::Tiles { .. } if operator.family == Family::Digits => {
                files!("traversals/tile_places", "traversals/tile_steps", "traversals/digit_tiles")
            }
            Traversal::Tiles { .. } => {
                files!("traversals/tile_places", "traversals/tile_steps", "traversals/tiles")
            }
            Traversal::Segments => files!("traversals/segments"),
            Traversal::Merge { .. } => files!("traversals/merge"),
            Traversal::Insert { .. } => files!("topk/candidates", "topk/insert"),
            Traversal::Filter { .. } => files!("topk/candidates", "topk/pool", "topk/filter"),
            Traversal::Select => {
                files!("topk/candidates", "topk/prefix_sum", "topk/threshold", "topk/select")
            }
            Traversal::SortRuns => files!("topk/candidates", "topk/pool", "topk/sort_runs"),
            Traversal::MergeRuns => files!("topk/candidates", "topk/merge_runs"),
            Traversal::Collect => files!("sampling/record", "sampling/collect"),
            Traversal::Sample => concat!(
                files!(
                    "memory/vectors",
                    "memory/mask",
                    "topk/prefix_sum",
                    "sampling/record",
                    "sampling/pieces"
                ),
                files!("sampling/survey", "sampling/floors", "sampling/sample")
            ),
            Traversal::Gather => files!("traversals/gather"),
            Traversal::Elementwise => files!("traversals/tile_places", "traversals/elementwise"),
        };
        source.extend(defaults(files!("common/needed"), operator));
        source + files!("common/main")
    }

    fn constants(self) -> String {
        use Traversal::{Filter, Insert, Rows, Tiles};
        let Self { traversal, element, .. } = self;
        let numbers = [
            ("WIDTH", element.width),
            ("THREADS", self.threads),
            ("BURST", self.burst),
            ("SLICES", self.slices()),
            ("TILE_STEPS", TILE_STEPS),
            ("ACCUMULATOR_BYTES", self.accumulator_bytes()),
            ("KEPT", if let Insert { kept } = traversal { kept } else { 1 }),
        ];
        let switches = [
            ("BOOLS", element.bools),
            ("BRAIN", element.brain),
            ("MAY_SKIP", self.may_skip),
            ("MASKED", matches!(traversal, Rows { masked: true } | Tiles { masked: true, .. })),
            ("MERGING", traversal == Filter { merging: true }),
        ];
        let numbers = numbers.map(|(name, number)| format!("const {name} = {number}u;\n")).concat();
        let switches = switches.map(|(name, on)| format!("const {name} = {on};\n")).concat();
        format!("{numbers}{switches}{}\n", self.operator.constants)
    }
}

/// The paragraphs of `file` whose first name `operator` doesn't define.
fn defaults(file: &'static str, operator: &Operator) -> impl Iterator<Item = String> {
    fn names(source: &str) -> impl Iterator<Item = &str> {
        let declarations =
            source.lines().filter_map(|line| line.strip_prefix("fn ").or(line.strip_prefix("const ")));
        declarations.filter_map(|declaration| declaration.split(['(', ' ']).next())
    }
    // A checkout may have changed the line endings.
    let lines: Vec<_> = file.lines().collect();
    let paragraphs: Vec<_> =
        lines.split(|line| line.is_empty()).map(|lines| lines.join("\n") + "\n").collect();
    paragraphs.into_iter().filter(|paragraph| {
        names(paragraph).next().is_some_and(|first| names(operator.source).all(|own| own != first))
    })
}

#[cfg(test)]
mod tests;
