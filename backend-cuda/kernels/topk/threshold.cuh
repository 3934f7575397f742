// Finding the key at which the weight of the best elements reaches a target, one digit at a time from the top.
//
// A *threshold* is a range of keys. It starts as all of them. A pass over the elements adds the weight of each whose key is
// in the range to the bin of its next digit, and the range then shrinks to the bin in which the target is reached. No
// element is stored, so no data can overflow anything. Top-k gives each element the weight 1.
#pragma once

#include "memory/prefix_sum.cuh"

// Each thread looks after this many bins, so a digit has 8 bits in a block of 32 threads and 13 in one of 1024.
constexpr u32 THREAD_BINS = 8;

template <class Key> struct Threshold {
    // The weights of the elements whose keys are above the range, and in it.
    u64 above, level;
    // The range is the 2^bits keys up to `high`.
    Key high;
    u32 bits;

    INLINE bool is_above(Key key) const { return key > high; }
    INLINE bool is_reached_by(Key key) const { return key >= high - (bits ? ~Key(0) >> 8 * sizeof(Key) - bits : 0); }

    // The bits below the next digit.
    INLINE u32 shift() const { return most<i32>(bits - (31 - __clz(blockDim.x * THREAD_BINS)), 0); }

    // Bin 0 has the greatest keys. Keys outside the range get later bins than all within it, where their weight does no harm,
    // and at most a spare one for each lane after the last.
    INLINE u32 bin(Key key) const { return least<Key>(high - key >> shift(), spare_bin()); }
    static INLINE u32 spare_bin() { return blockDim.x * THREAD_BINS + threadIdx.x % 32; }

    // The threshold after a pass that has left these `weights` in this thread's bins. If they don't reach the `target`, it only
    // learns their sum. Every thread of the block calls this.
    template <class Weight> INLINE Threshold narrowed(const Weight (&weights)[THREAD_BINS], u64 target) const {
        __shared__ Threshold found;
        Weight before[1] = {}, total[1];
#pragma unroll
        for (Weight weight : weights) before[0] += weight;
        const Weight own = before[0];
        scan_block(before, total);
        if (above + total[0] < target) return {above, total[0], high, bits};

        const Weight wanted = target - above;
        if (before[0] < wanted && wanted <= before[0] + own) {
#pragma unroll
            for (u32 n = 0; n < THREAD_BINS; before[0] += weights[n++]) {
                const Key passed = Key(threadIdx.x * THREAD_BINS + n) << shift();
                if (before[0] < wanted) found = {above + before[0], weights[n], high - passed, shift()};
            }
        }
        __syncthreads();
        return found;
    }
};
