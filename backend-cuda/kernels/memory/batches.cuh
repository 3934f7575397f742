// One part of one slice, which a block reads in the order of the indices, a batch of vectors for each thread at a time.
#pragma once

#include "memory/mask.cuh"

// Vector `n` of every thread comes before vector `n + 1` of any.
struct Batch {
    Vector vectors[BATCH];
    // For each vector, 16 bits: one for each lane that holds an element which is not excluded.
    u64 all_lanes;

    INLINE u32 lanes(u32 n) const { return u16(all_lanes >> 16 * n); }
};

// A batch that is read element by element. Lanes are `stride` bytes apart.
template <class Bits> OUTLINE Batch read_lanes(u64 address, i64 stride, u64 all_lanes) {
    Batch batch{{}, all_lanes};
#pragma unroll
    for (u32 n = 0; n < BATCH; ++n, address += (blockDim.x - 1) * LANES<Bits> * stride) {
#pragma unroll
        for (u32 lane = 0; lane < LANES<Bits>; ++lane, address += stride) {
            batch.vectors[n].put(lane, batch.lanes(n) >> lane & 1 ? read<Bits>(address) : Bits());
        }
    }
    return batch;
}

// Parts are counted from the multiple of 16 bytes at or before the slice, so that a vector is one load.
template <class Bits> struct Batches {
    static constexpr i32 V = LANES<Bits>;

    const Params& p;
    u64 address, mask;
    // The position at `address`, which is negative before the slice, and the positions from there on.
    i64 start;
    i32 len;

    INLINE Batches(const Params& p, u64 slice, u32 part) : p(p), address(p.address(p.input, slice)) {
        mask = p.mask.address ? p.address(p.mask, slice) : 0;
        start = part * p.part_len - (contiguous() ? address % 16 / sizeof(Bits) : 0);
        address += start * p.input.along.stride;
        len = least<i64>(most<i64>(p.limit(slice) - start, 0), p.part_len);
    }

    INLINE bool contiguous() const { return p.input.along.stride == sizeof(Bits); }

    // The elements of all threads' batches together.
    static INLINE i32 size() { return BATCH * V * blockDim.x; }

    // This thread's batch after `done` elements.
    INLINE Batch load(i32 done) const {
        constexpr u32 ALL = (1 << V) - 1;
        const i32 own = done + opaque(threadIdx.x) * V, apart = opaque(blockDim.x) * V;
        Batch batch{{}, ALL * 0x0001000100010001ull};
        bool whole = contiguous();
        if (mask || own + (BATCH - 1) * apart + V > len || own == 0) {
            batch.all_lanes = 0;
#pragma unroll 1
            for (u32 n = 0; n < BATCH && own + n * apart < len; ++n) {
                const i64 position = start + own + n * apart;
                u32 lanes = ALL >> V - least<i32>(len - own - n * apart, V) & ALL << (position < 0 ? -i32(position) : 0);
                whole &= lanes == ALL;
                if (mask) lanes = kept_lanes(p.dims, p.mask.along, p.has(BIT_MASK), mask, position, lanes);
                batch.all_lanes |= u64(lanes) << 16 * n;
            }
        }
        if (!whole) return read_lanes<Bits>(address + own * p.input.along.stride, p.input.along.stride, batch.all_lanes);
#pragma unroll
        for (u32 n = 0; n < BATCH; ++n) {
            if (batch.lanes(n)) batch.vectors[n] = read<Vector>(address + u64(own + n * apart) * sizeof(Bits));
        }
        // The next batch sets out for L2 while the block works on this one.
        if (const i32 ahead = done + size() + threadIdx.x * BATCH * V; ahead < len) {
            asm volatile("prefetch.global.L2 [%0];" : : "l"(address + u64(ahead) * sizeof(Bits)));
        }
        return batch;
    }
};
