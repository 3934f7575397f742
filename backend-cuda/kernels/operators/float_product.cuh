// Products of floats.
//
// A product is held as a significand near 1 and an integer exponent, whose value is significand * 2^exponent. Each
// factor, and the result of each multiplication, is split into those two by multiplying it by a power of two. That
// is exact, so nothing overflows or underflows on the way, and it leaves a zero, an infinity or a NaN as it is, so
// those follow IEEE 754 with no test for them.
//
// Built for: FloatProduct of FLOATS
#pragma once

#include "operators/real.cuh"

template <class Format> struct FloatProduct : Operator<typename Format::Bits> {
    using Bits = typename Format::Bits;
    using Operator<Bits>::Operator, Operator<Bits>::p;
    using Real = typename Format::Real;
    struct Partial {
        Real significand;
        i32 exponent;
    };
    // The exponent is held as words so that there is no padding, which a mailbox would carry.
    struct Accumulator {
        Real significand;
        Words<i64> exponent;
    };
    static constexpr bool ROUNDS = true;

    INLINE Partial identity() const { return {1, 0}; }

    INLINE Partial lift(const Vector& vector, u32 lane, u32) const {
        const Real value = Format::decode(vector.get<Bits>(lane));
        return split(p.has(IGNORE_NAN) && value != value ? Real(1) : value);
    }

    INLINE Partial combine(Partial a, Partial b) const {
        const Partial product = split(a.significand * b.significand);
        return {product.significand, a.exponent + b.exponent + product.exponent};
    }

    template <class IndexOf> INLINE Accumulator widen(Partial partial, IndexOf) const {
        return accumulator(partial.significand, partial.exponent);
    }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const Partial product = split(a.significand * b.significand);
        return accumulator(product.significand, a.exponent.joined() + b.exponent.joined() + product.exponent);
    }

    INLINE void finish(const Output& output, Accumulator acc, u64) const {
        // The significand is from 1 to 2, so past this exponent the result is zero or an infinity. Only the second
        // multiplication can round.
        constexpr i64 LIMIT = 2 * (BIAS - 1);
        const Partial last = split(acc.significand);
        const i32 exponent = i32(most<i64>(least<i64>(acc.exponent.joined() + last.exponent, LIMIT), -LIMIT));
        const i32 half = exponent / 2;
        write_real<Format>(p, output.address, last.significand * Reals<Real>::power_of_two(half) * Reals<Real>::power_of_two(exponent - half));
    }

  private:
    using RealBits = Word<Real>;
    static constexpr i32 FRACTION_BITS = Reals<Real>::FRACTION_BITS, BIAS = Reals<Real>::BIAS;

    static INLINE Accumulator accumulator(Real significand, i64 exponent) {
        return {significand, bit_cast<Words<i64>>(exponent)};
    }

    // The significand of a normal number is from 1 to 2, or to 4 if it has the highest exponent, whose inverse is
    // not normal. That of a subnormal is less, but normal.
    static INLINE Partial split(Real value) {
        const i32 field = i32(bit_cast<RealBits>(value) >> FRACTION_BITS) & 2 * BIAS + 1;
        const i32 exponent = least<i32>(field - BIAS, BIAS - 1);
        return {value * Reals<Real>::power_of_two(-exponent), exponent};
    }
};
