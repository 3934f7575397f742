// A block's pass over one part of one slice, in the order of the indices, a batch of vectors for each thread at a time.
#pragma once

#include "memory/mask.cuh"

// The elements of a vector that have their bit set in `lanes`. They are `stride` bytes apart.
template <class Bits> OUTLINE Vector read_lanes(u64 address, i64 stride, u32 lanes) {
    Vector vector{};
#pragma unroll
    for (u32 lane = 0; lane < LANES<Bits>; ++lane) {
        if (lanes >> lane & 1) vector.put(lane, read<Bits>(address + lane * stride));
    }
    return vector;
}

template <class Bits> struct Batch {
    Vector vectors[BATCH];
    // A bit for each lane that holds an element which is not excluded.
    u32 lanes[BATCH];
    i64 first;

    // That of lane 0 of a vector. Vector `n` of every thread comes before vector `n + 1` of any.
    INLINE i64 position(u32 n) const { return first + n * blockDim.x * LANES<Bits>; }
};

// Calls `visit` with each `Batch`. Every thread of the block calls it as often.
//
// Parts are counted from the multiple of 16 bytes at or before the slice, so that a vector is one load.
template <class Bits, class Visit> INLINE void for_each_batch(const Params& p, u64 slice, u32 part, Visit visit) {
    constexpr i32 V = LANES<Bits>;
    constexpr u32 ALL = (1 << V) - 1;
    const i64 stride = p.input.along.stride;
    const bool contiguous = stride == sizeof(Bits);
    const u64 input = p.address(p.input, slice), mask = p.mask.address ? p.address(p.mask, slice) : 0;
    const i64 start = part * p.part_len - (contiguous ? input % 16 / sizeof(Bits) : 0);
    const i32 len = least<i64>(most<i64>(p.limit(slice) - start, 0), p.part_len), apart = blockDim.x * V;
#pragma unroll 1
    for (i32 done = 0; done < len; done += BATCH * apart) {
        const i32 own = done + threadIdx.x * V;
        Batch<Bits> batch{{}, {}, start + own};
        const u64 address = input + batch.first * stride;
#pragma unroll
        for (u32 n = 0; n < BATCH; ++n) {
            batch.lanes[n] = ALL >> V - least(most<i32>(len - own - n * apart, 0), V);
            if (n == 0 && batch.first < 0) batch.lanes[n] &= ALL << -batch.first;
            if (contiguous && batch.lanes[n] == ALL) batch.vectors[n] = read<Vector>(address + n * blockDim.x * 16);
        }
#pragma unroll
        for (u32 n = 0; n < BATCH; ++n) {
            if (batch.lanes[n] && !(contiguous && batch.lanes[n] == ALL)) {
                batch.vectors[n] = read_lanes<Bits>(address + n * apart * stride, stride, batch.lanes[n]);
            }
            if (mask) batch.lanes[n] = kept_lanes(p.dims, p.mask.along, p.has(BIT_MASK), mask, batch.position(n), batch.lanes[n]);
        }
        visit(batch);
    }
}
