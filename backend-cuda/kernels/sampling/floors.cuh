// The tokens above a floor, and finding the floor of a top-k.
//
// A token's *rank* is its key above its inverted index, and each filter keeps the tokens from some rank up: its *floor*. A row is cut
// into *cells* of one or more pieces. The block knows the greatest key of each, and lists those that reach the floor, so a pass reads
// no others. Every thread of the block calls these functions.
#pragma once

#include "memory/prefix_sum.cuh"
#include "sampling/pieces.cuh"

// The `k`-th highest of the ranks from `low` to `high` that `visit` gives its argument, or some rank that at most `slack` more
// reach. If there are fewer, it is `low`. Each round counts them in a bin for each thread, and narrows the range to one bin.
template <class Visit> INLINE u64 kth_rank(u32 k, u32 slack, u64 low, u64 high, u32* bins, Visit visit) {
    __shared__ u32 found[3];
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

template <class Format> struct Floors {
    static constexpr u32 V = Pieces<Format>::V;
    // The low bits of a key that are 0 in every element. Ranks leave them out, so that no round is spent on them.
    static constexpr u32 SPARE_BITS = sizeof(typename Format::Bits) == 4 ? 0 : Format::INFINITY_BITS == 0x7c00 ? 13 : 16;

    const Params& p;
    const Settings& s;
    const Pieces<Format>& pieces;
    // In shared memory: a word for each thread, the greatest key of each cell, and the cells that are listed.
    u32 *const bins, *const maxima;
    u16* const listed;
    u32 listed_count = 0;

    INLINE Floors(const Params& p, const Settings& s, const Pieces<Format>& pieces)
        : p(p), s(s), pieces(pieces),
          bins(dynamic_shared->words), maxima(bins + blockDim.x), listed(reinterpret_cast<u16*>(maxima + s.cells)) {}

    INLINE u32 index_bits() const { return 32 - __clz(u32(p.len)); }
    INLINE u32 last_index() const { return (1 << index_bits()) - 1; }
    INLINE u64 rank(u32 key, u32 index) const { return u64(key >> SPARE_BITS) << index_bits() | last_index() - index; }
    INLINE u32 index_of(u64 rank) const { return ~u32(rank) & last_index(); }
    INLINE u32 key_at(u64 rank) const { return u32(rank >> index_bits()) << SPARE_BITS; }

    // The lowest rank of the elements that reach a key.
    INLINE u64 lowest_rank(u32 key) const { return rank(key + (1 << SPARE_BITS) - 1, last_index()); }

    // Lists the cells that may have a token from `floor` up, in any order.
    INLINE void list(u64 floor) {
        __shared__ u32 count;
        __syncthreads();
        if (threadIdx.x == 0) count = 0;
        __syncthreads();
#pragma unroll 1
        for (u32 cell = threadIdx.x; cell < s.cells; cell += blockDim.x) {
            if (rank(maxima[cell], 0) >= floor) listed[atomicAdd(&count, 1)] = cell;
        }
        __syncthreads();
        listed_count = count;
    }

    // The pieces of the listed cells.
    INLINE u32 listed_pieces() const { return listed_count << s.cell_shift; }
    INLINE u32 listed_piece(u32 n) const { return listed[n >> s.cell_shift] << s.cell_shift | n & (1 << s.cell_shift) - 1; }

    // Makes -∞ of the logits below a floor.
    INLINE void apply(u64 floor, OwnLogits<V>& own) const {
        const float edge = logit_of(key_at(floor));
        const i32 last = index_of(floor) - own.first;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) {
            if (!(own.at[n] > edge || own.at[n] == edge && own.index(n) - own.first <= last)) own.at[n] = minus_infinity();
        }
    }

    // Calls `visit(logit, index)` for each finite token of the listed cells that reaches `floor`.
    template <class Visit> INLINE void each(u64 floor, Visit visit) const {
#pragma unroll 1
        for (u32 n = threadIdx.x / PIECE_TEAM; n < listed_pieces(); n += blockDim.x / PIECE_TEAM) {
            bool saw_nan;
            auto own = pieces.load(listed_piece(n), saw_nan);
            apply(floor, own);
            if (own.greatest() == minus_infinity()) continue;
#pragma unroll
            for (u32 n = 0; n < OWN_LOGITS; ++n) {
                if (own.at[n] > minus_infinity()) visit(own.at[n], own.index(n));
            }
        }
    }

    // Raises `floor` to that of the best `k` tokens, of which the best has the key `top`.
    INLINE u64 top_k(u32 k, u64 floor, u32 top) {
        // The `k` cells with the greatest maxima have `k` tokens that reach the least of those.
        const u64 high = rank(top, 0);
        const u64 bound = k == 1 ? high : kth_rank(k, k / 4, floor, high, bins, [&](auto count) {
#pragma unroll 1
            for (u32 cell = threadIdx.x; cell < s.cells; cell += blockDim.x) count(rank(maxima[cell], least(cell, last_index())));
        });
        floor = bound & ~u64(last_index());
        list(floor);
        return kth_rank(k, 0, floor, high, bins, [&](auto count) {
            each(floor, [&](float logit, u32 index) { count(rank(key_of(logit), index)); });
        });
    }
};
