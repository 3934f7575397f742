// Top-k for any k, by a bitonic sort in the workspace with one launch for each step.
//
// Each slice has `width` entries there. A longer slice is taken in pieces: its best entries so far stay at the
// front, and the next elements fill the rest.
#pragma once

#include "memory/mask.cuh"
#include "operators/operator.cuh"
#include "topk/pool.cuh"

// Mirrored in src/params.rs.
enum SortStep : u32 { FILL, ORDER, EMIT };

template <class Op> INLINE void topk_sort(const Params& p) {
    using Entry = typename Op::Accumulator;
    const Op op(p);
    const u64 pairs = p.width / 2, thread = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    const u64 slice = thread / pairs, pair = thread % pairs;
    if (slice >= p.slices) return;
    Entry* const entries = reinterpret_cast<Entry*>(p.workspace) + slice * p.width;

    if (p.op == ORDER) return order_pair<Entry, u64>(entries, pair, p.run, p.distance);

    // `part_len` entries are kept from the earlier pieces, or written out. A piece starts at `first_index`.
#pragma unroll 1
    for (u64 place = pair; place < p.width; place += pairs) {
        if (p.op == EMIT && place < p.part_len) op.finish_place(slice, place, entries[place]);
        if (p.op == EMIT || place < p.part_len) continue;

        const u64 index = p.first_index + place - p.part_len;
        bool kept = index < p.limit(slice);
        if (kept && p.mask.address) kept = is_kept(p, p.address(p.mask, slice), index);
        Entry entry{};
        if (kept) {
            const auto element = read<typename Op::Bits>(p.address(p.input, slice) + index * p.input.along.stride);
            entry = single(op, Vector::of(element), index);
        }
        entries[place] = entry;
    }
}
