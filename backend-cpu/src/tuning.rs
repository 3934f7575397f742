//! The numbers that set the speed, each with the measurement or estimate behind it.
//!
//! Unless it says otherwise, a measurement is of `f32` argmax over 128 MiB, with AVX2 on one core of a virtual
//! AMD EPYC (Zen 5). A figure such as 1.4× is the time over that of only reading the input and writing the
//! output. Figures repeat to about a tenth, and can be compared only within one comment.

// Reading memory.

/// Places that a kernel reads from at once. A row of 151,936 in the cache takes 2.6× with 1, 2.1× with 2 and 1.4×
/// with 4; out of the cache, 1.15×, 1.10× and 1.06×. With more, AVX2 would run out of registers.
pub(crate) const STREAMS: usize = 4;

/// The bytes by which each stream's prefetches lead its loads.
///
/// Columns of 21 take 2.3× with no lead, 2.0× with 512, 1.55× with 1024, 1.4× with 2048 and 1.5× with 4096. On a
/// Xeon, `classes-1000` takes 30 ms with none, 25 with 256 and 19 with 2048, and no less when fetched to L2 alone.
/// But a Zen 4 does better when its own prefetcher runs in front: 192 MiB as one row take 18.1 ms with 2048, 12.6
/// with 512 and 11.8 with 256, and as rows of 1000, 22.4, 15.0 and 12.9. Other leads were not tried on older AMD
/// processors, which are taken to be like it.
#[inline(always)]
pub(crate) fn lead() -> usize {
    // Only AMD has SSE4a, and AVX-VNNI came with Zen 5.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("sse4a") && !is_x86_feature_detected!("avxvnni") {
        return 256;
    }
    2048
}

/// The most bytes of an output that are prefetched for the next write. On a Zen 4, none at all is within a tenth.
pub(crate) const OUTPUT_LEAD: usize = 8 << 10;

/// The bytes of a tile of rows, whose streams each start cold. Rows of 1000 take 1.45× with 128 KiB, and 1.3× with
/// anything from 512 KiB to 4 MiB.
pub(crate) const TILE_BYTES: usize = 1 << 20;

// Long rows.

/// The vectors of a block over the root of a stream's, where each stream is a slice of its own or has a mask. Rows
/// of 3072 take 1.15× with 2, 1.4× with 4 and 1.5× with 8. With 1, a row could have more than [`BLOCKS`].
pub(crate) const ROW_BLOCK: usize = 2;

/// The same where the streams are parts of one slice, so that only one of them is read again. A `bf16` row of
/// 248,320 in the cache takes 1.5× with 2, 1.45× with 4, 1.3× with 8 and 1.35× with 16.
pub(crate) const RUN_BLOCK: usize = 8;

/// The blocks that are read best first, where a mask keeps them below their bounds. The rest are read in order.
/// On a Zen 4, a row of 151,936 with half of it masked takes 8.5 µs with 1 and 7.4 with 8, and 6.1 with no mask.
pub(crate) const LIKELIEST: usize = 8;

// Tiles.

/// Rows that the column kernel reads at once. Columns of 21 and of 65 are within a tenth from 2 to 16. With fewer
/// than 4, a float sum would pass through more additions than its error bound allows.
pub(crate) const BAND: usize = 4;

/// The same for a heavy operator, whose partials are slow to combine. On a Zen 4, the variance of 256 columns takes 4.1× with 4
/// and 3.5× with 8, and the logsumexp of 400 `f64` 10.3× and 7.4×. With 16, rows that are whole pages apart take up to twice as long.
/// Exact sums combine quickly, and keep [`BAND`]: on a Zen 5, those of `f16` take up to 1.3 times as long with 8.
pub(crate) const HEAVY_BAND: usize = 8;

/// Rows of columns that start fewer bytes apart than this are prefetched in order of address and not as a stream each. On a Zen 4, in
/// order and as streams, 192 MiB take 17 and 37 ms in rows of 256 bytes, 15 and 42 in rows of 1200, and 24 and 20 in rows of
/// 8192. Rows of 4096 take 3.1× and 2.7×.
pub(crate) const ONE_STREAM_BELOW: usize = 4 << 10;

/// The bytes of a row of a tile of columns. 8192 columns take 1.9× with 2 KiB, 1.7× with 4 KiB, 1.5× with 8 KiB
/// and 1.4× with 16 KiB.
pub(crate) const TILE_WIDTH: usize = 16 << 10;

/// The bytes of a row of a tile that is gathered. Its tables are several times as large, and should stay in the cache too.
pub(crate) const GATHERED_WIDTH: usize = 4 << 10;

/// The bytes of the rows that are read at a time, while as many of the next are prefetched. On a Xeon, rows of 10
/// take 22 ms in chunks of 8 KiB, 26 ms with 16 KiB and 24 ms with 4 KiB.
pub(crate) const CHUNK_BYTES: usize = 8 << 10;

/// The rows of a copy that are folded at once. With 16, a float sum of a leaf stays within its error bound.
pub(crate) const GATHERED_BAND: usize = 16;

/// The cache lines of the next rows that are prefetched for every eight vectors of a copy that are folded. The rest are
/// prefetched while the copy is made. On a Xeon, rows of 10 take 32 ms with 0, and 26 ms with 4.
pub(crate) const FOLD_PREFETCHES: usize = 4;

/// What the planner of tiles aims for.
#[derive(Clone, Copy)]
pub(crate) struct TileLimits {
    /// The bytes of a row, below which reduced loops get slots.
    pub(crate) narrowest: usize,
    /// The most bytes of a row that is gathered, and of one that is read in place.
    pub(crate) gathered: usize,
    pub(crate) widest: usize,
    /// The most steps of a leaf.
    pub(crate) leaf: usize,
    /// The fewest steps that make a share of a slice worth its merge.
    pub(crate) fewest_steps: usize,
}

impl TileLimits {
    pub(crate) const USUAL: Self =
        Self { narrowest: 256, gathered: GATHERED_WIDTH, widest: TILE_WIDTH, leaf: 252, fewest_steps: 64 };

    /// For tests: small tiles have many edges.
    pub(crate) const SMALL: Self =
        Self { narrowest: 24, gathered: 88, widest: 136, leaf: 9, fewest_steps: 2 };
}

/// The runs, in bytes, that a tile covers in its operands, one after the other so that they share the slots evenly.
pub(crate) const COVERED_RUNS: [usize; 3] = [16, 32, 64];

/// The same for an elementwise operation, whose tiles have no steps to make their runs longer.
pub(crate) const ELEMENTWISE_RUNS: [usize; 4] = [32, 64, 128, 256];

/// From this many bytes of input for each result, a tile need not cover a run of the output. Where that lets it be read in place,
/// slices of 224 and 400 bytes take about half as long on a Zen 4.
pub(crate) const SHORT_SLICE: usize = 128;

/// The steps that a slab has for a mask whose rows are near each other where the input's are not.
pub(crate) const MASK_STEPS: usize = 32;

/// The fewest steps of a share of a slice that is masked or stepped. With shares, sums of masked rows of 1000 take from 0.5 to 0.9 of
/// the time on a Zen 4, and rows of every other element 0.7 on a Zen 5. With plain rows, or a heavy operator, as many cases lose as gain.
pub(crate) const ROW_STEPS: usize = 12;

/// Without AVX-512, contiguous slots of this many bytes are gathered by a plain copy.
pub(crate) const SHORTEST_RUN: usize = 16;

// Rows or tiles.

/// Contiguous slices of fewer bytes go by tiles. As tiles and as rows, 32 bytes take 2.2× and 3.8×, 64 take 2.0×
/// and 2.3×, 96 take 2.1× and 1.9×, and 192 take 2.2× and 1.4×.
pub(crate) const ROW_BYTES: usize = 96;

/// The same for a heavy operator. On a Xeon, the variance of rows of 400 bytes takes as long either way, and of 2000
/// bytes, 1.6 times as long by tiles.
pub(crate) const HEAVY_ROW_BYTES: usize = 256;

/// The same where slices or their results are evenly spaced only a few at a time.
pub(crate) const SCATTERED_ROW_BYTES: usize = 512;

/// The same under a mask or lengths, where rows are read one by one.
pub(crate) const MASKED_ROW_BYTES: usize = 2 << 10;

/// Fewer contiguous slices than this go by rows however short they are, since tiles take longer to plan.
pub(crate) const FEW_ROWS: usize = 16;

// Users' operators. These are estimates.

/// The fewest lanes that a row is folded in, which fill the widest vector of 32-bit words.
pub(crate) const SCALAR_LANES: usize = 16;

/// The elements that a lane takes before the lanes are merged, which bounds a chain of rounded additions.
pub(crate) const SCALAR_STEPS: usize = 256;

// Sampling.

/// The tokens that are read at once, and that share a maximum by which later passes skip them. It is that of the GPUs.
pub(crate) const SAMPLED_PIECE: usize = 128;

// Top-k.

/// The bytes of a slice over which top-k may lift its threshold once. The best 50 of 151,936 take from 1.7× to 1.9×
/// with anything from 16 KiB to 256 KiB. It is also the least that a thread takes of one slice.
pub(crate) const TOPK_PIECE: usize = 128 << 10;

/// Whether insertion is quicker than the filter, for the best `k` of slices of `len`, with `lanes` slices to a vector.
/// Insertion takes up to `k · len / lanes` steps a slice. The filter takes a fixed time, some for each result, and some
/// for each element, which is more where it must transpose slices that lie `side_by_side`.
#[inline]
pub(crate) fn insertion_is_quicker(lanes: usize, k: usize, len: usize, side_by_side: bool) -> bool {
    let each = if side_by_side { len.saturating_mul(2) } else { len / 8 };
    k.saturating_mul(len) / lanes <= k.saturating_mul(5).saturating_add(each).saturating_add(128)
}

/// The bytes of one position of a batch of slices that lie side by side: in insertion, and where each becomes a row of a
/// panel. These and the other numbers of top-k below are estimates from counts of instructions.
pub(crate) const INSERTED_WIDTH: usize = 1 << 10;
pub(crate) const PANEL_WIDTH: usize = 128;

/// The vectors of slices that insertion works on at once.
pub(crate) const INSERTED_VECTORS: usize = 4;

/// The candidates that a list has room for besides 2k, so that a small k is seldom cut.
pub(crate) const SPARE_CANDIDATES: usize = 256;

/// A run of this many times k elements is worth a pass for a bound.
pub(crate) const BOUNDED_FROM: usize = 8;

/// Up to this many vectors of keys are sorted by counting, and not split further.
pub(crate) const COUNTED_VECTORS: usize = 4;

/// A bound is found by counting, and not by radix selection, if that takes up to this many comparisons of vectors.
pub(crate) const COUNTED_PAIRS: usize = 512;

// Threads.

/// Work of fewer bytes stays on the caller's thread. Calling a helper costs 2 µs if the pool is
/// awake, and from 10 to 30 µs if it sleeps. One thread takes 10 µs for 1 MiB in the cache, and 26 µs for 2 MiB.
/// On a Xeon with 16 cores, 2.3 MiB take 14 µs shared and 69 µs on one thread.
pub(crate) const THREADS_FROM: usize = 2 << 20;

/// How long a caller from outside the pool waits for its helpers before it sleeps: about twice what waking takes.
pub(crate) const SPIN: std::time::Duration = std::time::Duration::from_micros(50);

/// The least work for a thread: 2.4 µs in the cache, which is what calling it costs.
pub(crate) const BYTES_PER_THREAD: usize = 256 << 10;

/// The jobs that work is cut into for each thread. On two threads, one slice takes 4.9 ms with 1, 4.0 ms with 4
/// and 4.2 ms with 16.
pub(crate) const JOBS_PER_THREAD: usize = 4;

/// The jobs of a float total, whose cuts can't depend on the threads. It is [`JOBS_PER_THREAD`] for 16.
pub(crate) const JOBS: usize = 64;

/// A thread claims the jobs that are left, divided by this many for each thread. On two threads, one slice
/// takes 4.3 ms with 1, and 4.0 ms with 2 or 8.
pub(crate) const SHARES_PER_THREAD: usize = 2;

/// The least work of a part. On two threads, 4 MiB take the same time with anything from 32 to 512 KiB.
pub(crate) const PART_BYTES: usize = 128 << 10;

/// The fewest elements of each slice in a part, whose accumulators must be kept and merged. A sum down 1024 rows of 4096
/// takes 710 µs with 64, 460 µs with 512 and 420 µs in one part.
pub(crate) const PART_ELEMENTS: usize = 512;

/// The jobs that tiles get narrower to provide: one for each core of a common server.
pub(crate) const FEWEST_JOBS: usize = 16;

/// The end of a segment takes about as long as reading this many bytes does.
pub(crate) const SEGMENT_BYTES: usize = 256;

// Memory.

/// Buffers from this size up ask for huge pages. With a new output for each call, rows of 3 take 4.1× with them
/// and 15× without.
pub(crate) const HUGE_FROM: usize = 2 * HUGE_PAGE;

/// The size of a huge page.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

// The sizes of buffers. These are capacities, and were not measured.

/// The most scratch memory that lies on the stack. The frames around it take most of the rest of 32 KiB.
pub(crate) const ON_STACK: usize = 1 << 10;

/// The bytes of a mask that are gathered at a time, on the stack.
pub(crate) const GATHERED_MASK: usize = 1 << 10;

/// The bytes of the accumulators of a long row's leaves that are held at a time, on the stack.
pub(crate) const LEAF_ACCUMULATORS: usize = 3 << 10;

/// The most slices or slots of a tile.
pub(crate) const TILE_SLICES: usize = 4096;

/// The blocks of each stream that are searched in one call.
pub(crate) const BLOCKS: usize = 64;

/// The bytes by which a filter's prefetches lead it.
pub(crate) const FILTERED: usize = 4096;

/// The bytes of one position, and of all, of a panel whose slices are added in digits. Each slice of each panel clears and reads
/// its bins, so the panel is tall.
pub(crate) const DIGITS_PANEL_WIDTH: usize = 256;
pub(crate) const DIGITS_PANEL_BYTES: usize = 256 << 10;

/// The most bytes of a tile that are gathered at a time. The planner aims for [`CHUNK_BYTES`].
pub(crate) const GATHERED_BYTES: usize = 32 << 10;

/// The most cache lines of a slab that are prefetched.
pub(crate) const PREFETCHED_LINES: usize = 1024;

/// What the variants of a device change, so that small tests reach every path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Forced {
    Nothing,
    /// Rows serve wherever they can.
    Rows,
    /// Tiles serve everywhere.
    Tiles,
    /// So do tiles of a few slots and steps, which have many edges.
    SmallTiles,
    /// Even small work is cut up for threads.
    Threads,
}
