// Sums and products of integers, modulo 2^64. A narrower output takes the low bits, which is the wrapped result.
//
// Built for: IntegerSum of WIDTHS
// Built for: IntegerProduct of WIDTHS
#pragma once

#include "operators/simple.cuh"

// An element as a `Wide`, with its sign extended if `flip` has the sign bit.
template <class Wide, class Bits> INLINE Wide extend(const Params& p, Word<Bits> bits) {
    if (sizeof(Bits) == 1) bits = least<Word<Bits>>(bits, p.has(TRUTH) ? 1 : 255);
    const Word<Bits> sign = p.flip & SIGN<Bits>;
    return Wide(bits ^ sign) - Wide(sign);
}

template <class B> struct IntegerSum : Operator<B> {
    using Operator<B>::Operator, Operator<B>::p;
    // A partial of narrow elements can't overflow 32 bits.
    using Partial = typename Choose<sizeof(B) <= 2, i32, u64>::Type;
    using Accumulator = u64;

    INLINE Partial identity() const { return 0; }
    INLINE Partial lift(const Vector& vector, u32 lane, u32) const { return extend<Partial, B>(p, vector.get<B>(lane)); }
    INLINE Partial combine(Partial a, Partial b) const { return a + b; }
    template <class IndexOf> INLINE u64 widen(Partial partial, IndexOf) const { return i64(partial); }
    INLINE u64 merge(u64 a, u64 b) const { return a + b; }
    INLINE void finish(const Output& output, u64 sum, u64) const { write_sized(output.address, p.output_size, sum); }
};

template <class B> struct Multiplying {
    using State = u64;
    const Params& p;

    INLINE explicit Multiplying(const Params& p) : p(p) {}

    INLINE u64 identity() const { return 1; }
    INLINE u64 lift(B element, u64) const { return extend<u64, B>(p, element); }
    INLINE u64 merge(u64 a, u64 b) const { return a * b; }
    INLINE u64 finish(u64 product, u64) const { return product; }
};

template <class B> using IntegerProduct = Simple<Multiplying<B>, B>;
