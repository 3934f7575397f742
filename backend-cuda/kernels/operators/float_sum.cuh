// Plain sums and means of floats, and the 1-norm, which is the sum once the signs are dropped.
//
// The at most 32 elements of a partial are added plainly. Accumulators are merged in double-word arithmetic, so a sum's
// error hardly depends on its length or its traversal.
//
// Built for: FloatSum of FLOATS
#pragma once

#include "operators/real.cuh"

template <class Format> struct FloatSum : RealOperator<Format> {
    using Base = RealOperator<Format>;
    using Real = typename Format::Real;
    using Base::Base, Base::p;
    struct Partial {
        Real sum;
        u32 ignored;
    };
    struct Accumulator {
        DoubleWord<Real> sum;
        u64 ignored;
    };
    static constexpr bool FOLDS = true;

    INLINE Partial identity() const { return {}; }

    INLINE Real lift(const Vector& vector, u32 lane, u32) const {
        using Bits = typename Format::Bits;
        return Format::decode(vector.get<Bits>(lane) & Word<Bits>(p.kept_bits));
    }

    INLINE Partial combine(Partial a, Real value) const {
        return this->is_ignored(value) ? Partial{a.sum, a.ignored + 1} : Partial{a.sum + value, a.ignored};
    }

    template <u32 N> INLINE Partial fold(Partial a, const Group<Real, N>& given) const {
        const auto group = this->without_ignored(given);
        group.for_each([&](Real value) { a.sum += value; });
        return {a.sum, a.ignored + given.count() - group.count()};
    }

    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const { return {{a.sum, 0}, a.ignored}; }
    INLINE Accumulator merge(Accumulator a, Accumulator b) const { return {a.sum + b.sum, a.ignored + b.ignored}; }

    INLINE void finish(const Output& output, Accumulator acc, u64 count) const {
        write_real<Format>(p, output.address, p.op == MEAN ? acc.sum.high / Real(count - acc.ignored) : acc.sum.high);
    }
};
