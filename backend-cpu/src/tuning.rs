//! Tuning numbers.

/// Places that a kernel reads from at once.
pub(crate) const STREAMS: usize = 4;

/// Rows that the column kernel reads at once.
pub(crate) const BAND: usize = 8;

/// The width of a tile of columns, in vectors.
pub(crate) const TILE_WIDTH: usize = 16 << 10;
pub(crate) const NARROWEST_TILE: usize = 4 << 10;
pub(crate) const JOBS_PER_THREAD: usize = 4;
pub(crate) const SPIN: std::time::Duration = std::time::Duration::from_micros(100);

/// The most slices in a tile.
pub(crate) const TILE_SLICES: usize = 4096;

/// The bytes of a tile of rows.
pub(crate) const TILE_BYTES: usize = 512 << 10;

/// The bytes of a block.
pub(crate) const BLOCK: usize = 4096;

/// The blocks that are searched in one call.
pub(crate) const BLOCKS: usize = 64;

/// The bytes of a buffer for gathered or transposed elements.
pub(crate) const SCRATCH: usize = 16 << 10;

/// The bytes that are transposed at a time.
pub(crate) const TRANSPOSED: usize = 4 << 10;

/// Rows of fewer vectors are transposed.
pub(crate) const SHORT_BYTES: usize = 128;

/// Runs of fewer bytes are gathered.
pub(crate) const RUN_BYTES: usize = 256;

/// Strided slices up to this length are gathered as columns.
pub(crate) const GATHER_ACROSS_UP_TO: usize = 32;

/// Work of fewer bytes stays on the caller's thread.
pub(crate) const THREADS_FROM: usize = 1 << 20;

/// The least work for a thread.
pub(crate) const BYTES_PER_THREAD: usize = 256 << 10;

/// Shares of the work that is left.
pub(crate) const SHARES_PER_THREAD: usize = 2;

/// Jobs that a few long slices are cut into.
pub(crate) const JOBS: usize = 64;

/// The least work of a part.
pub(crate) const PART_BYTES: usize = 128 << 10;

/// The fewest positions of a part.
pub(crate) const PART_POSITIONS: usize = 512;

/// The bytes of a piece of top-k.
pub(crate) const TOPK_PIECE: usize = 128 << 10;

/// The size of a huge page.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Buffers from this size up ask for huge pages.
pub(crate) const HUGE_FROM: usize = 4 << 20;
