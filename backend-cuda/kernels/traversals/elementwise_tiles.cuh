// An elementwise operation on any strides. Both sides are staged as the tiles of a reduction are, each in its own order,
// and the slots follow the output.
#pragma once

#include "operators/binary.cuh"
#include "memory/tile_stage.cuh"

template <class Op> INLINE void elementwise_tiles(const Params& p, const Tiling& t) {
    using Bits = typename Op::Bits;
    const auto corner_of = [&](u32 tile) {
        Corner corner{t.origin, ~0u};
        corner.move(t, t.cuts, tile);
        return corner;
    };
    // On an H100, `add-transpose` takes 79 µs through L1, and 87 past it.
    TileStage<2, true> stage(t);
    Corner next = corner_of(blockIdx.x);
    stage.fetch(next.at);
    __shared__ Slots slots;
    __shared__ Steps steps;
    slots.fill(t);
    steps.fill(t);

#pragma unroll 1
    for (u32 tile = blockIdx.x; tile < t.kept_tiles; tile += gridDim.x) {
        const Corner corner = next;
        i32 staged[2];
        stage.commit(staged);
        if (tile + gridDim.x < t.kept_tiles) stage.fetch((next = corner_of(tile + gridDim.x)).at);
        __syncthreads();

        u32 inside[THREAD_SLOTS], unused[THREAD_SLOTS];
        slots.within(t, corner.last & t.ragged, threadIdx.x, inside, unused);
        with_operation<Bits>(p, [&](auto operation) {
#pragma unroll 1
            for (u32 step = 0; step < t.steps; ++step) {
#pragma unroll
                for (u32 n = 0; n < THREAD_SLOTS; ++n) {
                    const u32 slot = threadIdx.x + n * TILE_THREADS;
                    const Bits left = shared_at<Bits>(staged[0] + slots.input[slot] + t.staged_steps[0][step]);
                    const Bits right =
                        p.other.address ? shared_at<Bits>(staged[1] + slots.second[slot] + t.staged_steps[1][step]) : Bits(p.scalar);
                    const u64 address = corner.at.output + slots.output[slot] + steps.output[step];
                    if (inside[n] & 1 << step) write<Bits>(address, Bits(operation(left, right)));
                }
            }
        });
        __syncthreads();
    }
}
