// Sums and means of floats.
//
// The at most 32 elements of a partial are added plainly. Accumulators are merged in double-word arithmetic, whose error
// is of the order of the unit roundoff squared, so a sum's error hardly depends on its length or its traversal.
#pragma once

#include "operators/formats.cuh"
#include "operators/operator.cuh"

template <class Format> struct FloatSum : Operator<typename Format::Bits> {
    using Bits = typename Format::Bits;
    using Operator<Bits>::Operator, Operator<Bits>::p;
    using Real = typename Format::Real;
    struct Partial {
        Real sum;
        u32 ignored;
    };
    struct Accumulator {
        Real high, low;
        u64 ignored;
    };
    static constexpr bool ROUNDS = true;
    static constexpr u32 PARTIAL_LEN = 32;

    INLINE Partial identity() const { return {}; }
    INLINE Partial combine(Partial a, Partial b) const { return {a.sum + b.sum, a.ignored + b.ignored}; }
    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const { return {a.sum, 0, a.ignored}; }

    INLINE Partial lift(const Vector& vector, u32 lane, u32) const {
        const Real value = Format::decode(vector.get<Bits>(lane));
        return p.has(IGNORE_NAN) && value != value ? Partial{0, 1} : Partial{value, 0};
    }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const Real sum = a.high + b.high, from_b = sum - a.high;
        const Real error = (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low);
        // An infinite sum has no error, although the formula gives NaN.
        const Real low = error == error ? error : 0, high = sum + low;
        return {high, low - (high - sum), a.ignored + b.ignored};
    }

    INLINE void finish(const Output& output, Accumulator acc, u64 count) const {
        write_real<Format>(p, output.address, p.op == MEAN ? acc.high / Real(count - acc.ignored) : acc.high);
    }
};
