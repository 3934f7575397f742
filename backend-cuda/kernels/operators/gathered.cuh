// What becomes of an element that a gather has read. One that a mask or lengths exclude is not `kept`.
#pragma once

#include "lists.cuh"
#include "operators/real.cuh"

template <class B> struct Take {
    using Bits = B;
    using Accumulator = B;

    static INLINE void put(const Params& p, const Lists&, u64, u64 output, Bits element, bool) {
        write<Bits>(output, sizeof(B) == 1 && p.has(TRUTH) ? element != 0 : element);
    }
};

// The right side is the two parts of the slice's logsumexp.
template <class Format> struct LogSoftmaxAt {
    using Bits = typename Format::Bits;
    using Accumulator = typename Format::Real;

    static INLINE void put(const Params& p, const Lists& l, u64 slice, u64 output, Bits element, bool kept) {
        using Real = typename Format::Real;
        const u64 parts = p.address(l.rhs, slice);
        const Real value = Format::decode(element), result = (value - read<Real>(parts)) - read<Real>(parts + l.rhs.along.stride);
        const bool counts = kept && !(p.has(IGNORE_NAN) && value != value);
        write_real<Format>(p, output, !counts ? -Reals<Real>::infinity() : result > 0 ? 0 : result);
    }
};
