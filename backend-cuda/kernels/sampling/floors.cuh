// Min-p and top-k. Each keeps the tokens from some rank up: its *floor*. Every thread of the block calls these
// functions.
#pragma once

#include "memory/prefix_sum.cuh"
#include "sampling/row.cuh"

// The `k`-th highest of the ranks from `low` to `high` that `visit` passes to its callback, or some rank that at most
// `slack` more reach. If there are fewer, it is `low`. Each round counts them in a bin for each thread, and narrows the
// range to one bin.
template <class Visit> INLINE u64 kth_rank(u32 k, u32 slack, u64 low, u64 high, Visit visit) {
    __shared__ u32 found[3];
    u32* const bins = row.bins();
#pragma unroll 1
    while (low < high) {
        const u32 shift = most(64 - __clzll(high - low) - (31 - __clz(blockDim.x)), 0);
        bins[threadIdx.x] = 0;
        __syncthreads();
        visit([&](u64 rank) {
            if (rank >= low && rank <= high) atomicAdd(&bins[high - rank >> shift], 1);
        });
        __syncthreads();
        const u32 count = bins[threadIdx.x];
        u32 above[] = {count}, all[1];
        scan_block(above, all);
        if (all[0] <= k + slack) break;
        if (above[0] < k && k <= above[0] + count) found[0] = threadIdx.x, found[1] = k - above[0], found[2] = count;
        __syncthreads();
        high -= u64(found[0]) << shift, k = found[1];
        low = high - least(high - low, (1ull << shift) - 1);
        if (found[2] <= k + slack) break;
    }
    return low;
}

// The lowest key of a finite logit whose gap to `greatest` is at most `widest`. Each round, the lanes of a warp try 32
// keys.
OUTLINE u32 lowest_key(double scale, float greatest, i32 widest) {
    const u32 top = key_of(greatest), span = top - key_of(-0x1.fffffep127f);
    u32 depth = 0;
#pragma unroll 1
    for (i32 shift = 30; shift >= 0; shift -= 5) {
        const u64 tried = depth + (u64(threadIdx.x % 32) << shift);
        const bool is_within = tried <= span && gap_between(scale, greatest, logit_of(top - tried)) <= widest;
        depth += __popc(__ballot_sync(~0u, is_within)) - 1 << shift;
    }
    return top - depth;
}

// The floor of min-p. Without one, it is a rank below which no token has any chance.
template <class Format> INLINE u64 min_p_floor(float greatest) {
    const Rule& rule = row.rule;
    if (rule.min_p) return Ranks<Format>::lowest_of(lowest_key(rule.scale, greatest, minus_log2(rule.min_p) >> 32));
    const float lowest = -0x1.fffffep127f;
    return Ranks<Format>::lowest_of(
        key_of(row.is_trusted ? fmaxf(__fmaf_rd(-64, row.per_octave, greatest), lowest) : lowest));
}

// Raises `floor` to that of top-k, and lists the cells that reach it, or a few more.
template <class Format> INLINE u64 top_k_floor(u64 floor, float greatest) {
    using Rank = Ranks<Format>;
    // The `k` cells with the greatest maxima have `k` tokens that reach the least of those.
    const u32 k = row.rule.top_k;
    const u64 high = Rank::of(key_of(greatest), 0);
    const u64 bound = k == 1 ? high : kth_rank(k, k / 4, floor, high, [&](auto count) {
#pragma unroll 1
        for (u32 cell = threadIdx.x; cell < row.cells; cell += blockDim.x) {
            count(Rank::of(row.maxima()[cell], least(cell, Rank::last_index())));
        }
    });
    floor = bound & ~u64(Rank::last_index());
    list_cells<Format>(floor);
    return kth_rank(k, 0, floor, high, [&](auto count) {
        each_listed<Format>(floor, [&](float logit, u32 index) { count(Rank::of(key_of(logit), index)); });
    });
}
