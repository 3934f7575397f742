// Min and max together, as keys in which -0 is below +0 and NaNs lie beyond the infinities. Any and all are the max
// and min of the bits that are left once a float's sign is dropped.
//
// Built for: Extremes of WIDTHS
#pragma once

#include "operators/operator.cuh"

template <class B> struct Extremes : Operator<B> {
    using Operator<B>::p;
    using Key = Word<B>;
    // With no elements, the least is above the greatest.
    struct Partial {
        Key least, greatest;
    };
    using Accumulator = Partial;
    struct Lifted {
        Key key;
        bool ignored;
    };

    // The magnitude bits of a float, which a negative one has inverted in its key. Of an integer, none.
    const Key magnitude;
    // An element of a greater magnitude is a NaN that is ignored.
    const Key limit;

    INLINE explicit Extremes(const Params& p)
        : Operator<B>(p),
          magnitude(sizeof(B) > 1 && p.infinity ? ONES<B> >> 1 : 0),
          limit(p.has(IGNORE_NAN) ? Key(p.infinity) : ONES<B>) {}

    INLINE Partial identity() const { return {ONES<B>, 0}; }

    INLINE Lifted lift(const Vector& vector, u32 lane, u32) const {
        const Key bits = vector.get<B>(lane) & Key(p.kept_bits);
        return {bits ^ Key(p.flip) & ONES<B> ^ (bits & SIGN<B> ? magnitude : 0), (bits & magnitude) > limit};
    }

    INLINE Partial combine(Partial a, Lifted b) const { return b.ignored ? a : merge(a, {b.key, b.key}); }
    template <class IndexOf> INLINE Accumulator widen(Partial partial, IndexOf) const { return partial; }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        return {least(a.least, b.least), most(a.greatest, b.greatest)};
    }

    INLINE void finish(const Output& output, Accumulator keys, u64 count) const {
        Key low = element(keys.least), high = element(keys.greatest);
        if (magnitude && most(low & magnitude, high & magnitude) > Key(p.infinity)) {
            const Key nan = p.infinity | p.infinity >> 1;
            low = count ? nan : p.infinity;
            high = count ? nan : p.infinity | SIGN<B>;
        }
        if (p.has(TRUTH)) low = low != 0, high = high != 0;
        write_sized(output.address, p.output_size, p.op == MAX ? high : low);
        if (p.op == MIN_MAX) write<B>(output.address + p.output.along.stride, high);
    }

  private:
    // The keys of the identity are those of NaNs, or of an integer type's ends.
    INLINE Key element(Key key) const { return key ^ Key(p.flip) & ONES<B> ^ (key & SIGN<B> ? 0 : magnitude); }
};
