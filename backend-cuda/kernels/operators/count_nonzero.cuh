// How many elements differ from 0. `p.kept_bits` drops a float's sign.
//
// Built for: CountNonzero of WIDTHS
#pragma once

#include "operators/operator.cuh"

template <class B> struct CountNonzero : Operator<B> {
    using Operator<B>::Operator, Operator<B>::p;
    using Partial = u32;
    using Accumulator = u64;

    INLINE u32 identity() const { return 0; }
    INLINE u32 lift(const Vector& vector, u32 lane, u32) const { return (vector.get<B>(lane) & Word<B>(p.kept_bits)) != 0; }
    INLINE u32 combine(u32 a, u32 b) const { return a + b; }
    template <class IndexOf> INLINE u64 widen(u32 count, IndexOf) const { return count; }
    INLINE u64 merge(u64 a, u64 b) const { return a + b; }
    INLINE void finish(const Output& output, u64 count, u64) const { write(output.address, count); }
};
