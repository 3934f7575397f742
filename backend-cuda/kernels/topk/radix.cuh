// Radix selection: the best k elements of a slice, or up to `room` of them, in the order of their indices.
//
// 1. Passes over the slice narrow a threshold (threshold.cuh), until it is one key or what reaches it has room.
// 2. One more copies out the elements above it, and as many as are needed of those that are level with it: the first or
//    the last of them, by the tie rule. It marks them (marks.cuh), and prefix sums give each its place.
//
// With no room to spare, that is an unsorted top-k already. Otherwise it goes to the workspace, as the input of sort.cuh or, for
// an unsorted result, of a second selection of exactly k.
//
// A block does all that for a whole slice in one launch. Where slices are few, each is split into parts and each pass is a
// launch: the parts add their histograms up in the workspace, and count their elements before they copy them.
#pragma once

#include "memory/batches.cuh"
#include "topk/marks.cuh"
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
        const Batches<Bits> batches(op.p, slice, part);
        clear();
#pragma unroll 1
        for (i32 done = 0; done < batches.len; done += batches.size()) {
            const Batch batch = batches.load(done);
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                if (!batch.lanes(n)) continue;
#pragma unroll
                for (u32 lane = 0; lane < V; ++lane) {
                    const u32 bin = batch.lanes(n) >> lane & 1 ? threshold.bin(op.key(batch.vectors[n], lane)) : threshold.spare_bin();
                    atomicAdd(reinterpret_cast<u32*>(dynamic_shared) + bin, 1);
                }
            }
        }
        __syncthreads();
#pragma unroll
        for (u32 n = 0; n < THREAD_BINS; ++n) counts[n] = dynamic_shared[2 * threadIdx.x + n / 4].words[n % 4];
    }

    // Passes over the part, and adds its elements to `counts`. With `copies`, those start as the counts of the parts before.
    INLINE void copy(Counts& counts, bool copies) const {
        const Batches<Bits> batches(op.p, slice, part);
        const i32 stretch = Marked::THREAD_CELLS * V * blockDim.x;
#pragma unroll 1
        for (i32 done = 0; done < batches.len; done += stretch) {
            mark(batches, done, least(done + stretch, batches.len));
            u32 before[2], totals[2];
            Marked::count(before[0], before[1]);
            const u32 own_level = before[1];
            scan_block(before, totals);
            const Counts first = counts, own{first.above + before[0], first.level + before[1]};
            counts.above += totals[0], counts.level += totals[1];
            if (!copies || place(counts) == place(first)) continue;

            const u32 skips = least<u64>(most(skipped(), own.level) - own.level, own_level);
            const u32 takes = place({0, own.level + own_level}) - place({0, own.level});
            if (takes < own_level) Marked::keep_level(skips, skips + takes);
            Marked::chosen_before(threadIdx.x) = place(own) - place(first);
            __syncthreads();
            const auto position_of = [&](u32 rank) { return u64(batches.start + done + Marked::find(rank)); };
            winners().template put_each<2>(place(first), place(counts) - place(first), threadIdx.x, blockDim.x, position_of);
        }
        if (!copies || part + 1 < op.p.parts) return;
        if (!l.counts) winners().pad(place(counts) + threadIdx.x, blockDim.x);
        else if (threadIdx.x == 0) write(l.counts + 8 * slice, place(counts));
    }

  private:
    static constexpr u32 V = LANES<Bits>;
    using Marked = Marks<V>;
    static_assert(THREAD_BINS == 8 && THREAD_MARKS == 8, "bins and marks take turns in two vectors of each thread");

    INLINE Winners<Op> winners() const { return {op, l, slice, true}; }

    // The level elements that are copied, and those before them that are not.
    INLINE u64 taken() const { return threshold.above + threshold.level <= l.room ? threshold.level : l.k - threshold.above; }
    INLINE u64 skipped() const { return op.p.tie ? 0 : threshold.level - taken(); }

    // The place of the next element that is copied after so many have been passed.
    INLINE u64 place(Counts passed) const { return passed.above + least(most(passed.level, skipped()) - skipped(), taken()); }

    static INLINE void clear() {
        __syncthreads();
        dynamic_shared[2 * threadIdx.x] = dynamic_shared[2 * threadIdx.x + 1] = {};
        __syncthreads();
    }

    INLINE void mark(const Batches<Bits>& batches, i32 first, i32 end) const {
        clear();
#pragma unroll 1
        for (u32 vector = threadIdx.x; first < end; first += batches.size(), vector += BATCH * blockDim.x) {
            const Batch batch = batches.load(first);
#pragma unroll
            for (u32 n = 0; n < BATCH; ++n) {
                if (!batch.lanes(n)) continue;
                u32 above = 0, reached = 0;
#pragma unroll
                for (u32 lane = 0; lane < V; ++lane) {
                    const Key key = op.key(batch.vectors[n], lane);
                    if (threshold.is_above(key)) above += 1 << lane;
                    if (threshold.is_reached_by(key)) reached += 1 << lane;
                }
                Marked::cell(vector + n * blockDim.x) = (above & batch.lanes(n)) << Marked::HALF | (reached ^ above) & batch.lanes(n);
            }
        }
        __syncthreads();
    }
};

// What the parts of one slice share. src/choose/radix.rs has its size.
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

    // In a split selection, the launch after the last digit only counts, and the one after that copies.
    const bool copies = !split || p.step == COPY;
    if (copies || digit == DIGITS) selection.copy(counts, copies);
    if (!copies && digit == DIGITS && threadIdx.x == 0) state.counts()[selection.part] = counts;
}
