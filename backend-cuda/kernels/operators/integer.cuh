// Sums and products of integers, modulo 2^64. A narrower output takes the low bits, which is the wrapped result.
#pragma once

#include "operators/value.cuh"

// An element as a `Wide`, with its sign extended if `flip` has the sign bit.
template <class Wide, class Bits> INLINE Wide extend(const Params& p, const Vector& vector, u32 lane) {
    Word<Bits> bits = vector.get<Bits>(lane);
    if (sizeof(Bits) == 1) bits = least<Word<Bits>>(bits, p.has(TRUTH) ? 1 : 255);
    const Word<Bits> sign = p.flip & SIGN<Bits>;
    return Wide(bits ^ sign) - Wide(sign);
}

template <class B> struct IntegerSum {
    using Bits = B;
    // A run of narrow elements can't overflow 32 bits.
    using Part = typename Choose<sizeof(B) <= 2, i32, u64>::Type;
    using Acc = u64;
    static constexpr u32 RUN = 1 << 15;
    static constexpr bool INDEXED = false, ROUNDS = false;

    const Params& p;

    INLINE explicit IntegerSum(const Params& p) : p(p) {}
    INLINE Part none() const { return 0; }
    INLINE Part lift(const Vector& vector, u32 lane, u32) const { return extend<Part, B>(p, vector, lane); }
    INLINE Part join(Part a, Part b) const { return a + b; }
    INLINE Acc identity() const { return 0; }
    template <class IndexOf> INLINE Acc close(Part part, IndexOf) const { return i64(part); }
    INLINE Acc merge(Acc a, Acc b) const { return a + b; }
    INLINE void finish(u64 slice, Acc acc) const { write_sized(p.address(p.output, slice), p.output_size, acc); }
};

template <class B> struct IntegerProduct : ValueOperator<IntegerProduct<B>, u64> {
    using Bits = B;

    const Params& p;

    INLINE explicit IntegerProduct(const Params& p) : p(p) {}
    INLINE u64 none() const { return 1; }
    INLINE u64 lift(const Vector& vector, u32 lane, u32) const { return extend<u64, B>(p, vector, lane); }
    INLINE u64 join(u64 a, u64 b) const { return a * b; }
    INLINE void finish(u64 slice, u64 acc) const { write_sized(p.address(p.output, slice), p.output_size, acc); }
};
