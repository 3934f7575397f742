// The mean, the variance and the standard deviation of integers.
//
// The sums of the elements and of their squares are exact, in as many words as they need. So is the numerator of the variance,
// count · Σx² - (Σx)², however much of it cancels. Signed elements are first made unsigned by adding half their range.
//
// Built for: IntegerMoments of WIDTHS
#pragma once

#include "operators/real.cuh"

// An unsigned integer of N words, the lowest first. Its arithmetic wraps.
template <u32 N> struct Wide {
    u32 words[N];

    static INLINE Wide of(u64 value) { return {{u32(value), u32(value >> 32)}}; }

    template <u32 A, u32 B> static INLINE Wide product(const Wide<A>& a, const Wide<B>& b) {
        Wide total{};
#pragma unroll
        for (u32 i = 0; i < A; ++i) {
            u64 carry = 0;
#pragma unroll
            for (u32 j = 0; j <= B && i + j < N; ++j, carry >>= 32) {
                if (j < B) carry += u64(a.words[i]) * b.words[j] + total.words[i + j];
                total.words[i + j] = carry;
            }
        }
        return total;
    }

    // This plus `other` or, if that is to be `negated`, minus it.
    INLINE Wide plus(const Wide& other, bool negated = false) const {
        Wide total;
        u64 carry = negated;
#pragma unroll
        for (u32 n = 0; n < N; ++n, carry >>= 32) total.words[n] = carry += u64(words[n]) + (negated ? ~other.words[n] : other.words[n]);
        return total;
    }

    INLINE double nearest() const {
        double value = 0;
#pragma unroll
        for (u32 n = 1; n <= N; ++n) value = fma(value, 0x1p32, double(words[N - n]));
        return value;
    }
};

template <class B> struct IntegerMoments : Operator<B> {
    using Operator<B>::Operator, Operator<B>::p;
    static constexpr u32 SIZE = sizeof(B), SUM_WORDS = SIZE <= 4 ? 3 : 4, SQUARE_WORDS = SIZE <= 2 ? 3 : SIZE == 4 ? 4 : 6;
    struct Accumulator {
        Wide<SUM_WORDS> sum;
        Wide<SQUARE_WORDS> squares;
    };
    struct Narrow {
        u32 sum;
        typename Choose<SIZE == 1, u32, u64>::Type squares;
    };
    // Of 32-bit elements: their sum, and those of their products with their own lower and upper 16 bits.
    struct Split {
        u64 sum, lower, upper;
    };
    using Partial = typename Choose<SIZE <= 2, Narrow, typename Choose<SIZE == 4, Split, Accumulator>::Type>::Type;
    static constexpr bool FOLDS = true;

    INLINE Partial identity() const { return {}; }

    INLINE Word<B> lift(const Vector& vector, u32 lane, u32) const {
        const Word<B> bits = vector.get<B>(lane) ^ bias();
        return SIZE == 1 ? least<Word<B>>(bits, p.has(TRUTH) ? 1 : 255) : bits;
    }

    INLINE Partial combine(Partial a, Word<B> value) const {
        if constexpr (SIZE <= 2) {
            return {a.sum + value, a.squares + decltype(a.squares)(value) * value};
        } else if constexpr (SIZE == 4) {
            return {a.sum + value, a.lower + u64(value) * (value & 0xffff), a.upper + u64(value) * (value >> 16)};
        } else {
            const auto words = Wide<2>::of(value);
            return merge(a, {Wide<SUM_WORDS>::of(value), Wide<SQUARE_WORDS>::product(words, words)});
        }
    }

    // A zero adds nothing, and is cheaper to choose than all words of a partial are.
    template <u32 N> INLINE Partial fold(Partial a, const Group<Word<B>, N>& group) const {
#pragma unroll
        for (u32 n = 0; n < N; ++n) a = combine(a, group.counts(n) ? group.at[n] : 0);
        return a;
    }

    template <class IndexOf> INLINE Accumulator widen(Partial a, IndexOf) const {
        using Squares = Wide<SQUARE_WORDS>;
        if constexpr (SIZE <= 2) {
            return {Wide<SUM_WORDS>::of(a.sum), Squares::of(a.squares)};
        } else if constexpr (SIZE == 4) {
            const Squares upper{{u32(a.upper << 16), u32(a.upper >> 16), u32(a.upper >> 48)}};
            return {Wide<SUM_WORDS>::of(a.sum), upper.plus(Squares::of(a.lower))};
        } else {
            return a;
        }
    }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const { return {a.sum.plus(b.sum), a.squares.plus(b.squares)}; }

    INLINE void finish(const Output& output, Accumulator acc, u64 count) const {
        const auto counted = Wide<2>::of(count);
        const auto put = [&](u64 address, double value) {
            if (p.output_size == 8) write(address, value);
            else write(address, float(value));
        };
        if (p.op == MEAN || p.op == MEAN_VAR) {
            using Sum = Wide<SUM_WORDS>;
            const Sum sum = acc.sum.plus(Sum::product(counted, Wide<2>::of(bias())), true);
            const bool negative = sum.words[SUM_WORDS - 1] >> 31;
            put(output.address, Sum{}.plus(sum, negative).nearest() / (negative ? -double(count) : double(count)));
        }
        if (p.op == MEAN) return;
        using Product = Wide<SQUARE_WORDS + 2>;
        const double numerator = Product::product(counted, acc.squares).plus(Product::product(acc.sum, acc.sum), true).nearest();
        const double divisor = double(count) - p.correction;
        const double variance = divisor > 0 ? numerator / (double(count) * divisor) : Reals<double>::nan();
        put(output.address + (p.op == MEAN_VAR ? p.output.along.stride : 0), p.op == STD ? sqrt(variance) : variance);
    }

  private:
    INLINE Word<B> bias() const { return p.flip & SIGN<B>; }
};
