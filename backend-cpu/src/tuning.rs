//! Every number that affects only speed, with the measurement behind it.
//!
//! Unless it says otherwise, a measurement is of `f32` argmax over 128 MiB, with AVX2 on one core of a virtual
//! AMD EPYC (Zen 5). A figure such as 1.4× is the time over that of only reading the input and writing the
//! output. Figures repeat to about a tenth, and can be compared only within one comment.

use crate::simd::LINE;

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

// Columns.

/// Rows that the column kernel reads at once. Columns of 21 and of 65 are within a tenth from 2 to 16. With fewer
/// than 4, a float sum would pass through more additions than its error bound allows.
pub(crate) const BAND: usize = 4;

/// Rows of columns up to this many bytes, with no gaps between them, are prefetched in order of address and not
/// as a stream each. On a Zen 4, in order and as streams, 192 MiB take 17 and 37 ms in rows of 256 bytes, 15 and 42 in
/// rows of 1200, 23 and 24 in rows of 4096, and 24 and 20 in rows of 8192.
pub(crate) const ONE_STREAM_UP_TO: usize = 4 << 10;

/// The bytes of a row of a tile of columns. 8192 columns take 1.9× with 2 KiB, 1.7× with 4 KiB, 1.5× with 8 KiB
/// and 1.4× with 16 KiB.
pub(crate) const TILE_WIDTH: usize = 16 << 10;

/// The least of that, when tiles are narrowed to give each thread one. See [`TILE_WIDTH`].
pub(crate) const NARROWEST_TILE: usize = 4 << 10;

/// After this many leaves of a slice, the next so seldom wins that a branch on it is the quickest merge. On a Zen 3,
/// four columns of 2<sup>25</sup> `i8` take 9.8 ms with it and 13.3 without. The number itself is an estimate.
pub(crate) const SELDOM_AFTER: usize = 8;

// Short and strided slices.

/// Dense slices of fewer bytes are transposed. Transposed and as rows, 32 bytes take 2.2× and 3.8×, 64 take 2.0×
/// and 2.3×, 96 take 2.1× and 1.9×, and 192 take 2.2× and 1.4×.
pub(crate) const SHORT_BYTES: usize = 96;

/// The bytes that are transposed at a time. Rows of 10 take 1.9× with 2 KiB, 1.6× with 4 KiB and 1.8× with 8 KiB.
pub(crate) const TRANSPOSED: usize = 4 << 10;

/// Contiguous runs of fewer bytes, within a slice that has gaps, are gathered. Gathered and in place, 128 bytes
/// take 1.7× and 9.7×, 256 take 2.0× and 4.7×, and 512 take 2.9× and 2.8×.
pub(crate) const RUN_BYTES: usize = 512;

/// Strided slices up to this length are gathered as columns. With a step of 2, as columns and one by one, 32
/// elements take 4.9× and 6.0×, and 64 take 6.0× and 5.2×.
pub(crate) const GATHER_ACROSS_UP_TO: usize = 48;

/// The bytes of a slice over which top-k may lift its floor once. The best 50 of 151,936 take from 1.7× to 1.9×
/// with anything from 16 KiB to 256 KiB. It is also the least that a thread takes of one slice.
pub(crate) const TOPK_PIECE: usize = 128 << 10;

// Threads.

/// Work of fewer bytes stays on the caller's thread. Calling a helper costs 2 µs if the pool is
/// awake, and from 10 to 30 µs if it sleeps. One thread takes 10 µs for 1 MiB in the cache, and 26 µs for 2 MiB.
/// On a Xeon with 16 cores, 2.3 MiB take 14 µs shared and 69 µs on one thread.
pub(crate) const THREADS_FROM: usize = 2 << 20;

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

/// The fewest positions of a part, whose states must be kept and merged. A sum down 1024 rows of 4096 takes 710 µs
/// with 64, 460 µs with 512 and 420 µs in one part.
pub(crate) const PART_POSITIONS: usize = 512;

/// The fewest states of parts that a thread is called to merge. This is an estimate of what outweighs the call.
pub(crate) const MERGES_PER_THREAD: usize = 4096;

// Memory.

/// Buffers from this size up ask for huge pages. With a new output for each call, rows of 3 take 4.1× with them
/// and 15× without.
pub(crate) const HUGE_FROM: usize = 2 * HUGE_PAGE;

/// The size of a huge page.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

// The sizes of buffers. These are capacities, and were not measured.

/// The most scratch memory that lies on the stack. The frames around it take most of the rest of 32 KiB.
pub(crate) const ON_STACK: usize = 4 << 10;

/// The bytes of a mask that are gathered at a time, on the stack.
pub(crate) const GATHERED_MASK: usize = 1 << 10;

/// The bytes of each side of an elementwise operation, and of its result, that are copied at a time.
pub(crate) const GATHERED_SIDE: usize = ON_STACK / 3 / LINE * LINE;

/// The most slices in a tile, each of which has a state.
pub(crate) const TILE_SLICES: usize = 4096;

/// The blocks of each stream that are searched in one call.
pub(crate) const BLOCKS: usize = 64;

/// The bytes that top-k sieves in one call.
pub(crate) const SIEVED: usize = 4096;

/// The bytes of a buffer for gathered or transposed elements: half of a small first-level cache.
pub(crate) const GATHERED: usize = 16 << 10;
