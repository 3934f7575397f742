// Copying a dense run of the input to shared memory in 16-byte loads, for threads to read element by element.
#pragma once

#include "params.cuh"

// With GAPS, a spare word after every 32 keeps rows whose length is a power of two on different banks.
template <class Bits, bool GAPS> struct Stage {
    static constexpr u32 SPARE = !GAPS ? 0 : sizeof(Bits) == 8 ? 8 : 4;

    u32 skew;  // the run's first byte, counted from the aligned address before it

    static INLINE char* place(u32 byte) { return reinterpret_cast<char*>(dynamic_shared) + byte + byte / 128 * SPARE; }

    // Every thread of the block calls this.
    INLINE Stage(u64 start, u32 bytes, u32 threads) : skew(start % 16) {
        const u64 base = start - skew;
        const u32 end = skew + bytes, body_start = least(skew + 15 & ~15u, end),
                  body_end = most(end & ~15u, body_start);
        const u32 pitch = threads * 16;
#pragma unroll 1
        for (u32 first = body_start + threadIdx.x * 16; first < body_end; first += BATCH * pitch) {
            Vector batch[BATCH] = {};
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                if (first + n * pitch < body_end) batch[n] = read<Vector>(base + first + n * pitch);
            }
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                if (first + n * pitch >= body_end) break;
                using Stored = typename Choose<GAPS, Words<Vector>, Vector>::Type;
                *reinterpret_cast<Stored*>(place(first + n * pitch)) = bit_cast<Stored>(batch[n]);
            }
        }
        u32 byte = skew + threadIdx.x * sizeof(Bits);
        if (byte >= body_start) byte += body_end - body_start;
        if (byte < end) *reinterpret_cast<Bits*>(place(byte)) = read<Bits>(base + byte);
        __syncthreads();
    }

    // The element at a byte that counts from the same address as `skew`.
    static INLINE Vector at(u32 byte) { return Vector::of(*reinterpret_cast<const Bits*>(place(byte))); }

    // The aligned word that holds a byte.
    static INLINE u32 word(u32 byte) { return *reinterpret_cast<const u32*>(place(byte & ~3u)); }
};
