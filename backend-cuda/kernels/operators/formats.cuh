// Order-preserving keys: the greater unsigned key wins. `keys` turns one register of elements into their keys.
//
// An integer's key is its bits xor `flip`, which holds both signedness and direction. A narrow float is first
// multiplied by ±1 and added to +0, in the otherwise idle floating-point unit. That one instruction applies the
// direction, turns -0 into +0, keeps subnormals, and turns every NaN into 0x7f..f, whose key is all ones.
#pragma once

#include "params.cuh"

template <class B> struct IntegerFormat {
    using Bits = B;
    static constexpr bool FLOAT = false;
    static INLINE Word<B> keys(const Params& p, Word<B> word) { return word ^ Word<B>(p.flip); }
};

using I8 = IntegerFormat<u8>;
using I16 = IntegerFormat<u16>;
using I32 = IntegerFormat<u32>;
using I64 = IntegerFormat<u64>;

struct Bool : I8 {
    static INLINE u32 keys(const Params& p, u32 word) { return nonzero_bytes(word) ^ u32(p.flip); }
};

template <class B> struct FloatFormat {
    using Bits = B;
    static constexpr bool FLOAT = true;

    // For floats `flip` is the sign bit of each element if the smallest wins, and otherwise 0.
    static INLINE u32 directed(const Params& p, u32 bits) {
        const float factor = bit_cast<float>(0x3f800000 | u32(p.flip) & SIGN<u32>);
        return bit_cast<u32>(__fmaf_rn(bit_cast<float>(bits), factor, 0.0f));
    }

    static INLINE u32 ordered_pair(u32 pair) { return pair ^ (permute_bytes(pair, 0, 0xbb99) | 0x80008000); }
};

struct F16 : FloatFormat<u16> {
    using Real = float;
    static constexpr u64 INFINITY_BITS = 0x7c00, NAN_BITS = INFINITY_BITS | INFINITY_BITS >> 1;
    static INLINE u32 keys(const Params& p, u32 pair) {
        return ordered_pair(scale_f16_pair(pair, 0x3c003c00 | u32(p.flip)));
    }
    static INLINE float decode(u32 bits) { return f16_to_f32(bits); }
    static INLINE u32 encode(float value) { return f32_to_f16(value); }
};

struct Bf16 : FloatFormat<u16> {
    using Real = float;
    static constexpr u64 INFINITY_BITS = 0x7f80, NAN_BITS = INFINITY_BITS | INFINITY_BITS >> 1;
    static INLINE u32 keys(const Params& p, u32 pair) {
        return ordered_pair(permute_bytes(directed(p, pair << 16), directed(p, pair & 0xffff0000), 0x7632));
    }
    static INLINE float decode(u32 bits) { return bit_cast<float>(bits << 16); }
    static INLINE u32 encode(float value) {
        const u32 bits = bit_cast<u32>(value);
        return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
};

struct F32 : FloatFormat<u32> {
    using Real = float;
    static constexpr u64 INFINITY_BITS = 0x7f800000, NAN_BITS = INFINITY_BITS | INFINITY_BITS >> 1;
    static INLINE u32 keys(const Params& p, u32 bits) {
        bits = directed(p, bits);
        return bits ^ (i32(bits) >> 31 | SIGN<u32>);
    }
    static INLINE float decode(u32 bits) { return bit_cast<float>(bits); }
    static INLINE u32 encode(float value) { return bit_cast<u32>(value); }
};

// Double-precision instructions keep NaN payloads, and most GPUs have few of them.
struct F64 : FloatFormat<u64> {
    using Real = double;
    static constexpr u64 INFINITY_BITS = 0x7ff0000000000000, NAN_BITS = INFINITY_BITS | INFINITY_BITS >> 1;
    static INLINE u64 keys(const Params& p, u64 bits) {
        const u64 magnitude = bits & ~SIGN<u64>;
        if (magnitude > INFINITY_BITS) return ONES<u64>;
        return i64(bits ^ p.flip) < 0 ? SIGN<u64> - magnitude : SIGN<u64> | magnitude;
    }
    static INLINE double decode(u64 bits) { return bit_cast<double>(bits); }
    static INLINE u64 encode(double value) { return bit_cast<u64>(value); }
};

// Writes `value` as the input's type, or as it is if the output is widened.
template <class Format> INLINE void write_real(const Params& p, u64 address, typename Format::Real value) {
    if (p.output_size == sizeof(value)) write(address, value);
    else write<typename Format::Bits>(address, Format::encode(value));
}
