// Min and max together, as keys in which -0 is below +0 and NaNs lie beyond the infinities. Any and all are the max
// and min of the bits that are left once a float's sign is dropped.
//
// A key is compared at the top of a word, where the bits below it don't matter. So the keys of a word's elements are made
// together. If NaNs are ignored, adding `turn` wraps those above +∞ to the bottom, and subtracting it those below -∞ to the top.
//
// Built for: Extremes of WIDTHS
#pragma once

#include "operators/operator.cuh"

template <class B> struct Extremes : Operator<B> {
    using Operator<B>::p;
    using Key = Word<B>;
    static constexpr u32 SHIFT = 8 * (sizeof(Key) - sizeof(B));
    static constexpr Key MAGNITUDE = ONES<B> >> 1;
    // With no elements, the least is above the greatest.
    struct Partial {
        Key least, greatest;
    };
    using Accumulator = Partial;

    // The magnitude bits of a word's floats, which a negative one has inverted in its key. Of integers, none.
    const Key magnitudes;
    // If NaNs are ignored, the number of bit patterns that are NaNs of one sign, at the top of a word. Otherwise 0.
    const Key turn;

    INLINE explicit Extremes(const Params& p)
        : Operator<B>(p),
          magnitudes(is_float() ? ~Key(p.flip) : 0),
          turn(is_float() && p.has(IGNORE_NAN) ? MAGNITUDE - Key(p.infinity) << SHIFT : 0) {}

    INLINE Partial identity() const { return {~Key(0), 0}; }

    INLINE Key lift(const Vector& vector, u32 lane, u32) const {
        const Key word = vector.get<Key>(lane * sizeof(B) / sizeof(Key));
        const Key keys = word & Key(p.kept_bits) ^ Key(p.flip) ^ signs(word) & magnitudes;
        return keys << SHIFT - lane * sizeof(B) % sizeof(Key) * 8;
    }

    INLINE Partial combine(Partial a, Key key) const { return merge(a, {key - turn, key + turn}); }
    template <class IndexOf> INLINE Accumulator widen(Partial partial, IndexOf) const { return partial; }

    INLINE Accumulator merge(Accumulator a, Accumulator b) const {
        return {least(a.least, b.least), most(a.greatest, b.greatest)};
    }

    INLINE void finish(const Output& output, Accumulator keys, u64 count) const {
        Key low = element(keys.least + turn >> SHIFT), high = element(keys.greatest - turn >> SHIFT);
        if (is_float() && most(low & MAGNITUDE, high & MAGNITUDE) > Key(p.infinity)) {
            const Key nan = p.infinity | p.infinity >> 1;
            low = count ? nan : p.infinity;
            high = count ? nan : p.infinity | SIGN<B>;
        }
        if (p.has(TRUTH)) low = low != 0, high = high != 0;
        write_sized(output.address, p.output_size, p.op == MAX ? high : low);
        if (p.op == MIN_MAX) write<B>(output.address + p.output.along.stride, high);
    }

  private:
    INLINE bool is_float() const { return sizeof(B) > 1 && p.infinity; }

    // Fills each float of a word with its sign bit.
    static INLINE Key signs(Key word) {
        if constexpr (sizeof(B) == 8) return i64(word) >> 63;
        else return permute_bytes(word, 0, sizeof(B) == 4 ? 0xbbbb : 0xbb99);
    }

    // The keys of the identity are those of NaNs, or of an integer type's ends.
    INLINE Key element(Key key) const { return (key ^ Key(p.flip) ^ (key & SIGN<B> ? 0 : magnitudes)) & ONES<B>; }
};
