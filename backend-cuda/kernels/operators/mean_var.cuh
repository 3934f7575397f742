// The mean and the variance of floats, from one pass.
//
// A partial adds up the differences of its elements from the first, and their squares. The differences are of the size
// of the spread, so a mean far from zero costs no digits. Accumulators are merged by the formula of Chan, Golub and
// LeVeque, with each mean in two words, so that the difference of two means is as accurate as those were.
#pragma once

#include "operators/formats.cuh"
#include "operators/operator.cuh"

template <class Format> struct MeanVar : Operator<typename Format::Bits> {
    using Bits = typename Format::Bits;
    using Operator<Bits>::Operator, Operator<Bits>::p;
    using Real = typename Format::Real;
    struct Partial {
        Real first, sum, squares;
        u32 count;
    };
    // The mean is `high + low`, and `squares` are those of the differences from it.
    struct Accumulator {
        Real high, low, squares;
        Words<u64> count;
    };
    static constexpr bool ROUNDS = true;
    static constexpr u32 PARTIAL_LEN = 32;

    INLINE Partial identity() const { return {}; }
    INLINE Real lift(const Vector& vector, u32 lane, u32) const { return Format::decode(vector.get<Bits>(lane)); }

    INLINE Partial combine(Partial a, Real value) const {
        const Real first = a.count ? a.first : value, difference = value - first;
        const Partial b = {first, a.sum + difference, fma(difference, difference, a.squares), a.count + 1};
        return p.has(IGNORE_NAN) && value != value ? a : b;
    }

    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const {
        const Real offset = a.sum * reciprocal(most(a.count, 1u));
        return accumulator(a.first, offset, a.squares - a.sum * offset, a.count);
    }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const u64 in_a = a.count.joined(), in_b = b.count.joined();
        const Real apart = (b.high - a.high) + (b.low - a.low), shift = apart * (Real(in_b) * reciprocal(in_a + in_b));
        const Real squares = a.squares + b.squares + apart * shift * Real(in_a);
        return in_a == 0 ? b : in_b == 0 ? a : accumulator(a.high, a.low + shift, squares, in_a + in_b);
    }

    INLINE void finish(const Output& output, Accumulator acc, u64) const {
        const Real zero = 0, count = acc.count.joined(), divisor = count - Real(bit_cast<double>(p.scalar));
        // `mean - mean` is NaN for an infinite mean. Squares that have overflowed may have become NaN.
        const Real mean = count > 0 ? acc.high + (acc.high - acc.high) : zero / zero;
        const Real squares = acc.squares == acc.squares ? most(acc.squares, zero) : 1 / zero;
        write(output.address, mean);
        write(output.address + p.output.along.stride, divisor > 0 && mean == mean ? squares / divisor : zero / zero);
    }

  private:
    static INLINE Real reciprocal(u64 count) { return 1 / Real(count); }

    static INLINE Accumulator accumulator(Real near, Real offset, Real squares, u64 count) {
        const Real high = near + offset;
        return {high, offset - (high - near), squares, bit_cast<Words<u64>>(count)};
    }
};
