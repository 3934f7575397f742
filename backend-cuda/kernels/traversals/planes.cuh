// Planes: many short columns of wide elements. Each thread scans a few of them, and loads element by element.
//
// Writing results is much of the work here, and neighbouring threads have neighbouring ones. The columns traversal
// would spend more on merging than on the elements.
#pragma once

#include "operators/operator.cuh"

constexpr u32 PLANES_THREADS = 256;

// The input is a run of groups, each `len` planes of `width` slices. A block's slices lie within one group.
template <class Op> INLINE void planes(const Params& p) {
    using Bits = typename Op::Bits;
    constexpr u32 COLUMNS = 4, STEPS = LANES<Bits>, PER_BLOCK = COLUMNS * PLANES_THREADS;
    const Op op(p);
    const u32 blocks = (p.width + PER_BLOCK - 1) / PER_BLOCK, group = blockIdx.x / blocks;
    const u64 column = u64(blockIdx.x - group * blocks) * PER_BLOCK + threadIdx.x;
    if (column >= p.width) return;
    const u32 count = least<u64>(COLUMNS, (p.width - column + PLANES_THREADS - 1) / PLANES_THREADS);
    u64 slice = group * p.width + column, address = p.address(p.input, slice);

    typename Op::Partial partials[COLUMNS];
#pragma unroll
    for (auto& partial : partials) partial = op.identity();
#pragma unroll 1
    for (u32 first = 0, len = p.len; first < len; first += STEPS) {
        Bits elements[STEPS][COLUMNS] = {};
#pragma unroll
        for (u32 step = 0; step < STEPS; ++step, address += p.input.along.stride) {
#pragma unroll
            for (u32 n = 0; n < COLUMNS; ++n) {
                if (first + step < len && n < count)
                    elements[step][n] = read<Bits>(address + n * PLANES_THREADS * sizeof(Bits));
            }
        }
#pragma unroll
        for (u32 step = 0; step < STEPS && first + step < len; ++step) {
#pragma unroll
            for (u32 n = 0; n < COLUMNS; ++n)
                partials[n] = op.combine(partials[n], op.lift(Vector::of(elements[step][n]), 0, first + step));
        }
    }
#pragma unroll 1
    for (u32 left = count; left > 0; --left, slice += PLANES_THREADS) {
        op.finish(p.output_of(slice), op.widen(partials[0], [](u32 step) { return u64(step); }), p.len);
#pragma unroll
        for (u32 n = 1; n < COLUMNS; ++n) partials[n - 1] = partials[n];
    }
}
