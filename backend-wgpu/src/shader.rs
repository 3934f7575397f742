//! Composing a shader from an operator's file, a traversal's file, and the constants that specialise them.
//!
//! Only what changes an inner loop is a constant. The rest is in [`Params`](crate::params::Params), because
//! each distinct shader costs a driver compile.

#[cfg(test)]
pub(crate) mod bounds;
mod catalog;

use wgpu::Features;

use self::catalog::catalog;
use crate::params::TILE_STEPS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Arg,
    Extremes { both: bool },
    Integer { product: bool },
    Float { product: bool, brain: bool, may_skip: bool },
    MeanVar { brain: bool },
    Binary { divides: bool },
}

impl Operator {
    /// The size of its `Accumulator`.
    fn accumulator_bytes(self) -> u64 {
        if matches!(self, Self::MeanVar { .. }) { 32 } else { 16 }
    }

    /// Whether it does arithmetic on floats.
    fn is_real(self) -> bool {
        matches!(self, Self::Float { .. } | Self::MeanVar { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Traversal {
    Scan,
    Rows { masked: bool },
    ShortRows { rows: u64 },
    Columns { count: u64 },
    Tiles { masked: bool, slices: u64 },
    Segments,
    Merge { counted: bool },
    Insert { kept: u64 },
    Sort { merging: bool },
    MergeSort,
    Elementwise,
}

impl Traversal {
    pub(crate) fn is_topk(self) -> bool {
        matches!(self, Self::Insert { .. } | Self::Sort { .. } | Self::MergeSort)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shader {
    pub(crate) operator: Operator,
    pub(crate) traversal: Traversal,
    /// The size of an input element, in bytes.
    pub(crate) width: u64,
    /// Whether its bytes are `bool`s.
    pub(crate) bools: bool,
    /// The size of a workgroup.
    pub(crate) threads: u64,
    /// The loads that a thread issues before it uses any, to hide their latency. It divides 32.
    pub(crate) burst: u64,
}

macro_rules! wgsl {
    ($($file:literal),*) => { concat!($(include_str!(concat!("../shaders/", $file, ".wgsl"))),*) };
}

impl Shader {
    /// The elements in a vector.
    pub(crate) fn lanes(self) -> u64 {
        16 / self.width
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
            && self.operator != Operator::Arg
    }

    /// The size of a total in the workspace.
    pub(crate) fn total_bytes(self) -> u64 {
        self.operator.accumulator_bytes() + if self.counts() { 16 } else { 0 }
    }

    fn needs_f64(self) -> bool {
        self.operator.is_real() && self.width == 8
    }

    pub(crate) fn source(self, features: Features) -> String {
        debug_assert!(catalog().contains(&self), "{self:?} is missing from shader/catalog.rs");
        let Self { operator, traversal, width, threads, burst, .. } = self;
        let real64 = self.needs_f64();
        let mut source = String::from(if real64 { "enable wgpu_f64;\n" } else { "" });
        source += &format!("const WIDTH = {width}u;\nconst THREADS = {threads}u;\n");
        source += &format!("const BURST = {burst}u;\nconst SLICES = {}u;\n", self.slices());
        source += &format!(
            "const TILE_STEPS = {TILE_STEPS}u;\nconst ACCUMULATOR_BYTES = {}u;\n",
            operator.accumulator_bytes()
        );
        if let Traversal::Insert { kept } = traversal {
            source += &format!("const KEPT = {kept}u;\n");
        }
        source.extend(self.switches().map(|(name, on)| format!("const {name} = {on};\n")));
        source += wgsl!("common/params", "memory/elements", "common/wide");
        if real64 {
            source += wgsl!("operators/real", "operators/real64");
        } else if operator.is_real() {
            source += wgsl!("operators/real", "operators/real32");
        }
        source += match operator {
            Operator::Arg => wgsl!("operators/keys", "operators/arg"),
            Operator::Extremes { .. } => wgsl!("operators/keys", "operators/extremes", "operators/defaults"),
            Operator::Integer { .. } => wgsl!("operators/integer", "operators/defaults"),
            Operator::Float { product: true, .. } => wgsl!("operators/float_product", "operators/defaults"),
            Operator::Float { .. } => wgsl!("operators/float_sum", "operators/defaults"),
            Operator::MeanVar { .. } => wgsl!("operators/mean_var", "operators/defaults"),
            Operator::Binary { .. } if features.contains(Features::SHADER_INT64) => {
                wgsl!("device/divide_native", "operators/binary")
            }
            Operator::Binary { .. } => wgsl!("device/divide_emulated", "operators/binary"),
        };
        if traversal != Traversal::Elementwise {
            source += if self.counts() { wgsl!("traversals/counted") } else { wgsl!("traversals/uncounted") };
            source += wgsl!("traversals/teams", "memory/mask");
        }
        source += match traversal {
            Traversal::Scan => wgsl!("traversals/scan"),
            Traversal::Rows { .. } => wgsl!("traversals/rows"),
            Traversal::ShortRows { .. } => wgsl!("traversals/short_rows"),
            Traversal::Columns { .. } => wgsl!("traversals/columns"),
            Traversal::Tiles { .. } => wgsl!("traversals/tile_places", "traversals/tiles"),
            Traversal::Segments => wgsl!("traversals/segments"),
            Traversal::Merge { .. } => wgsl!("traversals/merge"),
            Traversal::Insert { .. } => wgsl!("topk/candidates", "topk/insert"),
            Traversal::Sort { .. } => wgsl!("topk/candidates", "topk/sort"),
            Traversal::MergeSort => wgsl!("topk/merge_sort"),
            Traversal::Elementwise => wgsl!("traversals/tile_places", "traversals/elementwise"),
        };
        source + wgsl!("common/main")
    }

    fn switches(self) -> impl Iterator<Item = (&'static str, bool)> {
        use {Operator::*, Traversal::*};
        let Self { operator, traversal, .. } = self;
        [
            ("BOOLS", self.bools),
            ("BOTH", operator == Extremes { both: true }),
            ("PRODUCT", operator == Integer { product: true }),
            ("BRAIN", matches!(operator, Float { brain: true, .. } | MeanVar { brain: true })),
            ("MAY_SKIP", matches!(operator, Float { may_skip: true, .. } | MeanVar { .. })),
            ("IDEMPOTENT", matches!(operator, Arg | Extremes { .. })),
            ("DIVIDES", operator == Binary { divides: true }),
            ("MASKED", matches!(traversal, Rows { masked: true } | Tiles { masked: true, .. })),
            ("MERGING", traversal == Sort { merging: true }),
        ]
        .into_iter()
    }
}

#[cfg(test)]
mod tests;
