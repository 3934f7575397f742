// The 2-norm: the root of a sum of squares, which is held in a `Unit`.
//
// Built for: Norm2 of FLOATS
#pragma once

#include "operators/real.cuh"

template <class Format> struct Norm2 : RealOperator<Format> {
    using Base = RealOperator<Format>;
    using Real = typename Format::Real;
    using Base::Base, Base::p;
    struct Partial {
        Unit<Real> unit;
        Real squares;
    };
    struct Accumulator {
        Unit<Real> unit;
        DoubleWord<Real> squares;
    };
    static constexpr bool FOLDS = true;

    INLINE Partial identity() const { return {Base::first_unit()}; }

    INLINE Partial combine(Partial a, Real value) const { return this->is_ignored(value) ? a : added(raised(a, value), value); }

    template <u32 N> INLINE Partial fold(Partial a, Group<Real, N> group) const {
        group = this->without_ignored(group);
        a = raised(a, Base::greatest_magnitude(group));
        group.for_each([&](Real value) { a = added(a, value); });
        return a;
    }

    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const { return {a.unit, {a.squares, 0}}; }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const Unit<Real> unit = a.unit.raised_to(b.unit.value);
        const Real of_a = a.unit.over(unit), of_b = b.unit.over(unit);
        return {unit, a.squares * (of_a * of_a) + b.squares * (of_b * of_b)};
    }

    INLINE void finish(const Output& output, Accumulator acc, u64) const {
        write_real<Format>(p, output.address, sqrt(acc.squares.high) * acc.unit.value);
    }

  private:
    // Where units change, an infinite sum has the greatest, so it is never multiplied by 0.
    static INLINE Partial raised(Partial a, Real element) {
        if (!Base::NEEDS_UNIT) return a;
        const Unit<Real> unit = a.unit.raised_to(element);
        return {unit, a.squares * (a.unit.over(unit) * a.unit.over(unit))};
    }

    static INLINE Partial added(Partial a, Real value) {
        return {a.unit, fma(value * a.unit.inverse(), value * a.unit.inverse(), a.squares)};
    }
};
