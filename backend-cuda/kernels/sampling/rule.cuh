// The integer arithmetic that defines a draw, for one row's settings. docs/sampling.md has the same steps, and they
// never change.
#pragma once

#include "sampling/settings.cuh"

// A factor of two in probability, in the unit of gaps and noise.
constexpr i32 OCTAVE = 1 << 24;

// The greatest gap. A token that is so far behind has no weight, and no noise can make it win.
constexpr i32 FAR = 64 * OCTAVE;

// log2(e) * 2^30, and ln(2) * 2^32.
constexpr u32 LOG2_E = 1549082004, LN_2 = 2977044471;

constexpr u64 GOLDEN = 0x9e3779b97f4a7c15;

// The finaliser of SplitMix64.
INLINE u64 mix(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// -2^56 * log2(`fraction` / 2^32), for a fraction that is not 0.
INLINE u64 minus_log2(u32 fraction) {
    const u32 halvings = __clz(fraction), shortfall = -(fraction << halvings);
    u32 series = 0;
#pragma unroll
    for (u32 term = 24; term > 0; --term) series = LOG2_E / term + __umulhi(series, shortfall);
    return (u64(halvings) << 56) + (u64(series) * shortfall >> 6);
}

// The Gumbel noise of a token: 8 - log2(-log2(1 - u)) octaves, for its random bits as a fraction u.
INLINE i32 noise_of(u32 bits) {
    // The two logarithms share their code.
    u32 fraction = -(bits | 1), zeros = 0;
#pragma unroll 1
    for (bool is_inner = true;; is_inner = false) {
        const u64 logarithm = minus_log2(fraction);
        if (!is_inner) return zeros * OCTAVE + u32(logarithm >> 32);
        zeros = __clzll(logarithm), fraction = logarithm << zeros >> 32;
    }
}

// 2^39 times a token's probability over that of the best.
INLINE u64 weight_of(i32 gap) {
    const u32 power = __umulhi(u32(gap) << 8, LN_2);
    u32 series = 1u << 31;
#pragma unroll
    for (u32 term = 10; term > 0; --term) series = (1u << 31) - __umulhi(series, power) / term;
    return u64(series) << 8 >> least(gap / OCTAVE, 63);
}

// How far the level of the logit `low` is below that of `high`, up to FAR either way. The products are exact.
INLINE i32 gap_between(double scale, float high, float low) {
    return i32(fmax(fmin(trunc(high * scale) - trunc(low * scale), double(FAR)), -double(FAR)));
}

struct Rule {
    // What takes a logit to its level.
    double scale;
    u32 stream[2];
    // Each is 0 if it is off. A greedy row has a k of 1. Shares are over 2^32.
    u32 top_k, min_p;
    // Top-p has a flag instead, since a share of 0 keeps one token.
    u32 top_p;
    bool has_top_p;

    // The block's first warp calls it. Each of six lanes reads one setting, so that no load waits for another.
    INLINE void read(const Params& p, const Settings& s, u64 row) {
        Setting own = s.seed;
        if (threadIdx.x == 1) own = s.step;
        if (threadIdx.x == 2) own = s.top_k;
        if (threadIdx.x == 3) own = s.temperature;
        if (threadIdx.x == 4) own = s.min_p;
        if (threadIdx.x == 5) own = s.top_p;
        const u64 value = own.of(p, row);
        const auto integer = [&](u32 lane) { return __shfl_sync(~0u, value, lane); };
        const auto real = [&](u32 lane) { return bit_cast<float>(__shfl_sync(~0u, u32(value), lane)); };
        const u64 seed = integer(0), step = integer(1), k = integer(2);
        const float temperature = real(3), least_share = real(4), share = real(5);

        const u64 bits = mix(mix((s.seed.size ? seed : seed ^ mix(row)) + GOLDEN) + step * GOLDEN);
        stream[0] = bits, stream[1] = bits >> 32;
        const bool is_greedy = !(temperature > 0) || k == 1;
        top_k = is_greedy ? 1 : k < p.len ? k : 0;
        // The conversion saturates, and makes 0 of a NaN.
        min_p = is_greedy ? 0 : __float2uint_rz(least_share * 0x1p32f);
        top_p = __float2uint_rz(share * 0x1p32f), has_top_p = !is_greedy && share < 1;

        // 2^24 * log2(e) over the temperature, cut to 24 bits. A quotient that is rounded down keeps its integer part.
        const u64 divisor = bit_cast<u64>(double(is_greedy ? 1.0f : fminf(temperature, 0x1.fffffep127f)));
        const double significand = u32(divisor >> 29) & 0x7fffff | 0x800000;
        scale = trunc(__ddiv_rd(LOG2_E * 0x1p16, significand)) * bit_cast<double>(2047 - (divisor >> 52) << 52);
    }

    INLINE bool has_floor() const { return top_k || min_p; }
    INLINE bool is_filtered() const { return has_floor() || has_top_p; }

    // The random bits of a token.
    INLINE u32 bits(u32 index) const {
        u32 bits = index * 0x9e3779b9 + stream[0];
        bits = (bits ^ bits >> 16) * 0x21f0aaad;
        return (bits ^ bits >> 15 ^ stream[1]) * 0x735a2d97;
    }
};
