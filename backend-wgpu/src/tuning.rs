//! The numbers that decide a launch's shape.
//!
//! The measurements are microseconds on an H100 through Vulkan, by GPU timestamps. They are of a case of
//! `bench/cases.tsv` where one is named, and else of an argmax of 256 MiB, whose reading alone takes 87.

use std::ops::Range;

use crate::params::ALIGNMENT;
use crate::traversal::Traversal;

/// The size of a workgroup that every device has.
pub(crate) const THREADS: u64 = 256;

/// The size of the largest workgroup, which a long row gets on a device that allows it.
pub(crate) const MAX_ROW_THREADS: u64 = 1024;

/// The most candidates of a top-k that a thread's registers hold.
pub(crate) const MAX_KEPT: u64 = 8;

/// The most loads that one thread makes. The float error bound rests on it, and so does lavapipe, which
/// silently ends a thread's loops after 65,535 trips in all.
pub(crate) const MAX_STEPS: u64 = 1024;

/// The most positions that one team ranks in a top-k: a tag has 15 bits for them.
pub(crate) const MAX_ORDINALS: u64 = 1 << 15;

/// The longest row that is read by words, not vectors. Rows of `f32`: 287 against 388 for `classes-10`, 133
/// against 139 at 52 bytes, and 153 against 106 at 64. Such a row is added in one chain, so the float error bound needs
/// it to be at most 64 elements.
pub(crate) const SHORT_ROW_BYTES: u64 = 52;

/// With two and with one, rows of 33 `i8` take 149 and 169, and of 17 `bf16`, 144 and 155. Rows of 3 `f32` take 149
/// and 159, but rows of 7 take 118 and 114, and of 13, which then overflow the cache, 357 and 123.
pub(crate) fn short_rows_of_a_thread(len: u64, width: u64) -> u64 {
    if len * width <= if width < 4 { 36 } else { 12 } { 2 } else { 1 }
}

/// The vectors that a thread loads at once, and as many where it has more than that to load and registers allow.
/// Rows of 1,031 `bf16` take 106 with 4 and 97 with 8; `segment-21` 139 with 4, 133 with 8 and 136 with 16.
pub(crate) const BURST: u64 = 4;
pub(crate) const DEEP_BURST: u64 = 8;

/// The size of a workgroup whose threads each fold whole columns, unless those are of bytes. Columns of 7 `f32`
/// take 117 with 64, and 121 with 256; of 2 `i8`, 719 and 679.
pub(crate) const LONE_COLUMN_THREADS: u64 = 64;

/// The fewest threads for a slice of `bytes`. The best for rows of `f32` were 2 threads at 128 bytes (104; 1 takes
/// 114), 4 at 256 (103; 8 take 142), 8 at 1024 (99), and 16 or 32 at 4000 (`classes-1000`: 98; 8 take 102).
pub(crate) fn lanes_for_bytes(bytes: u64) -> u64 {
    (bytes / 11).isqrt()
}

/// Workgroups should come in one wave that the device holds at once, or else in many: the last of a few leaves it
/// half idle. wgpu doesn't tell a device's size, so these are for a large one. A small one just gets more waves.
pub(crate) struct Waves {
    /// The most threads in one wave. A problem that has only half of them is split.
    pub(crate) one: u64,
    /// The fewest threads in many waves, and the largest team that is worth forming to get them.
    pub(crate) many: u64,
    pub(crate) max_lanes: u64,
    /// The threads in a wave that would not fit with the registers of a [`DEEP_BURST`].
    pub(crate) crowded: Range<u64>,
}

/// `transposed` takes 97 with 2<sup>17</sup> threads, 111 with 2<sup>18</sup>, and 98 with 2<sup>19</sup>.
/// 64 rows take 118 whole and 105 split. 1,100 rows take 124 with teams of 256, and 109 in one wave.
/// `decode-256` takes 48.5, and 49.9 with deep bursts.
pub(crate) const ROW_WAVES: Waves =
    Waves { one: 1 << 17, many: 1 << 19, max_lanes: 256, crowded: 1 << 15..(1 << 17) + 1 };

/// Fewer of these workgroups fit. Split columns of `f32` take 109 with 376 of them and 134 with 462, and `columns`
/// 385 with 256 and 409 with 512. Columns of 513 `i8` take 121 with teams of 8, 132 with 16 and 157 with 32.
/// With deep bursts, `columns` takes 355 for 375, but split columns of 65,537 `f32` take 116 for 105.
pub(crate) const COLUMN_WAVES: Waves = Waves {
    one: 384 * THREADS,
    many: 768 * THREADS,
    max_lanes: 16,
    crowded: 256 * THREADS + 1..384 * THREADS + 1,
};

/// For up to 8 columns that don't fill a vector, and so need more loads under way. Seven columns of `i8` take 132
/// with 384 workgroups, 118 with 1,024 and 133 with 4,096.
pub(crate) const NARROW_COLUMN_WAVES: Waves =
    Waves { one: 1024 * THREADS, many: 2048 * THREADS, crowded: 0..0, ..COLUMN_WAVES };

/// The fewest loads that a thread is left with for the sake of more waves. Rows of 256 `f64` take 99 with 16 loads,
/// and 103 with 8.
pub(crate) const STEADY_STEPS: u64 = 16;

/// The loads that a thread is left with where rows come in many waves anyway. The shorter the last wave, the less it
/// costs: `transposed` takes 93.4 with 32, 91.7 with 16 and 89.9 with 8. With 6, `heatmaps` takes 84 for 75.
pub(crate) const LATE_STEPS: u64 = 8;

/// The fewest neighbouring threads that read neighbouring columns. Columns of 4,095 `f32` take 107 with 16 abreast
/// and 111 with 4, but 1,100 columns take 193 with 1.
pub(crate) const MIN_ABREAST: u64 = 8;

/// A merge of up to this many partials has a thread for each. A larger one gives each thread the 8 that it loads at
/// once. It was not tuned further: `decode-1-f32` takes 7.9 with its merge.
pub(crate) const MERGE_THREADS: u64 = 1 << 14;

/// The most elements for each thread of a top-k by insertion, and the most where threads are too few for a wave.
/// `topk-classes` takes 215 with 63, 159 with 125, 137 with 500 and 158 with 1,000.
pub(crate) const INSERT_SHARES: [u64; 2] = [512, 128];

/// The fewest elements for each thread that pay for a larger team, where that saves it further sweeps. It is an estimate.
pub(crate) const INSERT_AMPLE_SHARE: u64 = 32;

/// The most slices that a slot of a tile takes at once.
pub(crate) const MAX_TILE_SLICES: u64 = 4;

/// The workgroups that tiles are split to provide, and from which on each takes several items.
pub(crate) const TILE_GROUPS: u64 = 2048;

/// The most items that a workgroup of tiles takes, over which it spreads the cost of finding its slots.
pub(crate) const MAX_TURNS: u64 = 8;

/// The most tiles in a part, as they would be with no mask. The error bound of floats rests on it, as does lavapipe.
pub(crate) const MAX_PART_TILES: u64 = 128;

/// The same as [`MAX_TURNS`] for the digits of exact sums, whose workgroups mostly find nothing to do, and so should be few.
/// On lavapipe, finishing a total takes a trip of a loop for each word.
pub(crate) fn max_digit_turns(total_bytes: u64) -> u64 {
    if total_bytes > 128 { 32 } else { 128 }
}

/// The parts that a team merges, where the digits of an `f64` sum have more than twice as many and take two merges.
pub(crate) const DIGIT_MERGE_FAN: u64 = 64;

/// A mask's own strides can make tiles of fewer positions, so a part under one has at most this many for each of those tiles.
pub(crate) const MASKED_TILE_LEN: u64 = 64;

/// The workgroups of tiles whose accumulator is more than a vector, and takes longer to merge, unless they have few threads.
pub(crate) const LARGE_TILE_GROUPS: u64 = 1024;

/// Rows or columns that are contiguous for fewer bytes than this go by tiles, unless the output is in the input's order and
/// the input is one such matrix, or several of at least [`TALL_MATRIX`] rows. Matrices of 65,537 rows of 64 `i8` take 122 by columns,
/// and 300 by tiles.
pub(crate) const TILES_BELOW: u64 = 128;
pub(crate) const TALL_MATRIX: u64 = 1024;

/// The positions of a segment that a thread of its team takes, on average.
pub(crate) const SEGMENT_STEPS: u64 = 16;

/// The workgroup of a sampled row that one step of so many threads covers.
pub(crate) const SHORT_SAMPLE_THREADS: u64 = 32;

/// The workgroups that sampled rows are split to provide, and the fewest pieces of a part.
pub(crate) const SAMPLE_GROUPS: u64 = 1024;
pub(crate) const SHORTEST_SAMPLED_PART: u64 = 32;

/// The numbers that choose a top-k's algorithm and its parts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TopK {
    /// The largest k, and the most elements in all sweeps, of a top-k by insertion. `topk-classes` is many times
    /// slower by the filter. The two meet at a larger size that was estimated, not measured.
    pub(crate) max_insert_k: u64,
    pub(crate) max_insert_len: u64,
    /// The largest k of the filter. Its threshold lets too many through where k nears the threads of a workgroup.
    pub(crate) max_filter_k: u64,
    /// The workgroups that the filter is split into. `topk-decode` takes 77 with 320, and 104 with 832.
    pub(crate) filter_groups: u64,
    /// The fewest elements for each. One row of `topk-decode` takes 37 with 4,096, and 72 with 1,024.
    pub(crate) min_chunk: u64,
    /// The workgroups that a radix selection is split into.
    pub(crate) select_groups: u64,
    /// The longest slice that is not split for that. Its workgroup then needs one dispatch instead of nine.
    pub(crate) whole_selection: u64,
    /// The longest slice that is sorted whole, whatever the k, if insertion doesn't take it.
    pub(crate) short_sort: u64,
    /// The fewest rounds of a radix selection.
    pub(crate) rounds: u64,
}

impl TopK {
    const USUAL: Self = Self {
        max_insert_k: 32,
        max_insert_len: 4096,
        max_filter_k: THREADS / 2,
        filter_groups: 256,
        min_chunk: 4096,
        select_groups: 512,
        whole_selection: 1 << 14,
        short_sort: 512,
        rounds: 1,
    };
}

/// The numbers that depend on the device's limits, or that [variants](Self::variants) change.
#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    /// The fewest loads for a thread of a team: one burst. `router-64` takes 108 with 4, and 149 with 2.
    pub(crate) min_steps: u64,
    /// The fewest threads that get a shader fitted to their work. Smaller problems share a few, and spare compiles.
    pub(crate) large: u64,
    /// The largest workgroup for a row. 100 rows take 102 with 1,024 threads each, and 113 with 512.
    pub(crate) row_threads: u64,
    topk: TopK,
    /// The most bytes in a workspace, and in a binding, with room to align both ends.
    pub(crate) workspace: u64,
    pub(crate) binding: u64,
    /// The most bytes in a buffer.
    pub(crate) buffer: u64,

    // Only variants change the rest.
    pub(crate) max_lanes: u64,
    /// The most parts that a slice is split into for the sake of filling the device.
    pub(crate) max_parts: u64,
    pub(crate) small_tiles: bool,
    /// The positions of a block of a pyramid, for each thread of a team.
    pub(crate) block_steps: u64,
    pub(crate) forced_windows: Option<u64>,
    pub(crate) forced: Option<Traversal>,
}

impl Tuning {
    pub(crate) fn new(limits: &wgpu::Limits) -> Self {
        let binding = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31);
        let threads = limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x);
        let threads = threads.min(limits.max_compute_workgroup_storage_size / 16);
        Self {
            min_steps: BURST,
            large: 1 << 15,
            row_threads: 1 << u64::from(threads).min(MAX_ROW_THREADS).ilog2(),
            topk: TopK::USUAL,
            workspace: binding.min(32 << 20) - 2 * ALIGNMENT,
            binding: binding - 2 * ALIGNMENT,
            buffer: limits.max_buffer_size,
            max_lanes: u64::MAX,
            max_parts: u64::MAX,
            small_tiles: false,
            block_steps: 128,
            forced_windows: None,
            forced: None,
        }
    }

    /// The bytes that an operand may span in one dispatch, for an input of `bytes`.
    pub(crate) fn window(&self, bytes: u64) -> u64 {
        self.forced_windows.map_or(self.binding, |windows| (bytes / windows).clamp(64, self.binding))
    }

    /// The numbers for a top-k of so many `slices`. Variants force an algorithm only on a few, since a workgroup for each of
    /// thousands of short slices takes minutes on a software adapter.
    pub(crate) fn topk(&self, slices: u64) -> &TopK {
        if slices <= 48 { &self.topk } else { &TopK::USUAL }
    }

    /// The slots of a tile, for an input of `elements`. Small tiles leave most threads idle, so only small inputs get them.
    pub(crate) fn tile_slots(&self, elements: u64) -> u64 {
        if self.small_tiles { (elements / 1024).clamp(10, THREADS) } else { THREADS }
    }

    /// Settings that take small inputs down the paths that large ones need.
    pub(crate) fn variants(&self) -> [(&'static str, Self); 6] {
        let tiles = Traversal::Tiles { masked: false, slices: 1 };
        let forcing = |traversal| Self { forced: Some(traversal), ..self.clone() };
        let insert = TopK { max_insert_len: u64::MAX, ..TopK::USUAL };
        let filter = TopK { max_insert_k: 0, short_sort: 0, ..TopK::USUAL };
        let split_filter = TopK { min_chunk: 16, filter_groups: 32, select_groups: 32, ..filter };
        let radix = TopK { max_insert_k: 0, max_filter_k: 0, ..TopK::USUAL };
        let split_radix =
            TopK { min_chunk: 48, select_groups: 16, whole_selection: 0, short_sort: 0, rounds: 2, ..radix };
        let rows = Traversal::Rows { masked: false };
        [
            ("serial scan", Self { max_lanes: 1, max_parts: 1, topk: insert, ..forcing(Traversal::Scan) }),
            ("rows, split radix", Self { min_steps: 1, topk: split_radix, ..forcing(rows) }),
            ("tiles, filter", Self { large: 0, topk: filter, ..forcing(tiles) }),
            (
                "small tiles, radix",
                Self { large: 0, small_tiles: true, block_steps: 1, topk: radix, ..forcing(tiles) },
            ),
            (
                "split",
                Self {
                    max_lanes: 2,
                    max_parts: 48,
                    min_steps: 1,
                    workspace: 1 << 20,
                    topk: split_filter,
                    ..self.clone()
                },
            ),
            ("tiny windows", Self { forced_windows: Some(6), large: 0, ..self.clone() }),
        ]
    }
}
