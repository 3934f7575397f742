// A *survey* of some tokens: which of them wins, and about how much mass they have.
//
// Floats decide wherever they are clear by a margin. The integers of rule.cuh are worked out only for a near tie.
#pragma once

#include "operators/operator.cuh"
#include "sampling/pieces.cuh"
#include "sampling/rule.cuh"

// In octaves, over twice the error of a difference between two scores in floats.
constexpr float SCORE_MARGIN = 0x1p-13f;

// The noise of some bits in octaves, less 8. Near 0 a logarithm has too few digits, so there it is a series.
INLINE float rough_noise(u32 bits) {
    const float u = (bits | 1) * 0x1p-32f;
    const float series = u * fmaf(u, fmaf(u, 0.48089835f, 0.72134752f), 1.44269504f);
    return -fast_log2(u < 0x1p-5f ? series : -fast_log2(-(bits | 1) * 0x1p-32f));
}

// Whether the token `a` has the higher score, or an equal one and the lower index.
OUTLINE bool wins_exactly(double scale, float a, u32 a_bits, float b, u32 b_bits, bool is_earlier) {
    const i32 lead = gap_between(scale, a, b) + (noise_of(a_bits) - noise_of(b_bits));
    return lead > 0 || lead == 0 && is_earlier;
}

struct Candidate {
    float logit, noise;
    u32 index;
};

// The surveys of a row are merged as the accumulators of an operator are.
template <class F> struct Draw : Operator<typename F::Bits> {
    using Format = F;
    struct Accumulator {
        Candidate winner;
        // The greatest logit, which is +∞ after a NaN that propagates, and the probabilities over its own.
        float greatest, mass;
    };

    const Rule& rule;
    // The octaves for each unit of a logit. Floats are not trusted with them at an extreme temperature.
    const bool is_trusted;
    const float octaves;

    INLINE Draw(const Params& p, const Rule& rule)
        : Operator<typename F::Bits>(p),
          rule(rule),
          is_trusted(rule.scale > 0x1p-16 && rule.scale < 0x1p64),
          octaves(is_trusted ? float(rule.scale) * 0x1p-24f : 1) {}

    INLINE Accumulator identity() const { return {{minus_infinity(), 0, 0}, minus_infinity(), 0}; }

    INLINE Candidate better(Candidate a, Candidate b) const {
        const float lead = fmaf(a.logit - b.logit, octaves, a.noise - b.noise);
        // The lead is NaN only between two that are never drawn.
        if (is_trusted ? !(fabsf(lead) < SCORE_MARGIN) : !(fminf(a.logit, b.logit) > minus_infinity())) return lead > 0 ? a : b;
        return wins_exactly(rule.scale, a.logit, rule.bits(a.index), b.logit, rule.bits(b.index), a.index < b.index) ? a : b;
    }

    // The probability of `logit` over that of `greatest`, which may both be -∞.
    INLINE float ratio(float logit, float greatest) const { return fast_exp2(fmaxf((logit - greatest) * octaves, -200)); }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const float greatest = fmaxf(a.greatest, b.greatest);
        return {better(a.winner, b.winner), greatest, fmaf(a.mass, ratio(a.greatest, greatest), b.mass * ratio(b.greatest, greatest))};
    }

    // Adds the mass of some logits, the greatest of which is given.
    template <u32 V> INLINE void weigh(Accumulator& survey, const OwnLogits<V>& own, float greatest) const {
        const float reference = fmaxf(fmaxf(survey.greatest, greatest), -0x1.fffffep127f);
        float sums[4] = {};
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) sums[n % 4] += fast_exp2((own.at[n] - reference) * octaves);
        survey.mass = fmaf(survey.mass, ratio(survey.greatest, reference), (sums[0] + sums[1]) + (sums[2] + sums[3]));
    }

    // Lets some logits compete. `bar` is the key of a logit that, with no noise, some token of the block is sure to beat.
    template <u32 V> INLINE void race(Accumulator& survey, const OwnLogits<V>& own, u32& bar) const {
        const float per_octave = fast_reciprocal(octaves), needed = logit_of(*static_cast<volatile u32*>(&bar));
        u32 hopeful = 0;
#pragma unroll
        for (u32 group = 0; group < OWN_LOGITS; group += 4) {
            float greatest = minus_infinity();
            u32 fewest = ~0u;
#pragma unroll
            for (u32 n = group; n < group + 4; ++n) {
                greatest = fmaxf(greatest, own.at[n]), fewest = least(fewest, rule.bits(own.index(n)));
            }
            // For bits that are a fraction u, the noise is below -log2(u) by half an octave.
            const bool may_win = __fmaf_ru(32 - fast_log2(fewest | 1), per_octave, greatest) > needed;
            hopeful |= u32(may_win) << group;
        }
        if (!hopeful) return;
#pragma unroll
        for (u32 group = 0; group < OWN_LOGITS; group += 4) {
            if (!(hopeful >> group & 1)) continue;
#pragma unroll
            for (u32 n = group; n < group + 4; ++n) {
                survey.winner = better({own.at[n], rough_noise(rule.bits(own.index(n))), u32(own.index(n))}, survey.winner);
            }
        }
        const float reached = __fmaf_rd(survey.winner.noise - 0.25f, per_octave, survey.winner.logit);
        if (is_trusted && reached > needed) atomicMax(&bar, key_of(reached));
    }
};
