// An operator that is made of four scalar functions, as a user's is. README.md says what such a functor has.
//
// It gets its elements as `Element`: an integer, `bool`, or one of the float formats, which is decoded.
#pragma once

#include "operators/formats.cuh"
#include "operators/operator.cuh"

template <class Element> struct Decoding {
    static constexpr u32 SIZE = sizeof(Element);
    using Bits = typename Choose<SIZE <= 2, typename Choose<SIZE == 1, u8, u16>::Type, Word<Element>>::Type;
    static INLINE Element decode(Word<Bits> bits) { return Element(bits); }
};
template <> struct Decoding<F16> : F16 {};
template <> struct Decoding<Bf16> : Bf16 {};
template <> struct Decoding<F32> : F32 {};
template <> struct Decoding<F64> : F64 {};

INLINE u64 bits_of(float result) { return bit_cast<u32>(result); }
INLINE u64 bits_of(double result) { return bit_cast<u64>(result); }
template <class Integer> INLINE u64 bits_of(Integer result) { return u64(result); }

template <class Functor, class Element, class Result = u64, bool MAY_ROUND = false>
struct Simple : Operator<typename Decoding<Element>::Bits> {
    using Bits = typename Decoding<Element>::Bits;
    using Operator<Bits>::p;
    using Partial = typename Functor::State;
    // Traversals carry whole words, and keep them in memory that no constructor has run on.
    struct alignas(alignof(Partial) < 8 ? 4 : 8) Accumulator {
        u32 words[(sizeof(Partial) + 3) / 4];
    };
    static constexpr bool LIFTS_INDICES = true, ROUNDS = MAY_ROUND;
    static constexpr u32 PARTIAL_LEN = MAY_ROUND ? 128 : 1 << 15;

    const Functor functor;

    INLINE explicit Simple(const Params& p) : Operator<Bits>(p), functor(p) {}

    INLINE Partial identity() const { return functor.identity(); }
    INLINE Partial lift(const Vector& vector, u32 lane, u64 index) const {
        return functor.lift(Decoding<Element>::decode(vector.get<Bits>(lane)), index);
    }
    INLINE Partial combine(Partial a, Partial b) const { return functor.merge(a, b); }
    template <class IndexOf> INLINE Accumulator widen(Partial state, IndexOf) const { return words_of(state); }
    INLINE Accumulator merge(Accumulator a, Accumulator b) const { return words_of(functor.merge(state_of(a), state_of(b))); }

    INLINE void finish(const Output& output, Accumulator words, u64 count) const {
        write_sized(output.address, p.output_size, bits_of(Result(functor.finish(state_of(words), count))));
    }

  private:
    static INLINE Accumulator words_of(const Partial& state) {
        Accumulator words{};
        memcpy(&words, &state, sizeof(state));
        return words;
    }

    INLINE Partial state_of(const Accumulator& words) const {
        Partial state = identity();
        memcpy(&state, &words, sizeof(state));
        return state;
    }
};

// A user's functor, whose data members are its constants. The host has put their bytes in place of those of our own operators.
template <class Functor> struct WithConstants : Functor {
    INLINE explicit WithConstants(const Params& p) : Functor() {
        const u64 constants[] = {p.flip, p.tie, p.infinity, p.scalar};
        static_assert(sizeof(Functor) <= sizeof(constants), "the data members of a reduction have at most 32 bytes");
        static_assert(__is_trivially_copyable(typename Functor::State), "the state of a reduction is plain data");
        if constexpr (!__is_empty(Functor)) memcpy(static_cast<Functor*>(this), constants, sizeof(Functor));
    }
};
