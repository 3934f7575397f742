//! The numbers that decide a launch's shape.

use crate::context::ALIGNMENT;
use crate::shader::Traversal;

/// The size of a workgroup that every device has.
pub(crate) const THREADS: u64 = 256;

/// The most loads that one thread makes. The float error bound rests on it, and so does lavapipe, which
/// silently ends a thread's loops after 65,535 trips in all.
pub(crate) const MAX_STEPS: u64 = 1024;

/// The most positions that one team ranks in a top-k: a tag has 15 bits for them.
pub(crate) const MAX_ORDINALS: u64 = 1 << 15;

#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    pub(crate) enough_threads: u64,
    pub(crate) split_below: u64,
    pub(crate) split_threads: u64,
    pub(crate) min_steps: u64,
    pub(crate) max_lanes: u64,
    pub(crate) row_threads: u64,
    pub(crate) min_row_bytes: u64,
    pub(crate) min_whole_row_bytes: u64,
    pub(crate) min_loose_row_bytes: u64,
    pub(crate) tile_threads: u64,
    pub(crate) steady_steps: u64,
    pub(crate) min_lanes: u64,
    pub(crate) min_wide_column_len: u64,
    pub(crate) narrow_columns: u64,
    pub(crate) min_column_len: u64,
    pub(crate) abreast: u64,
    pub(crate) max_insert_k: u64,
    pub(crate) max_insert_len: u64,
    pub(crate) insert_share: u64,
    pub(crate) sort_groups: u64,
    pub(crate) min_sort_chunk: u64,
    pub(crate) round: u64,
    pub(crate) workspace: u64,
    pub(crate) binding: u64,
    pub(crate) forced_windows: Option<u64>,
    pub(crate) forced: Option<Traversal>,
}

impl Tuning {
    pub(crate) fn new(limits: &wgpu::Limits) -> Self {
        let binding = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31);
        let threads = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
        let threads = threads.min(limits.max_compute_workgroup_storage_size / 16);
        Self {
            enough_threads: 1 << 19,
            split_below: 1 << 17,
            split_threads: 1 << 20,
            min_steps: 4,
            max_lanes: 1024,
            row_threads: 1 << u64::from(threads).min(1024).ilog2(),
            min_row_bytes: 256,
            min_whole_row_bytes: 32,
            min_loose_row_bytes: 64,
            tile_threads: 256,
            steady_steps: 8,
            min_lanes: 2,
            min_wide_column_len: 64,
            narrow_columns: 4,
            min_column_len: 2,
            abreast: 32,
            max_insert_k: 32,
            max_insert_len: 4096,
            insert_share: 64,
            sort_groups: 1024,
            min_sort_chunk: 4096,
            round: 512,
            workspace: binding.min(32 << 20) - 2 * ALIGNMENT,
            binding: binding - 2 * ALIGNMENT,
            forced_windows: None,
            forced: None,
        }
    }

    /// The bytes that an operand may span in one dispatch, for an input of `bytes`.
    pub(crate) fn window(&self, bytes: u64) -> u64 {
        self.forced_windows.map_or(self.binding, |windows| (bytes / windows).clamp(64, self.binding))
    }

    /// Settings that take small inputs down the paths that large ones need.
    pub(crate) fn variants(&self) -> [(&'static str, Self); 6] {
        let forcing = |traversal| Self { forced: Some(traversal), ..self.clone() };
        [
            (
                "serial scan",
                Self { max_lanes: 1, split_below: 0, max_insert_len: u64::MAX, ..forcing(Traversal::Scan) },
            ),
            ("rows", Self { min_steps: 1, ..forcing(Traversal::Rows { masked: false }) }),
            ("tile and wide columns", Self { min_wide_column_len: 0, ..forcing(Traversal::Tile) }),
            ("general", Self { max_insert_k: 0, ..forcing(Traversal::General { merging: false }) }),
            (
                "split",
                Self {
                    max_lanes: 2,
                    min_steps: 1,
                    max_insert_k: 0,
                    min_sort_chunk: 16,
                    round: 48,
                    workspace: 1 << 20,
                    sort_groups: 32,
                    split_threads: 1 << 16,
                    ..self.clone()
                },
            ),
            ("tiny windows", Self { forced_windows: Some(6), sort_groups: 32, ..self.clone() }),
        ]
    }
}
