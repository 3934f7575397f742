// Columns: neighbouring slices are neighbours in memory, so each lane of a vector serves another slice.
//
// At each step a block loads `block_rows` by `block_columns` elements, a vector for each thread, and the
// next step is `block_rows` further down. Wide input is cut into vectors row by row. Narrow, dense input is FLAT:
// the block has all its columns and is one contiguous run, so that no lane is wasted.
#pragma once

#include "memory/unaligned.cuh"
#include "traversals/column_totals.cuh"

template <class Op> INLINE void columns(const Params& p) {
    using Bits = typename Op::Bits;
    constexpr u32 V = LANES<Bits>;
    __shared__ ColumnTotals<Op, V> totals;
    // For each vector of the block's first row: the slice of lane 0, and how many lanes have a slice.
    __shared__ u64 first_slices[ColumnTotals<Op, V>::THREADS];
    __shared__ u8 lanes_used[ColumnTotals<Op, V>::THREADS];

    const Op op(p);
    Ticket<Op> ticket{p};
    const u32 part = ticket.part();
    const u32 rows = p.block_rows, columns = p.block_columns;
    const u32 cell = threadIdx.x * V, row = cell / columns, column = cell - row * columns;
    u64 slice = u64(p.group()) * columns + column;
    u32 used = least(V, columns - column);
    if (!p.has(FLAT)) {
        // Each group of `width` slices is padded to whole vectors.
        const u64 vectors = (p.width + V - 1) / V, group = slice / V / vectors, within = slice - group * vectors * V;
        slice = group * p.width + within;
        used = slice < p.slices ? least<u64>(V, p.width - within) : 0;
    }
    first_slices[threadIdx.x] = slice;
    lanes_used[threadIdx.x] = used;

    if (row < rows && used) {
        const u64 top = part * p.part_len;
        const u32 height = least(p.part_len, p.len - top);
        // The last step may be short of rows. Where it has some of a vector's lanes, they are the lower ones.
        const u32 whole_steps = height / rows;
        const i32 last_lanes = (height - whole_steps * rows) * columns - cell;
        const u32 all_steps = whole_steps + (last_lanes > 0);
        const i64 pitch = rows * p.input.along.stride;
        u64 address = p.address(p.input, slice) + (top + row) * p.input.along.stride;

        u32 start = 0;
#pragma unroll 1
        do {
            // As many steps as a partial can take.
            const u32 steps = least(Op::PARTIAL_LEN, all_steps - start), whole = least(steps, whole_steps - start);
            // Past the end of a FLAT block's row, a vector's lanes are in the rows below.
            const auto lift = [&](const Vector& vector, u32 lane, u32 step) {
                return op.lift(vector, lane, place_for<Op>(step, top + ((start + step) * rows + (cell + lane) / columns)));
            };
            typename Op::Partial partials[V];
#pragma unroll
            for (auto& partial : partials) partial = op.identity();
#pragma unroll 1
            for (u32 step = 0; step < whole; step += BATCH) {
                // A place past the last step loads that step again, which keeps branches from between the loads.
                u64 addresses[BATCH] = {address};
#pragma unroll
                for (u32 n = 1; n < BATCH; ++n) addresses[n] = addresses[n - 1] + (step + n < whole ? pitch : 0);
                address = addresses[BATCH - 1] + pitch;
                Vector vectors[BATCH];
                read_any<Bits>(p, vectors, addresses);
                if (Op::FOLDS && step + BATCH <= whole && !p.has(IGNORE_NAN)) {
#pragma unroll
                    for (u32 lane = 0; lane < V; ++lane)
                        partials[lane] = fold<BATCH>(op, partials[lane], [&](u32 n) { return lift(vectors[n], lane, step + n); });
                    continue;
                }
                // An operator that folds seldom comes here, so its copy of this is kept small.
#pragma unroll(Op::FOLDS ? 1 : BATCH)
                for (u32 n = 0; n < BATCH; ++n) {
                    if (step + n >= whole) break;
#pragma unroll
                    for (u32 lane = 0; lane < V; ++lane)
                        partials[lane] = op.combine(partials[lane], lift(vectors[0], lane, step + n));
#pragma unroll
                    for (u32 later = 1; later < BATCH; ++later) vectors[later - 1] = vectors[later];
                }
            }
            if (whole < steps) {
                const Vector vector = read_clipped(address, p.span_start, p.span_len);
#pragma unroll
                for (u32 lane = 0; lane < V; ++lane) {
                    if (i32(lane) < last_lanes) partials[lane] = op.combine(partials[lane], lift(vector, lane, whole));
                }
            }

            u32 first_row = start * rows + row, before_wrap = columns - column;
#pragma unroll
            for (u32 lane = 0; lane < V; ++lane) {
                const auto acc = op.widen(partials[lane], [&](u32 step) { return top + (first_row + step * rows); });
                if (start == 0) totals.own(lane) = acc;
                else totals.own(lane) = op.merge(totals.own(lane), acc);
                if (--before_wrap == 0) before_wrap = columns, ++first_row;
            }
            start += steps;
        } while (start < all_steps);
    }

    totals.finish(p, op, ticket.number(), rows, columns, [&](u32 column) {
        return column % V < lanes_used[column / V] ? first_slices[column / V] + column % V : NO_SLICE;
    });
}
