// Sampling. docs/sampling.md defines the draw, and says how all backends find it quickly.
//
// Blocks survey the parts of a row, and the one with the last ticket merges those. With no filter, that is the token.
// Otherwise the first pass has noted the maxima of the row's cells, and that block goes on alone with the few that
// matter: it finds the floor of min-p and top-k, surveys the tokens above it, and applies top-p.
#pragma once

#include "memory/mailbox.cuh"
#include "sampling/floors.cuh"
#include "sampling/top_p.cuh"

constexpr u32 NO_TOKEN = ~0u;

// The argmax of a row that is broken, or has no finite logit.
template <class Format> INLINE u32 broken_token(const Params& p) {
    __shared__ u64 best;
    u64 own = 0;
#pragma unroll 4
    for (u32 index = threadIdx.x; index < row.logits.len; index += blockDim.x) {
        const float logit = Format::decode(Pieces<Format>{row.logits}.element(index));
        const u32 key = logit == logit ? key_of(logit) : p.has(IGNORE_NAN) ? 1 : ~0u;
        if (!row.logits.mask || is_kept(p, row.logits.mask, index)) own = most(own, u64(key) << 32 | ~index);
    }
    if (threadIdx.x == 0) best = 0;
    __syncthreads();
    atomicMax(&best, own);
    __syncthreads();
    return ~u32(best);
}

// The token of a row that is not broken, from the survey of its first pass.
template <class Format> INLINE u32 filtered_token(Survey found) {
    u64 floor = min_p_floor<Format>(found.greatest);
    if (row.rule.has_floor()) {
        if (row.rule.top_k) floor = top_k_floor<Format>(floor, found.greatest);
        else list_cells<Format>(floor);
        found = survey_listed<Format>(floor);
    }
    return row.rule.has_top_p ? within_top_p<Format>(found, floor) : found.winner.index;
}

// Passes the maxima of the cells, from the blocks that have noted them to the last one. Each travels through a word of
// the workspace that is 0 until it is written, as in mailbox.cuh.
INLINE void pass_maxima(const Params& p, const Settings& s, u32 part, bool is_last) {
    volatile u32* const words = reinterpret_cast<u32*>(s.maxima) + u64(p.group()) * s.cells;
    const u32 per_part = u32(p.part_len) >> s.cell_shift, first = part * per_part,
              end = least(first + per_part, s.cells);
    if (!is_last) {
#pragma unroll 1
        for (u32 cell = first + threadIdx.x; cell < end; cell += blockDim.x) words[cell] = most(row.maxima()[cell], 1u);
        return;
    }
#pragma unroll 1
    for (u32 cell = threadIdx.x; cell < s.cells; cell += blockDim.x) {
        if (cell >= first && cell < end) continue;
        u32 key;
        do key = words[cell];
        while (key == 0);
        row.maxima()[cell] = key, words[cell] = 0;
    }
}

template <class Format> INLINE void write_token(const Params& p, u32 token) {
    using Bits = typename Format::Bits;
    const u64 output = p.address(p.output, p.group());
    write_sized(output, p.output_size, i64(i32(token)));
    if (p.status) write(output + p.output.along.stride, read<u32>(p.status));
    if (!p.other.address) return;
    const Bits logit =
        token == NO_TOKEN ? Format::INFINITY_BITS | SIGN<Bits> : Pieces<Format>{row.logits}.element(token);
    write(p.address(p.other, p.group()), logit);
}

// A part is `p.part_len` pieces, which are whole cells.
template <class Op> INLINE void sample(const Params& p, const Settings& s) {
    using Format = typename Op::Format;
    Ticket<Op> ticket{p};
    if (threadIdx.x < 32) open_row(p, s, sizeof(typename Format::Bits));
#pragma unroll 1
    for (u32 cell = threadIdx.x; cell < s.cells; cell += blockDim.x) row.maxima()[cell] = 0;
    __syncthreads();
    await_previous_kernel();
    ticket.release();

    const u32 part = ticket.part(), first = part * u32(p.part_len);
    Survey found = survey<Format, true>(0, first, least(row.logits.pieces(), first + u32(p.part_len)));

    const Mailbox<Survey> mailbox{p};
    const u64 first_slot = u64(p.group()) * p.parts;
    const u32 number = ticket.number();
    const bool is_last = number + 1 == p.parts;
    if (p.parts > 1 && row.rule.is_filtered()) pass_maxima(p, s, part, is_last);
#pragma unroll 1
    for (u32 other = threadIdx.x; is_last && other < number; other += blockDim.x) {
        found = merged(found, mailbox.receive(first_slot + other));
    }
    found = merge_block(found);
    if (!is_last) {
        if (threadIdx.x == 0) mailbox.post(first_slot + number, found);
        return;
    }

    u32 token = found.winner.index;
    if (fabsf(found.greatest) == -minus_infinity()) token = broken_token<Format>(p);
    else if (row.rule.is_filtered()) token = filtered_token<Format>(found);
    if (threadIdx.x == 0) write_token<Format>(p, token);
}
