// General strides: any walk, any mask, and positions in any order, loaded element by element.
#pragma once

#include "mask.cuh"
#include "operator.cuh"
#include "traversals/tile.cuh"

OUTLINE u64 remainder(u64 a, u64 b) { return a % b; }

// Follows a walk in equal strides, and divides only on leaving the innermost loop.
struct Cursor {
    i64 offset = 0;
    i64 left = 0;  // steps until the innermost loop ends

    INLINE i64 seek(const Params& p, const Walk& walk, u64 step, u32 distance) {
        if (walk.linear()) return step * walk.stride;
        const Dim& inner = p.dims[walk.first_dim];
        left -= distance;
        offset += distance * inner.stride;
        if (left <= 0) {
            offset = p.offset(walk, step);
            left = inner.len - remainder(step, inner.len);
        }
        return offset;
    }
};

template <class Op> INLINE void general(const Params& p) {
    using Bits = typename Op::Bits;
    __shared__ Tile<Op, 1> tile;
    const Op op(p);
    Ticket<Op> ticket{p};
    const u32 part = ticket.part();
    const u32 columns = TILE_THREADS >> p.team_shift();
    const u32 member = p.has(LANES_ALONG) ? threadIdx.x & p.team - 1 : threadIdx.x / columns;
    const u32 column = p.has(LANES_ALONG) ? threadIdx.x >> p.team_shift() : threadIdx.x & columns - 1;
    const auto slice_of = [&](u32 column) {
        const u64 slice = u64(p.tile()) * columns + column;
        return slice < p.slices ? slice : NO_SLICE;
    };

    auto acc = op.identity();
    if (const u64 slice = slice_of(column); slice != NO_SLICE) {
        const u64 start = p.address(p.input, slice), top = part * p.part_len, end = least(top + p.part_len, p.len);
        const u64 limit = Op::INDEXED ? p.limit(slice) : p.len;
        const u64 mask = Op::INDEXED && p.mask.address ? p.address(p.mask, slice) : 0;
        Cursor input, indices, bools;
#pragma unroll 1
        for (u64 first = top + member; first < end; first += BATCH * p.team) {
            // The loads go first, so that they are in flight together.
            Bits elements[BATCH] = {};
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                const u64 position = first + n * p.team;
                if (position < end) elements[n] = read<Bits>(start + input.seek(p, p.input.along, position, p.team));
            }
#pragma unroll 1
            for (u64 position = first; position < least<u64>(end, first + BATCH * p.team); position += p.team) {
                u64 index = position;
                if (Op::INDEXED && p.has(PERMUTED))
                    index = p.first_index + indices.seek(p, p.indices, position, p.team);
                bool kept = !Op::INDEXED || index < limit;
                if (mask && p.has(BIT_MASK)) kept &= is_kept(p, mask, index);
                else if (mask) kept &= read<u8>(mask + bools.seek(p, p.mask.along, position, p.team)) != 0;
                if (kept) acc = op.merge(acc, single(op, Vector::of(elements[0]), index));
#pragma unroll
                for (u32 n = 1; n < BATCH; ++n) elements[n - 1] = elements[n];
            }
        }
    }
    tile[member * columns + column] = acc;
    tile.finish(p, op, ticket.number(), p.team, columns, slice_of);
}
