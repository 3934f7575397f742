//! The traversals that a shader can have. Each is a file of `shaders/traversals/`, `shaders/topk/` or `shaders/sampling/`.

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
    Filter { merging: bool },
    Select,
    SortRuns,
    MergeRuns,
    Collect,
    Sample,
    Gather,
    Elementwise,
}

impl Traversal {
    pub(crate) fn is_topk(self) -> bool {
        use Traversal::{Filter, Insert, MergeRuns, Select, SortRuns};
        matches!(self, Insert { .. } | Filter { .. } | Select | SortRuns | MergeRuns)
    }
}
