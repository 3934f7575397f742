//! Tuning numbers. Times are microseconds on an H100, by graph replay; names in backticks are cases of the
//! benchmark or points of its sweep. A step is one 16-byte load by each thread of a team.

/// The freed memory that a context's pool keeps, so that a call's output and workspace don't come from the driver.
/// It is a bound on idle memory, not a measured optimum.
pub(crate) const POOL_KEEPS_BYTES: u64 = 256 << 20;

/// The most threads that a shape counts on for each multiprocessor: all that fit at 64 registers each. The driver says
/// whether a GPU has room for that many of a kernel's.
pub(crate) const THREADS_PER_MULTIPROCESSOR: usize = 1024;

/// Work is not spread thinner than this many steps. `decode-8`: 3.07 at two steps, 3.21 at one.
pub(crate) const FEWEST_STEPS: usize = 2;

// Rows.

/// Up to this many steps for each thread of the device, one wave of blocks reads all rows, with one block on
/// each multiprocessor if there are few. `decode-64`: 9.8, and 10.5 in small blocks; `decode-256`: 44.9, and 46.4.
pub(crate) const WAVE_STEPS: usize = 80;

/// The fewest vectors in a part of such a wave. `decode-1-f32` is flat at 2.4 to 2.5 from 300 to 600.
pub(crate) const SHORTEST_PART: usize = 256;

/// The steps of a thread where there is work for many waves. 400 rows of 151,936 `f32`: 81.3 at 9 steps, 83.4
/// at 49.
pub(crate) const ROW_STEPS: usize = 8;

/// An accumulator of more bytes than this costs so much to merge that its threads take [`HEAVY_STEPS`] times the steps.
/// `mean-var-rows` is flat at 176 from four times to eight.
pub(crate) const LIGHT_ACCUMULATOR: usize = 16;
pub(crate) const HEAVY_STEPS: usize = 4;

/// A team above [`PART_BLOCK`] needs this many steps. `odd-rows`: 137 with 256 threads, 141 with 512 and 12 steps.
pub(crate) const LONG_ROW_STEPS: usize = 32;

/// The largest team where several share a multiprocessor. `prefill`: 402, and 408 with 256 threads.
pub(crate) const ROW_BLOCK: usize = 512;

/// The team of a part among many waves. 400 rows of 151,936 `bf16`: 44.4, and 46.1 with 512 threads.
pub(crate) const PART_BLOCK: usize = 256;

/// The block of teams that are a warp or less: four warps, one for each scheduler. It was not varied.
pub(crate) const WARP_ROWS_BLOCK: usize = 128;

/// The threads of a block that samples. One block applies the filters alone, so a small one is slow, and a large one spends longer at
/// its barriers. H200, `sample-1-k50-p90`: 20.9 µs with 256, 15.0 with 512, and 15.8 with 1024.
pub(crate) const SAMPLE_BLOCK: usize = 512;

/// The fewest pieces in a part of a row that is sampled. H200, `sample-1`: 7.1 µs with 16, and 9.6 with 128.
pub(crate) const SHORTEST_SAMPLED_PART: usize = 16;

/// The waves that long rows are split into, so that the last, half empty, is short. `sum-flat-f32`: 346.6 at 16
/// waves, 347.4 at 8, and 358.9 at 32, where collecting the parts sets the pace.
pub(crate) const WAVES: usize = 16;

// The serial scan.

/// Rows of whole vectors take the scan below this size; in shared memory they would meet on a few banks.
/// 64 unaligned `i8` a row: 124 as rows, 178 by the scan.
pub(crate) const SCAN_WHOLE_ROW_BYTES: usize = 32;

/// Other rows take it below these sizes, for elements of 1, 2, 4 and 8 bytes. Scan against rows: 33 `i8` 134 to
/// 203, and 65 `i8` 131 to 129; 17 `bf16` 130 to 195, and 31 `bf16` 110 to 109; 13 `f32` 106 to 121, and 17 `f32`
/// 122 to 105; 7 `f64` 104 to 108, and 13 `f64` 115 to 112.
pub(crate) const SCAN_ROW_BYTES: [usize; 4] = [64, 60, 56, 60];

/// The most slices that a thread scans from one stage. `channels-3`: 229 at 8, 237 at 4, 267 at 2.
pub(crate) const SCAN_ROUNDS: usize = 8;

// Columns.

/// Up to this length, many columns of 4- or 8-byte elements are planes. Planes against columns in `f32`: length
/// 2, 184 to 249; 13, 110 to 118; `segment-21`, 134 to 139; 31, 107 to 105.
pub(crate) const PLANES: usize = 24;

/// Dense input below this width is read in whole rows. At 1024 bytes neither way is ahead: `f64` 103 against 122,
/// `i8` 116 against 103.
pub(crate) const COLUMN_BYTES: usize = 256;

/// The most rows in a block of wide input, which leaves each 256 bytes. 128 columns of `f64`: 122, and 127 at 4 rows.
pub(crate) const COLUMN_ROWS: usize = 16;

/// Columns that fill too little of one wave are split into at most this many. `tall` is flat at 181 to 182 from one
/// wave to eight, and takes 187 in half a wave.
pub(crate) const COLUMN_WAVES: usize = 4;

/// Such a part has at least this many steps, since it ends by merging its accumulators. `segment-150`: 217 whole, and 245
/// in shorter parts.
pub(crate) const STEPS_PER_PART: usize = 64;

/// Columns with gaps between their rows go by tiles below this width, in bytes. It is two sectors, and was not varied.
pub(crate) const NARROWEST_COLUMNS: usize = 64;

/// So do columns of fewer bytes than this, if the output is in another order. It was not varied.
pub(crate) const SHORT_COLUMN_BYTES: usize = 256;

// Tiles.

/// The input, with its mask or right side, that a tile aims for.
pub(crate) const TILE_BYTES: usize = 16 << 10;

/// The blocks that stay on each multiprocessor, each with a tile in flight. On an H200, `batchnorm` takes 72 with
/// four and 78 with three. Five or six, which have no registers to hold the next tile in, take 88 and 99.
pub(crate) const TILE_BLOCKS: usize = 4;

/// A gap of up to this many bytes is read with the elements around it, since memory comes in sectors of 32.
pub(crate) const LARGEST_GAP: usize = 31;

/// From this size up, rows with gaps between them, a mask or a transposed output don't go by tiles.
pub(crate) const LONG_ROW_BYTES: usize = 1024;

/// The same for dense rows under lengths or a packed mask. `grammar-short` takes 155 as rows, and over 220 by tiles.
pub(crate) const MASKED_ROW_BYTES: usize = 128;

/// The most waves of blocks that slices are split into.
pub(crate) const TILE_WAVES: usize = 8;

/// The threads of the launch that merges parts, where slices are few enough to have several each.
pub(crate) const MERGE_THREADS: usize = 1 << 17;

/// The fewest elements of a slice in each part, so that the parts' totals are small beside the input.
pub(crate) const SHORTEST_TILED_PART: usize = 32;

/// The most bytes of those totals. It bounds the workspace.
pub(crate) const TILES_WORKSPACE: usize = 8 << 20;

// The estimate of the time of tiles. Its unit is the time that a full wave of blocks takes for a full tile each, about 2.8 µs.
//
// `EMPTY_TURN`, `EDGE`, `SHARE_MERGE` and `CLEARLY_QUICKER` were fitted to the times of 576 views, each with up to nine limits on
// its shares. Against no limit, the choice that they make gains 4%, and the best possible one 6%.

/// From this many waves, several shapes of tile are tried. That costs the host about 3 µs.
pub(crate) const SEARCHED_WAVES: usize = 4;

/// The time of a wave of one block, which waits a little over 1 µs for a tile.
pub(crate) const THIN_WAVE: f32 = 0.45;

/// The time of a tile with no steps.
pub(crate) const EMPTY_TURN: f32 = 0.7;

/// What a tile adds if it reaches past a reduced loop, so that each step has to be tested.
pub(crate) const EDGE: f32 = 0.3;

/// The time of one round of the merge of shares, which halves them.
pub(crate) const SHARE_MERGE: f32 = 0.2;

/// The time of the launch that merges parts.
pub(crate) const MERGE_LAUNCH: f32 = 1.0;

/// Tiles with fewer shares are taken if their estimate, over the best so far, is below this.
pub(crate) const CLEARLY_QUICKER: f32 = 0.91;

/// If it is above this, none with still fewer are tried.
pub(crate) const HOPELESS: f32 = 1.4;

// Top-k.

/// Up to this size, a thread takes a whole row of a small k by insertion: the most that 128 threads can stage in
/// 32 KiB. `topk-router` takes 137 so.
pub(crate) const INSERT_ROW_BYTES: usize = 256;

/// The longest column that one thread takes by insertion. It bounds the time of a thread, and was not varied.
pub(crate) const INSERT_COLUMN_LEN: usize = 4096;

/// The largest k of the filter, and the least length of a slice over k. `topk-decode` takes 27 so, and 57 by radix selection.
pub(crate) const FILTER_K: usize = 128;
pub(crate) const FILTER_RATIO: usize = 16;

/// What an entry costs the part that pools them all, in elements read. `search-10M`: 43 at 8, and 53 at 32.
pub(crate) const POOLING_COST: usize = 8;

/// Slices up to this length are sorted whole. Selecting from one takes a warp, and a sort only a thread for each 8 elements.
pub(crate) const SORTED_WHOLE: usize = 256;

/// From this length over k up, radix selection may leave up to four times k elements, which usually spares it all digits
/// but the first. A pass costs an element about a sixteenth of what the sort does.
pub(crate) const SPARE_ROOM_RATIO: usize = 16;

/// The largest block of a radix selection, where several slices share a multiprocessor.
pub(crate) const SELECTION_BLOCK: usize = 256;

/// The length from which a selection is split into parts, where slices are under a third as many as the multiprocessors, and
/// where they are under twice as many. `indexer-2048` takes 58 whole, and 110 split.
pub(crate) const SPLIT_SELECTION: usize = 48 << 10;
pub(crate) const LONG_SELECTION: usize = 512 << 10;

/// The fewest batches of such a part. `detect-1000`: 41 at four, and 52 at one.
pub(crate) const PART_BATCHES: usize = 4;

/// The bytes of the longest run that a block sorts. `half-sparse`: 594, and 665 at half of it.
pub(crate) const SORT_BYTES: usize = 32 << 10;

/// The threads of a block that sorts several short slices.
pub(crate) const SORT_BLOCK: usize = 128;

// Exact sums in digits.

/// The blocks for each multiprocessor. Their digits leave room for no more.
pub(crate) const DIGIT_BLOCKS: usize = 4;

/// The fewest elements for each member of a team, which then has to add its digits to the others'.
pub(crate) const DIGIT_STEPS: usize = 64;
