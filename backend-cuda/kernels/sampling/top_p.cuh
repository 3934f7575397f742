// Top-p. The winner of a survey stands unless too much mass outranks it, and then the winner among just those tokens is
// next. Every thread of the block calls these functions.
#pragma once

#include "sampling/survey.cuh"

// The sum of the integer weights of the tokens from the rank `floor` up.
template <class Format> INLINE u64 exact_mass(u64 floor, float greatest) {
    __shared__ u64 total;
    list_cells<Format>(floor);
    u64 own = 0;
    each_listed<Format>(floor,
                        [&](float logit, u32) { own += weight_of(gap_between(row.rule.scale, greatest, logit)); });
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    atomicAdd(&total, own);
    __syncthreads();
    return total;
}

// A bound on the error of `mass - limit` in floats.
INLINE float doubt(float mass, float limit) {
    // Each thread has added up to `chain` masses in a row.
    const float chain = ((row.cells << row.cell_shift) >> 31 - __clz(blockDim.x / PIECE_TEAM)) + 1;
    return row.is_trusted ? (0x1p-16f + chain * 0x1p-21f) * (mass + limit) : -minus_infinity();
}

// The token that is drawn from those from the rank `floor` up, of which `left` is the survey.
template <class Format> INLINE u32 within_top_p(Survey left, u64 floor) {
    const float greatest = left.greatest, limit = left.mass * (row.rule.top_p * 0x1p-32f);
    constexpr u64 UNKNOWN = ~0ull;
    u64 exact_limit = UNKNOWN;
#pragma unroll 1
    while (true) {
        const Candidate winner = left.winner;
        // It is kept for sure if all the others together are within the limit.
        if (left.mass - ratio(winner.logit, greatest) + doubt(left.mass, limit) < limit) return winner.index;

        const u64 above = Ranks<Format>::of(key_of(winner.logit), winner.index) + 1;
        list_cells<Format>(above);
        left = survey_listed<Format>(above);
        if (left.greatest == minus_infinity()) return winner.index;
        bool is_kept = left.mass < limit;
        if (!(fabsf(left.mass - limit) > doubt(left.mass, limit))) {
            // The first near tie adds up all that reach the floor, and then, like any other, those that outrank the
            // winner.
#pragma unroll 1
            for (bool is_done = false; !is_done;) {
                is_done = exact_limit != UNKNOWN;
                const u64 mass = exact_mass<Format>(is_done ? above : floor, greatest);
                if (!is_done) exact_limit = __umul64hi(mass, u64(row.rule.top_p) << 32);
                is_kept = mass < exact_limit;
            }
        }
        if (is_kept) return winner.index;
    }
}
