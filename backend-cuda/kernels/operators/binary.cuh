// The elementwise operations on integers. Which one is a run-time switch.
#pragma once

#include "params.cuh"

// Mirrored in src/operators.rs.
enum BinaryOp : u32 { ADD, SUB, MUL, FLOOR_DIVIDE, REMAINDER, BIT_AND, BIT_OR, BIT_XOR, SHL, SHR };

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
    using Accumulator = B;
};

// Calls `apply` with the launch's operation, as a function of two words. It is taken out of `apply`'s loop so.
template <class Bits, class Apply> INLINE void with_operation(const Params& p, Apply apply) {
    using W = Word<Bits>;
    constexpr u32 WIDTH = 8 * sizeof(Bits);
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
}
