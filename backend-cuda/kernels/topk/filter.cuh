// Top-k by a filter, for a small k and long slices, at little more than the cost of an argmax.
//
// 1. Each thread finds the best of its own vectors, exactly as for an argmax.
// 2. The k-th best of those winners is a threshold that each of the best k elements must reach.
// 3. Only a thread whose winner reaches the threshold can hold such elements. The block reads those few threads'
//    vectors again, together, and pools what reaches the threshold.
// 4. The pool is sorted.
//
// Threads take vectors in turn, so sorted and constant input sets the threshold as high as random input does. The
// block with a slice's last ticket then picks from the best k of all parts, by steps 2 and 4.
#pragma once

#include "memory/mailbox.cuh"
#include "traversals/range.cuh"
#include "memory/stage.cuh"
#include "topk/pool.cuh"
#include "topk/winners.cuh"

template <class Op> INLINE void topk_filter(const Params& p, const Lists& l) {
    using Entry = typename Op::Accumulator;
    constexpr u32 V = LANES<typename Op::Bits>, CHUNK = V < 4 ? V : 4, CHUNKS = V / CHUNK;
    __shared__ u32 count, holders;
    const u32 thread = threadIdx.x, threads = blockDim.x, k = l.k;
    const u64 slice = p.group();
    Pool<Entry> pool{reinterpret_cast<Entry*>(dynamic_shared), count, k};
    u16* const holder = reinterpret_cast<u16*>(pool.entries + 2 * threads);

    const Op op(p);
    Ticket<Op> ticket{p};
    const Range<Op, true, true> range(p, slice, ticket.part());
    const Entry best = range.reduce(op, thread, threads, ticket);
    const u32 own = ticket.number();

    if (thread == 0) holders = 0;
    pool.restart(best);
    if (pool.wants(best)) holder[atomicAdd(&holders, 1)] = thread;
    __syncthreads();

    // An item is a chunk of one holder's vector.
    const u32 items = holders * CHUNKS * (range.vectors + threads - 1 >> p.team_shift());
#pragma unroll 1
    for (u32 item = thread; item - thread < items; item += threads) {
        const u32 round = item / CHUNKS / holders, vector = round * threads + holder[item / CHUNKS - round * holders];
        const u32 offset = vector * V + item % CHUNKS * CHUNK;
        Entry entries[CHUNK] = {};
        if (vector < range.vectors) {
#pragma unroll
            for (u32 n = 0; n < CHUNK; ++n) {
                entries[n] = single(op, range.element(offset + n), range.position + offset + n);
            }
            u32 excluded = 0;
#pragma unroll 1
            for (u32 n = 0; range.mask && n < CHUNK; ++n) excluded |= !range.kept(offset + n) << n;
#pragma unroll
            for (u32 n = 0; n < CHUNK; ++n) {
                if (excluded >> n & 1) entries[n] = {};
            }
        }
        pool.admit(entries);
    }

    if (const u32 edges = range.head + range.tail; edges > 0) {
        const i32 offset = range.edge(thread);
        Entry entry[1] = {};
        if (thread < edges && range.kept(offset)) entry[0] = single(op, range.element(offset), range.position + offset);
        pool.admit(entry);
    }
    Entry winner = pool.drain();

    // The best places of all parts come first in the mailbox, so the first entry of each thread sets a high threshold.
    const Mailbox<Entry> mailbox{p};
    const u32 others = p.parts - 1, posted = others * k;
    if (own < others) {
        if (thread < k) mailbox.post(slice * posted + thread * others + own, winner);
        return;
    }
#pragma unroll 1
    for (u32 item = thread; item - thread < posted; item += threads) {
        Entry entries[2] = {item < posted ? mailbox.receive(slice * posted + item) : Entry{}};
        if (item == thread) pool.restart(most(entries[0], entries[1] = winner));
        pool.admit(entries);
    }
    if (others > 0) winner = pool.drain();
    if (thread >= k) return;
    const u32 pooled = least(count, k);
    const auto position_of = [&](u32 other) { return op.index(pool.entries[other]); };
    const u32 place = p.has(UNSORTED) ? place_by_position(thread, op.index(winner), pooled, position_of) : thread;
    Winners<Op>(op, l, slice).put(place, op.index(winner));
}
