// The race of the tokens: the one whose logit and noise add up to the highest *score* wins.
//
// Floats decide wherever they are clear by a margin. The integers of rule.cuh are worked out only for a near tie, or at
// an extreme temperature.
#pragma once

#include "operators/operator.cuh"
#include "sampling/row.cuh"

// In octaves, over twice the error of a difference between two scores in floats.
constexpr float SCORE_MARGIN = 0x1p-13f;

// A token's rough noise is below this less the base-2 logarithm of its bits, by far more than that margin.
constexpr float NOISE_BOUND = 31.5f;

// The noise of some bits in octaves, less 8. Near 0 a logarithm has too few digits, so there it is a series.
INLINE float rough_noise(u32 bits) {
    const float u = (bits | 1) * 0x1p-32f;
    const float series = u * fmaf(u, fmaf(u, 0.48089835f, 0.72134752f), 1.44269504f);
    return -fast_log2(u < 0x1p-5f ? series : -fast_log2(-(bits | 1) * 0x1p-32f));
}

// The greatest over the warp, where none is NaN.
INLINE float warp_maximum(float value) {
#ifdef SM90
    return logit_of(__reduce_max_sync(~0u, key_of(value)));
#else
#pragma unroll
    for (u32 distance = 16; distance > 0; distance /= 2) value = fmaxf(value, shuffled(value, distance));
    return value;
#endif
}

// A token, or with a logit of -∞, none.
struct Candidate {
    float logit, noise;
    u32 index;

    // Its score less some `octaves`, in the unit of a logit and rounded down. It is -∞ where floats are not trusted.
    INLINE float score_less(float octaves) const {
        return row.is_trusted ? __fmaf_rd(noise - octaves, row.per_octave, logit) : minus_infinity();
    }
};

// Whether the token `a` has the higher score, or an equal one and the lower index.
// A call from the race would spill its registers, so this is inlined, and its loops are not unrolled.
INLINE bool wins_exactly(float a, u32 a_index, float b, u32 b_index) {
    i32 noise_lead = 0;
#pragma unroll 1
    for (u32 n = 0; n < 2; ++n) noise_lead = noise_of(row.rule.bits(n ? a_index : b_index)) - noise_lead;
    const i32 lead = gap_between(row.rule.scale, a, b) + noise_lead;
    return lead > 0 || lead == 0 && a_index < b_index;
}

INLINE Candidate better(Candidate a, Candidate b) {
    const float lead = fmaf(a.logit - b.logit, row.octaves, a.noise - b.noise);
    // The lead is NaN only between two that are never drawn.
    const bool is_near = row.is_trusted ? fabsf(lead) < SCORE_MARGIN : fminf(a.logit, b.logit) > minus_infinity();
    return (is_near ? wins_exactly(a.logit, a.index, b.logit, b.index) : lead > 0) ? a : b;
}

// Gives every lane the best of the warp's. Nearly always only one is within the margin of the highest score.
INLINE Candidate best_of_warp(Candidate own) {
    const float bar = warp_maximum(own.score_less(SCORE_MARGIN));
    const bool is_near = own.logit > minus_infinity() && __fmaf_ru(own.noise, row.per_octave, own.logit) >= bar;
    Candidate best{minus_infinity()};
#pragma unroll 1
    for (u32 lanes = __ballot_sync(~0u, is_near); lanes; lanes &= lanes - 1) {
        const auto of_lane = [&](auto value) { return __shfl_sync(~0u, value, __ffs(lanes) - 1); };
        best = better({of_lane(own.logit), of_lane(own.noise), of_lane(own.index)}, best);
    }
    return best;
}

// Lets each lane's logits compete with its `winner` so far. The whole warp calls it.
//
// A token's *reach* is a cheap upper bound on its score, less NOISE_BOUND. `bar` is the warp's highest score so far,
// less the same. Each lane tries its token of the highest reach, until none is above the bar. After a few pieces, that
// is seldom any.
template <u32 V> INLINE void race(const OwnLogits<V>& own, Candidate& winner, float& bar) {
    const Rule rule = row.rule;
    const float per_octave = row.per_octave;
    OwnLogits<V> reaches;
#pragma unroll
    for (u32 n = 0; n < OWN_LOGITS; ++n)
        reaches.at[n] = __fmaf_ru(fast_log2(rule.bits(own.index(n))), -per_octave, own.at[n]);
#pragma unroll 1
    for (float highest = reaches.greatest(); __any_sync(~0u, highest > bar); highest = reaches.greatest()) {
        float logit = 0;
        u32 index = 0;
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) {
            if (reaches.at[n] == highest) logit = own.at[n], index = own.index(n) - own.first;
        }
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) {
            if (index == own.index(n) - own.first) reaches.at[n] = minus_infinity();
        }
        index += own.first;
        if (highest > bar) winner = better({logit, rough_noise(row.rule.bits(index)), index}, winner);
        bar = warp_maximum(winner.score_less(NOISE_BOUND));
    }
}
