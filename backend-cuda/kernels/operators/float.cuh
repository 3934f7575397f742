// Sums and means of floats.
//
// A run of at most 32 elements is added plainly. Runs are merged in double-word arithmetic, whose error is of the
// order of the unit roundoff squared, so a sum's error hardly depends on its length or its traversal.
#pragma once

#include "operators/formats.cuh"
#include "operators/value.cuh"

// Writes `value` as the input's type, or as it is if the output is widened.
template <class Format> INLINE void write_real(const Params& p, u64 slice, typename Format::Real value) {
    const u64 output = p.address(p.output, slice);
    if (p.output_size == sizeof(value)) write(output, value);
    else write<typename Format::Bits>(output, Format::encode(value));
}

template <class Format> struct FloatSum {
    using Bits = typename Format::Bits;
    using Real = typename Format::Real;
    struct Part {
        Real sum;
        u32 ignored;
    };
    struct Acc {
        Real high, low;
        u64 ignored;
    };
    static constexpr u32 RUN = 32;
    static constexpr bool INDEXED = false, ROUNDS = true;

    const Params& p;

    INLINE explicit FloatSum(const Params& p) : p(p) {}
    INLINE Part none() const { return {}; }
    INLINE Part join(Part a, Part b) const { return {a.sum + b.sum, a.ignored + b.ignored}; }
    INLINE Acc identity() const { return {}; }
    template <class IndexOf> INLINE Acc close(Part part, IndexOf) const { return {part.sum, 0, part.ignored}; }

    INLINE Part lift(const Vector& vector, u32 lane, u32) const {
        const Real value = Format::decode(vector.get<Bits>(lane));
        return p.has(IGNORE_NAN) && value != value ? Part{0, 1} : Part{value, 0};
    }

    INLINE Acc merge(Acc a, Acc b) const {
        const Real sum = a.high + b.high, from_b = sum - a.high;
        const Real error = (a.high - (sum - from_b)) + (b.high - from_b) + (a.low + b.low);
        // An infinite sum has no error, although the formula gives NaN.
        const Real low = error == error ? error : 0, high = sum + low;
        return {high, low - (high - sum), a.ignored + b.ignored};
    }

    INLINE void finish(u64 slice, Acc acc) const {
        write_real<Format>(p, slice, p.op == MEAN ? acc.high / Real(p.len - acc.ignored) : acc.high);
    }
};
