// The serial scan, for short rows with no gaps. A block stages `width` whole rows in shared memory, and one thread reads
// each from there.
#pragma once

#include "operators/operator.cuh"
#include "memory/stage.cuh"

constexpr u32 SCAN_THREADS = 256;

template <class Op> INLINE void scan(const Params& p) {
    using Bits = typename Op::Bits;
    constexpr u32 PER_WORD = 4 / sizeof(Bits);
    const Op op(p);
    const u32 len = p.len, row_bytes = len * sizeof(Bits);
    const u64 first = u64(blockIdx.x) * u32(p.width);
    const u32 count = least(p.slices - first, p.width);
    const Stage<Bits, false> stage(p.input.address + first * row_bytes, count * row_bytes, SCAN_THREADS);

#pragma unroll 1
    for (u32 row = threadIdx.x; row < count; row += SCAN_THREADS) {
        u32 byte = stage.skew + row * row_bytes, step = 0;
        auto partial = op.identity();
        if constexpr (PER_WORD > 1) {
#pragma unroll 1
            for (u32 low = stage.word(byte), high; step + PER_WORD <= len; step += PER_WORD, byte += 4, low = high) {
                high = stage.word(byte + 4);
                const Vector word = Vector::of(__funnelshift_r(low, high, byte * 8));
#pragma unroll
                for (u32 lane = 0; lane < PER_WORD; ++lane) {
                    partial = op.combine(partial, op.lift(word, lane, step + lane));
                }
            }
        }
#pragma unroll 1
        for (; step < len; ++step, byte += sizeof(Bits)) partial = op.combine(partial, op.lift(stage.at(byte), 0, step));
        op.finish(p.output_of(first + row), op.widen(partial, [](u32 step) { return u64(step); }), len);
    }
}
