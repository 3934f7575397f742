// The serial scan, for short, dense slices. A block stages whole slices in shared memory, and one thread, or a
// team of a few, reads each from there.
//
// The input is a run of groups, each `len` rows of `width` slices side by side; `width` is 1 for plain rows.
// A block takes `tile_columns` slices, which are whole groups.
#pragma once

#include "operator.cuh"
#include "stage.cuh"

constexpr u32 SCAN_THREADS = 256;

template <class Op> INLINE void scan(const Params& p) {
    using Bits = typename Op::Bits;
    constexpr u32 PER_WORD = 4 / sizeof(Bits);
    const Op op(p);
    const u32 len = p.len, width = p.width, slice_bytes = len * sizeof(Bits), pitch = width * sizeof(Bits);
    const u64 first = u64(blockIdx.x) * u32(p.tile_columns);
    const u32 count = least(p.slices - first, p.tile_columns);
    const Stage<Bits, false> stage(p.input.address + first * slice_bytes, count * slice_bytes, SCAN_THREADS);

    // Each member of a team takes `part_len` neighbouring positions, which are one run.
    const u32 member = threadIdx.x & p.team - 1, own = threadIdx.x >> p.team_shift();
    const u32 start = least(member * u32(p.part_len), len), steps = least(u32(p.part_len), len - start);
#pragma unroll 1
    for (u32 round = 0; round < count; round += SCAN_THREADS >> p.team_shift()) {
        const u32 slice = least(round + own, count - 1);
        u32 byte = stage.skew + slice * slice_bytes + start * pitch, step = 0;
        auto part = op.none();
        if (width > 1) {
            byte -= slice % width * (slice_bytes - sizeof(Bits));
        } else if constexpr (PER_WORD > 1) {
#pragma unroll 1
            for (u32 low = stage.word(byte), high; step + PER_WORD <= steps; step += PER_WORD, byte += 4, low = high) {
                high = stage.word(byte + 4);
                const Vector word = Vector::of(__funnelshift_r(low, high, byte * 8));
#pragma unroll
                for (u32 lane = 0; lane < PER_WORD; ++lane) part = op.join(part, op.lift(word, lane, step + lane));
            }
        }
#pragma unroll 1
        for (; step < steps; ++step, byte += pitch) part = op.join(part, op.lift(stage.at(byte), 0, step));
        const auto acc = merge_lanes(op, op.close(part, [&](u32 step) { return u64(start + step); }), p.team);
        if (member == 0 && round + own < count) op.finish(first + slice, acc);
    }
}
