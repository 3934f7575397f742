//! Composing a shader from an operator's file, a traversal's file, and the constants that specialise them.
//!
//! Only what changes an inner loop is a constant. The rest is in [`Params`](crate::params::Params), because
//! each distinct shader costs a driver compile.

#[cfg(test)]
pub(crate) mod bounds;
mod catalog;

use wgpu::Features;

use self::catalog::catalog;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Arg,
    Extrema { both: bool },
    Integer { product: bool },
    Float { product: bool, brain: bool, may_skip: bool },
    Binary { divides: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Traversal {
    Scan,
    Rows { masked: bool },
    ShortRows { rows: u64 },
    Columns { count: u64 },
    General { merging: bool },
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
            Traversal::ShortRows { rows } => rows,
            _ => self.columns().unwrap_or(1),
        }
    }

    fn needs_f64(self) -> bool {
        matches!(self.operator, Operator::Float { .. }) && self.width == 8
    }

    pub(crate) fn source(self, features: Features) -> String {
        debug_assert!(catalog().contains(&self), "{self:?} is missing from shader/catalog.rs");
        let Self { operator, traversal, width, threads, burst, .. } = self;
        let real64 = self.needs_f64();
        let mut source = String::from(if real64 { "enable wgpu_f64;\n" } else { "" });
        source += &format!("const WIDTH = {width}u;\nconst THREADS = {threads}u;\n");
        source += &format!("const BURST = {burst}u;\nconst SLICES = {}u;\n", self.slices());
        if let Traversal::Insert { kept } = traversal {
            source += &format!("const KEPT = {kept}u;\n");
        }
        source.extend(self.switches().map(|(name, on)| format!("const {name} = {on};\n")));
        source += wgsl!("common/params", "common/memory", "common/wide");
        if real64 {
            source += wgsl!("operator/real", "operator/real64");
        } else if matches!(operator, Operator::Float { .. }) {
            source += wgsl!("operator/real", "operator/real32");
        }
        source += match operator {
            Operator::Arg => wgsl!("operator/keys", "operator/arg"),
            Operator::Extrema { .. } => wgsl!("operator/keys", "operator/extrema", "operator/unindexed"),
            Operator::Integer { .. } => wgsl!("operator/integer", "operator/unindexed"),
            Operator::Float { product: true, .. } => wgsl!("operator/float_product", "operator/unindexed"),
            Operator::Float { .. } => wgsl!("operator/float", "operator/unindexed"),
            Operator::Binary { .. } if features.contains(Features::SHADER_INT64) => {
                wgsl!("device/divide_native", "operator/binary")
            }
            Operator::Binary { .. } => wgsl!("device/divide_emulated", "operator/binary"),
        };
        if traversal != Traversal::Elementwise {
            source += wgsl!("common/reduction", "common/exclusion");
        }
        source += match traversal {
            Traversal::Scan => wgsl!("traversal/scan"),
            Traversal::Rows { .. } => wgsl!("traversal/rows"),
            Traversal::ShortRows { .. } => wgsl!("traversal/short_rows"),
            Traversal::Columns { .. } => wgsl!("traversal/columns"),
            Traversal::General { .. } => wgsl!("traversal/general"),
            Traversal::Insert { .. } => wgsl!("traversal/topk", "traversal/topk_insert"),
            Traversal::Sort { .. } => wgsl!("traversal/topk", "traversal/topk_sort"),
            Traversal::MergeSort => wgsl!("traversal/topk_merge_sort"),
            Traversal::Elementwise => wgsl!("traversal/elementwise"),
        };
        source + wgsl!("common/main")
    }

    fn switches(self) -> impl Iterator<Item = (&'static str, bool)> {
        use {Operator::*, Traversal::*};
        let Self { operator, traversal, .. } = self;
        [
            ("BOOLS", self.bools),
            ("BOTH", operator == Extrema { both: true }),
            ("PRODUCT", operator == Integer { product: true }),
            ("BRAIN", matches!(operator, Float { brain: true, .. })),
            ("MAY_SKIP", matches!(operator, Float { may_skip: true, .. })),
            ("IDEMPOTENT", matches!(operator, Arg | Extrema { .. })),
            ("DIVIDES", operator == Binary { divides: true }),
            ("MASKED", traversal == Rows { masked: true }),
            ("MERGING", matches!(traversal, General { merging: true } | Sort { merging: true })),
        ]
        .into_iter()
    }
}

#[cfg(test)]
mod tests;
