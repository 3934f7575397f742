// Two bits for each element of a long stretch of a slice, in shared memory: whether it is above a threshold, and whether it is
// level with it. From them a block finds the n-th chosen element, so that neighbouring threads can write neighbouring places.
#pragma once

#include "base.cuh"

// The words that each thread looks after, which stand for neighbouring elements.
constexpr u32 THREAD_MARKS = 8;

// Where the set bit is that has `rank` others below it. There is one.
INLINE u32 nth_bit(u32 word, u32 rank) {
    u32 bit = 0;
#pragma unroll
    for (u32 half = 16; half > 0; half /= 2) {
        if (__popc(word & (1u << bit + half) - 1) <= rank) bit += half;
    }
    return bit;
}

// The lowest `count` set bits, or all if there are fewer.
INLINE u32 lowest_bits(u32 word, i32 count) {
    return count >= __popc(word) ? word : word & (1u << nth_bit(word, most(count, 0))) - 1;
}

// A vector of V elements has a *cell*, with the level ones in its lower half.
template <u32 V> struct Marks {
    using Cell = typename Choose<V <= 4, u8, typename Choose<V == 8, u16, u32>::Type>::Type;
    static constexpr u32 HALF = 4 * sizeof(Cell), LEVEL = ~0u / ((1 << HALF) + 1);
    static constexpr u32 THREAD_CELLS = 4 * THREAD_MARKS / sizeof(Cell);

    static INLINE Cell& cell(u32 vector) { return reinterpret_cast<Cell*>(dynamic_shared)[vector]; }
    static INLINE u32& word(u32 thread, u32 n) { return dynamic_shared[2 * thread + n / 4].words[n % 4]; }
    // The chosen elements of the threads before this one.
    static INLINE u32& chosen_before(u32 thread) { return reinterpret_cast<u32*>(dynamic_shared)[THREAD_MARKS * blockDim.x + thread]; }

    // This thread's elements that are above the threshold, and level with it.
    static INLINE void count(u32& above, u32& level) {
        const Vector own[2] = {dynamic_shared[2 * threadIdx.x], dynamic_shared[2 * threadIdx.x + 1]};
        above = level = 0;
#pragma unroll
        for (u32 n = 0; n < THREAD_MARKS; ++n) above += __popc(own[n / 4].words[n % 4] & ~LEVEL), level += __popc(own[n / 4].words[n % 4] & LEVEL);
    }

    // Unmarks this thread's level elements, but for those from the `first`-th to the `end`-th.
    static INLINE void keep_level(i32 first, i32 end) {
#pragma unroll 1
        for (u32 n = 0; n < THREAD_MARKS; ++n) {
            u32& marks = word(threadIdx.x, n);
            const u32 level = marks & LEVEL;
            marks = marks & ~LEVEL | (first == end ? 0 : lowest_bits(level, end) ^ lowest_bits(level, first));
            if (first != end) first -= __popc(level), end -= __popc(level);
        }
    }

    // The element that has `rank` marked ones before it.
    static INLINE u32 find(u32 rank) {
        u32 thread = 0;
#pragma unroll 1
        for (u32 half = blockDim.x / 2; half > 0; half /= 2) {
            if (chosen_before(thread + half) <= rank) thread += half;
        }
        rank -= chosen_before(thread);
        const Vector own[2] = {dynamic_shared[2 * thread], dynamic_shared[2 * thread + 1]};
        u32 found = 0, marks = own[0].words[0];
#pragma unroll
        for (u32 n = 1; n < THREAD_MARKS; ++n) {
            if (rank >= __popc(marks)) rank -= __popc(marks), found = n, marks = own[n / 4].words[n % 4];
        }
        const u32 bit = (thread * THREAD_MARKS + found) * 32 + nth_bit((marks | marks >> HALF) & LEVEL, rank);
        return bit / (2 * HALF) * V + bit % HALF;
    }
};
