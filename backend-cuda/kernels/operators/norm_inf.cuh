// The inf-norm of floats: the greatest magnitude.
//
// A magnitude is compared at the top of a word, without its sign. Adding `turn` wraps the NaNs, which are above all others,
// to below that of 0 if they are ignored.
//
// Built for: NormInf of FLOAT_WIDTHS
#pragma once

#include "operators/simple.cuh"

template <class B> struct GreatestMagnitude {
    using State = Word<B>;
    static constexpr u32 SHIFT = 8 * (sizeof(State) - sizeof(B)) + 1;

    const Params& p;
    const State turn;

    INLINE explicit GreatestMagnitude(const Params& p) : p(p), turn(p.has(IGNORE_NAN) ? ~(State(p.infinity) << SHIFT) : 0) {}

    INLINE State identity() const { return turn; }
    INLINE State lift(B element, u64) const { return (State(element) << SHIFT) + turn; }
    INLINE State merge(State a, State b) const { return most(a, b); }

    INLINE State finish(State state, u64) const {
        const State magnitude = state - turn >> SHIFT, infinity = p.infinity;
        if (sizeof(B) > 2 || p.output_size == 2) return magnitude > infinity ? infinity | infinity >> 1 : magnitude;
        return magnitude > infinity ? 0x7fc00000 : infinity == 0x7c00 ? bit_cast<u32>(f16_to_f32(magnitude)) : magnitude << 16;
    }
};

template <class B> using NormInf = Simple<GreatestMagnitude<B>, B>;
