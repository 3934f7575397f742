// A *survey* of some tokens: which of them wins the race, and about how much mass they have.
#pragma once

#include "sampling/race.cuh"

// The probability of `logit` over that of `greatest`, which may both be -∞.
INLINE float ratio(float logit, float greatest) { return fast_exp2(fmaxf((logit - greatest) * row.octaves, -200)); }

struct Survey {
    Candidate winner;
    // The greatest logit, which is +∞ after a NaN that propagates, and the sum of the probabilities over its own.
    float greatest, mass;

    static INLINE Survey none() { return {{minus_infinity()}, minus_infinity(), 0}; }

    // Adds the mass of some logits, the greatest of which is given.
    template <u32 V> INLINE void weigh(const OwnLogits<V>& own, float own_greatest) {
        const float reference = fmaxf(fmaxf(greatest, own_greatest), -0x1.fffffep127f), octaves = row.octaves;
        float sums[4] = {};
#pragma unroll
        for (u32 n = 0; n < OWN_LOGITS; ++n) sums[n % 4] += fast_exp2((own.at[n] - reference) * octaves);
        mass = fmaf(mass, ratio(greatest, reference), (sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
};

// To the host, a draw is an operator whose accumulators are the surveys of a row's parts.
template <class F> struct Draw : Operator<typename F::Bits> {
    using Format = F;
    using Accumulator = Survey;
};

INLINE Survey merged(Survey a, Survey b) {
    const float greatest = fmaxf(a.greatest, b.greatest);
    return {better(a.winner, b.winner), greatest,
            fmaf(a.mass, ratio(a.greatest, greatest), b.mass * ratio(b.greatest, greatest))};
}

// Gives every thread of the block the merge of all their surveys: first each warp's, and then the first warp merges
// those.
OUTLINE Survey merge_block(Survey own) {
    __shared__ Survey warps[32], all;
#pragma unroll 1
    for (u32 level = 0;; ++level) {
        const float greatest = warp_maximum(own.greatest);
        if (greatest > minus_infinity()) {
            float mass = own.mass * ratio(own.greatest, greatest);
            if (row.rule.has_top_p) {
#pragma unroll
                for (u32 distance = 16; distance > 0; distance /= 2) mass += shuffled(mass, distance);
            }
            own = {best_of_warp(own.winner), greatest, mass};
        }
        if (level == 1) break;
        if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = own;
        __syncthreads();
        if (threadIdx.x >= 32) break;
        own = threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : Survey::none();
    }
    if (threadIdx.x == 0) all = own;
    __syncthreads();
    return all;
}

// This thread's share of a survey. Every thread of the block calls it.
//
// The FIRST pass is over the pieces from `first` to `end`, and notes the cells' maxima if a filter will need them. In a
// later one, those numbers count the pieces of the listed cells, and it takes their tokens from the rank `floor` up.
template <class Format, bool FIRST> INLINE Survey survey(u64 floor, u32 first, u32 end) {
    const Pieces<Format> pieces{row.logits};
    const u32 teams = blockDim.x / PIECE_TEAM, team = threadIdx.x / PIECE_TEAM, in_warp = threadIdx.x % 32 / PIECE_TEAM;
    const bool races = !FIRST || !row.rule.has_floor(), weighs = races && row.rule.has_top_p,
               notes = FIRST && row.rule.is_filtered();
    Survey found = Survey::none();
    float bar = minus_infinity();
    bool saw_nan = false;
    // A warp stays together until its first team has no piece.
#pragma unroll 1
    for (u32 n = first + team; n - in_warp < end; n += teams) {
        auto own = pieces.template load<FIRST>(n >= end ? NO_PIECE : FIRST ? n : row.listed_piece(n), saw_nan);
        if (!FIRST) Ranks<Format>::drop_below(floor, own);
        float greatest = own.greatest();
        if (weighs) found.weigh(own, greatest);
        found.greatest = fmaxf(found.greatest, greatest);
        if (notes) {
#pragma unroll
            for (u32 distance = 1; distance < PIECE_TEAM; distance *= 2)
                greatest = fmaxf(greatest, shuffled(greatest, distance));
            if (n < end && threadIdx.x % PIECE_TEAM == 0)
                atomicMax(row.maxima() + (n >> row.cell_shift), key_of(greatest));
        }
        if (races) race(own, found.winner, bar);
    }
    if (saw_nan && !row.logits.ignores_nans) found.greatest = -minus_infinity();
    return found;
}

// Gives every thread the survey of the listed cells' tokens from the rank `floor` up.
template <class Format> INLINE Survey survey_listed(u64 floor) {
    return merge_block(survey<Format, false>(floor, 0, row.listed_pieces()));
}
