// What a block knows of its row. It is in shared memory, so that each stage of a draw has all the registers to itself.
//
// A token's *rank* is its key above its inverted index. A row is cut into *cells* of one or more pieces. The block
// notes the greatest key of each, and lists the cells that reach some rank, so that a later pass reads no others.
#pragma once

#include "sampling/pieces.cuh"
#include "sampling/rule.cuh"

struct Row {
    Logits logits;
    Rule rule;
    // The octaves for each unit of a logit, and their inverse. Floats are not trusted with them at an extreme
    // temperature.
    float octaves, per_octave;
    bool is_trusted;
    u32 index_bits, cells, cell_shift, listed_count;

    // The dynamic shared memory: a word for each thread, the greatest key of each cell, and the cells that are listed.
    INLINE u32* bins() const { return dynamic_shared->words; }
    INLINE u32* maxima() const { return bins() + blockDim.x; }
    INLINE u16* listed() const { return reinterpret_cast<u16*>(maxima() + cells); }

    // The pieces of the listed cells.
    INLINE u32 listed_pieces() const { return listed_count << cell_shift; }
    INLINE u32 listed_piece(u32 n) const { return listed()[n >> cell_shift] << cell_shift | n & (1 << cell_shift) - 1; }
};

__shared__ Row row;

// Fills in `row`. The block's first warp calls it.
INLINE void open_row(const Params& p, const Settings& s, u32 size) {
    Rule rule;
    rule.read(p, s, p.group());
    const Logits logits = Logits::of(p, p.group(), size);
    const bool is_trusted = rule.scale > 0x1p-16 && rule.scale < 0x1p64;
    const float octaves = is_trusted ? float(rule.scale) * 0x1p-24f : 1;
    const u32 index_bits = 32 - __clz(u32(p.len));
    if (threadIdx.x == 0)
        row = {logits, rule, octaves, fast_reciprocal(octaves), is_trusted, index_bits, s.cells, s.cell_shift};
}

template <class Format> struct Ranks {
    // The low bits of a key that are 0 in every element. Ranks leave them out, so that no round of a selection is spent
    // on them.
    static constexpr u32 SPARE_BITS = sizeof(typename Format::Bits) == 4 ? 0
                                      : Format::INFINITY_BITS == 0x7c00  ? 13
                                                                         : 16;

    static INLINE u32 last_index() { return (1 << row.index_bits) - 1; }
    static INLINE u64 of(u32 key, u32 index) { return u64(key >> SPARE_BITS) << row.index_bits | last_index() - index; }
    static INLINE u32 index_at(u64 rank) { return ~u32(rank) & last_index(); }
    static INLINE u32 key_at(u64 rank) { return u32(rank >> row.index_bits) << SPARE_BITS; }

    // The lowest rank of the elements that reach a key.
    static INLINE u64 lowest_of(u32 key) { return of(key + (1 << SPARE_BITS) - 1, last_index()); }

    // Makes -∞ of the logits below a rank.
    template <u32 V> static INLINE void drop_below(u64 rank, OwnLogits<V>& own) {
        const float edge = logit_of(key_at(rank));
        const i32 last = index_at(rank) - own.first;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) {
            if (!(own.at[n] > edge || own.at[n] == edge && own.index(n) - own.first <= last))
                own.at[n] = minus_infinity();
        }
    }
};

// Lists the cells that may have a token from the rank `floor` up, in any order. Every thread of the block calls it.
template <class Format> OUTLINE void list_cells(u64 floor) {
    __syncthreads();
    if (threadIdx.x == 0) row.listed_count = 0;
    __syncthreads();
#pragma unroll 1
    for (u32 cell = threadIdx.x; cell < row.cells; cell += blockDim.x) {
        if (Ranks<Format>::of(row.maxima()[cell], 0) >= floor) row.listed()[atomicAdd(&row.listed_count, 1)] = cell;
    }
    __syncthreads();
}

// Calls `visit(logit, index)` for each finite token of the listed cells from the rank `floor` up. The block's threads
// share them.
template <class Format, class Visit> INLINE void each_listed(u64 floor, Visit visit) {
#pragma unroll 1
    for (u32 n = threadIdx.x / PIECE_TEAM; n < row.listed_pieces(); n += blockDim.x / PIECE_TEAM) {
        bool saw_nan = false;
        auto own = Pieces<Format>{row.logits}.load(row.listed_piece(n), saw_nan);
        Ranks<Format>::drop_below(floor, own);
        for (u32 left = own.finite(); left; left &= left - 1)
            visit(own.logit(__ffs(left) - 1), own.index(__ffs(left) - 1));
    }
}
