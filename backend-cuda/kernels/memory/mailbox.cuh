// Passing partial results between the blocks of one launch, through the workspace.
//
// Each 32-bit word of a value travels in a 64-bit cell with a flag above it. A cell is written in one store, so
// the reader needs no fence: it polls until every flag is set, then zeroes the cells for the next launch. That is
// one trip through L2, where a fence and a count of finished blocks take three.
//
// A block may wait only for blocks with lower tickets, which ticket.cuh explains.
#pragma once

#include "memory/ticket.cuh"

template <class T> struct Mailbox {
    static constexpr int CELLS = Words<T>::COUNT;
    const Params& p;

    // The cells of this many slots are interleaved, so that a warp's loads of large values are contiguous.
    static constexpr u32 INTERLEAVED = CELLS > 4 ? 32 : 1;

    // The cells come after the slices' counters.
    INLINE u64 cell(u64 slot, int word) const {
        const u64 number = (slot / INTERLEAVED * CELLS + word) * INTERLEAVED + slot % INTERLEAVED;
        return p.workspace + most(gridDim.y, FEWEST_COUNTERS) * COUNTER_BYTES + number * 8;
    }

    INLINE void post(u64 slot, const T& value) const {
        const auto words = bit_cast<Words<T>>(value);
#pragma unroll
        for (int w = 0; w < CELLS; ++w) write_relaxed(cell(slot, w), 1ull << 32 | words.at[w]);
    }

    // Waits for `count` values, from the slot `first` on and `stride` slots apart.
    template <u32 N> INLINE void collect(T (&values)[N], u64 first, u64 stride, u32 count) const {
        Words<T> words[N];
        u32 complete;
        do {
            complete = 1;
#pragma unroll
            for (u32 n = 0; n < N; ++n) {
#pragma unroll
                for (int w = 0; w < CELLS; ++w) {
                    const u64 content = n < count ? read_relaxed(cell(first + n * stride, w)) : 1ull << 32;
                    words[n].at[w] = u32(content);
                    complete &= content >> 32;
                }
            }
        } while (!complete);
#pragma unroll
        for (u32 n = 0; n < N; ++n) {
            values[n] = bit_cast<T>(words[n]);
#pragma unroll
            for (int w = 0; w < CELLS; ++w) {
                if (n < count) write_relaxed(cell(first + n * stride, w), 0);
            }
        }
    }

    // Merges up to a batch of values into `acc`. Large ones come fewer at a time, for lack of registers.
    template <class Op> INLINE T merge_into(const Op& op, T acc, u64 first, u64 stride, u32 count) const {
        constexpr u32 N = CELLS <= 4 ? BATCH : CELLS <= 6 ? 2 : 1;
#pragma unroll 1
        for (u32 done = 0; done < BATCH && (done == 0 || done < count); done += N) {
            T values[N];
            collect(values, first + done * stride, stride, count - done);
#pragma unroll
            for (u32 n = 0; n < N; ++n) {
                if (done + n < count) acc = op.merge(acc, values[n]);
            }
        }
        return acc;
    }

    INLINE T receive(u64 slot) const {
        T value[1];
        collect(value, slot, 0, 1);
        return value[0];
    }
};
