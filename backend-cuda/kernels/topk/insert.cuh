// Top-k for a small k and short slices: one thread keeps each slice's best elements sorted in registers.
#pragma once

#include "memory/mask.cuh"
#include "operators/operator.cuh"
#include "memory/stage.cuh"
#include "topk/winners.cuh"

constexpr u32 INSERT_THREADS = 128;
constexpr u32 INSERT_PLACES = 8;
// The elements of a column that a thread has in flight.
constexpr u32 INSERT_LOADS = 8;

template <class Op> INLINE void topk_insert(const Params& p, const Lists& l) {
    using Bits = typename Op::Bits;
    using Partial = typename Op::Partial;
    const Op op(p);
    const u64 first = u64(blockIdx.x) * INSERT_THREADS;
    const u32 count = least<u64>(INSERT_THREADS, p.slices - first), own = least(threadIdx.x, count - 1);
    const u32 len = p.limit(first + own);

    Partial best[INSERT_PLACES] = {};
    const auto insert = [&](Partial carried) {
#pragma unroll
        for (Partial& place : best) {
            const Partial better = most(place, carried);
            carried = least(carried, place);
            place = better;
        }
    };
    if (p.has(FLAT)) {
        const u32 slice_bytes = u32(p.len) * sizeof(Bits);
        const Stage<Bits, true> stage(p.input.address + first * slice_bytes, count * slice_bytes, INSERT_THREADS);
        const u32 start = stage.skew + own * slice_bytes;
#pragma unroll 4
        for (u32 index = 0; index < len; ++index) insert(op.lift(stage.at(start + index * sizeof(Bits)), 0, index));
    } else {
        const u64 start = p.address(p.input, first + own), mask = p.mask.address ? p.address(p.mask, first + own) : 0;
#pragma unroll 1
        for (u32 index = 0; index < len; index += INSERT_LOADS) {
            Bits elements[INSERT_LOADS];
#pragma unroll
            for (u32 n = 0; n < INSERT_LOADS; ++n) elements[n] = read<Bits>(start + least(index + n, len - 1) * p.input.along.stride);
            u32 kept = (1 << least(len - index, INSERT_LOADS)) - 1;
            if (mask) kept = kept_lanes(p.dims, p.mask.along, p.has(BIT_MASK), mask, index, kept);
#pragma unroll
            for (u32 n = 0; n < INSERT_LOADS; ++n) {
                const Partial partial = op.lift(Vector::of(elements[n]), 0, index + n);
                if (kept >> n & 1 && best[INSERT_PLACES - 1] < partial) insert(partial);
            }
        }
    }

    // Through shared memory, so that a team of neighbouring threads writes neighbouring places.
    __shared__ Partial places[INSERT_THREADS][INSERT_PLACES + 1];
#pragma unroll
    for (u32 place = 0; place < INSERT_PLACES; ++place) places[threadIdx.x][place] = best[place];
    __syncthreads();
    const u32 shift = p.team_shift(), member = threadIdx.x & p.team - 1;
#pragma unroll 1
    for (u32 slice = threadIdx.x >> shift; slice < count; slice += INSERT_THREADS >> shift) {
        const auto position_of = [&](u32 place) { return op.ordinal(places[slice][place]); };
        const Winners<Op> winners(op, l, first + slice);
#pragma unroll 1
        for (u32 place = member; place < u32(l.k); place += p.team) {
            winners.put(p.has(UNSORTED) ? place_by_position(place, position_of(place), l.k, position_of) : place, position_of(place));
        }
    }
}
