// Sampling. docs/sampling.md defines the draw, and says how all backends find it quickly.
//
// Blocks survey the parts of a row, and the one with the last ticket merges those. With no filter, that is the token. Otherwise the
// first pass has noted the maxima of the row's cells, and that block goes on alone with the few that matter: it finds the floor of min-p
// and top-k, and surveys the tokens above it. Top-p needs no floor of its own. While too much mass outranks the winner, the next
// survey is of just those tokens.
#pragma once

#include "memory/mailbox.cuh"
#include "sampling/floors.cuh"
#include "sampling/survey.cuh"

constexpr u32 NO_TOKEN = ~0u;

// Gives every thread the merge of the values of all.
template <class T, class Merge> INLINE T merge_block(T value, Merge merge) {
    __shared__ T warps[32], merged;
#pragma unroll 1
    for (u32 width = 32, level = 0;; width = blockDim.x / 32, ++level) {
#pragma unroll 1
        for (u32 distance = width / 2; distance > 0; distance /= 2) value = merge(value, shuffled(value, distance));
        if (level == 1) break;
        if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
        __syncthreads();
        if (threadIdx.x >= 32) break;
        value = warps[threadIdx.x & blockDim.x / 32 - 1];
    }
    if (threadIdx.x == 0) merged = value;
    __syncthreads();
    return merged;
}

// The argmax of a row that is broken, or has no finite logit.
template <class Format> INLINE u32 broken_token(const Params& p, const Pieces<Format>& pieces) {
    u64 best = 0;
#pragma unroll 4
    for (u32 index = threadIdx.x; index < pieces.len; index += blockDim.x) {
        const float logit = Format::decode(pieces.element(index));
        const u32 key = logit == logit ? key_of(logit) : p.has(IGNORE_NAN) ? 1 : ~0u;
        if (!pieces.mask || is_kept(p, pieces.mask, index)) best = most(best, u64(key) << 32 | ~index);
    }
    return ~u32(merge_block(best, [](u64 a, u64 b) { return most(a, b); }));
}

// The lowest key of a finite logit whose gap to `greatest` is within `reach`. Each round, the lanes of a warp try 32 keys.
OUTLINE u32 lowest_key(double scale, float greatest, i32 reach) {
    const u32 top = key_of(greatest), span = top - key_of(-0x1.fffffep127f);
    u32 depth = 0;
#pragma unroll 1
    for (i32 shift = 30; shift >= 0; shift -= 5) {
        const u64 tried = depth + (u64(threadIdx.x % 32) << shift);
        const bool is_within = tried <= span && gap_between(scale, greatest, logit_of(top - tried)) <= reach;
        depth += __popc(__ballot_sync(~0u, is_within)) - 1 << shift;
    }
    return top - depth;
}

// A key below which no token has any chance, found at once where floats can be trusted.
template <class Op> INLINE u32 hopeless_key(const Op& op, float greatest) {
    const float lowest = -0x1.fffffep127f;
    return key_of(op.is_trusted ? fmaxf(__fmaf_rd(-64, fast_reciprocal(op.octaves), greatest), lowest) : lowest);
}

OUTLINE u64 exact_weight(double scale, float greatest, float logit) { return weight_of(gap_between(scale, greatest, logit)); }

template <class Format> INLINE u64 exact_mass(const Rule& rule, Floors<Format>& floors, u64 floor, float greatest) {
    u64 mass = 0;
    floors.list(floor);
    floors.each(floor, [&](float logit, u32) { mass += exact_weight(rule.scale, greatest, logit); });
    return merge_block(mass, [](u64 a, u64 b) { return a + b; });
}

template <class Format> INLINE void write_token(const Params& p, const Pieces<Format>& pieces, u64 row, u32 token) {
    using Bits = typename Format::Bits;
    if (threadIdx.x != 0) return;
    const u64 output = p.address(p.output, row);
    write_sized(output, p.output_size, i64(i32(token)));
    if (p.status) write(output + p.output.along.stride, read<u32>(p.status));
    if (!p.other.address) return;
    write<Bits>(p.address(p.other, row), token == NO_TOKEN ? Format::INFINITY_BITS | SIGN<Bits> : pieces.element(token));
}

// What one survey is of, and what it finds.
struct Pass {
    // If this is not 0, the pieces are those of the listed cells, and otherwise the block's part.
    u64 floor;
    bool races, weighs;
    // Where the maxima of the cells are to be noted, if anywhere.
    u32* maxima;
};

// This thread's share of a survey. `bar` is the key of -∞.
template <class Op, class Format>
INLINE typename Op::Accumulator survey(const Op& op, const Floors<Format>& floors, const Pass& pass, u32 part, u32& bar) {
    const Params& p = op.p;
    const u32 first = pass.floor ? 0 : part * u32(p.part_len), teams = blockDim.x / PIECE_TEAM;
    const u32 end = pass.floor ? floors.listed_pieces() : least(floors.pieces.count(), first + u32(p.part_len));
    auto found = op.identity();
    bool saw_nan = false;
#pragma unroll 1
    for (u32 n = first + threadIdx.x / PIECE_TEAM; n < end; n += teams) {
        const auto piece = [&](u32 n) { return pass.floor ? floors.listed_piece(n) : n; };
        auto own = floors.pieces.load(piece(n), saw_nan);
        if (n + teams < end) floors.pieces.prefetch(piece(n + teams));
        if (pass.floor) floors.apply(pass.floor, own);
        const float greatest = own.greatest();
        if (pass.weighs) op.weigh(found, own, greatest);
        if (pass.races && greatest > minus_infinity()) op.race(found, own, bar);
        found.greatest = fmaxf(found.greatest, greatest);
        if (!pass.maxima) continue;
        float of_team = greatest;
#pragma unroll
        for (u32 distance = 1; distance < PIECE_TEAM; distance *= 2) {
            of_team = fmaxf(of_team, __shfl_xor_sync(0xff << threadIdx.x % 32 / PIECE_TEAM * PIECE_TEAM, of_team, distance));
        }
        if (threadIdx.x % PIECE_TEAM == 0) atomicMax(pass.maxima + (n >> floors.s.cell_shift), key_of(of_team));
    }
    if (saw_nan && !p.has(IGNORE_NAN)) found.greatest = -minus_infinity();
    return found;
}

// A part is `p.part_len` pieces.
template <class Op> INLINE void sample(const Params& p, const Settings& s) {
    using Format = typename Op::Format;
    using Survey = typename Op::Accumulator;
    __shared__ u32 bar;
    Ticket<Op> ticket{p};
    const u64 row = p.group();
    await_previous_kernel();
    const Pieces<Format> pieces(p, row);
    pieces.prefetch(ticket.part() * u32(p.part_len) + least<u32>(threadIdx.x / PIECE_TEAM, p.part_len - 1));
    const Rule rule(p, s, row);
    const Op op(p, rule);
    Floors<Format> floors(p, s, pieces);

    const bool has_floor = rule.top_k || rule.min_p, is_filtered = has_floor || rule.has_top_p;
    u32* const shared_maxima = reinterpret_cast<u32*>(s.maxima) + row * s.cells;
    Pass pass{0, !has_floor, !has_floor && rule.has_top_p, !is_filtered ? nullptr : p.parts > 1 ? shared_maxima : floors.maxima};
    if (pass.maxima == floors.maxima) {
#pragma unroll 1
        for (u32 cell = threadIdx.x; cell < s.cells; cell += blockDim.x) floors.maxima[cell] = 0;
    }

    // Each turn is one survey. The first is of the row, then comes one above the floor if there is any, and then those of top-p.
    u32 token = NO_TOKEN;
    u64 floor = 0, exact_limit = ~0ull;
    float greatest, limit;
#pragma unroll 1
    while (true) {
        if (threadIdx.x == 0) bar = key_of(minus_infinity());
        __syncthreads();
        Survey found = survey(op, floors, pass, ticket.part(), bar);
        const Mailbox<Survey> mailbox{p};
        u32 own = 0;
        if (!pass.floor) {
            ticket.release();
            own = ticket.number();
#pragma unroll 1
            for (u32 other = threadIdx.x; own + 1 == p.parts && other < own; other += blockDim.x) {
                found = op.merge(found, mailbox.receive(row * p.parts + other));
                if (is_filtered) __threadfence();
            }
        }
        found = merge_block(found, [&](Survey a, Survey b) { return op.merge(a, b); });

        if (!pass.floor) {
            if (own + 1 < p.parts) {
                if (threadIdx.x == 0 && is_filtered) __threadfence();
                if (threadIdx.x == 0) mailbox.post(row * p.parts + own, found);
                return;
            }
            if (pass.maxima == shared_maxima) {
                // They are left as zeros for the next launch.
#pragma unroll 2
                for (u32 cell = threadIdx.x; cell < s.cells; cell += blockDim.x) floors.maxima[cell] = atomicExch(shared_maxima + cell, 0);
            }
            greatest = found.greatest;
            if (fabsf(greatest) == -minus_infinity()) {
                token = broken_token(p, pieces);
                break;
            }
            floor = floors.lowest_rank(rule.min_p ? lowest_key(rule.scale, greatest, minus_log2(rule.min_p) >> 32) : hopeless_key(op, greatest));
            if (has_floor) {
                if (rule.top_k) floor = floors.top_k(rule.top_k, floor, key_of(greatest));
                else floors.list(floor);
                pass = {floor, true, rule.has_top_p, nullptr};
                continue;
            }
        }

        if (token == NO_TOKEN) limit = found.mass * (rule.top_p * 0x1p-32f);
        // Each thread has added up to `chain` masses in a row.
        const float chain = (s.cells << s.cell_shift) / (blockDim.x / PIECE_TEAM) + 1;
        const float doubt = op.is_trusted ? (0x1p-16f + chain * 0x1p-21f) * (found.mass + limit) : -minus_infinity();
        if (token != NO_TOKEN) {
            // `found` is of the tokens that outrank `token`.
            if (found.greatest == minus_infinity()) break;
            const bool is_clear = fabsf(found.mass - limit) > doubt;
            if (is_clear && found.mass < limit) break;
            u64 ahead = 0;
#pragma unroll 1
            for (bool is_total = exact_limit == ~0ull; !is_clear; is_total = false) {
                ahead = exact_mass(rule, floors, is_total ? floor : pass.floor, greatest);
                if (!is_total) break;
                exact_limit = __umul64hi(ahead, u64(rule.top_p) << 32);
            }
            if (!is_clear && ahead < exact_limit) break;
        }
        token = found.winner.index;
        // It is kept for sure if all the others together are within the limit.
        if (!rule.has_top_p || found.mass - op.ratio(found.winner.logit, greatest) + doubt < limit) break;
        pass = {floors.rank(key_of(found.winner.logit), token) + 1, true, true, nullptr};
        floors.list(pass.floor);
    }
    write_token(p, pieces, row, token);
}
