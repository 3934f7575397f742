// An accumulator with its count of elements, and the merging of those across a block and across parts.
#pragma once

#include "operators/operator.cuh"
#include "tiling.cuh"

template <bool COUNTED> struct Count {
    INLINE void add(u64) {}
    INLINE u64 count_or(u64 all) const { return all; }
};

template <> struct Count<true> {
    u64 count;

    INLINE void add(u64 more) { count += more; }
    INLINE u64 count_or(u64) const { return count; }
};

// Elements are counted only where some may be excluded, and an index shows by itself whether there were any.
template <class Op, bool EXCLUDES> struct Total : Count<EXCLUDES && !Op::INDEXED> {
    typename Op::Accumulator accumulator;

    static INLINE Total of(typename Op::Accumulator accumulator, u32 count) {
        Total total{{}, accumulator};
        total.add(count);
        return total;
    }

    INLINE Total merged(const Op& op, Total other) const {
        other.accumulator = op.merge(accumulator, other.accumulator);
        other.add(this->count_or(0));
        return other;
    }

    INLINE void finish(const Op& op, const Output& output) const {
        op.finish(output, accumulator, this->count_or(op.p.len));
    }
};

// Merges `rows` rows of `pitch` cells into the first. Every thread of the block calls it.
template <class Op, class T> INLINE void merge_rows(const Op& op, T* cells, u32 rows, u32 pitch) {
    __syncthreads();
#pragma unroll 1
    while (rows > 1) {
        const u32 upper = rows / 2 * pitch;
        rows -= rows / 2;
#pragma unroll 1
        for (u32 cell = threadIdx.x; cell < upper; cell += TILE_THREADS) {
            cells[cell] = cells[cell].merged(op, cells[cell + rows * pitch]);
        }
        __syncthreads();
    }
}

// A block of a merging launch takes some neighbouring slices, with `p.team` threads for each.
struct MergeTeam {
    const u32 columns, member;
    const u64 slice;

    INLINE explicit MergeTeam(const Params& p)
        : columns(TILE_THREADS >> p.team_shift()),
          member(threadIdx.x / columns),
          slice(u64(blockIdx.x) * columns + threadIdx.x % columns) {}

    INLINE bool finishes(const Params& p) const { return member == 0 && slice < p.slices; }

    // Gives member 0 the merge of the parts from `first` to `end`, which each have a total for every slice.
    template <class Op, class T> INLINE T merge(const Params& p, const Op& op, const T* parts, u32 first, u32 end) const {
        constexpr u32 IN_FLIGHT = sizeof(T) <= 16 ? 8 : 4;
        T total = T::of(no_elements(op), 0);
#pragma unroll 1
        for (u32 part = first + member; part < end && slice < p.slices; part += IN_FLIGHT * p.team) {
            T loaded[IN_FLIGHT];
#pragma unroll
            for (u32 n = 0; n < IN_FLIGHT; ++n) loaded[n] = parts[least(part + n * p.team, end - 1) * p.slices + slice];
#pragma unroll
            for (u32 n = 0; n < IN_FLIGHT; ++n) {
                if (part + n * p.team < end) total = total.merged(op, loaded[n]);
            }
        }
        T* const cells = reinterpret_cast<T*>(dynamic_shared);
        cells[threadIdx.x] = total;
        merge_rows(op, cells, p.team, columns);
        return cells[threadIdx.x];
    }
};
