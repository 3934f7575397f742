// A row of logits as *pieces* of 128. A team of 8 threads reads a piece, in whole cache lines.
#pragma once

#include "memory/mask.cuh"
#include "operators/formats.cuh"

// Mirrored in src/choose/sample.rs.
constexpr u32 PIECE = 128, PIECE_TEAM = 8;
constexpr u32 OWN_LOGITS = PIECE / PIECE_TEAM;

INLINE float minus_infinity() { return bit_cast<float>(0xff800000u); }

// An unsigned integer that has a number's place in the order. Both zeros have the same.
INLINE u32 key_of(float logit) {
    const u32 bits = bit_cast<u32>(logit);
    return i32(bits) < 0 ? -bits : bits | SIGN<u32>;
}

INLINE float logit_of(u32 key) { return bit_cast<float>(i32(key) < 0 ? key ^ SIGN<u32> : -key); }

// One thread's logits of a piece. One that is excluded or NaN is -∞ here.
template <u32 V> struct OwnLogits {
    float at[OWN_LOGITS];
    // The index of the first. It is negative before the row.
    i32 first;

    INLINE i32 index(u32 n) const { return first + i32(n / V * V * PIECE_TEAM + n % V); }

    INLINE float greatest() const {
        float greatest = at[0];
#pragma unroll
        for (u32 n = 1; n < OWN_LOGITS; ++n) greatest = fmaxf(greatest, at[n]);
        return greatest;
    }
};

// Pieces are counted from the multiple of 16 bytes at or before the row, so that a vector is one load.
template <class Format> struct Pieces {
    using Bits = typename Format::Bits;
    static constexpr u32 V = LANES<Bits>, VECTORS = OWN_LOGITS / V, ALL = (1 << V) - 1;

    const Params& p;
    const u64 address, mask;
    const i32 len, skew;

    INLINE Pieces(const Params& p, u64 row)
        : p(p),
          address(p.address(p.input, row)),
          mask(p.mask.address ? p.address(p.mask, row) : 0),
          len(p.limit(row)),
          skew(contiguous() ? address % 16 / sizeof(Bits) : 0) {}

    INLINE bool contiguous() const { return p.input.along.stride == sizeof(Bits); }
    INLINE u32 count() const { return (len + skew + PIECE - 1) / PIECE; }
    INLINE Bits element(i32 index) const { return read<Bits>(address + index * p.input.along.stride); }

    INLINE void prefetch(u32 piece) const {
        const i32 index = piece * PIECE + threadIdx.x % PIECE_TEAM * OWN_LOGITS;
        if (contiguous() && index < len) asm volatile("prefetch.global.L2 [%0];" : : "l"(address + index * sizeof(Bits)));
    }

    // It sets `saw_nan` if one of those that are not excluded is NaN.
    INLINE OwnLogits<V> load(u32 piece, bool& saw_nan) const {
        OwnLogits<V> own;
        own.first = piece * PIECE + threadIdx.x % PIECE_TEAM * V - skew;
        Vector vectors[VECTORS];
        const bool whole = contiguous() && own.first >= 0 && own.index(OWN_LOGITS - 1) < len;
#pragma unroll
        for (u32 n = 0; n < VECTORS; ++n) {
            const u64 from = address + i64(own.index(n * V)) * sizeof(Bits);
            if (whole) vectors[n] = read<Vector>(from);
        }
        if (!whole) {
#pragma unroll
            for (u32 n = 0; n < VECTORS; ++n) vectors[n] = read_within(address, p.input.along.stride, own.index(n * V), len);
        }
        u32 kept = ~0u;
        if (mask) {
            kept = 0;
#pragma unroll
            for (u32 n = 0; n < VECTORS; ++n) kept |= unmasked(own.index(n * V), whole) << n * V;
        }
        // A sum is NaN if any term is, and seldom otherwise.
        float sum = 0;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) sum += own.at[n] = Format::decode(vectors[n / V].template get<Bits>(n % V));
        if (!mask && sum == sum) return own;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) {
            const bool counts = kept >> n & 1, is_nan = own.at[n] != own.at[n];
            saw_nan |= counts && is_nan;
            if (!counts || is_nan) own.at[n] = minus_infinity();
        }
        return own;
    }

  private:
    // The vector from the index `first` on, with -∞ outside the row.
    static OUTLINE Vector read_within(u64 address, i64 stride, i32 first, u32 len) {
        Vector vector{};
#pragma unroll
        for (u32 lane = 0; lane < V; ++lane) {
            const i32 index = first + lane;
            vector.put(lane, u32(index) < len ? read<Bits>(address + index * stride) : Bits(Format::INFINITY_BITS | SIGN<Bits>));
        }
        return vector;
    }

    // A bit for each lane of the vector from the index `first` on that the mask keeps.
    INLINE u32 unmasked(i32 first, bool whole) const {
        if (whole && p.has(BIT_MASK)) {
            const auto word = [&](u32 index) { return read<u32>(mask + index / 32 * p.mask.along.stride); };
            return __funnelshift_r(word(first), skew ? word(first + V - 1) : 0, first) & ALL;
        }
        const u32 inside = ALL >> V - least<i32>(most(len - first, 0), V) & ALL << most(-first, 0);
        return kept_lanes(p.dims, p.mask.along, p.has(BIT_MASK), mask, first, inside);
    }
};
