// The inf-norm of floats: the greatest magnitude.
//
// A magnitude is compared at the top of a word, without its sign. Adding `turn` wraps the NaNs, which are above all others,
// to below that of 0 if they are ignored.
//
// Built for: NormInf of FLOAT_WIDTHS
#pragma once

#include "operators/operator.cuh"

template <class B> struct NormInf : Operator<B> {
    using Operator<B>::p;
    using Partial = Word<B>;
    using Accumulator = Partial;
    static constexpr u32 SHIFT = 8 * (sizeof(Partial) - sizeof(B)) + 1;

    const Partial turn;

    INLINE explicit NormInf(const Params& p) : Operator<B>(p), turn(p.has(IGNORE_NAN) ? ~(Partial(p.infinity) << SHIFT) : 0) {}

    INLINE Partial identity() const { return turn; }
    INLINE Partial lift(const Vector& vector, u32 lane, u32) const { return (vector.get<B>(lane) << SHIFT) + turn; }
    INLINE Partial combine(Partial a, Partial b) const { return most(a, b); }
    template <class IndexOf> INLINE Accumulator widen(Partial partial, IndexOf) const { return partial; }
    INLINE Accumulator merge(Accumulator a, Accumulator b) const { return most(a, b); }

    INLINE void finish(const Output& output, Accumulator acc, u64) const {
        const Partial magnitude = acc - turn >> SHIFT, infinity = p.infinity;
        Partial bits = magnitude > infinity ? infinity | infinity >> 1 : magnitude;
        if (sizeof(B) == 2 && p.output_size == 4) {
            bits = magnitude > infinity ? 0x7fc00000 : infinity == 0x7c00 ? bit_cast<u32>(f16_to_f32(bits)) : bits << 16;
        }
        write_sized(output.address, p.output_size, bits);
    }
};
