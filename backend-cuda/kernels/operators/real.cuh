// What the operators that do arithmetic on floats share. A `Real` is the type that they work in: float or double.
#pragma once

#include "operators/formats.cuh"
#include "operators/operator.cuh"

template <class Real> struct Reals {
    using Bits = Word<Real>;
    static constexpr i32 FRACTION_BITS = sizeof(Real) == 4 ? 23 : 52, BIAS = sizeof(Real) == 4 ? 127 : 1023;

    // `exponent` is that of a normal number.
    static INLINE Real power_of_two(i32 exponent) { return bit_cast<Real>(Bits(exponent + BIAS) << FRACTION_BITS); }
    static INLINE Real infinity() { return power_of_two(BIAS + 1); }
    static INLINE Real nan() { return bit_cast<Real>(bit_cast<Bits>(infinity()) | Bits(1) << FRACTION_BITS - 1); }
};

// 1 / `count`, within a unit or two in the last place.
template <class Real, class Count> INLINE Real reciprocal(Count count) {
    if constexpr (sizeof(Real) == 4) return fast_reciprocal(count);
    else return 1 / Real(count);
}

// A number in two words, of which `low` is at most half a unit in the last place of `high`.
template <class Real> struct DoubleWord {
    Real high, low;

    // Knuth's two-sum: the rounded sum, and exactly what the rounding has taken.
    static INLINE DoubleWord sum(Real a, Real b) {
        const Real high = a + b, from_b = high - a;
        return {high, (a - (high - from_b)) + (b - from_b)};
    }

    // Its error is of the order of the unit roundoff squared.
    INLINE DoubleWord operator+(DoubleWord other) const {
        const DoubleWord highs = sum(high, other.high);
        const Real error = highs.low + (low + other.low);
        // An infinite sum has no error, although the formula gives NaN.
        const Real rest = error == error ? error : 0, total = highs.high + rest;
        return {total, rest - (total - highs.high)};
    }

    INLINE DoubleWord operator*(Real factor) const { return {high * factor, low * factor}; }
};

// A power of two near the greatest magnitude of some elements. Measured in it, their squares neither overflow nor, as far as
// they matter, underflow. Changing from one such unit to another is exact.
template <class Real> struct Unit {
    using R = Reals<Real>;
    Real value;

    static INLINE Unit least() { return {R::power_of_two(1 - R::BIAS)}; }

    // The greater of this and the unit of `element`. The greatest is that whose inverse is still a normal number.
    INLINE Unit raised_to(Real element) const {
        const auto field = [](Real real) { return u32(bit_cast<typename R::Bits>(real) >> 8 * sizeof(Real) - 32); };
        const u32 own = ::least(field(element) & field(R::infinity()), field(R::power_of_two(R::BIAS - 1)));
        return {bit_cast<Real>(typename R::Bits(most(own, field(value))) << 8 * sizeof(Real) - 32)};
    }

    // What turns a number into one in this unit.
    INLINE Real inverse() const {
        return bit_cast<Real>(2 * bit_cast<typename R::Bits>(Real(1)) - bit_cast<typename R::Bits>(value));
    }

    // What turns a number in this unit into one in a unit that is no smaller.
    INLINE Real over(Unit greater) const { return value * greater.inverse(); }
};

template <class Format> struct RealOperator : Operator<typename Format::Bits> {
    using Bits = typename Format::Bits;
    using Real = typename Format::Real;
    using Operator<Bits>::Operator, Operator<Bits>::p;
    static constexpr bool ROUNDS = true;
    static constexpr u32 PARTIAL_LEN = 32;

    // Whether elements need a `Unit` that follows them. The square of any f16 is far within a float's range.
    static constexpr bool NEEDS_UNIT = Format::INFINITY_BITS != F16::INFINITY_BITS;

    static INLINE Unit<Real> first_unit() { return NEEDS_UNIT ? Unit<Real>::least() : Unit<Real>{1}; }

    INLINE Real lift(const Vector& vector, u32 lane, u32) const { return Format::decode(vector.get<Bits>(lane)); }

    INLINE bool is_ignored(Real value) const { return p.has(IGNORE_NAN) && value != value; }

    // The same group, in which the elements that are ignored no longer count.
    template <u32 N> INLINE Group<Real, N> without_ignored(Group<Real, N> group) const {
        if (group.whole || !p.has(IGNORE_NAN)) return group;
#pragma unroll
        for (u32 n = 0; n < N; ++n) group.live &= ~(u32(group.at[n] != group.at[n]) << n);
        return group;
    }

    // The greatest magnitude in a group, of the elements that are not NaN.
    template <u32 N> static INLINE Real greatest_magnitude(const Group<Real, N>& group) {
        Real greatest = 0;
        group.for_each([&](Real value) { greatest = fmax(greatest, fabs(value)); });
        return greatest;
    }
};
