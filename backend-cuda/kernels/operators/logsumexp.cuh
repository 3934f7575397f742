// log Σ exp(x), from one pass.
//
// The sum is held as that of exp(x - reference), where the *reference* is one of the elements. In a partial it is the
// greatest. Two accumulators keep that of the one with more weight. So a sum is rescaled only when it at least doubles, and
// the errors of rescaling don't pile up, as they would on ascending data.
//
// Built for: LogSumExp of FLOATS
#pragma once

#include "operators/real.cuh"

INLINE float exponential(float exponent) { return fast_exp2(exponent * 1.44269504f); }
OUTLINE double exponential(double exponent) { return exp(exponent); }

template <class Format> struct LogSumExp : RealOperator<Format> {
    using Base = RealOperator<Format>;
    using Real = typename Format::Real;
    using Base::Base, Base::p;
    struct Partial {
        Real reference, sum;
    };
    struct Accumulator {
        Real reference;
        DoubleWord<Real> sum;
    };
    static constexpr bool FOLDS = sizeof(Real) == 4;

    INLINE Partial identity() const { return {-Reals<Real>::infinity(), 0}; }

    INLINE Partial combine(Partial a, Real value) const {
        const Real lesser = exponential(-fabs(gap(value, a.reference)));
        const Partial b = value > a.reference ? Partial{value, fma(a.sum, lesser, Real(1))} : Partial{a.reference, a.sum + lesser};
        return this->is_ignored(value) ? a : b;
    }

    // Beside an infinite reference the sum doesn't matter, as long as only a NaN makes it NaN.
    template <u32 N> INLINE Partial fold(Partial a, Group<Real, N> group) const {
        group = this->without_ignored(group);
        Real reference = a.reference;
        group.for_each([&](Real value) { reference = fmax(reference, value); });
        const Real finite = fabs(reference) < Reals<Real>::infinity() ? reference : 0;
        Real sum = a.sum * exponential(gap(a.reference, reference));
        group.for_each([&](Real value) { sum += exponential(value - finite); });
        return {reference, sum};
    }

    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const { return {a.reference, {a.sum, 0}}; }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const Accumulator upper = a.reference < b.reference ? b : a, lower = a.reference < b.reference ? a : b;
        const Real factor = exponential(gap(lower.reference, upper.reference));
        const bool keeps_lower = lower.sum.high * factor > upper.sum.high;
        const Accumulator heavier = keeps_lower ? lower : upper;
        const Real lighter = keeps_lower ? upper.sum.high / factor : lower.sum.high * factor;
        return {heavier.reference, heavier.sum + DoubleWord<Real>{lighter, 0}};
    }

    INLINE void finish(const Output& output, Accumulator acc, u64) const {
        const Real logarithm = acc.sum.high < 1 ? 0 : log(acc.sum.high);
        write_real<Format>(p, output.address, p.op == APART ? acc.reference : acc.reference + logarithm);
        if (p.op == APART) write(output.address + p.output.along.stride, logarithm);
    }

  private:
    // `a - b`, and 0 for equal infinities.
    static INLINE Real gap(Real a, Real b) { return a == b ? 0 : a - b; }
};
