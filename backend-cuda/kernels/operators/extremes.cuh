// Min and max together, as keys in which -0 is below +0. Any and all are the max and min of the bits that are
// left once a float's sign is dropped.
#pragma once

#include "operators/value.cuh"

// The highest key and the highest inverted key, so that zero is the identity of both.
template <class Bits> struct Bounds {
    Word<Bits> high, inverted_low;
};

template <class B> struct Extremes : ValueOperator<Extremes<B>, Bounds<B>> {
    using Bits = B;
    using Key = Word<B>;

    const Params& p;
    const bool is_float;

    INLINE explicit Extremes(const Params& p) : p(p), is_float(sizeof(B) > 1 && p.infinity != 0) {}

    INLINE Bounds<B> none() const { return {}; }
    INLINE Bounds<B> join(Bounds<B> a, Bounds<B> b) const {
        return {most(a.high, b.high), most(a.inverted_low, b.inverted_low)};
    }

    INLINE Bounds<B> lift(const Vector& vector, u32 lane, u32) const {
        const Key bits = vector.get<B>(lane) & Key(p.scalar);
        const Key key = bits ^ (is_float && bits & SIGN<B> ? ONES<B> : Key(p.flip) & ONES<B>);
        const Key nan_key = p.has(IGNORE_NAN) ? 0 : ONES<B>;
        return is_nan(bits) ? Bounds<B>{nan_key, nan_key} : Bounds<B>{key, key ^ ONES<B>};
    }

    INLINE void finish(u64 slice, Bounds<B> bounds) const {
        const u64 output = p.address(p.output, slice);
        write_sized(output, p.output_size, value(p.op == MAX ? bounds.high : bounds.inverted_low ^ ONES<B>));
        if (p.op == MIN_MAX) write<B>(output + p.output.along.stride, value(bounds.high));
    }

  private:
    INLINE bool is_nan(Key bits) const { return is_float && (bits & ~SIGN<B>) > Key(p.infinity); }

    INLINE Key value(Key key) const {
        const Key bits = key ^ (is_float && !(key & SIGN<B>) ? ONES<B> : Key(p.flip) & ONES<B>);
        if (p.has(TRUTH)) return bits != 0;
        return is_nan(bits) ? Key(p.infinity | p.infinity >> 1) : bits;
    }
};
