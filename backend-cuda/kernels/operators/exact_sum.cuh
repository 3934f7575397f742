// Sums and means of floats that are the true value rounded once, wherever that can be shown cheaply.
//
// The sum is held in levels. What an addition to one level rounds away is found exactly, and added to the next. The last is
// kept twice, rounded down and rounded up, so the true sum lies between `high + middle + down` and `high + middle + up`. For
// ordinary data the two are equal. If both round to the same result, that is the answer. If not, the result is marked, and
// traversals/digits.cuh works it out. A partial has few elements, and does without the middle level.
//
// Built for: ExactSum of FLOATS
#pragma once

#include "operators/real.cuh"

// The number of a result among all of a launch.
INLINE u64 result_number(const Params& p, u64 slice, u64 segment) { return segment * p.slices + slice; }

// A result that is yet to be worked out has all bits set, which is no canonical NaN.
constexpr u64 MARKED = ~0ull;

INLINE bool is_marked(u64 address, u32 size) {
    const auto all_ones = [&](auto zero) { return *reinterpret_cast<const decltype(zero)*>(address) == decltype(zero)(MARKED); };
    return size == 8 ? all_ones(u64()) : size == 4 ? all_ones(u32()) : all_ones(u16());
}

// A sum that, if it is inexact, has its last bit set. It lies on the same side of any shorter number as the true sum, so
// rounding it again does no harm.
template <class Real> INLINE Real add_to_odd(Real a, Real b) {
    const Real down = add_down(a, b);
    return bit_cast<Word<Real>>(down) & 1 ? down : add_up(a, b);
}

template <class Format> struct ExactSum : RealOperator<Format> {
    using Base = RealOperator<Format>;
    using Real = typename Format::Real;
    using Base::Base, Base::p;
    using R = Reals<Real>;
    using Pair = DoubleWord<Real>;
    struct Partial {
        Real high, down, up;
        // The elements, scaled so far down that only an infinity or a NaN among them makes this one.
        Real special;
        u32 ignored;
    };
    // An infinite or NaN `high` is the result.
    struct Accumulator {
        Real high, middle, down, up;
        u64 ignored;
    };
    static constexpr bool ROUNDS = false, FOLDS = true;
    static constexpr u32 PARTIAL_LEN = 128;

    // `high` stays -0 for as long as all elements are.
    INLINE Partial identity() const { return {Real(-0.0)}; }

    INLINE Partial combine(Partial a, Real value) const {
        const bool ignored = this->is_ignored(value);
        a.ignored += ignored;
        return added(a, ignored ? Real(-0.0) : value);
    }

    // A few 16-bit elements nearly always add up with no rounding, which their sums rounded down and up then show.
    template <u32 N> INLINE Partial fold(Partial a, const Group<Real, N>& given) const {
        const auto group = this->without_ignored(given);
        a.ignored += given.count() - group.count();
        const auto term = [&](u32 n) { return group.counts(n) ? group.at[n] : Real(-0.0); };
        Real down = term(0), up = down;
#pragma unroll
        for (u32 n = 1; n < N; ++n) down = add_down(down, term(n)), up = add_up(up, term(n));
        if (sizeof(typename Format::Bits) == 2 && down == up) return added(a, up);
#pragma unroll
        for (u32 n = 0; n < N; ++n) a = added(a, term(n));
        return a;
    }

    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const {
        // Below this, no number of merges can overflow.
        if (fabs(a.high) + fabs(a.up) < R::power_of_two(R::BIAS - 63)) return {a.high, a.down, 0, add_up(a.up, -a.down), a.ignored};
        return {fabs(a.special) < R::infinity() ? 0 : a.special, 0, -R::infinity(), R::infinity(), a.ignored};
    }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        const Pair highs = Pair::sum(a.high, b.high), middles = Pair::sum(a.middle, b.middle), middle = Pair::sum(middles.high, highs.low);
        return {highs.high, middle.high, add_down(add_down(a.down, b.down), add_down(middles.low, middle.low)),
                add_up(add_up(a.up, b.up), add_up(middles.low, middle.low)), a.ignored + b.ignored};
    }

    INLINE void finish(const Output& output, Accumulator acc, u64 count) const {
        // Where two levels hold all of a sum, adding them rounds it once.
        if (p.op == SUM && acc.down == 0 && acc.up == 0 && acc.high + acc.middle != 0) {
            const bool narrows = p.output_size < sizeof(Real);
            return write_real<Format>(p, output.address, narrows ? add_to_odd(acc.high, acc.middle) : acc.high + acc.middle);
        }
        const u64 terms = count - acc.ignored, bits = result(acc, terms, p.op == MEAN ? terms : 1, p.output_size);
        write_sized(output.address, p.output_size, bits);
        if (bits == MARKED) write<u32>(p.alarms + result_number(p, output.slice, output.segment) / p.alarm_results * 4, ~0u);
    }

  private:
    static INLINE Partial added(Partial a, Real value) {
        const Pair high = Pair::sum(a.high, value);
        return {high.high, add_down(a.down, high.low), add_up(a.up, high.low), fma(value, Real(0x1p-32), a.special), a.ignored};
    }

    // The bits of the sum over `divisor` in `size` bytes, or MARKED.
    static OUTLINE u64 result(Accumulator acc, u64 terms, u64 divisor, u32 size) {
        const auto encode = [&](Real value) -> u64 { return size == sizeof(Real) ? bit_cast<Word<Real>>(value) : Format::encode(value); };
        if (acc.high != acc.high || divisor == 0) return size == sizeof(Real) ? encode(R::nan()) : Format::NAN_BITS;
        if (fabs(acc.high) == R::infinity()) return encode(acc.high);
        if (!(acc.up - acc.down < R::infinity())) return MARKED;

        // The steps below are exact only for a divisor of few bits. With more, they are well within this margin.
        if (divisor >> R::FRACTION_BITS - 5) {
            const Real margin = (fabs(acc.high + acc.middle) + fabs(acc.down) + fabs(acc.up)) * R::power_of_two(3 - 2 * R::FRACTION_BITS);
            acc.down = add_down(acc.down, -margin), acc.up = add_up(acc.up, margin);
        }
        u64 before = MARKED;
#pragma unroll 1
        for (Real low = acc.down;; low = acc.up) {
            // The sum of three, after Boldo and Melquiond, as `sum.high + sum.low`.
            const Pair lower = Pair::sum(acc.middle, low), upper = Pair::sum(acc.high, lower.high);
            Pair sum = Pair::sum(upper.high, add_to_odd(upper.low, lower.low));
            if (divisor > 1 && sum.high != 0) {
                if (fabs(sum.high) < R::power_of_two(67 - R::BIAS) * Real(divisor)) return MARKED;
                const Real count = divisor, quotient = sum.high / count;
                const Real rest = fma(-quotient, Real(i64(divisor - u64(count))), add_to_odd(fma(-quotient, count, sum.high), sum.low));
                // A correction that underflows must keep its sign.
                sum = {quotient, rest / count == 0 ? rest : rest / count};
            }
            const bool all_negative_zeros = terms > 0 && bit_cast<Word<Real>>(acc.high) == SIGN<Word<Real>>;
            const Real rounded = size == sizeof(Real) ? sum.high + sum.low : add_to_odd(sum.high, sum.low);
            const u64 bits = encode(sum.high != 0 ? rounded : all_negative_zeros ? Real(-0.0) : 0);
            if (low == acc.up) return acc.down == acc.up || bits == before ? bits : MARKED;
            before = bits;
        }
    }
};
