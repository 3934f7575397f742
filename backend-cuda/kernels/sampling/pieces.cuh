// A row of logits as *pieces* of 128. A team of 8 threads reads a piece, 128 neighbouring bytes at a time.
#pragma once

#include "memory/mask.cuh"
#include "operators/formats.cuh"

// Mirrored in src/choose/sample.rs.
constexpr u32 PIECE = 128, PIECE_TEAM = 8;
constexpr u32 OWN_LOGITS = PIECE / PIECE_TEAM;

// A piece that is past the end of any row.
constexpr u32 NO_PIECE = (1 << 30) / PIECE;

INLINE float minus_infinity() { return bit_cast<float>(0xff800000u); }

// An unsigned integer that has a number's place in the order. Both zeros have the same.
INLINE u32 key_of(float logit) {
    const u32 bits = bit_cast<u32>(logit);
    return i32(bits) < 0 ? -bits : bits | SIGN<u32>;
}

INLINE float logit_of(u32 key) { return bit_cast<float>(i32(key) < 0 ? key ^ SIGN<u32> : -key); }

// A load whose line is not kept in L1. H200, `sample-256`: 44.2 µs, and 46.9 with `read`.
INLINE Vector read_past_l1(u64 address) {
    Vector v;
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.words[0]), "=r"(v.words[1]), "=r"(v.words[2]), "=r"(v.words[3])
                 : "l"(address));
    return v;
}

// One thread's logits of a piece. One that is excluded or NaN is -∞ here.
template <u32 V> struct OwnLogits {
    float at[OWN_LOGITS];
    // The index of the first. It is negative before the row.
    i32 first;

    INLINE i32 index(u32 n) const { return first + i32(n / V * V * PIECE_TEAM + n % V); }

    // `at[n]`, for an `n` that is not a constant. An index would move the array from registers to memory.
    INLINE float logit(u32 n) const {
        float logit = at[0];
#pragma unroll
        for (u32 other = 1; other < OWN_LOGITS; ++other) logit = n == other ? at[other] : logit;
        return logit;
    }

    // A bit for each that is above -∞.
    INLINE u32 finite() const {
        u32 bits = 0;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) bits |= u32(at[n] > minus_infinity()) << n;
        return bits;
    }

    INLINE float greatest() const {
        float greatest = at[0];
#pragma unroll
        for (u32 n = 1; n < OWN_LOGITS; ++n) greatest = fmaxf(greatest, at[n]);
        return greatest;
    }
};

// Where a row's logits are, and which of them count.
struct Logits {
    u64 address, mask;
    i64 stride;
    const Dim* dims;
    Walk mask_along;
    // What its length leaves of the row, and the elements of the first piece that come before it.
    i32 len, skew;
    bool has_bit_mask, ignores_nans;

    // Pieces are counted from the multiple of 16 bytes at or before the row, so that a vector is one load.
    static INLINE Logits of(const Params& p, u64 row, u32 size) {
        const u64 address = p.address(p.input, row), mask = p.mask.address ? p.address(p.mask, row) : 0;
        const i64 stride = p.input.along.stride;
        const i32 len = p.limit(row), skew = stride == size ? address % 16 / size : 0;
        return {address, mask, stride, p.dims, p.mask.along, len, skew, p.has(BIT_MASK), p.has(IGNORE_NAN)};
    }

    INLINE u32 pieces() const { return (len + skew + PIECE - 1) / PIECE; }
};

// The reader of a row's pieces.
template <class Format> struct Pieces {
    using Bits = typename Format::Bits;
    static constexpr u32 V = LANES<Bits>, VECTORS = OWN_LOGITS / V, ALL = (1 << V) - 1;

    const Logits& row;

    INLINE bool contiguous() const { return row.stride == sizeof(Bits); }
    INLINE Bits element(i32 index) const { return read<Bits>(row.address + index * row.stride); }

    // It sets `saw_nan` if one of those that are not excluded is NaN. A pass that is STREAMING leaves L1 to other data.
    template <bool STREAMING = false> INLINE OwnLogits<V> load(u32 piece, bool& saw_nan) const {
        OwnLogits<V> own;
        own.first = piece * PIECE + threadIdx.x % PIECE_TEAM * V - row.skew;
        const bool whole = contiguous() && own.first >= 0 && own.index(OWN_LOGITS - 1) < row.len;
        u32 kept = row.mask ? 0 : ~0u;
#pragma unroll 1
        for (u32 n = 0; row.mask && n < OWN_LOGITS; n += V) kept |= unmasked(own.index(n), whole) << n;
        Vector vectors[VECTORS];
        if (whole) {
            const u64 from = row.address + u64(u32(own.first)) * sizeof(Bits);
#pragma unroll
            for (u32 n = 0; n < VECTORS; ++n) {
                const u64 address = from + n * PIECE_TEAM * sizeof(Vector);
                vectors[n] = STREAMING ? read_past_l1(address) : read<Vector>(address);
            }
        } else {
            read_within(own.first, vectors);
        }
        // A sum is NaN if any term is, and seldom otherwise.
        float sum = 0;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n)
            sum += own.at[n] = Format::decode(vectors[n / V].template get<Bits>(n % V));
        if (!row.mask && sum == sum) return own;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) {
            const bool counts = kept >> n & 1, is_nan = own.at[n] != own.at[n];
            saw_nan |= counts && is_nan;
            if (!counts || is_nan) own.at[n] = minus_infinity();
        }
        return own;
    }

  private:
    // A thread's vectors from the index `first` on, with -∞ outside the row.
    INLINE void read_within(i32 first, Vector (&vectors)[VECTORS]) const {
        constexpr u32 OUTSIDE = Format::INFINITY_BITS | SIGN<Bits>;
#pragma unroll
        for (u32 n = 0; n < VECTORS; ++n) {
            vectors[n] = {};
#pragma unroll
            for (u32 lane = 0; lane < V; ++lane) {
                const i32 index = first + n * V * PIECE_TEAM + lane;
                vectors[n].put(lane, u32(index) < u32(row.len) ? element(index) : Bits(OUTSIDE));
            }
        }
    }

    // A bit for each lane of the vector from the index `first` on that the mask keeps.
    INLINE u32 unmasked(i32 first, bool whole) const {
        if (whole && row.has_bit_mask) {
            const auto word = [&](u32 index) { return read<u32>(row.mask + index / 32 * row.mask_along.stride); };
            return __funnelshift_r(word(first), row.skew ? word(first + V - 1) : 0, first) & ALL;
        }
        const u32 inside = ALL >> V - least<i32>(most(row.len - first, 0), V) & ALL << most(-first, 0);
        return kept_lanes(row.dims, row.mask_along, row.has_bit_mask, row.mask, first, inside);
    }
};
