// Reading the mask of a slice, which starts at the address `mask`.
#pragma once

#include "params.cuh"

// Whether the element at `position` is kept, where positions are indices.
INLINE bool is_kept(const Params& p, u64 mask, u64 position) {
    if (p.has(BIT_MASK)) return read<u32>(mask + position / 32 * p.mask.along.stride) >> position % 32 & 1;
    return read<u8>(mask + p.offset(p.mask.along, position)) != 0;
}

// Those of some `lanes` that a mask keeps, where lane 0 is at the position `first`.
OUTLINE u32 kept_lanes(const Dim* dims, Walk along, bool bits, u64 mask, i64 first, u32 lanes) {
#pragma unroll 1
    for (u32 left = lanes; left; left &= left - 1) {
        const u32 lane = __ffs(left) - 1;
        const u64 position = first + lane;
        const bool kept = bits ? read<u32>(mask + position / 32 * along.stride) >> position % 32 & 1
                               : read<u8>(mask + (along.linear() ? position * along.stride : nested_offset(dims, along, position)));
        lanes ^= u32(!kept) << lane;
    }
    return lanes;
}

// The bools of `count` vectors, `pitch` positions apart from `first` on, as 16 bits for each vector.
template <u32 V> OUTLINE u64 pack_bools(const Dim* dims, Walk along, u64 mask, u64 first, u32 pitch, u32 count) {
    u64 kept = 0;
    if (V >= 4 && along.linear() && along.stride == 1 && (mask + first) % 4 == 0) {
#pragma unroll
        for (u32 n = 0; n < BATCH; ++n) {
#pragma unroll
            for (u32 lane = 0; lane + 4 <= V; lane += 4) {
                const u32 bools = read<u32>(mask + first + least(n, count - 1) * pitch + lane);
                kept |= u64(nonzero_bytes(bools) * 0x204081 >> 28) << 16 * n + lane;
            }
        }
    } else {
#pragma unroll 1
        for (u32 n = 0; n < count * V; ++n) {
            const u64 position = first + n / V * pitch + n % V;
            const i64 offset = along.linear() ? position * along.stride : nested_offset(dims, along, position);
            kept |= u64(read<u8>(mask + offset) != 0) << n / V * 16 + n % V;
        }
    }
    return kept;
}

// One thread's way through a mask, a batch of vectors at a time. The vectors are `pitch` positions apart, which is
// a multiple of 32 if there is more than one.
template <u32 V> struct MaskCursor {
    const Params& p;
    const u32 pitch;
    const bool bits, bools;
    u64 word;       // of a bit mask: holds the next vector's first bit
    const u32 bit;  // which bit that is

    INLINE MaskCursor(const Params& p, u64 mask, u64 first, u32 pitch)
        : p(p),
          pitch(pitch),
          bits(mask && p.has(BIT_MASK)),
          bools(mask && !p.has(BIT_MASK)),
          word(mask + first / 32 * p.mask.along.stride),
          bit(bits ? first % 32 : 0) {}

    // Gives each of `count` vectors a bit for each lane that is kept, and calls `load_vectors`. That comes after
    // the call for bools, which would spill the vectors, and before the words, so that both are in flight together.
    template <class Load> INLINE void next(u32 (&kept)[BATCH], u64 mask, u64 first, u32 count, Load load_vectors) {
        const u64 packed = bools ? pack_bools<V>(p.dims, p.mask.along, mask, first, pitch, count) : ~0ull;
        load_vectors();
        u32 high[BATCH] = {};
#pragma unroll
        for (u32 n = 0; n < BATCH; ++n, word += pitch / 32 * p.mask.along.stride) {
            kept[n] = n < count ? packed >> 16 * n : 0;
            if (bits && n < count) kept[n] = read<u32>(word);
            if (bit + V > 32 && n < count) high[n] = read<u32>(word + p.mask.along.stride);
        }
#pragma unroll
        for (u32 n = 0; n < BATCH; ++n) kept[n] = __funnelshift_r(kept[n], high[n], bit) & (1 << V) - 1;
    }
};
