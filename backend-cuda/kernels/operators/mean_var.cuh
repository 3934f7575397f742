// The mean, the variance and the standard deviation of floats, from one pass.
//
// A partial adds up the differences of its elements from one of them, its *pivot*, and their squares. The differences are of
// the size of the spread, so a mean far from zero costs no digits. Accumulators are merged by the formula of Chan, Golub and
// LeVeque, with each mean in two words, so that the difference of two means is as accurate as those were. All are held
// in a `Unit`.
//
// Built for: MeanVar of FLOATS
#pragma once

#include "operators/real.cuh"

template <class Format> struct MeanVar : RealOperator<Format> {
    using Base = RealOperator<Format>;
    using Real = typename Format::Real;
    using Base::Base, Base::p;
    struct Partial {
        Unit<Real> unit;
        Real pivot, sum, squares;
        u32 count;
    };
    // The mean is `high + low`, and `squares` are those of the differences from it.
    struct Accumulator {
        Unit<Real> unit;
        Real high, low, squares;
        u64 count;
    };
    static constexpr bool FOLDS = true;

    INLINE Partial identity() const { return {Base::first_unit()}; }

    INLINE Partial combine(Partial a, Real value) const { return this->is_ignored(value) ? a : fold(a, Group<Real, 1>{{value}, true}); }

    template <u32 N> INLINE Partial fold(Partial a, Group<Real, N> group) const {
        group = this->without_ignored(group);
        if (Base::NEEDS_UNIT) a = raised(a, Base::greatest_magnitude(group));
        const Real inverse = a.unit.inverse();
        Real any = 0;
        group.for_each([&](Real value) { any = value; });
        if (a.count == 0) a.pivot = any * inverse;
        group.for_each([&](Real value) {
            const Real difference = fma(value, inverse, -a.pivot);
            a.sum += difference;
            a.squares = fma(difference, difference, a.squares);
        });
        a.count += group.count();
        return a;
    }

    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const {
        const Real offset = a.sum * reciprocal<Real>(most(a.count, 1u));
        return accumulator(a.unit, a.pivot, offset, a.squares - a.sum * offset, a.count);
    }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const Unit<Real> unit = a.unit.raised_to(b.unit.value);
        const Real of_a = a.unit.over(unit), of_b = b.unit.over(unit);
        const Real apart = (b.high * of_b - a.high * of_a) + (b.low * of_b - a.low * of_a);
        const Real shift = apart * (Real(b.count) * reciprocal<Real>(a.count + b.count));
        const Real squares = a.squares * of_a * of_a + b.squares * of_b * of_b + apart * shift * Real(a.count);
        const Accumulator both = accumulator(unit, a.high * of_a, a.low * of_a + shift, squares, a.count + b.count);
        return a.count == 0 ? b : b.count == 0 ? a : both;
    }

    INLINE void finish(const Output& output, Accumulator acc, u64) const {
        const Real nan = Reals<Real>::nan(), unit = acc.unit.value, divisor = double(acc.count) - p.correction;
        // `high - high` is NaN for an infinite mean.
        const Real mean = acc.count > 0 ? (acc.high + (acc.high - acc.high)) * unit : nan;
        const Real variance = divisor > 0 && mean == mean ? most(acc.squares, Real(0)) / divisor : nan;
        const Real spread = p.op == STD ? sqrt(variance) * unit : variance * unit * unit;
        write_real<Format>(p, output.address, p.op == MEAN_VAR ? mean : spread);
        if (p.op == MEAN_VAR) write_real<Format>(p, output.address + p.output.along.stride, spread);
    }

  private:
    static INLINE Partial raised(Partial a, Real element) {
        const Unit<Real> unit = a.unit.raised_to(element);
        const Real factor = a.unit.over(unit);
        return {unit, a.pivot * factor, a.sum * factor, a.squares * factor * factor, a.count};
    }

    static INLINE Accumulator accumulator(Unit<Real> unit, Real near, Real offset, Real squares, u64 count) {
        const Real high = near + offset;
        return {unit, high, offset - (high - near), squares, count};
    }
};
