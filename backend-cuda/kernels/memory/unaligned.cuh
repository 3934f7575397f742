// Loading 16-byte vectors from any address, and never from outside the input's span.
#pragma once

#include "params.cuh"

// A vector out of the two or three aligned 8-byte words that hold it.
template <class Bits> INLINE Vector read_unaligned(u64 address) {
    const u64 aligned = address & ~7ull;
    const uint2 a = read<uint2>(aligned), b = read<uint2>(aligned + 8),
                c = sizeof(Bits) < 8 ? read<uint2>(aligned + 16) : b;
    const u32 words[6] = {a.x, a.y, b.x, b.y, c.x, c.y};
    const bool skip = sizeof(Bits) < 8 && address & 4;
    Vector vector;
#pragma unroll
    for (u32 w = 0; w < 4; ++w) {
        const u32 low = skip ? words[w + 1] : words[w], high = skip ? words[w + 2] : words[w + 1];
        vector.words[w] = sizeof(Bits) < 4 ? __funnelshift_r(low, high, u32(address) * 8) : low;
    }
    return vector;
}

// Loads the vectors at `addresses`, which rise or fall.
template <class Bits, u32 N> INLINE void read_any(const Params& p, Vector (&vectors)[N], const u64 (&addresses)[N]) {
    const auto each = [&](auto read_one) {
#pragma unroll
        for (u32 n = 0; n < N; ++n) vectors[n] = read_one(addresses[n]);
    };
    if (addresses[0] - p.wide_start >= p.wide_len || addresses[N - 1] - p.wide_start >= p.wide_len) {
        each([&](u64 address) { return read_clipped(address, p.span_start, p.span_len); });
    } else if (p.has(ALIGNED)) {
        each([](u64 address) { return read_once(address); });
    } else {
        each([](u64 address) { return read_unaligned<Bits>(address); });
    }
}
