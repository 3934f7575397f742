// Rows: each slice is contiguous. A team of 1 to 32 threads, a block, or several blocks read it in vectors.
#pragma once

#include "memory/mailbox.cuh"
#include "traversals/range.cuh"

template <class Op, bool MASKED = false> INLINE void rows(const Params& p) {
    using Accumulator = typename Op::Accumulator;
    const Op op(p);
    Ticket<Op> ticket{p};
    const u32 member = threadIdx.x & p.team - 1;
    const u64 slice = (u64(p.group()) * blockDim.x + threadIdx.x) >> p.team_shift();
    Accumulator acc = Range<Op, MASKED, false>(p, slice, ticket.part()).reduce(op, member, p.team, ticket);

    // The block with the last ticket finishes the job.
    const Mailbox<Accumulator> mailbox{p};
    const u32 own = ticket.number();
    const bool finishes = own + 1 == p.parts;
#pragma unroll 1
    for (u32 other = member; finishes && other < own; other += BATCH * p.team) {
        acc = mailbox.merge_into(op, acc, slice * p.parts + other, p.team, (own - other - 1 >> p.team_shift()) + 1);
    }

    acc = merge_lanes(op, acc, p.team);
    if (p.team > 32) {
        __shared__ Accumulator warps[32];
        if (member % 32 == 0) warps[member / 32] = acc;
        __syncthreads();
        if (member >= 32) return;
        acc = merge_lanes(op, warps[member & p.team / 32 - 1], FAST_WARP_MAXIMUM && Op::INDEXED ? 32 : p.team / 32);
    }

    if (member != 0 || slice >= p.slices) return;
    if (finishes) op.finish(p.output_of(slice), acc, p.len);
    else mailbox.post(slice * p.parts + own, acc);
}

// For argmax alone, since it keeps no count.
template <class Op> INLINE void masked_rows(const Params& p) { rows<Op, true>(p); }
