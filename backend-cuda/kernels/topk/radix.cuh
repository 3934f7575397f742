// Radix selection: the best k elements of a slice, or up to `room` of them, in the order of their indices.
//
// 1. Passes over the slice narrow a threshold (threshold.cuh), until it is one key or what reaches it has room.
// 2. One more copies out the elements above it, and as many as are needed of those that are level with it: the first or
//    the last of them, by the tie rule. Prefix sums give each its place.
//
// That is an unsorted top-k already. Otherwise it goes to the workspace, as the input of sort.cuh.
//
// A block does all that for a whole slice in one launch. Where slices are few, each is split into parts and each pass is a
// launch: the parts add their histograms up in the workspace, and count their elements before they copy them.
#pragma once

#include "memory/batches.cuh"
#include "topk/threshold.cuh"
#include "topk/winners.cuh"

// The launches of a split selection. Those from FIRST_DIGIT on each take a digit. Mirrored in src/launch/topk.rs.
enum RadixStep : u32 { CLEAR, COPY, FIRST_DIGIT };

// The numbers of elements that are above a threshold, and level with it.
struct Counts {
    u64 above, level;
};

template <class Op> struct Selection {
    using Bits = typename Op::Bits;
    using Key = Word<Bits>;

    const Op& op;
    const Lists& l;
    const u64 slice;
    const u32 part;
    Threshold<Key> threshold{0, op.p.len, ONES<Bits>, Op::KEY_BITS};

    INLINE bool is_final() const { return threshold.bits == 0 || threshold.above + threshold.level <= l.room; }

    // Gives this thread's bins of the part's histogram.
    INLINE void histogram(u32 (&counts)[THREAD_BINS]) const {
        u32* const bins = reinterpret_cast<u32*>(dynamic_shared);
        Vector* const own = dynamic_shared + threadIdx.x * (THREAD_BINS / 4);
        own[0] = own[1] = {};
        __syncthreads();
        for_each_batch<Bits>(op.p, slice, part, [&](const Batch<Bits>& batch) {
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                if (!batch.lanes[n]) continue;
#pragma unroll
                for (u32 lane = 0; lane < LANES<Bits>; ++lane) {
                    const Key key = op.key(batch.vectors[n], lane);
                    if (threshold.is_level(key) & (batch.lanes[n] >> lane & 1)) atomicAdd(bins + threshold.bin(key), 1);
                }
            }
        });
        __syncthreads();
#pragma unroll
        for (u32 n = 0; n < THREAD_BINS; ++n) counts[n] = own[n / 4].words[n % 4];
    }

    // Passes over the part, and adds its elements to `counts`. With `copies`, those start as the counts of the parts before.
    INLINE void copy(Counts& counts, bool copies) const {
        const u64 taken = threshold.above + threshold.level <= l.room ? threshold.level : l.k - threshold.above;
        const u64 skipped = op.p.tie ? 0 : threshold.level - taken;
        const Winners<Op> winners(op, l, slice);
        const auto place = [&](u64 above, u64 level) { return above + least(most(level, skipped) - skipped, taken); };
        for_each_batch<Bits>(op.p, slice, part, [&](const Batch<Bits>& batch) {
            // Both counts share a word, and so do the bits of the lanes that they count.
            u32 lanes[BATCH], before[BATCH], totals[BATCH];
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                lanes[n] = 0;
#pragma unroll
                for (u32 lane = 0; lane < LANES<Bits>; ++lane) {
                    const Key key = op.key(batch.vectors[n], lane);
                    if (threshold.is_above(key)) lanes[n] |= 1 << lane;
                    if (threshold.is_level(key)) lanes[n] |= 0x10000 << lane;
                }
                lanes[n] &= batch.lanes[n] * 0x10001;
                before[n] = __popc(lanes[n] & 0xffff) | __popc(lanes[n] >> 16) << 16;
            }
            scan_block(before, totals);
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                u64 above = counts.above + (before[n] & 0xffff), level = counts.level + (before[n] >> 16);
#pragma unroll 1
                for (u32 left = copies ? (lanes[n] | lanes[n] >> 16) & 0xffff : 0; left; left &= left - 1) {
                    const u32 lane = __ffs(left) - 1, is_above = lanes[n] >> lane & 1;
                    if (is_above || level - skipped < taken) winners.put(place(above, level), batch.position(n) + lane);
                    above += is_above, level += !is_above;
                }
                counts.above += totals[n] & 0xffff, counts.level += totals[n] >> 16;
            }
        });
        if (!copies || part + 1 < op.p.parts) return;

        const u64 filled = place(counts.above, counts.level);
        if (l.counts && threadIdx.x == 0) write(l.counts + 8 * slice, filled);
#pragma unroll 1
        for (u64 empty = filled + threadIdx.x; empty < l.k && !l.counts; empty += blockDim.x) winners.put(empty, NOWHERE);
    }
};

// What the parts of one slice share. src/choose/topk.rs has its size.
template <class Key, u32 DIGITS, u32 BINS> struct SplitState {
    u64 bins[DIGITS][BINS];
    // The threshold that each launch has worked with.
    struct alignas(32) {
        Threshold<Key> value;
    } thresholds[DIGITS + 1];

    // The counts of each part follow.
    INLINE Counts* counts() { return reinterpret_cast<Counts*>(this + 1); }
};

// The block of a split selection, whose digits have 11 bits.
constexpr u32 SPLIT_THREADS = 256;

template <class Op> INLINE void topk_radix(const Params& p, const Lists& l) {
    constexpr u32 DIGITS = (Op::KEY_BITS + 10) / 11;
    using State = SplitState<Word<typename Op::Bits>, DIGITS, SPLIT_THREADS * THREAD_BINS>;
    const Op op(p);
    const bool split = p.parts > 1;
    Selection<Op> selection{op, l, p.group(), split ? blockIdx.x : 0};
    auto& threshold = selection.threshold;
    State& state = *reinterpret_cast<State*>(p.workspace + selection.slice * (sizeof(State) + (p.parts + 1) / 2 * 32));
    const u32 digit = p.step - FIRST_DIGIT, own_bins = threadIdx.x * THREAD_BINS;

    Counts counts{};
    if (split && p.step == CLEAR) {
#pragma unroll 1
        for (u32 bin = selection.part * SPLIT_THREADS + threadIdx.x; bin < sizeof(state.bins) / 8; bin += p.parts * SPLIT_THREADS) {
            reinterpret_cast<u64*>(state.bins)[bin] = 0;
        }
        return;
    } else if (split && p.step == COPY) {
        threshold = state.thresholds[DIGITS].value;
        u64 sums[2] = {}, totals[2];
#pragma unroll 1
        for (u32 part = threadIdx.x; part < selection.part; part += SPLIT_THREADS) {
            sums[0] += state.counts()[part].above, sums[1] += state.counts()[part].level;
        }
        scan_block(sums, totals);
        counts = {totals[0], totals[1]};
    } else if (split) {
        if (digit > 0) {
            u64 weights[THREAD_BINS];
#pragma unroll
            for (u32 n = 0; n < THREAD_BINS; ++n) weights[n] = state.bins[digit - 1][own_bins + n];
            threshold = state.thresholds[digit - 1].value;
            if (!selection.is_final()) threshold = threshold.narrowed(weights, l.k);
        }
        if (selection.part == 0 && threadIdx.x == 0) state.thresholds[digit].value = threshold;
    }

#pragma unroll 1
    while (!selection.is_final()) {
        u32 weights[THREAD_BINS];
        selection.histogram(weights);
        if (split) {
#pragma unroll
            for (u32 n = 0; n < THREAD_BINS; ++n) {
                if (weights[n]) atomicAdd(&state.bins[digit][own_bins + n], u64(weights[n]));
            }
            return;
        }
        threshold = threshold.narrowed(weights, l.k);
    }

    // The launch after the last digit's counts.
    const bool copies = !split || p.step == COPY;
    if (copies || digit == DIGITS) selection.copy(counts, copies);
    if (!copies && digit == DIGITS && threadIdx.x == 0) state.counts()[selection.part] = counts;
}
