// A block's candidates for the best k, in shared memory.
#pragma once

#include "params.cuh"

// One comparison of a bitonic sort that puts the best first: `pair` of those that are `distance` apart, on the
// way to sorted runs of `run` entries.
template <class Entry, class Count> INLINE void order_pair(Entry* entries, Count pair, Count run, Count distance) {
    const Count low = 2 * pair - (pair & distance - 1);
    const Entry a = entries[low], b = entries[low + distance];
    if (low & run ? b < a : a < b) entries[low] = b, entries[low + distance] = a;
}

// Sorts `count` entries, a power of two that is at most twice the block's threads.
template <class Entry> INLINE void sort_by_merging(Entry* entries, u32 count) {
    const bool active = threadIdx.x < count / 2, warp_active = (threadIdx.x & ~31u) < count / 2;
    __syncthreads();
#pragma unroll 1
    for (u32 run = 2; run <= count; run *= 2) {
        u32 distance = run / 2;
#pragma unroll 1
        for (; distance > 32; distance /= 2) {
            if (active) order_pair<Entry, u32>(entries, threadIdx.x, run, distance);
            __syncthreads();
        }
        // From here on each warp keeps to its own 64 entries.
#pragma unroll 1
        for (; distance > 0 && warp_active; distance /= 2) {
            if (active) order_pair<Entry, u32>(entries, threadIdx.x, run, distance);
            __syncwarp();
        }
        if (run >= 64 || run == count) __syncthreads();
    }
}

INLINE u32 next_power_of_two(u32 n) { return n <= 1 ? 1 : 1u << 32 - __clz(n - 1); }

// Sorts a few entries by counting, for each, those that beat it: `sharers` threads count for one entry.
template <class Entry> INLINE void sort_by_counting(Entry* entries, u32 count, u32 sharers) {
    const u32 own = threadIdx.x >> 31 - __clz(sharers), sharer = threadIdx.x & sharers - 1;
    const Entry entry = own < count ? entries[own] : Entry{};
    u32 place = 0;
#pragma unroll 4
    for (u32 other = sharer; other < count && own < count; other += sharers) place += entry < entries[other];
#pragma unroll 1
    for (u32 distance = sharers / 2; distance > 0; distance /= 2) place += __shfl_xor_sync(~0u, place, distance);
    // Only empty entries can be equal, and they go last.
    const u32 existing = __syncthreads_count(sharer == 0 && entry.exists());
    if (sharer == 0 && entry.exists()) entries[place] = entry;
    if (threadIdx.x >= existing && threadIdx.x < count) entries[threadIdx.x] = {};
    __syncthreads();
}

// Sorts the first `count` entries, at most two for each thread, best first. Every thread of the block calls this.
template <class Entry> OUTLINE void sort(Entry* entries, u32 count) {
    constexpr u32 MOST_COMPARISONS = 32;
    __builtin_assume(__isShared(entries));
    const u32 padded = next_power_of_two(count), sharers = least(blockDim.x >> 31 - __clz(padded), 32u);
    if (count <= sharers * MOST_COMPARISONS) {
        __syncthreads();
        return sort_by_counting(entries, count, most(sharers, 1u));
    }
#pragma unroll 1
    for (u32 slot = count + threadIdx.x; slot < padded; slot += blockDim.x) entries[slot] = {};
    sort_by_merging(entries, padded);
}

// It has room for two entries for each thread, and `k` is at most the number of threads. Every thread of the
// block calls every method.
template <class Entry> struct Pool {
    Entry* entries;
    u32& count;
    u32 k;
    Entry threshold{};  // at least k entries of the slice are this good, so worse ones are turned away

    INLINE bool wants(Entry entry) const { return entry.exists() && !(entry < threshold); }

    // When the pool is full, it keeps the best k and raises the threshold.
    template <u32 N> INLINE void admit(Entry (&offered)[N]) {
#pragma unroll 1
        for (;;) {
            bool refused = false;
#pragma unroll
            for (Entry& entry : offered) {
                if (!wants(entry)) continue;
                const u32 slot = atomicAdd(&count, 1);
                if (slot < 2 * blockDim.x) entries[slot] = entry, entry = {};
                else refused = true;
            }
            if (!__syncthreads_or(refused)) return;
            if (threadIdx.x == 0) count = k;
            sort(entries, 2 * blockDim.x);
            threshold = entries[k - 1];
        }
    }

    // Empties the pool, and sets the threshold from one entry of each thread. The winners of 2k groups of threads give
    // nearly as high a threshold as all of them would, for less sorting.
    INLINE void restart(Entry best) {
        const u32 groups = least(next_power_of_two(2 * k), blockDim.x);
        entries[threadIdx.x] = best;
        __syncthreads();
        if (threadIdx.x == 0) count = 0;
        if (threadIdx.x < groups) {
#pragma unroll 4
            for (u32 other = threadIdx.x + groups; other < blockDim.x; other += groups)
                best = most(best, entries[other]);
            entries[threadIdx.x] = best;
        }
        sort(entries, groups);
        threshold = entries[k - 1];
        __syncthreads();
    }

    // Sorts the pool, and gives the thread `n` the `n`-th best entry, if that is one of the best k.
    INLINE Entry drain() {
        const u32 used = count;
        sort(entries, used);
        return threadIdx.x < least(used, k) ? entries[threadIdx.x] : Entry{};
    }
};
