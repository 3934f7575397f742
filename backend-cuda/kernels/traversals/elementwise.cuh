// An elementwise operation whose operands are all contiguous and aligned. Each thread makes two vectors of the result.
#pragma once

#include "operators/binary.cuh"

constexpr u32 ELEMENTWISE_THREADS = 256;

template <class Op> INLINE void elementwise(const Params& p) {
    using Bits = typename Op::Bits;
    constexpr u32 V = LANES<Bits>, PITCH = ELEMENTWISE_THREADS * 16;
    const u64 first = u64(blockIdx.x) * (2 * PITCH) + threadIdx.x * 16, end = p.slices * sizeof(Bits);
    const auto load = [&](const Operand& operand, u64 byte) {
        return byte + 16 <= end ? read<Vector>(operand.address + byte)
                                : read_clipped(operand.address + byte, operand.address, end);
    };

    // `scalar` is repeated to fill 64 bits.
    const Vector scalar{{u32(p.scalar), u32(p.scalar >> 32), u32(p.scalar), u32(p.scalar >> 32)}};
    Vector left[2], right[2] = {scalar, scalar};
    const auto load_all = [&](auto load_one) {
#pragma unroll
        for (u32 n = 0; n < 2; ++n) {
            left[n] = load_one(p.input, first + n * PITCH);
            if (p.other.address) right[n] = load_one(p.other, first + n * PITCH);
        }
    };
    // With no branch between them, the loads are in flight together.
    if (first + PITCH + 16 <= end) load_all([](const Operand& from, u64 byte) { return read<Vector>(from.address + byte); });
    else load_all(load);

#pragma unroll 1
    for (u64 byte = first; byte < least(end, first + 2 * PITCH); byte += PITCH, left[0] = left[1], right[0] = right[1]) {
        Vector result{};
        with_operation<Bits>(p, [&](auto operation) {
#pragma unroll
            for (u32 lane = 0; lane < V; ++lane) {
                result.put(lane, Bits(operation(left[0].get<Bits>(lane), right[0].get<Bits>(lane))));
            }
        });
        if (byte + 16 <= end) {
            write(p.output.address + byte, bit_cast<uint4>(result));
            continue;
        }
#pragma unroll
        for (u32 lane = 0; lane < V; ++lane) {
            if (byte + lane * sizeof(Bits) >= end) break;
            write<Bits>(p.output.address + byte + lane * sizeof(Bits), result.get<Bits>(lane));
        }
    }
}
