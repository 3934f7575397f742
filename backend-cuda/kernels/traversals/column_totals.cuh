// The accumulators of a block of the columns traversal, in shared memory, a column for each slice, and their way to the output.
#pragma once

#include "memory/mailbox.cuh"

// The threads of such a block: up to 256, as far as each has room for so many `bytes`. Mirrored in src/choose/columns.rs.
constexpr u32 column_threads(u32 bytes, u32 threads = 256) {
    return threads * bytes <= 40 << 10 ? threads : column_threads(bytes, threads / 2);
}

constexpr u64 NO_SLICE = ~0ull;

// Each thread fills `PER_THREAD` neighbouring cells. A gap after them keeps the threads on different banks.
template <class Op, u32 PER_THREAD> struct ColumnTotals {
    using Accumulator = typename Op::Accumulator;
    static constexpr u32 GAP = PER_THREAD > 1, THREADS = column_threads(sizeof(Accumulator) * (PER_THREAD + GAP));

    Accumulator cells[THREADS * (PER_THREAD + GAP)];

    INLINE Accumulator& operator[](u32 cell) { return cells[cell + cell / PER_THREAD * GAP]; }
    INLINE Accumulator& own(u32 n) { return cells[threadIdx.x * (PER_THREAD + GAP) + n]; }

    // Merges the rows, then the parts, and finishes each column that `slice_of` gives a slice for.
    //
    // Parts merge along a tree whose root has the last ticket. One block alone would take longer to collect 
    // many columns from hundreds of others than they took to make them. With few, several threads share a
    // column's collecting, so the tree is flat.
    template <class SliceOf>
    INLINE void finish(const Params& p, const Op& op, u32 ticket, u32 rows, u32 columns, SliceOf slice_of) {
        const Mailbox<Accumulator> mailbox{p};
        const u32 node = p.parts - 1 - ticket;
        const u32 shift = most(__clz(columns - 1) - __clz(THREADS - 1), 0), sharers = 1 << shift,
                  fan_in = BATCH << shift;
#pragma unroll 1
        for (u32 distance = 1;; distance *= fan_in, rows = sharers) {
            merge_rows(op, rows, columns);
            if (distance >= p.parts || node & distance * fan_in - 1) break;
            const u32 children = least(fan_in - 1, ticket >> 31 - __clz(distance));
#pragma unroll 1
            for (u32 cell = threadIdx.x; cell < sharers * columns; cell += THREADS) {
                const u32 sharer = cell / columns;
                const u64 slice = slice_of(cell - sharer * columns), apart = distance * p.slices;
                const u32 count = slice == NO_SLICE ? 0 : children + sharers - 1 - sharer >> shift;
                const Accumulator own = sharer == 0 ? (*this)[cell] : no_elements(op);
                (*this)[cell] =
                    mailbox.merge_into(op, own, node * p.slices + slice + (sharer + 1) * apart, sharers * apart, count);
            }
        }
#pragma unroll 1
        for (u32 column = threadIdx.x; column < columns; column += THREADS) {
            const u64 slice = slice_of(column);
            if (slice == NO_SLICE) continue;
            if (node == 0) op.finish(p.output_of(slice), (*this)[column], p.len);
            else mailbox.post(node * p.slices + slice, (*this)[column]);
        }
    }

    INLINE void merge_rows(const Op& op, u32 rows, u32 columns) {
        __syncthreads();
#pragma unroll 1
        while (rows > 1) {
            const u32 upper = rows / 2 * columns;
            rows -= rows / 2;
#pragma unroll 1
            for (u32 cell = threadIdx.x; cell < upper; cell += THREADS) {
                (*this)[cell] = op.merge((*this)[cell], (*this)[cell + rows * columns]);
            }
            __syncthreads();
        }
    }
};
