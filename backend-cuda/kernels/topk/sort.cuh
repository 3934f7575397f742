// A merge sort, best first: of what radix selection has left, or of whole slices that are short or nearly all wanted.
//
// Each thread sorts eight entries in its registers. Then pairs of sorted *runs* are merged until one is left. A thread makes
// eight entries of a merged run, and finds where they start in the two by bisection: the *merge path*.
//
// The first launch does that in shared memory, where a block may have several short slices. If a slice is more than a block
// holds, each further launch merges pairs of runs from one half of the workspace to the other.
#pragma once

#include "memory/mask.cuh"
#include "topk/winners.cuh"

constexpr u32 THREAD_ENTRIES = 8;

// Entries in shared memory. A gap after each thread's keeps threads on different banks.
template <class Entry> struct SharedEntries {
    INLINE Entry& operator[](u32 at) const { return reinterpret_cast<Entry*>(dynamic_shared)[at + at / THREAD_ENTRIES]; }

    // Stores a thread's entries from `first` on, between barriers.
    INLINE void exchange(u32 first, const Entry (&own)[THREAD_ENTRIES], bool stores) const {
        __syncthreads();
#pragma unroll
        for (u32 n = 0; n < THREAD_ENTRIES; ++n) {
            if (stores) (&(*this)[first])[n] = own[n];
        }
        __syncthreads();
    }

    // Sets `own` to the entries after the first `skipped` in the merge of the runs from `start` to `middle` and from there to `end`.
    INLINE void merge(u32 start, u32 middle, u32 end, u32 skipped, Entry (&own)[THREAD_ENTRIES]) const {
        const u32 both = start + middle + skipped;
        u32 left = most(start + middle + skipped, start + end) - end, highest = least(start + skipped, middle);
#pragma unroll 1
        while (left < highest) {
            const u32 probe = (left + highest) / 2;
            if ((*this)[probe] < (*this)[both - probe - 1]) highest = probe;
            else left = probe + 1;
        }
        u32 right = both - left;
        Entry from_left = left < middle ? (*this)[left] : Entry{}, from_right = right < end ? (*this)[right] : Entry{};
#pragma unroll
        for (Entry& entry : own) {
            const bool takes_right = from_left < from_right;
            entry = takes_right ? from_right : from_left;
            const u32 next = takes_right ? ++right : ++left;
            const Entry loaded = next < (takes_right ? end : middle) ? (*this)[next] : Entry{};
            if (takes_right) from_right = loaded;
            else from_left = loaded;
        }
    }
};

// Batcher's network of 19 comparisons.
template <class Entry> INLINE void sort_own(Entry (&own)[THREAD_ENTRIES]) {
    const auto order = [&](auto... places) {
        const u32 at[] = {u32(places)...};
#pragma unroll
        for (u32 n = 0; n < sizeof...(places); n += 2) {
            const Entry a = own[at[n]], b = own[at[n + 1]];
            own[at[n]] = most(a, b), own[at[n + 1]] = a < b ? a : b;
        }
    };
    order(0, 1, 2, 3, 4, 5, 6, 7, 0, 2, 1, 3, 4, 6, 5, 7, 1, 2, 5, 6);
    order(0, 4, 1, 5, 2, 6, 3, 7, 2, 4, 3, 5, 1, 2, 3, 4, 5, 6);
}

// The first launch. A team of `p.team` threads, which need not be a power of two, sorts one of the `p.parts` runs of a slice.
template <class Op> INLINE void sort_runs(const Params& p, const Lists& l, const Op& op) {
    using Entry = typename Op::Partial;
    const u32 teams = blockDim.x / p.team, size = p.team * THREAD_ENTRIES;
    const u32 team = p.has(ABREAST) ? threadIdx.x % teams : threadIdx.x / p.team;
    const u32 member = p.has(ABREAST) ? threadIdx.x / teams : threadIdx.x - team * p.team;
    const u64 number = u64(blockIdx.x) * teams + team, slice = p.parts > 1 ? blockIdx.x / p.parts : number;
    const bool live = team < teams && member < p.team && slice < p.slices;
    const u64 start = (number - slice * p.parts) * size;

    Entry own[THREAD_ENTRIES] = {};
    const u32 len = live ? least<u64>(most(p.limit(slice), start) - start, size) : 0;
    // Selection, lengths or the slice's end may leave a run short, and then fewer members have entries.
    const u32 members = (len + THREAD_ENTRIES - 1) / THREAD_ENTRIES, filled = members * THREAD_ENTRIES;
    const bool busy = member < members;
    if (busy) {
        const u64 input = p.address(p.input, slice) + start * p.input.along.stride;
#pragma unroll
        for (u32 n = 0; n < THREAD_ENTRIES; ++n) {
            const u32 ordinal = member + n * members;
            const auto element = read<typename Op::Bits>(input + least(ordinal, len - 1) * p.input.along.stride);
            if (ordinal < len) own[n] = op.lift(Vector::of(element), 0, ordinal);
        }
        if (p.mask.address) {
            const u64 mask = p.address(p.mask, slice);
#pragma unroll
            for (u32 n = 0; n < THREAD_ENTRIES; ++n) {
                const u32 lanes = own[n].exists();
                if (!kept_lanes(p.dims, p.mask.along, p.has(BIT_MASK), mask, start + member + n * members, lanes)) own[n] = {};
            }
        }
    }

    const SharedEntries<Entry> entries{};
    const u32 base = team * size, first = member * THREAD_ENTRIES;
#pragma unroll 1
    for (bool again = p.has(UNSORTED);; again = false) {
        sort_own(own);
#pragma unroll 1
        for (u32 run = THREAD_ENTRIES; run < size; run *= 2) {
            entries.exchange(base + first, own, busy);
            const u32 pair = first & -2 * run;
            if (busy) entries.merge(base + pair, base + least(pair + run, filled), base + least(pair + 2 * run, filled), first - pair, own);
        }
        if (!again) break;
#pragma unroll
        for (u32 n = 0; n < THREAD_ENTRIES; ++n) own[n] = first + n < l.k ? op.keyed_by_ordinal(own[n]) : Entry{};
    }
    entries.exchange(base + first, own, live);
    if (!live) return;

    if (l.to) {
        auto* const to = reinterpret_cast<typename Op::Accumulator*>(l.to) + slice * p.len + start;
#pragma unroll 1
        for (u32 place = member; place < least<u64>(size, p.len - start); place += p.team) {
            to[place] = op.widen(entries[base + place], [&](u32 ordinal) { return start + ordinal; });
        }
        return;
    }
    const Winners<Op> winners(op, l, slice, true);
    winners.template put_each<4>(0, least<u64>(size, l.k), member, p.team, [&](u32 place) { return op.ordinal(entries[base + place]); });
    winners.pad(size + member, p.team);
}

// How many of the first `count` entries of the merge of two runs are from the left one. Each lane of the warp tries one.
template <class Entry> INLINE u64 merge_path(const Entry* left, u64 left_len, const Entry* right, u64 right_len, u64 count) {
    u64 low = most(count, right_len) - right_len, high = least(count, left_len);
#pragma unroll 1
    while (low < high) {
        const u64 apart = (high - low + 31) / 32, probe = low + (threadIdx.x % 32 + 1) * apart - 1;
        low += apart * __popc(__ballot_sync(~0u, probe < high && !(left[probe] < right[count - probe - 1])));
        high = least(high, low + apart - 1);
    }
    return low;
}

// A further launch. Each of the `p.parts` blocks of a slice makes as many entries as it holds.
template <class Op> INLINE void merge_runs(const Params& p, const Lists& l, const Op& op) {
    using Entry = typename Op::Accumulator;
    __shared__ u64 from_left[2];
    const u32 size = blockDim.x * THREAD_ENTRIES;
    const u64 slice = blockIdx.x / p.parts, start = u64(blockIdx.x - slice * p.parts) * size, pair = l.to ? start & -2 * l.run : 0;
    const u64 left_len = least(l.run, p.len - pair), right_len = least(l.run, p.len - pair - left_len);
    const u64 first = least(start - pair, left_len + right_len);
    const u32 count = least<u64>(size, left_len + right_len - first);
    const Entry *const left = reinterpret_cast<const Entry*>(l.from) + slice * p.len + pair, *const right = left + left_len;
    if (const u32 warp = threadIdx.x / 32; warp < 2) {
        const u64 found = merge_path(left, left_len, right, right_len, first + warp * count);
        if (threadIdx.x % 32 == 0) from_left[warp] = found;
    }
    __syncthreads();

    const SharedEntries<Entry> entries{};
    const u32 middle = from_left[1] - from_left[0];
    Entry own[THREAD_ENTRIES] = {};
#pragma unroll
    for (u32 n = 0; n < THREAD_ENTRIES; ++n) {
        const u32 at = threadIdx.x + n * blockDim.x;
        if (at < count) own[n] = *(at < middle ? left + from_left[0] + at : right + (first - from_left[0]) + (at - middle));
    }
#pragma unroll
    for (u32 n = 0; n < THREAD_ENTRIES; ++n) entries[threadIdx.x + n * blockDim.x] = own[n];
    __syncthreads();
    entries.merge(0, middle, count, least(threadIdx.x * THREAD_ENTRIES, count), own);
    entries.exchange(threadIdx.x * THREAD_ENTRIES, own, true);

    if (l.to) {
#pragma unroll 1
        for (u32 at = threadIdx.x; at < count; at += blockDim.x) reinterpret_cast<Entry*>(l.to)[slice * p.len + start + at] = entries[at];
        return;
    }
    const auto position_of = [&](u32 at) { return op.index(entries[at]); };
    Winners<Op>(op, l, slice, true).template put_each<4>(start, least<u64>(size, l.k - start), threadIdx.x, blockDim.x, position_of);
}

template <class Op> INLINE void topk_sort(const Params& p, const Lists& l) {
    if (l.from) merge_runs(p, l, Op(p));
    else sort_runs(p, l, Op(p));
}
