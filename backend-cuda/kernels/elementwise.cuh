// Integer operations. Each thread makes two vectors of the result; the operation is a run-time switch.
#pragma once

#include "params.cuh"

// Mirrored in src/operator.rs.
enum BinaryOp : u32 { ADD, SUB, MUL, FLOOR_DIVIDE, REMAINDER, BIT_AND, BIT_OR, BIT_XOR, SHL, SHR };

// The `count` elements of an operand from the slice `first` on.
template <class Bits> struct Elements {
    const Params& p;
    const Operand& operand;
    u64 first, start;
    u32 count;
    i64 stride;
    bool evenly_spaced;

    INLINE Elements(const Params& p, const Operand& operand, u64 first, u32 count)
        : p(p), operand(operand), first(first), start(p.address(operand, first)), count(count) {
        const Walk& walk = operand.across;
        const bool nested = !walk.linear();
        stride = nested ? p.dims[walk.first_dim].stride : walk.stride;
        evenly_spaced = !nested || first % p.dims[walk.first_dim].len + count <= p.dims[walk.first_dim].len;
    }

    INLINE bool is_vector() const {
        return evenly_spaced && stride == sizeof(Bits) && count == LANES<Bits> && start % 16 == 0;
    }
    INLINE u64 address(u32 lane) const {
        return evenly_spaced ? start + lane * stride
                             : nested_offset(p.dims, operand.across, first + lane) + operand.address;
    }

    INLINE Vector load() const {
        if (is_vector()) return read<Vector>(start);
        Vector vector{};
#pragma unroll
        for (u32 lane = 0; lane < LANES<Bits>; ++lane) {
            if (lane < count) vector.put(lane, read<Bits>(address(lane)));
        }
        return vector;
    }

    INLINE void store(const Vector& vector) const {
        if (is_vector()) return write(start, bit_cast<uint4>(vector));
#pragma unroll
        for (u32 lane = 0; lane < LANES<Bits>; ++lane) {
            if (lane < count) write<Bits>(address(lane), vector.get<Bits>(lane));
        }
    }
};

// Divides magnitudes, then rounds toward -∞. `sign` is the sign bit of a signed type, and otherwise 0.
template <class Bits, class W> INLINE W divide(W a, W b, W sign, bool remainder) {
    if (b == 0) return 0;
    const W a_magnitude = a & sign ? -a & ONES<Bits> : a, b_magnitude = b & sign ? -b & ONES<Bits> : b;
    W quotient = a_magnitude / b_magnitude;
    if ((a ^ b) & sign) quotient = -quotient - (quotient * b_magnitude != a_magnitude);
    return remainder ? a - quotient * b : quotient;
}

template <class B> struct Binary {
    using Bits = B;
    using Acc = B;
};

template <class Bits> INLINE Vector combine(const Params& p, const Vector& left, const Vector& right) {
    using W = Word<Bits>;
    constexpr u32 V = LANES<Bits>, WIDTH = 8 * sizeof(Bits);
    Vector result{};
    const auto apply = [&](auto operation) {
#pragma unroll
        for (u32 lane = 0; lane < V; ++lane)
            result.put(lane, Bits(operation(left.get<Bits>(lane), right.get<Bits>(lane))));
    };
    const W sign = p.flip & SIGN<Bits>;
    switch (p.op) {
        case ADD:
            apply([](W a, W b) { return a + b; });
            break;
        case SUB:
            apply([](W a, W b) { return a - b; });
            break;
        case MUL:
            apply([](W a, W b) { return a * b; });
            break;
        case BIT_AND:
            apply([](W a, W b) { return a & b; });
            break;
        case BIT_OR:
            apply([](W a, W b) { return a | b; });
            break;
        case BIT_XOR:
            apply([](W a, W b) { return a ^ b; });
            break;
        // A negative count, read as unsigned, is at least the width.
        case SHL:
            apply([](W a, W b) { return b < WIDTH ? a << b : 0; });
            break;
        case SHR:
            apply([&](W a, W b) {
                const W fill = a & sign ? ONES<Bits> : 0;
                return (b < WIDTH ? (a ^ fill) >> b : 0) ^ fill;
            });
            break;
        default:
            apply([&](W a, W b) { return divide<Bits>(a, b, sign, p.op == REMAINDER); });
    }
    return result;
}

constexpr u32 ELEMENTWISE_THREADS = 256;

template <class Op> INLINE void elementwise(const Params& p) {
    using Bits = typename Op::Bits;
    constexpr u32 V = LANES<Bits>, PITCH = ELEMENTWISE_THREADS * V;
    u64 first = u64(blockIdx.x) * (2 * PITCH) + threadIdx.x * V;

    // `scalar` is repeated to fill 64 bits.
    const Vector scalar{{u32(p.scalar), u32(p.scalar >> 32), u32(p.scalar), u32(p.scalar >> 32)}};
    Vector left[2] = {}, right[2] = {scalar, scalar};
    const bool dense = p.has(ALIGNED) && first + PITCH + V <= p.slices;
    if (dense) {
#pragma unroll
        for (u32 n = 0; n < 2; ++n) {
            left[n] = read<Vector>(p.input.address + (first + n * PITCH) * sizeof(Bits));
            if (p.other.address) right[n] = read<Vector>(p.other.address + (first + n * PITCH) * sizeof(Bits));
        }
    }
#pragma unroll 1
    for (u32 n = 0; n < 2 && first < p.slices; ++n, first += PITCH, left[0] = left[1], right[0] = right[1]) {
        const u32 count = least<u64>(V, p.slices - first);
        if (!dense) left[0] = Elements<Bits>(p, p.input, first, count).load();
        if (!dense && p.other.address) right[0] = Elements<Bits>(p, p.other, first, count).load();
        const Vector result = combine<Bits>(p, left[0], right[0]);
        if (dense) write(p.output.address + first * sizeof(Bits), bit_cast<uint4>(result));
        else Elements<Bits>(p, p.output, first, count).store(result);
    }
}
